// Derives what a Config leaves out, and rejects with one sentence what cannot work.
#pragma once

#include <tilegemm/core/descriptors.hpp>
#include <tilegemm/pipeline/mainloop.hpp>
#include <tilegemm/pipeline/split_sum.hpp>

namespace tilegemm::detail {

inline constexpr int max_shared_bytes = 232448;
inline constexpr int max_parts = 128;

template <class Operand>
inline constexpr bool is_mappable = is_view<Operand> || is_batch<Operand> || is_pair<Operand> || is_int4<Operand>;

template <class A, class B>
constexpr auto demands_of() {
  using T = typename B::Element;
  constexpr bool gathers = !is_mappable<ValuesOf<A>> || !is_mappable<ValuesOf<B>>;
  if constexpr (is_scaled<A> && is_scaled<B>) return Demands<1, true, false, gathers, A::block_rows, B::block_cols>{};
  else if constexpr (is_int4<A>) return Demands<2, false, false, gathers, 0, 0, Int4Block<A::group>::bytes>{};
  else return Demands<sizeof(T), Float8<T>, Int8<T>, gathers>{};
}

// A Config with what its operands demand.
template <class C, class A, class B, class Asked = decltype(demands_of<A, B>())>
using Demanding = std::conditional_t<std::is_same_v<Asked, Demands<>>, C, WithDefaults<C, Asked>>;

// The numbers of a Config, valid or not.
template <class C>
struct Geometry {
  using Asked = Find<C, Tile<0, 0, 0>>;
  using ClusterShape = Find<C, Cluster<1, 1>>;
  using Split = Find<C, SplitK<1>>;
  static constexpr bool splits_k = Lookup<C, Split>::given;
  static constexpr bool has_tile = Lookup<C, Asked>::given;
  static constexpr bool has_producer = std::is_same_v<Find<C, NoProducer>, Producer>;
  static constexpr bool uses_tma = std::is_same_v<Find<C, CpAsync>, Tma>;
  static constexpr bool is_guest = Lookup<C, Guest>::given;

  using Demand = Find<C, Demands<>>;
  static constexpr int element_bytes = Demand::element_bytes;
  static constexpr bool decodes = Demand::packed_bytes > 0;
  static constexpr bool promotes = Demand::is_scaled || (Demand::is_fp8 && !Lookup<C, FastAccumulation>::given);

  static constexpr int natural_warpgroups = Asked::m == 64 ? 1 : has_tile && Asked::m % 192 == 0 ? 3 : 2;
  static constexpr int warpgroups = Find<C, Warpgroups<natural_warpgroups>>::count;
  static constexpr int m = has_tile ? Asked::m : 64 * warpgroups;
  static constexpr int n = has_tile              ? Asked::n
                           : promotes || decodes ? (warpgroups == 3 ? 64 : 128)
                           : warpgroups == 3     ? 192
                                                 : 256;
  static constexpr int k = has_tile ? Asked::k : decodes ? 128 : 128 / element_bytes;
  static constexpr int slabs = m / larger(warpgroups, 1) / slab_rows;

  static constexpr int a_bytes = decodes ? m / slab_rows * Demand::packed_bytes : element_bytes * m * k;
  static constexpr int stage_bytes = larger(round_up(a_bytes, 1024) + round_up(element_bytes * k * n, 1024) +
                                                scale_bytes(m, Demand::a_block, k) + scale_bytes(n, Demand::b_block, k),
                                            1);
  static constexpr int reserved = Find<C, Reserve<0>>::bytes;
  static constexpr int stages_that_fit = larger(smaller((max_shared_bytes - reserved - 1024) / stage_bytes, 63), 0);
  static constexpr int stages = Find<C, Stages<larger(smaller(stages_that_fit, 16), 2)>>::count;

  // What a multiplying thread needs beside its accumulators, found by compiling the whole space of configurations.
  static constexpr int working_registers = !has_producer ? 64 : splits_k && warpgroups == 3 ? 40 : 32;
  static constexpr RegisterSplit registers =
      split_registers(warpgroups, has_producer, !uses_tma || Demand::gathers, is_guest);
  static constexpr int accumulators = m / larger(warpgroups, 1) * n / warpgroup_size;
  static constexpr int free_registers = registers.multiplying - working_registers;

