// Two matrices that act as one operand.
#pragma once

#include <tilegemm/core/batch.hpp>

namespace tilegemm {
namespace detail {

enum class Pairing {
  gated,   // Each is multiplied by the other operand, and the epilogue gets both products.
  joined,  // The second continues the first along K.
};

// `Where` the second lies from the first. `Part` is a view, a batch, or what a kernel loads one from.
template <Pairing How, Along Where, class Part>
struct Pair {
  using Element = typename Part::Element;
  static constexpr Order order = Part::order;

  Part first, second;

  TILEGEMM_HOST_DEVICE constexpr auto transposed() const {
    return Pair<How, opposite(Where), Transposed<Part>>{first.transposed(), second.transposed()};
  }
};

template <Pairing How, Along Where, class Part, class V>
struct Rebase<Pair<How, Where, Part>, V> {
  using type = Pair<How, Where, Rebased<Part, V>>;
};

template <class T>
inline constexpr bool is_pair = false;

template <Pairing How, Along Where, class Part>
inline constexpr bool is_pair<Pair<How, Where, Part>> = true;

template <class T>
inline constexpr bool is_gated = false;

template <Along Where, class Part>
inline constexpr bool is_gated<Pair<Pairing::gated, Where, Part>> = true;

template <class T>
inline constexpr bool is_joined = is_pair<T> && !is_gated<T>;

// Of a pair, or else the operand itself.
template <class Operand>
TILEGEMM_HOST_DEVICE constexpr auto& first_of(Operand& operand) {
  if constexpr (is_pair<std::remove_const_t<Operand>>) return operand.first;
  else return operand;
}

template <Pairing How, Along Where, class First, class Second>
TILEGEMM_HOST_DEVICE constexpr Pair<How, Where, ReadOnly<First>> pair_up(First first, Second second) {
  constexpr bool plain = is_view<First> || is_batch<First>, alike = std::is_same_v<ReadOnly<First>, ReadOnly<Second>>;
  static_assert(plain, "tilegemm: the two matrices of one operand are views or batches");
  static_assert(!plain || alike, "tilegemm: the two matrices of one operand must have the same element type and order");
  if constexpr (plain && alike) return {first, second};
  else return {};
}

}  // namespace detail

template <class V>
using Gated = detail::Pair<detail::Pairing::gated, detail::Along::across, detail::ReadOnly<V>>;

template <class V>
using SideBySide = detail::Pair<detail::Pairing::joined, detail::Along::across, detail::ReadOnly<V>>;

template <class V>
using Stacked = detail::Pair<detail::Pairing::joined, detail::Along::down, detail::ReadOnly<V>>;

// In place of B: two K x N matrices. The epilogue gets A * gate and A * up for each element.
template <class First, class Second>
TILEGEMM_HOST_DEVICE constexpr Gated<First> gated(First gate, Second up) {
  return detail::pair_up<detail::Pairing::gated, detail::Along::across>(gate, up);
}

// side_by_side(a, a2) times stacked(b, b2) is a * b + a2 * b2, in one accumulation.
template <class First, class Second>
TILEGEMM_HOST_DEVICE constexpr SideBySide<First> side_by_side(First left, Second right) {
  return detail::pair_up<detail::Pairing::joined, detail::Along::across>(left, right);
}

template <class First, class Second>
TILEGEMM_HOST_DEVICE constexpr Stacked<First> stacked(First top, Second bottom) {
  return detail::pair_up<detail::Pairing::joined, detail::Along::down>(top, bottom);
}

}  // namespace tilegemm
