// The emulated half of arch/mma.hpp.
#pragma once

#include <tilegemm/core/numeric.hpp>
#include <tilegemm/emulator/target.hpp>

namespace tilegemm::detail {
namespace emulation {

// Where element `index` of a thread's accumulator lies, for the thread's place in its warp or warpgroup.
inline int fragment_row(int thread, int index) { return thread / 32 * 16 + thread % 32 / 4 + index / 2 % 2 * 8; }
inline int fragment_col(int thread, int index) { return index / 4 * 8 + thread % 4 * 2 + index % 2; }

// How the tensor core reads an operand's elements.
struct Format {
  int bytes;
  float (*decode)(const char*);

  int depth() const { return 32 / bytes; }
};

template <InputElement T>
float decode(const char* bytes) {
  Bits<sizeof(T)> bits;
  std::memcpy(&bits, bytes, sizeof bits);
  if constexpr (std::is_same_v<T, __nv_bfloat16>) return std::bit_cast<float>(std::uint32_t{bits} << 16);
  else if constexpr (std::is_same_v<T, Tf32>) return std::bit_cast<float>(bits & 0xffffe000);
  else return to_float(reinterpret_bits<T>(bits));
}

template <InputElement T>
inline constexpr Format format_of{sizeof(T), decode<T>};

// Decodes one of a thread's registers of an operand, which holds 4 of the 16 bytes of K from `first_byte` on, into a
// line of values that lie `step` apart.
inline void spread(Format format, std::uint32_t word, int lane, int first_byte, float* line, int step) {
  for (int byte = 0; byte < 4; byte += format.bytes)
    line[(first_byte + lane % 4 * 4 + byte) / format.bytes * step] =
        format.decode(reinterpret_cast<char*>(&word) + byte);
}

// Decodes a thread's four registers of A into a packed row-major matrix.
inline void spread_a(Format format, const std::uint32_t* words, int thread, float* a) {
  for (int i = 0; i < 4; ++i)
    spread(format, words[i], thread, i / 2 * 16, a + fragment_row(thread, i % 2 * 2) * format.depth(), 1);
}

// d += a * b, for a of `rows` by `depth` and b of `depth` by `cols`, a multiple of 8. All are packed and row-major.
// With `integers`, d holds the bits of ints, which wrap; one instruction's own sum is exact in a float.
inline void multiply_add(float* d, const float* a, const float* b, int rows, int cols, int depth, bool integers) {
  using Four = float __attribute__((vector_size(16), aligned(4), may_alias));
  using Signed = int __attribute__((vector_size(16)));
  using Wrapping = unsigned __attribute__((vector_size(16), aligned(4), may_alias));
  const auto add = [&](float* to, Four sum) {
    if (integers)
      *reinterpret_cast<Wrapping*>(to) += __builtin_convertvector(__builtin_convertvector(sum, Signed), Wrapping);
    else *reinterpret_cast<Four*>(to) += sum;
  };
  for (int row = 0; row < rows; ++row, a += depth)
    for (int col = 0; col < cols; col += 8, d += 8) {
      Four low{}, high{};
      const float* b_row = b + col;
      for (int k = 0; k < depth; ++k, b_row += cols) {
        low += a[k] * *reinterpret_cast<const Four*>(b_row);
        high += a[k] * *reinterpret_cast<const Four*>(b_row + 4);
      }
      add(d, low), add(d + 4, high);
    }
}

}  // namespace emulation

namespace arch {

inline bool has_fp8_mma() { return emulator::settings().capability >= 89; }
inline bool has_native_fp8_mma() {
  return emulator::settings().capability == 89 || emulator::settings().capability >= 120;
}

template <InputElement A, InputElement B>
void mma(SumOf<A>* d, uint4 a, uint2 b, Site = {}) {
  using namespace emulation;
  if (Float8<A> && !has_fp8_mma()) fail(Problem::invalid_operation, "mma.sync takes FP8 only from sm_89 on");
  struct Lane {
    SumOf<A>* d;
    std::uint32_t a[4], b[2];
  } mine{d, {a.x, a.y, a.z, a.w}, {b.x, b.y}};
  across_full_warp("mma.sync", mine, [](const std::array<Lane*, 32>& lanes) {
    constexpr int depth = instruction_depth<A>;
    float left[16 * depth], right[depth * 8], sums[16 * 8];
    const auto sum = [&](int lane, int i) { return sums + fragment_row(lane, i) * 8 + fragment_col(lane, i); };
    for (int lane = 0; lane < 32; ++lane) {
      spread_a(format_of<A>, lanes[lane]->a, lane, left);
      for (int i = 0; i < 2; ++i) spread(format_of<B>, lanes[lane]->b[i], lane, 16 * i, right + lane / 4, 8);
      for (int i = 0; i < 4; ++i) std::memcpy(sum(lane, i), lanes[lane]->d + i, sizeof(float));
    }
    multiply_add(sums, left, right, 16, 8, depth, Int8<A>);
    for (int lane = 0; lane < 32; ++lane)
      for (int i = 0; i < 4; ++i) std::memcpy(lanes[lane]->d + i, sum(lane, i), sizeof(float));
  });
}

}  // namespace arch
}  // namespace tilegemm::detail
