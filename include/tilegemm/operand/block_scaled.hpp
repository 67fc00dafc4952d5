// FP8 with block scales, as an operand. The scales of a step are its side tile, and weigh the promoted partial sums.
#pragma once

#include <tilegemm/arch/audit.hpp>
#include <tilegemm/arch/math.hpp>
#include <tilegemm/matrix/block_scaled.hpp>
#include <tilegemm/mma/promoted.hpp>
#include <tilegemm/operand/pair.hpp>

namespace tilegemm::detail {

// For each 128 of K, a float for each run of the tile's `Extent` rows or columns that share a scale. Gated
// weights are two `Layers`, which take half of the runs each.
template <Axis Side, int Extent, int Block, int Depth, int Layers>
struct ScaleTile {
  static constexpr int run = side_run(Extent / Layers, Block), runs = Extent / run, panels = Depth / side_depth;
  static constexpr int footprint = side_tile_bytes(Extent, Block, Depth, Layers);
};

// The scales of one partial sum: those of a thread's two rows, and of its columns, of which `Run` share one.
template <int Cols, int Run>
struct PartScales {
  static constexpr int count = Run == 1 ? Cols / 4 : ceil_div(Cols, Run);
  float of_rows[2], of_cols[count];

  TILEGEMM_DEVICE float add(float sum, float partial, int i) const {
    const float scale = arch::mul_rn(of_rows[i / 2 % 2], of_cols[Run == 1 ? i / 4 * 2 + i % 2 : i / 4 * 8 / Run]);
    return arch::fma_rn(partial, scale, sum);
  }
};

struct ScaleWeights {
  template <int Cols, class Ring>
  static TILEGEMM_DEVICE auto read(const Stage<Ring>& stage, int slab, int panel, int first_col) {
    using OfRows = typename Ring::template Tile<a_side_tile>;
    using OfCols = typename Ring::template Tile<b_side_tile>;
    using Sums = SumsOf<Ring>;
    const std::uint32_t rows = StageAccess::place<a_side_tile>(stage).address + 4 * panel * OfRows::runs;
    const std::uint32_t cols =
        StageAccess::place<b_side_tile>(stage).address + 4 * (panel * OfCols::runs + first_col / OfCols::run);
    const Coord mine = Sums::coord(0);
    const unsigned row =
        StageAccess::warpgroup(stage) * Sums::rows + slab * slab_rows + (OfRows::run == 1 ? mine.row : 0);
    PartScales<Cols, OfCols::run> scales;
    scales.of_rows[0] = arch::load_shared<float>(rows + row / OfRows::run * 4);
    scales.of_rows[1] = OfRows::run == 1 ? arch::load_shared<float>(rows + (row + 8) * 4) : scales.of_rows[0];
    TILEGEMM_UNROLL
    for (int i = 0; i < scales.count; i += OfCols::run == 1 ? 2 : 1) {
      if constexpr (OfCols::run == 1) {
        const auto pair = arch::load_shared<float2>(cols + 4 * (mine.col + 4 * i));
        scales.of_cols[i] = pair.x, scales.of_cols[i + 1] = pair.y;
      } else {
        scales.of_cols[i] = arch::load_shared<float>(cols + 4 * i);
      }
    }
    return scales;
  }
};

// Whether an operand has scales whose blocks suit it, where `side` is the axis that is not K.
TILEGEMM_HOST_DEVICE constexpr bool has_usable_blocks(OperandFacts facts, Axis side) {
  const int shared_by = along(side, facts.side_block);
  return along(opposite(side), facts.side_block) == side_depth &&
         (shared_by == 1 || (shared_by == 128 && !facts.has_index));
}

template <class A, class B>
struct BlocksRule
    : std::bool_constant<has_usable_blocks(facts_of<A>(), Axis::row) && has_usable_blocks(facts_of<B>(), Axis::col)> {
  static_assert(BlocksRule::value,
                "tilegemm: A and B have block scales together; a block is 128 along K, and 1 or 128 the other way, or "
                "1 for indexed rows");
};

template <class V, int BlockRows, int BlockCols>
struct OperandTraits<BlockScaled<V, BlockRows, BlockCols>> : OperandDefaults<BlockScaled<V, BlockRows, BlockCols>> {
  using X = BlockScaled<V, BlockRows, BlockCols>;
  using Inner = OperandTraits<V>;
  using Values = V;
  static constexpr OperandFacts facts = Inner::facts.with(&OperandFacts::side_block, {BlockRows, BlockCols})
                                            .with(&OperandFacts::transposes_freely, false);
  static constexpr int tma_operands = Inner::tma_operands;

  template <Axis Side, int Extent, int Depth>
  using SideTile = ScaleTile<Side, Extent, along(Side, {BlockRows, BlockCols}), Depth, Inner::facts.layers>;
  template <class Tile, class Loading>
  using Source = BlockScaled<typename Inner::template Source<Tile, Loading>, BlockRows, BlockCols>;
  using Mma = Promoted<ScaleWeights>;

  template <class A, class B>
  using CallRule =
      std::conjunction<typename Inner::template CallRule<typename TraitsOf<A>::Values, typename TraitsOf<B>::Values>,
                       BlocksRule<A, B>>;
  template <class A, class B>
  using PipelineRule = BlocksRule<A, B>;

  template <class Operand>
  static constexpr bool can_hold = TraitsOf<Operand>::facts.side_block == Coord{BlockRows, BlockCols} &&
                                   Inner::template can_hold<typename TraitsOf<Operand>::Values>;

  static TILEGEMM_HOST_DEVICE constexpr Coord size(const X& scaled) { return size_of(scaled.values); }
  static TILEGEMM_DEVICE const V& values(const X& scaled) { return scaled.values; }
  static TILEGEMM_DEVICE const X& side(const X& scaled) { return scaled; }

