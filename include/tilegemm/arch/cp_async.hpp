// Asynchronous copies from global to shared memory, issued by each thread.
#pragma once

#include <tilegemm/arch/memory.hpp>
#include <tilegemm/core/std.hpp>

#ifdef TILEGEMM_EMULATE
#include <tilegemm/emulator/cp_async.hpp>
#else

// <cuda/pipeline> takes seconds to compile and is an #error below sm_70, so it is included only for the targets that
// may use it. nvcc's host pass must include it if any device pass does.
#define TILEGEMM_FIRST_OF(first, ...) first
#define TILEGEMM_OLDEST_OF(...) TILEGEMM_FIRST_OF(__VA_ARGS__, 0)
#if defined(__CUDA_ARCH__) ? __CUDA_ARCH__ >= 700 && __CUDA_ARCH__ < 900 : TILEGEMM_OLDEST_OF(__CUDA_ARCH_LIST__) < 900
#include <cuda/pipeline>
#endif
#undef TILEGEMM_FIRST_OF
#undef TILEGEMM_OLDEST_OF

namespace tilegemm::detail::arch {

// Copies `bytes` bytes and fills the rest of the 16 with zeros, which cuda::memcpy_async cannot do.
TILEGEMM_DEVICE void cp_async_16([[maybe_unused]] std::uint32_t to, [[maybe_unused]] const void* from,
                                 [[maybe_unused]] int bytes) {
  TILEGEMM_FROM_SM80(asm volatile("cp.async.cg.shared.global.L2::128B [%0], [%1], 16, %2;" ::"r"(to), "l"(from),
                                  "r"(bytes) : "memory");)
}

// Copies four bytes.
TILEGEMM_DEVICE void cp_async_4([[maybe_unused]] std::uint32_t to, [[maybe_unused]] const void* from) {
  TILEGEMM_FROM_SM80(asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" ::"r"(to), "l"(from) : "memory");)
}

// Commits this thread's copies as a group. This and the wait are what a thread-scope cuda::pipeline compiles to,
// without its header.
TILEGEMM_DEVICE void cp_async_commit_group() {
  TILEGEMM_FROM_SM80(asm volatile("cp.async.commit_group;" :: : "memory");)
}

// Waits until all of this thread's groups, except the `Newest` most recent, have landed.
template <int Newest>
TILEGEMM_DEVICE void cp_async_wait_group() {
  TILEGEMM_FROM_SM80(asm volatile("cp.async.wait_group %0;" ::"n"(Newest) : "memory");)
}

// Whether cp_async_mbarrier_arrive() counts as one of the barrier's expected arrivals. From sm_90 on it uses the .noinc
// form, which does, because compute-sanitizer's synccheck mistakes cuda::pipeline's form for a missing wait.
TILEGEMM_DEVICE constexpr bool cp_async_arrive_is_counted() {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
  return true;
#else
  return false;
#endif
}

// Keeps the barrier's current phase open until this thread's copies have landed.
TILEGEMM_DEVICE void cp_async_mbarrier_arrive([[maybe_unused]] std::uint32_t barrier) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
  asm volatile("cp.async.mbarrier.arrive.noinc.shared.b64 [%0];" ::"r"(barrier) : "memory");
#elif defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  auto copies = ::cuda::make_pipeline();
  ::cuda::pipeline_producer_commit(copies, *shared_pointer< ::cuda::barrier< ::cuda::thread_scope_block> >(barrier));
#endif
}

}  // namespace tilegemm::detail::arch
#endif
