// Runs steps over a matrix in memory, where the GEMM kernel cannot: an epilogue whose segments its tile does not hold,
// or a function on an A that it does not take through registers.
#pragma once

#include <tilegemm/copy/load_index.hpp>
#include <tilegemm/epilogue/bound_epilogue.hpp>
#include <tilegemm/epilogue/warp_exchange.hpp>
#include <tilegemm/pipeline/dependent_launch.hpp>

namespace tilegemm::detail {

// What the steps start from: a matrix of T for each layer.
template <class T, int Layers>
struct PointwiseSource {
  Buffer layers[Layers];
  IndexPointer index = {};  // If there is one, it picks the rows.

  template <int Cols>
  TILEGEMM_DEVICE auto load(Position origin, Coord extent) const {
    Product<slab_rows, Cols, Layers> piece{{}, origin, extent};
    const Coord mine = origin + piece.values.coord(0);
    const auto stored_row = [&](int row) {
      return row >= extent.row ? -1 : index.words != nullptr ? load_index(index, row) : row;
    };
    const int rows[]{stored_row(mine.row), stored_row(mine.row + 8)};
    TILEGEMM_UNROLL
    for (int i = 0; i < piece.values.size; ++i) {
      const Buffer& layer = layers[i / (Cols / 2)];
      const AnyView& view = layer.view;
      const std::int64_t row = rows[i / 2 % 2], col = mine.col + piece.values.step_to(i % (Cols / 2)).col;
      const std::int64_t offset = outer_of(view.order, row, col) * view.ld + inner_of(view.order, row, col);
      if (row >= 0 && row < view.rows && col < extent.col)
        piece.values.set(
            i, to_float(arch::load_global(static_cast<const T*>(view.data) + origin.matrix * layer.stride + offset)));
    }
    return piece;
  }
};

inline constexpr int segment_piece_cols = 8;

// A block takes a tile of one warp's rows, and its warps lie side by side. A segment is spread thinly, over all of
// them, because this kernel mostly ends a short GEMM, which waits for each instruction of the longest thread.
template <class End>
struct Pointwise {
  static constexpr int segment = End::facts.segment;
  static constexpr int piece_cols = segment > 0 ? segment_piece_cols : 32,
                       tile_cols = segment > 0 ? segment : 4 * piece_cols;
  static constexpr int threads = tile_cols / piece_cols * warp_size;
  static constexpr int shared_bytes = segment > 0 ? threads* exchange_bytes : 0;
  static constexpr bool waits_for_previous_grid = true;
};

template <class End, class Source, class TileScheduler>
static __global__ void __launch_bounds__(Pointwise<End>::threads, 1)
    pointwise_kernel(const __grid_constant__ TileScheduler scheduler, const __grid_constant__ Source source,
                     const __grid_constant__ End end) {
  constexpr int piece_cols = Pointwise<End>::piece_cols;
  // A Product puts each warp of a warpgroup below the one before, so this moves them back up to the tile's rows.
  const Coord offset{-warp_rows * warp_in_warpgroup(), static_cast<int>(threadIdx.x) / warp_size * piece_cols};
  wait_for_previous_grid();
  scheduler.for_each(scheduler.first(), [&](const typename TileScheduler::WorkTile& work) TILEGEMM_INLINE {
    end.store(source.template load<piece_cols>(work.origin + offset, scheduler.extent(work)));
  });
}

}  // namespace tilegemm::detail
