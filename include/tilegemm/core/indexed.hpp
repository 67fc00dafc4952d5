// A matrix made of another's rows, picked by an index on the device.
#pragma once

#include <cstdint>

#include <tilegemm/core/meta.hpp>
#include <tilegemm/core/view.hpp>

namespace tilegemm {
namespace detail {

// A `const int*`, with a sentence for any other: PyTorch's indices have 64 bits.
struct IndexPointer {
  const int* data = nullptr;

  TILEGEMM_HOST_DEVICE constexpr IndexPointer(const int* indices)  // NOLINT(google-explicit-constructor)
      : data(indices) {}
  template <class T>
  TILEGEMM_HOST_DEVICE constexpr IndexPointer(const T* /*mistake*/) {  // NOLINT(google-explicit-constructor)
    static_assert(never<T>, "tilegemm: indices and the ends of groups are 32-bit ints");
  }
};

// The index runs `Where`: down, it picks rows.
template <class V, Along Where>
struct Indexed {
  using Element = typename V::Element;
  static constexpr Order order = V::order;
  static constexpr bool picks_lines = (Where == Along::down) == (order == Order::row_major);

  V view;
  const int* index = nullptr;
  std::int64_t rows = 0;
  std::int64_t cols = 0;

  TILEGEMM_HOST_DEVICE constexpr Indexed<Transposed<V>, opposite(Where)> transposed() const {
    return {view.transposed(), index, cols, rows};
  }
};

template <class Inner, Along Where, class V>
struct Rebase<Indexed<Inner, Where>, V> {
  using type = Indexed<V, Where>;
};

template <class T>
inline constexpr bool is_indexed = false;

template <class V, Along Where>
inline constexpr bool is_indexed<Indexed<V, Where>> = true;

}  // namespace detail

template <class V>
using IndexedRows = detail::Indexed<V, detail::Along::down>;

// `count` rows, of which row i is the view's row index[i]. As A it gathers, and as D it scatters. An index outside the
// view reads zeros, or writes nothing.
template <class T, Order StorageOrder>
TILEGEMM_HOST_DEVICE constexpr IndexedRows<View<T, StorageOrder>> indexed_rows(View<T, StorageOrder> view,
                                                                               detail::IndexPointer index,
                                                                               std::int64_t count) {
  return {view, index.data, count, view.cols};
}

}  // namespace tilegemm
