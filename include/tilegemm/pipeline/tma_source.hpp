// A matrix that TMA loads tiles from, and shares them within a cluster.
#pragma once

#include <tilegemm/arch/thread.hpp>
#include <tilegemm/arch/tma.hpp>
#include <tilegemm/pipeline/view_loader.hpp>

namespace tilegemm {
namespace detail {

// A tensor map that device code cannot copy: the copy would land in local memory, where TMA cannot read it.
struct TensorMap {
  CUtensorMap encoded{};

  TensorMap() = default;
  __host__ TensorMap(const TensorMap& from) : encoded(from.encoded) {}  // NOLINT(modernize-use-equals-default)
  __host__ TensorMap& operator=(const TensorMap& from) {                // NOLINT(modernize-use-equals-default)
    encoded = from.encoded;
    return *this;
  }
};

// Into how many boxes a panel's lines are cut. A box has at most 256 lines, a multiple of 8, and if possible the
// blocks that share the tile get as many boxes each.
constexpr int boxes_per_panel(int lines, int panels, int sharers) {
  int fallback = 0;
  for (int boxes = 1; boxes <= lines / 8; ++boxes) {
    if (lines / 8 % boxes != 0 || lines / boxes > 256) continue;
    if (fallback == 0) fallback = boxes;
    if (boxes <= fallback * sharers && panels * boxes % sharers == 0) return boxes;
  }
  return fallback;
}

}  // namespace detail

// Filled in by tg::prepare on the host, and passed to the kernel as a `const __grid_constant__` parameter.
// `Sharers` blocks, whose ranks in the cluster are `RankStride` apart, load the same tile and split the work.
template <class SharedTile, int Sharers = 1, int RankStride = 1>
struct TmaSource {
  using Tile = SharedTile;
  static constexpr int boxes_per_panel = detail::boxes_per_panel(Tile::lines, Tile::panels, Sharers);
  static constexpr int box_lines = Tile::lines / boxes_per_panel;

  detail::TensorMap map;
  View<const typename Tile::Element, Tile::order> view;  // What the portable path loads from.

  // Starts fetching the tensor map, which the first load would otherwise wait for.
  TILEGEMM_DEVICE void prefetch() const {
    if (view.rows > 0 && view.cols > 0) detail::arch::prefetch_tensor_map(map.encoded);
  }
};

namespace detail {

template <class Source>
inline constexpr int tma_bytes = 0;

template <class Tile, int Sharers, int RankStride>
inline constexpr int tma_bytes<TmaSource<Tile, Sharers, RankStride>> = Tile::bytes;

template <class Source>
TILEGEMM_DEVICE const auto& view_of(const Source& source) {
  if constexpr (tma_bytes<Source> != 0) return source.view;
  else return source;
}

template <int Sharers, int RankStride>
inline constexpr int rank_mask = ((1 << Sharers * RankStride) - 1) / ((1 << RankStride) - 1);

template <class Tile, int Threads, int Sharers, int RankStride>
TILEGEMM_DEVICE void load_tile(Destination<Tile, Threads> to, const TmaSource<Tile, Sharers, RankStride>& source,
                               Coord origin) {
  if (!arch::hopper()) return load_tile(to, source.view, origin);
  if (to.warp != 0 || !arch::elect_one()) return;

  using Source = TmaSource<Tile, Sharers, RankStride>;
  constexpr int boxes = Tile::panels * Source::boxes_per_panel;
  const unsigned rank = Sharers > 1 ? arch::cluster_rank() : 0, sharer = rank / RankStride % Sharers;
  TILEGEMM_UNROLL
  for (int turn = 0; turn < ceil_div(boxes, Sharers); ++turn) {
    const unsigned box = turn * Sharers + sharer;
    if (boxes % Sharers != 0 && box >= boxes) break;
    const int panel = box / Source::boxes_per_panel, line = box % Source::boxes_per_panel * Source::box_lines;
    const std::uint32_t address = to.address + box * Source::box_lines * Tile::panel_width;
    const int inner =
        inner_of(Tile::order, origin.row, origin.col) + panel * Tile::panel_width / int{sizeof(typename Tile::Element)};
    const int outer = outer_of(Tile::order, origin.row, origin.col) + line;
    if constexpr (Sharers == 1) {
      arch::tma_load(address, source.map.encoded, inner, outer, to.barrier);
    } else {
      const auto ranks = static_cast<std::uint16_t>(rank_mask<Sharers, RankStride> << (rank - sharer * RankStride));
      arch::tma_multicast(address, source.map.encoded, inner, outer, to.barrier, ranks);
    }
  }
}

}  // namespace detail
}  // namespace tilegemm
