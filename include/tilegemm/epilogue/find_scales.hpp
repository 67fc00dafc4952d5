// The step that ends the epilogue of a block-scaled D: it finds each block's scale, stores it, and divides by it.
#pragma once

#include <tilegemm/epilogue/output_form.hpp>
#include <tilegemm/epilogue/reduce_segments.hpp>
#include <tilegemm/matrix/block_scaled.hpp>
#include <tilegemm/operand/traits.hpp>

namespace tilegemm {
namespace detail {

// What the step shows the host: the scales that it writes, and the matrix that they belong to.
struct WrittenScales {
  Buffer& scales;
  AnyView values;
  Coord block;
};

template <class Values, bool PowersOfTwo>
struct FindScales : Identity {
  static constexpr int segment = 128;

  Values values;
  Buffer scales;

  template <bool Transposed, class Piece>
  TILEGEMM_DEVICE Product<slab_rows, Piece::cols> run(Piece piece) const {
    auto result = piece.layer(0);
    if constexpr (has_view_for_each_value<Piece::layers, 1>()) {
      const auto largest = reduce_segments<segment, AbsMax>().template run<false>(std::move(piece)).layer(1);
      constexpr int size = smaller(segment, Piece::cols) / 2;
      TILEGEMM_UNROLL
      for (int row = 0; row < Piece::cols / size; ++row) {
        const int first = row / 2 * size + row % 2 * 2;
        const float scale = scale_for(largest.values.get(first)), factor = 1 / scale;
        TILEGEMM_UNROLL
        for (int j = 0; j < size / 2; ++j) {
          const int i = first + j / 2 * 4 + j % 2;
          result.values.set(i, result.values.get(i) * factor);
        }
        if (const Position at = result.origin + result.values.coord(first);
            at.col % segment == 0 && result.contains(at))
          store_scale(at, scale);
      }
    }
    return result;
  }

  template <class Visit>
  TILEGEMM_HOST void for_each_part(const Visit& visit) {
    const WrittenScales written{scales, TraitsOf<Values>::describe(values).values.view, {1, segment}};
    visit(written);
  }

 private:
  // The floor keeps the reciprocal finite, so a block of zeros stays zeros. NaN passes through.
  static TILEGEMM_DEVICE float scale_for(float largest) {
    constexpr float most = std::is_same_v<typename Values::Element, __nv_fp8_e4m3> ? 448 : 57344;
    const float scale = larger(largest / most, 0x1p-126F);
    if (!PowersOfTwo || scale != scale) return scale;
    return reinterpret_bits<float>((reinterpret_bits<std::uint32_t>(scale) + 0x7fffff) & 0x7f800000);
  }

  TILEGEMM_DEVICE void store_scale(Position at, float scale) const {
    const std::int64_t row = TraitsOf<Values>::stored_at(values, at.row), col = at.col / segment;
    const AnyView& view = scales.view;
    if (row >= 0)
      arch::store_global(static_cast<float*>(const_cast<void*>(view.data)) + at.matrix * scales.stride +
                             outer_of(view.order, row, col) * view.ld + inner_of(view.order, row, col),
                         scale);
  }
};

template <class Values>
struct PowerOfTwoScaled {
  BlockScaled<Values, 1, 128> scaled;
};

// block_scaled() has refused any other values, and a step would only add a second error.
template <bool RoundsUp, class Values>
TILEGEMM_HOST_DEVICE auto find_scales([[maybe_unused]] const BlockScaled<Values, 1, 128>& d) {
  if constexpr (can_have_scales<Values>) return FindScales<Values, RoundsUp>{{}, d.values, d.scales};
  else return Identity{};
}

template <Storable Values>
struct OutputForm<BlockScaled<Values, 1, 128>> {
  using D = BlockScaled<Values, 1, 128>;

  static TILEGEMM_HOST_DEVICE auto last_step(const D& d) { return find_scales<false>(d); }
  static TILEGEMM_HOST_DEVICE auto stored(const D& d) { return outputs(d.values); }
};

template <Storable Values>
struct OutputForm<PowerOfTwoScaled<Values>> {
  using D = PowerOfTwoScaled<Values>;

  static TILEGEMM_HOST_DEVICE auto last_step(const D& d) { return find_scales<true>(d.scaled); }
  static TILEGEMM_HOST_DEVICE auto stored(const D& d) { return outputs(d.scaled.values); }
};

}  // namespace detail

/// Makes a D whose scales are rounded up to powers of two, so that dividing by them rounds nothing.
/// @param d What block_scaled<1, 128>() made.
template <class Values>
TILEGEMM_HOST_DEVICE detail::PowerOfTwoScaled<Values> power_of_two_scales(const BlockScaled<Values, 1, 128>& d) {
  return {d};
}

}  // namespace tilegemm
