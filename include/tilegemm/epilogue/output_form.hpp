// How a D that needs work of its own adds a last step to the epilogue.
#pragma once

#include <tilegemm/epilogue/map.hpp>
#include <tilegemm/matrix/outputs.hpp>

namespace tilegemm::detail {

template <class D>
inline constexpr bool is_outputs = false;

template <class... Views>
inline constexpr bool is_outputs<Outputs<Views...>> = true;

template <int Values, int Views>
TILEGEMM_DEVICE constexpr bool has_view_for_each_value() {
  static_assert(Values == Views || Views == 0,
                "tilegemm: the epilogue must end with one value for each output view; gated weights start it with two");
  return Values == Views;
}

// Such a D specializes this, with last_step(d), and with stored(d): the Outputs that remain to be stored after it.
template <class D>
struct OutputForm {};

template <class D>
concept EndsEpilogue = requires(const D& d) { OutputForm<D>::last_step(d); };

// Runs a step on one of the `Layers` values of each element.
template <int Layer, int Layers, class Step>
struct OnLayer : Identity {
  static constexpr int segment = segment_of<Step>;

  Step step;

  template <bool Transposed, class Piece>
  TILEGEMM_DEVICE Piece run(Piece piece) const {
    // With any other number of values, storing them reports the mistake.
    if constexpr (Piece::layers == Layers) {
      const auto result = step.template run<Transposed>(piece.layer(Layer));
      TILEGEMM_UNROLL
      for (int i = 0; i < result.values.size; ++i)
        piece.values.set(Layer * result.values.size + i, result.values.get(i));
    }
    return piece;
  }

  template <class Visit>
  TILEGEMM_HOST void for_each_part(const Visit& visit) {
    step.for_each_part(visit);
  }
};

template <class... Views>
  requires(EndsEpilogue<Views> || ...)
struct OutputForm<Outputs<Views...>> {
  using D = Outputs<Views...>;
  static constexpr int count = sizeof...(Views);

  template <int Layer = 0>
  static TILEGEMM_HOST_DEVICE auto last_step(const D& d) {
    if constexpr (Layer == count) {
      return Identity{};
    } else if constexpr (!EndsEpilogue<TypeAt<Layer, Views...>>) {
      return last_step<Layer + 1>(d);
    } else {
      const auto step = OutputForm<TypeAt<Layer, Views...>>::last_step(detail::get<Layer>(d.views));
      return OnLayer<Layer, count, std::remove_const_t<decltype(step)>>{{}, step} | last_step<Layer + 1>(d);
    }
  }

  static TILEGEMM_HOST_DEVICE auto stored(const D& d) { return stored(d, std::make_integer_sequence<int, count>{}); }

 private:
  template <int... Layer>
  static TILEGEMM_HOST_DEVICE auto stored(const D& d, std::integer_sequence<int, Layer...>) {
    return outputs(matrix_in(detail::get<Layer>(d.views))...);
  }

  template <class One>
  static TILEGEMM_HOST_DEVICE auto matrix_in(const One& one) {
    if constexpr (!EndsEpilogue<One>) {
      return one;
    } else {
      const auto rest = OutputForm<One>::stored(one);
      constexpr bool is_matrix = requires { detail::get<0>(rest.views); };
      static_assert(is_matrix, "tilegemm: tg::split_cols is the whole of D, and not one of tg::outputs");
      if constexpr (is_matrix) return detail::get<0>(rest.views);
      else return RowMajor<float>{};
    }
  }
};

}  // namespace tilegemm::detail
