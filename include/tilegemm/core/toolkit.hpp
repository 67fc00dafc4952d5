// Finds the CUDA Toolkit that compiles at run time, and says what goes into that compiler and what comes out.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdlib>
#include <filesystem>
#include <string>
#include <vector>

#include <tilegemm/core/status.hpp>

namespace tilegemm::detail {

// Both are null-terminated, and outlive the compiling.
struct Header {
  const char *name, *text;
};

struct CompileJob {
  std::string source;
  std::vector<Header> headers;
  std::vector<std::string> kernels;  // The instances of kernel templates to compile, as C++ expressions.
  int capability = 0;
};

struct Binary {
  std::string image;
  std::string warnings;
  std::vector<std::string> symbols;  // What the image calls each of the job's kernels.
};

struct Toolkit {
  std::filesystem::path nvrtc, include;
};

// `root` is empty to take the one that the environment names, or else the usual one. This only looks at files, since
// loading NVRTC would take longer than reading a kernel from the cache does.
inline Status find_toolkit(Toolkit& toolkit, std::filesystem::path root) {
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH"})
    if (const char* value = std::getenv(variable); root.empty() && value != nullptr)  // NOLINT(concurrency-mt-unsafe)
      root = value;
  if (root.empty()) root = "/usr/local/cuda";
  const auto find = [&](std::filesystem::path& found, std::initializer_list<const char*> folders,
                        const std::string& file, const char* what) {
    for (const char* folder : folders)
      if (std::error_code error; std::filesystem::exists(found = root / folder / file, error)) return Status{};
    return refuse(Code::no_compiler, "the CUDA Toolkit in ", root.string(), " lacks ", what, " (", file,
                  "); set CUDA_HOME or jit::settings().toolkit to one that has it");
  };
  TILEGEMM_TRY(find(toolkit.nvrtc, {"lib64", "lib", "lib/x86_64-linux-gnu", "lib/aarch64-linux-gnu"},
                    text("libnvrtc.so.", CUDART_VERSION / 1000), "NVRTC"));
  const auto includes = {"include", "targets/x86_64-linux/include", "targets/sbsa-linux/include"};
  TILEGEMM_TRY(
      find(toolkit.include, includes, CUDART_VERSION >= 13000 ? "cccl/cuda/ptx" : "cuda/ptx", "CCCL's headers"));
  TILEGEMM_TRY(find(toolkit.include, includes, "cuda_bf16.h", "the CUDA runtime's headers"));
  toolkit.include = toolkit.include.parent_path();
  return {};
}

// Changes whenever the file is replaced.
inline std::string stamp_of(const std::filesystem::path& file) {
  std::error_code error;
  return text(std::filesystem::canonical(file, error).string(), " ", std::filesystem::file_size(file, error), " ",
              std::filesystem::last_write_time(file, error).time_since_epoch().count());
}

}  // namespace tilegemm::detail
