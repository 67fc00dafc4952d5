// An epilogue is a chain of steps, each of which turns a piece of the product into another. Map is the step that
// calls a function on every element.
#pragma once

#include <tilegemm/arch/wgmma.hpp>
#include <tilegemm/epilogue/inputs.hpp>
#include <tilegemm/matrix/transformed.hpp>

namespace tilegemm {

/// What an epilogue's function returns to give each element several values: `return tg::Values{x, y};`.
/// @tparam Count How many values there are. It is deduced.
template <int Count>
struct Values {
  float each[Count];

  /// Converts each number to a float.
  /// @param numbers The values, in the order that the next step or outputs() takes them.
  template <class... Numbers>
    requires(sizeof...(Numbers) == Count)
  TILEGEMM_HOST_DEVICE constexpr Values(Numbers... numbers)  // NOLINT
      : each{static_cast<float>(numbers)...} {}
};

/// Lets `Values{x, y}` count its numbers.
template <class... Numbers>
Values(Numbers...) -> Values<sizeof...(Numbers)>;

/// A step of an epilogue, or several joined with `|`, which run from left to right. map() makes a step of your own.
/// @tparam Step The type to test.
template <class Step>
concept Epilogue = Step::is_epilogue;

namespace detail {

// The step that changes nothing. Like every step, it has these members:
// - `reduces` says whether the step contains a reduction.
// - `bytes_per_element` is the register space that its inputs take for each element of the product.
// - run<Transposed>(piece) transforms a Product of one slab. `Transposed` says that the kernel computes D's transpose.
// - prefetch<Transposed>(origin, end) is called by one warp shortly before the product is ready.
// - for_each_part(visit) lets the host check the step's inputs and set up its reductions.
// A step that reads a 16-bit matrix may also have stageable(), which returns that matrix, or an empty one if it is not
// sure to be read. Its run() then takes a second argument: the InputPlace of the piece.
//
// A step that looks along a row also has a `segment`. It is never run transposed. Its pieces are whole segments, or in
// the pointwise kernel 8 columns, with the rest of the segment in the block's other warps.
struct Identity {
  static constexpr bool is_epilogue = true, reduces = false;
  static constexpr int bytes_per_element = 0;

  template <bool Transposed, class Piece>
  TILEGEMM_DEVICE Piece run(Piece piece) const {
    return piece;
  }
  template <bool Transposed>
  TILEGEMM_DEVICE void prefetch(Position /*origin*/, Coord /*end*/) const {}
  template <class Visit>
  TILEGEMM_HOST void for_each_part(const Visit&) {}
};

template <class Step>
concept HasStageable = requires(const Step& step) { requires !std::is_same_v<decltype(step.stageable()), Nothing>; };

// `staged` is an InputPlace, or Nothing.
template <class Staged>
TILEGEMM_DEVICE Staged moved(Staged staged, [[maybe_unused]] Coord step) {
  if constexpr (std::is_same_v<Staged, Nothing>) return staged;
  else return staged + step;
}

// The most registers that the inputs of a step may take at once.
inline constexpr int most_input_registers = 64;

template <bool Transposed, class Step, class Piece, class Staged>
TILEGEMM_DEVICE auto run_step(const Step& step, Piece piece, [[maybe_unused]] Staged staged) {
  constexpr int half = Piece::cols / 2;
  // Another step's segment can make a piece too wide for this step's inputs.
  if constexpr (half * Step::bytes_per_element > 4 * most_input_registers && !Step::reduces &&
                half % common_multiple(segment_of<Step>, 8) == 0) {
    const auto left = run_step<Transposed>(step, columns_of<half>(piece, 0), staged);
    Product<slab_rows, Piece::cols, decltype(left)::layers> result{{}, piece.origin, piece.extent};
    set_columns(result, 0, left);
    set_columns(result, half, run_step<Transposed>(step, columns_of<half>(piece, half), moved(staged, {0, half})));
    return result;
  } else if constexpr (HasStageable<Step>) {
    return step.template run<Transposed>(std::move(piece), staged);
  } else {
    return step.template run<Transposed>(std::move(piece));
  }
}

template <class First, class Second>
struct Chain {
  static constexpr bool is_epilogue = true, reduces = First::reduces || Second::reduces;
  static constexpr int bytes_per_element = First::bytes_per_element + Second::bytes_per_element;
  static constexpr int segment = common_segment<First, Second>();

  First first;
  Second second;

