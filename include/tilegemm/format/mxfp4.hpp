// MXFP4, the 4-bit floats of the Open Compute Project's microscaling standard.
#pragma once

#include <tilegemm/matrix/quantized.hpp>

namespace tilegemm {
namespace detail {

// 2 to the power (exponent - 127), which bf16 holds exactly. 0 gives a subnormal, and 255 stands for NaN.
TILEGEMM_HOST_DEVICE __nv_bfloat16 from_e8m0(unsigned exponent) {
  return reinterpret_bits<__nv_bfloat16>(static_cast<std::uint16_t>(exponent << 7 | (exponent - 1 >= 254 ? 0x40 : 0)));
}

}  // namespace detail

/// e2m1 codes, with a byte e for each 32. A weight is code * 2^(e - 127), rounded once, or NaN if e is 255.
/// @tparam T The type of A and of the weights.
template <class T>
struct Mxfp4Format : WeightFormat<T, 4, 32, std::uint8_t> {
  static constexpr int number = 4;
  static constexpr auto layout = detail::CodeLayout::e2m1;
  static constexpr float instructions = std::is_same_v<T, __half> ? 6 : 3.5;

  // Most scales lie outside f16's range, so the product is always taken in bf16.
  template <class Codes>
  static TILEGEMM_DEVICE auto dequantize(Codes codes, std::uint8_t exponent) {
    const __nv_bfloat16 scale = detail::from_e8m0(exponent);
    const auto values =
        __hmul2(codes.template reduced<__nv_bfloat16>(), from_floats<__nv_bfloat16>(0x1p126F, 0x1p126F));
    auto weights = __hmul2(values, {scale, scale});
    if constexpr (std::is_same_v<T, __nv_bfloat16>) return weights;
    else return from_floats<T>(to_float(weights.x), to_float(weights.y));
  }

  // A scale of at most 1 leaves room in T for the difference of the biases, which saves a multiplication.
  static TILEGEMM_DEVICE bool have_multipliers(std::uint32_t exponents) { return (exponents & 0x80808080) == 0; }

  template <class Scales>
  static TILEGEMM_DEVICE auto multipliers(Scales exponents) {
    constexpr std::uint32_t rebias = std::is_same_v<T, __half> ? 14 : 126;
    auto powers = detail::reinterpret_bits<__nv_bfloat162>(exponents.spread() * 128 + rebias * 0x800080);
    if constexpr (std::is_same_v<T, __nv_bfloat16>) return powers;
    else return from_floats<T>(to_float(powers.x), to_float(powers.y));
  }
};

}  // namespace tilegemm
