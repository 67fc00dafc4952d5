// Fills a shared tile from a plain view: by cp.async where lines are aligned, and by narrow loads where they are not.
#pragma once

#include <tilegemm/arch/cp_async.hpp>
#include <tilegemm/copy/chunk.hpp>
#include <tilegemm/matrix/batch.hpp>
#include <tilegemm/tile/shared_tile.hpp>

namespace tilegemm::detail {

// Where a loader puts a tile, and which of the `Threads` loading threads is calling.
template <class Tile, int Threads>
struct Destination {
  std::uint32_t address;
  int thread;
};

// The 16-byte chunks of a tile that one thread copies. The thread keeps its place within a panel, and each pass moves
// it down by a multiple of 8 lines, so its swizzle never changes.
template <class Tile, int Threads>
struct Walk {
  static constexpr int per_chunk = chunk_bytes / sizeof(typename Tile::Element);
  static constexpr int chunks_across = Tile::panel_width / chunk_bytes, per_panel = chunks_across * per_chunk;
  static constexpr int lines_at_once = Threads / chunks_across, passes = ceil_div(Tile::lines, lines_at_once);

  int line;             // The line of its first chunk.
  int place;            // The element of that line where the chunk starts.
  std::uint32_t first;  // The chunk's address in shared memory.

  TILEGEMM_DEVICE explicit Walk(Destination<Tile, Threads> to)
      : line(static_cast<int>(static_cast<unsigned>(to.thread) / chunks_across)),
        place(static_cast<int>(static_cast<unsigned>(to.thread) % chunks_across * per_chunk)),
        first(to.address + Tile::offset(line, place * sizeof(typename Tile::Element))) {}

  TILEGEMM_DEVICE std::uint32_t target(int panel, int pass) const {
    return first + panel * Tile::panel_bytes + pass * lines_at_once * Tile::panel_width;
  }
  TILEGEMM_DEVICE bool has(int pass) const {
    return Tile::lines % lines_at_once == 0 || line + pass * lines_at_once < Tile::lines;
  }
};

// Copies the elements from `first` up to `count` of a chunk, and zeros for the others. cp.async cannot round to tf32,
// which the portable path does later, as it reads the tile.
// `count` may lie outside the chunk: ptxas 13.0 miscompiles `max(min(x, 4), 0) == 4`, so nothing compares it clamped.
template <class T>
TILEGEMM_DEVICE void copy_chunk(std::uint32_t to, const T* from, bool aligned, int count, int first = 0) {
  if (std::is_same_v<T, Tf32> && arch::hopper()) {
    const uint4 raw = aligned && first <= 0 && count >= 4 ? arch::load_global(reinterpret_cast<const uint4*>(from))
                                                          : load_chunk(from, count, first);
    arch::store_shared(to,
                       uint4{round_to_tf32(raw.x), round_to_tf32(raw.y), round_to_tf32(raw.z), round_to_tf32(raw.w)});
  } else if (aligned && first <= 0 && count > 0) {
    arch::cp_async_16(to, from, smaller(count, chunk_bytes / sizeof(T)) * sizeof(T));
  } else {
    arch::store_shared(to, load_chunk(from, count, first));
  }
}

// Whatever lies outside the view becomes zero, and so do the tile's first `skipped` rows and columns.
template <class Tile, int Threads, class T, Order StorageOrder>
TILEGEMM_DEVICE void load_tile(Destination<Tile, Threads> to, const View<T, StorageOrder>& view, Coord origin,
                               Coord skipped = {}) {
  static_assert(std::is_same_v<std::remove_const_t<T>, typename Tile::Element> && StorageOrder == Tile::order,
                "tilegemm: a view must have the element type and the order of the tile that it fills");
  using Mine = Walk<Tile, Threads>;
  const Mine mine(to);
  const int outer = outer_of(StorageOrder, origin.row, origin.col),
            inner = inner_of(StorageOrder, origin.row, origin.col);
  const int lines_left = static_cast<int>(view.lines()) - outer;
  const int length_left = static_cast<int>(view.line_length()) - inner;
  const bool aligned = has_aligned_lines(view) && inner % Mine::per_chunk == 0;
  std::int64_t offset = (outer + mine.line) * view.ld + inner + mine.place;

  // On Hopper floats pass through registers, of which a producer has too few to unroll them.
  const bool is_plain = (sizeof(T) < 4 || !arch::hopper()) && aligned && skipped == Coord{};
  if (is_plain && lines_left >= Tile::lines && length_left >= Tile::panels * Mine::per_panel) {
    const T* from = view.data + offset;
    TILEGEMM_UNROLL
    for (int pass = 0; pass < Mine::passes; ++pass, from += Mine::lines_at_once * view.ld) {
      TILEGEMM_UNROLL
      for (int panel = 0; panel < Tile::panels; ++panel)
        if (mine.has(pass)) arch::cp_async_16(mine.target(panel, pass), from + panel * Mine::per_panel, chunk_bytes);
    }
    return;
  }

  // At an edge, cp.async fills in the zeros. Where it copies nothing, it is given the tile's first element.
  if (is_plain && lines_left > 0 && length_left > 0) {
    const T* const corner = view.data + outer * view.ld + inner;
    const auto copy_pass = [&](int pass) {
      const bool has_line = mine.line + pass * Mine::lines_at_once < lines_left;
      TILEGEMM_UNROLL
      for (int panel = 0; panel < Tile::panels; ++panel) {
        const int count = length_left - mine.place - panel * Mine::per_panel;
        const bool copies = has_line && count > 0;
        arch::cp_async_16(mine.target(panel, pass), copies ? view.data + offset + panel * Mine::per_panel : corner,
                          copies ? smaller(count, Mine::per_chunk) * sizeof(T) : 0);
      }
      offset += Mine::lines_at_once * view.ld;
    };
    // A lone warp needs independent instructions to keep up, but a producer has few registers.
    TILEGEMM_UNROLL_FOUR
    for (int pass = 0; pass < Mine::passes; ++pass)
      if (mine.has(pass)) copy_pass(pass);
    return;
  }

  const int skipped_lines = outer_of(StorageOrder, skipped.row, skipped.col),
            skipped_length = inner_of(StorageOrder, skipped.row, skipped.col);
  TILEGEMM_NO_UNROLL
  for (int pass = 0; pass < Mine::passes && mine.has(pass); ++pass, offset += Mine::lines_at_once * view.ld) {
    const int line = mine.line + pass * Mine::lines_at_once;
    const int left = line < lines_left && (skipped_lines == 0 || line >= skipped_lines) ? length_left - mine.place : 0;
    TILEGEMM_NO_UNROLL
    for (int panel = 0; panel < Tile::panels; ++panel) {
      const int count = left - panel * Mine::per_panel;
      copy_chunk(mine.target(panel, pass), view.data + (count > 0 ? offset + panel * Mine::per_panel : 0), aligned,
                 count, skipped_length == 0 ? 0 : skipped_length - mine.place - panel * Mine::per_panel);
    }
  }
}

template <class Tile, int Threads, class V>
TILEGEMM_DEVICE void load_tile(Destination<Tile, Threads> to, const Batch<V>& batch, Position origin) {
  load_tile(to, batch[origin.matrix], origin);
}

}  // namespace tilegemm::detail
