// Many matrices that lie anywhere, listed in an array on the device.
#pragma once

#include <tilegemm/matrix/batch.hpp>

namespace tilegemm {
namespace detail {

// Clamps a view that the host could not check to the given size. A malformed one becomes empty.
template <class V>
TILEGEMM_HOST_DEVICE constexpr V within(V view, std::int64_t max_rows, std::int64_t max_cols) {
  const bool is_valid =
      view.data != nullptr && view.rows > 0 && view.cols > 0 && (view.lines() == 1 || view.ld >= view.line_length());
  return is_valid ? V{view.data, smaller(view.rows, max_rows), smaller(view.cols, max_cols), view.ld} : V{};
}

// An `Entry` is a pointer, which takes the place of the data of `shape`. Or it is a whole view, as the caller stated it
// before any transposing, and `shape` bounds its size.
template <class V, class Entry>
struct MatrixList {
  using Element = typename V::Element;
  static constexpr Order order = V::order;

  const Entry* entries = nullptr;
  std::int64_t count = 0;
  V shape;

  TILEGEMM_HOST_DEVICE V operator[](std::int64_t matrix) const {
    if constexpr (!is_view<Entry>) return {entries[matrix], shape.rows, shape.cols, shape.ld};
    else if constexpr (Entry::order == order) return within<V>(entries[matrix], shape.rows, shape.cols);
    else return within<V>(entries[matrix].transposed(), shape.rows, shape.cols);
  }

  TILEGEMM_HOST_DEVICE constexpr MatrixList<Transposed<V>, Entry> transposed() const {
    return {entries, count, shape.transposed()};
  }

  template <class Other, std::enable_if_t<std::is_convertible_v<V, Other>, int> = 0>
  TILEGEMM_HOST_DEVICE constexpr operator MatrixList<Other, Entry>() const {
    return {entries, count, shape};
  }
};

template <class Inner, class Entry, class V>
struct Rebase<MatrixList<Inner, Entry>, V> {
  using type = MatrixList<V, Entry>;
};

template <class V, class Entry>
inline constexpr bool has_many<MatrixList<V, Entry>> = true;

}  // namespace detail

/// What pointer_batch() makes.
/// @tparam V The type of each matrix.
template <class V>
using PointerBatch = detail::MatrixList<V, decltype(V::data)>;

/// What view_list() makes.
/// @tparam V The type of each matrix.
template <class V>
using ViewList = detail::MatrixList<V, V>;

/// Makes a batch of matrices of one shape that lie anywhere, for A, B, D or an epilogue's input.
/// @param shape The order, the sizes and the leading dimension of each. Its data is ignored, and may be null.
/// @param pointers On the device: the first element of each matrix. The host cannot check them.
/// @param count How many matrices there are.
template <class T, Order StorageOrder>
TILEGEMM_HOST_DEVICE constexpr PointerBatch<View<T, StorageOrder>> pointer_batch(View<T, StorageOrder> shape,
                                                                                 detail::NonDeduced<T* const*> pointers,
                                                                                 std::int64_t count) {
  return {pointers, count, shape};
}

/// Makes A, B or D of a call whose problems each have their own M, N and K. All three must be such lists.
/// @param views On the device: a view for each problem. One that is malformed counts as empty.
/// @param count How many problems there are.
/// @param max_rows, max_cols The largest sizes, which guide the choice of a kernel. A larger view is cut off there.
template <class T, Order StorageOrder>
TILEGEMM_HOST_DEVICE constexpr ViewList<View<T, StorageOrder>> view_list(const View<T, StorageOrder>* views,
                                                                         std::int64_t count, std::int64_t max_rows,
                                                                         std::int64_t max_cols) {
  return {views, count, {nullptr, max_rows, max_cols, detail::inner_of(StorageOrder, max_rows, max_cols)}};
}

}  // namespace tilegemm
