// The scheduler of a batch or of groups whose K is split over blocks that are in no cluster. As for one problem, they
// leave their sums in global memory for a second kernel.
#pragma once

#include <tilegemm/schedule/grouped.hpp>
#include <tilegemm/schedule/partial_sums.hpp>

namespace tilegemm::detail {

// Only the device knows where a group's tiles lie, so the partial sums are whole tiles, stacked in the order of the
// grid.
template <GemmKind Kind, bool Swapped>
class GroupedSplitKScheduler : public GroupedScheduler<Kind, Swapped, true, false> {
 public:
  TILEGEMM_HOST explicit GroupedSplitKScheduler(const SchedulerSetup& setup)
      : GroupedScheduler<Kind, Swapped, true, false>(setup) {
    if (this->is_split())
      partial_sums_ = {static_cast<float4*>(setup.workspace),
                       {static_cast<int>(this->grid().x) * this->tile().row, this->tile().col},
                       setup.tiling.spread.parts};
  }

  TILEGEMM_HOST_DEVICE const PartialSums& partial_sums() const { return partial_sums_; }

  template <class Multiplier, class Result>
  TILEGEMM_DEVICE bool reduce(const Multiplier& multiplier, Result& product) const {
    if (!this->is_split()) return true;
    const int row = static_cast<int>(blockIdx.x) * this->tile().row + multiplier.first_row();
    partial_sums_.store(product, static_cast<int>(blockIdx.z), {row, 0});
    return false;
  }

  template <int Layers, class Sum>
  TILEGEMM_DEVICE auto total(Coord place) const {
    const int rows = this->tile().row;
    const GroupWork work = this->work_of(place.row / rows);
    return partial_sums_.total<Layers, Sum>(place, work.origin + Coord{place.row % rows, place.col},
                                            this->extent(work));
  }

 private:
  PartialSums partial_sums_;
};

}  // namespace tilegemm::detail