  template <class Scaled>
  static TILEGEMM_HOST_DEVICE auto& tma_operand(Scaled& scaled, int which) {
    return Inner::tma_operand(scaled.values, which);
  }

  template <Axis Side, class WorkTile>
  static TILEGEMM_DEVICE decltype(auto) cut_k(const X& scaled, [[maybe_unused]] const WorkTile& work) {
    // Device code cannot copy a source that TMA loads, and that is never cut.
    if constexpr (tma_operands > 0) return (scaled);
    else return X{Inner::template cut_k<Side>(scaled.values, work), scaled.scales};
  }

  template <Axis Side, int Extent>
  static TILEGEMM_DEVICE void audit(int origin) {
    arch::expect_on_grid(Side == Axis::row ? "A with block scales" : "B with block scales", origin,
                         SideTile<Side, Extent, side_depth>::run);
  }

  static TILEGEMM_HOST_DEVICE OperandDesc describe(const X& scaled) {
    OperandDesc desc = Inner::describe(scaled.values);
    desc.facts = facts_of<X>();
    if constexpr (is_pair<V>) desc.side = scaled.scales.gate, desc.second_side = scaled.scales.up;
    else desc.side = scaled.scales;
    return desc;
  }
  static TILEGEMM_HOST_DEVICE void bind(X& scaled, const OperandDesc& desc) {
    Inner::bind(scaled.values, desc);
    if constexpr (is_pair<V>) scaled.scales = {desc.side, desc.second_side};
    else scaled.scales = desc.side;
  }
};

// Calls copy(index) for this thread's share of `Count` copies. They are dealt out from the last thread down, since the
// first thread has TMA to feed.
template <int Count, int Threads, class Copy>
TILEGEMM_DEVICE void share_copies(int thread, const Copy& copy) {
  TILEGEMM_UNROLL
  for (int first = 0; first < Count; first += Threads)
    if (const unsigned index = first + Threads - 1 - thread; Count % Threads == 0 || index < Count) copy(index);
}

// Copies the scales of one layer's `Extent` lines. Where the tile overhangs the matrix, the nearest scale is repeated.
template <Axis Side, int Extent, int Block, class Tile, int Threads, class V>
TILEGEMM_DEVICE void load_scales(Destination<Tile, Threads> to, const V& values, const Buffer& buffer,
                                 Position origin) {
  constexpr int runs = Extent / Tile::run;
  const auto target = [&](unsigned index) { return to.address + 4 * (index + index / runs * (Tile::runs - runs)); };
  using Inner = OperandTraits<V>;
  constexpr bool has_index = Inner::facts.has_index;
  const AnyView& scales = buffer.view;
  const float* const data = static_cast<const float*>(scales.data) + origin.matrix * buffer.stride;
  const bool is_k_major = (scales.order == Order::row_major) == (Side == Axis::row);
  const std::int64_t blocks = Side == Axis::row ? scales.rows : scales.cols;
  const std::int64_t block_step = is_k_major ? scales.ld : 1, panel_step = is_k_major ? 1 : scales.ld;
  const auto panel_at = [](Coord at) { return static_cast<unsigned>(along(opposite(Side), at)) / side_depth; };
  const unsigned last_block = blocks - 1, first_panel = panel_at(Inner::start(values)),
                 last_panel = panel_at(size_of(values) + Coord{-1, -1});
  const auto panel_of = [&](unsigned nth) {
    return Tile::panels == 1 ? panel_at(origin) : smaller(larger(panel_at(origin) + nth, first_panel), last_panel);
  };
  const int first_line = along(Side, origin);

  // Where the scales of neighbouring lines lie side by side and are aligned, four go in one copy.
  if constexpr (Block == 1 && !has_index)
    if (!is_k_major && is_aligned(data + first_line, chunk_bytes) && scales.ld % 4 == 0 &&
        first_line + Extent <= blocks)
      return share_copies<Extent / 4 * Tile::panels, Threads>(to.thread, [&](unsigned index) {
        arch::cp_async_16(target(4 * index),
                          data + first_line + index % (Extent / 4) * 4 + panel_of(index / (Extent / 4)) * scales.ld,
                          chunk_bytes);
      });

  share_copies<runs * Tile::panels, Threads>(to.thread, [&](unsigned index) {
    const int line = Inner::stored_at(values, first_line + static_cast<int>(index % runs) * Tile::run);
    if (has_index && line < 0) return arch::store_shared(target(index), 0.0F);
    arch::cp_async_4(target(index), data + smaller(static_cast<unsigned>(line) / Block, last_block) * block_step +
                                        panel_of(index / runs) * panel_step);
  });
}

template <Axis Side, int Extent, int Block, int Depth, int Layers, int Threads, class V, int BlockRows, int BlockCols>
TILEGEMM_DEVICE void load_tile(Destination<ScaleTile<Side, Extent, Block, Depth, Layers>, Threads> to,
                               const BlockScaled<V, BlockRows, BlockCols>& source, Position origin) {
  if constexpr (Layers == 1) {
    load_scales<Side, Extent, Block>(to, source.values, source.scales, origin);
  } else {
    // Hoisted out of the loop over K, both layers' addresses would spill a producer that also gathers.
    origin = {arch::unhoisted(origin.row), arch::unhoisted(origin.col), arch::unhoisted(origin.matrix)};
    load_scales<Side, Extent / 2, Block>(to, source.values, source.scales.gate, origin);
    to.address += 4 * (ScaleTile<Side, Extent, Block, Depth, Layers>::runs / 2);
    load_scales<Side, Extent / 2, Block>(to, source.values, source.scales.up, origin);
  }
}

}  // namespace tilegemm::detail
