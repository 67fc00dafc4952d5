// The block scales of one step: how they lie in a stage, and how they get there.
#pragma once

#include <tilegemm/core/scaled.hpp>
#include <tilegemm/pipeline/indexed_loader.hpp>

namespace tilegemm::detail {

// The most neighbouring rows, or columns, that share a scale in every tile on the grid of tiles.
constexpr int scale_run(int extent, int block) { return larger(smaller(extent & -extent, block), 1); }

constexpr int scale_bytes(int extent, int block, int depth) {
  return block == 0 ? 0 : round_up(extent / scale_run(extent, block) * (depth / promotion_depth) * 4, 1024);
}

// For each 128 of K, a float for each run of the tile's `Extent`: A's go down, and B's across.
template <Along Where, int Extent, int Block, int Depth>
struct ScaleTile {
  static constexpr int run = scale_run(Extent, Block), runs = Extent / run, panels = Depth / promotion_depth;
  static constexpr int footprint = scale_bytes(Extent, Block, Depth);
};

// Word by word, which takes scales in any order and with any alignment.
template <Along Where, int Extent, int Block, int Depth, int Threads, class Source>
requires is_scaled<Source> TILEGEMM_DEVICE void load_tile(
    Destination<ScaleTile<Where, Extent, Block, Depth>, Threads> to, const Source& source, Position origin) {
  using Tile = ScaleTile<Where, Extent, Block, Depth>;
  constexpr bool down = Where == Along::down;
  const AnyView& scales = source.scales.stored;
  const float* const data = static_cast<const float*>(scales.data) + origin.matrix * source.scales.stride;
  TILEGEMM_UNROLL
  for (int first = 0; first < Tile::runs * Tile::panels; first += Threads) {
    const auto index = static_cast<unsigned>(first + to.thread);
    if (index >= Tile::runs * Tile::panels) break;
    int line = (down ? origin.row : origin.col) + static_cast<int>(index % Tile::runs) * Tile::run;
    if constexpr (is_indexed<decltype(source.values)>) line = pick(source.values, line);
    const unsigned block = static_cast<unsigned>(line) / Block;
    const unsigned panel = static_cast<unsigned>(down ? origin.col : origin.row) / promotion_depth + index / Tile::runs;
    const unsigned row = down ? block : panel, col = down ? panel : block;
    if (row < static_cast<unsigned>(scales.rows) && col < static_cast<unsigned>(scales.cols))
      arch::copy_word_async(to.address + 4 * index,
                            data + outer_of(scales.order, row, col) * scales.ld + inner_of(scales.order, row, col));
    else arch::store_shared(to.address + 4 * index, 0.0F);
  }
}

}  // namespace tilegemm::detail
