// The emulated half of arch/compiler.hpp. The host's C++ compiler takes NVRTC's place, and makes a shared library.
#pragma once

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <fstream>
#include <sstream>

#include <tilegemm/core/toolkit.hpp>
#include <tilegemm/emulator/settings.hpp>

namespace tilegemm::detail {
namespace emulation {

// Runs a program with its output going to a file, and returns its exit status, or -1 if it did not exit.
inline int run_program(std::vector<std::string> words, const std::filesystem::path& log) {
  std::vector<char*> arguments;
  arguments.reserve(words.size() + 1);
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, log.c_str(), O_WRONLY | O_CREAT, 0600);
  pid_t child = 0;
  int status = 0;
  const bool exited = posix_spawnp(&child, arguments[0], &actions, nullptr, arguments.data(), environ) == 0 &&
                      waitpid(child, &status, 0) == child && WIFEXITED(status);
  posix_spawn_file_actions_destroy(&actions);
  return exited ? WEXITSTATUS(status) : -1;
}

inline std::string contents_of(const std::filesystem::path& file) {
  return (std::ostringstream() << std::ifstream(file, std::ios::binary).rdbuf()).str();
}

}  // namespace emulation

namespace arch {

// The library and the program share the emulator's data, so they need the same compiler.
#ifdef __clang__
inline constexpr const char* host_compiler = "clang++";
#else
inline constexpr const char* host_compiler = "g++";
#endif

inline Path compiled_path(int /*capability*/) { return emulator::settings().path; }

inline std::string compiler_identity(const Toolkit& toolkit, int capability) {
  return text("emulated by ", host_compiler, " ", __VERSION__, " ", stamp_of(toolkit.include / "cuda_bf16.h"), " ",
              capability);
}

inline Status compile(Binary& binary, const Toolkit& toolkit, const CompileJob& job) {
  std::error_code error;
  std::string name = std::filesystem::temp_directory_path(error) / "tilegemm-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) return refuse(Code::no_compiler, "the emulator cannot make the folder ", name);
  const std::filesystem::path folder = name;
  for (const Header& header : job.headers) {
    std::filesystem::create_directories((folder / header.name).parent_path(), error);
    std::ofstream(folder / header.name) << header.text;
  }
  std::string source = job.source + "#include <tilegemm/emulator/entry.hpp>\n";
  for (const std::string& kernel : job.kernels)
    source += text("extern \"C\" const auto ", binary.symbols.emplace_back(text("kernel_", binary.symbols.size())),
                   " = tilegemm::detail::emulation::entry_of(", kernel, ");\n");
  std::ofstream(folder / "call.cpp") << source;
  const int status = emulation::run_program(
      {host_compiler, "-std=c++20", "-DTILEGEMM_EMULATE", "-shared", "-fPIC", "-I", folder, "-isystem", toolkit.include,
       "-isystem", toolkit.include / "cccl", "-o", folder / "call.so", folder / "call.cpp"},
      folder / "log");
  binary.image = emulation::contents_of(folder / "call.so");
  binary.warnings = emulation::contents_of(folder / "log");
  std::filesystem::remove_all(folder, error);
  if (status < 0) return refuse(Code::no_compiler, "the emulator compiles with ", host_compiler, ", and cannot run it");
  return status == 0 ? Status{} : Status(Code::compile_error, binary.warnings);
}

}  // namespace arch
}  // namespace tilegemm::detail
