// NVFP4: 4-bit floats with FP8 scales, and one float for the tensor.
#pragma once

#include <tilegemm/matrix/quantized.hpp>

namespace tilegemm {

/// e2m1 codes, with an e4m3 scale for each 16 and a float for each matrix. code * scale is exact in T, and the float
/// multiplies the fp32 sums, so no weight is rounded.
/// @tparam T The type of A.
template <class T>
struct Nvfp4Format : WeightFormat<T, 4, 16, __nv_fp8_e4m3> {
  static constexpr int number = 5;
  static constexpr bool has_factor = true;

  template <class Codes>
  static TILEGEMM_DEVICE auto dequantize(Codes codes, __nv_fp8_e4m3 scale) {
    // to_float() would be slow before sm_89.
    const __half2 widened = typename Codes::Bytes{scale.__x * 0x10001U}.as_e4m3();
    if constexpr (std::is_same_v<T, __half>) return __hmul2(codes.template as_e2m1<T>(), widened);
    else return __hmul2(codes.template as_e2m1<T>(), from_floats<T>(to_float(widened.x), to_float(widened.x)));
  }
};

}  // namespace tilegemm
