// The element types, and conversions that survive PyTorch's -D__CUDA_NO_HALF_CONVERSIONS__ flags.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cstdint>
#include <cstring>
#include <type_traits>

#include <tilegemm/core/macros.hpp>

namespace tilegemm {

// What a tensor core multiplies.
template <class T>
concept InputElement = std::is_same_v<T, __half> || std::is_same_v<T, __nv_bfloat16>;

// What a result is stored as.
template <class T>
concept OutputElement = InputElement<T> || std::is_same_v<T, float>;

TILEGEMM_HOST_DEVICE float to_float(float value) { return value; }
TILEGEMM_HOST_DEVICE float to_float(__half value) { return __half2float(value); }
TILEGEMM_HOST_DEVICE float to_float(__nv_bfloat16 value) { return __bfloat162float(value); }

// Rounds to nearest, ties to even.
template <OutputElement T>
TILEGEMM_HOST_DEVICE T from_float(float value) {
  if constexpr (std::is_same_v<T, __half>) return __float2half_rn(value);
  else if constexpr (std::is_same_v<T, __nv_bfloat16>) return __float2bfloat16_rn(value);
  else return value;
}

namespace detail {

// std::bit_cast refuses CUDA's 16-bit pairs, which are not trivially copyable.
template <class To, class From>
TILEGEMM_HOST_DEVICE To reinterpret_bits(const From& from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(static_cast<void*>(&to), static_cast<const void*>(&from), sizeof to);
  return to;
}

// Two 16-bit elements in one register, the first in the low half.
template <InputElement T>
TILEGEMM_HOST_DEVICE std::uint32_t pack_pair(float first, float second) {
  if constexpr (std::is_same_v<T, __half>) return reinterpret_bits<std::uint32_t>(__floats2half2_rn(first, second));
  else return reinterpret_bits<std::uint32_t>(__floats2bfloat162_rn(first, second));
}

template <InputElement T>
TILEGEMM_HOST_DEVICE T unpack_pair(std::uint32_t pair, int half) {
  return reinterpret_bits<T>(static_cast<std::uint16_t>(pair >> (16 * half)));
}

// As to_float(unpack_pair()), which ptxas takes two instructions over for bf16.
template <InputElement T>
TILEGEMM_HOST_DEVICE float widen_half(std::uint32_t pair, int half) {
  if constexpr (std::is_same_v<T, __half>) return to_float(unpack_pair<T>(pair, half));
  else return reinterpret_bits<float>(half == 0 ? pair << 16 : pair & 0xffff0000);
}

}  // namespace detail
}  // namespace tilegemm
