// Hands the tiles of D to a grid of resident blocks, in an order that keeps their operands in L2.
#pragma once

#include <cstdint>

#include <tilegemm/pipeline/mainloop.hpp>

namespace tilegemm {

// One block's turn: a tile of D, and the part of K to sum over.
struct Work {
  Coord origin;
  Steps steps;
};

// Built on the host and passed to the kernel. The blocks of a cluster take neighbouring tiles, called a patch here, and
// always make the same number of turns, even where some of those tiles lie outside D.
template <int TileRows, int TileCols, class ClusterShape = Cluster<1, 1>>
class PersistentSchedule {
 public:
  PersistentSchedule() = default;

  // For a D of m by n, with at most `max_blocks` resident at once.
  PersistentSchedule(std::int64_t m, std::int64_t n, int max_blocks)
      : rows_(static_cast<unsigned>(ceil_div(m, patch_rows))), cols_(static_cast<unsigned>(ceil_div(n, patch_cols))) {
    const unsigned resident = detail::larger(max_blocks / ClusterShape::size, 1);
    // More clusters than the last wave needs would only draw power.
    const unsigned waves = detail::larger(ceil_div(rows_ * cols_, resident), 1);
    clusters_ = ceil_div(rows_ * cols_, waves);
    // A wave that covers a square of D reads the least of A and B.
    while ((band_ + 1) * (band_ + 1) * patch_rows <= clusters_ * patch_cols) ++band_;
  }

  // Patches are counted in 31 bits.
  static constexpr bool can_cover(std::int64_t m, std::int64_t n) {
    return ceil_div(m, patch_rows) * ceil_div(n, patch_cols) <= INT_MAX;
  }

  unsigned blocks() const { return clusters_ * ClusterShape::size; }

  // Calls body(Work) for each of this block's turns.
  template <class Body>
  TILEGEMM_DEVICE void for_each(Body&& body) const {
    TILEGEMM_NO_UNROLL
    for (unsigned patch = blockIdx.x / ClusterShape::size; patch < rows_ * cols_; patch += clusters_)
      body(Work{origin(patch, blockIdx.x % ClusterShape::size), {}});
  }

 private:
  static constexpr int patch_rows = TileRows * ClusterShape::m, patch_cols = TileCols * ClusterShape::n;

  // Down a band of rows, then across it; and every other band backwards, so that it starts on what L2 still holds.
  TILEGEMM_DEVICE Coord origin(unsigned patch, unsigned rank) const {
    const unsigned band = patch / cols_ / band_, within = patch - band * band_ * cols_;
    const unsigned height = detail::smaller(band_, rows_ - band * band_), across = within / height;
    const unsigned row = band * band_ + within % height, col = band % 2 == 0 ? across : cols_ - 1 - across;
    return {static_cast<int>(row * patch_rows + rank % ClusterShape::m * TileRows),
            static_cast<int>(col * patch_cols + rank / ClusterShape::m * TileCols)};
  }

  unsigned rows_ = 0;
  unsigned cols_ = 0;
  unsigned clusters_ = 0;
  unsigned band_ = 1;
};

}  // namespace tilegemm
