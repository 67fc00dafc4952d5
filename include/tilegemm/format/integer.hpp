// Weights of 4-bit or 8-bit integers, with a scale and a zero point for each group.
#pragma once

#include <tilegemm/matrix/quantized.hpp>

namespace tilegemm {

/// What an integer format stores for each group.
/// @tparam T __half or __nv_bfloat16.
template <class T>
struct ScaleAndZero {
  T scale;
  std::uint16_t zero;  ///< The code whose weight is 0.
};

namespace detail {

template <class T, int Bits, int Group>
struct IntegerFormat : WeightFormat<T, Bits, Group, ScaleAndZero<T>> {
  static constexpr int number = Bits == 4 ? 1 : 2;
  static constexpr float instructions = Bits == 4 ? 4 : 4.5;

  template <class Codes>
  static TILEGEMM_DEVICE auto dequantize(Codes codes, ScaleAndZero<T> group) {
    return __hmul2(codes.template minus<T>(group.zero), {group.scale, group.scale});
  }

  // Code 0 may lie further from the zero point than any real weight's does, and so overflow.
  static TILEGEMM_DEVICE unsigned padding_code(ScaleAndZero<T> group) { return group.zero; }

  static TILEGEMM_DEVICE ScaleAndZero<T> scale_and_zero(float scale, unsigned zero) {
    return {from_float<T>(scale), static_cast<std::uint16_t>(zero)};
  }
};

template <class Format>
inline constexpr bool is_integer_format =
    std::is_same_v<Format, IntegerFormat<typename Format::Element, Format::bits, Format::group>>;

}  // namespace detail

/// Codes from 0 to 15. A weight is (code - zero) * scale, rounded once.
/// @tparam T The type of A, of the scales and of the weights.
/// @tparam Group How many weights of a column share a scale and a zero point.
template <class T, int Group>
using Int4Format = detail::IntegerFormat<T, 4, Group>;

/// Codes from 0 to 255. A weight is (code - zero) * scale, rounded once.
/// @tparam T, Group As for Int4Format.
template <class T, int Group>
using Int8Format = detail::IntegerFormat<T, 8, Group>;

/// The number of the packing that pack_int4() writes. Stored weights stay readable in every later release, so another
/// packing would get another number and names of its own.
inline constexpr int int4_format = Int4Format<__half, 128>::number;

/// What int4_weights() makes.
/// @tparam T, Group As for Int4Format.
/// @tparam StorageOrder Row-major only in what transposed() returns.
template <class T, int Group, Order StorageOrder = Order::col_major>
using Int4 = Quantized<Int4Format<T, Group>, StorageOrder>;

/// The same as quantized_weights<Int4Format<T, Group>>(), for weights that are only read.
/// @tparam T, Group The type of the scales and the size of the groups that they were packed with.
/// @param packed What pack_int4() wrote, copied to the device, on a 16-byte boundary.
/// @param k, n The size of the weights.
template <class T, int Group>
TILEGEMM_HOST_DEVICE constexpr Int4<T, Group> int4_weights(const void* packed, std::int64_t k, std::int64_t n) {
  return {packed, k, n};
}

/// The same as quantized_bytes() of an Int4Format.
/// @tparam Group How many weights of a column share a scale.
/// @param k, n The size of the weights.
template <int Group>
TILEGEMM_HOST_DEVICE constexpr std::size_t int4_bytes(std::int64_t k, std::int64_t n) {
  return quantized_bytes<Int4Format<__half, Group>>(k, n);
}

}  // namespace tilegemm
