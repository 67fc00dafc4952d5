// Stores straight from registers to any view, with no shared memory.
#pragma once

#include <cstdint>

#include <tilegemm/pipeline/chunk.hpp>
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
      const float2 pair{to_float(tile.get(i)), to_float(tile.get(i + 1))};
      if (!inside(at)) continue;
      if constexpr (std::is_same_v<T, float>) arch::store_global(reinterpret_cast<float2*>(&mine[at]), pair);
      else arch::store_global(reinterpret_cast<std::uint32_t*>(&mine[at]), pack_pair<T>(pair.x, pair.y));
    }
  } else {
    TILEGEMM_UNROLL
    for (int i = 0; i < Tile::size; ++i)
      if (const Coord at = Tile::step_to(i); inside(at))
        arch::store_global(&mine[at], from_float<T>(to_float(tile.get(i))));
  }
}

}  // namespace detail

// Writes the tile, rounded to the view's type, with its first element at `origin`, which must not be negative.
// What overhangs the view is dropped.
template <class From, int Rows, int Cols, OutputElement T, Order StorageOrder>
TILEGEMM_DEVICE void store(const RegisterTile<From, Rows, Cols>& tile, View<T, StorageOrder> to, Coord origin,
                           detail::arch::Site = {}) {
  detail::store_within(tile, to, origin, {static_cast<int>(to.rows), static_cast<int>(to.cols)});
}

// Writes a product to its place in D.
template <int Rows, int Cols, OutputElement T, Order StorageOrder>
TILEGEMM_DEVICE void store(const Product<Rows, Cols>& product, View<T, StorageOrder> d, detail::arch::Site = {}) {
  const Coord end{detail::smaller(product.extent.row, static_cast<int>(d.rows)),
                  detail::smaller(product.extent.col, static_cast<int>(d.cols))};
  detail::store_within(product.values, d, product.origin, end);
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
