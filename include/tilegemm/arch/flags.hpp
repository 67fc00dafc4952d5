// Words in global memory through which a running kernel synchronizes with other work, on any device or the host.
#pragma once

#include <tilegemm/arch/target.hpp>
#include <tilegemm/core/std.hpp>

#ifdef TILEGEMM_EMULATE
#include <tilegemm/emulator/flags.hpp>
#else

#include <tilegemm/arch/wait_limit.hpp>

namespace tilegemm::detail::arch {

// Returns once the flag is not 0. The thread's later loads, by TMA too, then see what was written before it was set.
TILEGEMM_DEVICE void await_flag([[maybe_unused]] const unsigned* flag) {
  for (WaitLimit limit;; limit.check("a chunk's ready flag")) {
    unsigned value = 1;
    TILEGEMM_FROM_SM80(asm volatile("ld.acquire.sys.global.u32 %0, [%1];" : "=r"(value) : "l"(flag) : "memory");)
    if (value != 0) break;
  }
  TILEGEMM_ON_HOPPER(asm volatile("fence.proxy.async.global;" :: : "memory");)
}

TILEGEMM_DEVICE void clear_flag([[maybe_unused]] unsigned* flag) {
  TILEGEMM_FROM_SM80(asm volatile("st.relaxed.sys.global.u32 [%0], 0;" ::"l"(flag) : "memory");)
}

// Counts one of `arrivals`, and returns whether it is the last, which also sets the tally back to 0. The last thread
// sees all that the others wrote before they arrived.
TILEGEMM_DEVICE bool arrive_on_tally([[maybe_unused]] unsigned* tally, unsigned arrivals) {
  unsigned before = 0;
  TILEGEMM_FROM_SM80(asm volatile("atom.acq_rel.gpu.global.inc.u32 %0, [%1], %2;" : "=r"(before) : "l"(tally),
                                  "r"(arrivals - 1) : "memory");)
  return before == arrivals - 1;
}

// Adds 1. Whoever sees that also sees all that this thread has written or seen. It is a load and a store, since
// CUDA does not promise atomics on pinned or peer memory, and a counter has one writer at a time.
TILEGEMM_DEVICE void raise_counter([[maybe_unused]] unsigned* counter) {
  TILEGEMM_FROM_SM80(asm volatile("{.reg .u32 count; ld.relaxed.sys.global.u32 count, [%0]; add.u32 count, count, 1;"
                                  "st.release.sys.global.u32 [%0], count;}" ::"l"(counter) : "memory");)
}

}  // namespace tilegemm::detail::arch
#endif
