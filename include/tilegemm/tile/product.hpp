// A finished accumulator that knows where it lies in the matrix product.
#pragma once

#include <tilegemm/tile/row_values.hpp>

namespace tilegemm {

// One warpgroup's part of A * B. Its functions speak in the product's coordinates and skip what overhangs its edges.
template <int Rows, int Cols>
struct [[nodiscard]] Product {
  template <class T>
  using PerRow = RowValues<T, Rows>;

  Accumulator<Rows, Cols> values;
  Coord origin;  // Of `values`.
  Coord extent;  // M and N.

  TILEGEMM_DEVICE bool contains(Coord at) const { return at.row < extent.row && at.col < extent.col; }

  // Calls visit(Coord, float) on each of this thread's elements.
  template <class Visit>
  TILEGEMM_DEVICE void for_each(Visit&& visit, detail::arch::Site = {}) const {
    values.for_each([&](Coord local, float value) {
      if (contains(origin + local)) visit(origin + local, value);
    });
  }

  // Replaces each of this thread's elements with map(Coord, float).
  template <class Map>
  TILEGEMM_DEVICE void transform(Map&& map, detail::arch::Site = {}) {
    values.transform([&](Coord local, float value) -> float {
      return contains(origin + local) ? map(origin + local, value) : value;
    });
  }

  // Replaces each row's value with fold(value, Coord, float) for each of this thread's elements, from left to right.
  template <class T, class Fold>
  TILEGEMM_DEVICE void fold_rows(PerRow<T>& rows, Fold&& fold, detail::arch::Site = {}) const {
    rows.first_row_ = origin.row;
    rows.end_row_ = extent.row;
    TILEGEMM_UNROLL
    for (int i = 0; i < values.size; ++i) {
      T& value = rows.values_[i / (Cols / 2) * 2 + i / 2 % 2];
      if (const Coord at = origin + values.coord(i); contains(at)) value = fold(value, at, values.get(i));
    }
  }
};

}  // namespace tilegemm
