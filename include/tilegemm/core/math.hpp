// Integer helpers that host, device and constant expressions can all call.
#pragma once

#include <cstdint>
#include <type_traits>

#include <tilegemm/core/macros.hpp>

namespace tilegemm {

template <class T>
TILEGEMM_HOST_DEVICE constexpr T ceil_div(T value, std::type_identity_t<T> divisor) {
  return (value + divisor - 1) / divisor;
}

namespace detail {

template <class T>
TILEGEMM_HOST_DEVICE constexpr T round_up(T value, std::type_identity_t<T> multiple) {
  return ceil_div(value, multiple) * multiple;
}

// std::min and std::max are host functions to nvcc, and CCCL 2.5 has no public header for its own.
template <class T>
TILEGEMM_HOST_DEVICE constexpr T smaller(T a, std::type_identity_t<T> b) {
  return b < a ? b : a;
}

template <class T>
TILEGEMM_HOST_DEVICE constexpr T larger(T a, std::type_identity_t<T> b) {
  return a < b ? b : a;
}

// Divides numbers below 2^31 by a multiplication, where a GPU's division takes some twenty dependent instructions.
class Divisor {
 public:
  constexpr Divisor() = default;
  constexpr explicit Divisor(std::uint32_t divisor) : value_(larger(divisor, 1)) {
    while (std::uint64_t{1} << (shift_ - 31) < value_) ++shift_;
    factor_ = static_cast<std::uint32_t>(ceil_div(std::uint64_t{1} << shift_, value_));
  }

  TILEGEMM_HOST_DEVICE constexpr std::uint32_t value() const { return value_; }
  friend TILEGEMM_HOST_DEVICE constexpr std::uint32_t operator/(std::uint32_t number, Divisor divisor) {
    return static_cast<std::uint32_t>(std::uint64_t{number} * divisor.factor_ >> divisor.shift_);
  }

 private:
  std::uint32_t value_ = 1, factor_ = 1U << 31, shift_ = 31;
};

}  // namespace detail
}  // namespace tilegemm
