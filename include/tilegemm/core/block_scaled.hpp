// An FP8 operand with a scale for each block of it.
#pragma once

#include <tilegemm/core/any_matrix.hpp>

namespace tilegemm {

template <class Values, int BlockRows, int BlockCols>
struct BlockScaled {
  using Element = typename Values::Element;
  static constexpr Order order = Values::order;
  static constexpr int block_rows = BlockRows, block_cols = BlockCols;

  Values values;
  detail::AnyMatrix scales;  // Their order is no reason for another kernel.

  auto transposed() const {
    return BlockScaled<detail::Transposed<Values>, BlockCols, BlockRows>{values.transposed(), scales.transposed()};
  }
};

// `values` is a view, a batch or indexed rows, and `scales` a view or a batch of floats: one for each BlockRows by
// BlockCols of the matrix as it is stored. A block is 128 along K, and 1 or 128 the other way.
template <int BlockRows, int BlockCols, class Values, class Scales>
BlockScaled<Values, BlockRows, BlockCols> block_scaled(const Values& values, const Scales& scales) {
  using namespace detail;
  static_assert(Float8<typename Values::Element> && (is_view<Values> || is_batch<Values> || is_indexed<Values>),
                "tilegemm: block scales are for FP8: a view, a batch or indexed rows");
  static_assert(std::is_same_v<typename Scales::Element, float> && (is_view<Scales> || is_batch<Scales>),
                "tilegemm: block scales are a view or a batch of floats");
  return {values, scales};
}

namespace detail {

// FP8 sums move from the tensor core to fp32 registers after this much of K.
inline constexpr int promotion_depth = 128;

template <class Values, int BlockRows, int BlockCols, class V>
struct Rebase<BlockScaled<Values, BlockRows, BlockCols>, V> {
  using type = BlockScaled<Rebased<Values, V>, BlockRows, BlockCols>;
};

template <class T>
inline constexpr bool is_scaled = false;

template <class Values, int BlockRows, int BlockCols>
inline constexpr bool is_scaled<BlockScaled<Values, BlockRows, BlockCols>> = true;

// Without its scales, if it has any.
template <class Operand>
TILEGEMM_HOST_DEVICE constexpr auto& values_of(Operand& operand) {
  if constexpr (is_scaled<std::remove_const_t<Operand>>) return operand.values;
  else return operand;
}

template <class Operand>
using ValuesOf = std::remove_cvref_t<decltype(values_of(std::declval<Operand&>()))>;

}  // namespace detail
}  // namespace tilegemm