  TILEGEMM_HOST_DEVICE auto stageable() const {
    if constexpr (HasStageable<First>) return first.stageable();
    else if constexpr (HasStageable<Second>) return second.stageable();
    else return Nothing{};
  }

  template <bool Transposed, class Piece, class Staged = Nothing>
  TILEGEMM_DEVICE auto run(Piece piece, Staged staged = {}) const {
    auto between = run_step<Transposed>(first, std::move(piece), staged);
    if constexpr (HasStageable<First>) return run_step<Transposed>(second, std::move(between), Nothing{});
    else return run_step<Transposed>(second, std::move(between), staged);
  }
  template <bool Transposed>
  TILEGEMM_DEVICE void prefetch(Position origin, Coord end) const {
    first.template prefetch<Transposed>(origin, end);
    second.template prefetch<Transposed>(origin, end);
  }
  template <class Visit>
  TILEGEMM_HOST void for_each_part(const Visit& visit) {
    first.for_each_part(visit);
    second.for_each_part(visit);
  }
};

template <Epilogue First, Epilogue Second>
TILEGEMM_HOST_DEVICE constexpr Chain<First, Second> operator|(const First& first, const Second& second) {
  return {first, second};
}

template <class First, class Second>
  requires(Epilogue<First> != Epilogue<Second>)
TILEGEMM_HOST_DEVICE constexpr Identity operator|(const First&, const Second&) {
  static_assert(never<First>, "tilegemm: tg::map(function) makes a function a step of an epilogue");
  return {};
}

template <class Function, class... Arguments>
concept CallableAt = requires(const Function& function, Arguments... arguments) { function(arguments...); } ||
                     requires(const Function& function, Arguments... arguments) { function(Position{}, arguments...); };

// Whether a function may also be called on the padding outside D. If only a concept read the member, nvcc would warn
// the user that it is unused.
template <class Function>
inline constexpr bool is_pure = false;

template <class Function>
  requires(bool{Function::pure})
inline constexpr bool is_pure<Function> = Function::pure;

// Calls a function on element `i` of a piece: with D's coordinate if it takes one, each layer's value, and the inputs.
template <bool Transposed, class Piece, class Function, int... Layer, class... Input>
TILEGEMM_DEVICE auto with_element(const Piece& piece, int i, const Function& function,
                                  std::integer_sequence<int, Layer...>, Input... input) {
  const Position at = piece.origin + piece.values.coord(i);
  return detail::call_at(function, Transposed ? Position{at.col, at.row, at.matrix} : at,
                         piece.values.get(Layer * Piece::cols / 2 + i)..., input...);
}

template <int>
using Float = float;

template <class Result>
inline constexpr int values_in = std::is_arithmetic_v<Result> ? 1 : 0;

template <int Count>
inline constexpr int values_in<Values<Count>> = Count;

// The base of the library's own functions, whose misuse needs a different error message from that of a user's function.
struct BuiltIn {};

// Returns how many values a function gives each element, or zero if a static_assert has rejected the function.
template <class Function, class... Arguments>
TILEGEMM_DEVICE constexpr int count_results() {
  constexpr bool is_built_in = std::is_base_of_v<BuiltIn, Function>;
  static_assert(
      CallableAt<Function, Arguments...> || !is_built_in,
      "tilegemm: this step takes another number of values than it is given; gated weights give two, which "
      "tg::scale and tg::scale_rows keep, tg::swiglu and tg::geglu make one, and the other steps need tg::map");
  static_assert(CallableAt<Function, Arguments...> || is_built_in,
                "tilegemm: an epilogue's function takes a tg::Coord if it likes, then a float for each of an element's "
                "values (two from gated weights), then one argument for each input; its operator() is const");
  if constexpr (CallableAt<Function, Arguments...>) {
    constexpr int count = values_in<decltype(call_at(std::declval<const Function&>(), Position{}, Arguments{}...))>;
    static_assert(count > 0, "tilegemm: an epilogue's function returns a float, or tg::Values{...} for several");
    return count;
  } else {
    return 0;
  }
}

// The base of the steps that read inputs. It has every member but run().
template <class... Declared>
struct StepWithInputs {
  static constexpr bool is_epilogue = true, reduces = false;
  static constexpr int bytes_per_element = Inputs<Declared...>::bytes_per_element;
  static constexpr int segment = Inputs<Declared...>::segment;

  Inputs<Declared...> inputs;

  template <bool Transposed>
  TILEGEMM_DEVICE void prefetch(Position origin, Coord end) const {
    inputs.template prefetch<Transposed>(origin, end);
  }

