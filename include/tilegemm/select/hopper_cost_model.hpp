// Estimates how long a choice will take on Hopper, from the problem's sizes and the device's SM and cluster counts.
#pragma once

#include <tilegemm/select/estimate.hpp>
#include <tilegemm/select/multiplying_time.hpp>

namespace tilegemm::detail {

// The largest power of two, up to 128, that divides this many bytes. Lines that are not a multiple of 16 bytes are
// repacked first, so they count as fully aligned.
inline int alignment_of(double bytes) {
  const auto whole = static_cast<std::int64_t>(bytes);
  return static_cast<int>(whole % chunk_bytes != 0 ? 128 : smaller(whole & -whole, 128));
}

// TMA cannot write lines that are not a multiple of 16 bytes.
inline bool is_stored_by_threads(const Candidate& kernel, const Workload& work) {
  return std::fmod((kernel.swapped ? work.rows : work.cols) * work.output_bytes, chunk_bytes) != 0;
}

// What loading one operand involves. Its rows are the tile's M or N, and its columns K.
struct OperandLoad {
  double step_bytes;    // What one block receives in a step.
  double step_delay;    // What misaligned lines add to that block's share of a step.
  double l2_time;       // The time that L2 takes for one pass over the whole operand.
  double memory_bytes;  // Its bytes, increased by what memory loses on short visits.

  OperandLoad(const Rates& rates, bool k_major, double rows, double k, double tile_rows, double tile_k, int panel_width,
              int sharers) {
    const double panel = panel_width / 2.0, overhang = std::ceil(k / tile_k) * tile_k - k;
    // Across K, a tile is loaded in whole panels.
    const auto in_panels = [&](double length) { return k_major ? length : std::ceil(length / panel) * panel; };
    const double whole_tiles = std::floor(rows / tile_rows), edge = rows - whole_tiles * tile_rows;
    const double loaded = whole_tiles * in_panels(tile_rows) + in_panels(edge);
    const double filled =
        k_major ? rows * std::ceil(overhang / panel) : (in_panels(edge) > edge ? k / 2 : 0) + overhang * loaded / panel;
    const int alignment = k_major ? alignment_of(2 * k) : alignment_of(2 * rows);
    const int tile_alignment =
        k_major || rows <= tile_rows ? alignment : smaller(alignment, alignment_of(2 * tile_rows));
    const double width = panel_width / 128.0, straddling = (1 - tile_alignment / 128.0) * width;
    const bool splits_sectors = tile_alignment < 32;

    step_bytes = 2 * in_panels(smaller(tile_rows, rows)) * tile_k;
    memory_bytes = 2 * rows * k * (1 + rates.short_visit * (1 + straddling) * 64 / (k_major ? tile_k : tile_rows));
    step_delay = step_bytes / panel_width / sharers *
                 (straddling * rates.straddling_line + (splits_sectors ? rates.split_sector : 0));
    const double line_cost =
        128 * (1 + rates.l2_straddling * straddling) * (splits_sectors ? rates.l2_split_sectors : 1);
    l2_time = loaded * k / panel * line_cost / rates.l2 + filled * rates.filled_line;
  }
};

class HopperCostModel {
 public:
  HopperCostModel(const Call& call, Choice choice, const Workload& work, const Rates& rates)
      : call_(call),
        kernel_(*choice.kernel),
        spread_(choice.spread),
        work_(work),
        rates_(rates),
        a_(rates, kernel_.a.order == Order::row_major, work.loaded_rows, work.depth * work.density, work.m,
           work.k * work.density, panel_width(kernel_.a, kernel_.m, kernel_.k), spread_.across),
        b_(rates, kernel_.b.order == Order::col_major, work.loaded_cols, work.depth, work.n, work.k,
           panel_width(kernel_.b, kernel_.k, kernel_.n), spread_.down) {}

  Estimate terms() const {
    return {copying_time(call_, kernel_), start(), sm(), l2(), memory(), power(), straggling(), finish()};
  }

