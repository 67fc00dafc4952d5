// The numbers of a whole GEMM kernel: those of its pipeline, and how it shares an SM and stores its tiles.
#pragma once

#include <tilegemm/epilogue/tile_writer.hpp>
#include <tilegemm/kernel/spec.hpp>

namespace tilegemm::detail {

struct GemmSpec : KernelSpec {
  int blocks_per_sm = 1;
  Storing storing = Storing::at_once;
  int store_rows = 0, store_cols = 0, store_buffers = 0;
  int epilogue_registers = 0;
  int piece_cols = 0;  // The width of the pieces that the epilogue runs on.
};

// The shared memory that a derived number of stages must leave for the stores. A second buffer halves the time of the
// last store, which gains more than a ninth stage does.
TILEGEMM_HOST_DEVICE constexpr int staging_reserve(const KernelSpec& spec) {
  if (spec.config.is_portable) return 0;
  return spec.warpgroups * staging_bytes_per_warpgroup * (!spec.config.has_stages && spec.stages_that_fit > 8 ? 2 : 1);
}

TILEGEMM_HOST_DEVICE constexpr GemmSpec resolve_gemm(KernelSpec pipeline, EpilogueFacts epilogue) {
  GemmSpec spec{pipeline};
  const int staging_bytes = spec.warpgroups * staging_bytes_per_warpgroup, half_sm = max_shared_bytes / 2 - 1024;
  const int rows = spec.m / spec.a.layers / spec.tile_warpgroups, cols = spec.n / spec.b.layers;

  // Two small blocks share an SM, so that a block of the next kernel can set itself up beside one of this kernel.
  const bool is_light = spec.accumulators <= 32 && spec.accumulators + spec.budget.registers <= 80;
  if ((spec.threads <= 256 || spec.config.shares_sm) && spec.config.has_producer && is_light &&
      spec.shared_bytes() + staging_bytes <= half_sm)
    spec.blocks_per_sm = 2;
  // Two lone warpgroups can each have all the registers that a thread may.
  if (spec.config.is_portable && spec.threads == warpgroup_size && spec.shared_bytes() <= half_sm)
    spec.blocks_per_sm = 2;

  // An FP8 result takes as many registers as a 16-bit one. ptxas frees an accumulator's registers only 64 rows at a
  // time, so the results of that many rows must fit beside it.
  const int slab_registers = cols / 2 * larger(epilogue.output_bytes, 2) / 4;
  // With ping-pong, the other warpgroup's product hides the store.
  if (rows / slab_rows * slab_registers + 8 <= spec.spare_registers && !spec.config.is_ping_pong)
    spec.storing = Storing::deferred;
  else if (!epilogue.is_identity && epilogue.outputs > 0 &&
           slab_registers > spec.spare_registers + spec.budget.registers / 2)
    spec.storing = Storing::in_parts;

  const bool in_parts = spec.storing == Storing::in_parts;
  spec.store_rows = in_parts ? slab_rows : rows;
  spec.store_cols = !in_parts ? cols : epilogue.segment > 0 ? epilogue.segment : widest_part(cols, 64);
  // Unless the store is deferred, each further buffer is one more piece that the next tile need not wait for.
  const int room = (spec.blocks_per_sm == 2 ? half_sm : max_shared_bytes) - spec.shared_bytes();
  spec.store_buffers = larger(smaller(room / staging_bytes, spec.storing == Storing::deferred ? 2 : 4), 1);
  spec.epilogue_registers =
      smaller(spec.spare_registers + spec.budget.registers - 8, most_input_registers) / (in_parts ? 2 : 1);
  spec.piece_cols = epilogue.piece_cols(spec.store_cols, spec.epilogue_registers);
  return spec;
}

}  // namespace tilegemm::detail
