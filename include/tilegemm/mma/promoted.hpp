// Adds up FP8 products in fp32 registers. The tensor core keeps only some 14 bits of a sum, so each 128 of K starts
// afresh there, and its partial sum is then promoted: added to the accumulator by ordinary instructions.
#pragma once

#include <tilegemm/mma/mma.hpp>

namespace tilegemm::detail {

inline constexpr int promotion_depth = 128;

// Adds partial sums unscaled. Other types in its place scale them by factors from the stage's side tiles.
struct Unweighted {
  // The factors for one slab of the warpgroup's rows, one 128 of the step's K, and `Cols` columns.
  template <int Cols, class Ring>
  static TILEGEMM_DEVICE Unweighted read(const Stage<Ring>& /*stage*/, int /*slab*/, int /*panel*/, int /*first_col*/) {
    return {};
  }
  static TILEGEMM_DEVICE float add(float sum, float partial, int /*element*/) { return sum + partial; }
};

// Weights that say `makes_a` also have load_a(stage, slab), which returns wgmma's A as a RegisterTile.
template <class Weights>
inline constexpr bool makes_a = requires { requires Weights::makes_a; };

// A step has one part for each slab of rows, each `Cols` columns and each 128 of K. With `Overlaps`, a part is promoted
// under the warpgroup's own next wgmma, which takes registers for a second partial sum. Otherwise it is promoted before
// that wgmma starts, and another warpgroup has the tensor core meanwhile.
template <class Ring, class Weights, bool Overlaps, int Cols>
class PromotionLoop {
  using A = typename Ring::template Tile<a_tile>;
  using B = typename Ring::template Tile<b_tile>;
  using Sums = SumsOf<Ring>;
  using Factors = decltype(Weights::template read<Cols>(std::declval<const Stage<Ring>&>(), 0, 0, 0));
  static constexpr int slabs = Sums::rows / slab_rows, across = B::cols / Cols;
  static constexpr int parts_per_panel = slabs * across, parts = A::cols / promotion_depth * parts_per_panel;

 public:
  template <class Meanwhile>
  static TILEGEMM_DEVICE Sums run(Ring& ring, Sums sums, int count, const Meanwhile& meanwhile) {
    if (count <= 0) return sums;
    Factors factors{};
    const Step<Meanwhile> step{ring, sums, factors, meanwhile};
    const Finish finish{sums, factors};
    auto first = step(Nothing{}, -1);
    // Each partial sum and each A in flight needs registers of its own, so an odd number of parts takes two steps.
    if constexpr (Overlaps || (makes_a<Weights> && parts % 2 == 1))
      pipelined(count - 1, std::move(first), step, finish);
    else finish(carry_through(count - 1, std::move(first), step));
    return sums;
  }

 private:
  // Starts the parts of step i + 1. Its stage is waited for while the last part of step i is in flight.
  template <class Meanwhile>
  struct Step {
    Ring& ring;
    Sums& sums;
    Factors& factors;
    const Meanwhile& meanwhile;

    template <class Before>
    TILEGEMM_DEVICE auto operator()(Before pending, int i) const {
      auto stage = ring.acquire();
      auto first = start_part<0>(std::move(pending), stage, sums, factors);
      meanwhile(i + 1);
      return start_rest<1>(std::move(first), stage, sums, factors);
    }
  };

  struct Finish {
    Sums& sums;
    const Factors& factors;

    template <class Last>
    TILEGEMM_DEVICE void operator()(Last pending) const {
      promote(sums, parts - 1, std::move(pending).wait(), factors);
    }
  };

  // Starts `Part`, and promotes the part that is pending. `factors` are the pending part's, and become the new one's.
  template <int Part, class Before>
  static TILEGEMM_DEVICE auto start_part([[maybe_unused]] Before pending, Stage<Ring>& stage,
                                         [[maybe_unused]] Sums& sums, Factors& factors) {
    [[maybe_unused]] const Factors pending_factors = factors;
    factors = Weights::template read<Cols>(stage, Part / across % slabs, Part / parts_per_panel, Part % across * Cols);
    auto operands = operands_of<Part>(stage);
    if constexpr (std::is_same_v<Before, Nothing>) {
      return issue(fresh, std::move(operands));
    } else {
      arch::scheduling_barrier();
      const auto partial = std::move(pending).wait();
      if constexpr (!Overlaps) promote(sums, Part + parts - 1, partial, pending_factors);
      auto next = issue(fresh, std::move(operands));
      if constexpr (Overlaps) promote(sums, Part + parts - 1, partial, pending_factors);
      return next;
    }
  }

