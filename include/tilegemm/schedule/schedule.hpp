// Hands the tiles of D, and the parts of their K, to the blocks of a grid, in an order that keeps operands in L2.
#pragma once

#include <tilegemm/arch/thread.hpp>
#include <tilegemm/core/steps.hpp>
#include <tilegemm/schedule/raster.hpp>

namespace tilegemm {

/// A work tile: a tile of D, and the part of K that one block sums over.
struct Work {
  Position origin;  ///< The tile's first element.
  Steps steps;
};

/// Hands out the work tiles of a persistent kernel. Build it on the host, and pass it to the kernel. The blocks of a
/// cluster always get the same number of tiles, even where some lie outside D. If K is split, each block gets one.
class Schedule {
 public:
  Schedule() = default;

  /// @param tiling What to cover. Its extent must not be empty.
  TILEGEMM_HOST explicit Schedule(const Tiling& tiling)
      : tile_(tiling.tile),
        spread_(tiling.spread),
        rows_(ceil_div(tiling.extent.row, tile_.row * spread_.down)),
        cols_(ceil_div(tiling.extent.col, tile_.col * spread_.across)),
        steps_(tiling.steps / spread_.slices()),
        longer_slices_(tiling.steps % spread_.slices()),
        snakes_(tiling.snakes),
        down_(spread_.down) {
    clusters_ = spread_.slices() > 1 ? rows_ * cols_ : detail::even_waves(rows_ * cols_, tiling.resident);
    is_one_wave_ = rows_ * cols_ <= static_cast<unsigned>(tiling.resident);
    const unsigned band = detail::band_height(rows_, detail::smaller(clusters_, tiling.resident), tiling);
    order_ = {cols_, band};
    band_rows_ = detail::FastDivisor(band);
    last_band_rows_ = detail::FastDivisor(rows_ % band);
    whole_bands_ = rows_ / band;
  }

  /// The grid to launch. The host calls it.
  TILEGEMM_HOST dim3 grid() const {
    if (is_one_wave_) return dim3(rows_ * spread_.down, cols_ * spread_.across, spread_.slices());
    return dim3(clusters_ * spread_.down, spread_.across, spread_.slices());
  }
  /// The tiling's Spread.
  TILEGEMM_HOST_DEVICE const Spread& spread() const { return spread_; }

  /// Which of the clusters that share a tile's K the calling block is in.
  static TILEGEMM_DEVICE int part() { return static_cast<int>(detail::arch::cluster_place().cluster.z); }

  /// The calling block's first work tile. It reads no global memory, so it may come before wait_for_previous_grid().
  TILEGEMM_DEVICE Work first() const {
    const int slice = static_cast<int>(blockIdx.z), begin = slice * steps_ + detail::smaller(slice, longer_slices_);
    const Steps steps{begin, begin + steps_ + (slice < longer_slices_)};
    if (is_one_wave_)
      return {{static_cast<int>(blockIdx.x) * tile_.row, static_cast<int>(blockIdx.y) * tile_.col}, steps};
    return {origin(blockIdx.x / down_), steps};
  }

  /// Goes through the calling block's work tiles. Any of its threads may call it, and all get the same tiles.
  /// @param work What first() returned.
  /// @param body Called with each Work in turn.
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
  TILEGEMM_DEVICE Coord origin(unsigned patch) const {
    const auto [row, col] =
        order_.at(patch, [&](unsigned band) { return band < whole_bands_ ? band_rows_ : last_band_rows_; });
    return {static_cast<int>(row * spread_.down + blockIdx.x % down_) * tile_.row,
            static_cast<int>(col * spread_.across + blockIdx.y) * tile_.col};
  }

  Coord tile_;
  Spread spread_;
  unsigned rows_ = 0;  // D's size in patches.
  unsigned cols_ = 0;
  int steps_ = 0;  // The steps in a slice of K. The first `longer_slices_` have one more.
  int longer_slices_ = 0;
  bool snakes_ = false;
  bool is_one_wave_ = false;  // In one wave the order does not matter, so the grid has the shape of D.
  unsigned clusters_ = 0;
  unsigned whole_bands_ = 0;
  detail::FastDivisor down_, band_rows_, last_band_rows_;
  detail::RasterOrder order_;
};

}  // namespace tilegemm
