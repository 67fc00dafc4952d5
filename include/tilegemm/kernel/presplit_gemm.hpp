// The GEMM kernel for floats that were split first. Only the device knows into which planes, so it holds both bodies.
#pragma once

#include <tilegemm/kernel/gemm_kernel.hpp>
#include <tilegemm/operand/presplit.hpp>

namespace tilegemm::detail {

// Both are Gemms of one Config, so they have the same threads and work tiles.
template <class OfHalves, class OfBfloat16s>
struct PresplitGemm {
  struct Arguments {
    typename OfHalves::Arguments halves;
    typename OfBfloat16s::Arguments bfloat16s;
  };

  static constexpr int threads = OfHalves::threads;
  static constexpr int blocks_per_sm = smaller(OfHalves::blocks_per_sm, OfBfloat16s::blocks_per_sm);
  static constexpr int shared_bytes = larger(OfHalves::shared_bytes, OfBfloat16s::shared_bytes);
  static constexpr int least_shared_bytes = OfBfloat16s::least_shared_bytes;
  static constexpr bool waits_for_previous_grid = true;

  static TILEGEMM_DEVICE void run(const Arguments& in) {
    OfHalves::prefetch_tensor_maps(in.halves);
    wait_for_previous_grid();
    if (arch::warp_uniform(arch::load_global(&in.halves.a.verdict->planes)) == planes_in<__half>)
      OfHalves::run(in.halves);
    else OfBfloat16s::run(in.bfloat16s);
  }
};

}  // namespace tilegemm::detail
