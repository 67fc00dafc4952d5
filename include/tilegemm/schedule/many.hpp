// Hands out the tiles of many problems in one launch: a batch, or groups whose sizes only the device knows.
#pragma once

#include <cstdint>

#include <tilegemm/core/groups.hpp>
#include <tilegemm/schedule/schedule.hpp>

namespace tilegemm::detail {

struct Problems {
  int count = 0;
  const int* ends = nullptr;  // Of the groups.
  int depth = 0;              // K.
};

// A turn in one of many problems, with where that problem's group begins and ends.
struct GroupWork : Work {
  int begin = 0, end = 0;
};

// Counts patches problem by problem, and within one as Schedule does. It works in D's own rows and columns, so in a
// `Swapped` kernel it turns its answers round. Blocks are persistent, and K is never split.
template <Many Kind, bool Swapped>
class ManySchedule {
 public:
  static constexpr Many kind = Kind;
  static constexpr bool is_swapped = Swapped;

  ManySchedule() = default;

  // The tiling is as the kernel sees it.
  ManySchedule(const Tiling& tiling, int tile_k, Problems problems)
      : problems_(problems),
        snakes_(tiling.snakes),
        tile_(tiling.tile),
        tile_k_(tile_k),
        across_(tiling.spread.across),
        down_(tiling.spread.down) {
    const Coord size = turned(tiling.extent);
    const Coord patch = turned({tile_.row * tiling.spread.down, tile_.col * tiling.spread.across});
    limit_ = Kind == Many::row_groups ? size.row : problems.depth;
    patch_height_ = Divisor(patch.row);
    patch_width_ = patch.col;
    rows_ = ceil_div(size.row, patch.row);
    cols_ = ceil_div(size.col, patch.col);
    patches_each_ = Divisor(rows_ * cols_);
    // Each group may end in a ragged row of patches.
    const unsigned most = (Kind == Many::row_groups ? rows_ + problems.count - 1 : rows_ * problems.count) * cols_;
    clusters_ =
        Kind == Many::row_groups ? smaller(most, larger(tiling.resident, 1)) : even_waves(most, tiling.resident);
    band_rows_ = band_height(rows_, clusters_, tiling, Swapped);
    band_patches_ = Divisor(band_rows_ * cols_);
  }

  dim3 grid() const { return dim3(clusters_ * down_.value(), across_); }

  // Nothing is known before the previous kernel has ended.
  static TILEGEMM_DEVICE Work first() { return {{}, {0, 0}}; }

  // Calls body(GroupWork) for each of this block's turns. Whole warps call it.
  template <class Body>
  TILEGEMM_DEVICE void for_each(Work /*first*/, Body&& body) const {
    if constexpr (Kind != Many::batch) arch::wait_for_previous_grid();
    Cursor cursor;
    bool backwards = false;
    TILEGEMM_NO_UNROLL
    for (unsigned patch = blockIdx.x / down_;; patch += clusters_, backwards ^= snakes_) {
      const Found found = find(cursor, patch);
      if (found.problem >= problems_.count) break;
      GroupWork work = work_in(found);
      work.steps.backwards = backwards;
      body(work);
    }
  }

 private:
  // The first of the 32 groups that a warp looks at, and the offset and the patches before it.
  struct Cursor {
    int group = 0, offset = 0;
    unsigned patches = 0;
  };

  struct Found {
    int problem;
    unsigned patch = 0;  // Within it.
    int begin = 0, end = 0;
  };

  static TILEGEMM_HOST_DEVICE Coord turned(Coord at) { return Swapped ? Coord{at.col, at.row} : at; }

  template <class T, class Merge>
  static TILEGEMM_DEVICE T running(T value, const Merge& merge) {
    TILEGEMM_UNROLL
    for (int distance = 1; distance < warp_size; distance *= 2) {
      const T earlier = __shfl_up_sync(~0U, value, distance);
      if (lane() >= distance) value = merge(earlier, value);
    }
    return value;
  }

  TILEGEMM_DEVICE unsigned patch_rows(int begin, int end) const {
    return Kind == Many::row_groups ? (end - begin + patch_height_.value() - 1) / patch_height_ : rows_;
  }

  // Each lane takes a group. The ends are clamped here, once, so that no later index can leave a view.
  TILEGEMM_DEVICE Found find([[maybe_unused]] Cursor& cursor, unsigned patch) const {
    if constexpr (Kind == Many::batch) {
      const unsigned problem =
          patch < problems_.count * patches_each_.value() ? patch / patches_each_ : problems_.count;
      return {static_cast<int>(problem), patch - problem * patches_each_.value()};
    } else {
      TILEGEMM_NO_UNROLL
      while (cursor.group < problems_.count) {
        const bool exists = cursor.group + lane() < problems_.count;
        const int given = exists ? arch::load_global(problems_.ends + cursor.group + lane()) : 0;
        const int end =
            running(larger(smaller(given, limit_), cursor.offset), [](int a, int b) { return larger(a, b); });
        const int before = __shfl_up_sync(~0U, end, 1), begin = lane() == 0 ? cursor.offset : before;
        const unsigned own = exists ? patch_rows(begin, end) * cols_ : 0;
        const unsigned through = cursor.patches + running(own, [](unsigned a, unsigned b) { return a + b; });
        const int holder = warp_size - __popc(__ballot_sync(~0U, patch < through));
        const auto of_lane = [](int value, int from) { return arch::warp_uniform(__shfl_sync(~0U, value, from)); };
        if (holder < warp_size)
          return {cursor.group + holder, patch - of_lane(through - own, holder), of_lane(begin, holder),
                  of_lane(end, holder)};
        cursor = {cursor.group + warp_size, __shfl_sync(~0U, end, warp_size - 1),
                  __shfl_sync(~0U, through, warp_size - 1)};
      }
      return {problems_.count};
    }
  }

  TILEGEMM_DEVICE GroupWork work_in(Found found) const {
    const unsigned band = found.patch / band_patches_, within = found.patch - band * band_patches_.value();
    const unsigned height = smaller(patch_rows(found.begin, found.end) - band * band_rows_, band_rows_);
    const unsigned across = within / height, row = band * band_rows_ + within - across * height;
    const unsigned col = band % 2 == 0 ? across : cols_ - 1 - across,
                   below = blockIdx.x - blockIdx.x / down_ * down_.value();
    const Coord corner{static_cast<int>(row * patch_height_.value()) + (Kind == Many::row_groups ? found.begin : 0),
                       static_cast<int>(col) * patch_width_};
    const Coord origin =
        turned(corner) + Coord{static_cast<int>(below) * tile_.row, static_cast<int>(blockIdx.y) * tile_.col};
    // Steps stay on K's own grid, where block scales are and where chunks are aligned.
    Steps steps;
    if (Kind == Many::depth_groups)
      steps = {static_cast<int>(found.begin / tile_k_),
               found.end > found.begin ? static_cast<int>((found.end - 1) / tile_k_) + 1 : 0};
    return {{{origin, found.problem}, steps}, found.begin, found.end};
  }

  Problems problems_;
  bool snakes_ = false;
  Coord tile_;
  Divisor tile_k_;
  unsigned across_ = 0;
  Divisor down_, patch_height_, patches_each_, band_patches_;
  int patch_width_ = 0, limit_ = 0;
  unsigned rows_ = 0, cols_ = 0;  // Of patches: in one problem, or in all the groups of rows together.
  unsigned band_rows_ = 0, clusters_ = 0;
};

}  // namespace tilegemm::detail
