// A matrix that TMA loads tiles from, and shares them within a cluster.
#pragma once

#include <tilegemm/arch/thread.hpp>
#include <tilegemm/arch/tma.hpp>
#include <tilegemm/copy/view_loader.hpp>
#include <tilegemm/core/descriptors.hpp>
#include <tilegemm/core/meta.hpp>

namespace tilegemm {
namespace detail {

// A tensor map that device code cannot copy: the copy would land in local memory, where TMA cannot read it.
struct TensorMap {
  arch::TensorMapData encoded{};

  TensorMap() = default;
#ifdef __CUDACC_RTC__
  TensorMap(const TensorMap&) = delete;
#else
  __host__ TensorMap(const TensorMap& from) : encoded(from.encoded) {}  // NOLINT(modernize-use-equals-default)
  __host__ TensorMap& operator=(const TensorMap& from) {                // NOLINT(modernize-use-equals-default)
    encoded = from.encoded;
    return *this;
  }
#endif
};

// Which blocks of a cluster need the same tile, and so load a share of it each.
enum class MulticastAlong { none, x, y };

// The side along which a tile is not loaded where it overhangs the matrix. Stale rows of A and columns of B do no harm,
// and TMA takes some six times as long to fill a line with zeros as to load one. With `crop`, a K-major B is loaded in
// small boxes, and only in those that hold the columns which each tile asks for.
enum class Trim { none, rows, cols, crop };

// A and B share this type, so that a kernel which is given two views gets the error once.
template <bool IsPrepared>
struct PreparedRule {
  static_assert(IsPrepared,
                "tilegemm: with tg::Tma a kernel's parameters are the Pipeline's SourceA and SourceB, which "
                "tg::prepare fills from views on the host");
};

// What a B needs whose tiles have a width that is chosen at launch.
struct LaunchWidth {
  arch::TensorMapData last_share{};  // Its box has the lines of a whole tile that fill no whole share.
  int cols = 0;
  bool has_last_share = false;
  int edge_cols = 0;  // The width of the matrix's last tile, or 0 if that is whole.
};

// A matrix with the tensor maps that load a tile of it. Unless `MinCols` is 0, only the first columns of the tile are
// loaded, and at least that many.
template <class SharedTile, MulticastAlong Along, class ClusterShape, Trim Side, int MinCols = 0>
struct TmaOperand {
  using Tile = SharedTile;
  using Element = typename Tile::Element;
  static constexpr Order order = Tile::order;

  // A box has at most 256 lines, so a taller tile takes two.
  static constexpr int boxes =
      Side == Trim::crop ? Tile::lines / smaller(Tile::lines & -Tile::lines, 32) : ceil_div(Tile::lines, 256);
  static constexpr int box_lines = Tile::lines / boxes;
  static_assert(Tile::lines % (8 * boxes) == 0, "tilegemm: a TMA tile of over 256 lines must have a multiple of 16");
  static constexpr int panel_length = Tile::panel_width / sizeof(Element);

  static constexpr bool has_width = MinCols > 0;
  static constexpr bool trims_lines = Side == (order == Order::row_major ? Trim::rows : Trim::cols);
  static constexpr bool trims_panels = Side == (order == Order::row_major ? Trim::cols : Trim::rows);
  static constexpr int side = trims_lines ? Tile::lines : Tile::panels * panel_length;

  // The lines of each box that one block of a cluster loads. If they do not divide evenly, the first block loads all.
  struct Share {
    int first_line = 0;
    unsigned ranks = 0;  // A mask of the blocks that receive it, or 0 if no other block does.
  };

  TensorMap map;
  arch::TensorMapData edge{};  // Its box has only the matrix's last lines, which fill no whole share.
  std::conditional_t<has_width, LaunchWidth, Nothing> width = {};
  View<const Element, order> view;  // What the portable path loads from.
  std::int64_t stride = 0;          // Elements between a batch's matrices, or 0 if all are this one.
  int share_lines = 0;
  bool has_edge = false;
  bool read_once = false;  // No other cluster will want a tile again.
  Share shares[Along == MulticastAlong::none ? 1 : largest_cluster] =
      {};  // Indexed by the block's rank in its cluster.

  TmaOperand() = default;
  template <class Mistake>
    requires(is_view<Mistake> || is_batch<Mistake>)
  TILEGEMM_HOST_DEVICE TmaOperand(const Mistake&) {  // NOLINT(google-explicit-constructor)
    [[maybe_unused]] constexpr PreparedRule<never<Mistake>> rule;
  }

