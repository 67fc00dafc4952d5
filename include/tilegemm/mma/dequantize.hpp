// Dequantizes a stage's packed weights into the registers of wgmma's A.
#pragma once

#include <tilegemm/matrix/quantized.hpp>
#include <tilegemm/mma/register_a.hpp>
#include <tilegemm/tile/code_pair.hpp>

namespace tilegemm::detail {

// RegisterA's Transform. The tile has one block of the packing for each slab.
template <class Format>
class Dequantize {
  using Block = QuantizedBlock<Format>;
  using Scale = typename Format::Scale;
  static constexpr int half_depth = Block::depth / 2;

 public:
  static constexpr int depth = Block::depth, parts = 2, registers = 0;
  static constexpr bool has_factor = Format::has_factor;

  template <class Ring>
  static TILEGEMM_DEVICE auto load(const Stage<Ring>& stage, int half, int /*depth_left*/) {
    constexpr int rows = SumsOf<Ring>::rows, group = smaller(Format::group, half_depth);
    RegisterTile<typename Format::Element, rows, half_depth> tile{Uninitialized{}};
    auto& pairs = Registers::of(tile);
    const std::uint32_t first = StageAccess::rows_place<a_tile>(stage).address;
    const std::uint32_t codes = own_chunks(first, half);
    const std::uint32_t scales = first + Block::scale_bytes * tile.coord(0).row;
    TILEGEMM_UNROLL
    for (int slab = 0; slab < rows / slab_rows; ++slab) {
      std::uint32_t words[4 * Block::thread_chunks];
      TILEGEMM_UNROLL
      for (int i = 0; i < Block::thread_chunks; ++i) {
        const auto chunk = arch::load_shared<uint4>(codes + slab * Block::bytes + i * Block::chunk_stride);
        words[4 * i] = chunk.x, words[4 * i + 1] = chunk.y, words[4 * i + 2] = chunk.z, words[4 * i + 3] = chunk.w;
      }
      // A thread's registers alternate between its upper and its lower row.
      TILEGEMM_UNROLL
      for (int i = 0; i < 2 * half_depth / group; ++i) {
        const int k = i / 2 * group, lower = i % 2;
        const Scale scale =
            scale_at(scales + slab * Block::bytes + Block::scale_byte(half * half_depth + k, 8 * lower));
        TILEGEMM_UNROLL
        for (int j = k / 4 + lower; j < (k + group) / 4; j += 2) {
          const CodePair<Block::bits> pair{words[j / Block::registers_per_word] >>
                                           j % Block::registers_per_word * Block::bits};
          pairs[slab][j] = reinterpret_bits<std::uint32_t>(Format::dequantize(pair, scale));
        }
      }
    }
    return tile;
  }

  template <class Ring>
  static TILEGEMM_DEVICE float factor(const Stage<Ring>& stage, int slab) {
    return arch::load_shared<float>(StageAccess::rows_place<a_tile>(stage).address + slab * Block::bytes +
                                    Block::factor_byte);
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
        const std::uint32_t block = StageAccess::rows_place<a_tile>(stage).address + i / per_slab * Block::bytes;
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
  // The first of the chunks of a block that this thread dequantizes for one half of the step.
  static TILEGEMM_DEVICE std::uint32_t own_chunks(std::uint32_t block, int half) {
    constexpr int half_bytes = Block::thread_chunks * Block::chunk_stride;
    return block + warp_in_warpgroup() * 2 * half_bytes + half * half_bytes + lane() * chunk_bytes;
  }

  // One load, whatever members a Scale has.
  static TILEGEMM_DEVICE Scale scale_at(std::uint32_t address) {
    return reinterpret_bits<Scale>(arch::load_shared<Bits<Block::scale_bytes>>(address));
  }
};

}  // namespace tilegemm::detail
