// The raster order: the sequence in which patches of D are handed out, so that their operands are still in L2.
#pragma once

#include <tilegemm/core/view.hpp>
#include <tilegemm/schedule/spread.hpp>

namespace tilegemm {

/// What a Schedule covers, and with how many blocks.
struct Tiling {
  Coord extent;  ///< M and N.
  Coord tile;    ///< The rows and columns of D that a block computes at a time.
  int steps;     ///< K, counted in steps of the tile's K.
  int resident;  ///< How many clusters, or single blocks, can run at once.
  Spread spread = {};
  /// Makes a block walk K backwards on every other tile, so that it starts on what L2 still holds. That changes the
  /// last bits of a sum.
  bool snakes = false;
  Coord layers = {1, 1};  ///< How many lines of A, and of B, a row and a column of D take: two of gated weights.
};

namespace detail {

// A wave reads the least of A and B if it covers a square of D. Returns the height of such a square, in patches.
TILEGEMM_HOST inline unsigned band_height(unsigned rows, unsigned at_once, const Tiling& tiling, bool swapped = false) {
  const Coord lines{tiling.tile.row * tiling.spread.down * tiling.layers.row,
                    tiling.tile.col * tiling.spread.across * tiling.layers.col};
  const unsigned height = swapped ? lines.col : lines.row, width = swapped ? lines.row : lines.col;
  unsigned band = 1;
  while (band < rows && (band + 1) * (band + 1) * height <= at_once * width) ++band;
  return band;
}

// The fewest clusters that need no more waves than `resident` would. More would only draw power.
TILEGEMM_HOST inline unsigned even_waves(unsigned patches, int resident) {
  return ceil_div(patches, larger(ceil_div(patches, larger(resident, 1)), 1));
}

// D is cut into bands of rows. The order goes down a band's first column, then down its next, and so on; and it crosses
// every other band from right to left, so that it starts on the columns of B that it has just used.
struct RasterOrder {
  struct Patch {
    unsigned row, col;
  };

  unsigned cols = 0, band_rows = 0;  // Both count patches.
  FastDivisor band_patches;

  RasterOrder() = default;
  TILEGEMM_HOST RasterOrder(unsigned cols, unsigned band_rows)
      : cols(cols), band_rows(band_rows), band_patches(cols * band_rows) {}

  // height_of(band) gives a band's rows, as a FastDivisor or a number, since the last band may be lower.
  template <class HeightOf>
  TILEGEMM_DEVICE Patch at(unsigned index, const HeightOf& height_of) const {
    const unsigned band = index / band_patches, within = index - band * band_patches.value();
    const auto height = height_of(band);
    const unsigned across = within / height;
    return {band * band_rows + within - across * static_cast<unsigned>(height),
            band % 2 == 0 ? across : cols - 1 - across};
  }
};

}  // namespace detail
}  // namespace tilegemm
