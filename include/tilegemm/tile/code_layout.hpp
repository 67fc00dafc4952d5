// The ways that codes lie in a packed word. For each, the packer arranges a word and the GEMM kernel takes pairs from
// it.
#pragma once

#include <tilegemm/matrix/quantized.hpp>
#include <tilegemm/tile/code_pair.hpp>

namespace tilegemm::detail {

// Two e2m1 codes, each with its sign at bf16's sign, and its other bits across the border of exponent and fraction.
struct E2m1Pair {
  static constexpr std::uint32_t mask = 0x81c081c0;

  std::uint32_t bits;

  // Their values, too small by the difference of the two biases: 2^126 in bf16, and 2^14 in f16.
  template <class T>
  TILEGEMM_DEVICE auto reduced() const {
    if constexpr (std::is_same_v<T, __half>) return reinterpret_bits<__half2>(bits * 9 & 0x8e008e00);
    else return reinterpret_bits<__nv_bfloat162>(bits);
  }
};

// arranged() takes a word in the layout `halves`. pair() returns the codes of one register of wgmma's A.
template <CodeLayout Layout, int Bits>
struct CodeWord {
  static TILEGEMM_DEVICE std::uint32_t arranged(std::uint32_t word) { return word; }
  static TILEGEMM_DEVICE CodePair<Bits> pair(std::uint32_t word, int which) { return {word >> which * Bits}; }
};

template <>
struct CodeWord<CodeLayout::neighbours, 8> {
  static TILEGEMM_DEVICE std::uint32_t arranged(std::uint32_t word) { return __byte_perm(word, 0, 0x3120); }
  static TILEGEMM_DEVICE BytePair pair(std::uint32_t word, int which) { return {word, which}; }
};

// Three rotations of E2m1Pair's mask fit in a word. The last pair takes the bits that they leave, 0, 1, 3 and 4 of each
// half, which one multiplication moves to 7, 8, 15 and 6.
template <>
struct CodeWord<CodeLayout::e2m1, 4> {
  static TILEGEMM_DEVICE std::uint32_t arranged(std::uint32_t word) {
    std::uint32_t result = (word >> 13 & 0x00030003) | (word >> 12 & 0x00080008) | (word >> 8 & 0x00100010);
    TILEGEMM_UNROLL
    for (int which = 0; which < 3; ++which) {
      const std::uint32_t codes = word >> 4 * which, bits = (codes & 0x00070007) << 6 | (codes & 0x00080008) << 12;
      result |= __funnelshift_l(bits, bits, 3 * which);
    }
    return result;
  }

  static TILEGEMM_DEVICE E2m1Pair pair(std::uint32_t word, int which) {
    return {(which < 3 ? __funnelshift_r(word, word, 3 * which) : (word & 0x001b001b) * 0x1084) & E2m1Pair::mask};
  }
};

template <class Format>
using CodeWordOf = CodeWord<Format::layout, Format::bits>;

}  // namespace tilegemm::detail
