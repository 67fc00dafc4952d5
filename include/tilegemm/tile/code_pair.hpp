// The codes of two quantized weights, and fast ways to read them as numbers.
#pragma once

#include <tilegemm/arch/math.hpp>
#include <tilegemm/tile/widen_fp8.hpp>

namespace tilegemm {

/// What a weight format's dequantize() is given: the codes of two weights that are neighbours along K. Each reading is
/// exact. T is __half or __nv_bfloat16, and the result is a __half2 or a __nv_bfloat162.
/// @tparam Bits The size of a code: 4 or 8.
template <int Bits>
struct CodePair {
  std::uint32_t word;  ///< The codes are the low bits of its two halves. Its other bits may be anything.

  /// One code, as a number from 0 on.
  /// @param which 0 or 1.
  TILEGEMM_DEVICE unsigned operator[](int which) const { return word >> 16 * which & ((1U << Bits) - 1); }

  /// Reads the codes as unsigned integers, and subtracts a zero point.
  /// @param zero A code.
  template <class T>
  TILEGEMM_DEVICE auto minus(std::uint32_t zero) const {
    // This is 1024 in f16 and 128 in bf16: the power of two whose last bit is worth 1, so OR-ing a code in adds it.
    constexpr std::uint32_t base = std::is_same_v<T, __half> ? 0x64006400 : 0x43004300;
    if constexpr (Bits == 8 && std::is_same_v<T, __nv_bfloat16>) {
      // bf16's fraction has no room for 8 bits. But its smallest 256 numbers are evenly spaced, by 2^-133.
      const auto sixty_fourths = [](std::uint32_t codes, __nv_bfloat162 addend) {
        return __hfma2(as<T>(codes), as<T>(0x7f00 * both), addend);
      };
      const auto offset = __hneg2(sixty_fourths(zero * both, as<T>(0)));
      return __hmul2(sixty_fourths(word & 0xff * both, offset), as<T>(0x4280 * both));
    } else {
      return __hsub2(as<T>(detail::arch::lop3_and_or(word, ((1U << Bits) - 1) * both, base)),
                     as<T>(zero * both + base));
    }
  }

  /// Reads 4-bit codes as e2m1 floats: 0, 0.5, 1, 1.5, 2, 3, 4 and 6, with bit 3 as the sign.
  template <class T>
  TILEGEMM_DEVICE auto as_e2m1() const
    requires(Bits == 4)
  {
    // Shifted to the border of T's exponent and fraction, a value is too small by the difference of the two biases.
    constexpr int shift = std::is_same_v<T, __half> ? 9 : 6;
    constexpr std::uint32_t rebias = std::is_same_v<T, __half> ? 0x7400 : 0x7e80;
    return __hmul2(as<T>((word << 12 & 0x8000 * both) | (word << shift & (7U << shift) * both)), as<T>(rebias * both));
  }

  /// Reads 8-bit codes as e4m3 floats.
  template <class T>
  TILEGEMM_DEVICE auto as_e4m3() const
    requires(Bits == 8)
  {
    return detail::BytePair{__byte_perm(word, 0, 0x20), 0}.as_e4m3<T>();
  }

 private:
  static constexpr std::uint32_t both = 0x10001;

  template <class T>
  static TILEGEMM_DEVICE auto as(std::uint32_t bits) {
    return detail::reinterpret_bits<decltype(from_floats<T>(0, 0))>(bits);
  }
};

}  // namespace tilegemm