  /// Starts fetching the tensor maps, which the first load would otherwise wait for. One thread calls it.
  TILEGEMM_DEVICE void prefetch() const {
    arch::prefetch_tensormap(map.encoded);
    if (trims_lines && has_edge) arch::prefetch_tensormap(edge);
    if constexpr (trims_lines && has_width)
      if (width.has_last_share) arch::prefetch_tensormap(width.last_share);
  }

  /// Starts bringing a tile into L2. One thread calls it.
  /// @param origin The tile's first element. One that lies outside the matrix is ignored.
  TILEGEMM_DEVICE void prefetch(Position origin) const {
    if (!view.contains(origin)) return;
    for_each_box(origin, share().first_line, [&](int /*box*/, int /*panel*/, std::uint32_t, arch::BoxCoord at) {
      arch::cp_async_bulk_prefetch_tensor(map.encoded, at);
    });
  }

  TILEGEMM_DEVICE Share share() const {
    return Along == MulticastAlong::none ? Share{} : shares[arch::cluster_place().rank];
  }

  // How many rows or columns of the trimmed side are loaded for the tile at `origin`. A tile that is off the grid of
  // tiles is loaded whole, since the `edge` map does not fit it.
  TILEGEMM_DEVICE int kept(Coord origin) const {
    if constexpr (!trims_lines && !trims_panels) return side;
    const int start = Side == Trim::rows ? origin.row : origin.col;
    const int left = static_cast<int>(Side == Trim::rows ? view.rows : view.cols) - start;
    if constexpr (has_width) return left <= 0 ? 0 : left == width.edge_cols ? left : width.cols;
    else return left <= 0 ? 0 : left < side && static_cast<unsigned>(start) % side == 0 ? left : side;
  }

  // The map for a share that is cut short, in a tile of which `kept` lines are loaded.
  TILEGEMM_DEVICE const arch::TensorMapData& short_map([[maybe_unused]] int kept) const {
    if constexpr (has_width) return kept == width.cols ? width.last_share : edge;
    else return edge;
  }

  // Calls move(box, panel, offset in the tile, BoxCoord) for the share from `first_line` on of the tile at `origin`.
  template <class Move>
  TILEGEMM_DEVICE void for_each_box(Position origin, int first_line, const Move& move) const {
    int inner = inner_of(order, origin.row, origin.col);
    // Hoisted out of the loop over K, each panel's coordinate would hold eight of the 63 uniform registers.
    if constexpr (Tile::panels > 4) inner = arch::unhoisted(inner);
    const int outer = outer_of(order, origin.row, origin.col);
    const auto move_box = [&](int i) {
      const int panel = i / boxes, line = i % boxes * box_lines + first_line;
      move(i % boxes, panel, panel * Tile::panel_bytes + line * Tile::panel_width,
           arch::BoxCoord{inner + panel * panel_length, outer + line, stride == 0 ? 0 : origin.matrix});
    };
    // Unrolled, the coordinates of many boxes would not fit in a producer's registers, which are fewest beside
    // the tallest tiles.
    if constexpr (boxes * Tile::panels > (Tile::rows > 256 ? 4 : 16)) {
      TILEGEMM_NO_UNROLL
      for (int i = 0; i < boxes * Tile::panels; ++i) move_box(i);
    } else {
      TILEGEMM_UNROLL
      for (int i = 0; i < boxes * Tile::panels; ++i) move_box(i);
    }
  }
};

template <class Source>
inline constexpr bool is_tma = false;

template <class Tile, MulticastAlong Along, class ClusterShape, Trim Side, int MinCols>
inline constexpr bool is_tma<TmaOperand<Tile, Along, ClusterShape, Side, MinCols>> = true;

// Issues a block's TMA loads from one source; this primary template is for sources that threads load. One thread issues
// all of a block's loads, at some ten cycles for each dependent instruction, so the constructor works out whatever
// stays the same from step to step.
template <class Source>
struct TmaIssuer {
  TILEGEMM_DEVICE TmaIssuer(const Source&, Position) {}
  TILEGEMM_DEVICE int bytes() const { return 0; }
  TILEGEMM_DEVICE void load(std::uint32_t, std::uint32_t, Position) const {}
};

template <class Tile, MulticastAlong Along, class ClusterShape, Trim Side, int MinCols>
class TmaIssuer<TmaOperand<Tile, Along, ClusterShape, Side, MinCols>> {
  using Source = TmaOperand<Tile, Along, ClusterShape, Side, MinCols>;

