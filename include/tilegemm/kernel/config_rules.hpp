// Rejects a Config that cannot work, with one sentence.
#pragma once

#include <tilegemm/kernel/spec.hpp>
#include <tilegemm/pipeline/split_sum.hpp>

namespace tilegemm::detail {

// Each rule is a type, so that the compiler prints its numbers under its sentence.

template <class Descriptor, int Times>
struct DescriptorRule : std::bool_constant<kind_of<Descriptor> != DescriptorKind::unknown && Times == 1> {
  static_assert(kind_of<Descriptor> != DescriptorKind::unknown,
                "tilegemm: this is not a descriptor; a Config lists Tile, MinWidth, Stages, Warpgroups, PingPong, "
                "Cluster, SplitK, Swap, "
                "CpAsync, Realign or Tma, Producer or NoProducer, Guest, Reserve and FastAccumulation");
  static_assert(kind_of<Descriptor> == DescriptorKind::unknown || Times == 1,
                "tilegemm: this Config has two descriptors of one kind; keep one");
};

template <class Descriptor, class... All>
inline constexpr int times_given = (int{kind_of<Descriptor> == kind_of<All>} + ...);

template <class C>
struct ConfigRule : std::false_type {
  static_assert(never<C>, "tilegemm: a kernel is described by a tg::Config<...> of descriptors");
};

template <class... All>
struct ConfigRule<Config<All...>> : std::conjunction<DescriptorRule<All, times_given<All, All...>>...> {};

template <int Asked>
struct WarpgroupsRule : std::bool_constant<(Asked >= 1 && Asked <= 3)> {
  static_assert(WarpgroupsRule::value, "tilegemm: 1, 2 or 3 warpgroups can multiply");
};

template <bool IsPossible>
struct PingPongRule : std::bool_constant<IsPossible> {
  static_assert(IsPossible, "tilegemm: tg::PingPong needs two warpgroups and a tg::Producer, and does not split K");
};

template <bool IsPossible>
struct RealignRule : std::bool_constant<IsPossible> {
  static_assert(
      IsPossible,
      "tilegemm: tg::Realign needs a 16-bit view or batch as A, or with tg::Swap as B, and no floats beside it");
};

template <int M, int Warpgroups>
struct RowsRule : std::bool_constant<M == 64 * Warpgroups || M == 128 * Warpgroups> {
  static_assert(RowsRule::value, "tilegemm: the tile's M must be 64 or 128 for each warpgroup that shares it");
};

template <int N>
struct WidthRule : std::bool_constant<(N >= 8 && N <= 256 && N % 8 == 0)> {
  static_assert(WidthRule::value, "tilegemm: the tile's N must be a multiple of 8, from 8 to 256");
};

template <int MinN, int N, bool IsPossible>
struct MinWidthRule : std::bool_constant<IsPossible && MinN >= 8 && MinN <= N && MinN % 8 == 0> {
  static_assert(IsPossible,
                "tilegemm: tg::MinWidth needs a B that is one view loaded by tg::Tma, and fp32 sums that stay in the "
                "tensor core");
  static_assert(!IsPossible || MinWidthRule::value, "tilegemm: a MinWidth is a multiple of 8, from 8 to the tile's N");
};

template <int N, bool IsInteger>
struct IntegerWidthRule : std::bool_constant<!IsInteger || is_integer_width(N)> {
  static_assert(IntegerWidthRule::value, "tilegemm: for integers the tile's N must be 8, 24 or a multiple of 16");
};

template <int K, int Multiple>
struct DepthRule : std::bool_constant<(K >= Multiple && K <= 256 && K % Multiple == 0)> {
  static_assert(DepthRule::value,
                "tilegemm: the tile's K is at most 256, and a multiple of 32 bytes, of 16 floats, or of 128 where FP8 "
                "sums are promoted");
};

template <int K, int Needed>
struct PackedDepthRule : std::bool_constant<Needed == 0 || K == Needed> {
  static_assert(PackedDepthRule::value, "tilegemm: for packed weights the tile's K must be that of the packing, 128");
};

// The values of one element of D must meet in one thread.
template <int LayersOfA, int M, int Warpgroups, bool IsPacked>
struct LayersRule : std::bool_constant<LayersOfA == 1 || (M == 128 * Warpgroups && (Warpgroups == 1 || IsPacked))> {
  static_assert(LayersRule::value || IsPacked,
                "tilegemm: gated weights with tg::Swap need a tile of 128 rows and Warpgroups<1>");
  static_assert(LayersRule::value || !IsPacked,
                "tilegemm: gated quantized weights need a tile of 128 rows for each warpgroup");
};

template <int M, int N, int K>
struct ClusterRule : std::bool_constant<(M >= 1 && N >= 1 && K >= 1 && M * N * K <= largest_cluster)> {
  static_assert(ClusterRule::value, "tilegemm: a cluster has from 1 to 8 blocks");
};

template <int Blocks, bool UsesTma, bool IsGuest>
struct MulticastRule : std::bool_constant<Blocks == 1 || (UsesTma && !IsGuest)> {
  static_assert(Blocks == 1 || UsesTma, "tilegemm: a cluster shares its loads by tg::Tma");
  static_assert(Blocks == 1 || !UsesTma || !IsGuest, "tilegemm: a Guest has no cluster");
};

template <int PerThread, int Fit>
struct AccumulatorsRule : std::bool_constant<PerThread <= Fit> {
  static_assert(AccumulatorsRule::value,
                "tilegemm: this tile's accumulators do not fit in registers; ask for a smaller tile");
};

template <int N, int Widest>
struct InstructionRule : std::bool_constant<N <= Widest> {
  static_assert(InstructionRule::value,
                "tilegemm: one wgmma this wide does not fit in the registers of so many threads; ask for a smaller N");
};

template <int Asked>
struct EnoughStagesRule : std::bool_constant<(Asked >= 2)> {
  static_assert(EnoughStagesRule::value,
                "tilegemm: too few stages: the mainloop holds one while it waits for the next; ask for at least 2");
};

template <int Asked, long long Bytes, int Fit>
struct SharedMemoryRule : std::bool_constant<Asked <= Fit> {
  static_assert(Asked <= Fit || Fit < 2, "tilegemm: these stages do not fit in shared memory; ask for fewer");
  static_assert(Asked <= Fit || Fit >= 2,
                "tilegemm: not even two stages of this tile fit in shared memory; ask for a smaller tile");
};

template <int Clusters, bool IsGuest>
struct SplitRule : std::bool_constant<(Clusters >= 1 && Clusters <= max_parts && !IsGuest)> {
  static_assert(SplitRule::value, "tilegemm: K is split over 1 to 128 clusters, and not by a Guest");
};

template <long long Needed, long long StageBytes>
struct PartialSumsRule : std::bool_constant<Needed <= StageBytes> {
  static_assert(PartialSumsRule::value,
                "tilegemm: a split K is added up in the stages' memory, and this tile's sums do not fit there; ask for "
                "more stages");
};

template <bool IsPossible, bool HasSixteenBits>
struct InputRule : std::bool_constant<IsPossible && HasSixteenBits> {
  static_assert(HasSixteenBits, "tilegemm: a staged input holds __half or __nv_bfloat16; tg::load reads floats too");
  static_assert(IsPossible || !HasSixteenBits,
                "tilegemm: a staged input needs a Producer, no PingPong, more stages than warpgroups, and room in one "
                "stage for a warpgroup's rows");
};

// Stops at the first rule that is broken.
template <class C, class A, class B>
struct ConfigRules {
  static constexpr KernelSpec spec = spec_of<C, A, B>();
  static constexpr ConfigValues config = spec.config;
  static constexpr Spread spread = config.spread;
  static constexpr bool can_narrow =
      is_view<std::remove_cv_t<B>> && config.uses_tma && spec.mma.narrows && !Int8<typename B::Element>;
  static constexpr long long ring_bytes = 1LL * spec.stages * spec.stage_bytes;

