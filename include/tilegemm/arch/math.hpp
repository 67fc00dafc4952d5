// The special function unit's approximations. The emulator computes them in full precision.
#pragma once

#include <cmath>

#include <tilegemm/arch/target.hpp>

namespace tilegemm {

// 2 to the power x, within two ulps. A subnormal result is zero.
TILEGEMM_DEVICE float fast_exp2(float x) {
#ifdef TILEGEMM_EMULATE
  return x < -126 ? 0 : std::exp2(x);
#else
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
#endif
}

// With a relative error of at most 2^-11.
TILEGEMM_DEVICE float fast_tanh(float x) {
#ifdef TILEGEMM_EMULATE
  return std::tanh(x);
#else
  TILEGEMM_FROM_SM80(asm("tanh.approx.f32 %0, %0;" : "+f"(x));)
  return x;
#endif
}

}  // namespace tilegemm
