// Surveys the exponents of two float operands, which decide whether two planes of f16 hold them well enough.
#pragma once

#include <tilegemm/copy/chunk.hpp>
#include <tilegemm/pipeline/dependent_launch.hpp>
#include <tilegemm/tile/register_tile.hpp>

namespace tilegemm::detail {

// An operand as it lies in memory.
struct FloatLines {
  const float* data;
  std::int64_t ld;
  int lines, length;
  bool is_aligned, is_k_major;

  // Its rows if it is an A, and its columns if it is a B.
  TILEGEMM_HOST_DEVICE int vectors() const { return is_k_major ? lines : length; }
  TILEGEMM_HOST_DEVICE int depth() const { return is_k_major ? length : lines; }

  // The bits of four floats, with zeros for those that lie outside.
  TILEGEMM_DEVICE uint4 load(int line, int place) const {
    if (line >= lines || place >= length) return {};
    const float* const from = data + line * ld + place;
    return is_aligned && place + 4 <= length ? arch::load_global(reinterpret_cast<const uint4*>(from))
                                             : load_chunk(from, length - place);
  }
};

// What is known of some vectors of an operand. Exponents are biased, as they are stored, and vectors of zeros count for
// nothing.
struct Exponents {
  // How far a zero counts below the largest exponent of its vector.
  static constexpr int zero_gap = 24;

  int largest = 0;
  int least = 255;  // That of the least element that is not zero.
  float least_mean = 255;

  TILEGEMM_DEVICE Exponents merged(Exponents other) const {
    return {larger(largest, other.largest), smaller(least, other.least), smaller(least_mean, other.least_mean)};
  }
};

struct BothExponents {
  Exponents a, b;

  TILEGEMM_DEVICE BothExponents merged(BothExponents other) const { return {a.merged(other.a), b.merged(other.b)}; }
};

struct Survey {
  static constexpr int threads = 512, blocks_per_sm = 2;
  static constexpr int shared_bytes = 0;
  static constexpr bool waits_for_previous_grid = true;
  // One block of the next kernel reads the findings of all blocks at once.
  static constexpr int most_blocks = threads;
  // A block scans 16 rows of A, or columns of B, at a time along all of K. Each thread covers four of them.
  static constexpr int strip = 16, teams = strip / 4;

  static TILEGEMM_HOST_DEVICE int strips(const FloatLines& operand) { return ceil_div(operand.vectors(), strip); }

  // Merges the values of the lanes whose numbers are equal modulo `Teams`. The order does not matter to these values,
  // so this takes a third of the instructions of merge_lanes().
  template <int Teams, class T>
  static TILEGEMM_DEVICE T merge_warp(T value) {
    TILEGEMM_UNROLL
    for (int distance = Teams; distance < warp_size; distance *= 2) {
      auto theirs = reinterpret_bits<Words<T>>(value);
      TILEGEMM_UNROLL
      for (int i = 0; i < theirs.count; ++i) theirs.each[i] = __shfl_xor_sync(~0U, theirs.each[i], distance);
      value = value.merged(reinterpret_bits<T>(theirs));
    }
    return value;
  }

  // The same for all threads of the block, but only its first warp gets the results.
  template <int Teams, class T>
  static TILEGEMM_DEVICE T merge_block(T value) {
    constexpr int warps = threads / warp_size;
    __shared__ Words<T> of_warps[warps][Teams];
    value = merge_warp<Teams>(value);
    __syncthreads();
    if (lane() < Teams) of_warps[threadIdx.x / warp_size][lane()] = reinterpret_bits<Words<T>>(value);
    __syncthreads();
    value = T{};
    if (threadIdx.x >= warp_size) return value;
    for (int warp = lane() / Teams; warp < warps; warp += warp_size / Teams)
      value = value.merged(reinterpret_bits<T>(of_warps[warp][lane() % Teams]));
    return merge_warp<Teams>(value);
  }

