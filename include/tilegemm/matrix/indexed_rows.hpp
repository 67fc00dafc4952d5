// A matrix made of another's rows, which an index on the device picks.
#pragma once

#include <tilegemm/core/view.hpp>
#include <tilegemm/matrix/index_pointer.hpp>

namespace tilegemm {
namespace detail {

// The index runs along `Picked`. Users make the form that picks rows, and transposed() the other.
template <class V, Axis Picked>
struct Indexed {
  using Element = typename V::Element;
  static constexpr Order order = V::order;

  V view;
  IndexPointer index = {};
  std::int64_t rows = 0;
  std::int64_t cols = 0;

  TILEGEMM_HOST_DEVICE constexpr Indexed<Transposed<V>, opposite(Picked)> transposed() const {
    return {view.transposed(), index, cols, rows};
  }

  template <class Other, std::enable_if_t<std::is_convertible_v<V, Other>, int> = 0>
  TILEGEMM_HOST_DEVICE constexpr operator Indexed<Other, Picked>() const {
    return {view, index, rows, cols};
  }
};

template <class Inner, Axis Picked, class V>
struct Rebase<Indexed<Inner, Picked>, V> {
  using type = Indexed<V, Picked>;
};

}  // namespace detail

/// What indexed_rows() makes.
/// @tparam V The type of the view whose rows are picked.
template <class V>
using IndexedRows = detail::Indexed<V, detail::Axis::row>;

/// Makes a matrix whose row i is the view's row index[i]. As A it gathers, and as D it scatters. As B, or
/// transposed() as A, it gathers along K, and must then hold floats or 16-bit elements.
/// @param view Where the rows are. A row-major one is the fast one.
/// @param index `count` ints or int64_ts on the device. One that lies outside the view reads zeros, or writes nothing.
/// @param count How many rows the result has.
template <class T, Order StorageOrder>
TILEGEMM_HOST_DEVICE constexpr IndexedRows<View<T, StorageOrder>> indexed_rows(View<T, StorageOrder> view,
                                                                               detail::IndexPointer index,
                                                                               std::int64_t count) {
  return {view, index, count, view.cols};
}

/// Only explains that rows cannot be picked from this.
template <class Mistake>
TILEGEMM_HOST_DEVICE constexpr Mistake indexed_rows(const Mistake& matrix, detail::IndexPointer /*index*/,
                                                    std::int64_t /*count*/) {
  static_assert(detail::never<Mistake>,
                "tilegemm: tg::indexed_rows takes one view, with or without scales; for groups, write "
                "tg::group_rows(tg::indexed_rows(...), ends)");
  return matrix;
}

/// Makes picked rows of floats an operand, as tf32() does a view.
/// @param picked What indexed_rows() made of a view of floats.
template <class V>
TILEGEMM_HOST_DEVICE auto tf32(const IndexedRows<V>& picked) {
  return tilegemm::indexed_rows(tilegemm::tf32(picked.view), picked.index, picked.rows);
}

}  // namespace tilegemm
