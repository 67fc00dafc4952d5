// Compiles the kernels that a call chooses from: those of the plain call, or the one of its Config.
#pragma once

#include <tilegemm/execute/execute.hpp>
#include <tilegemm/execute/hopper_kernels.hpp>
#include <tilegemm/execute/portable_kernels.hpp>

namespace tilegemm::detail {

// Takes the place of a Config, and leaves the choice to the cost model. So does FastAccumulation on its own.
struct Automatic {};

template <class C>
inline constexpr bool is_automatic = std::is_same_v<C, Automatic> || std::is_same_v<C, FastAccumulation>;

template <class C, bool IsFast>
using Accumulating = std::conditional_t<IsFast, WithDefaults<C, FastAccumulation>, C>;

template <class Types, Path Only, bool IsFast, class... Configs>
static Catalogue catalogue_of(Configurations<Configs...>) {
  static constexpr Candidate kernels[]{candidate<Accumulating<Configs, IsFast>, Types, Only>()...};
  return {kernels, sizeof...(Configs), execute < Bits<Types::b.element_bytes>,
          has_fixed_order(Types::a, Axis::row, Types::kind) || Types::b.has_index > };
}

template <class C, class Types>
static Catalogue catalogue([[maybe_unused]] Path path) {
  constexpr bool is_fast = std::is_same_v<C, FastAccumulation>;
  if constexpr (!is_automatic<C>) return catalogue_of<Types, Path::none, false>(Configurations<C>{});
  else if (path == Path::hopper) return catalogue_of<Types, Path::hopper, is_fast>(hopper_kernels<Types, is_fast>());
  else return catalogue_of<Types, Path::portable, is_fast>(portable_kernels<Types, is_fast>());
}

}  // namespace tilegemm::detail
