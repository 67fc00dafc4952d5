// Fills a shared tile by cp.async from lines that an index picks.
#pragma once

#include <tilegemm/core/indexed.hpp>
#include <tilegemm/pipeline/view_loader.hpp>

namespace tilegemm::detail {

// The view's row, or column, that number `which` stands for; or -1 if there is none.
template <class V, Along Where>
TILEGEMM_DEVICE int pick(const Indexed<V, Where>& indexed, int which) {
  constexpr bool down = Where == Along::down;
  const int picked =
      which < static_cast<int>(down ? indexed.rows : indexed.cols) ? arch::load_global(indexed.index + which) : -1;
  return static_cast<unsigned>(picked) < static_cast<unsigned>(down ? indexed.view.rows : indexed.view.cols) ? picked
                                                                                                             : -1;
}

template <class Tile, int Threads, class V, Along Where>
TILEGEMM_DEVICE void load_tile(Destination<Tile, Threads> to, const Indexed<V, Where>& indexed, Coord origin) {
  static_assert(Indexed<V, Where>::picks_lines, "tilegemm: a pipeline gathers the rows of a row-major view only");
  using Mine = Walk<Tile, Threads>;
  const Mine mine(to);
  const V& view = indexed.view;
  const int outer = outer_of(V::order, origin.row, origin.col) + mine.line;
  const int inner = inner_of(V::order, origin.row, origin.col) + mine.place;
  const int length_left = static_cast<int>(view.line_length()) - inner;
  const bool aligned = has_aligned_lines(view) && inner % Mine::per_chunk == 0;

  if (sizeof(typename V::Element) < 4 && aligned &&
      length_left >= (Tile::panels - 1) * Mine::per_panel + Mine::per_chunk && view.lines() > 0) {
    // Some at once, since no load may pass a cp.async.
    constexpr int at_once = smaller(Mine::passes, 8);
    TILEGEMM_NO_UNROLL
    for (int first = 0; first < Mine::passes; first += at_once) {
      int lines[at_once];
      TILEGEMM_UNROLL
      for (int i = 0; i < at_once; ++i) lines[i] = pick(indexed, outer + (first + i) * Mine::lines_at_once);
      TILEGEMM_UNROLL
      for (int i = 0; i < at_once * Tile::panels; ++i) {
        const int pass = first + i / Tile::panels, panel = i % Tile::panels, line = lines[i / Tile::panels];
        if ((Mine::passes % at_once == 0 || pass < Mine::passes) && mine.has(pass))
          arch::copy_async(mine.target(panel, pass),
                           view.data + larger(line, 0) * view.ld + inner + panel * Mine::per_panel,
                           line < 0 ? 0 : chunk_bytes);
      }
    }
    return;
  }

  TILEGEMM_NO_UNROLL
  for (int i = 0; i < Mine::passes * Tile::panels && mine.has(i / Tile::panels); ++i) {
    const int pass = i / Tile::panels, panel = i % Tile::panels,
              line = pick(indexed, outer + pass * Mine::lines_at_once);
    const int count = line < 0 ? 0 : length_left - panel * Mine::per_panel;
    copy_chunk(mine.target(panel, pass), view.data + (count > 0 ? line * view.ld + inner + panel * Mine::per_panel : 0),
               aligned, count);
  }
}

}  // namespace tilegemm::detail
