// Multiplies floats in full, as products of their planes. B's planes lie in the stage. A's do too, or else they are
// made in registers.
#pragma once

#include <tilegemm/mma/mma.hpp>
#include <tilegemm/tile/planes.hpp>

namespace tilegemm::detail {

// Splits a warpgroup's rows of A, whose tile holds Elements as they are, into bf16 planes.
template <class Element>
struct RegisterPlanes {
  using Plane = __nv_bfloat16;
  static constexpr int count = planes_of<Element>;
  static constexpr bool are_in_registers = true;

  template <int Rows, int Cols>
  struct Held {
    RegisterTile<Plane, Rows, Cols> each[count];

    TILEGEMM_DEVICE auto operand(int plane) const { return each[plane].clone(); }
  };

  template <class Ring>
  static TILEGEMM_DEVICE auto read(const Stage<Ring>& stage) {
    using Tile = typename Ring::template Tile<a_tile>;
    using Own = RegisterTile<Plane, SumsOf<Ring>::rows, Tile::cols>;
    const std::uint32_t first = StageAccess::rows_place<a_tile>(stage).address;
    const auto address = [&](int i) {
      const Coord at = Own::coord(i);
      return first + Tile::offset(outer_of(Tile::order, at.row, at.col),
                                  sizeof(Element) * inner_of(Tile::order, at.row, at.col));
    };
    Held<Own::rows, Own::cols> planes;
    TILEGEMM_UNROLL
    for (int i = 0; i < Own::size; i += 2) {
      Element pair[2];
      if constexpr (Tile::order == Order::row_major) {
        const auto both = arch::load_shared<Bits<sizeof pair>>(address(i));
        memcpy(static_cast<void*>(pair), &both, sizeof pair);
      } else {
        pair[0] = arch::load_shared<Element>(address(i)), pair[1] = arch::load_shared<Element>(address(i + 1));
      }
      const PlanePairs<Plane, count> split(to_float(pair[0]), to_float(pair[1]));
      TILEGEMM_UNROLL
      for (int plane = 0; plane < count; ++plane)
        Registers::of(planes.each[plane])[i / (Own::cols / 2)][i % (Own::cols / 2) / 2] = split.words[plane];
    }
    // Releasing the stage orders these reads before other threads' writes, but not before TMA's.
    arch::fence_proxy_async();
    return planes;
  }
};

// Finds a warpgroup's rows of an A whose tile holds its planes.
template <Float16 T>
struct SharedPlanes {
  using Plane = T;
  static constexpr int count = planes_in<T>;
  static constexpr bool are_in_registers = false;

  template <class Tile, int Rows>
  struct Held {
    SharedPlace first;

    TILEGEMM_DEVICE SharedOperand<Tile, Rows, Nothing> operand(int plane) const {
      return {first.moved(Tile::footprint, plane), {}};
    }
  };

  template <class Ring>
  static TILEGEMM_DEVICE auto read(const Stage<Ring>& stage) {
    return Held<typename Ring::template Tile<a_tile>::Plane, SumsOf<Ring>::rows>{
        StageAccess::rows_place<a_tile>(stage)};
  }
};

// The product of planes i and j has the rank i + j, and each rank is `ratio` times smaller than the one before. There
// are as many ranks as a float has planes. The rest are left out: they are of either sign, and come to at most 2^-22 of
// |a| |b|.
//
// The tensor core truncates its sums. So each step starts a partial sum afresh, from its smallest rank to its largest,
// and ordinary instructions then add that to the total.
template <class PlanesOfA, int PlanesB>
struct SplitProducts {
  using Plane = typename PlanesOfA::Plane;
  static constexpr int planes_a = PlanesOfA::count, ranks = planes_in<Plane>;
  static constexpr int products = planes_a == 1 || PlanesB == 1 || ranks == 2 ? 3 : planes_a + PlanesB;
  static constexpr MmaFacts facts{.depth_multiple = 16, .promotes = true, .products = products};
  static constexpr float ratio = plane_ratio<Plane>;
  // How many steps are added up plainly, in registers of their own, before that sum joins the total. Planes that are
  // made in registers leave none for that.
  static constexpr int plain_steps = PlanesOfA::are_in_registers ? 1 : 8;

  // Planes in registers need copies that products in flight own, and the promotion takes at least 24 in their place.
  static TILEGEMM_HOST_DEVICE constexpr MmaBudget budget(MmaShape shape) {
    const int sums = shape.slabs * shape.n / 2;
    return {plain_steps > 1 ? 2 * sums : sums + larger(shape.slabs * (2 * planes_a - 1) * shape.k / 4, 24)};
  }

