// The plain call's kernels on Hopper. Each takes any shape of cluster at launch, and most of them any split of K.
#pragma once

#include <tilegemm/catalogue/configurations.hpp>
#include <tilegemm/format/integer.hpp>

namespace tilegemm::detail {

template <int M, int N, int K, class... More>
using Flexible = Config<Tile<M, N, K>, Cluster<1, 1>, SplitK<1>, More...>;

// A tile that never splits K, since its sums would take longer to exchange than a split could save.
template <int M, int N, int K = 64, class... More>
using Large = Config<Tile<M, N, K>, Cluster<1, 1>, More...>;

// Leaves half of the SM's shared memory to a second block.
using Paired = Reserve<max_shared_bytes / 2 + 1024 + staging_bytes_per_warpgroup>;

// Reads unaligned weights where they lie. Beside a short M, copying them would take twice as long as the product.
using InPlace = Flexible<128, 16, 128, Swap, Realign>;

// Below, `K` is the number of elements in 128 bytes. A step has a fixed cost, so small tiles take steps of twice that.
// clang-format off
// Widths are taken at launch, so that the tiles can fill whole waves of SMs. A kernel has the stages of its widest tile.
template <class... More>
using CommonKernels = Configurations<
    More..., Large<128, 256, 64, MinWidth<200>>, Flexible<192, 192, 64, MinWidth<128>>,
    Flexible<128, 192, 64, MinWidth<136>>, Flexible<128, 128, 64, MinWidth<64>>, Flexible<64, 192, 64, MinWidth<120>>,
    // Small problems, and a narrow D.
    Flexible<64, 96, 128, MinWidth<40>>, Flexible<64, 64, 64, Paired>, Flexible<64, 16, 128, Paired>,
    // A short D.
    Flexible<64, 16, 128, Swap, Paired, MinWidth<8>>, Flexible<64, 32, 128, Swap, Paired, MinWidth<24>>,
    Flexible<64, 64, 128, Swap, MinWidth<40>>, InPlace>;

// A swapped tile cuts M finely. It is slow to read an epilogue's matrix that is not staged, across its lines.
template <class... More>
using KernelsWithSwapped = CommonKernels<
    More..., Flexible<128, 192, 64, Swap, MinWidth<104>>, Flexible<64, 128, 64, Swap, MinWidth<80>>>;

// Reductions and joined operands take no MinWidth, so they get more fixed tiles.
template <class... More>
using FixedKernels = Configurations<
    More..., Large<128, 256>, Large<128, 224>, Flexible<192, 192, 64>, Flexible<192, 128, 64>,
    Flexible<128, 192, 64>, Flexible<128, 160, 64>, Flexible<128, 128, 64>, Flexible<128, 64, 64>, Flexible<64, 128, 64>,
    Flexible<64, 64, 128>, Flexible<64, 64, 64, Paired>, Flexible<64, 16, 128, Paired>,
    Flexible<64, 16, 128, Swap, Paired>, Flexible<64, 32, 128, Swap, Paired>, Flexible<64, 48, 128, Swap>>;

// Other types, batches and groups get fewer tiles, which keeps them quick to compile.
template <int K, class... More>
using FewerKernels = Configurations<
    More..., Large<128, 256, K>, Flexible<128, 192, K>, Flexible<128, 128, K>, Flexible<64, 128, K>, Flexible<64, 64, K, Paired>,
    Flexible<64, 16, 2 * K, Swap, Paired>, Flexible<64, 32, 2 * K, Swap, Paired>, Flexible<128, 64, K, Swap>>;

// Partial sums take the registers that a wider tile would need, and so do scales for each column.
template <class... Wide>
using PromotedKernels = Configurations<
    Wide..., Flexible<128, 128, 128>, Flexible<128, 64, 128>, Flexible<64, 128, 128>, Flexible<64, 64, 256>,
    Flexible<64, 16, 256, Swap, Paired>, Flexible<64, 32, 256, Swap, Paired>>;

// Threads load wgmma's B, to split it, so the swapped tiles are the ones that stream weights by TMA.
using FloatKernels = Configurations<
    Flexible<128, 64, 64>, Flexible<128, 64, 64, Swap>, Flexible<128, 32, 64, Swap>, Flexible<128, 16, 64, Swap>,
    Flexible<64, 32, 64, Swap>, Flexible<64, 16, 64, Swap>>;

using GatedFloatKernels = Configurations<
    Large<128, 128, 32>, Large<64, 128, 32>, Flexible<128, 16, 32, Swap, Warpgroups<1>>>;

// Dequantizing is a long chain of instructions, so short tiles want four warpgroups on each SM.
template <int N>
using FourToAnSm = Flexible<128, N, 128, SharesSm, Reserve<Paired::bytes + staging_bytes_per_warpgroup>>;

template <class... More>
using PackedKernels = Configurations<
    More..., Flexible<128, 128, 128>, Flexible<128, 64, 128>, Flexible<64, 16, 128, Paired>>;

template <int Widest>
using GatedPackedKernels = Configurations<
    Large<256, Widest, 128>, Flexible<256, 64, 128>, Flexible<256, 32, 128>, Flexible<128, 32, 128, Warpgroups<1>>,
    Flexible<128, 16, 128, Warpgroups<1>, Paired>>;

// Row-major gated weights need widths that are multiples of 128.
template <int K, class... Widths>
using GatedKernels = Configurations<
    Widths..., Flexible<128, 128, K>, Flexible<64, 128, K>,
    Flexible<128, 16, K, Swap, Warpgroups<1>, Paired>, Flexible<128, 32, K, Swap, Warpgroups<1>, Paired>>;
// clang-format on

template <class Types>
static constexpr auto packed_kernels() {
  using End = typename Types::End;
  constexpr bool is_fp8 = Types::b.element_bytes == 1;
  // Large inputs, a float D, or 8-bit codes in short groups do not fit in the 80 registers of FourToAnSm.
  constexpr bool is_light = End::facts.bytes_per_element <= 1 && End::facts.output_bytes <= 2 && !End::Steps::reduces &&
                            Types::b.packed_bytes <= QuantizedBlock<Int8Format<__half, 128>>::bytes;
  using Short =
      std::conditional_t<is_light, Configurations<FourToAnSm<32>, FourToAnSm<16>>,
                         Configurations<Flexible<128, 32, 128>, Flexible<128, 16, 128, Warpgroups<1>, Paired>>>;
  if constexpr (Types::b.layers > 1) return GatedPackedKernels<is_fp8 ? 96 : 128>{};
  else if constexpr (is_fp8)
    return PackedKernels<Flexible<256, 64, 128>, Flexible<128, 32, 128>, Flexible<128, 16, 128>>{};
  // An adapter's loads, or a user's format, may leave a warpgroup no registers for a second slab.
  else if constexpr (Types::b.continues_k || !requires { FormatOf<typename Types::B>::type::number; })
    return PackedKernels<Large<128, 256, 128>, Flexible<192, 128, 128>, Flexible<128, 32, 128>,
                         Flexible<128, 16, 128>>{};
  // Beside three warpgroups, the producer has no registers to prefetch an epilogue's inputs.
  else if constexpr (cuts_rows(Types::kind) && is_view<typename Types::A> && is_light)
    return PackedKernels<Large<End::is_identity ? 192 : 256, 128, 128, MinWidth<16>>>{} + Short{};
  else
    return PackedKernels<Large<128, 256, 128>, Large<256, 128, 128>, Flexible<192, 128, 128>,
                         Flexible<256, 64, 128>>{} +
           Short{};
}

template <class Types, bool IsFast>
static constexpr auto hopper_kernels() {
  constexpr bool is_gated = Types::b.layers > 1;
  constexpr int k = usual_depth<Types>;

#ifdef TILEGEMM_QUICK_BUILD
  constexpr int slab = slab_rows * Types::b.layers;
  if constexpr (Types::b.is_packed())
    return Configurations<Flexible<2 * slab, 64, 128>, Flexible<slab, 16, 128, Warpgroups<1>, Paired>>{};
  else if constexpr (splits_floats<Types>)
    return Configurations<Large<64, 128, k>, Flexible<slab, 16, k, Swap, Warpgroups<1>>>{};
  else if constexpr (is_gated)
    return Configurations<Flexible<128, 128, k>, Flexible<128, 16, k, Swap, Warpgroups<1>, Paired>>{};
  else return Configurations<Flexible<128, 128, k>, Flexible<64, 16, 2 * k, Swap, Paired>>{};
#else
  constexpr bool promotes = promotes_sums<Types, IsFast>;
  constexpr bool is_common = is_one_product(Types::kind) && !has_fixed_order(Types::a, Axis::row, Types::kind) &&
                             !Types::b.has_index && !Types::a.has_function;
  if constexpr (Types::b.is_packed()) return packed_kernels<Types>();
  else if constexpr (is_gated && splits_floats<Types>) return GatedFloatKernels{};
  else if constexpr (is_gated && Types::b.side_block.col == 1) return GatedKernels<k>{};
  else if constexpr (splits_floats<Types>) return FloatKernels{};
  else if constexpr (is_gated && promotes) return GatedKernels<k, Large<256, 128, k>>{};
  else if constexpr (is_gated && is_common && Types::b.order == Order::col_major)
    return GatedKernels<k, Large<128, 256>, Large<128, 224>, Large<128, 192, 64, PingPong>, Flexible<128, 160, 64>,
                        Flexible<128, 64, 64>>{};
  else if constexpr (is_gated) return GatedKernels<k, Large<128, 256, k>>{};
  else if constexpr (Types::b.side_block.col == 1) return PromotedKernels<>{};
  else if constexpr (promotes) return PromotedKernels<Large<256, 128, 128>, Flexible<128, 192, 128>>{};
  // Each tile takes the width of its share of a group, so no product is spent on the rows of other groups. That
  // leaves the producer no registers to prefetch an epilogue's inputs.
  else if constexpr (cuts_rows(Types::kind) && k == 64 && is_view<typename Types::A> && Types::End::is_identity)
    return FewerKernels<k, Large<128, 256, k, Swap, MinWidth<64>>>{};
  // Threads look up a listed matrix at every step.
  else if constexpr (Types::b.is_listed() && k == 64) return FewerKernels<k, Large<128, 128, 2 * k>>{};
  else if constexpr (!is_common) return FewerKernels<k>{};
  // A reduction beside a matrix input would spill in the largest tile.
  else if constexpr (Types::End::Steps::reduces && Types::End::facts.bytes_per_element > 1) return FixedKernels<>{};
  else if constexpr (Types::End::Steps::reduces || Types::b.continues_k) return FixedKernels<Large<256, 160>>{};
  // The largest tile leaves no registers for an epilogue.
  else if constexpr (Types::End::is_identity)
    return KernelsWithSwapped<Large<256, 192, 64, MinWidth<160>>, Large<128, 192, 64, PingPong, MinWidth<136>>>{};
  else if constexpr (Types::End::facts.bytes_per_element <= 1)
    return KernelsWithSwapped<Large<128, 160, 64, PingPong>>{};
  else if constexpr (Types::End::facts.bytes_per_element <= 3 && HasStageable<decltype(Types::End::steps)>)
    return KernelsWithSwapped<>{};
  else return CommonKernels<Large<256, 160>>{};
#endif
}

}  // namespace tilegemm::detail
