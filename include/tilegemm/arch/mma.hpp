// The portable path's tensor core instruction: one warp multiplies 16 rows by 8 columns over 32 bytes of K, from
// registers and synchronously.
#pragma once

#include <tilegemm/arch/spelling.hpp>
#include <tilegemm/arch/target.hpp>
#include <tilegemm/core/std.hpp>

#ifdef TILEGEMM_EMULATE
#include <tilegemm/emulator/mma.hpp>
#else
namespace tilegemm::detail::arch {

#define TILEGEMM_MMA(constraint)                                                                                   \
  TILEGEMM_FROM_SM80(asm("%10 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" : constraint(d[0]), \
                         constraint(d[1]), constraint(d[2]), constraint(d[3]) : "r"(a.x), "r"(a.y), "r"(a.z),      \
                         "r"(a.w), "r"(b.x), "r"(b.y), "C"(MmaName<A, B>::value));)

template <class A, class B>
using MmaName = AsmString<AsmText{} + "mma.sync.aligned.m16n8k" + instruction_depth<A> + ".row.col" +
                          ptx_type<SumOf<A> > + ptx_type<A> + ptx_type<B> + ptx_type<SumOf<A> > >;

TILEGEMM_DEVICE constexpr bool has_fp8_mma() {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 890
  return true;
#else
  return false;
#endif
}

// From sm_90 to sm_110, ptxas turns that instruction into conversions and two of f16's, and may then spill.
TILEGEMM_DEVICE constexpr bool has_native_fp8_mma() {
#if defined(__CUDA_ARCH__) && (__CUDA_ARCH__ == 890 || __CUDA_ARCH__ >= 1200)
  return true;
#else
  return false;
#endif
}

// Adds a * b to d[0] to d[3], which have the layout of four consecutive registers of a wgmma accumulator. It takes
// FP8 only if has_fp8_mma().
template <InputElement A, InputElement B>
TILEGEMM_DEVICE void mma([[maybe_unused]] SumOf<A>* d, [[maybe_unused]] uint4 a, [[maybe_unused]] uint2 b) {
  if constexpr (Int8<A>) {
    TILEGEMM_MMA("+r")
  } else {
    TILEGEMM_MMA("+f")
  }
}

#undef TILEGEMM_MMA

}  // namespace tilegemm::detail::arch
#endif
