// Hands out the tiles of many problems in one launch: a batch, or groups whose sizes only the device knows.
#pragma once

#include <tilegemm/copy/load_index.hpp>
#include <tilegemm/matrix/groups.hpp>
#include <tilegemm/schedule/scheduler.hpp>
#include <tilegemm/tile/register_tile.hpp>

namespace tilegemm::detail {

// A work tile of one of many problems, with the row or the K where that problem's group begins and ends. If
// each problem has its own sizes, the two are its M and N.
struct GroupWork : Work {
  int begin = 0, end = 0;
};

// Counts patches problem by problem, and within a problem in raster order. It counts in D's own rows and columns, and
// transposes its answers for a `Swapped` kernel. Blocks are persistent, unless K is split: then each cluster takes one
// patch. If it `SetsWidths`, it cuts each group of rows into equal tiles, which a swapped kernel multiplies at that
// width.
template <GemmKind Kind, bool Swapped, bool SplitsK, bool SetsWidths>
class GroupedScheduler {
 public:
  using WorkTile = GroupWork;
  static constexpr bool has_row_groups = cuts_rows(Kind), is_varied = Kind == GemmKind::varied;
  static constexpr bool is_ragged = has_row_groups || is_varied, splits_k = SplitsK;

  TILEGEMM_HOST explicit GroupedScheduler(const SchedulerSetup& setup)
      : ends_(setup.ends),
        problems_(setup.problems),
        snakes_(setup.tiling.snakes),
        extent_(setup.tiling.extent),
        tile_(setup.tiling.tile),
        tile_k_(setup.tile_k),
        across_(setup.tiling.spread.across),
        down_(setup.tiling.spread.down),
        slices_(setup.tiling.spread.slices()),
        steps_(setup.tiling.steps) {
    if constexpr (is_varied) sizes_ = {setup.sizes_of_a, setup.sizes_of_d};
    const Tiling& tiling = setup.tiling;
    const Coord size = oriented<Swapped>(extent_);
    const Coord patch = oriented<Swapped>({tile_.row * tiling.spread.down, tile_.col * tiling.spread.across});
    limit_ = Kind == GemmKind::masked_rows ? size.row / problems_ : has_row_groups ? size.row : setup.depth;
    patch_height_ = FastDivisor(patch.row);
    patch_width_ = patch.col;
    rows_ = ceil_div(size.row, patch.row);
    cols_ = ceil_div(size.col, patch.col);
    patches_each_ = FastDivisor(rows_ * cols_);
    // Each group of rows may end in a row of patches that is partly empty.
    const unsigned most = (has_row_groups ? rows_ + problems_ - 1 : rows_ * problems_) * cols_;
    const unsigned at_once = is_ragged ? smaller(most, larger(tiling.resident, 1)) : even_waves(most, tiling.resident);
    clusters_ = is_split() ? most : at_once;
    order_ = {cols_, band_height(rows_, at_once, tiling, Swapped)};
  }

  TILEGEMM_HOST dim3 grid() const { return dim3(clusters_ * down_.value(), across_, slices_.value()); }
  TILEGEMM_HOST_DEVICE bool is_split() const { return SplitsK && slices_.value() > 1; }

  // The previous kernel may still be writing the groups' ends, so this is an empty work tile.
  static TILEGEMM_DEVICE Work first() { return {{}, {0, 0}}; }

  TILEGEMM_DEVICE Coord extent(const GroupWork& work) const {
    Coord extent = is_varied ? oriented<Swapped>({work.begin, work.end}) : extent_;
    if (has_row_groups) (Swapped ? extent.col : extent.row) = work.end;
    return extent;
  }

  template <class Multiplier, class Result>
  TILEGEMM_DEVICE bool reduce([[maybe_unused]] const Multiplier& multiplier, [[maybe_unused]] Result& product) const {
    if constexpr (SplitsK) return !is_split() || multiplier.add_up(product);
    else return true;
  }

