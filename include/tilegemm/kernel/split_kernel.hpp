// Splits two float operands into planes in scratch memory: two of f16 if their survey allows it, or else three of bf16.
#pragma once

#include <tilegemm/copy/splitting_loader.hpp>
#include <tilegemm/kernel/survey_kernel.hpp>
#include <tilegemm/operand/presplit.hpp>

namespace tilegemm::detail {

// For f16, each operand is scaled so that its largest exponent is 14. An element down to 2^-13 then loses at most its
// last bit. A smaller one puts an error of up to 2^-20 into its products, however small they are.
struct HalfScaling {
  static constexpr int top = 14, whole_range = top + 13;

  static TILEGEMM_DEVICE float power_of_two(int exponent) { return reinterpret_bits<float>((exponent + 127) << 23); }
  static TILEGEMM_DEVICE int shift_of(Exponents operand) { return top + 127 - operand.largest; }
  static TILEGEMM_DEVICE float scale_of(Exponents operand) { return power_of_two(shift_of(operand)); }
  static TILEGEMM_DEVICE float undoing(BothExponents found) {
    return power_of_two(-shift_of(found.a) - shift_of(found.b));
  }

  static TILEGEMM_DEVICE bool is_safe(BothExponents found) {
    const auto [a, b] = found;
    const int shifts = shift_of(a) + shift_of(b);
    // All elements must be finite, and the scales and their product normal floats, with room to spare.
    if (larger(a.largest, b.largest) == 255 || larger(shift_of(a), shift_of(b)) > 100 || shifts > 100 || shifts < -100)
      return false;
    if (larger(a.largest - a.least, b.largest - b.least) <= whole_range) return true;
    // Even normal data has a few smaller elements. They do no harm if the mean of |a| |b| is at least 2^4 for every
    // element of D. A term whose exponents lie g below the largest is at least 2^(28 - g) - 2^4, even if it is zero.
    // That is convex in g, so a mean g of 23 is enough.
    static_assert(2 * top - Exponents::zero_gap == 4);
    return static_cast<float>(a.largest + b.largest) - a.least_mean - b.least_mean <= Exponents::zero_gap - 1;
  }
};

struct Split : Survey {
  // A chunk of a plane has eight elements.
  struct Job {
    FloatLines from;
    FastDivisor chunks_per_line;
    uint4* to;
    std::int64_t ld, stride;  // The planes' strides, in chunks.

    TILEGEMM_HOST_DEVICE int chunks() const { return from.lines * ceil_div(from.length, 8); }
  };

  // It goes backwards, since L2 still holds what the survey read last.
  template <Float16 Plane>
  static TILEGEMM_DEVICE void run(const Job& job, float scale) {
    const auto step = static_cast<int>(gridDim.x * threads);
    for (int chunk = job.chunks() - 1 - static_cast<int>(blockIdx.x * threads + threadIdx.x); chunk >= 0;
         chunk -= step) {
      const auto line = static_cast<int>(chunk / job.chunks_per_line),
                 place = static_cast<int>(chunk % job.chunks_per_line);
      const EightElements<float> eight{{job.from.load(line, 8 * place), job.from.load(line, 8 * place + 4)}};
      eight.split<Plane, planes_in<Plane>>(scale, [&](int plane, uint4 words) {
        arch::store_global(job.to + plane * job.stride + line * job.ld + place, words);
      });
    }
  }
};

// Every block comes to the same verdict by itself, and the first tells the GEMM kernel.
template <class Shape>
static __global__ void __launch_bounds__(Shape::threads, Shape::blocks_per_sm)
    split_kernel(const __grid_constant__ Split::Job a, const __grid_constant__ Split::Job b,
                 const BothExponents* findings, unsigned surveyors, SplitVerdict* verdict) {
  wait_for_previous_grid();
  __shared__ float scales[2];  // Zeros for bf16.
  const BothExponents found =
      Shape::template merge_block<1>(threadIdx.x < surveyors ? findings[threadIdx.x] : BothExponents{});
  if (threadIdx.x == 0) {
    const bool is_safe = HalfScaling::is_safe(found);
    scales[0] = is_safe ? HalfScaling::scale_of(found.a) : 0, scales[1] = is_safe ? HalfScaling::scale_of(found.b) : 0;
    if (blockIdx.x == 0)
      *verdict = is_safe ? SplitVerdict{planes_in<__half>, HalfScaling::undoing(found)}
                         : SplitVerdict{planes_in<__nv_bfloat16>, 1};
  }
  __syncthreads();
  if (scales[0] != 0) {
    Shape::template run<__half>(b, scales[1]);
    Shape::template run<__half>(a, scales[0]);
  } else {
    Shape::template run<__nv_bfloat16>(b, 1);
    Shape::template run<__nv_bfloat16>(a, 1);
  }
}

}  // namespace tilegemm::detail
