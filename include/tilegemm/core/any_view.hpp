// A view whose element type and order are chosen at run time.
#pragma once

#include <cstdint>

#include <tilegemm/core/element.hpp>
#include <tilegemm/core/view.hpp>

namespace tilegemm {

// The numbers are stable: new types are only added at the end.
enum class Type { f16 = 0, bf16 = 1, f32 = 2, e4m3 = 3, e5m2 = 4, s8 = 5, u8 = 6, s32 = 7, tf32 = 8 };

namespace detail {

template <class T, class... All>
constexpr Type type_among() {
  static_assert((std::is_same_v<T, All> || ...), "tilegemm: this is not an element type of any matrix");
  int number = 0;
  static_cast<void>(((std::is_same_v<T, All> || (++number, false)) || ...));
  return static_cast<Type>(number);
}

struct TypeFacts {
  const char* name;
  int bytes;
};

constexpr TypeFacts facts_of(Type type) {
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

template <class T>
inline constexpr Type type_of = detail::type_among<T, __half, __nv_bfloat16, float, __nv_fp8_e4m3, __nv_fp8_e5m2,
                                                   std::int8_t, std::uint8_t, int, Tf32>();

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
  int element_bytes() const { return detail::facts_of(type).bytes; }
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
