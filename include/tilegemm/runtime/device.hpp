// The current GPU's properties, which are queried once for each context.
#pragma once

#include <tilegemm/arch/runtime.hpp>

namespace tilegemm::detail {

struct Device {
  unsigned long long context = 0;
  int ordinal = 0;
  int capability = 0;  // 90 on Hopper.
  int sms = 0;
  int l2_bytes = 0;
  int shared_bytes = 0;  // The most that one block can have.
  double memory_bytes_per_nanosecond = 0;
  double gigahertz = 0;  // The SMs' peak clock.
  bool has_memory_pools = true;
};

// Points `known` at the record that all calls in this context share.
inline Status known_device(const Device*& known) {
  unsigned long long context = 0;
  TILEGEMM_TRY(arch::context_id(context));
  return cached(known, context, [&](Device& found) {
    int ordinal = 0, major = 0, minor = 0, kilohertz = 0, bits = 0, sm_kilohertz = 0, pools = 0;
    TILEGEMM_TRY(arch::device_ordinal(ordinal));
    TILEGEMM_TRY(arch::device_attribute(major, cudaDevAttrComputeCapabilityMajor, ordinal));
    TILEGEMM_TRY(arch::device_attribute(minor, cudaDevAttrComputeCapabilityMinor, ordinal));
    TILEGEMM_TRY(arch::device_attribute(found.sms, cudaDevAttrMultiProcessorCount, ordinal));
    TILEGEMM_TRY(arch::device_attribute(found.shared_bytes, cudaDevAttrMaxSharedMemoryPerBlockOptin, ordinal));
    TILEGEMM_TRY(arch::device_attribute(found.l2_bytes, cudaDevAttrL2CacheSize, ordinal));
    TILEGEMM_TRY(arch::device_attribute(kilohertz, cudaDevAttrMemoryClockRate, ordinal));
    TILEGEMM_TRY(arch::device_attribute(bits, cudaDevAttrGlobalMemoryBusWidth, ordinal));
    TILEGEMM_TRY(arch::device_attribute(sm_kilohertz, cudaDevAttrClockRate, ordinal));
    TILEGEMM_TRY(arch::device_attribute(pools, cudaDevAttrMemoryPoolsSupported, ordinal));
    found.gigahertz = 1e-6 * sm_kilohertz;
    found.has_memory_pools = pools != 0;
    found.context = context;
    found.ordinal = ordinal;
    found.capability = 10 * major + minor;
    // Memory makes two transfers in each clock cycle. If the device reports no clock or bus width, assume an H100's.
    found.memory_bytes_per_nanosecond = kilohertz > 0 && bits > 0 ? 2e-6 * kilohertz * bits / 8 : 3350;
    return Status{};
  });
}

inline Status current_device(Device& device) {
  const Device* known = nullptr;
  TILEGEMM_TRY(known_device(known));
  device = *known;
  return {};
}

}  // namespace tilegemm::detail