  template <bool Overlaps, class Ring, class Start, class Meanwhile>
  static TILEGEMM_DEVICE auto run(Ring& ring, Start start, StepRange steps, const Meanwhile& meanwhile) {
    using Sums = SumsOf<Ring>;
    Sums total = starting_sums<Ring>(std::move(start)), recent;
    TILEGEMM_NO_UNROLL
    for (int step = 0; step < steps.count; ++step) {
      const auto under_product = [&]() TILEGEMM_INLINE { meanwhile(step); };
      if constexpr (plain_steps == 1) {
        // The Kahan compensation is the next step's initial accumulator, scaled to the smallest rank.
        recent = add_step(std::move(recent), ring.acquire(), under_product);
        join(total, recent, [](float lost) { return arch::mul_rn(lost, ratio * ratio); });
      } else {
        const Sums partial = add_step(fresh, ring.acquire(), under_product);
        TILEGEMM_UNROLL
        for (int i = 0; i < Sums::size; ++i) recent.set(i, arch::fma_rn(partial.get(i), 1, recent.get(i)));
        if (step % plain_steps == plain_steps - 1 || step == steps.count - 1)
          join(total, recent, [](float lost) { return if_finite(lost, lost); });
      }
    }
    return total;
  }

 private:
  // Adds `recent` to the total, and replaces it with keep(what that rounds away). That is Kahan's summation, whose
  // error does not grow with K.
  template <class Sums, class Keep>
  static TILEGEMM_DEVICE void join(Sums& total, Sums& recent, const Keep& keep) {
    TILEGEMM_UNROLL
    for (int i = 0; i < Sums::size; ++i) {
      const float sum = arch::fma_rn(recent.get(i), 1, total.get(i));
      recent.set(i, keep(arch::fma_rn(recent.get(i), 1, arch::fma_rn(sum, -1, total.get(i)))));
      total.set(i, sum);
    }
  }

  // An infinity or a NaN spoils the smaller ranks and what a sum lost, so rank 0 alone decides what becomes of it.
  // Planes of f16 have none.
  static TILEGEMM_DEVICE float if_finite(float tested, float value) {
    return ranks == 2 || fabsf(tested) < infinity ? value : 0;
  }

  // Takes a partial sum on the scale of the smallest rank, or Fresh, and returns one on the scale of the largest.
  template <class Start, class Ring, class Meanwhile>
  static TILEGEMM_DEVICE auto add_step(Start start, const Stage<Ring>& stage, const Meanwhile& meanwhile) {
    const auto a = PlanesOfA::read(stage);
    auto partial = retire(issue_rank<ranks - 1>(std::move(start), a, stage));
    if constexpr (ranks == 3) {
      TILEGEMM_UNROLL
      for (int i = 0; i < partial.size; ++i) partial.set(i, arch::mul_rn(partial.get(i), 1 / ratio));
      partial = retire(issue_rank<1>(std::move(partial), a, stage));
    }
    TILEGEMM_UNROLL
    for (int i = 0; i < partial.size; ++i)
      partial.set(i, if_finite(partial.get(i), arch::mul_rn(partial.get(i), 1 / ratio)));
    auto largest = issue_rank<0>(std::move(partial), a, stage);
    meanwhile();
    return retire(std::move(largest));
  }

  // Adds the products of one rank, from A's plane number `First` on, to an accumulator or to a product in flight.
  template <int Rank, int First = larger(Rank - PlanesB + 1, 0), class Before, class A, class Ring>
  static TILEGEMM_DEVICE auto issue_rank(Before before, [[maybe_unused]] const A& a,
                                         [[maybe_unused]] const Stage<Ring>& stage) {
    if constexpr (First > Rank || First == planes_a) {
      return before;
    } else {
      using Whole = typename Ring::template Tile<b_tile>;
      using B = SharedTile<Plane, Whole::rows, Whole::cols, Whole::order>;
      auto left = a.operand(First);
      Operands<decltype(left), SharedOperand<B, B::rows, Nothing>> factors(
          std::move(left), {StageAccess::place<b_tile>(stage).moved(B::footprint, Rank - First), {}});
      if constexpr (is_pending<Before>)
        return issue_rank<Rank, First + 1>(std::move(before).chain(std::move(factors)), a, stage);
      else return issue_rank<Rank, First + 1>(issue(std::move(before), std::move(factors)), a, stage);
    }
  }

  template <class Products>
  static TILEGEMM_DEVICE auto retire(Products products) {
    if constexpr (is_pending<Products>) return retire(std::move(products).wait());
    else return products;
  }
};

}  // namespace tilegemm::detail
