// FP8 operands for a tensor core that multiplies only f16.
#pragma once

#include <tilegemm/arch/math.hpp>
#include <tilegemm/arch/mma.hpp>
#include <tilegemm/core/numeric.hpp>

namespace tilegemm::detail {

// Converts two of a word's four FP8 values to f16, which holds them exactly. Before sm_89, CUDA's own conversion takes
// ten times the instructions, and minutes to compile in a mainloop.
template <Float8 T>
TILEGEMM_DEVICE std::uint32_t widen_fp8_pair(std::uint32_t word, int half) {
  const std::uint32_t high_bytes = __byte_perm(word, 0, half == 0 ? 0x1404 : 0x3424);
  if constexpr (std::is_same_v<T, __nv_fp8_e5m2>) {
    return high_bytes;
  } else TILEGEMM_IF (arch::has_fp8_mma()) {
    return reinterpret_bits<std::uint32_t>(__nv_cvt_fp8x2_to_halfraw2(arch::half_of(word, half), __NV_E4M3));
  } else {
    // Shifted into f16's fields, a value is 256 times too small. Only NaN's magnitude carries into the top exponent
    // bit.
    const std::uint32_t magnitudes = (high_bytes & 0x7f007f00) >> 1, nans = (magnitudes + 0x00800080) & 0x40004000;
    const auto small = reinterpret_bits<__half2>((high_bytes & 0x80008000) | magnitudes | nans);
    return reinterpret_bits<std::uint32_t>(__hmul2(small, reinterpret_bits<__half2>(0x5c005c00U)));
  }
}

// Two neighbouring bytes of a word.
struct BytePair {
  std::uint32_t word;
  int half;

  // Each byte at the low end of a half.
  TILEGEMM_DEVICE std::uint32_t spread() const { return __byte_perm(word, 0, half == 0 ? 0x4140 : 0x4342); }

  template <class T>
  TILEGEMM_DEVICE auto as_e4m3() const {
    const auto values = reinterpret_bits<__half2>(widen_fp8_pair<__nv_fp8_e4m3>(word, half));
    if constexpr (std::is_same_v<T, __half>) {
      return values;
    } else {
      // They have so few bits that cutting them off is exact.
      return reinterpret_bits<__nv_bfloat162>(__byte_perm(reinterpret_bits<std::uint32_t>(to_float(values.x)),
                                                          reinterpret_bits<std::uint32_t>(to_float(values.y)), 0x7632));
    }
  }
};

}  // namespace tilegemm::detail
