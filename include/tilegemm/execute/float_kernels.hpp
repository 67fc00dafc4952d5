// The plain call's further kernels for two plain matrices of floats on Hopper: those that take their operands split.
#pragma once

#include <tilegemm/execute/hopper_kernels.hpp>
#include <tilegemm/execute/presplit.hpp>

namespace tilegemm::detail {

// The larger has three sums for each element, which leave no registers to split K.
using LargePresplit = OnPlanes<Large<128, 128, 64>>;
using SmallPresplit = OnPlanes<Flexible<128, 64, 64>>;

template <class Types>
inline constexpr bool can_split_first =
    Types::kind == GemmKind::single && Types::a.is_fp32 && Types::b.is_fp32 && is_view<typename Types::A> &&
    is_view<typename Types::B> && Types::End::facts.segment == 0;

#ifdef TILEGEMM_QUICK_BUILD
template <class Types>
using PresplitKernels = OnlyIf<can_split_first<Types> && Types::End::is_identity, SmallPresplit>;
#else
template <class Types>
using PresplitKernels = OnlyIf<can_split_first<Types>, LargePresplit, SmallPresplit>;
#endif

}  // namespace tilegemm::detail
