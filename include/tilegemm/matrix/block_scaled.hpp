// An FP8 operand with a scale for each block of it.
#pragma once

#include <tilegemm/matrix/buffer.hpp>
#include <tilegemm/matrix/indexed_rows.hpp>
#include <tilegemm/matrix/pair.hpp>

namespace tilegemm {
namespace detail {

template <class Values>
inline constexpr bool can_have_scales = is_view<Values> || is_batch<Values>;

template <class V, Axis Picked>
inline constexpr bool can_have_scales<Indexed<V, Picked>> = true;

struct GatedScales {
  Buffer gate, up;

  TILEGEMM_HOST_DEVICE GatedScales transposed() const { return {gate.transposed(), up.transposed()}; }
};

// Scales that are a batch already stay as they are.
TILEGEMM_HOST_DEVICE Buffer batch_of(const Buffer& scales, std::int64_t count) {
  return scales.is_batch ? scales : Buffer(scales.view, count, packed_stride(scales.view.lines(), scales.view.ld));
}

TILEGEMM_HOST_DEVICE GatedScales batch_of(const GatedScales& scales, std::int64_t count) {
  return {batch_of(scales.gate, count), batch_of(scales.up, count)};
}

template <class Values>
using ScalesOf = std::conditional_t<is_pair<Values>, GatedScales, Buffer>;

}  // namespace detail

/// What block_scaled() makes.
/// @tparam Values The type of the FP8 matrix: a view, a Batch, IndexedRows or Gated.
/// @tparam BlockRows, BlockCols The part of that matrix which one scale covers.
template <class Values, int BlockRows, int BlockCols>
struct BlockScaled {
  using Element = typename Values::Element;
  static constexpr Order order = Values::order;

  Values values;
  detail::ScalesOf<Values> scales;  ///< Their order is a value, so that it does not take a kernel of its own.

  /// The same memory, with rows and columns exchanged.
  TILEGEMM_HOST_DEVICE auto transposed() const {
    return BlockScaled<detail::Transposed<Values>, BlockCols, BlockRows>{values.transposed(), scales.transposed()};
  }

  /// It converts to the same with const elements.
  template <class Other, std::enable_if_t<std::is_convertible_v<Values, Other>, int> = 0>
  TILEGEMM_HOST_DEVICE operator BlockScaled<Other, BlockRows, BlockCols>() const {
    return {values, scales};
  }
};

namespace detail {

template <class Values, int BlockRows, int BlockCols, class V>
struct Rebase<BlockScaled<Values, BlockRows, BlockCols>, V> {
  using type = BlockScaled<Rebased<Values, V>, BlockRows, BlockCols>;
};

}  // namespace detail

/// Gives an FP8 matrix a scale for each block. A and B must both have scales, or neither. As D its blocks are 1 x 128,
/// and the call finds the scales and writes them.
/// @tparam BlockRows, BlockCols The part of the stored matrix that one scale covers: 128 along K, and 1 or 128 the
///   other way.
/// @param values A view, a batch or indexed rows of FP8.
/// @param scales A view or a batch of floats that multiply, in any order, with one element for each block.
template <int BlockRows, int BlockCols, class Values, class Scales>
TILEGEMM_HOST_DEVICE auto block_scaled(const Values& values, [[maybe_unused]] const Scales& scales) {
  using namespace detail;
  constexpr bool are_floats = std::is_same_v<ReadOnly<Scales>, View<const float, Scales::order>> ||
                              std::is_same_v<ReadOnly<Scales>, Batch<View<const float, Scales::order>>>;
  constexpr bool is_fp8 = is_float8<typename Values::Element> && can_have_scales<Values>;
  static_assert(is_fp8,
                "tilegemm: block scales are for FP8: a view, a batch or indexed rows; tg::gated takes two with scales");
  static_assert(!is_fp8 || are_floats, "tilegemm: block scales are a view or a batch of floats");
  BlockScaled<Values, BlockRows, BlockCols> scaled{values, {}};
  if constexpr (are_floats && is_fp8) scaled.scales = scales;
  return scaled;
}

/// Picks rows of a matrix with block scales. Each row keeps its own scales.
/// @param scaled What block_scaled() made of a view.
/// @param index, count As for a view.
template <class Values, int BlockRows, int BlockCols>
TILEGEMM_HOST_DEVICE auto indexed_rows(const BlockScaled<Values, BlockRows, BlockCols>& scaled,
                                       detail::IndexPointer index, std::int64_t count) {
  const auto values = tilegemm::indexed_rows(scaled.values, index, count);
  return BlockScaled<std::remove_const_t<decltype(values)>, BlockRows, BlockCols>{values, scaled.scales};
}

/// Makes a B of two weight matrices that each have block scales.
/// @param gate, up What block_scaled() made of two views, or of two batches, with blocks of one shape.
template <class First, class Second, int BlockRows, int BlockCols>
TILEGEMM_HOST_DEVICE auto gated(BlockScaled<First, BlockRows, BlockCols> gate,
                                BlockScaled<Second, BlockRows, BlockCols> up) {
  const auto values = tilegemm::gated(gate.values, up.values);
  using Values = std::remove_const_t<decltype(values)>;
  if constexpr (!detail::is_pair<Values>) return gate;
  else return BlockScaled<Values, BlockRows, BlockCols>{values, {gate.scales, up.scales}};
}

/// Makes a batch of a matrix with block scales. The matrices follow each other with no gap, and so do their scales,
/// unless those are a batch already.
/// @param first What block_scaled() made of matrix 0.
/// @param count How many matrices there are.
template <class Values, int BlockRows, int BlockCols>
TILEGEMM_HOST_DEVICE auto batched(const BlockScaled<Values, BlockRows, BlockCols>& first, std::int64_t count) {
  const auto values = tilegemm::batched(first.values, count);
  return BlockScaled<std::remove_const_t<decltype(values)>, BlockRows, BlockCols>{
      values, detail::batch_of(first.scales, count)};
}

/// Only explains that one stride cannot serve both the values and their scales.
template <class Values, int BlockRows, int BlockCols>
TILEGEMM_HOST_DEVICE auto batched(const BlockScaled<Values, BlockRows, BlockCols>& first, std::int64_t count,
                                  std::int64_t /*stride*/) {
  static_assert(
      detail::never<Values>,
      "tilegemm: values and scales each need a stride of their own; give tg::block_scaled a tg::batched of each");
  return tilegemm::batched(first, count);
}

}  // namespace tilegemm