  template <class Visit>
  TILEGEMM_HOST void for_each_part(const Visit& visit) {
    detail::for_each_of(inputs.declared, visit);
  }
};

template <class... Given>
TILEGEMM_HOST_DEVICE constexpr StepWithInputs<InputFor<Given>...> with_inputs(const Given&... inputs) {
  return {{{{as_input(inputs)}...}}};
}

template <class Function, class... Declared>
struct Map : StepWithInputs<Declared...> {
  using StepWithInputs<Declared...>::inputs;

  Function function;

  TILEGEMM_HOST_DEVICE auto stageable() const { return inputs.stageable(); }

  template <bool Transposed, class Piece, class Staged = Nothing>
  TILEGEMM_DEVICE auto run(Piece piece, Staged staged = {}) const {
    return run<Transposed>(piece, staged, std::make_integer_sequence<int, Piece::layers>{});
  }

 private:
  template <bool Transposed, class Piece, class Staged, int... Layer>
  TILEGEMM_DEVICE auto run(const Piece& piece, [[maybe_unused]] Staged staged,
                           std::integer_sequence<int, Layer...> layers) const {
    constexpr int count = count_results<Function, Float<Layer>..., typename Reader<Declared>::Value...>();
    Product<slab_rows, Piece::cols, larger(count, 1)> result{{}, piece.origin, piece.extent};
    if constexpr (count > 0) {
      inputs.template fetch<Transposed>(
          piece,
          [&](const FetchedInput<Declared, Transposed, Piece>&... fetched) TILEGEMM_INLINE {
            const auto value_at = [&](int i) TILEGEMM_INLINE -> Values<count> {
              return with_element<Transposed>(piece, i, function, layers, Reader<Declared>::get(fetched, i)...);
            };
            const auto all = [](int) { return true; };
            if constexpr (is_pure<Function>) compute(result, piece, value_at, all);
            else if (piece.contains(piece.origin + Coord{slab_rows - 1, Piece::cols - 1}))
              compute(result, piece, value_at, all);
            else
              compute(result, piece, value_at,
                      [&](int i) { return piece.contains(piece.origin + piece.values.coord(i)); });
          },
          staged);
    }
    return result;
  }

  // Sets each element `i` of the result to value_at(i), if wanted(i).
  template <class Result, class Piece, class ValueAt, class Wanted>
  static TILEGEMM_DEVICE void compute(Result& result, const Piece& piece, const ValueAt& value_at,
                                      const Wanted& wanted) {
    constexpr int size = Piece::cols / 2;
    TILEGEMM_UNROLL
    for (int i = 0; i < size; ++i) {
      // Without this barrier, ptxas interleaves so many elements that a long function spills registers.
      if (i % 16 == 0) arch::scheduling_barrier();
      // An element outside D keeps its old value, so that it does not need a second register.
      result.values.set(i, piece.values.get(i));
      if (!wanted(i)) continue;
      const auto values = value_at(i);
      TILEGEMM_UNROLL
      for (int layer = 0; layer < Result::layers; ++layer) result.values.set(layer * size + i, values.each[layer]);
    }
  }
};

template <class Function, class... Declared>
inline constexpr bool are_built_in<Map<Function, Declared...>> = std::is_base_of_v<BuiltIn, Function>;

template <class First, class Second>
inline constexpr bool are_built_in<Chain<First, Second>> = are_built_in<First> && are_built_in<Second>;

}  // namespace detail

/// Makes an epilogue step that replaces each element with a function's result. Host and device code may call it.
///
/// The function is called exactly once for each element of D. If it declares `static constexpr bool pure = true`, it
/// may also be called on the padding outside D, which saves the bounds checks.
/// @param function An object with a const `__device__` operator(). That takes an optional Coord or Position, a float
///   for each of the element's values, and one argument for each input. It returns a float, or Values.
/// @param inputs Numbers, on_device(), per_matrix(), per_row(), per_col(), repeated(), and M x N views or batches. The
///   function gets each one's value at the element: as an int if it holds ints, and otherwise as a float.
template <class Function, class... Given>
TILEGEMM_HOST_DEVICE constexpr auto map(const Function& function, const Given&... inputs) {
  static_assert(std::is_class_v<Function>,
                "tilegemm: a kernel cannot call a function by its address; give map() a struct with a __device__ "
                "operator(), or a __device__ lambda");
  if constexpr (!std::is_class_v<Function>) return detail::Identity{};
  else return detail::Map<Function, detail::InputFor<Given>...>{detail::with_inputs(inputs...), function};
}

}  // namespace tilegemm
