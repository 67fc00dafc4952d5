// The emulated half of arch/mma.hpp.
#pragma once

#include <tilegemm/core/element.hpp>
#include <tilegemm/emulator/target.hpp>

namespace tilegemm::detail {
namespace emulation {

// Where element `index` of a thread's accumulator or register A lies, for the thread's place in its warp or warpgroup.
inline int fragment_row(int thread, int index) { return thread / 32 * 16 + thread % 32 / 4 + index / 2 % 2 * 8; }
inline int fragment_col(int thread, int index) { return index / 4 * 8 + thread % 4 * 2 + index % 2; }

template <InputElement T>
float decode(std::uint16_t bits) {
  if constexpr (std::is_same_v<T, __nv_bfloat16>) return std::bit_cast<float>(std::uint32_t{bits} << 16);
  else return to_float(reinterpret_bits<T>(bits));
}

template <InputElement T>
float decode(const std::uint32_t* words, int index) {
  return decode<T>(static_cast<std::uint16_t>(words[index / 2] >> index % 2 * 16));
}

// d += a * b, for a of `rows` by 16 and b of 16 by `cols`, a multiple of 8. All are packed and row-major.
inline void multiply_add(float* d, const float* a, const float* b, int rows, int cols) {
  using Four = float __attribute__((vector_size(16), aligned(4), may_alias));
  for (int row = 0; row < rows; ++row, a += 16)
    for (int col = 0; col < cols; col += 8, d += 8) {
      Four low{}, high{};
      const float* b_row = b + col;
      for (int k = 0; k < 16; ++k, b_row += cols) {
        low += a[k] * *reinterpret_cast<const Four*>(b_row);
        high += a[k] * *reinterpret_cast<const Four*>(b_row + 4);
      }
      *reinterpret_cast<Four*>(d) += low;
      *reinterpret_cast<Four*>(d + 4) += high;
    }
}

}  // namespace emulation

namespace arch {

template <InputElement T>
void mma(float* d, uint4 a, uint2 b, Site = {}) {
  using namespace emulation;
  struct Lane {
    float* d;
    std::uint32_t a[4], b[2];
  } mine{d, {a.x, a.y, a.z, a.w}, {b.x, b.y}};
  across_full_warp("mma.sync", mine, [](const std::array<Lane*, 32>& lanes) {
    float left[16][16], right[16][8], product[16][8]{};
    for (int lane = 0; lane < 32; ++lane) {
      for (int i = 0; i < 8; ++i) left[fragment_row(lane, i)][fragment_col(lane, i)] = decode<T>(lanes[lane]->a, i);
      for (int i = 0; i < 4; ++i) right[i / 2 * 8 + lane % 4 * 2 + i % 2][lane / 4] = decode<T>(lanes[lane]->b, i);
    }
    multiply_add(product[0], left[0], right[0], 16, 8);
    for (int lane = 0; lane < 32; ++lane)
      for (int i = 0; i < 4; ++i) lanes[lane]->d[i] += product[fragment_row(lane, i)][fragment_col(lane, i)];
  });
}

}  // namespace arch
}  // namespace tilegemm::detail
