// Views of matrices that the caller owns, and coordinates in them.
#pragma once

#include <cstdint>
#include <type_traits>

#include <tilegemm/core/element.hpp>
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

// A coordinate in one matrix of a batch, or with the number of its group.
struct Position : Coord {
  int matrix = 0;

  Position() = default;
  TILEGEMM_HOST_DEVICE constexpr Position(int row, int col, int matrix = 0) : Coord{row, col}, matrix(matrix) {}
  // NOLINTNEXTLINE(google-explicit-constructor)
  TILEGEMM_HOST_DEVICE constexpr Position(Coord at, int matrix = 0) : Coord(at), matrix(matrix) {}

  friend TILEGEMM_HOST_DEVICE constexpr Position operator+(Position a, Coord b) {
    return {a.row + b.row, a.col + b.col, a.matrix};
  }
};

enum class Order { row_major, col_major };

namespace detail {

// A direction in a matrix: across its columns, or down its rows.
enum class Along { across, down };

TILEGEMM_HOST_DEVICE constexpr Along opposite(Along way) { return way == Along::down ? Along::across : Along::down; }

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
    requires(std::is_same_v<U, const T> && !std::is_const_v<T>)
  TILEGEMM_HOST_DEVICE constexpr operator View<U, order>() const {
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

// Floats as an operand, each rounded to 11 significant bits.
template <class T, Order StorageOrder>
  requires std::is_same_v<const T, const float>
TILEGEMM_HOST_DEVICE View<const Tf32, StorageOrder> tf32(View<T, StorageOrder> view) {
  return {reinterpret_cast<const Tf32*>(view.data), view.rows, view.cols, view.ld};
}

namespace detail {

template <class T>
inline constexpr bool is_view = false;

template <class T, Order StorageOrder>
inline constexpr bool is_view<View<T, StorageOrder>> = true;

// An operand is a view inside some wrappers, each of which specializes this to put another view in its place.
template <class Operand, class V>
struct Rebase {
  using type = std::conditional_t<is_view<Operand>, V, Operand>;
};

template <class Operand, class V>
using Rebased = typename Rebase<Operand, V>::type;

template <class Operand>
using ReadOnly = Rebased<Operand, View<const typename Operand::Element, Operand::order>>;

template <class Operand>
using Transposed = decltype(Operand{}.transposed());

// The rows and columns of an operand, or of the first matrix inside it.
template <class Operand>
TILEGEMM_HOST_DEVICE constexpr Coord size_of(const Operand& operand) {
  if constexpr (requires { operand.rows; }) return {static_cast<int>(operand.rows), static_cast<int>(operand.cols)};
  else if constexpr (requires { operand.first; }) return size_of(operand.first);
  else if constexpr (requires { operand.values; }) return size_of(operand.values);
  else return size_of(operand.view);
}

}  // namespace detail
}  // namespace tilegemm
