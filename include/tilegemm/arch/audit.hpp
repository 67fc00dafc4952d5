// What the library tells the emulator about a kernel's intentions, so that it can report mistakes which break no rule
// of the hardware. On a GPU all of this is empty.
#pragma once

#include <tilegemm/arch/target.hpp>
#include <tilegemm/core/std.hpp>
#include <tilegemm/core/view.hpp>

#ifdef TILEGEMM_EMULATE
#include <tilegemm/emulator/audit.hpp>
#else
namespace tilegemm::detail::arch {

// Reports that `what` is wrong unless `origin` is a multiple of `multiple`.
TILEGEMM_DEVICE void expect_on_grid(const char* /*what*/, int /*origin*/, int /*multiple*/) {}

// Reports `mistake` unless the condition holds.
TILEGEMM_DEVICE void expect(bool /*condition*/, const char* /*mistake*/) {}

// Warns of a product that is legal but probably a mistake: A and B differ in K, or `end` is far past the last step.
TILEGEMM_DEVICE void expect_usual_depth(int /*a_cols*/, int /*b_rows*/, int /*end*/, int /*steps*/) {}

// A warpgroup may multiply from a stage only between note_acquired() and note_released(), and every wgmma that reads
// the stage must have retired before the release.
TILEGEMM_DEVICE void note_acquired(std::uint32_t /*address*/, int /*bytes*/) {}
TILEGEMM_DEVICE void note_released(std::uint32_t /*address*/) {}
TILEGEMM_DEVICE void expect_acquired(std::uint32_t /*address*/) {}

// One thread's record of its use of a ring. The emulator checks that the producers' and consumers' records agree.
struct RingAudit {
  TILEGEMM_DEVICE void count_load() {}
  TILEGEMM_DEVICE void count_acquire(int /*count*/ = 1) {}
  // These announce that the next `count` stages will be loaded with, or multiplied as, the work tile at `origin`,
  // starting at `first_k` and advancing along K by `stride`.
  TILEGEMM_DEVICE void will_load(std::uint32_t /*ring*/, Position /*origin*/, int /*first_k*/, int /*stride*/,
                                 int /*count*/) {}
  TILEGEMM_DEVICE void will_multiply(std::uint32_t /*ring*/, Position /*origin*/, int /*first_k*/, int /*stride*/,
                                     int /*count*/) {}
  TILEGEMM_DEVICE void close(std::uint32_t /*ring*/, bool /*loads*/, bool /*acquires*/) {}
};

// Remembers which expression made a queue of pending groups.
struct ChainAudit {
  // Reports `f().issue(accumulator, operands)` if `f()` and `operands` both acquire a stage.
  TILEGEMM_DEVICE void expect_named() const {}
  TILEGEMM_DEVICE void forget() {}
};

}  // namespace tilegemm::detail::arch
#endif
