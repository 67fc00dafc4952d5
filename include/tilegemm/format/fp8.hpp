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

  template <class Codes>
  static TILEGEMM_DEVICE auto dequantize(Codes codes, float scale) {
    const __half2 values = codes.as_e4m3();
    return from_floats<T>(to_float(values.x) * scale, to_float(values.y) * scale);
  }
};

}  // namespace tilegemm
