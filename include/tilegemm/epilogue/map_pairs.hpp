// The step that calls a function on two columns of a row at a time.
#pragma once

#include <tilegemm/epilogue/map.hpp>
#include <tilegemm/epilogue/warp_exchange.hpp>

namespace tilegemm {
namespace detail {

// What a step shows the host if N must be a multiple of something.
struct WholeSegments {
  int cols;
};

template <int Layers, class Function, class... Arguments>
TILEGEMM_DEVICE constexpr bool is_function_of_pairs() {
  constexpr bool valid = Layers == 1 && requires(const Function& function, Arguments... arguments) {
    requires CallableAt<Function, Arguments...>;
    requires values_in<decltype(call_at(function, Position{}, arguments...))> == 2;
  };
  static_assert(
      valid,
      "tilegemm: a function of pairs takes a tg::Coord if it likes, then two elements of one value each, then "
      "the inputs at the first and at the second; it returns tg::Values{x, y}");
  return valid;
}

template <int Distance, class Function, class... Declared>
struct MapPairs : StepWithInputs<Declared...> {
  using StepWithInputs<Declared...>::inputs;
  static constexpr int segment = common_multiple(larger(2 * Distance, 16), Inputs<Declared...>::segment);

  Function function;

  template <bool Transposed, class Piece>
  TILEGEMM_DEVICE Product<slab_rows, Piece::cols> run(Piece piece) const {
    auto result = piece.layer(0);
    if constexpr (is_function_of_pairs<Piece::layers, Function, float, float, typename Reader<Declared>::Value...,
                                       typename Reader<Declared>::Value...>()) {
      if constexpr (Piece::cols < 2 * Distance) run_across_warps(result);
      else run_in_registers(result);
    }
    return result;
  }

  template <class Visit>
  TILEGEMM_HOST void for_each_part(const Visit& visit) {
    const WholeSegments pairs{2 * Distance};
    visit(pairs);
    detail::for_each_of(inputs.declared, visit);
  }

 private:
  // It goes through 64 columns at a time, whose inputs fit in registers.
  template <class Piece>
  TILEGEMM_DEVICE void run_in_registers(Piece& piece) const {
    constexpr int width = Distance == 1 ? widest_part(Piece::cols, 64) : widest_part(Distance, 32);
    TILEGEMM_UNROLL
    for (int first = 0; first < Piece::cols; first += width) {
      if (first % (2 * Distance) >= Distance) continue;
      auto left = columns_of<width>(piece, first);
      if constexpr (Distance == 1) {
        replace(left, left);
      } else {
        auto right = columns_of<width>(piece, first + Distance);
        replace(left, right);
        set_columns(piece, first + Distance, right);
      }
      set_columns(piece, first, left);
    }
  }

  // The warp on the left calls the function, and sends the second results back.
  TILEGEMM_DEVICE void run_across_warps(Product<slab_rows, 8>& piece) const {
    const bool is_left = piece.origin.col % (2 * Distance) < Distance;
    Product<slab_rows, 8> right{{}, piece.origin + Coord{0, Distance}, piece.extent};
    auto& own = Registers::of(piece.values)[0];
    auto& theirs = Registers::of(right.values)[0];
    const WarpExchange<float4> before({own[0], own[1], own[2], own[3]});
    if (is_left) {
      const float4 given = before.at(Distance);
      theirs[0] = given.x, theirs[1] = given.y, theirs[2] = given.z, theirs[3] = given.w;
      replace(piece, right);
    }
    const WarpExchange<float4> after({theirs[0], theirs[1], theirs[2], theirs[3]});
    if (!is_left) {
      const float4 results = after.at(-Distance);
      own[0] = results.x, own[1] = results.y, own[2] = results.z, own[3] = results.w;
    }
  }

  // For neighbours, `left` and `right` are the same piece.
  template <class Piece>
  TILEGEMM_DEVICE void replace(Piece& left, Piece& right) const {
    constexpr int beside = Distance == 1;
    arch::scheduling_barrier();
    inputs.template fetch<false>(left, [&](const FetchedInput<Declared, false, Piece>&... at_left) TILEGEMM_INLINE {
      const auto compute = [&](const FetchedInput<Declared, false, Piece>&... at_right) TILEGEMM_INLINE {
        TILEGEMM_UNROLL
        for (int i = 0; i < Piece::cols / 2; i += 1 + beside) {
          const Position at = left.origin + left.values.coord(i);
          if (!is_pure<Function> && !left.contains(at)) continue;
          const Values<2> pair =
              call_at(function, at, left.values.get(i), right.values.get(i + beside),
                      Reader<Declared>::get(at_left, i)..., Reader<Declared>::get(at_right, i + beside)...);
          left.values.set(i, pair.each[0]);
          right.values.set(i + beside, pair.each[1]);
        }
      };
      if constexpr (Distance == 1) compute(at_left...);
      else inputs.template fetch<false>(right, compute);
    });
  }
};

}  // namespace detail

/// Makes an epilogue step that replaces two elements of a row at a time. Host and device code may call it.
/// @tparam Distance How far apart they lie: 1 for neighbours, or a multiple of 8 up to 128. Each segment of twice that
///   many columns pairs its first half with its second, and N must be a whole number of them.
/// @param function As for map(). It takes an optional Coord or Position of the first element, the two elements, each
///   input's value at the first, and then each input's value at the second. It returns `Values{first, second}`.
/// @param inputs As for map().
template <int Distance, class Function, class... Given>
TILEGEMM_HOST_DEVICE constexpr auto map_pairs(const Function& function, const Given&... inputs) {
  constexpr bool is_distance = Distance == 1 || (Distance >= 8 && Distance <= 128 && Distance % 8 == 0);
  static_assert(is_distance, "tilegemm: the columns of a pair are 1 apart, or a multiple of 8 up to 128");
  if constexpr (!std::is_class_v<Function>) return tilegemm::map(function);
  else
    return detail::MapPairs<is_distance ? Distance : 1, Function, detail::InputFor<Given>...>{
        detail::with_inputs(inputs...), function};
}

}  // namespace tilegemm
