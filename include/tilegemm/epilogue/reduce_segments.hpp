// The step that reduces each segment of a row, and hands the result back to the segment's elements.
#pragma once

#include <tilegemm/epilogue/reduce.hpp>
#include <tilegemm/epilogue/repeated.hpp>
#include <tilegemm/epilogue/warp_exchange.hpp>

namespace tilegemm {
namespace detail {

template <int Cols, class State, class... Declared>
struct ReduceSegments : StepWithInputs<Declared...> {
  using StepWithInputs<Declared...>::inputs;
  static constexpr int segment = common_multiple(Cols, Inputs<Declared...>::segment);

  template <bool Transposed, class Piece>
  TILEGEMM_DEVICE auto run(Piece piece) const {
    Product<slab_rows, Piece::cols, Piece::layers + 1> result{{}, piece.origin, piece.extent};
    TILEGEMM_UNROLL
    for (int i = 0; i < piece.values.size; ++i) result.values.set(i, piece.values.get(i));
    add_results(result, piece, std::make_integer_sequence<int, Piece::layers>{});
    return result;
  }

 private:
  template <class Result, class Piece, int... Layer>
  TILEGEMM_DEVICE void add_results(Result& result, const Piece& piece,
                                   std::integer_sequence<int, Layer...> layers) const {
    if constexpr (is_state<State, Float<Layer>..., typename Reader<Declared>::Value...>()) {
      inputs.template fetch<false>(piece, [&](const FetchedInput<Declared, false, Piece>&... fetched) TILEGEMM_INLINE {
        const auto state_of_pair = [&](int first) TILEGEMM_INLINE {
          State state{};
          TILEGEMM_UNROLL
          for (int i = first; i < first + 2; ++i)
            if (piece.contains(piece.origin + piece.values.coord(i)))
              with_element<false>(piece, i, AddTo<State>{state}, layers, Reader<Declared>::get(fetched, i)...);
          return state;
        };
        constexpr int size = smaller(Cols, Piece::cols) / 2;
        TILEGEMM_UNROLL
        for (int row = 0; row < Piece::cols / size; ++row) {
          const int first = row / 2 * size + row % 2 * 2;
          const float value = reduce_row(piece, first, state_of_pair);
          TILEGEMM_UNROLL
          for (int i = 0; i < size / 2; ++i) result.values.set(piece.values.size + first + i / 2 * 4 + i % 2, value);
        }
      });
    }
  }

  // The states merge in the same order wherever the segment is held, so the bits do not depend on the kernel.
  template <class Piece, class StateOfPair>
  static TILEGEMM_DEVICE float reduce_row(const Piece& piece, int first, const StateOfPair& state_of_pair) {
    State state{};
    if constexpr (Piece::cols >= Cols) {
      TILEGEMM_UNROLL
      for (int col = 0; col < Cols; col += 8) state.merge(state_of_pair(first + col / 2));
    } else {
      const WarpExchange<State> states(state_of_pair(first));
      TILEGEMM_UNROLL
      for (int col = 0; col < Cols; col += 8) state.merge(states.at(col - piece.origin.col % Cols));
    }
    return static_cast<float>(merge_lanes<1, 2>(state, MergeStates<State>{}).result());
  }
};

}  // namespace detail

/// Makes an epilogue step that reduces each segment of each row, and gives every element its segment's result as one
/// more value. A map() after it therefore takes `(x, result)`. Host and device code may call it.
/// @tparam Cols The width of a segment: a multiple of 16, up to 256. A row's last segment ends where D does.
/// @tparam State Sum, SumOfSquares, Max, AbsMax, or a state of your own of at most 32 bytes.
/// @param inputs As for map(); their values go to the state's add().
template <int Cols, class State, class... Given>
TILEGEMM_HOST_DEVICE constexpr auto reduce_segments(const Given&... inputs) {
  constexpr bool is_width = detail::is_segment_width<Cols>();
  static_assert(sizeof(State) <= detail::exchange_bytes, "tilegemm: the state of a segment has at most 32 bytes");
  return detail::ReduceSegments<is_width ? Cols : 16, State, detail::InputFor<Given>...>{
      detail::with_inputs(inputs...)};
}

}  // namespace tilegemm
