// A view whose element type and order are chosen at run time.
#pragma once

#include <tilegemm/core/view.hpp>

namespace tilegemm {

/// An element type as a value. The numbers are stable: new types are only added at the end.
enum class Type { f16 = 0, bf16 = 1, f32 = 2, e4m3 = 3, e5m2 = 4, s8 = 5, u8 = 6, s32 = 7, tf32 = 8 };

namespace detail {

// In the order of Type.
template <template <class...> class List>
using AllElements =
    List<__half, __nv_bfloat16, float, __nv_fp8_e4m3, __nv_fp8_e5m2, std::int8_t, std::uint8_t, int, Tf32>;

template <class... All>
struct NumberedTypes {
  template <class T>
  static TILEGEMM_HOST_DEVICE constexpr Type find() {
    static_assert((std::is_same_v<T, All> || ...), "tilegemm: this is not an element type of any matrix");
    int number = 0;
    static_cast<void>(((std::is_same_v<T, All> || (++number, false)) || ...));
    return static_cast<Type>(number);
  }
};

struct TypeFacts {
  const char* name;
  int bytes;
};

TILEGEMM_HOST_DEVICE constexpr TypeFacts facts_of(Type type) {
  switch (type) {
    case Type::f16: return {"__half", 2};
    case Type::bf16: return {"__nv_bfloat16", 2};
    case Type::f32: return {"float", 4};
    case Type::e4m3: return {"__nv_fp8_e4m3", 1};
    case Type::e5m2: return {"__nv_fp8_e5m2", 1};
    case Type::s8: return {"int8_t", 1};
    case Type::u8: return {"uint8_t", 1};
    case Type::s32: return {"int", 4};
    case Type::tf32: return {"Tf32", 4};
  }
  return {"?", 1};
}

}  // namespace detail

/// The Type that stands for the element type T.
template <class T>
inline constexpr Type type_of = detail::AllElements<detail::NumberedTypes>::find<T>();

/// A View whose element type and order are values. Any View converts to it.
struct AnyView {
  const void* data = nullptr;
  Type type = Type::f16;
  Order order = Order::row_major;
  std::int64_t rows = 0;
  std::int64_t cols = 0;
  std::int64_t ld = 0;    ///< The leading dimension: elements from one line to the next.
  bool writable = false;  ///< Whether it was made from a pointer that is not const, as D must be.

  AnyView() = default;
  /// Makes a view that can only be read.
  /// @param data The first element.
  /// @param type, order What the elements are, and whether the lines are rows or columns.
  /// @param rows, cols The matrix's size.
  /// @param ld Elements from one line to the next.
  TILEGEMM_HOST_DEVICE AnyView(const void* data, Type type, Order order, std::int64_t rows, std::int64_t cols,
                               std::int64_t ld)
      : data(data), type(type), order(order), rows(rows), cols(cols), ld(ld) {}
  /// Makes a view that can also be written.
  /// @param data, type, order, rows, cols, ld As for a view that can only be read.
  TILEGEMM_HOST_DEVICE AnyView(void* data, Type type, Order order, std::int64_t rows, std::int64_t cols,
                               std::int64_t ld)
      : data(data), type(type), order(order), rows(rows), cols(cols), ld(ld), writable(true) {}
  /// Erases the type of a view.
  /// @param view Any View.
  template <class T, Order StorageOrder>
  TILEGEMM_HOST_DEVICE AnyView(const View<T, StorageOrder>& view)  // NOLINT(google-explicit-constructor)
      : AnyView(view.data, type_of<std::remove_const_t<T>>, StorageOrder, view.rows, view.cols, view.ld) {}

  /// How many rows a row-major view has, or columns a column-major one.
  TILEGEMM_HOST_DEVICE std::int64_t lines() const { return detail::outer_of(order, rows, cols); }
  /// How many elements lie side by side in each line.
  TILEGEMM_HOST_DEVICE std::int64_t line_length() const { return detail::inner_of(order, rows, cols); }
  /// The size of one element.
  TILEGEMM_HOST_DEVICE int element_bytes() const { return detail::facts_of(type).bytes; }
  /// Whether it has no elements.
  TILEGEMM_HOST_DEVICE bool empty() const { return rows == 0 || cols == 0; }

  /// The same memory, with rows and columns exchanged.
  TILEGEMM_HOST_DEVICE AnyView transposed() const {
    AnyView other = *this;
    other.order = detail::opposite(order);
    other.rows = cols;
    other.cols = rows;
    return other;
  }
};

namespace detail {

template <class V>
TILEGEMM_HOST_DEVICE bool is_a(const AnyView& view) {
  return view.type == type_of<typename V::Element> && view.order == V::order;
}

// Gives the view its type back. The caller knows that is_a<V>(view).
template <class V>
TILEGEMM_HOST_DEVICE V as(const AnyView& view) {
  return {static_cast<decltype(V::data)>(const_cast<void*>(view.data)), view.rows, view.cols, view.ld};
}

}  // namespace detail
}  // namespace tilegemm
