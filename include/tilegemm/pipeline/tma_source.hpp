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
  using Element = typename Tile::Element;
  static constexpr Order order = Tile::order;

  // A box has at most 256 lines, so a taller tile takes two.
  static constexpr int boxes = ceil_div(Tile::lines, 256);
  static_assert(Tile::lines % (8 * boxes) == 0, "tilegemm: a TMA tile of over 256 lines must have a multiple of 16");

  detail::TensorMap map;
  View<const typename Tile::Element, Tile::order> view;  // What the portable path loads from.
  int share = 0;           // Lines of each box that one block loads. If the lines do not divide, the first takes all.
  unsigned ranks = 1;      // Of the sharers, as a mask that starts at the first.
  bool read_once = false;  // No other block will want a tile again.

  // Starts fetching the tensor map, which the first load would otherwise wait for.
  TILEGEMM_DEVICE void prefetch() const {
    if (view.rows > 0 && view.cols > 0) detail::arch::prefetch_tensor_map(map.encoded);
  }

  // Starts bringing the tile at `origin` into L2. One thread calls it.
  TILEGEMM_DEVICE void prefetch(Coord origin) const {
    for_each_box(origin, first_line(),
                 [&](std::uint32_t, int inner, int outer) { detail::arch::tma_prefetch(map.encoded, inner, outer); });
  }

  TILEGEMM_DEVICE int first_line() const { return along(detail::arch::cluster_place().block, 0) * share; }

  // Calls move(offset in the shared tile, inner, outer) for the share from `first_line` on of the tile at `origin`.
  template <class Move>
  static TILEGEMM_DEVICE void for_each_box(Coord origin, int first_line, const Move& move) {
    const int inner = detail::inner_of(Tile::order, origin.row, origin.col),
              outer = detail::outer_of(Tile::order, origin.row, origin.col);
    TILEGEMM_UNROLL
    for (int i = 0; i < boxes * Tile::panels; ++i) {
      const int panel = i / boxes, line = i % boxes * (Tile::lines / boxes) + first_line;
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

// What a block does for each tile of a source. One thread issues every load of the block, at some ten cycles for
// each dependent instruction, so all that is the same from step to step is worked out apart, where it can be hoisted.
template <class Source>
struct TmaShare {
  TILEGEMM_DEVICE explicit TmaShare(const Source&) {}
  TILEGEMM_DEVICE void load(std::uint32_t, std::uint32_t, Coord) const {}
};

template <class Tile, SharedAlong Along, class ClusterShape>
class TmaShare<TmaSource<Tile, Along, ClusterShape>> {
  using Source = TmaSource<Tile, Along, ClusterShape>;

 public:
  TILEGEMM_DEVICE explicit TmaShare(const Source& source)
      : map_(source.map.encoded), first_line_(source.first_line()), policy_(arch::cache_policy(source.read_once)) {
    const arch::ClusterPlace place = arch::cluster_place();
    const unsigned first_rank = place.rank - (Along == SharedAlong::x ? place.block.x : place.block.y * place.shape.x);
    const unsigned shared = first_line_ < Tile::lines / Source::boxes ? source.ranks << first_rank : idle;
    ranks_ = Along == SharedAlong::none ? alone : arch::warp_uniform(source.ranks == 1 ? alone : shared);
  }

  TILEGEMM_DEVICE void load(std::uint32_t to, std::uint32_t barrier, Coord origin) const {
    if (ranks_ == alone) {
      Source::for_each_box(origin, 0, [&](std::uint32_t offset, int inner, int outer) {
        arch::tma_load(to + offset, map_, inner, outer, barrier, policy_);
      });
    } else if (ranks_ != idle) {
      Source::for_each_box(origin, first_line_, [&](std::uint32_t offset, int inner, int outer) {
        arch::tma_multicast(to + offset, map_, inner, outer, barrier, static_cast<std::uint16_t>(ranks_));
      });
    }
  }

 private:
  static constexpr unsigned alone = 0, idle = ~0U;

  const CUtensorMap& map_;
  int first_line_;
  std::uint64_t policy_;
  unsigned ranks_;  // Through a shuffle, or ptxas would load the parameters again at every step.
};

// The threads' part in loading from a TMA source: none, except on the portable path.
template <class Tile, int Threads, SharedAlong Along, class ClusterShape>
TILEGEMM_DEVICE void load_tile([[maybe_unused]] Destination<Tile, Threads> to,
                               [[maybe_unused]] const TmaSource<Tile, Along, ClusterShape>& source,
                               [[maybe_unused]] Coord origin) {
  TILEGEMM_IF (!arch::hopper()) load_tile(to, source.view, origin);
}

}  // namespace detail
}  // namespace tilegemm