 public:
  // For the tiles that lie along K from `origin`. Without warp_uniform(), ptxas recomputes those values at every step.
  TILEGEMM_DEVICE TmaIssuer(const Source& source, Position origin)
      : source_(source), share_(source.share()), policy_(arch::createpolicy(source.read_once)) {
    const int kept = source.kept(origin),
              panels = Source::trims_panels ? ceil_div(kept, Source::panel_length) : Tile::panels;
    const int lines = Source::trims_lines ? kept : Tile::lines;
    lines_ = Source::has_width ? arch::warp_uniform(lines) : 0;
    bytes_ = panels * lines * Tile::panel_width;
    left_ = share_.first_line >= Source::box_lines ? 0 : Source::trims_panels ? panels : lines - share_.first_line;
    if constexpr (Side != Trim::none) bytes_ = arch::warp_uniform(bytes_), left_ = arch::warp_uniform(left_);
    if constexpr (Source::trims_lines) share_lines_ = arch::warp_uniform(source.share_lines);
  }

  // Leaves out the boxes that hold none of the tile's first `cols` columns.
  TILEGEMM_DEVICE void crop(int cols) {
    static_assert(Side == Trim::crop && Source::order == Order::col_major);
    const int lines = round_up(cols, Source::box_lines);
    bytes_ = Tile::panels * lines * Tile::panel_width;
    left_ = arch::warp_uniform(share_.first_line >= Source::box_lines ? 0 : lines - share_.first_line);
  }

  // What this block receives of a tile.
  TILEGEMM_DEVICE int bytes() const { return bytes_; }

  TILEGEMM_DEVICE void load(std::uint32_t to, std::uint32_t barrier, Position origin) const {
    if (share_.ranks == 0) {
      for_each_box(origin, 0, [&](const arch::TensorMapData& map, std::uint32_t offset, arch::BoxCoord at) {
        arch::cp_async_bulk_tensor_load(to + offset, map, at, barrier, policy_);
      });
    } else {
      for_each_box(origin, share_.first_line,
                   [&](const arch::TensorMapData& map, std::uint32_t offset, arch::BoxCoord at) {
                     arch::cp_async_bulk_tensor_multicast(to + offset, map, at, barrier,
                                                          static_cast<std::uint16_t>(share_.ranks), policy_);
                   });
    }
  }

 private:
  template <class Move>
  TILEGEMM_DEVICE void for_each_box(Position origin, int first_line, const Move& move) const {
    source_.for_each_box(origin, first_line, [&](int box, int panel, std::uint32_t offset, arch::BoxCoord at) {
      const int left = left_ - (Source::trims_panels ? panel : box * Source::box_lines);
      if (left > 0) move(left < share_lines_ ? source_.short_map(lines_) : source_.map.encoded, offset, at);
    });
  }

  const Source& source_;
  typename Source::Share share_;
  std::uint64_t policy_;
  int lines_;
  int bytes_;
  int left_;             // How many lines are left to load from this block's first on, or how many panels.
  int share_lines_ = 0;  // If fewer lines than this are left, the short map loads them.
};

// The threads' part in loading from a TMA source: none, except on the portable path.
template <class Tile, int Threads, MulticastAlong Along, class ClusterShape, Trim Side, int MinCols>
TILEGEMM_DEVICE void load_tile([[maybe_unused]] Destination<Tile, Threads> to,
                               [[maybe_unused]] const TmaOperand<Tile, Along, ClusterShape, Side, MinCols>& source,
                               [[maybe_unused]] Position origin) {
  TILEGEMM_IF (!arch::hopper()) load_tile(to, batched(source.view, 0, source.stride), origin);
}

}  // namespace detail

/// A matrix that TMA loads into a Ring. Fill it with prepare() on the host, and pass it to the kernel as a
/// `const __grid_constant__` parameter; device code cannot copy it.
/// @tparam SharedTile The tile of a stage that it fills.
template <class SharedTile>
using TmaSource = detail::TmaOperand<SharedTile, detail::MulticastAlong::none, Cluster<1, 1>, detail::Trim::none>;

}  // namespace tilegemm
