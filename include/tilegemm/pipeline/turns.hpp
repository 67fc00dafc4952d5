// Makes the multiplying warpgroups take turns, so that one's products run under another's arithmetic.
#pragma once

#include <cstdint>

#include <tilegemm/arch/mbarrier.hpp>
#include <tilegemm/pipeline/crew.hpp>

namespace tilegemm {

// The whole crew constructs and destroys it together. In between, each multiplying warpgroup takes as many turns.
template <class Team>
class Turns {
 public:
  struct Storage {
    std::uint64_t passed[Team::warpgroups];
  };

  TILEGEMM_DEVICE Turns(Storage& storage, const Team& crew, detail::arch::Site = {})
      : crew_(crew),
        base_(detail::arch::warp_uniform(detail::arch::shared_address(&storage))),
        // On a new barrier the phase before the first counts as over, which gives the first warpgroup its first turn.
        phase_(crew.warpgroup() == 0) {
    if (crew_.thread() < Team::warpgroups) detail::arch::barrier_init(passed_to(crew_.thread()), 4);
    crew_.sync();
  }

  Turns(const Turns&) = delete;
  Turns& operator=(const Turns&) = delete;

  TILEGEMM_DEVICE ~Turns() {
    crew_.sync();
    if (crew_.thread() < Team::warpgroups) detail::arch::barrier_invalidate(passed_to(crew_.thread()));
    crew_.sync();
  }

  // Waits for this warpgroup's turn, calls start(), passes the turn on, and returns what start() did.
  template <class Start>
  TILEGEMM_DEVICE auto take(Start&& start, detail::arch::Site = {}) {
    detail::arch::barrier_wait(passed_to(crew_.warpgroup()), phase_, "its warpgroup's turn");
    phase_ ^= 1;
    auto started = start();
    detail::arch::sync_warp();
    detail::arch::barrier_arrive_if(detail::lane() == 0, passed_to((crew_.warpgroup() + 1) % Team::warpgroups));
    return started;
  }

 private:
  TILEGEMM_DEVICE std::uint32_t passed_to(int warpgroup) const { return base_ + 8 * warpgroup; }

  Team crew_;
  std::uint32_t base_;
  std::uint32_t phase_;
};

}  // namespace tilegemm
