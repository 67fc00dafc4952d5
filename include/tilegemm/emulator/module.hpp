// The emulated half of arch/module.hpp. A binary is a shared library, which uses the program's emulator. So the program
// must export its symbols.
#pragma once

#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <tilegemm/emulator/entry.hpp>
#include <tilegemm/emulator/launch.hpp>

namespace tilegemm::detail::arch {

struct ModuleKernel : emulation::Entry {};

inline Status load_module(std::vector<ModuleKernel>& kernels, const Binary& binary) {
  // The file stays open, since the loader would take a later one of the same name for this library.
  const int file = memfd_create("tilegemm", MFD_CLOEXEC);
  if (write(file, binary.image.data(), binary.image.size()) != static_cast<ssize_t>(binary.image.size()))
    return refuse(Code::cuda_error, "the emulator cannot hold a binary in memory");
  void* const library = dlopen(text("/proc/self/fd/", file).c_str(), RTLD_NOW);
  // NOLINTNEXTLINE(concurrency-mt-unsafe): each thread has its own error
  if (library == nullptr) return refuse(Code::cuda_error, "the emulator cannot load a binary: ", dlerror());
  for (const std::string& symbol : binary.symbols)
    kernels.push_back({*static_cast<const emulation::Entry*>(dlsym(library, symbol.c_str()))});
  if (!kernels.empty() && kernels[0].settings != &emulator::settings())
    return refuse(Code::unsupported, "in the emulator, a program that compiles at run time is linked with -rdynamic");
  return {};
}

static inline Status allow_shared_bytes(ModuleKernel kernel, int bytes) {
  return allow_shared_bytes(kernel.address, bytes);
}

static inline Status resident_clusters(int& clusters, ModuleKernel kernel, const LaunchParameters& launch) {
  return resident_clusters(clusters, kernel.address, launch);
}

inline Status launch(ModuleKernel kernel, const LaunchParameters& launch, const void* const* arguments) {
  Status verdict;
  TILEGEMM_TRY(with_launch_config("the launch", launch, [&](const cudaLaunchConfig_t& config) {
    return emulation::launch(kernel.address, config, [&] { kernel.call(kernel.address, arguments); }, verdict);
  }));
  return verdict;
}

}  // namespace tilegemm::detail::arch
