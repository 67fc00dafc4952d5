// Stores straight from registers to any view, with no shared memory.
#pragma once

#include <cstdint>

#include <tilegemm/pipeline/indexed_loader.hpp>
#include <tilegemm/tile/pending.hpp>
#include <tilegemm/tile/product.hpp>

namespace tilegemm {

namespace detail {

template <class Tile, class T, Order StorageOrder>
TILEGEMM_DEVICE void store_within(const Tile& tile, View<T, StorageOrder> to, Coord origin, Coord end) {
  // This ends a kernel, where each instruction shows. So all is counted from the thread's first element, by constants.
  const Coord first = origin + Tile::coord(0), left{end.row - first.row, end.col - first.col};
  if (left.row <= 0 || left.col <= 0) return;
  const View<T, StorageOrder> mine{&to[first], left.row, left.col, to.ld};
  const auto inside = [&](Coord at) { return at.row < left.row && at.col < left.col; };
  // A thread holds neighbouring pairs of a row.
  if (StorageOrder == Order::row_major && is_aligned(mine.data, 2 * sizeof(T)) && ((to.ld | left.col) & 1) == 0) {
    TILEGEMM_UNROLL
    for (int i = 0; i < Tile::size; i += 2) {
      const Coord at = Tile::step_to(i);
      auto pair = pack_pair<T>(tile.get(i), tile.get(i + 1));
      if (inside(at)) arch::store_global(reinterpret_cast<decltype(pair)*>(&mine[at]), pair);
    }
  } else {
    TILEGEMM_UNROLL
    for (int i = 0; i < Tile::size; ++i)
      if (const Coord at = Tile::step_to(i); inside(at)) arch::store_global(&mine[at], convert_element<T>(tile.get(i)));
  }
}

template <class Tile, class V, Along Where>
TILEGEMM_DEVICE void store_within(const Tile& tile, const Indexed<V, Where>& to, Coord origin, Coord end) {
  constexpr bool down = Where == Along::down;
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

// What a result can be stored to.
template <class D>
concept Storable = (is_view<D> || is_batch<D> || is_indexed<D>) && OutputElement<typename D::Element>;

}  // namespace detail

// Writes the tile, rounded to the view's type, with its first element at `origin`, which must not be negative.
// What overhangs the view is dropped.
template <class From, int Rows, int Cols, OutputElement T, Order StorageOrder>
TILEGEMM_DEVICE void store(const RegisterTile<From, Rows, Cols>& tile, View<T, StorageOrder> to, Coord origin,
                           detail::arch::Site = {}) {
  detail::store_within(tile, to, origin, {static_cast<int>(to.rows), static_cast<int>(to.cols)});
}

// Writes a product to its place in D: a view, a batch or indexed rows.
template <int Rows, int Cols, class Sum, detail::Storable D>
TILEGEMM_DEVICE void store(const Product<Rows, Cols, 1, Sum>& product, const D& d, detail::arch::Site = {}) {
  const Coord size = detail::size_of(d);
  detail::store_within(product.values, detail::matrix_of(d, product.origin.matrix), product.origin,
                       {detail::smaller(product.extent.row, size.row), detail::smaller(product.extent.col, size.col)});
}

template <class... Groups, class... Destination>
TILEGEMM_DEVICE void store(const Pending<Groups...>&, const Destination&...) {
  detail::reject_access_in_flight<Pending<Groups...>>();
}

template <class... Groups, class Destination>
TILEGEMM_DEVICE void store(const Pending<Groups...>& pending, const Destination& to, Coord) {
  store(pending, to);
}

}  // namespace tilegemm
