// The kernels that the plain call chooses from. Each takes any shape of cluster at launch, and most any split of K.
#pragma once

#include <iterator>

#include <tilegemm/host/run.hpp>

namespace tilegemm::detail {

// In place of a Config: whichever kernel the cost model picks.
struct Automatic {};

template <int M, int N, int K, class... More>
using Flexible = Config<Tile<M, N, K>, Cluster<1, 1>, SplitK<1>, More...>;

// Its sums would take longer to exchange than a split could save.
template <int M, int N>
using Large = Config<Tile<M, N, 64>, Cluster<1, 1>>;

// Leaves half of the SM's shared memory to a second block.
using Paired = Reserve<max_shared_bytes / 2 + 1024 + staging_bytes_per_warpgroup>;

template <class... Configs>
struct Configurations {};

// clang-format off
#ifdef TILEGEMM_QUICK_BUILD
template <class End>
using HopperKernels = Configurations<Flexible<128, 128, 64>, Flexible<64, 16, 128, Swap, Paired>>;

template <class B>
using GatedKernelsFor = Configurations<Flexible<128, 128, 64>, Flexible<128, 16, 64, Swap, Warpgroups<1>, Paired>>;
#else
template <class... Largest>
using CommonKernels = Configurations<
    // Sizes in small steps, so that the tiles can fill whole waves of SMs.
    Largest..., Large<256, 160>, Large<128, 256>, Large<128, 224>, Flexible<192, 192, 64>, Flexible<192, 128, 64>,
    Flexible<128, 192, 64>, Flexible<128, 160, 64>, Flexible<128, 144, 64>, Flexible<128, 128, 64>,
    Flexible<128, 64, 64>, Flexible<64, 192, 64>, Flexible<64, 128, 64>,
    // Small problems, and a narrow D. A step has a fixed cost, so small tiles take deeper ones.
    Flexible<64, 96, 128>, Flexible<64, 64, 128>, Flexible<64, 64, 64, Paired>, Flexible<64, 16, 128, Paired>,
    // A short D.
    Flexible<64, 8, 128, Swap, Paired>, Flexible<64, 16, 128, Swap, Paired>, Flexible<64, 32, 128, Swap, Paired>,
    Flexible<64, 48, 128, Swap>>;

// The largest tile leaves no registers for an epilogue.
template <class End>
using HopperKernels = std::conditional_t<End::is_identity, CommonKernels<Large<256, 192>>, CommonKernels<>>;

// Row-major gated weights need widths that are multiples of 128.
template <class... Widths>
using GatedKernels = Configurations<
    Large<128, 256>, Widths..., Flexible<128, 128, 64>, Flexible<64, 128, 64>,
    Flexible<128, 16, 64, Swap, Warpgroups<1>, Paired>, Flexible<128, 32, 64, Swap, Warpgroups<1>, Paired>>;

template <class B>
using GatedKernelsFor = std::conditional_t<B::order == Order::row_major, GatedKernels<>,
    GatedKernels<Large<128, 224>, Flexible<128, 192, 64>, Flexible<128, 160, 64>, Flexible<128, 64, 64>>>;
#endif

using PortableKernels = Configurations<
    Config<Tile<256, 128, 64>, CpAsync, NoProducer>,
    Config<Tile<64, 64, 64>, CpAsync, NoProducer, Stages<4>>>;

using PortableFusedKernels = Configurations<Config<Tile<128, 128, 64>, CpAsync, NoProducer, Stages<3>>>;
// clang-format on

template <class A, class B, class End, Path Only, class... Configs>
static Catalogue catalogue_of(Configurations<Configs...>) {
  static constexpr Candidate kernels[]{candidate<Configs, A, B, End, Only>()...};
  return {kernels, static_cast<int>(std::size(kernels)), execute<0>};
}

template <class C, class A, class B, class End>
static Catalogue catalogue([[maybe_unused]] Path path) {
  using Hopper = std::conditional_t<is_gated<B>, GatedKernelsFor<B>, HopperKernels<End>>;
  using Portable = std::conditional_t<End::is_identity && !is_gated<B>, PortableKernels, PortableFusedKernels>;
  if constexpr (!std::is_same_v<C, Automatic>) return catalogue_of<A, B, End, Path::none>(Configurations<C>{});
  else if (path == Path::hopper) return catalogue_of<A, B, End, Path::hopper>(Hopper{});
  else return catalogue_of<A, B, End, Path::portable>(Portable{});
}

}  // namespace tilegemm::detail
