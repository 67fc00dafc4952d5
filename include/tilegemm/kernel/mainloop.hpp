// The one mainloop: a tile of A * B, step by step along K, through a ring whose stages hold a tile of each.
#pragma once

#include <tilegemm/core/steps.hpp>
#include <tilegemm/mma/mma.hpp>
#include <tilegemm/operand/traits.hpp>
#include <tilegemm/pipeline/turns.hpp>

namespace tilegemm::detail {

// The end of the columns of D that a tile must compute. It is ignored unless the Config has CropsTiles.
struct Crop {
  int end_col = INT_MAX;
};

// A and B are sources. `Overlaps` is from the Mma's budget.
template <class Ring, class A, class B, class StepMma, bool Overlaps, bool Crops>
class Mainloop {
  static_assert(Mma<StepMma>);
  using OfA = TraitsOf<A>;
  using OfB = TraitsOf<B>;
  using TileA = typename Ring::template Tile<a_tile>;
  using TileB = typename Ring::template Tile<b_tile>;
  static constexpr int step_depth = TileA::cols;

 public:
  TILEGEMM_DEVICE Mainloop(Ring& ring, const A& a, const B& b, Position origin, Steps steps, Crop crop = {})
      : ring_(ring),
        a_(a),
        b_(b),
        origin_(origin),
        a_issuer_(OfA::values(a), {origin.row, 0, origin.matrix}),
        b_issuer_(OfB::values(b), {0, origin.col}),
        count_(count_of(a, steps)),
        first_k_((is_backwards(steps) ? steps.begin + count_ - 1 : steps.begin) * step_depth),
        stride_(is_backwards(steps) ? -step_depth : step_depth),
        width_(OfB::template width<TileB::cols>(b)) {
    if constexpr (Crops) {
      width_ = arch::warp_uniform(larger(smaller(crop.end_col - origin.col, width_), 0));
      b_issuer_.crop(width_);
    }
    arch::expect_usual_depth(size_of(a).col, size_of(b).row, steps.end, OfA::template steps<step_depth>(a));
    OfA::template audit<Axis::row, TileA::rows>(origin.row);
    OfB::template audit<Axis::col, TileB::cols>(origin.col);
    // This comes last, so that all of the above is worked out while the cluster's other blocks are still starting.
    ring.meet_cluster();
  }

  // How many stages a tile takes. It is negative if the steps begin past the end of K.
  static TILEGEMM_DEVICE int count_of(const A& a, Steps steps) {
    return smaller(steps.end, OfA::template steps<step_depth>(a)) - steps.begin;
  }

  // The producer's side.
  TILEGEMM_DEVICE void load_all() const {
    ring_.audit_.will_load(ring_.base_, origin_, first_k_, stride_, count_);
    load_first(count_);
    ring_.publish_all();
  }

  // The consumers' side. If they are `SelfLoading`, one stage is being multiplied while the others are loading, and
  // each is refilled as its product retires.
  template <bool SelfLoading, class Start, class Turn, class Meanwhile>
  TILEGEMM_DEVICE auto multiply(Start start, Turn& turn, const Meanwhile& meanwhile) const {
    turn.use();
    turn.end_if(ring_, count_ <= 0);
    if constexpr (!SelfLoading) ring_.audit_.will_multiply(ring_.base_, origin_, first_k_, stride_, count_);
    const int ahead = ring_.depth() - 1;
    if constexpr (SelfLoading) load_first(smaller(ahead, count_));
    const auto under_product = [&]([[maybe_unused]] int step) TILEGEMM_INLINE {
      if constexpr (SelfLoading)
        if (step + ahead < count_) load(step + ahead);
      turn.end_if(ring_, step == count_ - 1);
      meanwhile();
    };
    const StepRange steps{count_, size_of(a_).col - first_k_, stride_, width_};
    const auto mma = OfA::template make_mma<StepMma>(a_, origin_);
    return mma.template run<Overlaps>(ring_, std::move(start), steps, under_product);
  }

  // Releases the stages without multiplying them.
  template <class Turn>
  TILEGEMM_DEVICE void skip(Turn& turn) const {
    turn.use();
    TILEGEMM_NO_UNROLL
    for (int step = 0; step < count_; ++step) static_cast<void>(ring_.acquire());
    turn.end_if(ring_, true);
  }

 private:
  static TILEGEMM_DEVICE bool is_backwards(Steps steps) { return steps.backwards && !StepMma::facts.only_forwards; }

  TILEGEMM_DEVICE void load(int step) const {
    const int k = first_k_ + step * stride_;
    const TileAt<typename OfA::Values> a{OfA::values(a_), {origin_.row, k, origin_.matrix}, a_issuer_};
    const TileAt<typename OfB::Values> b{OfB::values(b_), {k, origin_.col, origin_.matrix}, b_issuer_};
    ring_.load(a, b, tile_at(OfA::side(a_), a.origin), tile_at(OfB::side(b_), b.origin));
  }

  TILEGEMM_DEVICE void load_first(int count) const {
    TILEGEMM_NO_UNROLL
    for (int step = 0; step < count; ++step) load(step);
  }

  Ring& ring_;
  const A& a_;
  const B& b_;
  Position origin_;
  TmaIssuer<typename OfA::Values> a_issuer_;
  TmaIssuer<typename OfB::Values> b_issuer_;
  int count_;
  int first_k_;
  int stride_;
  int width_;
};

}  // namespace tilegemm::detail