 private:
  static int panel_width(const OperandFacts& operand, int tile_rows, int tile_cols) {
    return panel_width_of(inner_of(operand.order, tile_rows, tile_cols) * operand.element_bytes);
  }

  double blocks_at_once() const { return work_.blocks / work_.waves; }

  // A block can set itself up under the previous kernel only if the GPU has room for both grids.
  double start() const {
    const double room = call_.resident(kernel_.blocks_per_sm, spread_.cluster_size()) * spread_.cluster_size();
    return rates_.launch + (2 * blocks_at_once() > room ? rates_.exposed_set_up : 0) +
           (kernel_.blocks_per_sm == 1 ? rates_.lone_set_up : 0);
  }

  // Blocks that share loads wait for each other, unless dequantizing is so slow that the loads are always ahead.
  int stalling_sharers() const { return kernel_.mma.transforms_a ? 1 : spread_.down * spread_.across; }

  double step() const {
    const double tensor_step = multiplying_time(kernel_, work_, rates_);
    const double delay = a_.step_delay + b_.step_delay;
    const double shared_memory = kernel_.a.is_packed() ? 0 : 2 * work_.k * work_.m / rates_.sm_shared;
    const double intake = (a_.step_bytes + b_.step_bytes) / rates_.sm_intake + rates_.unhidden_delay * delay;
    const double round_trip = rates_.load_latency * (1 + rates_.loaded_latency * blocks_at_once() / call_.device.sms) +
                              rates_.stage_turnaround * (tensor_step + intake);
    const double latency = larger(round_trip / kernel_.stages, rates_.issue_step);
    return smooth_maximum<3>({tensor_step, shared_memory, intake, delay, latency * work_.waves / work_.tiles_per_sm}) +
           (spread_.down > 1 && stalling_sharers() > 1 ? rates_.multicast_step : 0);
  }

  double store(double rate) const {
    const double cols = smaller(work_.n, work_.cols), bytes = smaller(work_.m, work_.rows) * cols * work_.output_bytes;
    const double ragged =
        static_cast<int>(cols) % 64 != 0 ? rates_.ragged_piece * work_.m / 64 / kernel_.tile_warpgroups : 0;
    const int alignment = kernel_.swapped ? alignment_of(work_.rows * work_.output_bytes)
                                          : smaller(alignment_of(work_.n * work_.output_bytes),
                                                    alignment_of(work_.cols * work_.output_bytes));
    const double thread_rate = kernel_.swapped ? rates_.sm_scattered_store : rates_.sm_thread_store;
    return ragged + (is_stored_by_threads(kernel_, work_) ? bytes / thread_rate : 0) +
           bytes / rate * (kernel_.swapped ? rates_.swapped_store : 1) *
               (1 + (alignment < 32 ? rates_.misaligned_store : 0));
  }

  double epilogue() const {
    if (call_.epilogue.steps == nullptr || kernel_.passes.after) return 0;
    return call_.segment > 0 ? kernel_.accumulators * unfitted::segment_accumulator
                             : work_.m * kernel_.n / unfitted::sm_epilogue;
  }

  // What each tile after a block's first adds, given the time of its steps and of the work on its accumulators.
  double later_tile(double steps, double between) const {
    const double storing = store(rates_.sm_store);
    if (kernel_.config.is_ping_pong)
      return rates_.next_turn + smooth_maximum<2>({steps, (steps + between + storing) / 2});
    const double gap = rates_.next_tile + between +
                       (kernel_.storing != Storing::deferred
                            ? storing
                            : smooth_maximum<2>({steps, storing}) - steps + rates_.unhidden_store * storing);
    return steps + gap * (kernel_.blocks_per_sm > 1 ? rates_.exposed_beside_block : 1);
  }

