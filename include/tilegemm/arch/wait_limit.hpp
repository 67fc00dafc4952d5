// The time limit that TILEGEMM_WAIT_LIMIT_MS puts on every wait in a kernel.
#pragma once

#include <tilegemm/core/std.hpp>

#if defined(TILEGEMM_WAIT_LIMIT_MS) && !defined(__CUDACC_RTC__)
#include <cstdio>
#endif

namespace tilegemm::detail::arch {

#ifdef TILEGEMM_WAIT_LIMIT_MS

// Reports a wait that is stuck, and then stops the kernel. The printf makes ptxas serialize wgmma, so this is for
// debugging only.
class WaitLimit {
 public:
  // A wait calls this each time that it fails. `purpose` completes "is waiting for ...". A flag has neither an
  // address in shared memory nor a parity.
  TILEGEMM_DEVICE void check(const char* purpose, std::uint32_t barrier = 0, std::uint32_t parity = 0) {
    constexpr std::uint64_t limit = std::uint64_t{TILEGEMM_WAIT_LIMIT_MS} * 1'000'000;
    const std::uint64_t waited = nanoseconds() - start_;
    if (waited > limit && !has_reported_) {
      printf("tilegemm: block %u, warp %u is stuck waiting for %s (barrier 0x%x, parity %u)\n", blockIdx.x,
             threadIdx.x / 32, purpose, barrier, parity);
      has_reported_ = true;
    }
    // Trap well after the message, so that the other stuck warps have time to print theirs.
    if (waited > 2 * limit) __trap();
  }

 private:
  static TILEGEMM_DEVICE std::uint64_t nanoseconds() {
    std::uint64_t now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    return now;
  }

  std::uint64_t start_ = nanoseconds();
  bool has_reported_ = threadIdx.x % 32 != 0;
};

#else

struct WaitLimit {
  TILEGEMM_DEVICE void check(const char* /*purpose*/, std::uint32_t /*barrier*/ = 0, std::uint32_t /*parity*/ = 0) {}
};

#endif

}  // namespace tilegemm::detail::arch
