// Rows that an index picks, as an operand, which threads gather, and as an output, which they scatter.
#pragma once

#include <tilegemm/copy/load_index.hpp>
#include <tilegemm/copy/splitting_loader.hpp>
#include <tilegemm/matrix/indexed_rows.hpp>
#include <tilegemm/operand/window.hpp>

namespace tilegemm::detail {

// The view's row, or column, that number `which` stands for, or -1 if there is none.
template <class V, Axis Picked>
TILEGEMM_DEVICE int pick(const Indexed<V, Picked>& indexed, int which) {
  const int picked = which < along(Picked, size_of(indexed)) ? load_index(indexed.index, which) : -1;
  return static_cast<unsigned>(picked) < static_cast<unsigned>(along(Picked, size_of(indexed.view))) ? picked : -1;
}

template <bool IsInPlace>
struct IndexedRowsRule : std::bool_constant<IsInPlace> {
  static_assert(IsInPlace,
                "tilegemm: an index picks the rows of A or D, or in floats and 16-bit types the K of A or B");
};

template <class V, Axis Picked>
struct OperandTraits<Indexed<V, Picked>> : OperandDefaults<Indexed<V, Picked>> {
  using X = Indexed<V, Picked>;
  static constexpr OperandFacts facts{.order = V::order,
                                      .element_bytes = sizeof(typename V::Element),
                                      .is_fp32 = std::is_same_v<typename V::Element, float>,
                                      .uses_threads = true,
                                      .has_index = true,
                                      .index_axis = Picked,
                                      .has_whole_lines = (Picked == Axis::row) == (V::order == Order::row_major),
                                      .can_cut_k = true};
  static constexpr bool is_output = true, is_writable = Picked == Axis::row && OperandTraits<V>::is_writable;

  template <class A, class B>
  using CallRule =
      IndexedRowsRule<!TraitsOf<B>::facts.picks(Axis::col) && (sizeof(typename V::Element) == 2 || facts.is_fp32 ||
                                                               (Picked == Axis::row && !TraitsOf<B>::facts.has_index))>;

  static TILEGEMM_DEVICE int stored_at(const X& indexed, int which) { return pick(indexed, which); }