  double sm() const {
    const double steps = work_.steps * step(),
                 between = rates_.per_accumulator * kernel_.accumulators * (kernel_.config.is_ping_pong ? 0.5 : 1) +
                           epilogue();
    return (steps + between + (work_.tiles_per_sm - 1) * later_tile(steps, between)) *
           (1 + rates_.per_sharer * (stalling_sharers() - 1));
  }

  double l2() const {
    const double wanting =
        smaller(work_.patches_down, work_.clusters_at_once) + smaller(work_.patches_across, work_.clusters_at_once);
    return (1 + rates_.l2_idle_sms * idle_fraction()) * work_.problems *
               (a_.l2_time * work_.patches_across + b_.l2_time * work_.patches_down) +
           work_.blocks * work_.steps * (a_.step_bytes + b_.step_bytes) / rates_.l2_delivery +
           work_.d_bytes() / rates_.l2_store + work_.steps * work_.k / 64 * wanting * rates_.crowded_line;
  }

  double idle_fraction() const { return larger(1 - work_.blocks / work_.tiles_per_sm / call_.device.sms, 0.0); }

  double unique_bytes() const {
    return work_.problems * 2 * work_.depth * (work_.rows * work_.density + work_.cols) + work_.d_bytes();
  }

  double memory() const {
    const auto read_by = [&](double clusters) { return 1 + rates_.shared_reading * std::log(larger(clusters, 1.0)); };
    const double operands =
        (a_.memory_bytes * work_.rows / work_.loaded_rows + b_.memory_bytes * work_.cols / work_.loaded_cols) *
        read_by(smaller(work_.patches_down, work_.patches_across));
    return (work_.problems * operands + work_.d_bytes()) * (1 + rates_.idle_sms * idle_fraction()) /
           (rates_.of_peak_memory * call_.device.memory_bytes_per_nanosecond);
  }

  // Fewer SMs need a higher clock, and so a higher voltage, for the same work.
  double power() const {
    const double steps = work_.blocks * work_.steps;
    const double arithmetic = steps * work_.step_flops() * (1 + rates_.powered_a_columns / work_.n) /
                              (rates_.powered_sm_flops * call_.device.sms);
    const double from_l2 = a_.step_bytes / spread_.across + b_.step_bytes / spread_.down;
    const double traffic =
        steps * ((a_.step_bytes + b_.step_bytes) / rates_.powered_intake + from_l2 / rates_.powered_l2);
    return (arithmetic + traffic) * (1 + rates_.powered_idle_sms * idle_fraction()) +
           unique_bytes() / rates_.powered_memory;
  }

  // The second kernel of a split K waits for the slowest cluster.
  double straggling() const {
    const bool idles_between_groups = cuts_rows(call_.kind) && kernel_.blocks_per_sm == 1;
    return (spread_.parts > 1 ? rates_.parts_straggling : 0) +
           (idles_between_groups ? unfitted::lone_block_in_groups : 0);
  }

  double finish() const {
    const double sum_bytes = 4 * work_.m * work_.n;
    double time = (spread_.parts > 1 ? sum_bytes / rates_.sm_partial_sums : store(rates_.sm_last_store)) / spread_.deep;
    if (spread_.deep > 1)
      time += rates_.exchange + rates_.exchange_per_block * spread_.deep +
              sum_bytes * (1 - 1.0 / spread_.deep) * (1 / rates_.sm_exchange + work_.blocks / rates_.exchange_total);
    if (spread_.parts > 1)
      time +=
          rates_.second_kernel + spread_.parts * (rates_.per_part + 4 * work_.rows * work_.cols / rates_.partial_sums);
    return time;
  }

  const Call& call_;
  const Candidate& kernel_;
  Spread spread_;
  const Workload& work_;
  const Rates& rates_;
  OperandLoad a_, b_;
};

// No estimate is less than the time of the wgmmas alone, which is much quicker to work out.
inline double least_nanoseconds(const Workload& work) {
  return Rates{}.launch + work.tiles_per_sm * work.steps * work.step_flops() / Rates{}.sm_flops;
}

}  // namespace tilegemm::detail
