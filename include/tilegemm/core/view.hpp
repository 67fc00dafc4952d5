// Views of matrices that the caller owns, and coordinates in them.
#pragma once

#include <cstdint>
#include <type_traits>

#include <tilegemm/core/math.hpp>

namespace tilegemm {

// The most rows or columns a matrix may have. TMA's coordinates are signed 32-bit, and tiles overhang the edge.
inline constexpr std::int64_t max_extent = (std::int64_t{1} << 31) - 4096;

struct Coord {
  int row = 0;
  int col = 0;

  friend TILEGEMM_HOST_DEVICE constexpr Coord operator+(Coord a, Coord b) { return {a.row + b.row, a.col + b.col}; }
  friend TILEGEMM_HOST_DEVICE constexpr bool operator==(Coord a, Coord b) { return a.row == b.row && a.col == b.col; }
};

enum class Order { row_major, col_major };

namespace detail {

TILEGEMM_HOST_DEVICE constexpr Order opposite(Order order) {
  return order == Order::row_major ? Order::col_major : Order::row_major;
}

// A matrix is stored as lines, which are its rows or its columns. `outer` counts lines and `inner` runs along one.
template <class T>
TILEGEMM_HOST_DEVICE constexpr T outer_of(Order order, T row, T col) {
  return order == Order::row_major ? row : col;
}

template <class T>
TILEGEMM_HOST_DEVICE constexpr T inner_of(Order order, T row, T col) {
  return order == Order::row_major ? col : row;
}

}  // namespace detail

template <class T, Order StorageOrder>
struct View {
  using Element = std::remove_const_t<T>;
  static constexpr Order order = StorageOrder;

  T* data = nullptr;
  std::int64_t rows = 0;
  std::int64_t cols = 0;
  std::int64_t ld = 0;  // The leading dimension: elements from one line to the next.

  TILEGEMM_HOST_DEVICE constexpr std::int64_t lines() const { return detail::outer_of(order, rows, cols); }
  TILEGEMM_HOST_DEVICE constexpr std::int64_t line_length() const { return detail::inner_of(order, rows, cols); }

  TILEGEMM_HOST_DEVICE constexpr T& operator()(std::int64_t row, std::int64_t col) const {
    return data[detail::outer_of(order, row, col) * ld + detail::inner_of(order, row, col)];
  }
  TILEGEMM_HOST_DEVICE constexpr T& operator[](Coord at) const { return (*this)(at.row, at.col); }

  TILEGEMM_HOST_DEVICE constexpr bool contains(Coord at) const {
    return at.row >= 0 && at.row < rows && at.col >= 0 && at.col < cols;
  }

  TILEGEMM_HOST_DEVICE constexpr View<T, detail::opposite(order)> transposed() const { return {data, cols, rows, ld}; }

  // The `height` by `width` elements from (row, col) on, cut off where this view ends.
  // A negative argument gives a view of negative size, which every call refuses.
  TILEGEMM_HOST_DEVICE constexpr View slice(std::int64_t row, std::int64_t col, std::int64_t height,
                                            std::int64_t width) const {
    const View part{data, clip(row, height, rows), clip(col, width, cols), ld};
    return part.rows > 0 && part.cols > 0 ? View{&(*this)(row, col), part.rows, part.cols, ld} : part;
  }

  template <class U>
  requires(std::is_same_v<U, const T> && !std::is_const_v<T>) TILEGEMM_HOST_DEVICE constexpr operator View<U, order>()
      const {
    return {data, rows, cols, ld};
  }

 private:
  static TILEGEMM_HOST_DEVICE constexpr std::int64_t clip(std::int64_t first, std::int64_t count, std::int64_t size) {
    return first < 0 ? first : size < 0 ? size : detail::smaller(count, detail::larger(size - first, 0));
  }
};

template <class T>
using RowMajor = View<T, Order::row_major>;

template <class T>
using ColMajor = View<T, Order::col_major>;

template <class T>
TILEGEMM_HOST_DEVICE constexpr RowMajor<T> row_major(T* data, std::int64_t rows, std::int64_t cols, std::int64_t ld) {
  return {data, rows, cols, ld};
}

template <class T>
TILEGEMM_HOST_DEVICE constexpr RowMajor<T> row_major(T* data, std::int64_t rows, std::int64_t cols) {
  return {data, rows, cols, cols};
}

template <class T>
TILEGEMM_HOST_DEVICE constexpr ColMajor<T> col_major(T* data, std::int64_t rows, std::int64_t cols, std::int64_t ld) {
  return {data, rows, cols, ld};
}

template <class T>
TILEGEMM_HOST_DEVICE constexpr ColMajor<T> col_major(T* data, std::int64_t rows, std::int64_t cols) {
  return {data, rows, cols, rows};
}

namespace detail {

template <class T>
inline constexpr bool is_view = false;

template <class T, Order StorageOrder>
inline constexpr bool is_view<View<T, StorageOrder>> = true;

template <class V>
using ReadOnly = View<const typename V::Element, V::order>;

}  // namespace detail
}  // namespace tilegemm
