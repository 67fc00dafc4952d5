// The scheduler of one problem whose K may be split, as the launch decides. The blocks of a cluster add their sums
// through distributed shared memory. Several clusters leave theirs in global memory, for a second kernel to add, so no
// block waits for one that may not be resident.
#pragma once

#include <tilegemm/schedule/partial_sums.hpp>
#include <tilegemm/schedule/scheduler.hpp>

namespace tilegemm::detail {

class SplitKScheduler : public Schedule {
 public:
  using WorkTile = Work;
  static constexpr bool is_ragged = false, splits_k = true;

  TILEGEMM_HOST explicit SplitKScheduler(const SchedulerSetup& setup)
      : Schedule(setup.tiling),
        partial_sums_{static_cast<float4*>(setup.workspace), setup.tiling.extent, setup.tiling.spread.parts} {}

  TILEGEMM_HOST_DEVICE const PartialSums& partial_sums() const { return partial_sums_; }
  TILEGEMM_DEVICE Coord extent(const Work& /*work*/) const { return partial_sums_.extent; }

  template <class Multiplier, class Result>
  TILEGEMM_DEVICE bool reduce(const Multiplier& multiplier, Result& product) const {
    if (spread().deep > 1 && !multiplier.add_up(product)) return false;
    if (partial_sums_.parts <= 1) return true;
    partial_sums_.store(product, part(), product.origin);
    return false;
  }

  template <int Layers, class Sum>
  TILEGEMM_DEVICE auto total(Coord place) const {
    return partial_sums_.total<Layers, Sum>(place, place, partial_sums_.extent);
  }

 private:
  PartialSums partial_sums_;
};

}  // namespace tilegemm::detail
