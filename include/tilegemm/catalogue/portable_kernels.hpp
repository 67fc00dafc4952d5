// The plain call's kernels on the portable path. Each takes its split of K at launch, and fits in 99 KiB with two
// stages.
#pragma once

#include <tilegemm/catalogue/configurations.hpp>

namespace tilegemm::detail {

// A warp reads all of B from shared memory for its own rows, so the tiles with 128 rows for each warpgroup are fastest.
template <int M, int N, int K, class... More>
using Portable = Config<Tile<M, N, K>, CpAsync, SplitK<1>, ForPortablePath, More...>;

// Beside a producer, 128 accumulators leave no registers for gating, for an operand that is not K-major, or to store
// floats.
template <int K>
using SelfLoading = Portable<256, 128, K, NoProducer>;

// Below, `K` is the number of elements in 128 bytes.
// clang-format off
template <int K, class... More>
using PortableKernels = Configurations<
    More..., Portable<128, 128, K>, Portable<64, 64, K, Stages<5>>, Portable<64, 32, 2 * K, Stages<4>>,
    Portable<64, 32, 2 * K, Swap, Stages<4>>, Portable<64, 16, 2 * K, Swap, Stages<4>>>;

template <class Largest>
using CommonPortableKernels = Configurations<
    Largest, Portable<256, 96, 64, NoProducer>, Portable<128, 96, 64, Warpgroups<1>>,
    Portable<128, 64, 64, Swap, Warpgroups<1>>, Portable<64, 64, 64, Stages<5>>, Portable<64, 32, 128>,
    Portable<64, 32, 128, Swap, Stages<4>>, Portable<64, 16, 128, Swap, Stages<4>>>;

using PackedPortableKernels = Configurations<
    Portable<128, 128, 128, NoProducer>, Portable<128, 64, 128>, Portable<128, 32, 128>,
    Portable<128, 16, 128, Warpgroups<1>, Stages<6>>>;

using GatedPackedPortableKernels = Configurations<
    Portable<256, 64, 128, NoProducer>, Portable<128, 32, 128, Warpgroups<1>>,
    Portable<128, 16, 128, Warpgroups<1>, Stages<6>>>;

template <int K, int Width, class... More>
using GatedPortableKernels = Configurations<
    More..., Portable<128, Width, K, NoProducer>, Portable<128, 32, K, Swap, Warpgroups<1>>,
    Portable<128, 16, K, Swap, Warpgroups<1>, Stages<5>>>;

// Partial sums take as many registers again.
template <class Widest>
using PromotedPortableKernels = Configurations<
    Widest, Portable<64, 64, 128>, Portable<64, 32, 256, Swap>, Portable<64, 16, 256, Swap>>;
// clang-format on

template <class Types, bool IsFast>
static constexpr auto portable_kernels() {
  constexpr bool is_gated = Types::b.layers > 1;
  constexpr int k = usual_depth<Types>;
  using Square = Portable<128, Types::b.has_side() ? 64 : 128, k, NoProducer>;

#ifdef TILEGEMM_QUICK_BUILD
  constexpr int slab = slab_rows * Types::b.layers;
  if constexpr (Types::b.is_packed())
    return Configurations<Portable<2 * slab, 64, 128, NoProducer>, Portable<slab, 16, 128, Warpgroups<1>>>{};
  else if constexpr (is_gated) return Configurations<Square, Portable<128, 16, k, Swap, Warpgroups<1>>>{};
  else return Configurations<Square, Portable<64, 16, 2 * k, Swap>>{};
#else
  // Only a single 16-bit product leaves registers for a tile of 256 rows.
  constexpr bool is_common = k == 64 && is_one_product(Types::kind) && !Types::a.has_function;
  constexpr bool promotes = promotes_sums<Types, IsFast>;
  constexpr bool fits_producer =
      Types::End::facts.output_bytes == 2 && Types::a.order == Order::row_major && Types::b.order == Order::col_major;
  if constexpr (Types::b.is_packed())
    return std::conditional_t<is_gated, GatedPackedPortableKernels, PackedPortableKernels>{};
  else if constexpr (is_gated && splits_floats<Types>)
    return Configurations<Portable<128, Types::b.order == Order::row_major ? 128 : 64, k, NoProducer>,
                          Portable<128, 16, k, Swap, Warpgroups<1>>>{};
  else if constexpr (splits_floats<Types>)
    return Configurations<Portable<128, 64, k, NoProducer>, Portable<64, 32, k, Stages<4>>,
                          Portable<64, 16, 2 * k, Swap, Stages<4>>>{};
  else if constexpr (is_gated && promotes) return GatedPortableKernels<k, Types::b.has_side() ? 64 : 96>{};
  else if constexpr (is_gated && !is_common) return GatedPortableKernels<k, 128>{};
  else if constexpr (is_gated) return GatedPortableKernels<k, 128, SelfLoading<k>>{};
  else if constexpr (promotes) return PromotedPortableKernels<Square>{};
  else if constexpr (!is_common) return PortableKernels<k>{};
  else if constexpr (Types::End::is_identity && is_view<typename Types::A>)
    return CommonPortableKernels<std::conditional_t<fits_producer, Portable<256, 128, 64>, SelfLoading<64>>>{};
  else return PortableKernels<k, Portable<256, 96, k, NoProducer>>{};
#endif
}

}  // namespace tilegemm::detail
