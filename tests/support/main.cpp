// doctest's main. On a GPU build with no GPU it lists the cases as skipped; in the emulator, --gpu= picks the device.
#define DOCTEST_CONFIG_IMPLEMENT
#include <cuda_runtime.h>
#include <doctest/doctest.h>

#include <cstdint>
#include <cstdio>
#include <string_view>

#ifdef TILEGEMM_EMULATE
#include <tilegemm/emulator/runtime.hpp>

namespace {

bool choose_gpu(std::string_view name) {
  tilegemm::emulator::Settings& settings = tilegemm::emulator::settings();
  settings.host_memory_is_ok = false;
  if (name == "sm_90a") return true;
  settings.path = tilegemm::Path::portable;
  settings.capability = 86;
  settings.sms = 82;
  settings.shared_bytes = 101376;
  return name == "sm_86";
}

}  // namespace
#endif

int main(int count, char** words) {
#ifdef TILEGEMM_EMULATE
  std::string_view gpu = "sm_90a";
  for (int i = 1; i < count; ++i)
    if (const std::string_view word = words[i]; word.starts_with("--gpu=")) gpu = word.substr(6);
  if (!choose_gpu(gpu)) {
    std::puts("--gpu= takes sm_90a or sm_86");
    return 2;
  }
#else
  // A run that has to be stopped still shows how far it came.
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  if (int devices = 0; cudaGetDeviceCount(&devices) != cudaSuccess || devices == 0) {
    std::puts("There is no GPU, so these cases were SKIPPED:");
    const char* list[]{words[0], "--list-test-cases"};
    doctest::Context(2, list).run();
    return 77;
  }
  cudaMemPool_t pool = nullptr;
  std::uint64_t kept_bytes = 1 << 30;
  if (cudaDeviceGetDefaultMemPool(&pool, 0) != cudaSuccess ||
      cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &kept_bytes) != cudaSuccess)
    return 1;
#endif
  return doctest::Context(count, words).run();
}
