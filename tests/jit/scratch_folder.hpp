// A new, private folder for one test.
#pragma once

#include <cstdlib>
#include <filesystem>
#include <stdexcept>

struct ScratchFolder {
  std::filesystem::path folder;

  ScratchFolder() {
    std::string name = std::filesystem::temp_directory_path() / "tilegemm-test-XXXXXX";
    if (mkdtemp(name.data()) == nullptr) throw std::runtime_error("cannot make " + name);
    folder = name;
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(folder, ignored);
  }
};
