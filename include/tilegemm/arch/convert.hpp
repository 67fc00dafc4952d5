// Conversions of two floats to a pair of bf16 that never turn a finite number into an infinity. NaN stays NaN.
#pragma once

#include <tilegemm/arch/target.hpp>
#include <tilegemm/core/numeric.hpp>

namespace tilegemm::detail::arch {

// Rounds towards zero.
TILEGEMM_DEVICE std::uint32_t cvt_rz_bf16x2([[maybe_unused]] float first, [[maybe_unused]] float second) {
#ifdef TILEGEMM_EMULATE
  const auto cut = [](float x) { return x != x ? 0x7fff : reinterpret_bits<std::uint32_t>(x) >> 16; };
  return cut(first) | cut(second) << 16;
#else
  std::uint32_t pair = 0;
  TILEGEMM_FROM_SM80(asm("cvt.rz.bf16x2.f32 %0, %2, %1;" : "=r"(pair) : "f"(first), "f"(second));)
  return pair;
#endif
}

// Rounds to nearest, and stops at the largest finite value, as an infinity does too.
TILEGEMM_DEVICE std::uint32_t cvt_rn_satfinite_bf16x2([[maybe_unused]] float first, [[maybe_unused]] float second) {
#ifdef TILEGEMM_EMULATE
  const auto limited = [](float x) { return x > 0x1.fep127F ? 0x1.fep127F : x < -0x1.fep127F ? -0x1.fep127F : x; };
  return pack_pair<__nv_bfloat16>(limited(first), limited(second));
#else
  std::uint32_t pair = 0;
  TILEGEMM_FROM_SM80(asm("cvt.rn.satfinite.bf16x2.f32 %0, %2, %1;" : "=r"(pair) : "f"(first), "f"(second));)
  return pair;
#endif
}

}  // namespace tilegemm::detail::arch
