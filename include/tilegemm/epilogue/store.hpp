// Stores straight from registers to any view, with no shared memory.
#pragma once

#include <tilegemm/operand/view.hpp>
#include <tilegemm/tile/deal_pairs.hpp>
#include <tilegemm/tile/pending.hpp>
#include <tilegemm/tile/product.hpp>

namespace tilegemm {

namespace detail {

template <class D, int Cols>
inline constexpr bool can_store_chunks = sizeof(typename D::Element) == 2 && D::order == Order::row_major &&
                                         TraitsOf<D>::facts.has_whole_lines && Cols % 32 == 0;

template <class D>
TILEGEMM_DEVICE bool suits_chunks(const D& to, Coord origin, Coord end) {
  if constexpr (!is_view<D>) return suits_chunks(to.view, origin, end);
  else return is_aligned(to.data, chunk_bytes) && (to.ld | origin.col | end.col) % 8 == 0;
}

// Stores 16 bytes from each thread, a quarter as many requests as pairs take.
template <class Tile, class D>
TILEGEMM_DEVICE void store_chunks(const Tile& tile, const D& to, Coord origin, Coord end) {
  using T = typename D::Element;
  const Coord first = origin + Coord{Tile::coord(0).row, lane() % 4 * 8};
  TILEGEMM_UNROLL
  for (int row = 0; row < Tile::rows / 32; ++row) {
    const int start = row / 2 * Tile::cols / 2 + row % 2 * 2, line = first.row + Tile::step_to(start).row;
    T* const elements = line < end.row ? line_of(to, line) : nullptr;
    TILEGEMM_UNROLL
    for (int col = 0; col < Tile::cols; col += 32) {
      const auto pair = [&](int eights) {
        const int i = start + col / 2 + 4 * eights;
        return reinterpret_bits<std::uint32_t>(pack_pair<T>(tile.get(i), tile.get(i + 1)));
      };
      const uint4 chunk = deal_pairs({pair(0), pair(1), pair(2), pair(3)});
      if (elements != nullptr && first.col + col < end.col)
        arch::store_global(reinterpret_cast<uint4*>(elements + first.col + col), chunk);
    }
  }
}

template <class Tile, class T, Order StorageOrder>
TILEGEMM_DEVICE void store_within(const Tile& tile, View<T, StorageOrder> to, Coord origin, Coord end) {
  // On Hopper, wide tiles go through a StagedStore.
  if constexpr (can_store_chunks<View<T, StorageOrder>, Tile::cols>)
    TILEGEMM_IF (!arch::hopper())
      if (suits_chunks(to, origin, end)) return store_chunks(tile, to, origin, end);
  // Nothing hides these instructions at the end of a kernel, so addresses are constant offsets from the first one.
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

}  // namespace detail

/// Writes a register tile to a view. The whole warpgroup calls it.
/// @param tile Its elements are rounded to the view's type.
/// @param to Any view. What overhangs it is dropped.
/// @param origin Where the tile's first element goes, which must not be negative.
template <class From, int Rows, int Cols, OutputElement T, Order StorageOrder>
TILEGEMM_DEVICE void store(const RegisterTile<From, Rows, Cols>& tile, View<T, StorageOrder> to, Coord origin,
                           detail::arch::Site = {}) {
  detail::store_within(tile, to, origin, {static_cast<int>(to.rows), static_cast<int>(to.cols)});
}

/// Writes a product to its place in D. The whole warpgroup calls it.
/// @param product What a Pipeline returned. Its elements are rounded to D's type.
/// @param d Any matrix that gemm() takes as its one output.
template <int Rows, int Cols, class Sum, detail::Storable D>
TILEGEMM_DEVICE void store(const Product<Rows, Cols, 1, Sum>& product, const D& d, detail::arch::Site = {}) {
  using detail::store_within;
  const Coord size = detail::size_of(d);
  store_within(product.values, detail::matrix_of(d, product.origin.matrix), product.origin,
               {detail::smaller(product.extent.row, size.row), detail::smaller(product.extent.col, size.col)});
}

namespace detail {

// Stores a piece in the middle of an epilogue, where no StagedStore can take it.
template <int Cols, class D>
TILEGEMM_DEVICE void store_piece(const Product<slab_rows, Cols>& piece, const D& d) {
  if constexpr (can_store_chunks<D, Cols>) {
    const auto one = matrix_of(d, piece.origin.matrix);
    const Coord size = size_of(d), end{smaller(piece.extent.row, size.row), smaller(piece.extent.col, size.col)};
    if (suits_chunks(one, piece.origin, end)) return store_chunks(piece.values, one, piece.origin, end);
  }
  tilegemm::store(piece, d);
}

}  // namespace detail

/// Only explains the order of the arguments.
template <class D, int Rows, int Cols, int Layers, class Sum, class... Rest>
TILEGEMM_DEVICE void store(const D&, const Product<Rows, Cols, Layers, Sum>&, const Rest&...) {
  static_assert(detail::never<D>, "tilegemm: store() takes the product first, and then D");
}

/// Only explains that an accumulator in flight cannot be stored.
template <class... Groups, class... Destination>
TILEGEMM_DEVICE void store(const Pending<Groups...>&, const Destination&...) {
  detail::reject_access_in_flight<Pending<Groups...>>();
}

/// Only explains the same where the origin is in braces.
template <class... Groups, class Destination>
TILEGEMM_DEVICE void store(const Pending<Groups...>& pending, const Destination& to, Coord) {
  store(pending, to);
}

}  // namespace tilegemm
