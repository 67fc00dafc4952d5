// What the current GPU is, asked once for each thread and context.
#pragma once

#include <tilegemm/arch/runtime.hpp>

namespace tilegemm::detail {

struct Device {
  unsigned long long context = 0;
  int capability = 0;  // 90 on Hopper.
  int sms = 0;
  int l2_bytes = 0;
  int shared_bytes = 0;  // The most that one block can have.
};

inline Status current_device(Device& device) {
  thread_local Device last;
  unsigned long long context = 0;
  TILEGEMM_TRY(arch::context_id(context));
  if (last.sms == 0 || last.context != context) {
    Device found{context};
    int ordinal = 0, major = 0, minor = 0;
    TILEGEMM_TRY(arch::device_ordinal(ordinal));
    TILEGEMM_TRY(arch::device_attribute(major, cudaDevAttrComputeCapabilityMajor, ordinal));
    TILEGEMM_TRY(arch::device_attribute(minor, cudaDevAttrComputeCapabilityMinor, ordinal));
    TILEGEMM_TRY(arch::device_attribute(found.sms, cudaDevAttrMultiProcessorCount, ordinal));
    TILEGEMM_TRY(arch::device_attribute(found.shared_bytes, cudaDevAttrMaxSharedMemoryPerBlockOptin, ordinal));
    TILEGEMM_TRY(arch::device_attribute(found.l2_bytes, cudaDevAttrL2CacheSize, ordinal));
    found.capability = 10 * major + minor;
    last = found;
  }
  device = last;
  return {};
}

}  // namespace tilegemm::detail
