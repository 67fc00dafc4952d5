// Estimates one step's wgmmas on Hopper, with the work that goes between them, for each way to multiply a step.
#pragma once

#include <tilegemm/select/estimate.hpp>

namespace tilegemm::detail {

// The SM has to issue the instructions for all of the tile's slabs, and each warpgroup to get through its own.
inline double dequantizing_time(const Candidate& kernel, const Workload& work, double products) {
  const auto& cost = unfitted::dequantizing;
  const double slabs = work.m / slab_rows, promoted = kernel.mma.promotes ? work.n * cost.promoting : 0;
  const double own = cost.per_instruction * kernel.a.decoding + promoted;
  const double per_step = 1 + (kernel.has_width() ? cost.finding_width : 0);
  const double issuing = slabs * own + kernel.warpgroups * per_step * cost.per_warpgroup + cost.unhidden * products;
  const double in_turn =
      per_step * cost.waiting + (cost.stretch * slabs * own + cost.awaited * products) / kernel.warpgroups;
  return smooth_maximum<3>({products * cost.pace, issuing, in_turn * work.waves / work.tiles_per_sm}) *
         (kernel.stages > 2 ? 1 : cost.drained);
}

// Splitting floats takes so many instructions that they set the pace.
inline double splitting_time(const Candidate& kernel, const Workload& work, double products) {
  using namespace unfitted;
  const double of_a = kernel.a.is_fp32 ? work.m * split_in_registers : 0,
               of_b = kernel.b.planes > 1 ? work.n * split_on_load : 0;
  return larger(products, split_step + work.k * (of_a + of_b) + work.m * work.n * promoted_sum +
                              unhidden_by_splitting * products);
}

inline double multiplying_time(const Candidate& kernel, const Workload& work, const Rates& rates) {
  const double products = work.step_flops() / rates.sm_flops;
  if (kernel.a.is_packed()) return dequantizing_time(kernel, work, products);
  if (kernel.mma.products > 1 && !kernel.passes.splits) return splitting_time(kernel, work, products);
  if (kernel.mma.transforms_a)
    return larger(products,
                  kernel.m * kernel.k / unfitted::sm_transforming + unfitted::unhidden_by_transforming * products);
  const double parts = work.m / slab_rows / kernel.warpgroups * kernel.k / promotion_depth;
  if (kernel.mma.promotes && !kernel.budget.overlaps)
    return larger(products,
                  products / kernel.warpgroups + parts * unfitted::promotion + (parts == 1 ? unfitted::lone_part : 0));
  return products * (kernel.warpgroups == 3 ? 1 + rates.third_warpgroup : 1);
}

}  // namespace tilegemm::detail