  // What adding up takes: one partial sum or two, and two parts' scales if each column has its own; or a step of
  // decoded weights.
  static constexpr int scale_registers = Demand::b_block == 1 ? n / 2 : 0;
  // Where a step has several parts, ptxas takes registers for more sums, and more scales, than are ever in use.
  static constexpr bool overlaps = slabs * k > promotion_depth
                                       ? scale_registers == 0 && accumulators + 2 * n + 8 <= free_registers
                                       : accumulators + n + scale_registers + 8 <= free_registers;
  static constexpr int loop_registers = decodes ? 32 * slabs : promotes ? (overlaps ? n : n / 2) + scale_registers : 0;
  static constexpr Adding adding = decodes     ? Adding::decoded
                                   : !promotes ? Adding::chained
                                   : overlaps  ? Adding::overlapped
                                               : Adding::promoted;
  static constexpr int accumulators_that_fit = free_registers - loop_registers;
  // ptxas checks each single wgmma against the count at entry, whatever setmaxnreg adds later.
  static constexpr int widest = smaller((registers.at_entry - 26) / 4 * 8, 256);
};

// Each rule is a type, so that the compiler prints its numbers under its sentence.

template <class Descriptor, int Times>
struct DescriptorRule : std::bool_constant<axis_of<Descriptor> != Axis::unknown && Times == 1> {
  static_assert(axis_of<Descriptor> != Axis::unknown,
                "tilegemm: this is not a descriptor; a Config lists Tile, Stages, Warpgroups, Cluster, SplitK, Swap, "
                "CpAsync or Tma, "
                "Producer or NoProducer, Guest, Reserve and FastAccumulation");
  static_assert(axis_of<Descriptor> == Axis::unknown || Times == 1,
                "tilegemm: this Config has two descriptors of one kind; keep one");
};

template <class Descriptor, class... All>
inline constexpr int times_answered = (int{axis_of<Descriptor> == axis_of<All>} + ...);

template <class C>
struct ConfigRule : std::false_type {
  static_assert(never<C>, "tilegemm: a kernel is described by a tg::Config<...> of descriptors");
};

template <class... All>
struct ConfigRule<Config<All...>> : std::conjunction<DescriptorRule<All, times_answered<All, All...>>...> {};

template <int Asked>
struct WarpgroupsRule : std::bool_constant<(Asked >= 1 && Asked <= 3)> {
  static_assert(WarpgroupsRule::value, "tilegemm: 1, 2 or 3 warpgroups can multiply");
};

template <int M, int Warpgroups>
struct RowsRule : std::bool_constant<M == 64 * Warpgroups || M == 128 * Warpgroups> {
  static_assert(RowsRule::value, "tilegemm: the tile's M must be 64 or 128 for each warpgroup");
};

template <int N>
struct WidthRule : std::bool_constant<(N >= 8 && N <= 256 && N % 8 == 0)> {
  static_assert(WidthRule::value, "tilegemm: the tile's N must be a multiple of 8, from 8 to 256");
};

template <int N, bool IsInteger>
struct IntegerWidthRule : std::bool_constant<!IsInteger || is_integer_width(N)> {
  static_assert(IntegerWidthRule::value, "tilegemm: for integers the tile's N must be 8, 24 or a multiple of 16");
};

template <int K, int Multiple>
struct DepthRule : std::bool_constant<(K >= Multiple && K <= 256 && K % Multiple == 0)> {
  static_assert(
      DepthRule::value,
      "tilegemm: the tile's K is at most 256, and a multiple of 32 bytes, or of 128 where FP8 sums are promoted");
};

template <int K, bool Decodes>
struct PackedDepthRule : std::bool_constant<!Decodes || K == 128> {
  static_assert(PackedDepthRule::value, "tilegemm: for int4 weights the tile's K must be 128");
};

template <int M, int N, int K>
struct ClusterRule : std::bool_constant<(M >= 1 && N >= 1 && K >= 1 && M * N * K <= largest_cluster)> {
  static_assert(ClusterRule::value, "tilegemm: a cluster has from 1 to 8 blocks");
};

template <int Blocks, bool UsesTma, bool IsGuest>
struct MulticastRule : std::bool_constant<Blocks == 1 || (UsesTma && !IsGuest)> {
  static_assert(MulticastRule::value, "tilegemm: a cluster shares its loads by tg::Tma, and cannot be a Guest");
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

// Stops at the first rule that is broken.
template <class C, class G = Geometry<C>>
inline constexpr bool obeys_rules = std::conjunction_v<
    ConfigRule<C>, WarpgroupsRule<G::warpgroups>, RowsRule<G::m, G::warpgroups>, WidthRule<G::n>,
    IntegerWidthRule<G::n, G::Demand::is_integer>, PackedDepthRule<G::k, G::decodes>,
    DepthRule<G::k, G::promotes ? promotion_depth : 32 / G::element_bytes>,
    ClusterRule<G::ClusterShape::m, G::ClusterShape::n, G::Split::blocks>,
    SplitRule<G::Split::clusters, G::is_guest && G::splits_k>,
    MulticastRule<G::ClusterShape::size, G::uses_tma, G::is_guest>,
    AccumulatorsRule<G::accumulators, G::accumulators_that_fit>, InstructionRule<G::n, G::widest>,
    EnoughStagesRule<G::stages>, SharedMemoryRule<G::stages, 1LL * G::stages * G::stage_bytes, G::stages_that_fit>,
    PartialSumsRule<
        (G::Split::blocks * G::Split::clusters > 1) ? split_sum_bytes(G::m, G::n, G::warpgroups, G::Split::blocks) : 0,
        1LL * G::stages * G::stage_bytes>>;

// After its one error, a bad Config is replaced with a harmless one, so that no others follow.
template <class C>
using Harmless = Config<Tile<64, 8, 128>, Stages<2>, Find<C, Demands<>>, Find<C, CpAsync>, Find<C, NoProducer>,
                        std::conditional_t<Lookup<C, Guest>::given, Guest, SplitK<1>>>;

template <class C>
using Checked = std::conditional_t<obeys_rules<C>, C, Harmless<C>>;

}  // namespace tilegemm::detail
