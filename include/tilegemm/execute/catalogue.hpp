// Compiles the kernels that a call chooses from: those of the plain call, or the one of its Config.
#pragma once

#include <tilegemm/catalogue/listed.hpp>
#include <tilegemm/execute/execute.hpp>
#include <tilegemm/execute/presplit.hpp>

namespace tilegemm::detail {

template <class Types, Path Only, bool IsFast, class... Configs>
static Catalogue catalogue_of(Configurations<Configs...>) {
  static constexpr Candidate kernels[]{candidate<Accumulating<Configs, IsFast>, Types, Only>()...};
  return {kernels, sizeof...(Configs),
          execute<Bits<Types::a.element_bytes>, Bits<Types::b.element_bytes>, may_transpose<Types>>};
}

template <class C, class Types>
static Catalogue catalogue([[maybe_unused]] Path path) {
  constexpr bool is_fast = std::is_same_v<C, FastAccumulation>;
  if constexpr (!is_automatic<C>) return catalogue_of<Types, Path::none, false>(Configurations<C>{});
  else if (path == Path::hopper)
    return catalogue_of<Types, Path::hopper, is_fast>(kernels_for<Types, is_fast, Path::hopper>());
  else return catalogue_of<Types, Path::portable, is_fast>(kernels_for<Types, is_fast, Path::portable>());
}

}  // namespace tilegemm::detail
