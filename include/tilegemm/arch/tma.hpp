// Copies by the tensor memory accelerator.
#pragma once

#ifndef __CUDACC_RTC__
#include <cuda.h>
#endif

#include <tilegemm/arch/mbarrier.hpp>
#include <tilegemm/core/std.hpp>

namespace tilegemm::detail::arch {

#ifdef __CUDACC_RTC__
// NVRTC cannot include <cuda.h>. This has the layout of the same toolkit's CUtensorMap, whose alignment grew in
// CUDA 13.
struct alignas(__CUDACC_VER_MAJOR__ >= 13 ? 128 : 64) TensorMapData {
  std::uint64_t opaque[16];
};
#else
using TensorMapData = CUtensorMap;
#endif

// The coordinates of a TMA box: the element within a line, the line, and the matrix of a batch.
struct BoxCoord {
  int inner, outer, matrix = 0;
};

}  // namespace tilegemm::detail::arch

#ifdef TILEGEMM_EMULATE
#include <tilegemm/emulator/tma.hpp>
#else

#include <cuda/ptx>

namespace tilegemm::detail::arch {

TILEGEMM_DEVICE void prefetch_tensormap([[maybe_unused]] const TensorMapData& map) {
  TILEGEMM_ON_HOPPER(asm volatile("prefetch.tensormap [%0];" ::"l"(&map));)
}

#if TILEGEMM_HOPPER

// Prefetches a box into L2, without writing shared memory.
TILEGEMM_DEVICE void cp_async_bulk_prefetch_tensor(const TensorMapData& map, BoxCoord at) {
  asm volatile("cp.async.bulk.prefetch.tensor.3d.L2.global [%0, {%1, %2, %3}];" ::"l"(&map), "r"(at.inner),
               "r"(at.outer), "r"(at.matrix)
               : "memory");
}

// Returns an L2 cache policy. Data that is used only once is marked to be evicted first. The rest is evict_unchanged,
// which acts as no hint; evict_normal does not, and raises the traffic between the two halves of L2.
TILEGEMM_DEVICE std::uint64_t createpolicy(bool used_once) {
  std::uint64_t first, unchanged;
  asm("createpolicy.fractional.L2::evict_first.b64 %0, 1.0;" : "=l"(first));
  asm("createpolicy.fractional.L2::evict_unchanged.b64 %0, 1.0;" : "=l"(unchanged));
  return used_once ? first : unchanged;
}

// Loads a box into shared memory. This is inline PTX because cuda::ptx's version takes no cache policy.
TILEGEMM_DEVICE void cp_async_bulk_tensor_load(std::uint32_t to, const TensorMapData& map, BoxCoord at,
                                               std::uint32_t barrier, std::uint64_t policy) {
  asm volatile(
      "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes.L2::cache_hint "
      "[%0], [%1, {%2, %3, %4}], [%5], %6;" ::"r"(to),
      "l"(&map), "r"(at.inner), "r"(at.outer), "r"(at.matrix), "r"(barrier), "l"(policy)
      : "memory");
}

// Loads contiguous bytes, which needs no tensor map. Both addresses and the size must be multiples of 16.
TILEGEMM_DEVICE void cp_async_bulk(std::uint32_t to, const void* from, int bytes, std::uint32_t barrier,
                                   std::uint64_t policy) {
  asm volatile(
      "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes.L2::cache_hint [%0], [%1], %2, [%3], %4;" ::
          "r"(to),
      "l"(from), "r"(bytes), "r"(barrier), "l"(policy)
      : "memory");
}

// Loads a box into every block whose rank is set in `ranks`, at the same data and barrier addresses in each.
TILEGEMM_DEVICE void cp_async_bulk_tensor_multicast(std::uint32_t to, const TensorMapData& map, BoxCoord at,
                                                    std::uint32_t barrier, std::uint16_t ranks, std::uint64_t policy) {
  asm volatile(
      "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster.L2::cache_hint "
      "[%0], [%1, {%2, %3, %4}], [%5], %6, %7;" ::"r"(to),
      "l"(&map), "r"(at.inner), "r"(at.outer), "r"(at.matrix), "r"(barrier), "h"(ranks), "l"(policy)
      : "memory");
}

TILEGEMM_DEVICE void cp_async_bulk_tensor_store(const TensorMapData& map, BoxCoord at, std::uint32_t from,
                                                std::uint64_t policy) {
  asm volatile(
      "cp.async.bulk.tensor.3d.global.shared::cta.bulk_group.L2::cache_hint [%0, {%1, %2, %3}], [%4], %5;" ::"l"(&map),
      "r"(at.inner), "r"(at.outer), "r"(at.matrix), "r"(from), "l"(policy)
      : "memory");
}

#else

TILEGEMM_DEVICE void cp_async_bulk_prefetch_tensor(const TensorMapData&, BoxCoord) {}
TILEGEMM_DEVICE std::uint64_t createpolicy(bool) { return 0; }
TILEGEMM_DEVICE void cp_async_bulk_tensor_load(std::uint32_t, const TensorMapData&, BoxCoord, std::uint32_t,
                                               std::uint64_t) {}
TILEGEMM_DEVICE void cp_async_bulk(std::uint32_t, const void*, int, std::uint32_t, std::uint64_t) {}
TILEGEMM_DEVICE void cp_async_bulk_tensor_multicast(std::uint32_t, const TensorMapData&, BoxCoord, std::uint32_t,
                                                    std::uint16_t, std::uint64_t) {}
TILEGEMM_DEVICE void cp_async_bulk_tensor_store(const TensorMapData&, BoxCoord, std::uint32_t, std::uint64_t) {}

#endif

// Commits this thread's TMA stores as a group, which may be empty.
TILEGEMM_DEVICE void cp_async_bulk_commit_group() { TILEGEMM_ON_HOPPER(::cuda::ptx::cp_async_bulk_commit_group();) }

// Waits until all of this thread's groups, except the `Newest` most recent, have finished reading shared memory.
template <int Newest>
TILEGEMM_DEVICE void cp_async_bulk_wait_group_read() {
  TILEGEMM_ON_HOPPER(::cuda::ptx::cp_async_bulk_wait_group_read(::cuda::ptx::n32_t<Newest>{});)
}

// Waits until all of this thread's groups have finished writing global memory too.
TILEGEMM_DEVICE void cp_async_bulk_wait_group() {
  TILEGEMM_ON_HOPPER(::cuda::ptx::cp_async_bulk_wait_group(::cuda::ptx::n32_t<0>{});)
}

}  // namespace tilegemm::detail::arch
#endif
