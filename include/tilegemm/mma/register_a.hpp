// Passes A through registers on its way from the stage to the tensor core, so that a function can transform it.
#pragma once

#include <tilegemm/arch/math.hpp>
#include <tilegemm/mma/mma.hpp>

namespace tilegemm::detail {

// Each half of a B tile must be a whole number of instructions deep, and lie within one panel or fill whole ones.
template <class B>
inline constexpr bool can_halve =
    B::rows % 32 == 0 && (B::order == Order::row_major || B::panels == 1 || B::panels % 2 == 0);

template <class Transform, class Ring>
inline constexpr int parts_of = can_halve<typename Ring::template Tile<b_tile>> ? Transform::parts : 1;

// A Transform has the `depth` of a step, or 0 for any; the 1 or 2 `parts` that it takes a step in; the `registers` that
// it works in; and these functions:
//   load(stage, part, depth_left)   returns the warpgroup's rows of one part of the step, as a RegisterTile
//   clear_from(stage, end)          is called first where K ends inside the step, so that load() is finite past `end`
// With two parts, products stay in flight from step to step. It may then also have fetch(stage, part), which reads the
// stage ahead of time, and whose result load() takes as well.
// If it `has_factor`, then factor(stage, slab, lower) multiplies the sums of one of the thread's two rows in that slab,
// and is the same at every step. With `MinCols`, only the tile's first columns are multiplied, and at least that many.
template <class Transform, int MinCols = 0>
struct RegisterA {
  static constexpr MmaFacts facts{.depth = Transform::depth, .transforms_a = true, .narrows = MinCols > 0};

  template <int Cols>
    requires(Transform::parts == 2)
  using Narrow = RegisterA<Transform, Cols>;

  Transform transform;

  // A register holds two 16-bit elements, and a slab's 64 rows are spread over 128 threads.
  static TILEGEMM_HOST_DEVICE constexpr MmaBudget budget(MmaShape shape) {
    return {shape.slabs * shape.k / 4 + Transform::registers};
  }

  template <bool Overlaps, class Ring, class Start, class Meanwhile>
  TILEGEMM_DEVICE auto run(Ring& ring, Start start, StepRange steps, const Meanwhile& meanwhile) const {
    if constexpr (!Transform::has_factor) {
      return add_steps(ring, starting_sums<Ring>(std::move(start)), steps, DoNothing{}, meanwhile);
    } else {
      using Sums = SumsOf<Ring>;
      constexpr int slabs = Sums::rows / slab_rows;
      float factors[2 * slabs]{};
      const auto read_factors = [&](const Stage<Ring>& stage) TILEGEMM_INLINE {
        TILEGEMM_UNROLL
        for (int i = 0; i < 2 * slabs; ++i) factors[i] = transform.factor(stage, i / 2, i % 2);
        // No product waits for these reads, so only a fence orders them before TMA refills the stage.
        arch::fence_proxy_async();
      };
      Sums sums = add_steps(ring, Sums{}, steps, read_factors, meanwhile);
      TILEGEMM_UNROLL
      for (int i = 0; i < Sums::size; ++i) {
        const float factor = factors[i / (Sums::size / slabs) * 2 + i / 2 % 2];
        if constexpr (std::is_same_v<Start, Fresh>) sums.set(i, arch::mul_rn(sums.get(i), factor));
        else sums.set(i, arch::fma_rn(sums.get(i), factor, start.get(i)));
      }
      return sums;
    }
  }

 private:
  template <class Ring>
  static constexpr bool fetches = requires(const Transform& own, const Stage<Ring>& stage) { own.fetch(stage, 0); };

