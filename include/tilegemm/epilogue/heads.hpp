// The built-in steps for attention's heads, made of the public steps on segments as a user's would be.
#pragma once

#include <tilegemm/epilogue/map_pairs.hpp>
#include <tilegemm/epilogue/operations.hpp>
#include <tilegemm/epilogue/reduce_segments.hpp>
#include <tilegemm/epilogue/repeated.hpp>

namespace tilegemm {
namespace detail {

template <int Cols>
struct Normalize : Pure {
  TILEGEMM_DEVICE float operator()(float x, float squares, float gain, float epsilon) const {
    return x * rsqrtf(fmaf(squares, 1.0F / Cols, epsilon)) * gain;
  }
};

// The multiply-adds are spelled out, so that every kernel rounds alike.
struct Rotate : Pure {
  TILEGEMM_DEVICE Values<2> operator()(float x, float y, float cosine, float sine) const {
    return {fmaf(x, cosine, -(y * sine)), fmaf(y, cosine, x * sine)};
  }
};

}  // namespace detail

/// The epilogue step that normalizes each head:
/// `x / sqrt(mean of the head's squares + epsilon) * gains[column % Cols]`.
/// @tparam Cols The columns of a head: a multiple of 16, up to 256.
/// @param gains A device pointer to Cols values, which all heads share.
/// @param epsilon A number, on_device() or per_matrix().
template <int Cols, class Pointer>
TILEGEMM_HOST_DEVICE constexpr auto rms_norm(Pointer gains, Scalar epsilon) {
  return reduce_segments<Cols, SumOfSquares>() | map(detail::Normalize<Cols>{}, repeated<Cols>(gains), epsilon);
}

/// The epilogue step of rotary position embedding, which turns column c of each head together with c + Cols / 2.
/// @tparam Cols The columns of a head: a multiple of 16, up to 256.
/// @param cos_sin An M x Cols matrix, as repeated() takes it, such as the rows of a table that the tokens' positions
///   pick. A row has the cosines in its first half, and the sines in its second.
template <int Cols, class Table>
TILEGEMM_HOST_DEVICE constexpr auto rope(Table cos_sin) {
  return map_pairs<Cols / 2>(detail::Rotate{}, repeated<Cols>(cos_sin));
}

/// The same as rope(), but it turns neighbouring columns together.
/// @tparam Cols As for rope().
/// @param cos_sin As for rope(), but each cosine is followed by its sine.
template <int Cols, class Table>
TILEGEMM_HOST_DEVICE constexpr auto rope_interleaved(Table cos_sin) {
  return map_pairs<1>(detail::Rotate{}, repeated<Cols>(cos_sin));
}

}  // namespace tilegemm