  // Returns what the calling thread has found in one strip. All threads of the block call it.
  template <bool IsKMajor>
  static TILEGEMM_DEVICE Exponents survey(const FloatLines& operand, int which) {
    const int first = which * strip + static_cast<int>(threadIdx.x) % teams * 4,
              member = static_cast<int>(threadIdx.x) / teams;
    FourTallies tallies;
    std::uint32_t below_least = ~0U;
    for (int k = 0; k < operand.depth(); k += threads) {
      uint4 chunks[4];
      TILEGEMM_UNROLL
      for (int i = 0; i < 4; ++i)
        chunks[i] = IsKMajor ? operand.load(first + i, k + 4 * member) : operand.load(k + 4 * member + i, first);
      TILEGEMM_UNROLL
      for (int i = 0; i < 16; ++i) {
        const std::uint32_t words[]{chunks[i / 4].x, chunks[i / 4].y, chunks[i / 4].z, chunks[i / 4].w};
        const std::uint32_t magnitude = words[i % 4] & 0x7fffffff;
        Tally& tally = tallies.each[IsKMajor ? i / 4 : i % 4];
        tally = tally.merged({magnitude, magnitude >> 23, smaller(magnitude >> 23, 1)});
        // A zero wraps around, and so is never the least.
        below_least = smaller(below_least, magnitude - 1);
      }
    }
    tallies = merge_block<teams>(tallies);
    Exponents found{.least = below_least == ~0U ? 255 : static_cast<int>((below_least + 1) >> 23)};
    TILEGEMM_UNROLL
    for (int i = 0; i < 4; ++i) found = found.merged(tallies.each[i].exponents(operand.depth()));
    return found;
  }

 private:
  // A __shared__ variable cannot have a constructor.
  template <class T>
  struct Words {
    static constexpr int count = sizeof(T) / 4;
    std::uint32_t each[count];
  };

  // Some elements of one vector. The sum holds up to 2^24 exponents.
  struct Tally {
    std::uint32_t largest_bits = 0, sum = 0, normals = 0;

    TILEGEMM_DEVICE Tally merged(Tally other) const {
      return {larger(largest_bits, other.largest_bits), sum + other.sum, normals + other.normals};
    }

    TILEGEMM_DEVICE Exponents exponents(int depth) const {
      if (largest_bits == 0) return {};
      const auto largest = static_cast<int>(largest_bits >> 23);
      const float of_zeros = static_cast<float>(depth - normals) * static_cast<float>(largest - Exponents::zero_gap);
      return {.largest = largest, .least_mean = (static_cast<float>(sum) + of_zeros) / static_cast<float>(depth)};
    }
  };

  struct FourTallies {
    Tally each[4];

    TILEGEMM_DEVICE FourTallies merged(FourTallies other) const {
      TILEGEMM_UNROLL
      for (int i = 0; i < 4; ++i) other.each[i] = other.each[i].merged(each[i]);
      return other;
    }
  };
};

// Each block leaves its own findings, so nothing has to be cleared beforehand. It is a template so that only the files
// that launch it compile it.
template <class Shape>
static __global__ void __launch_bounds__(Shape::threads, Shape::blocks_per_sm)
    survey_kernel(const __grid_constant__ FloatLines a, const __grid_constant__ FloatLines b, BothExponents* findings) {
  wait_for_previous_grid();
  BothExponents found;
  const int of_a = Shape::strips(a), all = of_a + Shape::strips(b);
  for (int strip = static_cast<int>(blockIdx.x); strip < all; strip += static_cast<int>(gridDim.x)) {
    const FloatLines& operand = strip < of_a ? a : b;
    const int which = strip < of_a ? strip : strip - of_a;
    // NOLINTBEGIN(misc-redundant-expression): clang-tidy overlooks the template arguments
    const Exponents more = operand.is_k_major ? Shape::template survey<true>(operand, which)
                                              : Shape::template survey<false>(operand, which);
    // NOLINTEND(misc-redundant-expression)
    found = found.merged(strip < of_a ? BothExponents{more, {}} : BothExponents{{}, more});
  }
  found = Shape::template merge_block<1>(found);
  if (threadIdx.x == 0) findings[blockIdx.x] = found;
}

}  // namespace tilegemm::detail
