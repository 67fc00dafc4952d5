// The element types, and conversions that survive PyTorch's -D__CUDA_NO_HALF_CONVERSIONS__ flags.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

#include <cstdint>
#include <cstring>
#include <type_traits>

#include <tilegemm/core/macros.hpp>

namespace tilegemm {

// A float that is rounded to 11 significant bits as it is loaded. tf32() makes a view of them.
struct Tf32 {
  float value;
};

namespace detail {

template <class T>
concept Float16 = std::is_same_v<T, __half> || std::is_same_v<T, __nv_bfloat16>;

template <class T>
concept Float8 = std::is_same_v<T, __nv_fp8_e4m3> || std::is_same_v<T, __nv_fp8_e5m2>;

template <class T>
concept Int8 = std::is_same_v<T, std::int8_t> || std::is_same_v<T, std::uint8_t>;

}  // namespace detail

// What a tensor core multiplies.
template <class T>
concept InputElement = detail::Float16<T> || detail::Float8<T> || detail::Int8<T> || std::is_same_v<T, Tf32>;

// What a result is stored as.
template <class T>
concept OutputElement = detail::Float16<T> || detail::Float8<T> || std::is_same_v<T, float> || std::is_same_v<T, int>;

namespace detail {

template <class A, class B>
concept Multipliable = (InputElement<A> && std::is_same_v<A, B>) || (Float8<A> && Float8<B>) || (Int8<A> && Int8<B>);

// Every way in says the same of a wrong pair.
template <class A, class B>
struct ElementsRule : std::bool_constant<Multipliable<A, B>> {
  static constexpr bool has_float = std::is_same_v<A, float> || std::is_same_v<B, float>;
  static_assert(
      !has_float,
      "tilegemm: tensor cores do not multiply floats in full; tg::tf32(view) accepts rounding them to 11 bits, "
      "and convert() makes an accumulator an operand");
  static_assert(
      has_float || ElementsRule::value,
      "tilegemm: A and B must both be __half, both __nv_bfloat16, both FP8, both 8-bit integers or both tf32");
};

// What products of T are added up in.
template <class T>
using SumOf = std::conditional_t<Int8<T>, int, float>;

// One tensor core instruction takes 32 bytes of K.
template <class T>
inline constexpr int instruction_depth = 32 / sizeof(T);

template <int Bytes>
using Bits = std::conditional_t<
    Bytes == 1, std::uint8_t,
    std::conditional_t<Bytes == 2, std::uint16_t, std::conditional_t<Bytes == 4, std::uint32_t, std::uint64_t>>>;

// std::bit_cast refuses CUDA's 16-bit pairs, which are not trivially copyable.
template <class To, class From>
TILEGEMM_HOST_DEVICE To reinterpret_bits(const From& from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(static_cast<void*>(&to), static_cast<const void*>(&from), sizeof to);
  return to;
}

template <Float8 T>
inline constexpr __nv_fp8_interpretation_t fp8_format = std::is_same_v<T, __nv_fp8_e4m3> ? __NV_E4M3 : __NV_E5M2;

// As TMA rounds: to nearest, ties to even. The tensor core itself would truncate.
TILEGEMM_HOST_DEVICE constexpr std::uint32_t round_to_tf32(std::uint32_t bits) {
  const bool is_nan = (bits & 0x7fffffff) > 0x7f800000;
  return (is_nan ? 0x7fffffff : bits + 0xfff + (bits >> 13 & 1)) & 0xffffe000;
}

}  // namespace detail

TILEGEMM_HOST_DEVICE float to_float(float value) { return value; }
TILEGEMM_HOST_DEVICE float to_float(__half value) { return __half2float(value); }
TILEGEMM_HOST_DEVICE float to_float(__nv_bfloat16 value) { return __bfloat162float(value); }
TILEGEMM_HOST_DEVICE float to_float(int value) { return static_cast<float>(value); }

template <detail::Float8 T>
TILEGEMM_HOST_DEVICE float to_float(T value) {
  return to_float(__half(__nv_cvt_fp8_to_halfraw(value.__x, detail::fp8_format<T>)));
}

// Rounds to nearest, ties to even. FP8 stops at its largest finite value; an int is truncated, as by a cast.
template <OutputElement T>
TILEGEMM_HOST_DEVICE T from_float(float value) {
  if constexpr (std::is_same_v<T, __half>) return __float2half_rn(value);
  else if constexpr (std::is_same_v<T, __nv_bfloat16>) return __float2bfloat16_rn(value);
  else if constexpr (detail::Float8<T>)
    return detail::reinterpret_bits<T>(__nv_cvt_float_to_fp8(value, __NV_SATFINITE, detail::fp8_format<T>));
  else return static_cast<T>(value);
}

namespace detail {

// Not by way of a float where that would lose an int's last bits.
template <OutputElement To, OutputElement From>
TILEGEMM_HOST_DEVICE To convert_element(From value) {
  if constexpr (std::is_same_v<To, From>) return value;
  else return from_float<To>(to_float(value));
}

// Two elements, converted to T, as they lie side by side in memory.
template <OutputElement T, OutputElement From>
TILEGEMM_HOST_DEVICE auto pack_pair(From first, From second) {
  if constexpr (sizeof(T) == 4) {
    return uint2{reinterpret_bits<std::uint32_t>(convert_element<T>(first)),
                 reinterpret_bits<std::uint32_t>(convert_element<T>(second))};
  } else {
    const float2 pair{to_float(first), to_float(second)};
    if constexpr (Float8<T>) return __nv_cvt_float2_to_fp8x2(pair, __NV_SATFINITE, fp8_format<T>);
    else if constexpr (std::is_same_v<T, __half>) return reinterpret_bits<std::uint32_t>(__float22half2_rn(pair));
    else return reinterpret_bits<std::uint32_t>(__float22bfloat162_rn(pair));
  }
}

// One of the narrow elements in a register, counted from its low end.
template <class T>
TILEGEMM_HOST_DEVICE T element_of(std::uint32_t word, int index) {
  return reinterpret_bits<T>(static_cast<Bits<sizeof(T)>>(word >> (8 * sizeof(T) * index)));
}

// As to_float(element_of()), which ptxas takes two instructions over for bf16.
template <Float16 T>
TILEGEMM_HOST_DEVICE float widen_half(std::uint32_t pair, int half) {
  if constexpr (std::is_same_v<T, __half>) return to_float(element_of<T>(pair, half));
  else return reinterpret_bits<float>(half == 0 ? pair << 16 : pair & 0xffff0000);
}

}  // namespace detail
}  // namespace tilegemm
