// Barriers in shared memory that count arrivals and bytes.
#pragma once

#include <tilegemm/arch/memory.hpp>
#include <tilegemm/core/std.hpp>

#ifdef TILEGEMM_EMULATE
#include <tilegemm/emulator/mbarrier.hpp>
#else

#include <cuda/ptx>

#include <tilegemm/arch/wait_limit.hpp>

namespace tilegemm::detail::arch {

TILEGEMM_DEVICE std::uint64_t* barrier_at(std::uint32_t address) { return shared_pointer<std::uint64_t>(address); }

TILEGEMM_DEVICE void mbarrier_init([[maybe_unused]] std::uint32_t barrier, [[maybe_unused]] std::uint32_t arrivals) {
  TILEGEMM_FROM_SM80(::cuda::ptx::mbarrier_init(barrier_at(barrier), arrivals);)
}

TILEGEMM_DEVICE void mbarrier_inval([[maybe_unused]] std::uint32_t barrier) {
  TILEGEMM_FROM_SM80(asm volatile("mbarrier.inval.shared.b64 [%0];" ::"r"(barrier) : "memory");)
}

// Releases this thread's mbarrier_init calls to the cluster.
TILEGEMM_DEVICE void fence_mbarrier_init() {
  TILEGEMM_ON_HOPPER(::cuda::ptx::fence_mbarrier_init(::cuda::ptx::sem_release, ::cuda::ptx::scope_cluster);)
}

// Arrives if the condition holds, by predicating the instruction. After a branch, ptxas could no longer prove that the
// ring's counters are warp-uniform, and would move the whole mainloop out of uniform registers.
TILEGEMM_DEVICE void mbarrier_arrive_if([[maybe_unused]] bool condition, [[maybe_unused]] std::uint32_t barrier) {
  TILEGEMM_FROM_SM80(
      asm volatile("{.reg .pred p; setp.ne.b32 p, %0, 0; @p mbarrier.arrive.shared.b64 _, [%1];}" ::"r"(int{condition}),
                   "r"(barrier) : "memory");)
}

// Arrives, and keeps the phase open until TMA has delivered `bytes` more.
TILEGEMM_DEVICE void mbarrier_arrive_expect_tx_if([[maybe_unused]] bool condition,
                                                  [[maybe_unused]] std::uint32_t barrier,
                                                  [[maybe_unused]] std::uint32_t bytes) {
#if TILEGEMM_HOPPER
  asm volatile("{.reg .pred p; setp.ne.b32 p, %0, 0; @p mbarrier.arrive.expect_tx.shared.b64 _, [%1], %2;}" ::"r"(
                   int{condition}),
               "r"(barrier), "r"(bytes)
               : "memory");
#endif
}

// Arrives on the barrier at the same address in another block. cuda::ptx offers this only at cluster scope, which costs
// a fence. PTX promises no order between blocks at block scope, so this only releases memory whose reads are complete,
// and publishes no writes.
TILEGEMM_DEVICE void mbarrier_arrive_cluster_if([[maybe_unused]] bool condition, [[maybe_unused]] std::uint32_t barrier,
                                                [[maybe_unused]] int rank) {
#if TILEGEMM_HOPPER
  asm volatile(
      "{.reg .pred p; .reg .b32 remote; setp.ne.b32 p, %0, 0; @p mapa.shared::cluster.u32 remote, %1, %2;"
      "@p mbarrier.arrive.shared::cluster.b64 _, [remote];}" ::"r"(int{condition}),
      "r"(barrier), "r"(rank)
      : "memory");
#endif
}

// Writes 16 bytes to another block of the cluster, and counts them on that block's barrier.
TILEGEMM_DEVICE void st_async([[maybe_unused]] std::uint32_t to, [[maybe_unused]] float4 values,
                              [[maybe_unused]] std::uint32_t barrier, [[maybe_unused]] int rank) {
#if TILEGEMM_HOPPER
  asm volatile(
      "{.reg .b32 data, counter; mapa.shared::cluster.u32 data, %0, %2; mapa.shared::cluster.u32 counter, %1, %2;"
      "st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v4.f32 [data], {%3, %4, %5, %6}, [counter];}" ::"r"(
          to),
      "r"(barrier), "r"(rank), "f"(values.x), "f"(values.y), "f"(values.z), "f"(values.w)
      : "memory");
#endif
}

TILEGEMM_DEVICE bool mbarrier_try_wait_parity([[maybe_unused]] std::uint32_t barrier,
                                              [[maybe_unused]] std::uint32_t parity) {
  TILEGEMM_FROM_SM90(return ::cuda::ptx::mbarrier_try_wait_parity(barrier_at(barrier), parity);)
  TILEGEMM_FROM_SM80(return ::cuda::ptx::mbarrier_test_wait_parity(barrier_at(barrier), parity);)
  return true;
}

// Returns once the phase of this parity is over. `purpose` completes "is waiting for ..." in a deadlock report.
TILEGEMM_DEVICE void mbarrier_wait(std::uint32_t barrier, std::uint32_t parity, const char* purpose) {
  WaitLimit limit;
  while (!mbarrier_try_wait_parity(barrier, parity)) limit.check(purpose, barrier, parity);
}

// For a producer, which is some stages ahead. Before sm_90 a wait spins, which takes issue slots and shared memory from
// the warps that multiply, so there it sleeps between its tests.
TILEGEMM_DEVICE void mbarrier_wait_idly(std::uint32_t barrier, std::uint32_t parity, const char* purpose) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800 && __CUDA_ARCH__ < 900 && !defined(TILEGEMM_WAIT_LIMIT_MS)
  while (!mbarrier_try_wait_parity(barrier, parity)) __nanosleep(100);
  static_cast<void>(purpose);
#else
  mbarrier_wait(barrier, parity, purpose);
#endif
}

// mbarrier_wait() acquires only at block scope. Call this after it to also see what other blocks wrote in that phase.
TILEGEMM_DEVICE void mbarrier_acquire_cluster([[maybe_unused]] std::uint32_t barrier,
                                              [[maybe_unused]] std::uint32_t parity) {
  TILEGEMM_ON_HOPPER(::cuda::ptx::mbarrier_test_wait_parity(::cuda::ptx::sem_acquire, ::cuda::ptx::scope_cluster,
                                                            barrier_at(barrier), parity);)
}

}  // namespace tilegemm::detail::arch
#endif
