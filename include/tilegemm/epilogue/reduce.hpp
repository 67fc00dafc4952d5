// The step that reduces rows, columns or the whole matrix. Each warp leaves the states of its piece in scratch memory,
// and a small kernel merges them in a fixed order.
#pragma once

#include <tilegemm/arch/audit.hpp>
#include <tilegemm/core/std.hpp>
#include <tilegemm/epilogue/map.hpp>

namespace tilegemm {

/// The reduction state that adds up the elements.
///
/// A state of your own is a trivially copyable type with the same three `__device__` members, whose default value is
/// the identity. Its add() takes the arguments that a function of map() does. The kernel decides which elements go into
/// which state and which states merge first, so merge() must be associative and commutative up to rounding.
struct Sum {
  float total = 0;

  /// Takes in one element.
  /// @param value The element.
  TILEGEMM_DEVICE void add(float value) { total += value; }
  /// Takes in another state's elements.
  /// @param other That state.
  TILEGEMM_DEVICE void merge(const Sum& other) { total += other.total; }
  /// The sum.
  TILEGEMM_DEVICE float result() const { return total; }
};

/// The reduction state that adds up the squares of the elements.
struct SumOfSquares {
  float total = 0;

  /// Takes in one element.
  /// @param value The element.
  TILEGEMM_DEVICE void add(float value) { total = fmaf(value, value, total); }
  /// Takes in another state's elements.
  /// @param other That state.
  TILEGEMM_DEVICE void merge(const SumOfSquares& other) { total += other.total; }
  /// The sum.
  TILEGEMM_DEVICE float result() const { return total; }
};

/// The reduction state that finds the largest element. The result is NaN if any element is.
struct Max {
  float most = -detail::infinity;

  /// Takes in one element.
  /// @param value The element.
  TILEGEMM_DEVICE void add(float value) { most = value > most || value != value ? value : most; }
  /// Takes in another state's elements.
  /// @param other That state.
  TILEGEMM_DEVICE void merge(const Max& other) { add(other.most); }
  /// The largest element, or minus infinity if there was none.
  TILEGEMM_DEVICE float result() const { return most; }
};

/// The reduction state that finds the largest absolute value. The result is NaN if any element is.
struct AbsMax {
  Max magnitude{0};

  /// Takes in one element.
  /// @param value The element.
  TILEGEMM_DEVICE void add(float value) { magnitude.add(fabsf(value)); }
  /// Takes in another state's elements.
  /// @param other That state.
  TILEGEMM_DEVICE void merge(const AbsMax& other) { magnitude.merge(other.magnitude); }
  /// The largest absolute value, or zero if there was no element.
  TILEGEMM_DEVICE float result() const { return magnitude.most; }
};

namespace detail {

// Whether a reduction has a result for each row, for each column, or for the whole matrix.
enum class Per { row, col, matrix };

// Where a reduction's partial states lie in scratch memory. One state covers a slot of D: a warp's rows of one piece.
// They form a matrix, in which the states of one result lie below each other; those of a whole D fill all of it.
struct StateLayout {
  int lines = 0, line_length = 0;
  std::int64_t stride = 0;  // States from one matrix's or group's to the next one's.
  bool is_ragged = false;   // Groups of rows each have a range of the lines.
};

template <class State>
struct MergeStates {
  TILEGEMM_DEVICE State operator()(State first, const State& second) const {
    first.merge(second);
    return first;
  }
};

// Wraps a state's add() in a function object, so that it can be called like a function of map().
template <class State>
struct AddTo {
  State& state;

  template <class... Arguments>
  TILEGEMM_DEVICE auto operator()(Arguments... arguments) const -> decltype(state.add(arguments...)) {
    return state.add(arguments...);
  }
};

template <class State, class... Arguments>
TILEGEMM_DEVICE constexpr bool is_state() {
  constexpr bool valid = CallableAt<AddTo<State>, Arguments...> && requires(State state) {
    state.merge(state);
    static_cast<float>(state.result());
  };
  static_assert(valid,
                "tilegemm: a reduction's state needs merge(other), result(), and an add() that takes a tg::Coord if it "
                "likes, then a float for each of an element's values, then one argument for each input");
  return valid;
}

template <Per Each, class State, class T, class... Declared>
struct Reduce : StepWithInputs<Declared...> {
  static_assert(EpilogueElement<T>, "tilegemm: a reduction's results are __half, __nv_bfloat16, float or int");
  static constexpr bool reduces = true;
  using StepWithInputs<Declared...>::inputs;

  T* results;
  // The host sets these.
  State* states = nullptr;
  StateLayout layout = {};

  template <bool Transposed, class Piece>
  TILEGEMM_DEVICE Piece run(Piece piece) const {
    arch::expect(states != nullptr,
                 "runs a reduction that has no memory for its states; launch through tg::with_epilogue");
    fold<Transposed>(piece, std::make_integer_sequence<int, Piece::layers>{});
    return piece;
  }
  template <class Visit>
  TILEGEMM_HOST void for_each_part(const Visit& visit) {
    detail::for_each_of(inputs.declared, visit);
    visit(*this);
  }

