// Many matrices of one shape, at equal distances in memory.
#pragma once

#include <cstdint>

#include <tilegemm/core/view.hpp>

namespace tilegemm {

template <class V>
struct Batch {
  using Element = typename V::Element;
  static constexpr Order order = V::order;

  V first;
  std::int64_t count = 0;
  std::int64_t stride = 0;  // Elements from one matrix to the next.

  TILEGEMM_HOST_DEVICE constexpr V operator[](std::int64_t matrix) const {
    return {first.data + matrix * stride, first.rows, first.cols, first.ld};
  }

  TILEGEMM_HOST_DEVICE constexpr Batch<detail::Transposed<V>> transposed() const {
    return {first.transposed(), count, stride};
  }

  template <class Other>
    requires std::is_convertible_v<V, Other>
  TILEGEMM_HOST_DEVICE constexpr operator Batch<Other>() const {
    return {first, count, stride};
  }
};

template <class T, Order StorageOrder>
TILEGEMM_HOST_DEVICE constexpr Batch<View<T, StorageOrder>> batched(View<T, StorageOrder> first, std::int64_t count,
                                                                    std::int64_t stride) {
  return {first, count, stride};
}

// Each matrix starts where the one before would have its next line.
template <class T, Order StorageOrder>
TILEGEMM_HOST_DEVICE constexpr Batch<View<T, StorageOrder>> batched(View<T, StorageOrder> first, std::int64_t count) {
  // Unsigned, so that a view which the call will refuse does not overflow here.
  return {first, count, static_cast<std::int64_t>(static_cast<std::uint64_t>(first.lines()) * first.ld)};
}

namespace detail {

template <class Inner, class V>
struct Rebase<Batch<Inner>, V> {
  using type = Batch<V>;
};

template <class T>
inline constexpr bool is_batch = false;

template <class V>
inline constexpr bool is_batch<Batch<V>> = true;

// One matrix of a batch. Anything else is shared by them all.
template <class Matrices>
TILEGEMM_HOST_DEVICE constexpr auto matrix_of(const Matrices& matrices, [[maybe_unused]] int matrix) {
  if constexpr (is_batch<Matrices>) return matrices[matrix];
  else return matrices;
}

}  // namespace detail
}  // namespace tilegemm
