// An A that is cut into groups by offsets on the device, or into chunks that arrive one by one.
#pragma once

#include <tilegemm/matrix/block_scaled.hpp>
#include <tilegemm/matrix/chunks.hpp>
#include <tilegemm/matrix/index_pointer.hpp>
#include <tilegemm/matrix/pair.hpp>

namespace tilegemm {
namespace detail {

// How many problems one launch holds, and how they differ.
enum class GemmKind {
  single,
  batch,
  row_groups,    // Each group of A's rows has its own B.
  depth_groups,  // Each group of K has its own D.
  masked_rows,   // As row_groups, but every group has the same capacity, and may use only its first rows.
  varied,        // Each problem has its own M, N and K.
  chunked,       // One problem, whose rows are awaited and reported in chunks.
};

TILEGEMM_HOST_DEVICE constexpr bool is_one_product(GemmKind kind) {
  return kind == GemmKind::single || kind == GemmKind::chunked;
}

TILEGEMM_HOST_DEVICE constexpr bool has_d_for_each(GemmKind kind) {
  return kind == GemmKind::batch || kind == GemmKind::depth_groups;
}

TILEGEMM_HOST_DEVICE constexpr bool cuts_rows(GemmKind kind) {
  return kind == GemmKind::row_groups || kind == GemmKind::masked_rows;
}

// The list that tells a kernel where each group lies.
struct GroupList {
  IndexPointer entries;            // On the device: where each group ends, or for masked rows how many it has.
  std::int64_t expected_rows = 0;  // The caller's guess of the mean of those counts.
  Chunks chunks = {};
};

template <class Matrix, GemmKind Kind>
struct Grouped {
  Matrix operand;
  GroupList list;

  template <class Other, std::enable_if_t<std::is_convertible_v<Matrix, Other>, int> = 0>
  TILEGEMM_HOST_DEVICE constexpr operator Grouped<Other, Kind>() const {
    return {operand, list};
  }
};

template <class A>
inline constexpr GemmKind grouping_of = GemmKind::single;

template <class Matrix, GemmKind Kind>
inline constexpr GemmKind grouping_of<Grouped<Matrix, Kind>> = Kind;

template <GemmKind Kind, class Matrix>
TILEGEMM_HOST_DEVICE constexpr auto make_groups(const Matrix& a, [[maybe_unused]] GroupList list) {
  static_assert(grouping_of<Matrix> == GemmKind::single, "tilegemm: A is cut into groups once, along M or along K");
  if constexpr (grouping_of<Matrix> == GemmKind::single) return Grouped<Matrix, Kind>{a, list};
  else return a;
}

}  // namespace detail

/// What group_rows() makes.
/// @tparam A The type of the whole A.
template <class A>
using GroupedRows = detail::Grouped<A, detail::GemmKind::row_groups>;

/// What masked_rows() makes.
/// @tparam A The type of the whole A.
template <class A>
using MaskedRows = detail::Grouped<A, detail::GemmKind::masked_rows>;

/// What group_cols() makes.
/// @tparam A The type of the whole A.
template <class A>
using GroupedCols = detail::Grouped<A, detail::GemmKind::depth_groups>;

/// What chunked_rows() makes.
/// @tparam A The type of the whole A.
template <class A>
using ChunkedRows = detail::Grouped<A, detail::GemmKind::chunked>;

/// Cuts A into groups of rows, to go beside a batch of B: the rows from ends[g - 1] to ends[g] are multiplied by B[g].
/// D's rows after the last group are left alone.
/// @param a The whole M x K operand.
/// @param ends An int or int64_t on the device for each matrix of B. The first group starts at 0, and each end is
///   clamped between the one before it and M.
template <class A>
TILEGEMM_HOST_DEVICE constexpr auto group_rows(const A& a, detail::IndexPointer ends) {
  return detail::make_groups<detail::GemmKind::row_groups>(a, {ends});
}

/// Gives each matrix of a batch of B an equal share of A's rows, of which only the first counts[g] are multiplied. The
/// others may hold anything, and those rows of D are left alone.
/// @param a The whole M x K operand. M is the number of matrices times the capacity of each.
/// @param counts An int or int64_t on the device for each matrix of B, which is clamped between 0 and the capacity.
/// @param expected_count A guess of their mean, from 1 on. It only guides the choice of a kernel.
template <class A>
TILEGEMM_HOST_DEVICE constexpr auto masked_rows(const A& a, detail::IndexPointer counts, std::int64_t expected_count) {
  return detail::make_groups<detail::GemmKind::masked_rows>(a, {counts, expected_count});
}

/// Cuts K into groups, to go beside a batch of D: D[g] sums over the K from ends[g - 1] to ends[g].
/// @param a The whole M x K operand.
/// @param ends An int or int64_t on the device for each matrix of D. The first group starts at 0, and each end is
///   clamped between the one before it and K.
template <class A>
TILEGEMM_HOST_DEVICE constexpr auto group_cols(const A& a, detail::IndexPointer ends) {
  return detail::make_groups<detail::GemmKind::depth_groups>(a, {ends});
}

/// Lets one product run while its A is still arriving, and while the finished part of its D is taken away.
/// @param a The whole M x K operand. It is read where it lies, so its lines must start on 16 bytes.
/// @param chunks How many rows a chunk has, which one comes first, and the flags and counters.
template <class A>
TILEGEMM_HOST_DEVICE constexpr auto chunked_rows(const A& a, const Chunks& chunks) {
  return detail::make_groups<detail::GemmKind::chunked>(a, {{}, 0, chunks});
}

/// Makes grouped floats an operand, as tf32() does a view.
/// @param grouped What group_rows() or the like made.
template <class A, detail::GemmKind Kind>
TILEGEMM_HOST_DEVICE auto tf32(const detail::Grouped<A, Kind>& grouped) {
  return detail::make_groups<Kind>(tilegemm::tf32(grouped.operand), grouped.list);
}

/// Gives grouped FP8 values their block scales.
/// @tparam BlockRows, BlockCols As for a view.
/// @param grouped What group_rows() or the like made.
/// @param scales The scales of the whole matrix, whatever its groups are.
template <int BlockRows, int BlockCols, class A, detail::GemmKind Kind, class Scales>
TILEGEMM_HOST_DEVICE auto block_scaled(const detail::Grouped<A, Kind>& grouped, const Scales& scales) {
  return detail::make_groups<Kind>(tilegemm::block_scaled<BlockRows, BlockCols>(grouped.operand, scales), grouped.list);
}

}  // namespace tilegemm
