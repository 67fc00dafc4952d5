// Adds up the sums of the clusters that shared a K, in a fixed order, and runs the epilogue on the result.
#pragma once

#include <tilegemm/epilogue/bound_epilogue.hpp>
#include <tilegemm/schedule/partial_sums.hpp>

namespace tilegemm::detail {

struct SumParts {
  static constexpr int threads = PartialSums::threads;
  static constexpr int shared_bytes = 0;
  static constexpr bool waits_for_previous_grid = true;
};

// The grid has a block for each piece.
template <class End, int Layers, class Sum, class TileScheduler>
static __global__ void __launch_bounds__(SumParts::threads, 4)
    sum_parts_kernel(const __grid_constant__ TileScheduler scheduler, End epilogue) {
  const Coord place = scheduler.partial_sums().place_of(static_cast<int>(blockIdx.x));
  epilogue.store(scheduler.template total<Layers, Sum>(place));
}

}  // namespace tilegemm::detail
