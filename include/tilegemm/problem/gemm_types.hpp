// The types that a call's kernels are compiled for. They follow from the facts that also orient its GemmProblem.
#pragma once

#include <tilegemm/operand/window.hpp>
#include <tilegemm/problem/gemm_problem.hpp>

namespace tilegemm::detail {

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
