// Dequantizes a stage's packed weights into the registers of wgmma's A.
#pragma once

#include <tilegemm/copy/chunk.hpp>
#include <tilegemm/matrix/quantized.hpp>
#include <tilegemm/mma/register_a.hpp>
#include <tilegemm/tile/code_layout.hpp>

namespace tilegemm::detail {

// Passes a thread's own value through a shuffle, or ptxas would work it out again at every step.
TILEGEMM_DEVICE int kept(int value) { return __shfl_sync(~0U, value, lane()); }

// Where the packed block of one of the warpgroup's slabs lies.
template <class Block, class Ring>
TILEGEMM_DEVICE std::uint32_t block_of(const Stage<Ring>& stage, int slab) {
  return StageAccess::rows_place<a_tile>(stage).address + slab * Block::bytes;
}

// RegisterA's Transform. The tile has one block of the packing for each slab.
template <class Format>
class Dequantize {
  using Block = QuantizedBlock<Format>;
  using Scale = typename Format::Scale;
  using T = typename Format::Element;
  static constexpr int half_depth = Block::depth / 2, group = smaller(Format::group, half_depth);
  static constexpr int scale_count = 2 * half_depth / group,
                       scales_per_load = Block::scale_bytes == 1 ? scale_count : 1;
  using ScaleBits = Bits<scales_per_load * Block::scale_bytes>;

  // What a thread reads of a block for half of a step. Its scales, like its registers, alternate between its upper and
  // its lower row.
  struct Share {
    std::uint32_t words[4 * Block::thread_chunks];
    ScaleBits scales[scale_count / scales_per_load];
  };

  template <int Slabs>
  struct Fetched {
    Share slabs[Slabs];
  };

 public:
  static constexpr int depth = Block::depth, parts = 2, registers = 0;
  static constexpr bool has_factor = Format::has_tensor_scale || Format::scales_sums;

  template <class Ring>
  TILEGEMM_DEVICE auto fetch(const Stage<Ring>& stage, int half) const {
    Fetched<SumsOf<Ring>::rows / slab_rows> fetched;
    TILEGEMM_UNROLL
    for (int slab = 0; slab < SumsOf<Ring>::rows / slab_rows; ++slab)
      fetched.slabs[slab] = share_of(block_of<Block>(stage, slab), half);
    return fetched;
  }

  template <class Ring, int Slabs>
  static TILEGEMM_DEVICE auto load(const Stage<Ring>& /*stage*/, int /*half*/, int /*depth_left*/,
                                   const Fetched<Slabs>& fetched) {
    RegisterTile<T, Slabs * slab_rows, half_depth> tile{Uninitialized{}};
    TILEGEMM_UNROLL
    for (int slab = 0; slab < Slabs; ++slab) {
      if constexpr (Format::layout == CodeLayout::e2m1) dequantize_e2m1(Registers::of(tile)[slab], fetched.slabs[slab]);
      else dequantize(Registers::of(tile)[slab], fetched.slabs[slab]);
    }
    return tile;
  }

  template <class Ring>
  TILEGEMM_DEVICE float factor(const Stage<Ring>& stage, int slab, int lower) const {
    if constexpr (Format::scales_sums)
      return scale_at(block_of<Block>(stage, slab) + own_scales_ + Block::scale_byte(0, 8 * lower));
    else return arch::load_shared<float>(block_of<Block>(stage, slab) + Block::factor_byte) * Format::shortfall;
  }

