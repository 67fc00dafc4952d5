// An A that is cut into groups by offsets on the device.
#pragma once

#include <tilegemm/core/indexed.hpp>

namespace tilegemm {
namespace detail {

// How one launch holds many problems.
enum class Many {
  no,
  batch,
  row_groups,    // Each group of A's rows has its own B.
  depth_groups,  // Each group of K has its own D.
};

template <class Operand, Many Kind>
struct Grouped {
  Operand operand;
  const int* ends;
};

}  // namespace detail

// In place of A, beside a batch of B: the rows from ends[g - 1] to ends[g] are multiplied by B[g]. The first group
// starts at 0, and D's rows after the last are left alone. An end is clamped between the one before it and M.
template <class Operand>
constexpr detail::Grouped<Operand, detail::Many::row_groups> group_rows(const Operand& a, detail::IndexPointer ends) {
  return {a, ends.data};
}

// In place of A, beside a batch of D: D[g] sums over the K from ends[g - 1] to ends[g], clamped likewise.
template <class Operand>
constexpr detail::Grouped<Operand, detail::Many::depth_groups> group_cols(const Operand& a, detail::IndexPointer ends) {
  return {a, ends.data};
}

}  // namespace tilegemm
