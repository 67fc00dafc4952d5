// The portable path's tensor core instruction: one warp multiplies 16x16 by 16x8 from registers, synchronously.
#pragma once

#include <cstdint>

#include <tilegemm/arch/target.hpp>
#include <tilegemm/core/element.hpp>

#ifdef TILEGEMM_EMULATE
#include <tilegemm/emulator/mma.hpp>
#else
namespace tilegemm::detail::arch {

#define TILEGEMM_MMA(type)                                                                      \
  TILEGEMM_FROM_SM80(asm("mma.sync.aligned.m16n8k16.row.col.f32." type "." type                 \
                         ".f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
                         : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])                       \
                         : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b.x), "r"(b.y));)

// Adds to d[0] to d[3], which lie as four consecutive registers of a wgmma accumulator do.
template <InputElement T>
TILEGEMM_DEVICE void mma([[maybe_unused]] float* d, [[maybe_unused]] uint4 a, [[maybe_unused]] uint2 b) {
  if constexpr (std::is_same_v<T, __half>) {
    TILEGEMM_MMA("f16")
  } else {
    TILEGEMM_MMA("bf16")
  }
}

#undef TILEGEMM_MMA

}  // namespace tilegemm::detail::arch
#endif
