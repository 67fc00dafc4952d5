// What nvcc gives every kernel: indices, barriers, shuffles, atomics and a few intrinsics.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <type_traits>

#include <tilegemm/emulator/site.hpp>
#include <tilegemm/emulator/waiting.hpp>

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): the names are CUDA's

// Each block of a cluster has a host thread of its own, so this is one variable for each block.
#undef __shared__
#define __shared__ static thread_local
#undef __launch_bounds__
#define __launch_bounds__(...)

inline thread_local uint3 threadIdx, blockIdx;
inline thread_local dim3 blockDim, gridDim;
inline constexpr int warpSize = 32;

namespace tilegemm::detail::emulation {

// Returns the `value` of lane source(own lane), if that lies in this lane's segment of `width`.
template <class T, class Source>
T shuffle(unsigned mask, T value, int width, const Source& source) {
  struct Lane {
    T value;
    int source;
    T result;
  };
  const int lane = self().lane(), wanted = source(lane % width);
  Lane mine{value, wanted >= 0 && wanted < width ? lane / width * width + wanted : lane, value};
  across_warp(mask, "a shuffle", mine, [](const std::array<Lane*, 32>& lanes) {
    for (Lane* each : lanes)
      if (each != nullptr && lanes[each->source] != nullptr) each->result = lanes[each->source]->value;
  });
  return mine.result;
}

// Gives way first, so that a thread which spins on an atomic lets the others run.
template <class T, class Update>
T atomic(T* address, const Update& update) {
  give_way();
  const T old = *address;
  *address = update(old);
  return old;
}

}  // namespace tilegemm::detail::emulation

inline void __syncthreads(tilegemm::detail::emulation::Site = {}) {
  using namespace tilegemm::detail::emulation;
  if (omitted("__syncthreads")) return;
  Block& block = *self().block;
  meet(block.barriers[0], "a block barrier", nullptr, [&] { return block.alive; }, share_clocks);
}

inline void __syncwarp(unsigned mask = ~0U, tilegemm::detail::emulation::Site = {}) {
  tilegemm::detail::emulation::meet_warp(mask, "__syncwarp", nullptr, tilegemm::detail::emulation::share_clocks);
}

#define TILEGEMM_SHUFFLE(name, source)                                                                  \
  template <class T>                                                                                    \
  T name(unsigned mask, T value, int operand, int width = 32, tilegemm::detail::emulation::Site = {}) { \
    return tilegemm::detail::emulation::shuffle(mask, value, width,                                     \
                                                [&]([[maybe_unused]] int lane) { return source; });     \
  }
TILEGEMM_SHUFFLE(__shfl_sync, operand&(width - 1))
TILEGEMM_SHUFFLE(__shfl_up_sync, lane - operand)
TILEGEMM_SHUFFLE(__shfl_down_sync, lane + operand)
TILEGEMM_SHUFFLE(__shfl_xor_sync, lane ^ operand)
#undef TILEGEMM_SHUFFLE

inline unsigned __ballot_sync(unsigned mask, int predicate, tilegemm::detail::emulation::Site = {}) {
  unsigned votes = predicate != 0 ? 1U << tilegemm::detail::emulation::self().lane() : 0;
  tilegemm::detail::emulation::across_warp(mask, "a vote", votes, [](const std::array<unsigned*, 32>& lanes) {
    unsigned all = 0;
    for (const unsigned* lane : lanes) all |= lane != nullptr ? *lane : 0;
    for (unsigned* lane : lanes)
      if (lane != nullptr) *lane = all;
  });
  return votes;
}
inline int __any_sync(unsigned mask, int predicate) { return __ballot_sync(mask, predicate) != 0; }
inline int __all_sync(unsigned mask, int predicate) { return __ballot_sync(mask, predicate == 0) == 0; }

#define TILEGEMM_ATOMIC(name, result)                                                                         \
  template <class T>                                                                                          \
  T name(T* address, std::type_identity_t<T> value) {                                                         \
    return tilegemm::detail::emulation::atomic(address, [&]([[maybe_unused]] T old) -> T { return result; }); \
  }
TILEGEMM_ATOMIC(atomicAdd, old + value)
TILEGEMM_ATOMIC(atomicSub, old - value)
TILEGEMM_ATOMIC(atomicMin, std::min(old, value))
TILEGEMM_ATOMIC(atomicMax, std::max(old, value))
TILEGEMM_ATOMIC(atomicAnd, old& value)
TILEGEMM_ATOMIC(atomicOr, old | value)
TILEGEMM_ATOMIC(atomicXor, old ^ value)
TILEGEMM_ATOMIC(atomicExch, value)
#undef TILEGEMM_ATOMIC

template <class T>
T atomicCAS(T* address, std::type_identity_t<T> expected, std::type_identity_t<T> value) {
  return tilegemm::detail::emulation::atomic(address, [&](T old) { return old == expected ? value : old; });
}

inline void __threadfence() { tilegemm::detail::emulation::give_way(); }
inline void __threadfence_block() { tilegemm::detail::emulation::give_way(); }
inline void __nanosleep(unsigned) { tilegemm::detail::emulation::give_way(); }

[[noreturn]] inline void __trap(tilegemm::detail::emulation::Site = {}) {
  tilegemm::detail::emulation::fail(tilegemm::emulator::Problem::invalid_operation, "the kernel trapped");
}

template <class T>
T __ldg(const T* address) {
  return *address;
}
inline int __popc(unsigned bits) { return std::popcount(bits); }
inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift) {
  return static_cast<unsigned>((std::uint64_t{high} << 32 | low) >> shift % 32);
}
inline unsigned __float_as_uint(float value) { return std::bit_cast<unsigned>(value); }
inline int __float_as_int(float value) { return std::bit_cast<int>(value); }
inline float __uint_as_float(unsigned bits) { return std::bit_cast<float>(bits); }
inline float __int_as_float(int bits) { return std::bit_cast<float>(bits); }
inline float __fdividef(float a, float b) { return a / b; }
// glibc declares these two names for itself.
#define __expf expf
#define __logf logf
using std::max;
using std::min;

// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
