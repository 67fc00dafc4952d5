// A float as the sum of a few 16-bit values, its planes, which a tensor core multiplies without loss.
#pragma once

#include <tilegemm/arch/convert.hpp>
#include <tilegemm/arch/math.hpp>
#include <tilegemm/core/numeric.hpp>
#include <tilegemm/tile/shared_tile.hpp>

namespace tilegemm::detail {

// How many bf16 values hold every bit of a T.
template <class T>
inline constexpr int planes_of = std::is_same_v<T, float>    ? 3
                                 : std::is_same_v<T, __half> ? 2
                                                             : 1;

// How many planes of this type a float takes. Two of f16 lose at most its last bit, but only within f16's range.
template <Float16 Plane>
inline constexpr int planes_in = std::is_same_v<Plane, __half> ? 2 : 3;

// Each plane is stored this many times larger than the one before. All then have about the element's magnitude, so the
// smallest elements keep their last bits, and no plane overflows.
template <Float16 Plane>
inline constexpr float plane_ratio = std::is_same_v<Plane, __half> ? 2048 : 256;

// Two neighbouring elements, as a pair of values for each plane.
template <Float16 Plane, int Count>
struct PlanePairs {
  std::uint32_t words[Count];

  // After an infinity or a NaN in the first plane, the others hold NaN.
  TILEGEMM_DEVICE PlanePairs(float first, float second) {
    TILEGEMM_UNROLL
    for (int plane = 0; plane < Count; ++plane) {
      // What goes into f16 has been scaled to fit. In bf16 the largest floats would round up to infinity.
      if constexpr (std::is_same_v<Plane, __half>) words[plane] = pack_pair<Plane>(first, second);
      else
        words[plane] = plane == 0 ? arch::cvt_rz_bf16x2(first, second) : arch::cvt_rn_satfinite_bf16x2(first, second);
      first = remainder(first, widen_half<Plane>(words[plane], 0));
      second = remainder(second, widen_half<Plane>(words[plane], 1));
    }
  }

 private:
  static TILEGEMM_DEVICE float remainder(float value, float taken) {
    return arch::mul_rn(arch::fma_rn(taken, -1, value), plane_ratio<Plane>);
  }
};

// A tile for each plane, one after the other.
template <Float16 T, int Rows, int Cols, Order StorageOrder, int Count>
struct PlaneTiles : SharedTile<T, Rows, Cols, StorageOrder> {
  using Plane = SharedTile<T, Rows, Cols, StorageOrder>;
  static constexpr int planes = Count, footprint = Count * Plane::footprint;
};

template <class Tile>
concept HasPlanes = Tile::planes > 1;

}  // namespace tilegemm::detail
