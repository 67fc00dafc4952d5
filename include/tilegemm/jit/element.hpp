// The element type that a tg::Type's number stands for, in source that the library writes.
#pragma once

#include <tilegemm/core/meta.hpp>
#include <tilegemm/matrix/any_view.hpp>

namespace tilegemm::detail {

template <int Number>
struct ElementWithNumber {
  static constexpr bool exists = Number >= 0 && Number <= static_cast<int>(Type::tf32);
  static_assert(exists, "tilegemm: this number is not a tg::Type");
  using type = TypeAt<exists ? Number : 0, __half, __nv_bfloat16, float, __nv_fp8_e4m3, __nv_fp8_e5m2, std::int8_t,
                      std::uint8_t, int, Tf32>;
};

template <int Number>
using NumberedElement = typename ElementWithNumber<Number>::type;

}  // namespace tilegemm::detail