  template <class Ring, class Read, class Meanwhile>
  TILEGEMM_DEVICE auto add_steps(Ring& ring, SumsOf<Ring> sums, StepRange steps, const Read& read,
                                 const Meanwhile& meanwhile) const {
    // A ring of two stages cannot spare one for half of the next step.
    if constexpr (parts_of<Transform, Ring> == 2 && Ring::stages > 2) {
      return add_without_gaps(ring, std::move(sums), steps, read, meanwhile);
    } else {
      TILEGEMM_NO_UNROLL
      for (int step = 0; step < steps.count; ++step, steps.depth_left -= steps.stride) {
        const auto stage = next_stage(ring, step, steps, read);
        auto first = issue(std::move(sums), operands_of(load(stage, 0, steps, fetch(stage, 0)), stage, 0, steps));
        if constexpr (parts_of<Transform, Ring> == 1) {
          meanwhile(step);
          sums = std::move(first).wait();
        } else {
          auto both = std::move(first).chain(operands_of(load(stage, 1, steps, fetch(stage, 1)), stage, 1, steps));
          meanwhile(step);
          sums = std::move(both).wait().wait();
        }
      }
      return sums;
    }
  }

  // Each part is transformed under the product of the part before, into the registers of the one before that.
  template <class Ring, class Read, class Meanwhile>
  TILEGEMM_DEVICE auto add_without_gaps(Ring& ring, SumsOf<Ring> sums, StepRange steps, const Read& read,
                                        const Meanwhile& meanwhile) const {
    using Sums = SumsOf<Ring>;
    using A = decltype(load(ring.acquire(), 0, steps, fetch(ring.acquire(), 0)));
    // A small tile has the registers to read the whole step at once, and its products are too short to hide a read.
    constexpr bool fetches_early = Sums::rows == slab_rows && Sums::cols <= 128;
    auto nothing = operands_of(A{}, StageAccess::none<Stage<Ring>>(), 1, steps);
    TensorCore::pin(sums);
    auto none = empty_group(std::move(sums), std::move(nothing));
    const auto step = [&](decltype(none) pending, int i) TILEGEMM_INLINE {
      auto stage = next_stage(ring, i, steps, read);
      const auto early = fetch(stage, 0);
      auto late = fetches_early ? fetch(stage, 1) : early;
      A left = load(stage, 0, steps, early);
      auto first = std::move(pending).chain(operands_of(std::move(left), stage, 0, steps)).wait();
      if constexpr (!fetches_early) late = fetch(stage, 1);
      meanwhile(i);
      A right = load(stage, 1, steps, late);
      steps.depth_left -= steps.stride;
      return std::move(first).chain(operands_of(std::move(right), std::move(stage), 1, steps)).wait();
    };
    return carry_through(steps.count, std::move(none), step).wait();
  }

  template <class Ring, class Read>
  static TILEGEMM_DEVICE Stage<Ring> next_stage(Ring& ring, int step, StepRange steps, const Read& read) {
    auto stage = ring.acquire();
    if (steps.depth_left < Ring::template Tile<b_tile>::rows) Transform::clear_from(stage, steps.depth_left);
    if (step == 0) read(stage);
    return stage;
  }

  template <class Ring>
  TILEGEMM_DEVICE auto fetch([[maybe_unused]] const Stage<Ring>& stage, [[maybe_unused]] int part) const {
    if constexpr (fetches<Ring>) return transform.fetch(stage, part);
    else return Nothing{};
  }

  template <class Ring, class Fetched>
  TILEGEMM_DEVICE auto load(const Stage<Ring>& stage, int part, StepRange steps,
                            [[maybe_unused]] const Fetched& fetched) const {
    if constexpr (fetches<Ring>) return transform.load(stage, part, steps.depth_left, fetched);
    else return transform.load(stage, part, steps.depth_left);
  }

  // The product takes over a stage that is passed with std::move.
  template <class A, class From>
  static TILEGEMM_DEVICE auto operands_of(A a, From&& stage, int part, [[maybe_unused]] StepRange steps) {
    using B = typename std::remove_cvref_t<From>::template Tile<b_tile>;
    constexpr int depth = B::rows / parts_of<Transform, typename std::remove_cvref_t<From>::Ring>;
    using Whole = SharedOperand<B, depth, decltype(hold(std::forward<From>(stage)))>;
    Whole b{StageAccess::place<b_tile>(stage).moved(matrix_offset<B>(0, part * depth, 0)),
            hold(std::forward<From>(stage))};
    if constexpr (MinCols == 0) return Operands<A, Whole>(std::move(a), std::move(b));
    else return Operands<A, Narrowed<Whole, MinCols>>(std::move(a), {std::move(b), steps.width});
  }
};

}  // namespace tilegemm::detail
