// Passes A through registers on its way from the stage to the tensor core, so that a function can transform it.
#pragma once

#include <tilegemm/arch/math.hpp>
#include <tilegemm/mma/mma.hpp>

namespace tilegemm::detail {

// A Transform has the `depth` of a step, or 0 for any; the 1 or 2 `parts` that it takes a step in; the `registers` that
// it works in; and two functions:
//   load(stage, part, depth_left)   returns the warpgroup's rows of one part of the step, as a RegisterTile
//   clear_from(stage, end)          is called first where K ends inside the step, so that load() is finite past `end`
// If it `has_factor`, then factor(stage, slab) multiplies that slab's sums, and is the same at every step.
template <class Transform>
struct RegisterA {
  static constexpr MmaFacts facts{.depth = Transform::depth, .transforms_a = true};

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
      float factors[slabs]{};
      const auto read_factors = [&](const Stage<Ring>& stage) TILEGEMM_INLINE {
        TILEGEMM_UNROLL
        for (int slab = 0; slab < slabs; ++slab) factors[slab] = Transform::factor(stage, slab);
      };
      Sums sums = add_steps(ring, Sums{}, steps, read_factors, meanwhile);
      TILEGEMM_UNROLL
      for (int i = 0; i < Sums::size; ++i) {
        const float factor = factors[i / (Sums::size / slabs)];
        if constexpr (std::is_same_v<Start, Fresh>) sums.set(i, arch::mul_rn(sums.get(i), factor));
        else sums.set(i, arch::fma_rn(sums.get(i), factor, start.get(i)));
      }
      return sums;
    }
  }

 private:
  // A second part of a step is transformed under the first part's product. Nothing stays in flight from one step to
  // the next, since that would take three times the registers.
  template <class Ring, class Read, class Meanwhile>
  TILEGEMM_DEVICE auto add_steps(Ring& ring, SumsOf<Ring> sums, StepRange steps, const Read& read,
                                 const Meanwhile& meanwhile) const {
    TILEGEMM_NO_UNROLL
    for (int step = 0; step < steps.count; ++step, steps.depth_left -= steps.stride) {
      const auto stage = ring.acquire();
      if (steps.depth_left < Ring::template Tile<b_tile>::rows) Transform::clear_from(stage, steps.depth_left);
      read(stage);
      auto first = issue(std::move(sums), operands_of(stage, 0, steps.depth_left));
      if constexpr (Transform::parts == 1) {
        meanwhile(step);
        sums = std::move(first).wait();
      } else {
        auto both = std::move(first).chain(operands_of(stage, 1, steps.depth_left));
        meanwhile(step);
        sums = std::move(both).wait().wait();
      }
    }
    return sums;
  }

  template <class Ring>
  TILEGEMM_DEVICE auto operands_of(const Stage<Ring>& stage, int part, int depth_left) const {
    using B = typename Ring::template Tile<b_tile>;
    constexpr int depth = B::rows / Transform::parts;
    auto a = transform.load(stage, part, depth_left);
    return Operands<decltype(a), SharedOperand<B, depth, Nothing>>(
        std::move(a), {StageAccess::place<b_tile>(stage).moved(matrix_offset<B>(0, part * depth, 0)), {}});
  }
};

}  // namespace tilegemm::detail
