// The operands as they are multiplied, from those that a call is given.
#pragma once

#include <tilegemm/matrix/groups.hpp>
#include <tilegemm/mma/int4_as_fp8.hpp>
#include <tilegemm/operand/quantized.hpp>
#include <tilegemm/operand/transformed.hpp>

namespace tilegemm::detail {

template <class A>
const auto& ungrouped(const A& a) {
  if constexpr (grouping_of<A> == GemmKind::single) return a;
  else return a.operand;
}

// The type that weights have beside an FP8 A.
template <class B>
struct BesideFp8 {
  using type = B;
};

template <class T>
struct BesideFp8<Quantized<Int4Format<T, promotion_depth>>> {
  using type = Quantized<Int4AsFp8<T>>;
};

template <class Each>
struct BesideFp8<Batch<Each>> {
  using type = Batch<typename BesideFp8<Each>::type>;
};

template <class Part>
struct BesideFp8<Pair<Pairing::gated, Axis::col, Part>> {
  using type = Pair<Pairing::gated, Axis::col, typename BesideFp8<Part>::type>;
};

template <class A, class B>
auto as_multiplied_by(const B& b) {
  using Seen = typename BesideFp8<B>::type;
  if constexpr (Float8<typename A::Element> && Transformable<A> && !std::is_same_v<Seen, B>) {
    Seen seen;
    TraitsOf<Seen>::bind(seen, describe(b));
    return seen;
  } else {
    return b;
  }
}

// Other quantized weights decode to 16 bits, so an FP8 A beside them is widened to their type, which is exact.
template <class B, class A>
auto as_multiplied(const A& a) {
  if constexpr (Float8<typename A::Element> && Transformable<A> && facts_of<B>().is_packed() &&
                Float16<typename B::Element>) {
    using Widened = Transformed<ReadOnly<A>, Identity, typename A::Element, typename B::Element>;
    return Widened{a, typename Widened::Slot(Identity{})};
  } else {
    return a;
  }
}

// `A` is as it was given, and `Left` and `Right` are as they are multiplied.
template <class A, class Left, class Right, class End>
constexpr GemmKind gemm_kind_of() {
  constexpr bool is_grouped = grouping_of<A> != GemmKind::single;
  constexpr bool is_batch = End::outputs > 0 ? End::has_batch : facts_of<Left>().is_batch || facts_of<Right>().is_batch;
  constexpr bool is_varied = facts_of<Left>().listing == Listing::views;
  return is_grouped ? grouping_of<A> : is_varied ? GemmKind::varied : is_batch ? GemmKind::batch : GemmKind::single;
}

}  // namespace tilegemm::detail
