// Many matrices of one shape, at equal distances in memory.
#pragma once

#include <tilegemm/core/meta.hpp>
#include <tilegemm/core/view.hpp>

namespace tilegemm {

/// A strided batch of matrices, which batched() makes. Host and device code may use it.
/// @tparam V The type of each matrix: a view, or quantized weights.
template <class V>
struct Batch {
  using Element = typename V::Element;
  static constexpr Order order = V::order;

  V first;                  ///< Matrix 0.
  std::int64_t count = 0;   ///< How many matrices there are.
  std::int64_t stride = 0;  ///< Elements from one matrix to the next, or bytes for quantized weights.

  /// One of the matrices.
  /// @param matrix Must be less than `count`, which is not checked.
  TILEGEMM_HOST_DEVICE constexpr V operator[](std::int64_t matrix) const {
    V moved = first;
    if constexpr (detail::is_view<V>) moved.data += matrix * stride;
    else moved.data = static_cast<const char*>(first.data) + matrix * stride;
    return moved;
  }

  /// The same memory, with the rows and columns of each matrix exchanged.
  TILEGEMM_HOST_DEVICE constexpr Batch<detail::Transposed<V>> transposed() const {
    return {first.transposed(), count, stride};
  }

  /// A batch converts to one of const elements.
  template <class Other, std::enable_if_t<std::is_convertible_v<V, Other>, int> = 0>
  TILEGEMM_HOST_DEVICE constexpr operator Batch<Other>() const {
    return {first, count, stride};
  }
};

namespace detail {

// The stride of matrices that follow each other with no gap. It is computed unsigned, so that a view which the call
// will refuse does not overflow here.
TILEGEMM_HOST_DEVICE constexpr std::int64_t packed_stride(std::int64_t lines, std::int64_t ld) {
  return static_cast<std::int64_t>(static_cast<std::uint64_t>(lines) * ld);
}

template <class Inner, class V>
struct Rebase<Batch<Inner>, V> {
  using type = Batch<Rebased<Inner, V>>;
};

template <class T>
inline constexpr bool is_batch = false;

template <class V>
inline constexpr bool is_batch<Batch<V>> = true;

// Whether it has an operator[] that picks one matrix.
template <class T>
inline constexpr bool has_many = is_batch<T>;

// Picks one matrix of a batch. Anything that is not a batch is shared by all of its matrices.
template <class Matrices>
TILEGEMM_HOST_DEVICE constexpr auto matrix_of(const Matrices& matrices, [[maybe_unused]] int matrix) {
  if constexpr (has_many<Matrices>) return matrices[matrix];
  else return matrices;
}

}  // namespace detail

/// Makes a batch, for A, B, D or an epilogue's input. Matrices may interleave, but no two of D may share an element.
/// @param first Matrix 0.
/// @param count How many matrices there are.
/// @param stride Elements from one matrix to the next. With 0 they are all the first.
template <class T, Order StorageOrder>
TILEGEMM_HOST_DEVICE constexpr Batch<View<T, StorageOrder>> batched(View<T, StorageOrder> first, std::int64_t count,
                                                                    std::int64_t stride) {
  return {first, count, stride};
}

/// Makes a batch in which each matrix starts where the one before would have its next line.
/// @param first Matrix 0.
/// @param count How many matrices there are.
template <class T, Order StorageOrder>
TILEGEMM_HOST_DEVICE constexpr Batch<View<T, StorageOrder>> batched(View<T, StorageOrder> first, std::int64_t count) {
  return {first, count, detail::packed_stride(first.lines(), first.ld)};
}

/// Only explains that no batch can be made of this.
template <class Mistake>
TILEGEMM_HOST_DEVICE constexpr Mistake batched(const Mistake& first, std::int64_t /*count*/,
                                               std::int64_t /*stride*/ = 0) {
  static_assert(detail::never<Mistake>,
                "tilegemm: tg::batched takes a view, quantized weights, a pair or a view with scales; any other matrix "
                "is passed as it is, and shared by the whole batch");
  return first;
}

/// Makes a batch of floats an operand, as tf32() does a view.
/// @param batch Matrices of floats.
template <class V>
TILEGEMM_HOST_DEVICE auto tf32(const Batch<V>& batch) {
  return tilegemm::batched(tilegemm::tf32(batch.first), batch.count, batch.stride);
}

}  // namespace tilegemm
