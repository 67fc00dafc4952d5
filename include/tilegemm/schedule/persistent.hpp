// The scheduler of one problem whose K is not split: each block takes whole tiles until none are left.
#pragma once

#include <tilegemm/schedule/scheduler.hpp>

namespace tilegemm::detail {

class PersistentScheduler : public Schedule, public WholeK {
 public:
  using WorkTile = Work;
  static constexpr bool is_ragged = false;

  TILEGEMM_HOST explicit PersistentScheduler(const SchedulerSetup& setup)
      : Schedule(setup.tiling), extent_(setup.tiling.extent) {}

  TILEGEMM_DEVICE Coord extent(const Work& /*work*/) const { return extent_; }

 private:
  Coord extent_;
};

}  // namespace tilegemm::detail
