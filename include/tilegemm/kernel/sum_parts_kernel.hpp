// Adds up the sums of the clusters that shared a K, in a fixed order, and runs the epilogue on the result.
#pragma once

#include <cstdint>

#include <tilegemm/arch/wgmma.hpp>
#include <tilegemm/epilogue/ending.hpp>
#include <tilegemm/kernel/dependent_launch.hpp>
#include <tilegemm/pipeline/split_sum.hpp>

namespace tilegemm::detail {

// Each part's sums, as they lay in registers: for each layer of each slab's 8 columns, 16 bytes from each thread.
struct PartialSums {
  static constexpr int piece_cols = 8;
  static constexpr int threads = warpgroup_size;
  static constexpr int shared_bytes = 0;
  static constexpr bool waits_for_previous_grid = true;

  float4* data = nullptr;
  Coord extent;
  int parts = 1;

  TILEGEMM_HOST_DEVICE int across() const { return ceil_div(extent.col, piece_cols); }
  TILEGEMM_HOST_DEVICE std::int64_t pieces() const { return std::int64_t{ceil_div(extent.row, slab_rows)} * across(); }
  std::int64_t bytes(int layers) const { return parts > 1 ? parts * pieces() * layers * threads * 16 : 0; }

  template <int Rows, int Cols, int Layers, class Sum>
  TILEGEMM_DEVICE void store(const Product<Rows, Cols, Layers, Sum>& sum, int part) const {
    const Coord first = sum.origin + sum.values.coord(0), left{extent.row - first.row, extent.col - first.col};
    float4* const mine = quad<Layers>(part, sum.origin);
    TILEGEMM_UNROLL
    for (int i = 0; i < sum.values.size; i += 4) {
      const int slab = 2 * i / Cols / Layers, layer = 2 * i / Cols % Layers, col = 2 * i % Cols;
      if (slab * slab_rows < left.row && col < left.col)
        arch::store_global(
            mine + std::int64_t{slab} * across() * Layers * threads + (col / piece_cols * Layers + layer) * threads,
            quad_of(&Registers::of(sum.values)[slab][i % (Layers * Cols / 2)]));
    }
  }

  // Waits for the kernel that wrote the parts.
  template <int Layers, class Sum>
  TILEGEMM_DEVICE Product<slab_rows, piece_cols, Layers, Sum> total(Coord at) const {
    constexpr int at_once = 16 / Layers;
    Product<slab_rows, piece_cols, Layers, Sum> sum{{}, at, extent};
    auto& words = Registers::of(sum.values)[0];
    const float4* const first_part = quad<Layers>(0, at);
    const std::int64_t stride = pieces() * Layers * threads;
    const int count = holds_any(at) ? parts : 0;
    arch::scheduling_barrier();
    wait_for_previous_grid();
    TILEGEMM_NO_UNROLL
    for (int first = 0; first < count; first += at_once) {
      float4 values[at_once * Layers]{};
      TILEGEMM_UNROLL
      for (int i = 0; i < at_once * Layers; ++i)
        if (first + i / Layers < count)
          values[i] = arch::load_global(first_part + (first + i / Layers) * stride + i % Layers * threads);
      // Or ptxas would wait for each load before it starts the next.
      arch::scheduling_barrier();
      TILEGEMM_UNROLL
      for (int i = 0; i < at_once * Layers; ++i) add_quad(&words[4 * (i % Layers)], values[i]);
    }
    return sum;
  }

 private:
  TILEGEMM_DEVICE bool holds_any(Coord piece) const {
    const Coord first = piece + Accumulator<slab_rows, piece_cols>::coord(0);
    return first.row < extent.row && first.col < extent.col;
  }

  template <int Layers>
  TILEGEMM_DEVICE float4* quad(int part, Coord at) const {
    const std::int64_t piece = part * pieces() + std::int64_t{at.row / slab_rows} * across() + at.col / piece_cols;
    return data + piece * Layers * threads + threadIdx.x % threads;
  }
};

// A block for each piece.
template <class End, int Layers, class Sum>
static __global__ void __launch_bounds__(PartialSums::threads, 4) sum_parts_kernel(PartialSums sums, End ending) {
  const int piece = static_cast<int>(blockIdx.x);
  const Coord at{piece / sums.across() * slab_rows, piece % sums.across() * PartialSums::piece_cols};
  ending.store(sums.total<Layers, Sum>(at));
}

}  // namespace tilegemm::detail
