// The constants of the cost model. tilegemm-fit rewrites the numbers of `Rates` from timings of random shapes on an
// H100. Only their proportions decide a choice.
#pragma once

#include <tilegemm/core/macros.hpp>

namespace tilegemm::detail {

struct Rates {
  // Operations, or bytes, in a nanosecond.
  double sm_flops = 7410;
  double sm_shared = 74;  // Reading A from shared memory, which each wgmma does whatever its width is.
  double sm_intake = 150;
  double sm_store = 65.1;
  double sm_swapped_store = 36.5;
  double sm_last_store = 100;    // With the ring's memory to stage the whole tile in.
  double sm_exchange = 27.2;     // Exchanging partial sums within a cluster that splits K.
  double exchange_total = 4400;  // The whole GPU's limit on that exchange.
  double sm_partial_sums = 82.7;
  double partial_sums = 2870;
  double l2 = 13100;
  double l2_store = 6100;
  // What the power cap allows, if each were all that drew power.
  double powered_sm_flops = 7420;
  double powered_intake = 68100;
  double powered_l2 = 503000;
  double powered_memory = 74500;

  // Nanoseconds.
  double launch = 1680;
  double exposed_set_up = 249;    // Added when a grid has no room beside the previous one.
  double lone_set_up = 205;       // Added when a block cannot share its SM with one of the previous grid.
  double per_accumulator = 4.52;  // To clear and convert each register of the widest tile.
  double load_latency = 707;
  double issue_step = 175;
  double multicast_step = 4.23;  // What blocks that share B wait for each other in a step.
  double next_tile = 309;
  double next_turn = 330;      // The same for a ping-pong.
  double ragged_piece = 96.8;  // To store a piece that is not whole.
  double exchange = 272;
  double exchange_per_block = 101;
  double second_kernel = 548;
  double per_part = 43.2;
  double straddling_line = 1.67;  // What TMA loses on a line that crosses 128 bytes.
  double split_sector = 0.235;    // What it loses on one that starts inside a sector of 32 bytes.
  double filled_line = 0.0174;    // What the whole GPU loses on a line that TMA fills with zeros.
  double crowded_line = 0.767;    // What L2 loses for each cluster that wants a line at once.

  // Factors.
  double of_peak_memory = 0.948;
  double idle_sms = 0.227;     // What memory loses as SMs are left idle.
  double l2_idle_sms = 0.569;  // What L2 loses as SMs are left idle.
  double l2_split_sectors = 1.33;
  double l2_straddling = 0.47;
  double short_visit = 0.0234;     // What memory loses when a tile takes only 128 bytes of each line.
  double loaded_latency = 0.173;   // What a load takes longer when every SM is loading.
  double stage_turnaround = 1.09;  // How long a stage is being filled or multiplied, relative to one step of each.
  double unhidden_delay = 0.264;
  double unhidden_store = 0.408;
  double misaligned_store = 0.566;
  double lone_store = 1.5;  // How much longer one warpgroup takes to store a tile than two.
  double third_warpgroup = 0.0258;
  double per_sharer = 0.00545;
  double parts_straggling = 0.0583;
  double powered_a_columns = 2.82;  // Reading A from shared memory draws the power of this many more columns.
  double powered_idle_sms = 0.055;
};

// The fit times only single bf16 products, so it cannot set these constants for other types and for groups.
// docs/performance.md says how they were set.
namespace unfitted {
inline constexpr double sm_dequantizing = 48, unhidden_by_dequantizing = 0.35;
inline constexpr double promotion = 150;   // Nanoseconds from the end of one part's wgmmas to the start of the next's.
inline constexpr double lone_part = 130;   // What the wait for a stage adds to that, in a step that has no other part.
inline constexpr double sm_epilogue = 48;  // Elements in a nanosecond, for a typical function.
inline constexpr double lone_block_in_groups = 0.03;  // Its SM idles while it finds its next group.
inline constexpr double copying = 0.9;          // The part of the memory's peak speed that a repacking copy reaches.
inline constexpr double realigned_step = 3000;  // Nanoseconds. A realigning block has one step in flight at a time.
}  // namespace unfitted

}  // namespace tilegemm::detail
