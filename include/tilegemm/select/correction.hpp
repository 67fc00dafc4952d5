// What the named terms of the Hopper cost model miss, learned from the same timings by a network with one hidden layer.
// Much of it is how the clusters of a grid meet in L2, for which there is no formula.
#pragma once

#include <array>
#include <cmath>

#include <tilegemm/select/correction_units.hpp>
#include <tilegemm/select/hopper_cost_model.hpp>

namespace tilegemm::detail {

// Whether the training set has problems like this one: single 16-bit products on a whole GPU, neither tiny nor so long
// that only the power cap counts.
inline bool is_in_training_range(const Call& call) {
  constexpr double most_flops = 4e11;
  const auto is_plain = [](const OperandFacts& operand) {
    return operand.transposes_freely && operand.element_bytes == 2;
  };
  return call.path == Path::hopper && is_one_product(call.kind) && !call.is_capped() && is_plain(call.a.facts) &&
         is_plain(call.b.facts) && call.segment == 0 && larger(call.d.rows, call.d.cols) >= 256 &&
         call.depth() >= 256 && 2.0 * call.d.rows * call.d.cols * call.depth() <= most_flops;
}

using Features = std::array<float, feature_count>;

// What the network sees of a choice. Sizes count by their logarithms.
inline Features features_of(const Call& call, Choice choice, const Workload& work, const Estimate& terms) {
  const Candidate& kernel = *choice.kernel;
  const Spread spread = choice.spread;
  const auto value = [](double x) { return static_cast<float>(x); };
  const auto size = [](double x) { return static_cast<float>(std::log2(x)); };
  const auto alignment = [&](double elements) { return size(alignment_of(2 * elements)); };
  const double total = terms.burst();
  const bool is_a_k_major = kernel.a.order == Order::row_major, is_b_k_major = kernel.b.order == Order::col_major;
  const double d_line = kernel.swapped ? work.rows : work.cols;
  // clang-format off
  return {
      // The kernel.
      size(work.m), size(work.n), size(work.k), size(kernel.stages), value(kernel.blocks_per_sm), value(kernel.swapped),
      value(kernel.config.is_ping_pong), value(kernel.storing == Storing::deferred), value(is_a_k_major), value(is_b_k_major),
      // The grid.
      size(spread.down), size(spread.across), size(spread.deep), size(spread.parts), size(work.steps), size(work.tiles_per_sm),
      size(work.patches_down), size(work.patches_across), value(work.blocks / work.tiles_per_sm / call.device.sms),
      value(work.rows / (work.patches_down * spread.down * work.m)), value(work.cols / (work.patches_across * spread.across * work.n)),
      // The matrices.
      value(work.rows / (work.rows + work.cols)), alignment(is_a_k_major ? work.depth : work.rows),
      alignment(is_b_k_major ? work.depth : work.cols), alignment(work.depth), alignment(work.n), alignment(d_line),
      value(is_stored_by_threads(kernel, work)),
      // The named terms.
      size(total), value(terms.sm / total), value(terms.l2 / total), value(terms.memory / total), value(terms.finish / total)};
  // clang-format on
}

// How much of the correction applies. It is learned from bursts, where multicast saves little. At the power cap that
// saves some 4%, which only the named terms know, so the correction fades as a choice comes near the cap.
inline double trust_in_bursts(const Estimate& terms) {
  constexpr double far = 0.5, near = 0.75;
  return larger(smaller((near - terms.power / (terms.total() - terms.copy)) / (near - far), 1), 0);
}

// The fraction by which a burst of a choice takes longer than its terms say.
inline double correction_for(const Features& features) {
  constexpr double limit = 0.3;
  double sum = 0;
  for (const Unit& unit : correction_units) {
    float activation = unit.bias;
    for (int i = 0; i < feature_count; ++i) activation += static_cast<float>(unit.weights[i]) * features.data()[i];
    sum += unit.sign * larger(activation, 0.0F);
  }
  return std::expm1(larger(smaller(sum * unit_step, limit), -limit));
}

}  // namespace tilegemm::detail
