// Arithmetic instructions that C++ cannot express. The emulator computes the approximations in full precision.
#pragma once

#include <tilegemm/arch/target.hpp>
#include <tilegemm/core/std.hpp>

#ifdef TILEGEMM_EMULATE
#include <cmath>
#endif

namespace tilegemm {

/// The hardware's approximation of 2 to the power x, within two ulps. A subnormal result becomes zero. Any device
/// thread may call it.
/// @param x The exponent.
TILEGEMM_DEVICE float fast_exp2(float x) {
#ifdef TILEGEMM_EMULATE
  return x < -126 ? 0 : std::exp2(x);
#else
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
#endif
}

/// The hardware's approximation of tanh, with a relative error of at most 2^-11. Any device thread may call it.
/// @param x The argument.
TILEGEMM_DEVICE float fast_tanh(float x) {
#ifdef TILEGEMM_EMULATE
  return std::tanh(x);
#else
  TILEGEMM_FROM_SM80(asm("tanh.approx.f32 %0, %0;" : "+f"(x));)
  return x;
#endif
}

namespace detail::arch {

// mul_rn() and fma_rn() keep subnormal numbers, which the plain operators flush to zero under --use_fast_math.
TILEGEMM_DEVICE float mul_rn(float a, float b) {
#ifdef TILEGEMM_EMULATE
  return a * b;
#else
  float product;
  asm("mul.rn.f32 %0, %1, %2;" : "=f"(product) : "f"(a), "f"(b));
  return product;
#endif
}

TILEGEMM_DEVICE float fma_rn(float a, float b, float c) {
#ifdef TILEGEMM_EMULATE
  return std::fma(a, b, c);
#else
  asm("fma.rn.f32 %0, %1, %2, %0;" : "+f"(c) : "f"(a), "f"(b));
  return c;
#endif
}

// Computes (word & mask) | bits in one instruction. Given the plain expression with two constants, ptxas uses two.
TILEGEMM_DEVICE std::uint32_t lop3_and_or(std::uint32_t word, std::uint32_t mask, std::uint32_t bits) {
#ifdef TILEGEMM_EMULATE
  return (word & mask) | bits;
#else
  asm("lop3.b32 %0, %0, %1, %2, 0xea;" : "+r"(word) : "r"(mask), "r"(bits));
  return word;
#endif
}

// The distances between the four bytes of two words, as unsigned numbers.
TILEGEMM_DEVICE std::uint32_t vabsdiff4(std::uint32_t a, std::uint32_t b) {
#ifdef TILEGEMM_EMULATE
  std::uint32_t distances = 0;
  for (std::uint32_t byte = 0xff; byte != 0; byte <<= 8)
    distances |= (a & byte) > (b & byte) ? (a & byte) - (b & byte) : (b & byte) - (a & byte);
  return distances;
#else
  return __vabsdiffu4(a, b);
#endif
}

// One half of a word. An instruction can read the high half where it lies, but ptxas does not see that in a shift.
TILEGEMM_DEVICE std::uint16_t half_of(std::uint32_t word, int half) {
#ifdef TILEGEMM_EMULATE
  return static_cast<std::uint16_t>(word >> 16 * half);
#else
  std::uint16_t low, high;
  asm("mov.b32 {%0, %1}, %2;" : "=h"(low), "=h"(high) : "r"(word));
  return half == 0 ? low : high;
#endif
}

}  // namespace detail::arch
}  // namespace tilegemm
