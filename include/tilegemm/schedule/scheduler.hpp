// What a way to share out a GEMM's work must provide.
#pragma once

#include <tilegemm/matrix/chunks.hpp>
#include <tilegemm/matrix/index_pointer.hpp>
#include <tilegemm/matrix/list.hpp>
#include <tilegemm/schedule/schedule.hpp>

namespace tilegemm::detail {

// The sizes in a list of views, whatever their element type is.
struct ListedSizes {
  const void* views = nullptr;
  Order order = Order::row_major;
  Coord most = {};

  TILEGEMM_DEVICE Coord operator[](int which) const {
    using Words = std::int64_t[4];
    static_assert(sizeof(Words) == sizeof(RowMajor<char>));
    RowMajor<const char> view;
    memcpy(static_cast<void*>(&view), static_cast<const Words*>(views) + which, sizeof view);
    if (order == Order::row_major) view = within(view, most.row, most.col);
    else view = within(RowMajor<const char>{view.data, view.cols, view.rows, view.ld}, most.col, most.row);
    const Coord lines{static_cast<int>(view.rows), static_cast<int>(view.cols)};
    return order == Order::row_major ? lines : flipped(lines);
  }
};

// What the host knows of a launch, as the kernel sees it: transposed, if the kernel is swapped.
struct SchedulerSetup {
  Tiling tiling;
  int tile_k = 0;
  int depth = 0;              // K.
  int problems = 1;           // The matrices of a batch, or the groups.
  IndexPointer ends = {};     // Where each group ends, or its count if rows are masked, in device memory.
  void* workspace = nullptr;  // The memory for partial sums.
  ListedSizes sizes_of_a = {}, sizes_of_d = {};  // If each problem has its own. These are not transposed.
  Chunks chunks = {};
};

// A Scheduler is plain data, which the host builds and passes to the kernel. Beside the members below, it has
//   for_each(first, body)         calls body(WorkTile) for each of the block's tiles, in producer and consumers alike
//   extent(work)                  where the rows and columns end that a work tile may write
//   reduce(multiplier, product)   adds up a split K, and returns whether this warp now holds sums that are final
// It is `ragged` if its tiles may start anywhere, and end inside D. It then also has is_split().
template <class S>
concept Scheduler = requires(const S& scheduler, const SchedulerSetup& setup) {
  requires std::is_base_of_v<Work, typename S::WorkTile>;
  S(setup);
  dim3{scheduler.grid()};
  Work{scheduler.first()};
  bool{S::is_ragged};
  bool{S::splits_k};
};

// The base of a scheduler that gives each block the whole of K.
struct WholeK {
  static constexpr bool splits_k = false;

  template <class Multiplier, class Result>
  static TILEGEMM_DEVICE bool reduce(const Multiplier& /*multiplier*/, Result& /*product*/) {
    return true;
  }
};

// Turns D's own rows and columns into the kernel's, and back.
template <bool Swapped>
TILEGEMM_HOST_DEVICE Coord oriented(Coord at) {
  return Swapped ? flipped(at) : at;
}

// A scheduler that splits K over several clusters has their sums added up by a second kernel. That calls
// total<Layers, Sum>(place) for the Product of each piece of them.
template <class S>
concept LeavesPartialSums = requires(const S& scheduler) { scheduler.partial_sums(); };

// Whether each work tile's extent gives it a width of its own.
template <class S>
inline constexpr bool sets_widths = false;

// Whether it has await() and report(), which ChunkSignals calls.
template <class S>
inline constexpr bool has_chunks = false;

}  // namespace tilegemm::detail
