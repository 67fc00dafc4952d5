// The element type that a tg::Type's number stands for, in source that the library writes.
#pragma once

#include <tilegemm/core/meta.hpp>
#include <tilegemm/matrix/any_view.hpp>

namespace tilegemm::detail {

template <int Number>
struct ElementWithNumber {
  static constexpr bool exists = Number >= 0 && Number < AllElements<TypeList>::size;
  static_assert(exists, "tilegemm: this number is not a tg::Type");
  using type = AllElements<TypeList>::At<exists ? Number : 0>;
};

template <int Number>
using NumberedElement = typename ElementWithNumber<Number>::type;

}  // namespace tilegemm::detail
