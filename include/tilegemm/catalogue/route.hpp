// What a Config becomes beside a call's types: a GEMM kernel, and the pointwise passes that it needs before and after.
#pragma once

#include <tilegemm/catalogue/gemm_types.hpp>
#include <tilegemm/kernel/gemm_kernel.hpp>
#include <tilegemm/schedule/grouped_split_k.hpp>
#include <tilegemm/schedule/persistent.hpp>
#include <tilegemm/schedule/split_k.hpp>

namespace tilegemm::detail {

struct Passes {
  bool before = false;  // A's function runs first, into a copy. A swapped kernel never has A in registers.
  bool after = false;   // The kernel leaves its sums, and the epilogue runs on those. Its tile holds no whole segments.
  bool splits = false;  // Both operands are floats, which are surveyed and split into planes first.

  constexpr bool any() const { return before || after || splits; }
};

// The widest tile, up to `limit`, that the plain call can have beside these operands with whole segments in it, or 0.
constexpr int widest_tile_for_segments(OperandFacts a, OperandFacts b, int segment, int limit = 256) {
  if (b.is_packed()) return 0;
  const bool has_gated_panels = b.layers > 1 && (b.element_bytes == 2 || b.is_fp32) && b.order == Order::row_major;
  const int unit = common_multiple(segment * b.layers, has_gated_panels ? 128 : 0);
  // Partial sums leave no registers for more than 128 columns, except in the widest tile, which promotes in parts.
  const bool promotes_in_parts = limit == 256 && limit % unit == 0 && b.side_block.col != 1;
  return (a.is_fp32 || b.is_fp32 || (b.element_bytes == 1 && !promotes_in_parts) ? 128 : limit) / unit * unit;
}

// Packed weights are dequantized in registers, so they have to be wgmma's A.
template <class C, class Types>
inline constexpr bool is_swapped = Lookup<C, Swap>::given || Types::b.is_packed();

template <class C, class Types>
using GroupedSchedulerFor = std::conditional_t<
    (Find<C, SplitK<1>>::clusters > 1) || (Lookup<C, SplitK<1>>::given && Lookup<C, ForPortablePath>::given),
    GroupedSplitKScheduler<Types::kind, is_swapped<C, Types>>,
    GroupedScheduler<Types::kind, is_swapped<C, Types>, Lookup<C, SplitK<1>>::given,
                     cuts_rows(Types::kind) && is_swapped<C, Types> && Lookup<C, MinWidth<0>>::given>>;

template <class C, class Types>
using SchedulerFor = std::conditional_t<
    !is_one_product(Types::kind), GroupedSchedulerFor<C, Types>,
    std::conditional_t<Types::kind == GemmKind::chunked, ChunkedScheduler<is_swapped<C, Types>>,
                       std::conditional_t<Lookup<C, SplitK<1>>::given, SplitKScheduler, PersistentScheduler>>>;

template <class C, class Types>
auto gemm_for() {
  using A = typename Types::A;
  using B = typename Types::B;
  using End = typename Types::End;
  if constexpr (!is_swapped<C, Types>) return std::type_identity<Gemm<C, A, B, End, SchedulerFor<C, Types>>>{};
  else
    return std::type_identity<Gemm<C, Transposed<B>, Transposed<A>, typename End::Flipped, SchedulerFor<C, Types>>>{};
}

template <class C, class Types>
using GemmFor = typename decltype(gemm_for<C, Types>())::type;

// The second kernel of a split K has pieces that are too narrow for segments.
template <class TileScheduler, class End>
concept AddsParts = LeavesPartialSums<TileScheduler> && End::facts.segment == 0;

template <class C, class Types>
constexpr Passes passes_for() {
  constexpr int segment = Types::End::facts.segment;
  Passes passes{Types::a.has_function && is_swapped<C, Types>, segment > 0};
  if constexpr (segment > 0 && !is_swapped<C, Types>) {
    constexpr KernelSpec spec = spec_of<C, typename Types::A, typename Types::B>();
    passes.after = spec.n % (segment * spec.b.layers) != 0 || spec.has_width() || spec.config.spread.parts > 1;
  }
  return passes;
}

template <class T, bool IsBatch>
using ScratchMatrix = std::conditional_t<IsBatch, Batch<RowMajor<T>>, RowMajor<T>>;

// The types that the passes leave to the GEMM kernel. Calls that differ only in what a pass does share that kernel.
template <class Types, bool Before, bool After>
struct Between {
  using Element = typename Types::A::Element;
  static constexpr bool copies_batch = Types::kind == GemmKind::batch;
  using Sums = ScratchMatrix<float, has_d_for_each(Types::kind)>;
  using LeavesSums = std::conditional_t<Types::b.layers == 1, BoundEpilogue<Identity, false, Sums>,
                                        BoundEpilogue<Identity, false, Sums, Sums>>;

  using type = GemmTypes<std::conditional_t<Before, ScratchMatrix<const Element, copies_batch>, typename Types::A>,
                         typename Types::B, std::conditional_t<After, LeavesSums, typename Types::End>, Types::kind>;
};

template <class C, class Types>
using KernelTypes = typename Between<Types, passes_for<C, Types>().before, passes_for<C, Types>().after>::type;

template <GemmKind Kind>
using PointwiseScheduler =
    std::conditional_t<is_one_product(Kind), PersistentScheduler,
                       GroupedScheduler<cuts_rows(Kind) ? Kind : GemmKind::batch, false, false, false>>;

// A kernel's numbers without its code, which is all that the cost model needs.
struct KernelFacts : GemmSpec {
  bool swapped;       // It computes the transposed product, so its M counts D's columns.
  bool splits_k;      // Its scheduler can split K.
  bool leaves_parts;  // It can do so over several clusters.
  bool is_flexible;   // It takes any Spread, and not only that of its Config.
  Passes passes = {};
};

template <class C, class Types>
constexpr KernelFacts kernel_facts(bool is_flexible) {
  using Inner = KernelTypes<C, Types>;
  return {GemmFor<C, Inner>::spec,
          is_swapped<C, Inner>,
          SchedulerFor<C, Inner>::splits_k,
          AddsParts<SchedulerFor<C, Inner>, typename Inner::End>,
          is_flexible,
          passes_for<C, Types>()};
}

}  // namespace tilegemm::detail
