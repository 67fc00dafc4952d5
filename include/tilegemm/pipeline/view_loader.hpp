// Fills a shared tile from a plain view: by cp.async where lines are aligned, and by narrow loads where they are not.
#pragma once

#include <cstdint>

#include <tilegemm/arch/cp_async.hpp>
#include <tilegemm/pipeline/chunk.hpp>
#include <tilegemm/tile/shared_tile.hpp>

namespace tilegemm::detail {

// Where a loader puts a tile, and which of the `Threads` loading threads is calling.
template <class Tile, int Threads>
struct Destination {
  std::uint32_t address;
  int thread;
};

// Whatever lies outside the view becomes zero.
template <class Tile, int Threads, class T, Order StorageOrder>
TILEGEMM_DEVICE void load_tile(Destination<Tile, Threads> to, const View<T, StorageOrder>& view, Coord origin) {
  static_assert(std::is_same_v<std::remove_const_t<T>, typename Tile::Element> && StorageOrder == Tile::order,
                "tilegemm: a view must have the element type and the order of the tile that it fills");
  constexpr int per_chunk = chunk_bytes / sizeof(T), per_panel = Tile::panel_width / sizeof(T);
  constexpr int chunks_across = Tile::panel_width / chunk_bytes, lines_at_once = Threads / chunks_across;
  constexpr int passes = ceil_div(Tile::lines, lines_at_once);

  // A thread keeps its place across a panel and moves down by a multiple of 8 lines, so its swizzle never changes.
  const int line = static_cast<unsigned>(to.thread) / chunks_across;
  const int chunk = static_cast<unsigned>(to.thread) % chunks_across;
  const std::uint32_t first = to.address + Tile::offset(line, chunk * chunk_bytes);
  const auto target = [&](int panel, int pass) {
    return first + panel * Tile::panel_bytes + pass * lines_at_once * Tile::panel_width;
  };
  const auto in_tile = [&](int pass) {
    return Tile::lines % lines_at_once == 0 || line + pass * lines_at_once < Tile::lines;
  };

  const int outer = outer_of(StorageOrder, origin.row, origin.col),
            inner = inner_of(StorageOrder, origin.row, origin.col);
  const int lines_left = static_cast<int>(view.lines()) - outer;
  const int length_left = static_cast<int>(view.line_length()) - inner;
  const bool aligned = has_aligned_lines(view) && inner % per_chunk == 0;
  std::int64_t offset = (outer + line) * view.ld + inner + chunk * per_chunk;

  if (aligned && lines_left >= Tile::lines && length_left >= Tile::panels * per_panel) {
    const T* from = view.data + offset;
    TILEGEMM_UNROLL
    for (int pass = 0; pass < passes; ++pass, from += lines_at_once * view.ld) {
      TILEGEMM_UNROLL
      for (int panel = 0; panel < Tile::panels; ++panel)
        if (in_tile(pass)) arch::copy_async(target(panel, pass), from + panel * per_panel, chunk_bytes);
    }
    return;
  }

  TILEGEMM_NO_UNROLL
  for (int pass = 0; pass < passes && in_tile(pass); ++pass, offset += lines_at_once * view.ld) {
    const int left = line + pass * lines_at_once < lines_left ? length_left - chunk * per_chunk : 0;
    TILEGEMM_NO_UNROLL
    for (int panel = 0; panel < Tile::panels; ++panel) {
      const int count = larger(smaller(left - panel * per_panel, per_chunk), 0);
      const T* from = view.data + (count > 0 ? offset + panel * per_panel : 0);
      if (aligned && count > 0) arch::copy_async(target(panel, pass), from, count * sizeof(T));
      else arch::store_shared(target(panel, pass), load_chunk(from, count));
    }
  }
}

}  // namespace tilegemm::detail
