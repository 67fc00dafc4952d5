// What a cost model expects of a choice, as named terms.
#pragma once

#include <cmath>
#include <cstdio>
#include <initializer_list>
#include <string>

#include <tilegemm/runtime/tensor_map.hpp>
#include <tilegemm/select/rates.hpp>
#include <tilegemm/select/workload.hpp>

namespace tilegemm::detail {

// The time of things that overlap imperfectly: a norm of order 2^Doublings, which is somewhat over the largest.
template <int Doublings>
double smooth_maximum(std::initializer_list<double> times) {
  double sum = 0;
  for (double time : times) {
    for (int i = 0; i < Doublings; ++i) time *= time;
    sum += time;
  }
  for (int i = 0; i < Doublings; ++i) sum = std::sqrt(sum);
  return sum;
}

// In nanoseconds. Any of the four limits can set the pace between the start and the finish.
struct Estimate {
  double copy = 0;  // Repacking the operands that are not aligned.
  double start = 0;
  double sm = 0;          // One SM's own steps and stores.
  double l2 = 0;          // The traffic from L2.
  double memory = 0;      // The traffic from memory.
  double power = 0;       // The power cap, which lowers the clock by what arithmetic and traffic cost together.
  double straggling = 0;  // The fraction by which the slowest block is slower.
  double finish = 0;      // The last store, and adding up a split K.
  double correction = 0;  // The fraction that timings add to all but the copy and the power cap.

  double total() const { return copy + corrected(power); }
  // The kernel's time in a run that is too short to reach the power cap.
  double burst() const { return corrected(0); }

  std::string words() const {
    char line[256];
    std::snprintf(line, sizeof line,
                  "%.1f us: copy %.1f; start %.1f; limits of SM %.1f, L2 %.1f, memory %.1f, power %.1f; "
                  "straggling %.0f%%; finish %.1f; correction %+.0f%%",
                  total() / 1e3, copy / 1e3, start / 1e3, sm / 1e3, l2 / 1e3, memory / 1e3, power / 1e3,
                  100 * straggling, finish / 1e3, 100 * correction);
    return line;
  }

 private:
  double corrected(double cap) const {
    const double factor = 1 + correction;
    return factor * (start + (1 + straggling) * smooth_maximum<2>({sm, l2, memory, cap / factor}) + finish);
  }
};

inline double pass_time(const Call& call, Passes pass) {
  const double busy_part = static_cast<double>(call.busy_rows()) / static_cast<double>(call.d.rows);
  const unfitted::Pass rates = pass.after ? unfitted::pass_after : unfitted::pass_before;
  return rates.start + busy_part * static_cast<double>(pass_bytes(call, pass)) /
                           (rates.speed * call.device.memory_bytes_per_nanosecond);
}

// The time to survey floats and to split them. A block surveys all of K.
inline double presplit_time(const Call& call) {
  const auto depth = static_cast<double>(call.depth());
  const double reading = 4 * depth * static_cast<double>(call.d.rows + call.d.cols) /
                         (unfitted::copying * call.device.memory_bytes_per_nanosecond);
  return unfitted::presplit_start + larger(reading, depth * unfitted::surveyed_element) + 2 * reading;
}

// The time to repack the operands that are not aligned.
inline double copying_time(const Call& call, const Candidate& kernel) {
  double bytes = 0;
  for (const Axis side : {Axis::row, Axis::col})
    if (const Buffer& buffer = (side == Axis::row ? call.a : call.b).values;
        !kernel.realigns(side) && !has_aligned_lines(buffer))
      bytes += 1.0 * buffer.distinct() * buffer.view.rows * buffer.view.cols * buffer.view.element_bytes();
  return bytes == 0 ? 0 : Rates{}.launch + 2 * bytes / (unfitted::copying * call.device.memory_bytes_per_nanosecond);
}

}  // namespace tilegemm::detail
