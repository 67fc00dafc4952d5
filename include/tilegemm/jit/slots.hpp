// An epilogue whose inputs the host can fill without knowing its type. Each input lies in a slot of its own, and the
// kernel makes the typed steps from them, which costs nothing once it is inlined.
#pragma once

#include <tilegemm/epilogue/reduce.hpp>
#include <tilegemm/epilogue/reduce_segments.hpp>
#include <tilegemm/jit/manifest.hpp>

namespace tilegemm::detail {

// What the host sets of a reduction.
struct ReductionPlace {
  void *results, *states;
  StateLayout layout;
};

// The bytes of an input. They are the same for every element type and order.
struct Slot {
  std::uint64_t words[8];

  template <class T>
  TILEGEMM_HOST_DEVICE T as() const {
    static_assert(sizeof(T) <= sizeof(Slot));
    union Made {
      Nothing nothing;
      T value;

      TILEGEMM_HOST_DEVICE Made() : nothing() {}
    } made;
    memcpy(static_cast<void*>(&made), words, sizeof(T));
    return made.value;
  }
};

// A vector lies in its slot in the same way, whichever way it is broadcast.
template <class T>
using AnyVector = Vector<T, Order::row_major>;

template <Per Each, class State, class T, class... Inputs>
TILEGEMM_HOST_DEVICE auto reduction(const Slot& slot, const Inputs&... inputs) {
  const auto place = slot.as<ReductionPlace>();
  return Reduce<Each, State, T, InputFor<Inputs>...>{with_inputs(inputs...), static_cast<T*>(place.results),
                                                     static_cast<State*>(place.states), place.layout};
}

// The dummy first argument lets the generated source put a comma before every input.
template <int Cols, class State, class... Inputs>
TILEGEMM_HOST_DEVICE auto segment_reduction(Nothing /*first*/, const Inputs&... inputs) {
  return reduce_segments<Cols, State>(inputs...);
}

// Recipe::steps(slots) makes the steps, from Recipe::slots slots.
template <class Recipe>
struct StepsInSlots {
  using Steps = decltype(Recipe::steps(nullptr));
  static constexpr bool is_epilogue = true, reduces = Steps::reduces;
  static constexpr int bytes_per_element = Steps::bytes_per_element, segment = segment_of<Steps>;

  static_assert(Recipe::slots <= most_slots,
                "tilegemm: an epilogue that is compiled at run time has at most 16 inputs");

  Slot slots[larger(Recipe::slots, 1)];

  TILEGEMM_HOST_DEVICE auto stageable() const {
    if constexpr (HasStageable<Steps>) return Recipe::steps(slots).stageable();
    else return Nothing{};
  }

  template <bool Transposed, class Piece, class Staged = Nothing>
  TILEGEMM_DEVICE auto run(Piece piece, Staged staged = {}) const {
    return run_step<Transposed>(Recipe::steps(slots), std::move(piece), staged);
  }

  template <bool Transposed>
  TILEGEMM_DEVICE void prefetch(Position origin, Coord end) const {
    Recipe::steps(slots).template prefetch<Transposed>(origin, end);
  }
};

}  // namespace tilegemm::detail
