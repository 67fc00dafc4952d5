// Merges the states that a reduction left in scratch memory, in a fixed order, and writes its results.
#pragma once

#include <tilegemm/copy/load_index.hpp>
#include <tilegemm/core/std.hpp>
#include <tilegemm/epilogue/reduce.hpp>
#include <tilegemm/matrix/groups.hpp>
#include <tilegemm/pipeline/dependent_launch.hpp>

namespace tilegemm::detail {

struct Merge {
  static constexpr int threads = 256;
  static constexpr int shared_bytes = 0;
  static constexpr bool waits_for_previous_grid = true;

  // Adjacent lanes take adjacent results, so that their loads coalesce. The block's threads for one result divide its
  // slots among them.
  static TILEGEMM_HOST_DEVICE constexpr int results_per_block(Per each) { return each == Per::matrix ? 1 : 8; }

  // The grid goes through one matrix's results, and then through the next one's.
  struct Job {
    StateLayout layout;
    int results_each = 0;
    unsigned blocks_each = 0;
    GemmKind kind = GemmKind::single;
    // These count only for groups of rows.
    IndexPointer list = {};
    int groups = 0, rows = 0, slot_rows = 0;
  };

  struct RowRange {
    int begin, end;
  };

  // Where a group lies, clamped as the GEMM's scheduler does. For a list of ends, whole warps call it with one group.
  static TILEGEMM_DEVICE RowRange rows_of(const Job& job, int group) {
    if (job.kind == GemmKind::masked_rows) {
      const int capacity = job.rows / job.groups;
      return {group * capacity, group * capacity + larger(smaller(load_index(job.list, group), capacity), 0)};
    }
    int begin = 0;
    for (int earlier = lane(); earlier < group; earlier += warp_size)
      begin = larger(begin, load_index(job.list, earlier));
    begin = smaller(merge_lanes<1, 16>(begin, [](int a, int b) { return larger(a, b); }), job.rows);
    return {begin, larger(smaller(load_index(job.list, group), job.rows), begin)};
  }

  // Whether a row was computed. Whole warps call it.
  static TILEGEMM_DEVICE bool is_in_a_group(const Job& job, int row) {
    const int group = job.kind == GemmKind::masked_rows ? row / (job.rows / job.groups) : job.groups - 1;
    return row < rows_of(job, smaller(group, job.groups - 1)).end;
  }
};

template <Per Each, class State, class T>
static __global__ void __launch_bounds__(Merge::threads)
    merge_kernel(const State* states, const __grid_constant__ Merge::Job job, T* results) {
  constexpr int across = Merge::results_per_block(Each), warps = Merge::threads / warp_size;
  // States are stored as plain words, because a __shared__ variable cannot have a constructor.
  struct Words {
    std::uint32_t each[ceil_div<int>(sizeof(State), 4)];
  };
  __shared__ Words of_warps[warps][across];
  const int thread = static_cast<int>(threadIdx.x), matrix = static_cast<int>(blockIdx.x / job.blocks_each);
  const int index = static_cast<int>(blockIdx.x % job.blocks_each) * across + thread % across;
  wait_for_previous_grid();
  bool is_wanted = index < job.results_each;
  std::int64_t first_line = 0, lines = job.layout.lines;
  if (cuts_rows(job.kind)) {
    if constexpr (Each == Per::row) {
      is_wanted &= Merge::is_in_a_group(job, index);
    } else {
      const auto [begin, end] = Merge::rows_of(job, matrix);
      first_line = begin / job.slot_rows, lines = ceil_div(end - begin, job.slot_rows);
    }
  }
  states += matrix * job.layout.stride + first_line * job.layout.line_length;
  results += std::int64_t{matrix} * job.results_each;
  const std::int64_t slots = Each == Per::matrix ? lines * job.layout.line_length : lines;
  State state{};
  if (is_wanted)
    for (std::int64_t slot = thread / across; slot < slots; slot += Merge::threads / across)
      state.merge(states[slot * job.results_each + index]);
  state = merge_lanes<across, 16>(state, MergeStates<State>{});
  if (lane() < across) memcpy(&of_warps[thread / warp_size][lane()], static_cast<const void*>(&state), sizeof state);
  __syncthreads();
  if (thread >= across || !is_wanted) return;
  for (int warp = 1; warp < warps; ++warp) {
    State other;
    memcpy(static_cast<void*>(&other), &of_warps[warp][thread], sizeof other);
    state.merge(other);
  }
  if constexpr (std::is_same_v<T, int>) arch::store_global(results + index, static_cast<int>(state.result()));
  else arch::store_global(results + index, from_float<T>(state.result()));
}

}  // namespace tilegemm::detail