  // Whole warps must call it, since they search the groups together.
  template <class Body>
  TILEGEMM_DEVICE void for_each(Work /*first*/, Body&& body) const {
    if constexpr (Kind != GemmKind::batch) arch::griddepcontrol_wait();
    Cursor cursor;
    bool backwards = false;
    TILEGEMM_NO_UNROLL
    for (unsigned patch = blockIdx.x / down_;; patch += clusters_, backwards ^= snakes_) {
      const Found found = find(cursor, patch);
      if (found.problem >= problems_) break;
      GroupWork work = work_in(found);
      work.steps.backwards = backwards;
      body(work);
    }
  }

 protected:
  TILEGEMM_HOST_DEVICE Coord tile() const { return tile_; }

  // The work tile of a patch that is one tile. Groups of rows may have fewer patches, and the others get an empty
  // group.
  TILEGEMM_DEVICE GroupWork work_of(unsigned patch) const {
    if constexpr (Kind != GemmKind::batch) arch::griddepcontrol_wait();
    Cursor cursor;
    const Found found = find(cursor, patch);
    return found.problem < problems_ ? work_in(found) : GroupWork{};
  }

 private:
  // Where a warp's search stands: the first of the 32 groups that it looks at next, where that group begins, and how
  // many patches the earlier groups have.
  struct Cursor {
    int group = 0, offset = 0;
    unsigned patches = 0;
  };

  struct Bounds {
    int begin, end;
  };

  struct Sizes {
    ListedSizes of_a, of_d;
  };

  struct Found {
    int problem;
    unsigned patch = 0;  // Counted within the problem.
    int begin = 0, end = 0;
  };

  template <class T, class Merge>
  static TILEGEMM_DEVICE T inclusive_scan(T value, const Merge& merge) {
    TILEGEMM_UNROLL
    for (int distance = 1; distance < warp_size; distance *= 2) {
      const T earlier = __shfl_up_sync(~0U, value, distance);
      if (lane() >= distance) value = merge(earlier, value);
    }
    return value;
  }

  TILEGEMM_DEVICE unsigned patch_rows(int begin, int end) const {
    if constexpr (is_varied) return (begin + patch_height_.value() - 1) / patch_height_;
    else return has_row_groups ? (end - begin + patch_height_.value() - 1) / patch_height_ : rows_;
  }

  // Where this lane's group lies, if it `exists`.
  TILEGEMM_DEVICE Bounds bounds_of(const Cursor& cursor, bool exists) const {
    [[maybe_unused]] const int given = exists && !is_varied ? load_index(ends_, cursor.group + lane()) : 0;
    if constexpr (is_varied) {
      const Coord size = exists ? sizes_.of_d[cursor.group + lane()] : Coord{};
      return {size.row, size.col};
    } else if constexpr (Kind == GemmKind::masked_rows) {
      const int begin = smaller(cursor.group + lane(), problems_) * limit_;
      return {begin, begin + larger(smaller(given, limit_), 0)};
    } else {
      const int end =
          inclusive_scan(larger(smaller(given, limit_), cursor.offset), [](int a, int b) { return larger(a, b); });
      const int before = __shfl_up_sync(~0U, end, 1);
      return {lane() == 0 ? cursor.offset : before, end};
    }
  }

  // Finds the problem that a patch lies in, with a lane for each of 32 groups. The ends are clamped here, once, so that
  // no later index can leave a view.
  TILEGEMM_DEVICE Found find([[maybe_unused]] Cursor& cursor, unsigned patch) const {
    if constexpr (Kind == GemmKind::batch) {
      const unsigned problem = patch < problems_ * patches_each_.value() ? patch / patches_each_ : problems_;
      return {static_cast<int>(problem), patch - problem * patches_each_.value()};
    } else {
      TILEGEMM_NO_UNROLL
      while (cursor.group < problems_) {
        const bool exists = cursor.group + lane() < problems_;
        const auto [begin, end] = bounds_of(cursor, exists);
        const unsigned own = exists ? patch_rows(begin, end) * (is_varied ? ceil_div(end, patch_width_) : cols_) : 0;
        const unsigned through = cursor.patches + inclusive_scan(own, [](unsigned a, unsigned b) { return a + b; });
        const int holder = warp_size - __popc(__ballot_sync(~0U, patch < through));
        const auto of_lane = [](int value, int from) { return arch::warp_uniform(__shfl_sync(~0U, value, from)); };
        if (holder < warp_size)
          return {cursor.group + holder, patch - of_lane(through - own, holder), of_lane(begin, holder),
                  of_lane(end, holder)};
        cursor = {cursor.group + warp_size, __shfl_sync(~0U, end, warp_size - 1),
                  __shfl_sync(~0U, through, warp_size - 1)};
      }
      return {problems_};
    }
  }

