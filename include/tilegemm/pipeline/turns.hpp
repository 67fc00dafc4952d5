// Ping-pong: two consumer warpgroups take a ring's tiles in turn, so that each has the tensor cores to itself.
#pragma once

#include <tilegemm/pipeline/ring.hpp>

namespace tilegemm::detail {

// Without ping-pong, every tile is every warpgroup's turn.
template <class Ring, bool TakesTurns>
class Turns {
 public:
  static TILEGEMM_DEVICE bool take(Ring& /*ring*/, int /*steps*/) { return true; }
  static TILEGEMM_DEVICE void use() {}
  static TILEGEMM_DEVICE void end_if(Ring& /*ring*/, bool /*condition*/) {}
};

// A barrier tells only two phases apart, so a warpgroup must not wait for a stage before the other has acquired all
// earlier ones. Each warpgroup therefore has a barrier for its turn, on which the other's four warps arrive.
template <class Ring>
class Turns<Ring, true> {
 public:
  // Waits for the next tile if it is this warpgroup's. Otherwise passes over its `steps` stages, and returns false.
  TILEGEMM_DEVICE bool take(Ring& ring, int steps) {
    arch::expect(!is_unused_, "takes a turn without having multiplied or skipped the tile of its last one");
    const int turn = turns_++, mine = ring.crew_.warpgroup();
    is_unused_ = turn % 2 == mine;
    // The first turn waits for the phase before the first, which counts as over.
    if (is_unused_) arch::mbarrier_wait(ring.turn_of(mine), (turn - 1) >> 1 & 1, "the other warpgroup to end its turn");
    else ring.pass_over(larger(steps, 0));
    return is_unused_;
  }

  TILEGEMM_DEVICE void use() {
    arch::expect(is_unused_, "multiplies out of turn; with tg::PingPong, each tile needs take_turn() to return true");
    is_unused_ = false;
  }

  static TILEGEMM_DEVICE void end_if(Ring& ring, bool condition) {
    arch::sync_warp();
    arch::mbarrier_arrive_if(condition && lane() == 0, ring.turn_of(ring.crew_.warpgroup() ^ 1));
  }

 private:
  int turns_ = 0;  // This counts both warpgroups' turns.
  bool is_unused_ = false;
};

}  // namespace tilegemm::detail
