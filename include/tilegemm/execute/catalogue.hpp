// Compiles the kernels that a call chooses from: those of the plain call, or the one of its Config.
#pragma once

#include <tilegemm/execute/execute.hpp>
#include <tilegemm/execute/float_kernels.hpp>
#include <tilegemm/execute/segment_kernels.hpp>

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
  return {kernels, sizeof...(Configs), execute < Bits<Types::a.element_bytes>, Bits<Types::b.element_bytes>,
          has_fixed_order(Types::a, Axis::row, Types::kind) || Types::b.has_index > };
}

template <class Types, bool IsFast, Path Only>
static constexpr auto kernels_for() {
  constexpr int segment = Types::End::facts.segment;
  // Where no tile holds the segments, every kernel only leaves its sums.
  using Listed = typename Between<Types, false, (segment > 0)>::type;
  if constexpr (segment > 0 && widest_tile_for_segments(Types::a, Types::b, larger(segment, 1)) > 0) {
    if constexpr (Only == Path::hopper) return SegmentKernels<Types>::hopper();
    else return SegmentKernels<Types>::portable();
  } else if constexpr (Only == Path::hopper) {
    return hopper_kernels<Listed, IsFast>() + PresplitKernels<Types>{};
  } else {
    return portable_kernels<Listed, IsFast>();
  }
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
