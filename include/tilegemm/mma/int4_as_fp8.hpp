// Multiplies int4 weights by FP8 activations at the FP8 rate. A code less its zero point is exact in e4m3, and the
// group's scale multiplies each partial sum as that is promoted.
#pragma once

#include <tilegemm/format/integer.hpp>
#include <tilegemm/mma/dequantize.hpp>
#include <tilegemm/mma/promoted.hpp>

namespace tilegemm::detail {

// Promoted's Weights: the scales of a thread's two rows. A group is one step.
template <class T>
struct Int4Groups {
  using Block = QuantizedBlock<Int4Format<T, promotion_depth>>;
  static constexpr bool makes_a = true;

  float upper, lower;

  template <int Cols, class Ring>
  static TILEGEMM_DEVICE Int4Groups read(const Stage<Ring>& stage, int slab, int /*panel*/, int /*first_col*/) {
    // e4m3's smallest 16 numbers are evenly spaced, by 2^-9.
    return {512 * widen_half<T>(record(stage, slab, 0), 0), 512 * widen_half<T>(record(stage, slab, 1), 0)};
  }

  TILEGEMM_DEVICE float add(float sum, float partial, int element) const {
    return arch::fma_rn(partial, element / 2 % 2 == 0 ? upper : lower, sum);
  }

  // The packing is in the order of a 16-bit A, where a thread has two neighbours along K in each 8. An 8-bit A has four
  // in each 16, so a thread takes half of the bytes of two threads' chunks.
  template <class Ring>
  static TILEGEMM_DEVICE auto load_a(const Stage<Ring>& stage, int slab) {
    RegisterTile<__nv_fp8_e4m3, slab_rows, Block::depth> tile{Uninitialized{}};
    auto& words = Registers::of(tile)[0];
    const std::uint32_t zeros[]{__byte_perm(record(stage, slab, 0), 0, 0x2222),
                                __byte_perm(record(stage, slab, 1), 0, 0x2222)};
    const std::uint32_t chunks = block_of<Block>(stage, slab) + warp_in_warpgroup() * 2 * Block::chunk_stride +
                                 (lane() / 4 * 4 + lane() % 2 * 2) * chunk_bytes;
    const std::uint32_t bytes = lane() % 4 < 2 ? 0x6420 : 0x7531;
    TILEGEMM_UNROLL
    for (int half = 0; half < 2; ++half) {
      const auto first = arch::load_shared<uint4>(chunks + half * Block::chunk_stride);
      const auto second = arch::load_shared<uint4>(chunks + half * Block::chunk_stride + chunk_bytes);
      const std::uint32_t codes[]{__byte_perm(first.x, second.x, bytes), __byte_perm(first.y, second.y, bytes),
                                  __byte_perm(first.z, second.z, bytes), __byte_perm(first.w, second.w, bytes)};
      TILEGEMM_UNROLL
      for (int i = 0; i < 8; ++i) words[8 * half + i] = minus(codes[i / 2] >> i % 2 * 4 & 0x0f0f0f0f, zeros[i % 2]);
    }
    return tile;
  }

 private:
  template <class Ring>
  static TILEGEMM_DEVICE std::uint32_t record(const Stage<Ring>& stage, int slab, int lower) {
    return arch::load_shared<std::uint32_t>(block_of<Block>(stage, slab) +
                                            Block::scale_byte(0, Accumulator<slab_rows, 8>::coord(2 * lower).row));
  }

  // Four differences, each as a sign and a magnitude. No byte borrows from its neighbour.
  static TILEGEMM_DEVICE std::uint32_t minus(std::uint32_t codes, std::uint32_t zeros) {
    constexpr std::uint32_t signs = 0x80808080;
    return arch::lop3_and_or(zeros + signs - codes, signs, arch::vabsdiff4(codes, zeros));
  }
};

// The same packed bytes as an Int4Format's, as a call sees them beside an FP8 A.
template <class T>
struct Int4AsFp8 : Int4Format<T, promotion_depth> {
  using Element = __nv_fp8_e4m3;
  static constexpr float instructions = 2.75;
};

template <class T>
struct MmaOfFormat<Int4AsFp8<T>> {
  using type = Promoted<Int4Groups<T>>;
};

}  // namespace tilegemm::detail