  static TILEGEMM_HOST_DEVICE OperandDesc describe(const X& indexed) {
    return {.facts = facts_of<X>(),
            .rows = indexed.rows,
            .cols = indexed.cols,
            .values = indexed.view,
            .index = indexed.index,
            .index_length = Picked == Axis::row ? indexed.rows : indexed.cols};
  }
  static TILEGEMM_HOST_DEVICE void bind(X& indexed, const OperandDesc& desc) {
    indexed = {as<V>(desc.values.view), desc.index, desc.rows, desc.cols};
  }
};

// A group of K is a part of the index, and not of the view.
template <class Inner, Axis Picked, class V>
struct Rebase<Indexed<Inner, Picked>, Window<V>> {
  using type = Window<Indexed<V, Picked>>;
};

// The tile's first `skipped` lines become zeros.
template <class Tile, int Threads, class V, Axis Picked>
TILEGEMM_DEVICE void load_tile(Destination<Tile, Threads> to, const Indexed<V, Picked>& indexed, Coord origin,
                               Coord skipped = {}) {
  static_assert(TraitsOf<Indexed<V, Picked>>::facts.has_whole_lines,
                "tilegemm: a pipeline gathers the rows of a row-major view only");
  using Mine = Walk<Tile, Threads>;
  const Mine mine(to);
  const V& view = indexed.view;
  const int outer = outer_of(V::order, origin.row, origin.col) + mine.line;
  const int inner = inner_of(V::order, origin.row, origin.col) + mine.place;
  const auto line_in = [&](int pass) {
    const unsigned in_tile = mine.line + pass * Mine::lines_at_once;
    return in_tile < static_cast<unsigned>(along(Picked, skipped)) ? -1
                                                                   : pick(indexed, outer + pass * Mine::lines_at_once);
  };
  const int length_left = static_cast<int>(view.line_length()) - inner;
  const bool aligned = has_aligned_lines(view) && inner % Mine::per_chunk == 0;

  if (sizeof(typename V::Element) < 4 && aligned &&
      length_left >= (Tile::panels - 1) * Mine::per_panel + Mine::per_chunk && view.lines() > 0) {
    // The compiler moves no load above a cp.async, so several indices are loaded before their copies start.
    // Beside 8-bit elements, a producer needs registers for their scales too.
    constexpr int at_once = smaller(Mine::passes, sizeof(typename V::Element) == 1 ? 4 : 8);
    TILEGEMM_NO_UNROLL
    for (int first = 0; first < Mine::passes; first += at_once) {
      int lines[at_once];
      TILEGEMM_UNROLL
      for (int i = 0; i < at_once; ++i) lines[i] = line_in(first + i);
      TILEGEMM_UNROLL
      for (int i = 0; i < at_once * Tile::panels; ++i) {
        const int pass = first + i / Tile::panels, panel = i % Tile::panels, line = lines[i / Tile::panels];
        if ((Mine::passes % at_once == 0 || pass < Mine::passes) && mine.has(pass))
          arch::cp_async_16(mine.target(panel, pass),
                            view.data + larger(line, 0) * view.ld + inner + panel * Mine::per_panel,
                            line < 0 ? 0 : chunk_bytes);
      }
    }
    return;
  }

  TILEGEMM_NO_UNROLL
  for (int i = 0; i < Mine::passes * Tile::panels && mine.has(i / Tile::panels); ++i) {
    const int pass = i / Tile::panels, panel = i % Tile::panels, line = line_in(pass);
    const int count = line < 0 ? 0 : length_left - panel * Mine::per_panel;
    copy_chunk(mine.target(panel, pass), view.data + (count > 0 ? line * view.ld + inner + panel * Mine::per_panel : 0),
               aligned, count);
  }
}

// Where a line starts, or null if the index drops it.
template <class V, Axis Picked>
TILEGEMM_DEVICE auto* line_of(const Indexed<V, Picked>& indexed, int line) {
  const int picked = pick(indexed, line);
  return picked < 0 ? nullptr : indexed.view.data + picked * indexed.view.ld;
}

template <class Tile, int Threads, class V, Axis Picked>
  requires HasPlanes<Tile>
TILEGEMM_DEVICE void load_tile(Destination<Tile, Threads> to, const Indexed<V, Picked>& indexed, Coord origin,
                               Coord skipped = {}) {
  static_assert(TraitsOf<Indexed<V, Picked>>::facts.has_whole_lines,
                "tilegemm: a pipeline gathers the rows of a row-major view only");
  split_tile<typename V::Element>(
      to, [&](int line) { return line_of(indexed, line); }, size_of(indexed), origin, skipped);
}

template <class Tile, class V, Axis Picked>
TILEGEMM_DEVICE void store_within(const Tile& tile, const Indexed<V, Picked>& to, Coord origin, Coord end) {
  constexpr bool down = Picked == Axis::row;
  // The elements that share an index follow each other, so that it is loaded once.
  constexpr int slab_size = Tile::cols / 2, sharers = down ? slab_size / 2 : 2;
  TILEGEMM_UNROLL
  for (int shared = 0; shared < Tile::size / sharers; ++shared) {
    const int first = down ? shared / 2 * slab_size + shared % 2 * 2 : shared / 2 * 4 + shared % 2;
    const Coord start = origin + Tile::coord(first);
    const int picked = start.row < end.row && start.col < end.col ? pick(to, down ? start.row : start.col) : -1;
    TILEGEMM_UNROLL
    for (int j = 0; j < sharers; ++j) {
      const int i = first + (down ? j / 2 * 4 + j % 2 : 2 * j);
      if (const Coord at = origin + Tile::coord(i); picked >= 0 && at.row < end.row && at.col < end.col)
        arch::store_global(&to.view(down ? picked : at.row, down ? at.col : picked),
                           convert_element<typename V::Element>(tile.get(i)));
    }
  }
}

}  // namespace tilegemm::detail
