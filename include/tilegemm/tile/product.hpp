// A finished accumulator that knows where it lies in the matrix product.
#pragma once

#include <tilegemm/tile/row_values.hpp>

namespace tilegemm {
namespace detail {

// The type of the value that an extra argument of transform() supplies for each element.
template <class Other>
struct ValueIn {
  using type = Nothing;
};

template <class T, int Rows, int Cols>
struct ValueIn<RegisterTile<T, Rows, Cols>> {
  using type = T;
};

template <class T, int Rows>
struct ValueIn<RowValues<T, Rows>> {
  using type = T;
};

}  // namespace detail

/// One warpgroup's finished part of A * B, with its place in D. Its functions use D's coordinates and skip elements
/// outside D. Each works on the calling thread's own elements; for_each(), transform() and fold_rows() need one layer.
/// @tparam Rows, Cols The size of the warpgroup's part.
/// @tparam Layers Values for each element: two from gated weights, or as many as an epilogue's function returns.
/// @tparam Sum float, or int for a product of integers.
template <int Rows, int Cols, int Layers = 1, class Sum = float>
struct [[nodiscard]] Product {
  static constexpr int rows = Rows, cols = Cols, layers = Layers;

  /// A value for each of this product's rows, for fold_rows() and transform().
  /// @tparam T The type of a value.
  template <class T>
  using PerRow = RowValues<T, Rows>;

  Accumulator<Rows, Cols * Layers, Sum> values;  ///< The layers, side by side.
  Position origin;                               ///< Where the first element of `values` lies in D.
  Coord extent;                                  ///< D's size: M and N.

  /// Whether a coordinate lies inside D.
  /// @param at In D's coordinates, and not negative.
  TILEGEMM_DEVICE bool contains(Coord at) const { return at.row < extent.row && at.col < extent.col; }

  /// Visits each of this thread's elements that lies inside D.
  /// @param visit Called as `visit(Coord, Sum)` or `visit(Sum)`.
  template <class Visit>
  TILEGEMM_DEVICE void for_each(Visit&& visit, detail::arch::Site = {}) const {
    require_one_layer();
    values.for_each([&](Coord local, Sum value) TILEGEMM_INLINE {
      if (contains(origin + local)) detail::call_at(visit, origin + local, value);
    });
  }

  /// Replaces each of this thread's elements that lies inside D.
  /// @param map Called as `map(Coord, Sum, values of the others...)`, or without the Coord; returns the new element.
  /// @param others Register tiles of this shape, or PerRow values. Each supplies its value at the same place.
  template <class Map, class... Others>
  TILEGEMM_DEVICE void transform(Map&& map, const Others&... others) {
    require_one_layer();
    values.transform(
        [&](Coord local, Sum value, typename detail::ValueIn<Others>::type... other) TILEGEMM_INLINE -> Sum {
          return contains(origin + local) ? detail::mapped_at(map, origin + local, value, other...) : value;
        },
        others...);
  }

  /// Folds this thread's elements inside D into a value for each row, from left to right. RowValues::merge() then
  /// combines the four threads of a row.
  /// @param rows The values so far, which are updated.
  /// @param fold Called as `fold(T, Coord, Sum)` or `fold(T, Sum)`; returns the row's new value.
  template <class T, class Fold>
  TILEGEMM_DEVICE void fold_rows(PerRow<T>& rows, Fold&& fold, detail::arch::Site = {}) const {
    require_one_layer();
    rows.first_row_ = origin.row;
    rows.end_row_ = extent.row;
    values.fold_rows(rows, [&](T so_far, Coord local, Sum value) TILEGEMM_INLINE -> T {
      return contains(origin + local) ? detail::fold_at(fold, so_far, origin + local, value) : so_far;
    });
  }

  /// Returns a copy of one layer.
  /// @param index From 0 to `layers - 1`. Unless it is a constant after unrolling, the product moves to local memory.
  TILEGEMM_DEVICE Product<Rows, Cols, 1, Sum> layer(int index, detail::arch::Site = {}) const {
    Product<Rows, Cols, 1, Sum> one{Accumulator<Rows, Cols, Sum>{detail::Uninitialized{}}, origin, extent};
    TILEGEMM_UNROLL
    for (int i = 0; i < one.values.size; ++i)
      one.values.set(i, values.get((i / (Cols / 2) * Layers + index) * (Cols / 2) + i % (Cols / 2)));
    return one;
  }

 private:
  static TILEGEMM_DEVICE void require_one_layer() {
    static_assert(Layers == 1, "tilegemm: this product has several values for each element; take a layer() of it");
  }
};

namespace detail {

// A product whose extent may end inside D. It is a separate type, so that a store which ignores the extent can reject
// it.
template <class Whole>
struct [[nodiscard]] NarrowedProduct : Whole {};

// Returns `Width` columns of a product of one slab, from column `first` on, with all of their layers.
template <int Width, int Cols, int Layers>
TILEGEMM_DEVICE Product<slab_rows, Width, Layers> columns_of(const Product<slab_rows, Cols, Layers>& whole, int first) {
  Product<slab_rows, Width, Layers> part{{}, whole.origin + Coord{0, first}, whole.extent};
  TILEGEMM_UNROLL
  for (int i = 0; i < part.values.size; ++i)
    part.values.set(i, whole.values.get((i / (Width / 2) * Cols + first) / 2 + i % (Width / 2)));
  return part;
}

// The inverse of columns_of().
template <int Width, int Cols, int Layers>
TILEGEMM_DEVICE void set_columns(Product<slab_rows, Cols, Layers>& whole, int first,
                                 const Product<slab_rows, Width, Layers>& part) {
  TILEGEMM_UNROLL
  for (int i = 0; i < part.values.size; ++i)
    whole.values.set((i / (Width / 2) * Cols + first) / 2 + i % (Width / 2), part.values.get(i));
}

// How many of a product's columns, in whole eights, lie inside its extent.
template <class Whole>
TILEGEMM_DEVICE int columns_inside(const Whole& product) {
  return round_up(larger(product.extent.col - product.origin.col, 0), 8);
}

}  // namespace detail
}  // namespace tilegemm
