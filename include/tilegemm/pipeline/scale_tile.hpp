// The block scales of one step: how they lie in a stage, and how they get there.
#pragma once

#include <tilegemm/core/block_scaled.hpp>
#include <tilegemm/core/meta.hpp>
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

// Threads take turns from the last one on, since the first has TMA to feed. An overhang repeats the nearest scale.
template <Along Where, int Extent, int Block, int Depth, int Threads, class Source>
  requires is_scaled<Source>
TILEGEMM_DEVICE void load_tile(Destination<ScaleTile<Where, Extent, Block, Depth>, Threads> to, const Source& source,
                               Position origin) {
  using Tile = ScaleTile<Where, Extent, Block, Depth>;
  constexpr bool down = Where == Along::down;
  const AnyView& scales = source.scales.stored;
  const float* const data = static_cast<const float*>(scales.data) + origin.matrix * source.scales.stride;
  const bool k_along_lines = (scales.order == Order::row_major) == down;
  const std::int64_t block_step = k_along_lines ? scales.ld : 1, panel_step = k_along_lines ? 1 : scales.ld;
  const auto panel_at = [](Coord at) { return static_cast<unsigned>(down ? at.col : at.row) / promotion_depth; };
  const unsigned last_block = (down ? scales.rows : scales.cols) - 1,
                 last_panel = panel_at(size_of(source) + Coord{-1, -1});
  unsigned first_panel = 0;
  if constexpr (is_window<decltype(source.values)>) first_panel = panel_at(source.values.start);
  const auto panel_of = [&](unsigned nth) {
    return Tile::panels == 1 ? panel_at(origin) : smaller(larger(panel_at(origin) + nth, first_panel), last_panel);
  };
  const int first_line = down ? origin.row : origin.col;
  const auto for_own = [&]<int Count>(Int<Count>, const auto& copy) {
    TILEGEMM_UNROLL
    for (int first = 0; first < Count; first += Threads)
      if (const unsigned index = first + Threads - 1 - to.thread; Count % Threads == 0 || index < Count) copy(index);
  };

  // Neighbouring lines' scales, side by side and aligned, go four at a time.
  if constexpr (Block == 1 && !is_indexed<decltype(source.values)>)
    if (!k_along_lines && is_aligned(data + first_line, chunk_bytes) && scales.ld % 4 == 0 &&
        first_line + Extent <= (down ? scales.rows : scales.cols))
      return for_own(Int<Extent / 4 * Tile::panels>{}, [&](unsigned index) {
        arch::copy_async(to.address + chunk_bytes * index,
                         data + first_line + index % (Extent / 4) * 4 + panel_of(index / (Extent / 4)) * scales.ld,
                         chunk_bytes);
      });

  for_own(Int<Tile::runs * Tile::panels>{}, [&](unsigned index) {
    int line = first_line + static_cast<int>(index % Tile::runs) * Tile::run;
    if constexpr (is_indexed<decltype(source.values)>) {
      line = pick(source.values, line);
      if (line < 0) return arch::store_shared(to.address + 4 * index, 0.0F);
    }
    arch::copy_word_async(to.address + 4 * index,
                          data + smaller(static_cast<unsigned>(line) / Block, last_block) * block_step +
                              panel_of(index / Tile::runs) * panel_step);
  });
}

}  // namespace tilegemm::detail