  TILEGEMM_DEVICE RasterOrder::Patch patch_in(Found found) const {
    const unsigned rows = patch_rows(found.begin, found.end);
    // Problems of varied sizes are small beside L2, so they take no bands.
    if constexpr (is_varied) return {found.patch % rows, found.patch / rows};
    else
      return order_.at(found.patch,
                       [&](unsigned band) { return smaller(rows - band * order_.band_rows, order_.band_rows); });
  }

  TILEGEMM_DEVICE GroupWork work_in(Found found) const {
    const auto [row, col] = patch_in(found);
    const unsigned below = blockIdx.x % down_;
    const Coord corner{static_cast<int>(row * patch_height_.value()) + (has_row_groups ? found.begin : 0),
                       static_cast<int>(col) * patch_width_};
    Coord origin = oriented<Swapped>(corner) +
                   Coord{static_cast<int>(below) * tile_.row, static_cast<int>(blockIdx.y) * tile_.col};
    if constexpr (SetsWidths) {
      const int width = round_up(
          ceil_div(found.end - found.begin, static_cast<int>(patch_rows(found.begin, found.end) * across_)), 8);
      origin.col = found.begin + static_cast<int>(row * across_ + blockIdx.y) * width;
      found.end = smaller(found.end, origin.col + width);
    }
    // The steps start on multiples of the tile's K, and not where the group does, so that loads stay aligned.
    Steps steps;
    if constexpr (is_varied)
      steps.end = static_cast<int>((sizes_.of_a[found.problem].col + tile_k_.value() - 1) / tile_k_);
    if (Kind == GemmKind::depth_groups)
      steps = {static_cast<int>(found.begin / tile_k_),
               found.end > found.begin ? static_cast<int>((found.end - 1) / tile_k_) + 1 : 0};
    return {{{origin, found.problem}, is_split() ? slice_of(steps) : steps}, found.begin, found.end};
  }

  // This block's share of the steps.
  TILEGEMM_DEVICE Steps slice_of(Steps all) const {
    const unsigned count = larger(smaller(all.end, steps_) - all.begin, 0);
    // This is count * slice / slices, split into quotient and remainder so that it cannot overflow.
    const unsigned each = count / slices_, rest = count - each * slices_.value();
    const auto start_of = [&](unsigned slice) {
      return all.begin + static_cast<int>(each * slice + rest * slice / slices_);
    };
    return {start_of(blockIdx.z), start_of(blockIdx.z + 1)};
  }

  IndexPointer ends_;
  int problems_;
  bool snakes_;
  Coord extent_, tile_;
  FastDivisor tile_k_;
  unsigned across_;
  FastDivisor down_, slices_, patch_height_, patches_each_;
  int steps_;
  int patch_width_ = 0;
  int limit_ = 0;                 // The largest end, or count, that a group may have.
  unsigned rows_ = 0, cols_ = 0;  // The patches of one problem, or of all the groups of rows together.
  unsigned clusters_ = 0;
  RasterOrder order_;
  std::conditional_t<is_varied, Sizes, Nothing> sizes_;
};

template <GemmKind Kind, bool Swapped, bool SplitsK>
inline constexpr bool sets_widths<GroupedScheduler<Kind, Swapped, SplitsK, true>> = true;

}  // namespace tilegemm::detail
