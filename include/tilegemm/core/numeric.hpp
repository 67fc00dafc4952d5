// How kernels combine, convert and pack elements.
#pragma once

#include <tilegemm/core/element.hpp>

namespace tilegemm::detail {

template <class T>
concept Float16 = is_float16<T>;

template <class T>
concept Float8 = is_float8<T>;

template <class T>
concept Int8 = is_int8<T>;

template <class A, class B>
concept Multipliable = (InputElement<A> && std::is_same_v<A, B>) || (Float8<A> && Float8<B>) || (Int8<A> && Int8<B>);

// A call, a Pipeline and a bare product all check their elements here, so a wrong pair gets the same sentence.
template <class A, class B>
struct ElementsRule : std::bool_constant<Multipliable<A, B>> {
  static constexpr bool has_float = std::is_same_v<A, float> || std::is_same_v<B, float>;
  static_assert(!has_float,
                "tilegemm: floats go beside floats or a plain 16-bit matrix, in gemm() or a Pipeline; for one product, "
                "convert() makes an accumulator an operand");
  static_assert(
      has_float || ElementsRule::value,
      "tilegemm: A and B must both be __half, both __nv_bfloat16, both FP8, both 8-bit integers or both tf32");
};

// The accumulator's type for products of T.
template <class T>
using SumOf = std::conditional_t<Int8<T>, int, float>;

// One tensor core instruction takes 32 bytes of K.
template <class T>
inline constexpr int instruction_depth = 32 / sizeof(T);

template <int Bytes>
using Bits = std::conditional_t<
    Bytes == 1, std::uint8_t,
    std::conditional_t<Bytes == 2, std::uint16_t, std::conditional_t<Bytes == 4, std::uint32_t, std::uint64_t>>>;

// Rounds to nearest with ties to even, as TMA does. The tensor core itself would truncate.
TILEGEMM_HOST_DEVICE constexpr std::uint32_t round_to_tf32(std::uint32_t bits) {
  const bool is_nan = (bits & 0x7fffffff) > 0x7f800000;
  return (is_nan ? 0x7fffffff : bits + 0xfff + (bits >> 13 & 1)) & 0xffffe000;
}

// An int that stays an int does not pass through a float, which would lose its last bits.
template <OutputElement To, OutputElement From>
TILEGEMM_HOST_DEVICE To convert_element(From value) {
  if constexpr (std::is_same_v<To, From>) return value;
  else return from_float<To>(to_float(value));
}

// Converts two elements to T, and packs them as they lie side by side in memory.
template <OutputElement T, OutputElement From>
TILEGEMM_HOST_DEVICE auto pack_pair(From first, From second) {
  if constexpr (sizeof(T) == 4) {
    return uint2{reinterpret_bits<std::uint32_t>(convert_element<T>(first)),
                 reinterpret_bits<std::uint32_t>(convert_element<T>(second))};
  } else {
    const float2 pair{to_float(first), to_float(second)};
    if constexpr (Float8<T>) return __nv_cvt_float2_to_fp8x2(pair, __NV_SATFINITE, fp8_format<T>);
    else if constexpr (Int8<T>)
      return static_cast<std::uint16_t>((from_float<T>(pair.x) & 0xff) | from_float<T>(pair.y) * 256);
    else return reinterpret_bits<std::uint32_t>(from_floats<T>(pair.x, pair.y));
  }
}

// Extracts one of the narrow elements of a register, counted from its low end.
template <class T>
TILEGEMM_HOST_DEVICE T element_of(std::uint32_t word, int index) {
  return reinterpret_bits<T>(static_cast<Bits<sizeof(T)>>(word >> (8 * sizeof(T) * index)));
}

// The same as to_float(element_of()), for which ptxas takes two instructions in bf16 where one will do.
template <Float16 T>
TILEGEMM_HOST_DEVICE float widen_half(std::uint32_t pair, int half) {
  if constexpr (std::is_same_v<T, __half>) return to_float(element_of<T>(pair, half));
  else return reinterpret_bits<float>(half == 0 ? pair << 16 : pair & 0xffff0000);
}

}  // namespace tilegemm::detail
