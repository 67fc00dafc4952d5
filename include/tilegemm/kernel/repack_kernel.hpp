// Copies operands whose lines TMA and cp.async cannot read into aligned scratch memory.
#pragma once

#include <cstdint>

#include <tilegemm/kernel/dependent_launch.hpp>
#include <tilegemm/pipeline/chunk.hpp>
#include <tilegemm/tile/register_tile.hpp>

namespace tilegemm::detail {

struct Repack {
  static constexpr int threads = 256;
  static constexpr int shared_bytes = 0;
  static constexpr bool waits_for_previous_grid = true;
  static constexpr int chunks_per_thread = 2;
  static constexpr int chunks_per_block = threads * chunks_per_thread;

  // One operand of 16-bit elements, with its lines as rows. A job with no rows is no work.
  struct Job {
    RowMajor<const std::uint16_t> from;
    uint4* to = nullptr;
    unsigned chunks_per_line = 0;

    TILEGEMM_HOST_DEVICE std::int64_t chunks() const { return from.rows * chunks_per_line; }
    TILEGEMM_HOST_DEVICE std::int64_t blocks() const { return ceil_div(chunks(), chunks_per_block); }
  };

  static TILEGEMM_DEVICE void copy(const Job& job, std::int64_t block) {
    const std::int64_t first = block * chunks_per_block, first_line = first / job.chunks_per_line;
    const auto skipped = static_cast<unsigned>(first - first_line * job.chunks_per_line);
    wait_for_previous_grid();
    uint4 chunks[chunks_per_thread];
    TILEGEMM_UNROLL
    for (int i = 0; i < chunks_per_thread; ++i) {
      const unsigned index = skipped + i * threads + threadIdx.x;
      const std::int64_t line = first_line + index / job.chunks_per_line;
      const int start = static_cast<int>(index % job.chunks_per_line * 8),
                left = static_cast<int>(job.from.cols) - start;
      chunks[i] = line < job.from.rows && left > 0 ? load_chunk(&job.from(line, start), left) : uint4{};
    }
    TILEGEMM_UNROLL
    for (int i = 0; i < chunks_per_thread; ++i) {
      const std::int64_t index = first + i * threads + threadIdx.x;
      if (index < job.chunks()) arch::store_global(job.to + index, chunks[i]);
    }
  }
};

// Both operands in one launch: the first job's blocks, then the second's.
template <int>
static __global__ void __launch_bounds__(Repack::threads) repack_kernel(Repack::Job first, Repack::Job second) {
  if (blockIdx.x < first.blocks()) Repack::copy(first, blockIdx.x);
  else Repack::copy(second, blockIdx.x - first.blocks());
}

}  // namespace tilegemm::detail
