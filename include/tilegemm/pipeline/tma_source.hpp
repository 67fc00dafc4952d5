// A matrix that TMA loads tiles from, and shares them within a cluster.
#pragma once

#include <tilegemm/arch/thread.hpp>
#include <tilegemm/arch/tma.hpp>
#include <tilegemm/core/descriptors.hpp>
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

}  // namespace detail

// Which blocks of a cluster need the same tile, and so load a share of it each.
enum class SharedAlong { none, x, y };

// Filled in by tg::prepare on the host, and passed to the kernel as a `const __grid_constant__` parameter.
template <class SharedTile, SharedAlong Along = SharedAlong::none, class ClusterShape = Cluster<1, 1>>
struct TmaSource {
  using Tile = SharedTile;

  detail::TensorMap map;
  View<const typename Tile::Element, Tile::order> view;  // What the portable path loads from.
  int box_lines = 0;                                     // How many lines one instruction moves.
  unsigned ranks = 1;                                    // Of the sharers, as a mask that starts at the first.
  bool read_once = false;                                // No other block will want a tile again.

  // Starts fetching the tensor map, which the first load would otherwise wait for.
  TILEGEMM_DEVICE void prefetch() const {
    if (view.rows > 0 && view.cols > 0) detail::arch::prefetch_tensor_map(map.encoded);
  }

  // Starts bringing the tile at `origin` into L2. One thread calls it.
  TILEGEMM_DEVICE void prefetch(Coord origin) const {
    for_each_box(origin,
                 [&](std::uint32_t, int inner, int outer) { detail::arch::tma_prefetch(map.encoded, inner, outer); });
  }

  // Calls move(offset in the shared tile, inner, outer) for this block's share of the tile at `origin`.
  template <class Move>
  TILEGEMM_DEVICE void for_each_box(Coord origin, const Move& move) const {
    const int inner = detail::inner_of(Tile::order, origin.row, origin.col),
              outer = detail::outer_of(Tile::order, origin.row, origin.col);
    TILEGEMM_NO_UNROLL
    for (int line = along(detail::arch::cluster_place().block, 0) * box_lines; line < Tile::lines;
         line += along(detail::arch::cluster_place().shape, 1) * box_lines) {
      TILEGEMM_UNROLL
      for (int panel = 0; panel < Tile::panels; ++panel)
        move(panel * Tile::panel_bytes + line * Tile::panel_width,
             inner + panel * Tile::panel_width / int{sizeof(typename Tile::Element)}, outer + line);
    }
  }

  static TILEGEMM_HOST_DEVICE int along(uint3 value, unsigned otherwise) {
    return static_cast<int>(Along == SharedAlong::x ? value.x : Along == SharedAlong::y ? value.y : otherwise);
  }
};

namespace detail {

template <class Source>
inline constexpr int tma_bytes = 0;

template <class Tile, SharedAlong Along, class ClusterShape>
inline constexpr int tma_bytes<TmaSource<Tile, Along, ClusterShape>> = Tile::bytes;

template <class Source>
TILEGEMM_HOST_DEVICE const auto& view_of(const Source& source) {
  if constexpr (tma_bytes<Source> != 0) return source.view;
  else return source;
}

template <class Tile, int Threads, SharedAlong Along, class ClusterShape>
TILEGEMM_DEVICE void load_tile(Destination<Tile, Threads> to, const TmaSource<Tile, Along, ClusterShape>& source,
                               Coord origin) {
  TILEGEMM_IF (!arch::hopper()) {
    load_tile(to, source.view, origin);
  } else if (to.warp == 0 && arch::elect_one()) {
    const arch::ClusterPlace place = arch::cluster_place();
    const unsigned first_rank = place.rank - (Along == SharedAlong::x ? place.block.x : place.block.y * place.shape.x);
    source.for_each_box(origin, [&](std::uint32_t offset, int inner, int outer) {
      if (Along == SharedAlong::none || source.ranks == 1)
        arch::tma_load(to.address + offset, source.map.encoded, inner, outer, to.barrier, source.read_once);
      else
        arch::tma_multicast(to.address + offset, source.map.encoded, inner, outer, to.barrier,
                            static_cast<std::uint16_t>(source.ranks << first_rank));
    });
  }
}

}  // namespace detail
}  // namespace tilegemm
