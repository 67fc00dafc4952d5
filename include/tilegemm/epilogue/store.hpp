// Stores straight from registers to any view, with no shared memory.
#pragma once

#include <cstdint>

#include <tilegemm/pipeline/chunk.hpp>
#include <tilegemm/tile/pending.hpp>
#include <tilegemm/tile/product.hpp>

namespace tilegemm {

// Writes the tile, rounded to the view's type, with its first element at `origin`. What overhangs the view is dropped.
template <class From, int Rows, int Cols, OutputElement T, Order StorageOrder>
TILEGEMM_DEVICE void store(const RegisterTile<From, Rows, Cols>& tile, View<T, StorageOrder> to, Coord origin,
                           detail::arch::Site = {}) {
  const auto rest = to.slice(origin.row, origin.col, Rows, Cols);
  const int rows = static_cast<int>(rest.rows), cols = static_cast<int>(rest.cols);
  // A thread holds neighbouring pairs of a row.
  const bool paired =
      StorageOrder == Order::row_major && detail::is_aligned(rest.data, 2 * sizeof(T)) && rest.ld % 2 == 0;
  TILEGEMM_UNROLL
  for (int i = 0; i < tile.size; i += 2) {
    const Coord at = tile.coord(i);
    const float first = to_float(tile.get(i)), second = to_float(tile.get(i + 1));
    if (at.row >= rows || at.col >= cols) continue;
    if (paired && at.col + 1 < cols) {
      if constexpr (std::is_same_v<T, float>)
        detail::arch::store_global(reinterpret_cast<float2*>(&rest[at]), {first, second});
      else detail::arch::store_global(reinterpret_cast<std::uint32_t*>(&rest[at]), detail::pack_pair<T>(first, second));
    } else {
      detail::arch::store_global(&rest[at], from_float<T>(first));
      if (at.col + 1 < cols) detail::arch::store_global(&rest(at.row, at.col + 1), from_float<T>(second));
    }
  }
}

// Writes a product to its place in D.
template <int Rows, int Cols, OutputElement T, Order StorageOrder>
TILEGEMM_DEVICE void store(const Product<Rows, Cols>& product, View<T, StorageOrder> d, detail::arch::Site = {}) {
  store(product.values, d.slice(0, 0, product.extent.row, product.extent.col), product.origin);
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
