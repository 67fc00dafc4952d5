// Which kinds of A, B and D go together, with one sentence for each mistake.
#pragma once

#include <tilegemm/host/run.hpp>

namespace tilegemm::detail {

template <class Operand>
inline constexpr bool holds_batch =
    is_batch<std::remove_cvref_t<decltype(first_of(values_of(std::declval<Operand&>())))>>;

template <class D>
constexpr bool is_writable() {
  if constexpr (is_batch<D>) return is_writable<decltype(D::first)>();
  else if constexpr (is_indexed<D>)
    return std::is_same_v<D, IndexedRows<decltype(D::view)>> && is_writable<decltype(D::view)>();
  else if constexpr (is_view<D>) return OutputElement<std::remove_pointer_t<decltype(D::data)>>;
  else return false;
}

template <class Input, class Chain, class... D>
struct OutputsRule
    : std::bool_constant<(is_writable<D>() && ...) && (!(std::is_same_v<typename D::Element, int> || ...) ||
                                                       (Int8<Input> && std::is_same_v<Chain, Identity>))> {
  static constexpr bool writable = (is_writable<D>() && ...);
  static_assert(writable, "tilegemm: D must be __half, __nv_bfloat16, float, FP8 or int, and not const");
  static_assert(!writable || OutputsRule::value,
                "tilegemm: an int D holds the exact sums of 8-bit integers, so it takes no epilogue");
};

template <class A, class B>
constexpr bool pairs_agree() {
  if constexpr (is_pair<A> && is_pair<B>)
    return std::is_same_v<A, SideBySide<decltype(A::first)>> && std::is_same_v<B, Stacked<decltype(B::first)>>;
  else if constexpr (is_pair<B>) return std::is_same_v<B, Gated<decltype(B::first)>>;
  else return !is_pair<A>;
}

// Transposed, indexed rows and int4 weights are of no use to a call.
template <class A, class B>
constexpr bool sides_agree() {
  if constexpr (is_int4<A> || is_indexed<B> || (is_int4<B> && B::order == Order::row_major)) return false;
  else if constexpr (is_indexed<A>) return std::is_same_v<A, IndexedRows<decltype(A::view)>>;
  else return true;
}

template <class A, class B>
struct OperandsRule : std::bool_constant<pairs_agree<A, B>() && sides_agree<ValuesOf<A>, ValuesOf<B>>()> {
  static_assert(pairs_agree<A, B>(),
                "tilegemm: tg::gated takes the place of B; tg::side_by_side for A and tg::stacked for B go together");
  static_assert(!pairs_agree<A, B>() || OperandsRule::value,
                "tilegemm: int4 weights take the place of B, and indexed rows that of A or D");
};

template <Many Kind, class A, class B, bool BatchOfD, bool SingleD>
constexpr bool problems_agree() {
  constexpr bool has_row_blocks = requires { requires A::block_rows != 1; };
  if (Kind == Many::no) return !holds_batch<A> && !holds_batch<B>;
  if (Kind == Many::batch) return BatchOfD;
  if (Kind == Many::row_groups) return !holds_batch<A> && holds_batch<B> && SingleD && !has_row_blocks;
  return !holds_batch<A> && !holds_batch<B> && BatchOfD && !SingleD && !is_pair<B> && !is_int4<B> &&
         !is_indexed<ValuesOf<A>>;
}

template <Many Kind, class A, class B, class... D>
struct ProblemsRule : std::bool_constant<problems_agree<Kind, A, B, (is_batch<D> && ...), (!is_batch<D> && ...)>()> {
  static constexpr bool agree = ProblemsRule::value;
  static_assert(agree || (Kind != Many::no && Kind != Many::batch),
                "tilegemm: where A, B or an output is a batch, every output must be one");
  static_assert(agree || Kind != Many::row_groups,
                "tilegemm: tg::group_rows takes one A, with any scales for single rows, a batch of B, and one D");
  static_assert(agree || Kind != Many::depth_groups,
                "tilegemm: tg::group_cols takes views for A and B, with scales if they like, and a batch of D");
};

template <Many Kind, class A, class B, class End>
struct TypesRule;

// Stops at the first rule that is broken. As a variable template, nvcc would crash while it reports one.
template <Many Kind, class A, class B, class Chain, class... D>
struct TypesRule<Kind, A, B, Ending<Chain, false, D...>>
    : std::conjunction<ElementsRule<typename A::Element, typename B::Element>,
                       OutputsRule<typename A::Element, Chain, D...>, OperandsRule<A, B>, BlocksRule<A, B>,
                       ProblemsRule<Kind, A, B, D...>, ReductionRule<Kind != Many::no, Chain>> {};

}  // namespace tilegemm::detail
