// What a way to multiply a step of K must provide. The mainloop loads the stages, and its Mma consumes them.
#pragma once

#include <tilegemm/tile/loop.hpp>

namespace tilegemm::detail {

// The tiles of a mainloop's stage, as indices. A side tile holds what travels beside an operand's values.
enum StageTile { a_tile, b_tile, a_side_tile, b_side_tile };

// What an Mma asks of a kernel, whatever the tile is.
struct MmaFacts {
  int depth = 0;           // The only K that a tile may have, or 0 if there is a choice.
  int depth_multiple = 0;  // What K must be a multiple of, or 0 for the depth of one instruction.
  bool transforms_a = false;
  bool promotes = false;
  int products = 1;            // How many times the tensor core goes through each step.
  bool only_forwards = false;  // It takes the steps in order, even if they are asked for backwards.
  bool narrows = false;        // It multiplies only the columns that count.
};

// One consumer warpgroup's part of a tile.
struct MmaShape {
  int slabs, n, k;
  int spare_registers;      // What each thread has beside its accumulators.
  bool has_column_factors;  // Whether B's side tile has a value for each column.
  bool is_portable;         // Whether the kernel is only for the portable path.
};

struct MmaBudget {
  int registers = 0;      // What each thread needs beside its accumulators.
  bool overlaps = false;  // Whether the work on one product's result runs under the next product.
};

// The steps of one tile's K, in the order in which the ring delivers them.
struct StepRange {
  int count;
  int depth_left;  // The distance from the first step's start to the end of K.
  int stride;      // The change in K from step to step, which is negative for a walk backwards.
  int width;       // How many of the tile's columns count.
};

// Beside these members, an Mma has
//   template <bool Overlaps> Accumulator run(Ring&, Start, StepRange, meanwhile) const
// which acquires each step's stage, and returns Start, an accumulator or Fresh, plus the products. It calls
// meanwhile(step) once under each step's product.
template <class M>
concept Mma = requires(MmaShape shape) {
  MmaFacts{M::facts};
  MmaBudget{M::budget(shape)};
};

template <class Ring>
using SumsOf = Accumulator<Ring::template Tile<a_tile>::rows / Ring::warpgroups, Ring::template Tile<b_tile>::cols>;

// Returns `start` as real registers to add to, which are zeros if it is Fresh.
template <class Ring, class Start>
TILEGEMM_DEVICE SumsOf<Ring> starting_sums([[maybe_unused]] Start start) {
  if constexpr (std::is_same_v<Start, Fresh>) return {};
  else return start;
}

// A Pending with no product in flight. A loop that is entered with it, and not with its first product, has its body
// compiled only once. `nothing` has the type of the loop's operands, and holds no stage.
template <class Sums, class Factors>
TILEGEMM_DEVICE auto empty_group(Sums sums, Factors nothing) {
  return PendingAccess::wrap(prepend(Group<Sums, Factors, true>(std::move(sums), std::move(nothing)), Queue<>{}));
}

}  // namespace tilegemm::detail
