// The scheduler of one problem whose rows arrive, and are reported, in chunks.
#pragma once

#include <tilegemm/arch/flags.hpp>
#include <tilegemm/schedule/scheduler.hpp>
#include <tilegemm/tile/register_tile.hpp>

namespace tilegemm::detail {

struct ChunkWork : Work {
  int chunk = 0;
};

// Counts patches chunk by chunk, and within a chunk in raster order. A chunk holds whole patches, so no tile waits for
// a later chunk than its own. It counts in D's own rows and columns, and transposes its answers for a `Swapped` kernel.
template <bool Swapped>
class ChunkedScheduler : public WholeK {
 public:
  using WorkTile = ChunkWork;
  static constexpr bool is_ragged = false;

  TILEGEMM_HOST explicit ChunkedScheduler(const SchedulerSetup& setup)
      : chunks_(setup.chunks),
        extent_(setup.tiling.extent),
        tile_(setup.tiling.tile),
        cluster_{setup.tiling.spread.down, setup.tiling.spread.across},
        steps_(setup.tiling.steps),
        snakes_(setup.tiling.snakes) {
    const Coord size = oriented<Swapped>(extent_),
                patch = oriented<Swapped>({tile_.row * cluster_.row, tile_.col * cluster_.col});
    rows_ = ceil_div(size.row, patch.row);
    chunk_rows_ = static_cast<unsigned>(smaller(chunks_.rows / patch.row, rows_));
    order_ = {static_cast<unsigned>(ceil_div(size.col, patch.col)),
              band_height(chunk_rows_, setup.tiling.resident, setup.tiling, Swapped)};
    chunk_patches_ = FastDivisor(chunk_rows_ * order_.cols);
    clusters_ = even_waves(patches(), setup.tiling.resident);
  }

  TILEGEMM_HOST dim3 grid() const { return dim3(clusters_ * cluster_.row, cluster_.col); }

  // It has no steps, so nothing is prefetched before a chunk is ready.
  TILEGEMM_DEVICE Work first() const { return {{}, {0, 0}}; }

  template <class Body>
  TILEGEMM_DEVICE void for_each(Work /*first*/, Body&& body) const {
    bool backwards = false;
    TILEGEMM_NO_UNROLL
    for (unsigned turn = blockIdx.x / cluster_.row; turn < patches(); turn += clusters_, backwards ^= snakes_) {
      const unsigned unwrapped = turn + chunks_.first * chunk_patches_.value();
      const unsigned index = unwrapped < patches() ? unwrapped : unwrapped - patches();
      const unsigned chunk = index / chunk_patches_;
      const auto [row, col] = order_.at(index - chunk * chunk_patches_.value(), [&](unsigned band) {
        return smaller(rows_of(chunk) - band * order_.band_rows, order_.band_rows);
      });
      // A chunk of one band starts on the columns of B that the one before has just used.
      const bool turns_back = chunk % 2 == 1 && order_.band_rows == chunk_rows_;
      const Coord patch = oriented<Swapped>(
          {static_cast<int>(chunk * chunk_rows_ + row), static_cast<int>(turns_back ? order_.cols - 1 - col : col)});
      const Coord origin{(patch.row * cluster_.row + static_cast<int>(blockIdx.x % cluster_.row)) * tile_.row,
                         (patch.col * cluster_.col + static_cast<int>(blockIdx.y)) * tile_.col};
      body(ChunkWork{{origin, {0, steps_, backwards}}, static_cast<int>(chunk)});
    }
  }

  TILEGEMM_DEVICE Coord extent(const Work& /*work*/) const { return extent_; }

  // Every warp that loads calls this before it loads a tile of the chunk.
  TILEGEMM_DEVICE void await(int chunk) const {
    if (chunks_.ready != nullptr) arch::await_flag(chunks_.ready + chunk);
    arch::sync_warp();
  }

  // Each of a tile's `warps` calls this once its stores are complete. Tiles outside D count too, or their blocks might
  // find the flag cleared.
  TILEGEMM_DEVICE void report(int chunk, int warps) const {
    arch::sync_warp();
    if (chunks_.tile_counts != nullptr && lane() == 0 &&
        arch::arrive_on_tally(chunks_.tile_counts + chunk,
                              rows_of(chunk) * order_.cols * cluster_.row * cluster_.col * warps)) {
      if (chunks_.ready != nullptr) arch::clear_flag(chunks_.ready + chunk);
      if (chunks_.completed != nullptr) arch::raise_counter(chunks_.completed + chunk);
    }
    arch::sync_warp();
  }

 private:
  TILEGEMM_HOST_DEVICE unsigned patches() const { return rows_ * order_.cols; }
  TILEGEMM_DEVICE unsigned rows_of(unsigned chunk) const { return smaller(rows_ - chunk * chunk_rows_, chunk_rows_); }

  Chunks chunks_;
  Coord extent_, tile_, cluster_;  // As the kernel sees them.
  int steps_;
  bool snakes_;
  unsigned rows_ = 0, chunk_rows_ = 0;  // The heights of D and of a whole chunk, in patches.
  unsigned clusters_ = 0;
  FastDivisor chunk_patches_;
  RasterOrder order_;
};

template <bool Swapped>
inline constexpr bool has_chunks<ChunkedScheduler<Swapped>> = true;

}  // namespace tilegemm::detail
