// The element types, and conversions that survive PyTorch's -D__CUDA_NO_HALF_CONVERSIONS__ flags.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

#include <tilegemm/core/std.hpp>

namespace tilegemm {

/// A float that is rounded to 11 significant bits as it is loaded. tf32() makes a view of them.
struct Tf32 {
  float value;
};

namespace detail {

template <class T>
inline constexpr bool is_float16 = std::is_same_v<T, __half> || std::is_same_v<T, __nv_bfloat16>;

template <class T>
inline constexpr bool is_float8 = std::is_same_v<T, __nv_fp8_e4m3> || std::is_same_v<T, __nv_fp8_e5m2>;

template <class T>
inline constexpr bool is_int8 = std::is_same_v<T, std::int8_t> || std::is_same_v<T, std::uint8_t>;

template <class T>
inline constexpr bool is_input_element = is_float16<T> || is_float8<T> || is_int8<T> || std::is_same_v<T, Tf32>;

template <class T>
inline constexpr bool is_output_element =
    is_float16<T> || is_float8<T> || is_int8<T> || std::is_same_v<T, float> || std::is_same_v<T, int>;

// std::bit_cast refuses CUDA's 16-bit pairs, which are not trivially copyable.
template <class To, class From>
TILEGEMM_HOST_DEVICE To reinterpret_bits(const From& from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(static_cast<void*>(&to), static_cast<const void*>(&from), sizeof to);
  return to;
}

template <class T>
inline constexpr __nv_fp8_interpretation_t fp8_format = std::is_same_v<T, __nv_fp8_e4m3> ? __NV_E4M3 : __NV_E5M2;

template <class T>
TILEGEMM_HOST_DEVICE T round_to_byte(float value) {
  constexpr float lowest = std::is_signed_v<T> ? -128 : 0;
  const float within = value > lowest + 255 ? lowest + 255 : value >= lowest ? value : value < lowest ? lowest : 0;
  // The last bit of this sum is worth 1, so the addition rounds, and leaves the integer in the low bits.
  return static_cast<T>(reinterpret_bits<std::uint32_t>(within + 0x1.8p23F));
}

}  // namespace detail

#if __cplusplus >= 202002L
/// The types that a tensor core multiplies: __half, __nv_bfloat16, FP8, 8-bit integers and Tf32.
/// @tparam T The type to test.
template <class T>
concept InputElement = detail::is_input_element<T>;

/// The types that a result is stored as: __half, __nv_bfloat16, FP8, 8-bit integers, float and int.
/// @tparam T The type to test.
template <class T>
concept OutputElement = detail::is_output_element<T>;
#endif

/// Converts an element to a float, which is exact except for large ints. Host and device code may call it.
/// @param value A __half, __nv_bfloat16, FP8 value, float or int.
TILEGEMM_HOST_DEVICE float to_float(float value) { return value; }
/// @copydoc to_float(float)
TILEGEMM_HOST_DEVICE float to_float(__half value) { return __half2float(value); }
/// @copydoc to_float(float)
TILEGEMM_HOST_DEVICE float to_float(__nv_bfloat16 value) { return __bfloat162float(value); }
/// @copydoc to_float(float)
TILEGEMM_HOST_DEVICE float to_float(int value) { return static_cast<float>(value); }
/// @copydoc to_float(float)
template <class T, std::enable_if_t<detail::is_float8<T>, int> = 0>
TILEGEMM_HOST_DEVICE float to_float(T value) {
  return to_float(__half(__nv_cvt_fp8_to_halfraw(value.__x, detail::fp8_format<T>)));
}

/// Rounds a float to the nearest T, with ties to even. Host and device code may call it.
/// @tparam T An OutputElement. The 8-bit types saturate, and the 8-bit integers turn NaN into zero. An int is
///   truncated, as by a cast.
/// @param value The number to round.
template <class T, std::enable_if_t<detail::is_output_element<T>, int> = 0>
TILEGEMM_HOST_DEVICE T from_float(float value) {
  if constexpr (std::is_same_v<T, __half>) return __float2half_rn(value);
  else if constexpr (std::is_same_v<T, __nv_bfloat16>) return __float2bfloat16_rn(value);
  else if constexpr (detail::is_float8<T>)
    return detail::reinterpret_bits<T>(__nv_cvt_float_to_fp8(value, __NV_SATFINITE, detail::fp8_format<T>));
  else if constexpr (detail::is_int8<T>) return detail::round_to_byte<T>(value);
  else return static_cast<T>(value);
}

/// Rounds two floats as from_float() does, in one instruction. Host and device code may call it.
/// @tparam T __half or __nv_bfloat16. The result is a __half2 or a __nv_bfloat162.
/// @param first, second The numbers to round.
template <class T, std::enable_if_t<detail::is_float16<T>, int> = 0>
TILEGEMM_HOST_DEVICE auto from_floats(float first, float second) {
  if constexpr (std::is_same_v<T, __half>) return __floats2half2_rn(first, second);
  else return __floats2bfloat162_rn(first, second);
}

}  // namespace tilegemm
