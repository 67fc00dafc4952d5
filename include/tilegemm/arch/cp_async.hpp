// Asynchronous 16-byte copies from global to shared memory, issued by each thread.
#pragma once

#include <cstdint>

#include <tilegemm/arch/memory.hpp>

#ifdef TILEGEMM_EMULATE
#include <tilegemm/emulator/cp_async.hpp>
#else

// Below sm_70 this header is an #error.
#if !TILEGEMM_HOPPER && (!defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 700)
#include <cuda/pipeline>
#endif

namespace tilegemm::detail::arch {

// Reads `bytes` and fills the rest of the 16 with zeros, which cuda::memcpy_async cannot do.
TILEGEMM_DEVICE void copy_async([[maybe_unused]] std::uint32_t to, [[maybe_unused]] const void* from,
                                [[maybe_unused]] int bytes) {
  TILEGEMM_FROM_SM80(
      asm volatile("cp.async.cg.shared.global.L2::128B [%0], [%1], 16, %2;" ::"r"(to), "l"(from), "r"(bytes)
                   : "memory");)
}

// Keeps the barrier's current phase open until this thread's copies have landed. That counts as an arrival on Hopper
// alone, where compute-sanitizer's synccheck takes cuda::pipeline's uncounted form for a missing wait.
TILEGEMM_DEVICE void commit_copies([[maybe_unused]] std::uint32_t barrier) {
#if TILEGEMM_HOPPER
  asm volatile("cp.async.mbarrier.arrive.noinc.shared.b64 [%0];" ::"r"(barrier) : "memory");
#elif defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  auto copies = cuda::make_pipeline();
  cuda::pipeline_producer_commit(copies, *shared_pointer<cuda::barrier<cuda::thread_scope_block> >(barrier));
#endif
}

}  // namespace tilegemm::detail::arch
#endif
