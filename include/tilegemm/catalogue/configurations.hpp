// A list of Configs, and what the lists ask about a call's types.
#pragma once

#include <tilegemm/catalogue/gemm_types.hpp>
#include <tilegemm/kernel/gemm_spec.hpp>

namespace tilegemm::detail {

template <class... Configs>
struct Configurations {};

template <class... First, class... Second>
constexpr Configurations<First..., Second...> operator+(Configurations<First...>, Configurations<Second...>) {
  return {};
}

template <bool Wanted, class... Configs>
using OnlyIf = std::conditional_t<Wanted, Configurations<Configs...>, Configurations<>>;

template <class Types>
inline constexpr bool splits_floats = Types::a.is_fp32 || Types::b.is_fp32;

// The K of most tiles: 128 bytes of each line.
template <class Types>
inline constexpr int usual_depth = splits_floats<Types> ? 32 : 128 / Types::b.element_bytes;

template <class Types, bool IsFast>
inline constexpr bool promotes_sums = Types::b.has_side() || (Float8<typename Types::B::Element> && !IsFast);

}  // namespace tilegemm::detail
