// A float as the sum of three bf16 values, which a tensor core multiplies without loss.
#pragma once

#include <tilegemm/arch/math.hpp>
#include <tilegemm/core/numeric.hpp>
#include <tilegemm/tile/shared_tile.hpp>

namespace tilegemm::detail {

// How many bf16 values hold every bit of a T.
template <class T>
inline constexpr int planes_of = std::is_same_v<T, float>    ? 3
                                 : std::is_same_v<T, __half> ? 2
                                                             : 1;

// Each plane is stored this many times larger than the one before. All three then have about the element's magnitude,
// so the smallest floats keep their last bits, and no plane overflows.
inline constexpr float plane_ratio = 256;

// Two neighbouring elements, as a pair of bf16 values for each plane.
template <int Count>
struct PlanePairs {
  std::uint32_t words[Count];

  // After an infinity or a NaN in the first plane, the others hold NaN.
  TILEGEMM_DEVICE PlanePairs(float first, float second) {
    TILEGEMM_UNROLL
    for (int plane = 0; plane < Count; ++plane) {
      words[plane] = pack_pair<__nv_bfloat16>(roundable(first), roundable(second));
      first = remainder(first, widen_half<__nv_bfloat16>(words[plane], 0));
      second = remainder(second, widen_half<__nv_bfloat16>(words[plane], 1));
    }
  }

 private:
  // The largest floats would round up to infinity, so they are truncated.
  static TILEGEMM_DEVICE float roundable(float value) {
    return fabsf(value) > 0x1.fep127F ? reinterpret_bits<float>(reinterpret_bits<std::uint32_t>(value) & 0xffff0000)
                                      : value;
  }

  static TILEGEMM_DEVICE float remainder(float value, float taken) {
    return arch::mul_rn(arch::fma_rn(taken, -1, value), plane_ratio);
  }
};

// A bf16 tile for each plane, one after the other.
template <int Rows, int Cols, Order StorageOrder, int Count>
struct PlaneTiles : SharedTile<__nv_bfloat16, Rows, Cols, StorageOrder> {
  using Plane = SharedTile<__nv_bfloat16, Rows, Cols, StorageOrder>;
  static constexpr int planes = Count, footprint = Count * Plane::footprint;
};

template <class Tile>
concept HasPlanes = Tile::planes > 1;

}  // namespace tilegemm::detail