 private:
  template <bool Transposed, class Piece, int... Layer>
  TILEGEMM_DEVICE void fold(const Piece& piece, std::integer_sequence<int, Layer...> layers) const {
    if constexpr (is_state<State, Float<Layer>..., typename Reader<Declared>::Value...>()) {
      inputs.template fetch<Transposed>(
          piece, [&](const FetchedInput<Declared, Transposed, Piece>&... fetched) TILEGEMM_INLINE {
            leave_states<Transposed>(piece, [&](State& state, int i) TILEGEMM_INLINE {
              if (!piece.contains(piece.origin + piece.values.coord(i))) return;
              with_element<Transposed>(piece, i, AddTo<State>{state}, layers, Reader<Declared>::get(fetched, i)...);
            });
          });
    }
  }

  // Reduces the piece within each warp and writes the partial states. A slot covers one warp's rows and one piece's
  // columns. The thread that holds a state's first element writes that state.
  template <bool Transposed, class Piece, class Add>
  TILEGEMM_DEVICE void leave_states(const Piece& piece, const Add& add) const {
    constexpr int size = Piece::cols / 2;
    const std::int64_t down = (piece.origin.row + warp_in_warpgroup() * warp_rows) / warp_rows,
                       across = piece.origin.col / Piece::cols;
    State* const own = states + piece.origin.matrix * layout.stride;
    const int count = layout.line_length;
    const auto at = [&](int i) { return piece.origin + piece.values.coord(i); };
    if constexpr (Each == Per::matrix) {
      State state{};
      TILEGEMM_UNROLL
      for (int i = 0; i < size; ++i) add(state, i);
      state = merge_lanes<1, 16>(state, MergeStates<State>{});
      // All states merge into one result, so any order will do, except that a group of rows needs its own contiguous.
      const std::int64_t index = !Transposed        ? down * count + across
                                 : layout.is_ragged ? across * count + down
                                                    : down * layout.lines + across;
      if (lane() == 0 && piece.contains(at(0))) own[index] = state;
    } else if constexpr ((Each == Per::row) != Transposed) {
      TILEGEMM_UNROLL
      for (int first = 0; first <= 2; first += 2) {
        State state{};
        TILEGEMM_UNROLL
        for (int i = first; i < size; i += 4) add(state, i), add(state, i + 1);
        state = merge_lanes<1, 2>(state, MergeStates<State>{});
        if (lane() % 4 == 0 && piece.contains(at(first))) own[across * count + at(first).row] = state;
      }
    } else {
      TILEGEMM_UNROLL
      for (int col = 0; col < size / 2; ++col) {
        const int first = col / 2 * 4 + col % 2;
        State state{};
        add(state, first), add(state, first + 2);
        state = merge_lanes<4, 16>(state, MergeStates<State>{});
        if (lane() < 4 && piece.contains(at(first))) own[down * count + at(first).col] = state;
      }
    }
  }
};

template <Per Each, class State, class T, class... Given>
TILEGEMM_HOST constexpr Reduce<Each, State, T, InputFor<Given>...> reduce(T* results, const Given&... inputs) {
  return {with_inputs(inputs...), results};
}

}  // namespace detail

/// Makes an epilogue step that reduces each row of D, and passes the values on unchanged. Host code calls it. A kernel
/// of your own must be launched through with_epilogue().
/// @tparam State Sum, SumOfSquares, Max, AbsMax or a state of your own.
/// @param results Device memory for M results of __half, __nv_bfloat16, float or int, for each matrix of D.
/// @param inputs As for map(); their values go to the state's add().
template <class State, class T, class... Given>
TILEGEMM_HOST constexpr auto reduce_rows(T* results, const Given&... inputs) {
  return detail::reduce<detail::Per::row, State>(results, inputs...);
}

/// Makes an epilogue step that reduces each column of D, and passes the values on unchanged. Host code calls it. A
/// kernel of your own must be launched through with_epilogue().
/// @tparam State Sum, SumOfSquares, Max, AbsMax or a state of your own.
/// @param results Device memory for N results of __half, __nv_bfloat16, float or int, for each matrix or group.
/// @param inputs As for map(); their values go to the state's add().
template <class State, class T, class... Given>
TILEGEMM_HOST constexpr auto reduce_cols(T* results, const Given&... inputs) {
  return detail::reduce<detail::Per::col, State>(results, inputs...);
}

/// Makes an epilogue step that reduces all of D, and passes the values on unchanged. Host code calls it. A kernel of
/// your own must be launched through with_epilogue().
/// @tparam State Sum, SumOfSquares, Max, AbsMax or a state of your own.
/// @param result Device memory for one __half, __nv_bfloat16, float or int, for each matrix or group.
/// @param inputs As for map(); their values go to the state's add().
template <class State, class T, class... Given>
TILEGEMM_HOST constexpr auto reduce_all(T* result, const Given&... inputs) {
  return detail::reduce<detail::Per::matrix, State>(result, inputs...);
}

}  // namespace tilegemm
