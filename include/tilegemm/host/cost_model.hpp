// Estimates how long a kernel will take, from the problem's sizes and the device's real SM and cluster counts.
#pragma once

#include <algorithm>
#include <cmath>

#include <tilegemm/host/candidate.hpp>

namespace tilegemm::detail {

inline double estimate_nanoseconds(const Call& call, const Candidate& kernel, Spread spread) {
  const Coord extent = kernel.extent(call);
  const double m = kernel.tile_m, n = kernel.tile_n, k = kernel.tile_k;
  const double clusters = 1.0 * ceil_div(extent.row, kernel.tile_m * spread.down) *
                          ceil_div(extent.col, kernel.tile_n * spread.across) * spread.parts;
  const double blocks = clusters * spread.cluster_size(), steps = ceil_div(kernel.steps(call), spread.slices());
  const double waves = std::ceil(clusters / std::max(call.resident(kernel.blocks_per_sm, spread.cluster_size()), 1));
  const double turns = std::max(waves, std::ceil(blocks / call.device.sms));
  const double step = std::max({m * n * k * 2 / 6000, (m / 64 * (64 + n) + m + n) * k * 2 / 220, (m + n) * k * 2 / 80});
  const double l2 = blocks * steps *
                    (std::min<double>(m, extent.row) / spread.across + std::min<double>(n, extent.col) / spread.down) *
                    k * 2 / 6000;
  const double dram = 2.0 * (1.0 * call.a.cols * (extent.row + extent.col) + 1.0 * extent.row * extent.col) / 3000;
  const double split = spread.slices() > 1
                           ? waves * (500 + m * n * 4 / 60) +
                                 (spread.parts > 1 ? 1500 + partial_bytes(call.d, spread.parts) / 2000.0 : 0)
                           : m * n / 40;
  return 2000 + std::pow(std::pow(turns * (steps * step + 200), 4) + std::pow(l2, 4) + std::pow(dram, 4), 0.25) + split;
}

}  // namespace tilegemm::detail
