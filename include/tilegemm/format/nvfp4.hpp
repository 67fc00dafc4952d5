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
  static constexpr bool has_tensor_scale = true;
  static constexpr auto layout = detail::CodeLayout::e2m1;
  static constexpr float instructions = std::is_same_v<T, __half> ? 5.5 : 4.25;
  // The largest scale and the difference of the biases do not fit in T together, so the sums make up the rest.
  static constexpr float shortfall = 256;

  template <class Scales>
  static TILEGEMM_DEVICE auto multipliers(Scales scales) {
    constexpr float rebias = (std::is_same_v<T, __half> ? 0x1p14F : 0x1p126F) / shortfall;
    return __hmul2(scales.template as_e4m3<T>(), from_floats<T>(rebias, rebias));
  }
};

}  // namespace tilegemm
