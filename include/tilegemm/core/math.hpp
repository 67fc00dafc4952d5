// Integer helpers that host code, device code and constant expressions can all call.
#pragma once

#include <tilegemm/core/std.hpp>

namespace tilegemm {
namespace detail {

// As C++20's std::type_identity_t: an argument of this type takes no part in deduction.
template <class T>
using NonDeduced = std::enable_if_t<true, T>;

}  // namespace detail

/// The quotient, rounded up. Host and device code may call it.
/// @param value Must not be negative.
/// @param divisor Must be positive.
template <class T>
TILEGEMM_HOST_DEVICE constexpr T ceil_div(T value, detail::NonDeduced<T> divisor) {
  return (value + divisor - 1) / divisor;
}

namespace detail {

template <class T>
TILEGEMM_HOST_DEVICE constexpr T round_up(T value, NonDeduced<T> multiple) {
  return ceil_div(value, multiple) * multiple;
}

// std::min and std::max are host functions to nvcc, and CCCL 2.5 has no public header for its own.
template <class T>
TILEGEMM_HOST_DEVICE constexpr T smaller(T a, NonDeduced<T> b) {
  return b < a ? b : a;
}

template <class T>
TILEGEMM_HOST_DEVICE constexpr T larger(T a, NonDeduced<T> b) {
  return a < b ? b : a;
}

// The widest equal parts of `cols` that are multiples of 8 and no wider than `limit`, or 8 if the limit is less.
TILEGEMM_HOST_DEVICE constexpr int widest_part(int cols, int limit) {
  int width = larger(smaller(cols, limit) / 8 * 8, 8);
  while (cols % width != 0) width -= 8;
  return width;
}

// The least common multiple, where 0 stands for no demand at all.
TILEGEMM_HOST_DEVICE constexpr int common_multiple(int first, int second) {
  if (first <= 0 || second <= 0) return larger(first, second);
  int multiple = first;
  while (multiple % second != 0) multiple += first;
  return multiple;
}

// Divides numbers below 2^31 by a multiplication, where a GPU's division takes some twenty dependent instructions.
class FastDivisor {
 public:
  constexpr FastDivisor() = default;
  TILEGEMM_HOST_DEVICE constexpr explicit FastDivisor(std::uint32_t divisor) : value_(larger(divisor, 1)) {
    while (std::uint64_t{1} << (shift_ - 31) < value_) ++shift_;
    factor_ = static_cast<std::uint32_t>(ceil_div(std::uint64_t{1} << shift_, value_));
  }

  TILEGEMM_HOST_DEVICE constexpr std::uint32_t value() const { return value_; }
  TILEGEMM_HOST_DEVICE constexpr explicit operator std::uint32_t() const { return value_; }
  friend TILEGEMM_HOST_DEVICE constexpr std::uint32_t operator%(std::uint32_t number, FastDivisor divisor) {
    return number - number / divisor * divisor.value_;
  }
  friend TILEGEMM_HOST_DEVICE constexpr std::uint32_t operator/(std::uint32_t number, FastDivisor divisor) {
    return static_cast<std::uint32_t>(std::uint64_t{number} * divisor.factor_ >> divisor.shift_);
  }

 private:
  std::uint32_t value_ = 1, factor_ = 1U << 31, shift_ = 31;
};

}  // namespace detail
}  // namespace tilegemm
