// Estimates how long a kernel will take, from the problem's sizes and the device's real SM and cluster counts.
//
// Four things can set the pace: one SM's own steps, L2, memory, and the power cap, which lowers the clock by what the
// arithmetic and the moved bytes cost together. They overlap imperfectly, so the estimate is a little over the largest.
#pragma once

#include <algorithm>
#include <cmath>
#include <initializer_list>

#include <tilegemm/host/candidate.hpp>

namespace tilegemm::detail {

// In bytes and nanoseconds, from timings of the catalogue on Hopper. Only their proportions decide a choice.
namespace rates {
inline constexpr double launch = 2400;
inline constexpr double sm_flops = 6800, sm_shared = 205, sm_intake = 95, load_latency = 1300;
inline constexpr double shortest_step = 200, tile = 180, sm_store = 75;
inline constexpr double l2 = 8800, memory = 3500;
inline constexpr double straddling = 1.4;  // Lines that do not start on 128 bytes cost L2 this much more.
inline constexpr double powered_sm_flops = 6060, powered_l2 = 66000, powered_memory = 20000;
inline constexpr double cluster = 50, exchange = 200, sm_exchange = 25, reduction = 1400, partial_sums = 5000;
}  // namespace rates

inline double smooth_maximum(std::initializer_list<double> times) {
  double sum = 0;
  for (const double time : times) sum += time * time * time * time * time * time * time * time;
  return std::sqrt(std::sqrt(std::sqrt(sum)));
}

inline double estimate_nanoseconds(const Call& call, const Candidate& kernel, Spread spread) {
  const Coord extent = kernel.extent(call);
  const double m = kernel.tile_m, n = kernel.tile_n, k = kernel.tile_k, output_bytes = call.d.element_bytes();
  const double patches_down = ceil_div(extent.row, kernel.tile_m * spread.down);
  const double patches_across = ceil_div(extent.col, kernel.tile_n * spread.across);
  const double clusters = patches_down * patches_across * spread.parts, blocks = clusters * spread.cluster_size();
  const double steps = ceil_div(call.steps(kernel.tile_k), spread.slices());
  const double waves = std::ceil(clusters / std::max(call.resident(kernel.blocks_per_sm, spread.cluster_size()), 1));
  const double turns = std::max(waves, std::ceil(blocks / call.device.sms));

  // TMA takes about as long over a narrow line as over a wide one.
  const double intake =
      2 * k * (m * std::sqrt(128.0 / kernel.a_panel_width) + n * std::sqrt(128.0 / kernel.b_panel_width));
  const double shared_reads = 2 * k * m / 64 * (64 + n);
  const double step =
      smooth_maximum({2 * m * n * k / rates::sm_flops, shared_reads / rates::sm_shared, intake / rates::sm_intake,
                      std::max(rates::load_latency / kernel.stages, rates::shortest_step) * waves / turns});
  const double store = m * n * output_bytes / rates::sm_store;
  const double sm = turns * (steps * step + rates::tile) + (kernel.defers_store ? 0 : (turns - 1) * store);

  const double a_bytes = 2.0 * extent.row * call.depth(), b_bytes = 2.0 * extent.col * call.depth();
  const double d_bytes = output_bytes * extent.row * extent.col, memory_bytes = a_bytes + b_bytes + d_bytes;
  const auto weight = [](const AnyView& view) {
    return view.line_length() * view.element_bytes() % 128 == 0 ? 1 : rates::straddling;
  };
  const double l2_bytes = a_bytes * patches_across * weight(kernel.swapped ? call.b : call.a) +
                          b_bytes * patches_down * weight(kernel.swapped ? call.a : call.b) + d_bytes;
  const double power =
      blocks * steps * 2 * m * n * k * (0.9 + 0.08 * (64 + n) / n) / (rates::powered_sm_flops * call.device.sms) +
      l2_bytes / rates::powered_l2 + memory_bytes / rates::powered_memory;

  double finish = spread.slices() == 1 ? store : rates::exchange + 4 * m * n / rates::sm_exchange;
  if (spread.parts > 1)
    finish +=
        rates::reduction + static_cast<double>(partial_bytes(call, kernel.swapped, spread.parts)) / rates::partial_sums;
  return rates::launch + (spread.cluster_size() > 1 ? rates::cluster : 0) +
         smooth_maximum({sm, l2_bytes / rates::l2, memory_bytes / rates::memory, power}) + finish;
}

}  // namespace tilegemm::detail
