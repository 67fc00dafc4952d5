// Multiplies both operands straight from shared memory, and leaves the sum in the tensor core from step to step.
#pragma once

#include <tilegemm/mma/mma.hpp>

namespace tilegemm::detail {

struct Direct {
  static constexpr MmaFacts facts{};

  static TILEGEMM_HOST_DEVICE constexpr MmaBudget budget(MmaShape /*shape*/) { return {}; }

  template <bool Overlaps, class Ring, class Start, class Meanwhile>
  static TILEGEMM_DEVICE auto run(Ring& ring, Start start, StepRange steps, const Meanwhile& meanwhile) {
    const auto next = [&](int) TILEGEMM_INLINE { return operands<a_tile, b_tile>(ring.acquire()); };
    return accumulate(std::move(start), steps.count, next, meanwhile);
  }
};

// Multiplies like Direct, but only the tile's first columns, of which there are at least `MinCols`.
template <int MinCols>
struct DirectNarrowed : Direct {
  static constexpr MmaFacts facts{.narrows = true};

  template <bool Overlaps, class Ring, class Start, class Meanwhile>
  static TILEGEMM_DEVICE auto run(Ring& ring, Start start, StepRange steps, const Meanwhile& meanwhile) {
    // It starts from real zeros, since ptxas serializes (C7511) fresh products of several widths.
    auto sums = starting_sums<Ring>(std::move(start));
    // ptxas would write a constant zero twice: once for an empty K, and again before the loop. The width is below
    // 2^16, so this is a zero that it cannot fold.
    if constexpr (std::is_same_v<Start, Fresh>) {
      const auto zero = reinterpret_bits<float>(steps.width >> 16);
      TILEGEMM_UNROLL
      for (int i = 0; i < sums.size; ++i) sums.set(i, zero);
      TensorCore::pin(sums);
    }
    // An early return for an empty K would make ptxas serialize (C7515) a second product on the same sums.
    auto none = empty_group(std::move(sums), operands_of(StageAccess::none<Stage<Ring>>(), 0));
    const auto step = [&](decltype(none) pending, int i) TILEGEMM_INLINE {
      auto youngest = std::move(pending).chain(operands_of(ring.acquire(), steps.width)).wait();
      meanwhile(i);
      return youngest;
    };
    return carry_through(steps.count, std::move(none), step).wait();
  }

 private:
  template <class Ring>
  static TILEGEMM_DEVICE auto operands_of(Stage<Ring> stage, int width) {
    auto a = a_operand<a_tile>(stage);
    using B = Narrowed<decltype(b_operand<b_tile>(std::move(stage))), MinCols>;
    return Operands<decltype(a), B>(a, B{b_operand<b_tile>(std::move(stage)), width});
  }
};

}  // namespace tilegemm::detail
