// Where the run-time compiler finds its toolkit and keeps its kernels.
#pragma once

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <functional>
#include <string>

namespace tilegemm {
namespace detail {

inline std::filesystem::path usual_cache_folder() {
  for (const auto& [variable, below] :
       {std::pair{"TILEGEMM_CACHE", ""}, {"XDG_CACHE_HOME", "/tilegemm/kernels"}, {"HOME", "/.cache/tilegemm/kernels"}})
    if (const char* value = std::getenv(variable); value != nullptr && *value != 0)  // NOLINT(concurrency-mt-unsafe)
      return std::string(value) + below;
  return {};
}

}  // namespace detail

namespace jit {

/// How kernels are compiled and kept, for the whole program.
struct Settings {
  /// The CUDA Toolkit's folder. If it is empty, that is $CUDA_HOME, or else $CUDA_PATH, or else /usr/local/cuda.
  std::filesystem::path toolkit = {};
  /// The folder of the disk cache: $TILEGEMM_CACHE, or else tilegemm/kernels in $XDG_CACHE_HOME or ~/.cache. If it is
  /// empty, or if another user may write there, no kernel is kept on disk.
  std::filesystem::path cache = detail::usual_cache_folder();
  /// Past this size, the cache drops the kernels that were used longest ago.
  std::uintmax_t cache_bytes = 256 << 20;
  /// Receives the compiler's warnings about a kernel, such as that ptxas serialized wgmmas or spilled registers. It
  /// is called once for each such kernel in each run, from any thread.
  std::function<void(const std::string&)> warn = [](const std::string& warnings) {
    std::fprintf(stderr, "tilegemm: warnings from compiling a kernel:\n%s\n", warnings.c_str());
  };
};

/// The program's settings. Change them only while no other thread makes a call.
[[gnu::visibility("hidden")]] inline Settings& settings() {
  // Never freed, since another thread may be calling while the process exits.
  static Settings& all = *new Settings;
  return all;
}

}  // namespace jit
}  // namespace tilegemm
