// The descriptors that a kernel is composed from, and the Config that lists them.
#pragma once

#include <tilegemm/core/std.hpp>

namespace tilegemm {
namespace detail {

// What a descriptor decides. A Config may have one descriptor of each kind.
enum class DescriptorKind {
  unknown,
  tile,
  width,
  stages,
  warpgroups,
  cluster,
  loader,
  producer,
  guest,
  reserve,
  split,
  swap,
  accumulation,
  ping_pong,
  thread_copies,
  commit_groups,
  turns,
  cropping,
  sharing,
  path
};

inline constexpr int largest_cluster = 8;

}  // namespace detail

/// The part of the product that a block computes.
/// @tparam M Its rows: 64 or 128 for each warpgroup.
/// @tparam N Its columns: a multiple of 8, up to 256.
/// @tparam K The depth of one step of the mainloop, in elements: a multiple of 32 bytes, up to 256.
template <int M, int N, int K>
struct Tile {
  static constexpr auto kind = detail::DescriptorKind::tile;
  static constexpr int m = M, n = N, k = K;
};

/// Leaves the tile's width to the launch: any multiple of 8 from this one up to the Tile's N. One kernel can then fill
/// the SMs on many shapes. It needs a B that is one view loaded by Tma, and fp32 sums that stay in the tensor core.
/// @tparam N The narrowest width. Each further one adds a little code.
template <int N>
struct MinWidth {
  static constexpr auto kind = detail::DescriptorKind::width;
  static constexpr int n = N;
};

/// How many steps of K shared memory holds at once.
/// @tparam Count From 2 to what fits.
template <int Count>
struct Stages {
  static constexpr auto kind = detail::DescriptorKind::stages;
  static constexpr int count = Count;
};

/// How many consumer warpgroups multiply. They share the tile's rows equally.
/// @tparam Count From 1 to 3, not counting a Producer.
template <int Count>
struct Warpgroups {
  static constexpr auto kind = detail::DescriptorKind::warpgroups;
  static constexpr int count = Count;
};

/// Two consumer warpgroups take whole tiles in turn, so that one multiplies while the other runs its epilogue and
/// stores. The tile's M is then 64 or 128. It needs a Producer, and no SplitK.
struct PingPong {
  static constexpr auto kind = detail::DescriptorKind::ping_pong;
};

/// A cluster of blocks that take neighbouring tiles, and load what those share only once, by TMA multicast.
/// @tparam M Blocks along the grid's x, whose tiles lie below each other and share their B.
/// @tparam N Blocks along the grid's y, whose tiles lie side by side and share their A.
template <int M, int N = 1>
struct Cluster {
  static constexpr auto kind = detail::DescriptorKind::cluster;
  static constexpr int m = M, n = N, size = M * N;
};

/// Splits each tile's K among blocks. The partial sums keep the accumulator's type, and are added in a fixed order.
/// @tparam Blocks Blocks of one cluster, which add their sums through distributed shared memory.
/// @tparam Clusters How many such clusters share the tile, up to 128. A second kernel adds their sums.
template <int Blocks, int Clusters = 1>
struct SplitK {
  static constexpr auto kind = detail::DescriptorKind::split;
  static constexpr int blocks = Blocks, clusters = Clusters;
};

/// Makes gemm() compute the transposed product, so that the tile's N, which goes down to 8, covers a short M.
struct Swap {
  static constexpr auto kind = detail::DescriptorKind::swap;
};

/// Threads load the operands with cp.async, from views of any alignment.
struct CpAsync {
  static constexpr auto kind = detail::DescriptorKind::loader;
};

/// The tensor memory accelerator loads the operands. A kernel of your own takes sources that prepare() has filled.
struct Tma {
  static constexpr auto kind = detail::DescriptorKind::loader;
};

/// Like CpAsync, but a 16-bit A whose lines do not start on 16 bytes is loaded at full speed, and gemm() does not copy
/// it first. With Swap that holds for B. Its elements pass through registers, so it suits a product that is bound by
/// memory.
struct Realign {
  static constexpr auto kind = detail::DescriptorKind::loader;
};

/// One more warpgroup does all the loading, and gives its spare registers to the consumers.
struct Producer {
  static constexpr auto kind = detail::DescriptorKind::producer;
};

/// There is no producer warpgroup: the threads that multiply also load.
struct NoProducer {
  static constexpr auto kind = detail::DescriptorKind::producer;
};

/// The pipeline shares its block with other warps, and leaves them and their registers alone. It needs a Seat.
struct Guest {
  static constexpr auto kind = detail::DescriptorKind::guest;
};

/// Shared memory that a derived number of stages must leave for the rest of the kernel.
/// @tparam Bytes How much to leave.
template <int Bytes>
struct Reserve {
  static constexpr auto kind = detail::DescriptorKind::reserve;
  static constexpr int bytes = Bytes;
};

/// Leaves FP8 sums in the tensor core, which keeps only some 14 bits of them. It is faster, and far off for a long K.
struct FastAccumulation {
  static constexpr auto kind = detail::DescriptorKind::accumulation;
};

/// Describes a kernel. Whatever is left out is derived, and a combination that cannot work is a compile error.
/// @tparam Descriptors Tile, Stages, Warpgroups and the others, in any order, and at most one of each kind.
template <class... Descriptors>
struct Config {};

namespace detail {

// A Pipeline adds this to its crew's Config to say what threads must copy, even if TMA loads the rest.
template <bool Values = false, bool SideTiles = false>
struct ThreadCopies {
  static constexpr auto kind = DescriptorKind::thread_copies;
  static constexpr bool values = Values, side_tiles = SideTiles;
};

// A Pipeline adds this to its crew's Config where its producer is to wait for its own copies on Hopper.
template <bool Wanted = false>
struct CommitsGroups {
  static constexpr auto kind = DescriptorKind::commit_groups;
  static constexpr bool value = Wanted;
};

// A Pipeline adds this to its crew's Config for PingPong. A bare Ring ignores PingPong, since it cannot enforce the
// turns.
template <bool Wanted = false>
struct TakesTurns {
  static constexpr auto kind = DescriptorKind::turns;
  static constexpr bool value = Wanted;
};

// The GEMM kernel adds this where each work tile has a width of its own, so that a MinWidth is not set at launch.
template <bool Wanted = false>
struct CropsTiles {
  static constexpr auto kind = DescriptorKind::cropping;
  static constexpr bool value = Wanted;
};

// Marks a kernel of two consumer warpgroups that runs two blocks on an SM, and so does not use setmaxnreg.
struct SharesSm {
  static constexpr auto kind = DescriptorKind::sharing;
};

// Marks the plain call's kernels for the portable path, which has no setmaxnreg and stores without shared memory.
struct ForPortablePath {
  static constexpr auto kind = DescriptorKind::path;
};

template <class Descriptor>
inline constexpr DescriptorKind kind_of = DescriptorKind::unknown;

template <class Descriptor>
  requires std::is_same_v<decltype(Descriptor::kind), const DescriptorKind>
inline constexpr DescriptorKind kind_of<Descriptor> = Descriptor::kind;

template <class C, class Default>
struct Lookup {
  using type = Default;
  static constexpr bool given = false;
};

template <class First, class... Rest, class Default>
struct Lookup<Config<First, Rest...>, Default> : Lookup<Config<Rest...>, Default> {};

template <class First, class... Rest, class Default>
  requires(kind_of<First> == kind_of<Default>)
struct Lookup<Config<First, Rest...>, Default> {
  using type = First;
  static constexpr bool given = true;
};

// C's descriptor of Default's kind, or else Default.
template <class C, class Default>
using Find = typename Lookup<C, Default>::type;

template <class C, class... Defaults>
struct Defaulted {
  using type = C;
};

template <class... Given, class First, class... Rest>
struct Defaulted<Config<Given...>, First, Rest...>
    : Defaulted<std::conditional_t<Lookup<Config<Given...>, First>::given, Config<Given...>, Config<Given..., First>>,
                Rest...> {};

// C, with each of Defaults whose kind it lacks.
template <class C, class... Defaults>
using WithDefaults = typename Defaulted<C, Defaults...>::type;

}  // namespace detail
}  // namespace tilegemm