  static constexpr bool value = std::conjunction_v<
      ConfigRule<C>, WarpgroupsRule<spec.warpgroups>,
      PingPongRule<!config.is_ping_pong || (spec.warpgroups == 2 && config.has_producer && !config.splits_k)>,
      RealignRule<!config.realigns || spec.a.is_realigned>, RowsRule<spec.m, spec.tile_warpgroups>, WidthRule<spec.n>,
      MinWidthRule<spec.min_n, spec.n, !spec.has_width() || can_narrow>,
      IntegerWidthRule<spec.n, Int8<typename B::Element>>, PackedDepthRule<spec.k, spec.mma.depth>,
      DepthRule<spec.k, larger(spec.mma.depth_multiple, 32 / spec.b.element_bytes)>,
      LayersRule<spec.a.layers, spec.m, spec.tile_warpgroups, spec.a.is_packed()>,
      ClusterRule<spread.down, spread.across, spread.deep>, SplitRule<spread.parts, config.is_guest && config.splits_k>,
      MulticastRule<spread.down * spread.across, config.uses_tma, config.is_guest>,
      AccumulatorsRule<spec.accumulators, spec.accumulators + spec.spare_registers>,
      InstructionRule<spec.n, spec.widest_n>, EnoughStagesRule<spec.stages>,
      SharedMemoryRule<spec.stages, ring_bytes, spec.stages_that_fit>,
      PartialSumsRule<(spread.slices() > 1) ? split_sum_bytes(spec.m, spec.n, spec.warpgroups, spread.deep) : 0,
                      ring_bytes>>;
};

// After its one error, a bad Config is replaced with one that suits any operands, so that no other errors follow.
template <class C, class A, class B>
using Harmless =
    Config<Tile<64 * TraitsOf<A>::facts.layers, TraitsOf<B>::facts.layers == 1 ? 8 : 128, SplitPair<A, B> ? 32 : 128>,
           Warpgroups<1>, Stages<2>, Find<C, CpAsync>, Find<C, NoProducer>,
           std::conditional_t<Lookup<C, Guest>::given, Guest, SplitK<1>>>;

template <class C, class A, class B>
using Checked = std::conditional_t<ConfigRules<C, A, B>::value, C, Harmless<C, A, B>>;

}  // namespace tilegemm::detail