  template <int Part, class Before>
  static TILEGEMM_DEVICE auto start_rest(Before pending, [[maybe_unused]] Stage<Ring>& stage,
                                         [[maybe_unused]] Sums& sums, [[maybe_unused]] Factors& factors) {
    if constexpr (Part == parts) return pending;
    else return start_rest<Part + 1>(start_part<Part>(std::move(pending), stage, sums, factors), stage, sums, factors);
  }

  // The last part takes the stage over, and so releases it when its product retires.
  template <int Part>
  static TILEGEMM_DEVICE auto operands_of(Stage<Ring>& stage) {
    using Kept = std::conditional_t<Part == parts - 1, Stage<Ring>&&, Stage<Ring>&>;
    using Right = SharedOperand<SharedTile<typename B::Element, promotion_depth, Cols, B::order>, promotion_depth,
                                decltype(hold(static_cast<Kept>(stage)))>;
    constexpr int panel = Part / parts_per_panel, slab = Part / across % slabs;
    auto left = left_of(stage, panel, slab);
    const SharedPlace right =
        StageAccess::place<b_tile>(stage).moved(panel * B::panel_bytes + Part % across * Cols * B::panel_width);
    return Operands<decltype(left), Right>(std::move(left), {right, hold(static_cast<Kept>(stage))});
  }

  static TILEGEMM_DEVICE auto left_of(const Stage<Ring>& stage, [[maybe_unused]] int panel, int slab) {
    if constexpr (makes_a<Weights>) {
      auto tile = Weights::load_a(stage, slab);
      // It is made under the pending part's product, and not after the wait for that.
      TensorCore::pin(tile);
      return tile;
    } else {
      return SharedOperand<SharedTile<typename A::Element, A::rows, promotion_depth, A::order>, slab_rows, Nothing>{
          StageAccess::rows_place<a_tile>(stage).moved(panel * A::panel_bytes + A::row_offset(slab * slab_rows)), {}};
    }
  }

  static TILEGEMM_DEVICE void promote(Sums& sums, int part, const Accumulator<slab_rows, Cols>& partial,
                                      const Factors& factors) {
    TILEGEMM_UNROLL
    for (int i = 0; i < Cols / 2; ++i) {
      const int index = part % parts_per_panel * Cols / 2 + i;
      sums.set(index, factors.add(sums.get(index), partial.get(i), i));
    }
    keep_order(sums);
  }
};

template <class Weights = Unweighted>
struct Promoted {
  static constexpr MmaFacts facts{.depth = makes_a<Weights> ? promotion_depth : 0,
                                  .depth_multiple = promotion_depth,
                                  .transforms_a = makes_a<Weights>,
                                  .promotes = true};

  // The widest tile has no registers for a partial sum of its own width. Beside mma.sync, the loads need some too.
  static TILEGEMM_HOST_DEVICE constexpr int part_cols(int n, bool is_portable) {
    return n < 256 ? n : is_portable ? 64 : 128;
  }

  // A partial sum takes n / 2 registers, and so do the column factors of two parts.
  static TILEGEMM_HOST_DEVICE constexpr MmaBudget budget(MmaShape shape) {
    const int n = part_cols(shape.n, shape.is_portable), factors = shape.has_column_factors ? n / 2 : 0;
    // One part's A is made while another's is in flight, from codes that take as many registers.
    const int for_a = makes_a<Weights> ? 3 * promotion_depth / 8 : 0;
    shape.spare_registers -= for_a;
    // Where a step has several parts, ptxas takes registers for more sums and factors than are ever in use at once.
    const bool overlaps = shape.slabs * shape.k > promotion_depth || n < shape.n
                              ? factors == 0 && 2 * n + 8 <= shape.spare_registers
                              : n + factors + 8 <= shape.spare_registers;
    return {(overlaps ? n : n / 2) + factors + for_a, overlaps};
  }

  template <bool Overlaps, class Ring, class Start, class Meanwhile>
  static TILEGEMM_DEVICE auto run(Ring& ring, Start start, StepRange steps, const Meanwhile& meanwhile) {
    constexpr int n = SumsOf<Ring>::cols;
    using OnHopper = PromotionLoop<Ring, Weights, Overlaps, part_cols(n, false)>;
    using Portable = PromotionLoop<Ring, Weights, Overlaps, part_cols(n, true)>;
    TILEGEMM_IF (arch::hopper())
      return OnHopper::run(ring, starting_sums<Ring>(std::move(start)), steps.count, meanwhile);
    else return Portable::run(ring, starting_sums<Ring>(std::move(start)), steps.count, meanwhile);
  }
};

}  // namespace tilegemm::detail
