// The sums of the clusters that share a K, on their way through global memory to the kernel that adds them up.
#pragma once

#include <tilegemm/arch/wgmma.hpp>
#include <tilegemm/pipeline/dependent_launch.hpp>
#include <tilegemm/pipeline/split_sum.hpp>

namespace tilegemm::detail {

// A matrix of sums for each part of K. They keep the layout that they had in registers: a piece of 64 rows by 8 columns
// has 16 bytes from each thread, for each layer. A product's `place` is where it lies in that matrix.
struct PartialSums {
  static constexpr int piece_cols = 8;
  static constexpr int threads = warpgroup_size;

  float4* data = nullptr;
  Coord extent;
  int parts = 1;

  TILEGEMM_HOST_DEVICE int across() const { return ceil_div(extent.col, piece_cols); }
  TILEGEMM_HOST_DEVICE std::int64_t pieces() const { return std::int64_t{ceil_div(extent.row, slab_rows)} * across(); }
  TILEGEMM_HOST_DEVICE std::int64_t bytes(int layers) const {
    return parts > 1 ? parts * pieces() * layers * threads * 16 : 0;
  }

  TILEGEMM_DEVICE Coord place_of(int piece) const {
    return {piece / across() * slab_rows, piece % across() * piece_cols};
  }

  template <int Rows, int Cols, int Layers, class Sum>
  TILEGEMM_DEVICE void store(const Product<Rows, Cols, Layers, Sum>& sum, int part, Coord place) const {
    const Coord first = sum.origin + sum.values.coord(0), left{sum.extent.row - first.row, sum.extent.col - first.col};
    float4* const mine = quad<Layers>(part, place);
    TILEGEMM_UNROLL
    for (int i = 0; i < sum.values.size; i += 4) {
      const int slab = 2 * i / Cols / Layers, layer = 2 * i / Cols % Layers, col = 2 * i % Cols;
      if (slab * slab_rows < left.row && col < left.col)
        arch::store_global(
            mine + std::int64_t{slab} * across() * Layers * threads + (col / piece_cols * Layers + layer) * threads,
            quad_of(&Registers::of(sum.values)[slab][i % (Layers * Cols / 2)]));
    }
  }

  // Adds up the piece that goes to `at` in a D that ends at `end`, in the order of the parts. It first waits for the
  // kernel that wrote them.
  template <int Layers, class Sum>
  TILEGEMM_DEVICE Product<slab_rows, piece_cols, Layers, Sum> total(Coord place, Position at, Coord end) const {
    constexpr int at_once = 16 / Layers;
    Product<slab_rows, piece_cols, Layers, Sum> sum{{}, at, end};
    auto& words = Registers::of(sum.values)[0];
    const float4* const first_part = quad<Layers>(0, place);
    const std::int64_t stride = pieces() * Layers * threads;
    const int count = sum.contains(at + sum.values.coord(0)) ? parts : 0;
    arch::scheduling_barrier();
    wait_for_previous_grid();
    TILEGEMM_NO_UNROLL
    for (int first = 0; first < count; first += at_once) {
      float4 values[at_once * Layers]{};
      TILEGEMM_UNROLL
      for (int i = 0; i < at_once * Layers; ++i)
        if (first + i / Layers < count)
          values[i] = arch::load_global(first_part + (first + i / Layers) * stride + i % Layers * threads);
      // Without this barrier, ptxas waits for each load before it starts the next.
      arch::scheduling_barrier();
      TILEGEMM_UNROLL
      for (int i = 0; i < at_once * Layers; ++i) add_quad(&words[4 * (i % Layers)], values[i]);
    }
    return sum;
  }

 private:
  template <int Layers>
  TILEGEMM_DEVICE float4* quad(int part, Coord at) const {
    const std::int64_t piece = part * pieces() + std::int64_t{at.row / slab_rows} * across() + at.col / piece_cols;
    return data + piece * Layers * threads + threadIdx.x % threads;
  }
};

}  // namespace tilegemm::detail
