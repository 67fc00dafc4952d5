// Small template tools, cheaper to compile than <tuple>.
#pragma once

#include <type_traits>
#include <utility>

#include <tilegemm/core/macros.hpp>

namespace tilegemm::detail {

// False, but only once its template is instantiated.
template <class...>
inline constexpr bool never = false;

struct Nothing {};

struct DoNothing {
  template <class... Arguments>
  TILEGEMM_DEVICE void operator()(const Arguments&...) const {}
};

template <int Index, class First, class... Rest>
struct TypeAtIndex : TypeAtIndex<Index - 1, Rest...> {};

template <class First, class... Rest>
struct TypeAtIndex<0, First, Rest...> {
  using type = First;
};

template <int Index, class... Types>
using TypeAt = typename TypeAtIndex<Index, Types...>::type;

template <int Value>
struct Int {
  static constexpr int value = Value;
};

template <class Body, int... Index>
TILEGEMM_DEVICE void for_indices(const Body& body, std::integer_sequence<int, Index...>) {
  (body(Int<Index>{}), ...);
}

// Calls body(Int<0>{}) to body(Int<Count - 1>{}), for an index that must be a template argument.
template <int Count, class Body>
TILEGEMM_DEVICE void static_for(const Body& body) {
  for_indices(body, std::make_integer_sequence<int, Count>{});
}

}  // namespace tilegemm::detail
