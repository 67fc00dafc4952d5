// The types that a call's kernels are compiled for. They follow from the facts that also orient its GemmProblem.
#pragma once

#include <tilegemm/matrix/groups.hpp>
#include <tilegemm/operand/window.hpp>

namespace tilegemm::detail {

// Whether an operand is loaded in one order, whatever its own is. wgmma transposes only 16-bit elements, which floats
// are split into, and whatever is gathered, or cut into groups of rows, must be a line. `side` is the axis that is not
// K.
constexpr bool has_fixed_order(OperandFacts operand, Axis side, GemmKind kind) {
  // A list cannot be copied.
  if (operand.is_listed()) return false;
  return (operand.element_bytes != 2 && !operand.is_fp32) || operand.has_index ||
         (side == Axis::row && cuts_rows(kind));
}

constexpr Order loaded_order(OperandFacts operand, Axis side, GemmKind kind) {
  if (!has_fixed_order(operand, side, kind)) return operand.order;
  return (operand.has_index ? operand.index_axis : side) == Axis::row ? Order::row_major : Order::col_major;
}

// Where the operands allow it, a column-major D is computed as the transposed problem, and needs no kernels of its own.
// The `segment` of an epilogue would not lie along the rows then.
constexpr bool is_solved_transposed(GemmKind kind, OperandFacts a, OperandFacts b, OperandFacts d, int segment) {
  return kind == GemmKind::single && segment == 0 && d.order == Order::col_major && a.transposes_freely &&
         b.transposes_freely && d.transposes_freely;
}

template <class OperandA, class OperandB, class BoundEnd, GemmKind Kind>
struct GemmTypes {
  using A = OperandA;
  using B = OperandB;
  using End = BoundEnd;
  static constexpr GemmKind kind = Kind;
  static constexpr OperandFacts a = facts_of<A>(), b = facts_of<B>();
};

// An operand as a kernel loads it, once it has been repacked if need be.
template <class X, Axis Side, GemmKind Kind,
          class V = View<const typename X::Element, loaded_order(facts_of<X>(), Side, Kind)>>
using Loaded = Rebased<X, std::conditional_t<Kind == GemmKind::depth_groups, Window<V>, V>>;

template <class A, class B, class End, GemmKind Kind>
constexpr auto gemm_types() {
  using Left = Loaded<A, Axis::row, Kind>;
  using Right = Loaded<B, Axis::col, Kind>;
  if constexpr (is_solved_transposed(Kind, facts_of<A>(), facts_of<B>(), facts_of<typename End::First>(),
                                     End::facts.segment))
    return GemmTypes<Transposed<Right>, Transposed<Left>, typename End::Flipped, Kind>{};
  else return GemmTypes<Left, Right, End, Kind>{};
}

}  // namespace tilegemm::detail
