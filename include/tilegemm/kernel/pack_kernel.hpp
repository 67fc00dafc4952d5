// Rearranges a checkpoint's quantized weights into the packing that the GEMM kernel reads.
#pragma once

#include <tilegemm/arch/memory.hpp>
#include <tilegemm/tile/code_layout.hpp>
#include <tilegemm/tile/register_tile.hpp>

namespace tilegemm::detail {

// A block of threads writes one block of the packing. The grid goes along K first, then along N, through the matrices
// of a batch, and last from gate to up.
struct Pack {
  static constexpr int threads = warpgroup_size;
  static constexpr int shared_bytes = 0;

  struct Job {
    char* to[2]{};             // The weights, or the gate and the up weights.
    std::int64_t stride[2]{};  // Bytes from one matrix to the next.
    int k = 0, n = 0;
    FastDivisor steps, blocks_each, matrices;
    // Column c of the weights is the checkpoint's col_step * c, and for up weights that plus first_up_col.
    int col_step = 1, first_up_col = 0;
  };

  template <class Format, class Reader>
  static TILEGEMM_DEVICE void run(const Job& job, const Reader& reader) {
    using Block = QuantizedBlock<Format>;
    const unsigned index = blockIdx.x % job.blocks_each, which = blockIdx.x / job.blocks_each;
    const unsigned layer = which / job.matrices, matrix = which % job.matrices;
    char* const block = job.to[layer] + matrix * job.stride[layer] + std::int64_t{index} * Block::bytes;
    const Coord first{static_cast<int>(index % job.steps * Block::depth),
                      static_cast<int>(index / job.steps * Block::cols)};
    const auto is_inside = [&](Coord at) { return first.row + at.row < job.k && first.col + at.col < job.n; };
    const auto source_of = [&](Coord at) {
      return Position{first.row | at.row, (first.col + at.col) * job.col_step + (layer == 0 ? 0 : job.first_up_col),
                      static_cast<int>(matrix)};
    };

    // Each thread gathers the codes that one thread of the GEMM dequantizes. The parts of a coordinate have no bits in
    // common, and joining them with | lets the compiler see which codes are neighbours.
    const Coord mine = Accumulator<slab_rows, 8>::coord(0);
    const auto word_at = [&](int word, bool is_whole) TILEGEMM_INLINE {
      std::uint32_t codes = 0;
      TILEGEMM_UNROLL
      for (int i = 0; i < 2 * Block::registers_per_word; ++i) {
        const Coord step{i / 4 * 8 + i % 2, i / 2 % 2 * 8};
        const Coord at{mine.col | word * 4 * Block::registers_per_word | step.row, mine.row | step.col};
        const std::uint32_t code = is_whole || is_inside(at) ? reader.code(source_of(at)) : 0;
        codes |= (code & ((1U << Block::bits) - 1)) << Block::code_bit(step.row, step.col);
      }
      return CodeWordOf<Format>::arranged(codes);
    };
    char* const chunks = block + Block::code_bit(mine.col, mine.row) / 8;
    // With no test for each code, neighbours share their loads. All loads come before the stores that they might alias.
    constexpr int count = 2 * Block::thread_chunks;
    if (is_inside({Block::depth - 1, Block::cols - 1})) {
      uint4 words[count];
      TILEGEMM_UNROLL
      for (int i = 0; i < count; ++i)
        words[i] = {word_at(4 * i, true), word_at(4 * i + 1, true), word_at(4 * i + 2, true), word_at(4 * i + 3, true)};
      TILEGEMM_UNROLL
      for (int i = 0; i < count; ++i)
        arch::store_global(reinterpret_cast<uint4*>(chunks + i * Block::chunk_stride), words[i]);
    } else {
      TILEGEMM_NO_UNROLL
      for (int i = 0; i < 4 * count; ++i)
        arch::store_global(reinterpret_cast<std::uint32_t*>(chunks + i / 4 * Block::chunk_stride) + i % 4,
                           word_at(i, false));
    }

    using Stored = Bits<Block::scale_bytes>;
    TILEGEMM_NO_UNROLL
    for (int i = static_cast<int>(threadIdx.x); i < Block::scales; i += threads) {
      const Coord at{i / Block::cols * Format::group, i % Block::cols};
      Stored stored = 0;
      if (is_inside(at)) stored = reinterpret_bits<Stored, typename Format::Scale>(reader.scale(source_of(at)));
      arch::store_global(reinterpret_cast<Stored*>(block + Block::scale_byte(at.row, at.col)), stored);
    }

    if constexpr (Format::has_tensor_scale)
      if (threadIdx.x < (Block::bytes - Block::factor_byte) / sizeof(float))
        arch::store_global(reinterpret_cast<float*>(block + Block::factor_byte) + threadIdx.x,
                           threadIdx.x == 0 ? reader.tensor_scale(static_cast<int>(matrix)) : 0.0F);
  }
};

template <class Format, class Reader>
static __global__ void __launch_bounds__(Pack::threads)
    pack_kernel(const __grid_constant__ Pack::Job job, const __grid_constant__ Reader reader) {
  Pack::run<Format>(job, reader);
}

}  // namespace tilegemm::detail
