// Adds up the fp32 sums of the clusters that shared a K, in a fixed order.
#pragma once

#include <cstdint>

#include <tilegemm/arch/memory.hpp>
#include <tilegemm/core/element.hpp>
#include <tilegemm/core/view.hpp>
#include <tilegemm/kernel/dependent_launch.hpp>

namespace tilegemm::detail {

// The parts lie one after another, each a row-major matrix whose rows are padded to a multiple of four.
struct Reduce {
  static constexpr int threads = 128;
  static constexpr int shared_bytes = 0;
  static constexpr bool waits_for_previous_grid = true;

  static TILEGEMM_HOST_DEVICE constexpr std::int64_t padded(std::int64_t cols) { return round_up(cols, 4); }

  // The padding was never written, so only the `count` elements before it are read.
  static TILEGEMM_DEVICE float4 load(const float4* quad, std::int64_t count) {
    if (count >= 4) return arch::load_global(quad);
    const auto element = [&](int i) { return i < count ? arch::load_global(&quad->x + i) : 0; };
    return {element(0), element(1), element(2), 0};
  }
};

template <class T>
static __global__ void __launch_bounds__(Reduce::threads)
    reduce_kernel(const float4* partial, int parts, RowMajor<T> d) {
  const std::int64_t quads_across = Reduce::padded(d.cols) / 4, quads = d.rows * quads_across;
  const std::int64_t quad = std::int64_t{blockIdx.x} * Reduce::threads + threadIdx.x;
  const std::int64_t row = quad / quads_across, col = 4 * (quad - row * quads_across);
  wait_for_previous_grid();
  if (quad >= quads) return;

  // Many loads are in flight before the first is added.
  constexpr int at_once = 8;
  float sums[4]{};
  for (int first = 0; first < parts; first += at_once) {
    float4 values[at_once]{};
    TILEGEMM_UNROLL
    for (int i = 0; i < at_once; ++i)
      if (first + i < parts) values[i] = Reduce::load(partial + (first + i) * quads + quad, d.cols - col);
    TILEGEMM_UNROLL
    for (int i = 0; i < at_once; ++i)
      sums[0] += values[i].x, sums[1] += values[i].y, sums[2] += values[i].z, sums[3] += values[i].w;
  }
  TILEGEMM_UNROLL
  for (int i = 0; i < 4; ++i)
    if (col + i < d.cols) arch::store_global(&d(row, col + i), from_float<T>(sums[i]));
}

}  // namespace tilegemm::detail
