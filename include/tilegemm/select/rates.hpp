// The constants of the cost model. tilegemm-fit rewrites the numbers of `Rates` from timings of random shapes on an
// H100. Only their proportions decide a choice.
#pragma once

#include <tilegemm/core/macros.hpp>

namespace tilegemm::detail {

struct Rates {
  // Operations, or bytes, in a nanosecond.
  double sm_flops = 7590;
  double sm_shared = 76.3;  // Reading A from shared memory, which each wgmma does whatever its width is.
  double sm_intake = 163;
  double sm_store = 60;
  double sm_last_store = 96.7;      // With no other tile's loads to compete with.
  double sm_thread_store = 22.6;    // What storing by threads, and not by TMA, adds.
  double sm_scattered_store = 5.5;  // The same for a swapped tile.
  double sm_exchange = 64;          // Exchanging partial sums within a cluster that splits K.
  double exchange_total = 3710;     // The whole GPU's limit on that exchange.
  double sm_partial_sums = 263;
  double partial_sums = 2600;
  double l2 = 15000;
  double l2_delivery = 184000;  // What the blocks receive, multicast or not.
  double l2_store = 10900;
  // What the power cap allows, if each were all that drew power.
  double powered_sm_flops = 7420;
  double powered_intake = 68100;
  double powered_l2 = 503000;
  double powered_memory = 74500;

  // Nanoseconds.
  double launch = 1710;
  double exposed_set_up = 181;    // Added when a grid has no room beside the previous one.
  double lone_set_up = 197;       // Added when a block cannot share its SM with one of the previous grid.
  double per_accumulator = 5.76;  // To clear and convert each register of the widest tile.
  double load_latency = 806;
  double issue_step = 160;
  double multicast_step = 5.31;  // What blocks that share B wait for each other in a step.
  double next_tile = 309;
  double next_turn = 245;      // The same for a ping-pong.
  double ragged_piece = 83.4;  // To store a piece that is not whole.
  double exchange = 326;
  double exchange_per_block = 101;
  double second_kernel = 896;
  double per_part = 21.3;
  double straddling_line = 1.48;  // What TMA loses on a line that crosses 128 bytes.
  double split_sector = 0.397;    // What it loses on one that starts inside a sector of 32 bytes.
  double filled_line = 0.0292;    // What the whole GPU loses on a line that TMA fills with zeros.
  double crowded_line = 1.06;     // What L2 loses for each cluster that wants a line at once.

  // Factors.
  double of_peak_memory = 0.989;
  double idle_sms = 0.257;        // What memory loses as SMs are left idle.
  double l2_idle_sms = 0.787;     // What L2 loses as SMs are left idle.
  double shared_reading = 0.307;  // What memory loses for each factor of e in the clusters that read a line.
  double l2_split_sectors = 1.62;
  double l2_straddling = 0.405;
  double short_visit = 0.0188;     // What memory loses when a tile takes only 128 bytes of each line.
  double loaded_latency = 0.188;   // What a load takes longer when every SM is loading.
  double stage_turnaround = 1.08;  // How long a stage is being filled or multiplied, relative to one step of each.
  double unhidden_delay = 0.239;
  double unhidden_store = 0.284;
  double swapped_store = 1.91;  // How much longer a transposed tile takes to store.
  double misaligned_store = 1.13;
  double exposed_beside_block = 0.275;  // The part of the gap between tiles that a second block does not fill.
  double third_warpgroup = 0.0231;
  double per_sharer = 0.00595;
  double parts_straggling = 0.0368;
  double powered_a_columns = 2.82;  // Reading A from shared memory draws the power of this many more columns.
  double powered_idle_sms = 0.055;
};

// The training set has only plain, aligned bf16 products with a workspace, so the fit cannot set these constants.
// docs/performance.md says how they were set.
namespace unfitted {
// A function on A: elements in a nanosecond, and the part of the products' time that adds to theirs.
inline constexpr double sm_transforming = 48, unhidden_by_transforming = 0.35;
// One step on quantized weights.
struct Dequantizing {
  // Nanoseconds.
  double per_instruction = 36.7;  // For a slab, and each instruction that a pair of weights takes.
  double promoting = 0.34;        // For a slab, and each column whose sums are promoted.
  double per_warpgroup = 9;
  double waiting = 219;  // For the stage and the last product.
  // Factors.
  double unhidden = 0.525;      // The part of the products' time in which the SM issues nothing else.
  double awaited = 1.13;        // The same for a warpgroup and its own products.
  double stretch = 0.3;         // The part of a warpgroup's instructions that its products do not hide.
  double finding_width = 1.45;  // What a width taken at launch adds to the fixed costs.
  double pace = 0.98;           // The products' time, relative to those that read A from shared memory.
  double drained = 0.88;        // For a ring of two stages, whose loop ends each step with a wait.
};
inline constexpr Dequantizing dequantizing;
inline constexpr double promotion = 150;   // Nanoseconds from the end of one part's wgmmas to the start of the next's.
inline constexpr double lone_part = 130;   // What the wait for a stage adds to that, in a step that has no other part.
inline constexpr double allocation = 900;  // Nanoseconds that a call with no workspace loses to its scratch memory.
inline constexpr double sm_epilogue = 48;  // Elements in a nanosecond, for a typical function.
inline constexpr double lone_block_in_groups = 0.03;  // Its SM idles while it finds its next group.
inline constexpr double copying = 0.9;             // The part of the memory's peak speed that a repacking copy reaches.
inline constexpr double segment_accumulator = 45;  // Nanoseconds that steps on segments take for each register.
// A pointwise pass: nanoseconds, and the part of the memory's peak speed at which it goes through its scratch memory.
struct Pass {
  double start, speed;
};
inline constexpr Pass pass_before{1500, 0.33}, pass_after{3500, 0.1};
// Nanoseconds for floats that are split in the kernel: for a step, for each element of A and of B, and for each sum.
inline constexpr double split_step = 252, split_in_registers = 0.062, split_on_load = 0.139, promoted_sum = 0.041;
inline constexpr double unhidden_by_splitting = 0.156;
// Nanoseconds: the fixed cost of a presplit product's two extra launches, and its survey's least time per element of K.
inline constexpr double presplit_start = 7000, surveyed_element = 1.5;
}  // namespace unfitted

}  // namespace tilegemm::detail
