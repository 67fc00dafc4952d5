// A view whose element type and order are chosen at run time.
#pragma once

#include <cstdint>

#include <tilegemm/core/element.hpp>
#include <tilegemm/core/view.hpp>

namespace tilegemm {

// The numbers are stable: new types are only added at the end.
enum class Type { f16 = 0, bf16 = 1, f32 = 2 };

template <OutputElement T>
inline constexpr Type type_of = std::is_same_v<T, __half>  ? Type::f16
                                : std::is_same_v<T, float> ? Type::f32
                                                           : Type::bf16;

struct AnyView {
  const void* data = nullptr;
  Type type = Type::f16;
  Order order = Order::row_major;
  std::int64_t rows = 0;
  std::int64_t cols = 0;
  std::int64_t ld = 0;
  bool writable = false;

  AnyView() = default;
  AnyView(const void* data, Type type, Order order, std::int64_t rows, std::int64_t cols, std::int64_t ld)
      : data(data), type(type), order(order), rows(rows), cols(cols), ld(ld) {}
  AnyView(void* data, Type type, Order order, std::int64_t rows, std::int64_t cols, std::int64_t ld)
      : data(data), type(type), order(order), rows(rows), cols(cols), ld(ld), writable(true) {}

  template <class T, Order StorageOrder>
  AnyView(const View<T, StorageOrder>& view)  // NOLINT(google-explicit-constructor)
      : AnyView(view.data, type_of<std::remove_const_t<T>>, StorageOrder, view.rows, view.cols, view.ld) {}

  std::int64_t lines() const { return detail::outer_of(order, rows, cols); }
  std::int64_t line_length() const { return detail::inner_of(order, rows, cols); }
  int element_bytes() const { return type == Type::f32 ? 4 : 2; }
  bool empty() const { return rows == 0 || cols == 0; }

  AnyView transposed() const {
    AnyView other = *this;
    other.order = detail::opposite(order);
    other.rows = cols;
    other.cols = rows;
    return other;
  }
};

namespace detail {

template <class V>
bool is_a(const AnyView& view) {
  return view.type == type_of<typename V::Element> && view.order == V::order;
}

template <class V>
V as(const AnyView& view) {
  return {static_cast<decltype(V::data)>(const_cast<void*>(view.data)), view.rows, view.cols, view.ld};
}

}  // namespace detail

}  // namespace tilegemm
