// FP8 weights beside 16-bit activations.
#pragma once

#include <tilegemm/matrix/quantized.hpp>

namespace tilegemm {

/// e4m3 codes. A weight is code * scale, computed in fp32 and rounded to T. The scales are floats, as in many
/// checkpoints.
/// @tparam T The type of A and of the weights.
/// @tparam Group How many weights of a column share a scale. MXFP8 needs 32.
template <class T, int Group = 128>
struct Fp8Format : WeightFormat<T, 8, Group, float> {
  static constexpr int number = 3;
  static constexpr auto layout = detail::CodeLayout::neighbours;

  template <class Codes>
  static TILEGEMM_DEVICE auto dequantize(Codes codes, float scale) {
    const __half2 values = codes.template as_e4m3<__half>();
    return from_floats<T>(to_float(values.x) * scale, to_float(values.y) * scale);
  }
};

/// e4m3 codes, with one float for each column. It multiplies the fp32 sums, so no weight is rounded, and the product
/// is faster than with an Fp8Format.
/// @tparam T The type of A.
template <class T>
struct Fp8ChannelFormat : WeightFormat<T, 8, 128, float> {
  static constexpr int number = 6;
  static constexpr auto layout = detail::CodeLayout::neighbours;
  static constexpr float instructions = std::is_same_v<T, __half> ? 1 : 4;
  static constexpr bool scales_sums = true;

  template <class Codes>
  static TILEGEMM_DEVICE auto dequantize(Codes codes, float /*scale*/) {
    return codes.template as_e4m3<T>();
  }
};

}  // namespace tilegemm
