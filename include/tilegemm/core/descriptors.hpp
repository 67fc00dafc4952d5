// The descriptors that a kernel is composed from, and the Config that lists them.
#pragma once

#include <type_traits>

#include <tilegemm/core/macros.hpp>

namespace tilegemm {
namespace detail {

// The question that a descriptor answers. A Config may answer each once.
enum class Axis {
  unknown,
  tile,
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
  demands
};

inline constexpr int largest_cluster = 8;

}  // namespace detail

// The M by N part of the product that a block computes, K at a time.
template <int M, int N, int K>
struct Tile {
  static constexpr auto axis = detail::Axis::tile;
  static constexpr int m = M, n = N, k = K;
};

// How many K steps shared memory holds at once.
template <int Count>
struct Stages {
  static constexpr auto axis = detail::Axis::stages;
  static constexpr int count = Count;
};

// How many warpgroups multiply. They share the tile's rows equally.
template <int Count>
struct Warpgroups {
  static constexpr auto axis = detail::Axis::warpgroups;
  static constexpr int count = Count;
};

// M by N blocks, along the grid's x and y, that take neighbouring tiles and load what those share only once.
template <int M, int N = 1>
struct Cluster {
  static constexpr auto axis = detail::Axis::cluster;
  static constexpr int m = M, n = N, size = M * N;
};

// A cluster of `Blocks` shares each tile's K and adds up through distributed shared memory. With `Clusters`, that many
// of them share it, and a second kernel adds their sums. Either way the sums are fp32, and added in a fixed order.
template <int Blocks, int Clusters = 1>
struct SplitK {
  static constexpr auto axis = detail::Axis::split;
  static constexpr int blocks = Blocks, clusters = Clusters;
};

// gemm() computes the transposed product, so the tile's N, which goes down to 8, counts the rows of a short D.
struct Swap {
  static constexpr auto axis = detail::Axis::swap;
};

// Threads load the operands, from any view.
struct CpAsync {
  static constexpr auto axis = detail::Axis::loader;
};

// The tensor memory accelerator loads the operands, from sources that the host prepares.
struct Tma {
  static constexpr auto axis = detail::Axis::loader;
};

// One more warpgroup does the loading, and gives its spare registers to those that multiply.
struct Producer {
  static constexpr auto axis = detail::Axis::producer;
};

// The multiplying threads load for themselves.
struct NoProducer {
  static constexpr auto axis = detail::Axis::producer;
};

// The pipeline shares its block with other warps, and leaves them and their registers alone.
struct Guest {
  static constexpr auto axis = detail::Axis::guest;
};

// Shared memory that the stages must leave for the rest of the kernel.
template <int Bytes>
struct Reserve {
  static constexpr auto axis = detail::Axis::reserve;
  static constexpr int bytes = Bytes;
};

// FP8 sums stay in the tensor core, which keeps only some 14 bits of them: faster, and far off where K is long.
struct FastAccumulation {
  static constexpr auto axis = detail::Axis::accumulation;
};

// Descriptors in any order. Whatever is left out is derived.
template <class... Descriptors>
struct Config {};

namespace detail {

// What a Pipeline's operands ask of its Config. The defaults are those of 16-bit views.
template <int ElementBytes = 2, bool IsFp8 = false, bool IsInteger = false, bool Gathers = false, int BlockA = 0,
          int BlockB = 0, int PackedBytes = 0>
struct Demands {
  static constexpr auto axis = Axis::demands;
  static constexpr int element_bytes = ElementBytes;
  static constexpr bool is_fp8 = IsFp8, is_integer = IsInteger;
  static constexpr bool gathers = Gathers;                  // TMA cannot load one of the operands.
  static constexpr int a_block = BlockA, b_block = BlockB;  // The rows of A, and columns of B, that share a scale.
  static constexpr bool is_scaled = BlockA > 0;
  static constexpr int packed_bytes = PackedBytes;  // Of a block of int4 weights.
};

template <class Descriptor>
inline constexpr Axis axis_of = Axis::unknown;

template <class Descriptor>
  requires std::is_same_v<decltype(Descriptor::axis), const Axis>
inline constexpr Axis axis_of<Descriptor> = Descriptor::axis;

template <class C, class Default>
struct Lookup {
  using type = Default;
  static constexpr bool given = false;
};

template <class First, class... Rest, class Default>
struct Lookup<Config<First, Rest...>, Default> : Lookup<Config<Rest...>, Default> {};

template <class First, class... Rest, class Default>
  requires(axis_of<First> == axis_of<Default>)
struct Lookup<Config<First, Rest...>, Default> {
  using type = First;
  static constexpr bool given = true;
};

// C's descriptor on Default's axis, or else Default.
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

// C, with each of Defaults whose axis it leaves open.
template <class C, class... Defaults>
using WithDefaults = typename Defaulted<C, Defaults...>::type;

}  // namespace detail
}  // namespace tilegemm
