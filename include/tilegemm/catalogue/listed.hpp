// Which list of Configs the plain call chooses from, beside a call's types.
#pragma once

#include <tilegemm/catalogue/float_kernels.hpp>
#include <tilegemm/catalogue/segment_kernels.hpp>

namespace tilegemm::detail {

// Takes the place of a Config, and leaves the choice to the cost model. So does FastAccumulation on its own.
struct Automatic {};

template <class C>
inline constexpr bool is_automatic = std::is_same_v<C, Automatic> || std::is_same_v<C, FastAccumulation>;

template <class C, bool IsFast>
using Accumulating = std::conditional_t<IsFast, WithDefaults<C, FastAccumulation>, C>;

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

// Whether a copy of an operand may have to be in the other order.
template <class Types>
inline constexpr bool may_transpose = has_fixed_order(Types::a, Axis::row, Types::kind) || Types::b.has_index;

}  // namespace tilegemm::detail
