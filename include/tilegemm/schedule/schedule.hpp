// Hands the tiles of D, and the parts of their K, to the blocks of a grid, in an order that keeps operands in L2.
#pragma once

#include <cstdint>
#include <utility>

#include <tilegemm/pipeline/mainloop.hpp>

namespace tilegemm {

// How blocks work together on D.
struct Spread {
  int down = 1;    // A cluster covers this many tiles down,
  int across = 1;  // and this many across: a patch.
  int deep = 1;    // This many blocks of the cluster share each tile's K,
  int parts = 1;   // and this many clusters do.

  TILEGEMM_HOST_DEVICE constexpr int cluster_size() const { return down * across * deep; }
  TILEGEMM_HOST_DEVICE constexpr int slices() const { return deep * parts; }
  friend bool operator==(const Spread&, const Spread&) = default;
};

// What a Schedule covers, and with how many blocks.
struct Tiling {
  Coord extent;  // M and N.
  Coord tile;
  int steps;     // K, in tiles.
  int resident;  // How many clusters, or single blocks, can run at once.
  Spread spread = {};
  // A block walks K backwards on every other turn, and so starts on what L2 still holds. That changes the last bits.
  bool snakes = false;
  Coord layers = {1, 1};  // How many lines of A, and of B, a row and a column of D take: two of gated weights.
};

// One block's turn: a tile of D, and the part of K to sum over.
struct Work {
  Position origin;
  Steps steps;
};

namespace detail {

// A wave that covers a square of D reads the least of A and B. Returns its height, in patches.
inline unsigned band_height(unsigned rows, unsigned at_once, const Tiling& tiling, bool swapped = false) {
  unsigned height = tiling.tile.row * tiling.spread.down * tiling.layers.row;
  unsigned width = tiling.tile.col * tiling.spread.across * tiling.layers.col;
  if (swapped) std::swap(height, width);
  unsigned band = 1;
  while (band < rows && (band + 1) * (band + 1) * height <= at_once * width) ++band;
  return band;
}

// More clusters than the last wave needs would only draw power.
inline unsigned even_waves(unsigned patches, int resident) {
  return ceil_div(patches, larger(ceil_div(patches, larger(resident, 1)), 1));
}

}  // namespace detail

// Built on the host and passed to the kernel. The blocks of a cluster always take the same number of turns, even where
// some of their tiles lie outside D. Blocks are persistent, unless K is split: then each has one turn.
class Schedule {
 public:
  Schedule() = default;

  explicit Schedule(const Tiling& tiling)
      : tile_(tiling.tile),
        spread_(tiling.spread),
        rows_(ceil_div(tiling.extent.row, tile_.row * spread_.down)),
        cols_(ceil_div(tiling.extent.col, tile_.col * spread_.across)),
        steps_(tiling.steps / spread_.slices()),
        longer_slices_(tiling.steps % spread_.slices()),
        snakes_(tiling.snakes),
        down_(spread_.down) {
    clusters_ = spread_.slices() > 1 ? rows_ * cols_ : detail::even_waves(rows_ * cols_, tiling.resident);
    mirrors_d_ = rows_ * cols_ <= static_cast<unsigned>(tiling.resident);
    const unsigned band = detail::band_height(rows_, detail::smaller(clusters_, tiling.resident), tiling);
    band_patches_ = detail::Divisor(band * cols_);
    band_rows_ = detail::Divisor(band);
    last_band_rows_ = detail::Divisor(rows_ % band);
    whole_bands_ = rows_ / band;
  }

  dim3 grid() const {
    if (mirrors_d_) return dim3(rows_ * spread_.down, cols_ * spread_.across, spread_.slices());
    return dim3(clusters_ * spread_.down, spread_.across, spread_.slices());
  }
  TILEGEMM_HOST_DEVICE const Spread& spread() const { return spread_; }

  // Which of the clusters that share a tile's K this block is in.
  static TILEGEMM_DEVICE int part() { return static_cast<int>(detail::arch::cluster_place().cluster.z); }

  // Apart from the others, so that a kernel can work it out while the previous one is still running.
  TILEGEMM_DEVICE Work first() const {
    const int slice = static_cast<int>(blockIdx.z), begin = slice * steps_ + detail::smaller(slice, longer_slices_);
    const Steps steps{begin, begin + steps_ + (slice < longer_slices_)};
    if (mirrors_d_)
      return {{static_cast<int>(blockIdx.x) * tile_.row, static_cast<int>(blockIdx.y) * tile_.col}, steps};
    return {origin(blockIdx.x / down_), steps};
  }

  // Calls body(Work) for each of this block's turns, starting with first().
  template <class Body>
  TILEGEMM_DEVICE void for_each(Work work, Body&& body) const {
    TILEGEMM_NO_UNROLL
    for (unsigned patch = blockIdx.x / down_;; work.origin = origin(patch)) {
      body(work);
      work.steps.backwards ^= snakes_;
      if ((patch += clusters_) >= rows_ * cols_) break;
    }
  }

 private:
  // Down a band of rows, then across it; and every other band backwards, so that it starts on what L2 still holds.
  TILEGEMM_DEVICE Coord origin(unsigned patch) const {
    const unsigned below = blockIdx.x - blockIdx.x / down_ * down_.value();
    const unsigned band = patch / band_patches_, within = patch - band * band_patches_.value();
    const detail::Divisor height = band < whole_bands_ ? band_rows_ : last_band_rows_;
    const unsigned across = within / height, row = band * band_rows_.value() + within - across * height.value();
    const unsigned col = band % 2 == 0 ? across : cols_ - 1 - across;
    return {static_cast<int>(row * spread_.down + below) * tile_.row,
            static_cast<int>(col * spread_.across + blockIdx.y) * tile_.col};
  }

  Coord tile_;
  Spread spread_;
  unsigned rows_ = 0;  // Of patches.
  unsigned cols_ = 0;
  int steps_ = 0;  // In a slice of K, and one more in the first few.
  int longer_slices_ = 0;
  bool snakes_ = false;
  bool mirrors_d_ = false;  // With one wave the order does not matter, so a block need not work out its tile.
  unsigned clusters_ = 0;
  unsigned whole_bands_ = 0;
  detail::Divisor down_, band_patches_, band_rows_, last_band_rows_;
};

}  // namespace tilegemm
