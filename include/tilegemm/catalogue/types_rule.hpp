// Which kinds of A, B and D go together in a call, with one sentence for each mistake.
#pragma once

#include <tilegemm/epilogue/bound_epilogue.hpp>
#include <tilegemm/matrix/groups.hpp>
#include <tilegemm/operand/fp32.hpp>

namespace tilegemm::detail {

// The general rule would tell the user to convert weights, which have no element type of their own.
template <class A, class B>
struct ActivationsRule
    : std::bool_constant<!facts_of<B>().is_packed() || Multipliable<typename A::Element, typename B::Element>> {
  static_assert(ActivationsRule::value,
                "tilegemm: beside quantized weights, A must be FP8 or the 16-bit type that their format decodes to");
};

template <class Input, class Step, class... D>
struct OutputsRule {
  static constexpr bool are_outputs = (TraitsOf<D>::is_output && ...);
  static constexpr bool are_writable = ((Storable<D> && TraitsOf<D>::is_writable) && ...);
  static constexpr bool has_ints = (std::is_same_v<typename D::Element, int> || ...);
  static constexpr bool value = are_writable && (!has_ints || (Int8<Input> && std::is_same_v<Step, Identity>));

  static_assert(are_outputs,
                "tilegemm: an output is a view, a batch or the rows that an index picks; it is neither packed nor a "
                "pair, and any scales are for blocks of 1 x 128");
  static_assert(!are_outputs || are_writable,
                "tilegemm: D must be __half, __nv_bfloat16, float, FP8, an 8-bit integer or int, and not const");
  static_assert(!are_writable || value,
                "tilegemm: an int D holds the exact sums of 8-bit integers, so it takes no epilogue");
};

constexpr bool suits_kind(GemmKind kind, OperandFacts a, OperandFacts b, int outputs, int batched_outputs) {
  switch (kind) {
    case GemmKind::single: return !a.is_batch && !b.is_batch;
    case GemmKind::chunked: return !a.is_batch && !b.is_batch && batched_outputs == 0;
    case GemmKind::varied: return true;
    case GemmKind::batch: return batched_outputs == outputs;
    case GemmKind::row_groups:
    case GemmKind::masked_rows:
      return !a.is_batch && b.is_batch && batched_outputs == 0 && a.side_block.row <= 1 && !a.picks(Axis::col);
    case GemmKind::depth_groups:
      return !a.is_batch && !b.is_batch && a.can_cut_k && b.can_cut_k && !a.picks(Axis::row) && outputs > 0 &&
             batched_outputs == outputs;
  }
  return false;
}

template <GemmKind Kind, class A, class B, class... D>
struct KindRule : std::bool_constant<suits_kind(Kind, facts_of<A>(), facts_of<B>(), sizeof...(D),
                                                (0 + ... + facts_of<D>().is_batch))> {
  static constexpr bool suits = KindRule::value;
  static_assert(suits || (Kind != GemmKind::single && Kind != GemmKind::batch),
                "tilegemm: where A, B or an output is a batch, every output must be one");
  static_assert(suits || Kind != GemmKind::chunked,
                "tilegemm: tg::chunked_rows is for one product, and takes no batch");
  static_assert(suits || !cuts_rows(Kind),
                "tilegemm: tg::group_rows takes one A, with any scales for single rows, a batch of B, and one D; so "
                "does tg::masked_rows");
  static_assert(suits || Kind != GemmKind::depth_groups,
                "tilegemm: tg::group_cols takes views for A and B, with scales or an index along K if they like, and a "
                "batch of D");
};

template <GemmKind Kind, class Step, class... Matrices>
struct VariedRule {
  static constexpr int lists = (0 + ... + (facts_of<Matrices>().listing == Listing::views));
  static constexpr bool value = Kind != GemmKind::varied
                                    ? lists == 0
                                    : lists == 3 && sizeof...(Matrices) == 3 && !Step::reduces && segment_of<Step> == 0;
  static_assert(value, "tilegemm: tg::view_list is for A, B and one D together, and for steps on single elements");
};

template <GemmKind Kind, class A, class B, class End>
struct TypesRule;

// Stops at the first rule that is broken. If it were a variable template, nvcc would crash while it reports one.
template <GemmKind Kind, class A, class B, class Step, class... D>
struct TypesRule<Kind, A, B, BoundEpilogue<Step, false, D...>>
    : std::conjunction<ActivationsRule<A, B>, OperandElementsRule<A, B>, OutputsRule<typename A::Element, Step, D...>,
                       typename TraitsOf<A>::template CallRule<A, B>, typename TraitsOf<B>::template CallRule<A, B>,
                       VariedRule<Kind, Step, A, B, D...>, KindRule<Kind, A, B, D...>> {};

}  // namespace tilegemm::detail
