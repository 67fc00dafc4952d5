// Finds out which path the loaded kernels were compiled for. That depends on the -gencode flags, not only on the GPU.
#pragma once

#include <atomic>
#include <cstdio>
#include <string>

#include <tilegemm/core/descriptors.hpp>
#include <tilegemm/core/options.hpp>
#include <tilegemm/runtime/device.hpp>

namespace tilegemm {
namespace detail {

inline std::string best_gencode(const Device& device) {
  const char* suffix = device.capability == 90 ? "a" : "";
  return text("-gencode arch=compute_", device.capability, suffix, ",code=sm_", device.capability, suffix,
              " (in CMake, ", device.capability, suffix, "-real in CMAKE_CUDA_ARCHITECTURES)");
}

inline Status check_capability(const Device& device) {
  if (device.capability >= 80) return {};
  return refuse(Code::unsupported, "this GPU is sm_", device.capability, ", and sm_80 is the oldest supported");
}

// Loads a kernel, and explains an image that is missing or too old.
static inline Status usable_attributes(cudaFuncAttributes& attributes, const void* kernel, const Device& device) {
  TILEGEMM_TRY(check_capability(device));
  Status status = arch::kernel_attributes(attributes, kernel);
  const cudaError_t error = status.cuda_error();
  if (error == cudaErrorNoKernelImageForDevice || error == cudaErrorInvalidDeviceFunction ||
      error == cudaErrorUnsupportedPtxVersion)
    return {Code::no_kernel_image,
            text("tilegemm: this file has no code that this GPU and driver can run; add ", best_gencode(device)),
            error};
  if (status.ok() && attributes.ptxVersion < 80)
    return refuse(Code::no_kernel_image, "this file was compiled for compute_", attributes.ptxVersion,
                  ", which is older than sm_80; add ", best_gencode(device));
  return status;
}

// This function and all of its callers are static. The answer depends on the calling file's flags, and a shared copy
// would answer for whichever file the linker took it from.
template <int Instance = 0>
static Status loaded_path(Path& path, const Device& device) {
  const Path* known = nullptr;
  TILEGEMM_TRY(cached(known, device.context, [&](Path& found) {
    cudaFuncAttributes marker{};
    TILEGEMM_TRY(usable_attributes(marker, arch::target_marker_address<Instance>(), device));
    found = marker.maxThreadsPerBlock == arch::hopper_marker_threads ? Path::hopper : Path::portable;
    return Status{};
  }));
  path = *known;
  return {};
}

// How many clusters can be resident at once, indexed by blocks per SM and then by cluster size. Dividing the SM count
// by the size would overestimate, because a cluster must fit in one GPC and the GPCs differ in size.
struct Residency {
  static constexpr int most_per_sm = 2;
  int clusters[most_per_sm + 1][largest_cluster + 1] = {};
  bool has_dependent_launch = false;  // Whether the file's kernels can start while the previous one is finishing.
};

// `marker` is any small kernel.
template <class Kernel>
static Status count_clusters(Residency& residency, Kernel marker, Path path, const Device& device) {
  // Unqualified, these also find the overloads for a kernel that was compiled at run time.
  using arch::allow_shared_bytes, arch::resident_clusters;
  TILEGEMM_TRY(allow_shared_bytes(marker, device.shared_bytes));
  for (int per_sm = 1; per_sm <= Residency::most_per_sm; ++per_sm) {
    residency.clusters[per_sm][1] = per_sm * device.sms;
    for (int size = 2; size <= largest_cluster && path == Path::hopper; ++size) {
      const arch::LaunchParameters launch{dim3(size), 32, device.shared_bytes / per_sm - 1024, dim3(size)};
      // A small partition of a GPU may refuse the larger sizes. Their counts then stay at zero.
      static_cast<void>(resident_clusters(residency.clusters[per_sm][size], marker, launch));
    }
  }
  return {};
}

template <int Instance = 0>
static Status residency_of(const Residency*& residency, Path path, const Device& device) {
  return cached(residency, device.context, [&](Residency& found) {
    const void* marker = arch::target_marker_address<Instance>();
    cudaFuncAttributes attributes{};
    TILEGEMM_TRY(arch::kernel_attributes(attributes, marker));
    found.has_dependent_launch = attributes.ptxVersion >= 90;
    return count_clusters(found, marker, path, device);
  });
}

[[gnu::visibility("hidden")]] inline Status accept_path(Path path, const Device& device, OnPortable policy) {
  if (path == Path::hopper || device.capability != 90 || policy == OnPortable::allow) return {};
  static std::atomic<bool> warned = false;
  if (policy == OnPortable::warn_once && warned.exchange(true)) return {};
  const std::string advice =
      text("this Hopper GPU runs the portable path, at about half its speed; add ", best_gencode(device));
  if (policy == OnPortable::refuse) return refuse(Code::portable_refused, advice);
  std::fprintf(stderr, "tilegemm: %s, or set Options::on_portable to allow\n", advice.c_str());
  return {};
}

}  // namespace detail

/// Which path the calling file's kernels take on the current GPU, or Path::none if they cannot run. Host code calls it.
/// @tparam Instance Leave it out. As a template, the function adds its marker kernel only to files that call it.
template <int Instance = 0>
static Path current_path() {
  detail::Device device;
  Path path = Path::none;
  return detail::current_device(device).ok() && detail::loaded_path<Instance>(path, device).ok() ? path : Path::none;
}

}  // namespace tilegemm
