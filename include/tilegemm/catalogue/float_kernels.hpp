// The plain call's further kernels for two plain matrices of floats on Hopper: those that take their operands split.
#pragma once

#include <tilegemm/catalogue/hopper_kernels.hpp>
#include <tilegemm/catalogue/route.hpp>
#include <tilegemm/kernel/presplit_gemm.hpp>

namespace tilegemm::detail {

// Takes the place of a Config, which must not Swap.
template <class C>
struct OnPlanes {
  using Inner = C;
};

template <class C>
concept SplitsFirst = std::is_same_v<C, OnPlanes<typename C::Inner>>;

template <class Types, Float16 Plane>
using PlaneTypes = GemmTypes<Presplit<Batch<View<const Plane, Types::a.order>>>,
                             Presplit<Batch<View<const Plane, Types::b.order>>>, typename Types::End, Types::kind>;

// The cost model expects data that allows the fast split.
template <SplitsFirst C, class Types>
constexpr KernelFacts kernel_facts(bool is_flexible) {
  KernelFacts kernel = kernel_facts<typename C::Inner, PlaneTypes<Types, __half>>(is_flexible);
  kernel.passes.splits = true;
  return kernel;
}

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
