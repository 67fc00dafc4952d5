// The one mainloop: a tile of A * B, step by step along K, through a ring whose stages hold a tile of each.
#pragma once

#include <climits>

#include <tilegemm/pipeline/ring.hpp>
#include <tilegemm/tile/loop.hpp>

namespace tilegemm {

// A range of K, counted in tiles, and cut off where K ends. The default is all of it.
struct Steps {
  int begin = 0;
  int end = INT_MAX;
  bool backwards = false;
};

namespace detail {

template <class Ring, class A, class B>
class Mainloop {
 public:
  TILEGEMM_DEVICE Mainloop(Ring& ring, const A& a, const B& b, Coord origin, Steps steps)
      : ring_(ring),
        a_(tile_at(a, {origin.row, 0})),
        b_(tile_at(b, {0, origin.col})),
        count_(smaller(steps.end, steps_across<step_depth>(a)) - steps.begin),
        first_k_((steps.backwards ? steps.begin + count_ - 1 : steps.begin) * step_depth),
        stride_(steps.backwards ? -step_depth : step_depth) {
    // Only now, so that all of the above is worked out while the cluster gathers.
    ring.meet_cluster();
  }

  // A producer's whole job.
  TILEGEMM_DEVICE void load_all() const { load_first(count_); }

  template <bool SelfLoading, class Start, class Meanwhile>
  TILEGEMM_DEVICE auto multiply(Start start, const Meanwhile& meanwhile) const {
    // One stage is always being multiplied. The others are loading, and each is refilled as its product retires.
    const int ahead = ring_.depth() - 1;
    if constexpr (SelfLoading) load_first(smaller(ahead, count_));
    return accumulate(
        std::move(start), count_, [&](int) { return operands(ring_.acquire()); },
        [&](int step) {
          if constexpr (SelfLoading)
            if (step + ahead < count_) load(step + ahead);
          meanwhile();
        });
  }

 private:
  static constexpr int step_depth = Ring::template Tile<0>::cols;

  TILEGEMM_DEVICE void load(int step) const {
    const int k = first_k_ + step * stride_;
    ring_.load(TileAt<A>{a_.source, {a_.origin.row, k}, a_.share}, TileAt<B>{b_.source, {k, b_.origin.col}, b_.share});
  }

  TILEGEMM_DEVICE void load_first(int count) const {
    TILEGEMM_NO_UNROLL
    for (int step = 0; step < count; ++step) load(step);
  }

  Ring& ring_;
  TileAt<A> a_;
  TileAt<B> b_;
  int count_;
  int first_k_;
  int stride_;
};

}  // namespace detail
}  // namespace tilegemm
