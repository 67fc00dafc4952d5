// Multiplies floats in full, as products of their bf16 planes. A is split in registers, and B was split as it was
// loaded.
#pragma once

#include <tilegemm/mma/mma.hpp>
#include <tilegemm/tile/planes.hpp>

namespace tilegemm::detail {

// The product of planes i and j has the rank i + j, and each rank is 2^8 times smaller than the one before. Ranks 3 and
// 4 are left out: together they are at most 2^-23 of |a| |b|, and of either sign.
//
// The tensor core truncates its sums. So each step starts a partial sum afresh, from its smallest rank to its largest,
// and ordinary instructions then add that to the total.
template <class ElementA, int PlanesB>
struct SplitProducts {
  static constexpr int planes_a = planes_of<ElementA>;
  static constexpr int products = planes_a == 1 || PlanesB == 1 ? 3 : planes_a + PlanesB;
  static constexpr MmaFacts facts{.depth_multiple = 16, .promotes = true, .products = products};

  // The partial sum, and A's planes with the copies that products in flight own.
  static TILEGEMM_HOST_DEVICE constexpr MmaBudget budget(MmaShape shape) {
    return {shape.slabs * (shape.n / 2 + (2 * planes_a - 1) * shape.k / 4)};
  }

  template <bool Overlaps, class Ring, class Start, class Meanwhile>
  static TILEGEMM_DEVICE auto run(Ring& ring, Start start, StepRange steps, const Meanwhile& meanwhile) {
    using Sums = SumsOf<Ring>;
    Sums sums = starting_sums<Ring>(std::move(start)), partial;
    TILEGEMM_NO_UNROLL
    for (int step = 0; step < steps.count; ++step) {
      const auto stage = ring.acquire();
      const auto a = split_a(stage);
      partial = retire(issue_rank<2>(std::move(partial), a, stage));
      TILEGEMM_UNROLL
      for (int i = 0; i < Sums::size; ++i) partial.set(i, arch::mul_rn(partial.get(i), 1 / plane_ratio));
      partial = retire(issue_rank<1>(std::move(partial), a, stage));
      // An infinity or a NaN spoils the smaller ranks, so rank 0 alone decides what becomes of it.
      TILEGEMM_UNROLL
      for (int i = 0; i < Sums::size; ++i)
        partial.set(i, fabsf(partial.get(i)) < infinity ? arch::mul_rn(partial.get(i), 1 / plane_ratio) : 0);
      auto largest = issue_rank<0>(std::move(partial), a, stage);
      meanwhile(step);
      partial = retire(std::move(largest));
      // What this addition rounds away starts the next partial sum, as in Kahan's summation, so the error does not grow
      // with K.
      TILEGEMM_UNROLL
      for (int i = 0; i < Sums::size; ++i) {
        const float total = arch::fma_rn(partial.get(i), 1, sums.get(i)), added = arch::fma_rn(sums.get(i), -1, total);
        partial.set(i, arch::mul_rn(arch::fma_rn(added, -1, partial.get(i)), plane_ratio * plane_ratio));
        sums.set(i, total);
      }
    }
    return sums;
  }

 private:
  template <int Rows, int Cols>
  struct Planes {
    RegisterTile<__nv_bfloat16, Rows, Cols> each[planes_a];
  };

  template <class Ring>
  static TILEGEMM_DEVICE auto split_a(const Stage<Ring>& stage) {
    using Tile = typename Ring::template Tile<a_tile>;
    using Own = RegisterTile<__nv_bfloat16, SumsOf<Ring>::rows, Tile::cols>;
    const std::uint32_t first = StageAccess::rows_place<a_tile>(stage).address;
    const auto address = [&](int i) {
      const Coord at = Own::coord(i);
      return first + Tile::offset(outer_of(Tile::order, at.row, at.col),
                                  sizeof(ElementA) * inner_of(Tile::order, at.row, at.col));
    };
    Planes<Own::rows, Own::cols> planes;
    TILEGEMM_UNROLL
    for (int i = 0; i < Own::size; i += 2) {
      ElementA pair[2];
      if constexpr (Tile::order == Order::row_major) {
        const auto both = arch::load_shared<Bits<sizeof pair>>(address(i));
        memcpy(static_cast<void*>(pair), &both, sizeof pair);
      } else {
        pair[0] = arch::load_shared<ElementA>(address(i)), pair[1] = arch::load_shared<ElementA>(address(i + 1));
      }
      const PlanePairs<planes_a> split(to_float(pair[0]), to_float(pair[1]));
      TILEGEMM_UNROLL
      for (int plane = 0; plane < planes_a; ++plane)
        Registers::of(planes.each[plane])[i / (Own::cols / 2)][i % (Own::cols / 2) / 2] = split.words[plane];
    }
    // Releasing the stage orders these reads before other threads' writes, but not before TMA's.
    arch::fence_proxy_async();
    return planes;
  }

  // Adds the products of one rank, from A's plane number `Plane` on, to an accumulator or to a product in flight.
  template <int Rank, int Plane = larger(Rank - PlanesB + 1, 0), class Before, class A, class Ring>
  static TILEGEMM_DEVICE auto issue_rank(Before before, [[maybe_unused]] const A& a,
                                         [[maybe_unused]] const Stage<Ring>& stage) {
    if constexpr (Plane > Rank || Plane == planes_a) {
      return before;
    } else {
      using Whole = typename Ring::template Tile<b_tile>;
      using B = SharedTile<__nv_bfloat16, Whole::rows, Whole::cols, Whole::order>;
      auto left = a.each[Plane].clone();
      Operands<decltype(left), SharedOperand<B, B::rows, Nothing>> factors(
          std::move(left), {StageAccess::place<b_tile>(stage).moved(B::footprint, Rank - Plane), {}});
      if constexpr (is_pending<Before>)
        return issue_rank<Rank, Plane + 1>(std::move(before).chain(std::move(factors)), a, stage);
      else return issue_rank<Rank, Plane + 1>(issue(std::move(before), std::move(factors)), a, stage);
    }
  }

  template <class Products>
  static TILEGEMM_DEVICE auto retire(Products products) {
    if constexpr (is_pending<Products>) return retire(std::move(products).wait());
    else return products;
  }
};

}  // namespace tilegemm::detail
