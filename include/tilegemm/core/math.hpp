// Integer helpers that host, device and constant expressions can all call.
#pragma once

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

}  // namespace detail
}  // namespace tilegemm
