// Small template tools, cheaper to compile than <tuple>.
#pragma once

#include <tilegemm/core/std.hpp>

namespace tilegemm::detail {

// Always false, but a static_assert on it fires only when its template is instantiated.
template <class...>
inline constexpr bool never = false;

struct Nothing {};

struct DoNothing {
  template <class... Arguments>
  TILEGEMM_DEVICE void operator()(const Arguments&...) const {}
};

// The index of the first condition that holds. One must.
template <int Count>
TILEGEMM_HOST_DEVICE constexpr int first_true(const bool (&conditions)[Count]) {
  int index = 0;
  while (!conditions[index]) ++index;
  return index;
}

template <int Index, class First, class... Rest>
struct TypeAtIndex : TypeAtIndex<Index - 1, Rest...> {};

template <class First, class... Rest>
struct TypeAtIndex<0, First, Rest...> {
  using type = First;
};

template <int Index, class... Types>
using TypeAt = typename TypeAtIndex<Index, Types...>::type;

template <int Index, class T>
struct TupleElement {
  T value;
};

template <class Indices, class... Types>
struct IndexedTuple;

template <int... Index, class... Types>
struct IndexedTuple<std::integer_sequence<int, Index...>, Types...> : TupleElement<Index, Types>... {};

template <class... Types>
using Tuple = IndexedTuple<std::make_integer_sequence<int, sizeof...(Types)>, Types...>;

template <int Index, class T>
TILEGEMM_HOST_DEVICE constexpr const T& get(const TupleElement<Index, T>& element) {
  return element.value;
}

// Returns call(each element), in device code.
template <int... Index, class... Types, class Call>
TILEGEMM_DEVICE auto unpack([[maybe_unused]] const IndexedTuple<std::integer_sequence<int, Index...>, Types...>& tuple,
                            const Call& call) {
  return call(detail::get<Index>(tuple)...);
}

// Calls visit(element) on each, in host code.
template <int... Index, class... Types, class Visit>
TILEGEMM_HOST void for_each_of(
    [[maybe_unused]] const IndexedTuple<std::integer_sequence<int, Index...>, Types...>& tuple,
    [[maybe_unused]] const Visit& visit) {
  (visit(detail::get<Index>(tuple)), ...);
}

template <class... Types>
struct TypeList {
  static constexpr int size = sizeof...(Types);

  // It is `size` for a type that is not in the list.
  template <class T>
  static constexpr int index_of = first_true({std::is_same_v<T, Types>..., true});

  template <int Index>
  using At = TypeAt<Index, Types...>;

  template <template <class> class Wrap>
  using Wrapped = TypeList<Wrap<Types>...>;
};

}  // namespace tilegemm::detail
