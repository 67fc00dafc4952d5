// Two matrices that act as one operand.
#pragma once

#include <tilegemm/matrix/batch.hpp>

namespace tilegemm {
namespace detail {

enum class Pairing {
  gated,   // The other operand multiplies each of them, and the epilogue gets both products.
  joined,  // The second continues the first along K.
};

// The second matrix follows the first along `Next`. `Part` is a view, a batch, or what a kernel loads one from.
template <Pairing How, Axis Next, class Part>
struct Pair {
  using Element = typename Part::Element;
  static constexpr Order order = Part::order;

  Part first, second;

  TILEGEMM_HOST_DEVICE constexpr auto transposed() const {
    return Pair<How, opposite(Next), Transposed<Part>>{first.transposed(), second.transposed()};
  }
};

template <Pairing How, Axis Next, class Part, class V>
struct Rebase<Pair<How, Next, Part>, V> {
  using type = Pair<How, Next, Rebased<Part, V>>;
};

template <class X>
inline constexpr bool is_pair = false;
template <Pairing How, Axis Next, class Part>
inline constexpr bool is_pair<Pair<How, Next, Part>> = true;

template <Pairing How, class Part>
inline constexpr bool can_pair = is_view<Part>;

template <Pairing How, class V>
inline constexpr bool can_pair<How, Batch<V>> = can_pair<How, V>;

template <Pairing How, Axis Next, class First, class Second>
TILEGEMM_HOST_DEVICE constexpr auto make_pair_of([[maybe_unused]] First first, [[maybe_unused]] Second second) {
  constexpr bool plain = can_pair<How, First> && can_pair<How, Second>;
  static_assert(plain,
                "tilegemm: the two matrices of one operand are views or batches, and only gated ones, or the top one "
                "of a stack, may be quantized; only gated ones may be scaled");
  if constexpr (plain) {
    constexpr bool alike = std::is_same_v<ReadOnly<First>, ReadOnly<Second>>;
    static_assert(alike, "tilegemm: the two matrices of one operand must have the same element type and order");
    if constexpr (alike) return Pair<How, Next, ReadOnly<First>>{first, second};
    else return Pair<How, Next, ReadOnly<First>>{};
  } else if constexpr (can_pair<How, Second>) {
    // A pair stands in, or the other operand or the epilogue would be refused too.
    return Pair<How, Next, ReadOnly<Second>>{};
  } else if constexpr (can_pair<How, First> || has_many<First>) {
    return Pair<How, Next, ReadOnly<First>>{};
  } else {
    return first;
  }
}

}  // namespace detail

/// What gated() makes.
/// @tparam V The view or batch type of each of the two weights.
template <class V>
using Gated = detail::Pair<detail::Pairing::gated, detail::Axis::col, detail::ReadOnly<V>>;

/// What side_by_side() makes.
/// @tparam V The view or batch type of each of the two matrices.
template <class V>
using SideBySide = detail::Pair<detail::Pairing::joined, detail::Axis::col, detail::ReadOnly<V>>;

/// What stacked() makes.
/// @tparam V The view or batch type of each of the two matrices.
template <class V>
using Stacked = detail::Pair<detail::Pairing::joined, detail::Axis::row, detail::ReadOnly<V>>;

/// Makes a B of two weight matrices. The epilogue gets A * gate and A * up for each element, as swiglu takes them.
/// @param gate, up Two K x N views, matrices of quantized weights or batches, of one type and order.
template <class First, class Second>
TILEGEMM_HOST_DEVICE constexpr auto gated(First gate, Second up) {
  return detail::make_pair_of<detail::Pairing::gated, detail::Axis::col>(gate, up);
}

/// Makes the A of a sum of two products: side_by_side(a, a2) times stacked(b, b2) is a * b + a2 * b2.
/// @param left, right Two views, or two batches, of one type and order, each with M rows.
template <class First, class Second>
TILEGEMM_HOST_DEVICE constexpr auto side_by_side(First left, Second right) {
  return detail::make_pair_of<detail::Pairing::joined, detail::Axis::col>(left, right);
}

/// Makes the B that goes with side_by_side().
/// @param top, bottom Two views, or two batches, of one type and order, each with N columns.
template <class First, class Second>
TILEGEMM_HOST_DEVICE constexpr auto stacked(First top, Second bottom) {
  return detail::make_pair_of<detail::Pairing::joined, detail::Axis::row>(top, bottom);
}

/// Makes a batch of each matrix of a pair.
/// @param first The pair of matrix 0.
/// @param count How many pairs there are.
/// @param stride Elements from one matrix to the next, in both.
template <detail::Pairing How, detail::Axis Next, class Part>
TILEGEMM_HOST_DEVICE constexpr auto batched(const detail::Pair<How, Next, Part>& first, std::int64_t count,
                                            std::int64_t stride) {
  // The name is not qualified, so that it also finds the overloads of later headers.
  return detail::make_pair_of<How, Next>(batched(first.first, count, stride), batched(first.second, count, stride));
}

/// Makes a batch of each matrix of a pair, with no gaps between the matrices.
/// @param first The pair of matrix 0.
/// @param count How many pairs there are.
template <detail::Pairing How, detail::Axis Next, class Part>
TILEGEMM_HOST_DEVICE constexpr auto batched(const detail::Pair<How, Next, Part>& first, std::int64_t count) {
  return detail::make_pair_of<How, Next>(batched(first.first, count), batched(first.second, count));
}

/// Makes a pair of matrices of floats an operand, as tf32() does a view.
/// @param pair What gated(), side_by_side() or stacked() made.
template <detail::Pairing How, detail::Axis Next, class Part>
TILEGEMM_HOST_DEVICE auto tf32(const detail::Pair<How, Next, Part>& pair) {
  return detail::make_pair_of<How, Next>(tilegemm::tf32(pair.first), tilegemm::tf32(pair.second));
}

}  // namespace tilegemm