  // The padding of K's last group shares its scale, so it could overflow, and infinity times B's zeros is NaN. Where
  // the format says so, each thread therefore replaces its own codes past `end`.
  template <class Ring>
  static TILEGEMM_DEVICE void clear_from([[maybe_unused]] const Stage<Ring>& stage, [[maybe_unused]] int end) {
    if constexpr (requires(Scale scale) { Format::padding_code(scale); }) {
      constexpr int per_slab = slab_rows * depth / warpgroup_size;
      constexpr std::uint32_t mask = (1U << Block::bits) - 1;
      const Coord mine = Accumulator<slab_rows, 8>::coord(0);
      TILEGEMM_NO_UNROLL
      for (int i = 0; i < SumsOf<Ring>::rows / slab_rows * per_slab; ++i) {
        const int k = mine.col + i % per_slab / 4 * 8 + i % 2, row = mine.row + i / 2 % 2 * 8;
        if (k < end) continue;
        const std::uint32_t block = block_of<Block>(stage, i / per_slab);
        const unsigned bit = Block::code_bit(k, row);
        const std::uint32_t address = block + bit / 32 * 4;
        const std::uint32_t code = Format::padding_code(scale_at(block + Block::scale_byte(k, row))) & mask;
        arch::store_shared(address,
                           (arch::load_shared<std::uint32_t>(address) & ~(mask << bit % 32)) | code << bit % 32);
      }
      // Releasing the stage orders these writes before other threads' writes, but not before TMA's.
      arch::fence_proxy_async();
    }
  }

 private:
  using Pairs = std::uint32_t[half_depth / 4];

  TILEGEMM_DEVICE Share share_of(std::uint32_t block, int half) const {
    Share share;
    TILEGEMM_UNROLL
    for (int i = 0; i < scale_count / scales_per_load; ++i)
      share.scales[i] = arch::load_shared<ScaleBits>(block + own_scales_ +
                                                     Block::scale_byte(half * half_depth + i / 2 * group, i % 2 * 8));
    TILEGEMM_UNROLL
    for (int i = 0; i < Block::thread_chunks; ++i) {
      const auto chunk =
          arch::load_shared<uint4>(block + own_codes_ + (half * Block::thread_chunks + i) * Block::chunk_stride);
      std::uint32_t* const words = &share.words[4 * i];
      words[0] = chunk.x, words[1] = chunk.y, words[2] = chunk.z, words[3] = chunk.w;
    }
    return share;
  }

  static TILEGEMM_DEVICE auto codes_of(const Share& share, int pair) {
    return CodeWordOf<Format>::pair(share.words[pair / Block::registers_per_word], pair % Block::registers_per_word);
  }

  static TILEGEMM_DEVICE void dequantize(Pairs& pairs, const Share& share) {
    TILEGEMM_UNROLL
    for (int i = 0; i < half_depth / 4; ++i) {
      const int which = 4 * i / group * 2 + i % 2;
      const auto bits =
          static_cast<Bits<Block::scale_bytes>>(share.scales[which / scales_per_load] >> which % scales_per_load * 8);
      pairs[i] = reinterpret_bits<std::uint32_t>(Format::dequantize(codes_of(share, i), reinterpret_bits<Scale>(bits)));
    }
  }

  static TILEGEMM_DEVICE void dequantize_e2m1(Pairs& pairs, const Share& share) {
    const ScaleBits scales = share.scales[0];
    if constexpr (requires { Format::have_multipliers(scales); })
      if (!Format::have_multipliers(scales)) [[unlikely]]
        return dequantize(pairs, share);
    TILEGEMM_UNROLL
    for (int i = 0; i < half_depth / 4; ++i) {
      const int which = 4 * i / group;
      const auto both = Format::multipliers(BytePair{static_cast<std::uint32_t>(scales >> which / 2 * 32), which % 2});
      const T own = i % 2 == 0 ? both.x : both.y;
      pairs[i] = reinterpret_bits<std::uint32_t>(__hmul2(codes_of(share, i).template reduced<T>(), {own, own}));
    }
  }

  // One load, whatever members a Scale has.
  static TILEGEMM_DEVICE Scale scale_at(std::uint32_t address) {
    return reinterpret_bits<Scale>(arch::load_shared<Bits<Block::scale_bytes>>(address));
  }

  // Where this thread's part of a block starts.
  int own_codes_ = kept(Block::chunk_stride * 2 * Block::thread_chunks * warp_in_warpgroup() + lane() * chunk_bytes);
  int own_scales_ = kept(Block::scale_byte(0, Accumulator<slab_rows, 8>::coord(0).row) - Block::code_bytes);
};

template <class Format>
struct MmaOfFormat {
  using type = RegisterA<Dequantize<Format>>;
};

}  // namespace tilegemm::detail
