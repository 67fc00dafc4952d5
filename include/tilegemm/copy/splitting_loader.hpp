// Fills the planes of a tile: threads load its elements into registers, and split them there.
#pragma once

#include <tilegemm/copy/view_loader.hpp>
#include <tilegemm/tile/planes.hpp>

namespace tilegemm::detail {

// The elements of one chunk of each plane.
template <class T>
struct EightElements {
  static constexpr int per_chunk = chunk_bytes / sizeof(T);

  uint4 chunks[8 / per_chunk];

  TILEGEMM_DEVICE float operator[](int i) const {
    const uint4& chunk = chunks[i / per_chunk];
    const std::uint32_t words[]{chunk.x, chunk.y, chunk.z, chunk.w};
    if constexpr (Float16<T>) return widen_half<T>(words[i / 2], i % 2);
    else return reinterpret_bits<float>(words[i % 4]);
  }

  // Calls store(plane, chunk) for each plane. Only f16 needs the elements to be scaled.
  template <Float16 Plane, int Count, class Store>
  TILEGEMM_DEVICE void split(float scale, const Store& store) const {
    const auto at = [&](int i) { return std::is_same_v<Plane, __half> ? arch::mul_rn((*this)[i], scale) : (*this)[i]; };
    const PlanePairs<Plane, Count> x(at(0), at(1)), y(at(2), at(3)), z(at(4), at(5)), w(at(6), at(7));
    TILEGEMM_UNROLL
    for (int i = 0; i < Count; ++i) store(i, uint4{x.words[i], y.words[i], z.words[i], w.words[i]});
  }

  template <class Tile>
  TILEGEMM_DEVICE void store_planes(std::uint32_t to) const {
    split<typename Tile::Element, Tile::planes>(
        1, [&](int plane, uint4 chunk) { arch::store_shared(to + plane * Tile::Plane::footprint, chunk); });
  }
};

// line_at(number) returns where a line of the matrix starts, or null for zeros. Whatever lies past `size` becomes zero,
// and so do the tile's first `skipped` rows and columns.
template <class T, class Tile, int Threads, class LineAt>
TILEGEMM_DEVICE void split_tile(Destination<Tile, Threads> to, const LineAt& line_at, Coord size, Coord origin,
                                Coord skipped) {
  using Mine = Walk<Tile, Threads>;
  using Eight = EightElements<T>;
  constexpr Order order = Tile::order;
  constexpr int chunks = Mine::passes * Tile::panels;
  const Mine mine(to);
  const int outer = outer_of(order, origin.row, origin.col), inner = inner_of(order, origin.row, origin.col);
  TILEGEMM_NO_UNROLL
  for (int index = 0; index < chunks && mine.has(index / Tile::panels); ++index) {
    const int pass = index / Tile::panels, panel = index % Tile::panels;
    const int line = mine.line + pass * Mine::lines_at_once, place = mine.place + panel * Mine::per_panel;
    const int first = inner_of(order, skipped.row, skipped.col) - place,
              count = inner_of(order, size.row, size.col) - inner - place;
    const bool exists =
        line >= outer_of(order, skipped.row, skipped.col) && outer + line < outer_of(order, size.row, size.col);
    const T* const start = exists && count > 0 ? line_at(outer + line) : nullptr;
    Eight eight{};
    if (start != nullptr) {
      const T* const from = start + inner + place;
      const bool is_whole = first <= 0 && count >= 8 && is_aligned(from, chunk_bytes);
      TILEGEMM_UNROLL
      for (int i = 0; i < 8; i += Eight::per_chunk)
        eight.chunks[i / Eight::per_chunk] = is_whole ? arch::load_global(reinterpret_cast<const uint4*>(from + i))
                                                      : load_chunk(from + i, count - i, first - i);
    }
    eight.template store_planes<Tile>(mine.target(panel, pass));
  }
}

template <class Tile, int Threads, class T, Order StorageOrder>
  requires HasPlanes<Tile>
TILEGEMM_DEVICE void load_tile(Destination<Tile, Threads> to, const View<T, StorageOrder>& view, Coord origin,
                               Coord skipped = {}) {
  using Mine = Walk<Tile, Threads>;
  using Eight = EightElements<std::remove_const_t<T>>;
  constexpr int chunks = Mine::passes * Tile::panels, at_once = chunks % 4 == 0 ? 4 : chunks % 2 == 0 ? 2 : 1;
  const bool is_inside =
      outer_of(StorageOrder, origin.row, origin.col) + Tile::lines <= view.lines() &&
      inner_of(StorageOrder, origin.row, origin.col) + Tile::panels * Mine::per_panel <= view.line_length();
  if (!is_inside || !(skipped == Coord{}) || !has_aligned_lines(view) || !is_aligned(&view[origin], chunk_bytes) ||
      Tile::lines % Mine::lines_at_once != 0) {
    const auto line_at = [&](int line) { return view.data + line * view.ld; };
    return split_tile<std::remove_const_t<T>>(to, line_at, {static_cast<int>(view.rows), static_cast<int>(view.cols)},
                                              origin, skipped);
  }
  // A thread waits for its loads, so it starts as many at once as a producer has registers for.
  const Mine mine(to);
  const T* const from = &view[origin] + mine.line * view.ld + mine.place;
  TILEGEMM_NO_UNROLL
  for (int first = 0; first < chunks; first += at_once) {
    Eight eights[at_once];
    TILEGEMM_UNROLL
    for (int i = 0; i < at_once * 8 / Eight::per_chunk; ++i) {
      const unsigned index = first + i * Eight::per_chunk / 8, part = i % (8 / Eight::per_chunk);
      eights[i * Eight::per_chunk / 8].chunks[part] =
          arch::load_global(reinterpret_cast<const uint4*>(from + index / Tile::panels * Mine::lines_at_once * view.ld +
                                                           index % Tile::panels * Mine::per_panel) +
                            part);
    }
    TILEGEMM_UNROLL
    for (int i = 0; i < at_once; ++i)
      eights[i].template store_planes<Tile>(mine.target((first + i) % Tile::panels, (first + i) / Tile::panels));
  }
}

}  // namespace tilegemm::detail
