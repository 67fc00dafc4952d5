// 4-bit weights, packed in the order that a warpgroup decodes them. docs/types.md describes the format.
#pragma once

#include <cstddef>
#include <cstdint>

#include <tilegemm/core/view.hpp>

namespace tilegemm {

// Stored weights stay readable in every later release. Another packing would get another number and its own names.
inline constexpr int int4_format = 1;

namespace detail {

// 64 columns by 128 of K: their nibbles, and then a word for each column of each group.
template <int Group>
struct Int4Block {
  static_assert(Group == 32 || Group == 64 || Group == 128,
                "tilegemm: an int4 group is 32, 64 or 128 weights; for a longer one, repeat its scale");
  static constexpr int cols = 64, depth = 128;
  static constexpr int nibble_bytes = cols * depth / 2, bytes = nibble_bytes + depth / Group * cols * 4;

  // Each 16 bytes are what one thread needs for 64 of K, and each word of them for one instruction.
  static TILEGEMM_HOST_DEVICE constexpr int nibble_of(int k, int col) {
    const int chunk = col / 16 * 64 + k / 64 * 32 + col % 8 * 4 + k % 8 / 2;
    return chunk * 32 + k / 16 % 4 * 8 + k % 2 * 4 + k / 8 % 2 * 2 + col / 8 % 2;
  }

  // The scale is the word's low half, and the zero point its high one.
  static TILEGEMM_HOST_DEVICE constexpr int group_byte(int k, int col) {
    return nibble_bytes + (k / Group * cols + col) * 4;
  }
};

}  // namespace detail

// K x N weights of type T, or their transpose. K runs along the lines.
template <class T, int Group, Order StorageOrder = Order::col_major>
struct Int4 {
  static_assert(detail::Float16<T>,
                "tilegemm: int4 weights decode to __half or __nv_bfloat16, the type of their scales");
  using Element = T;
  static constexpr Order order = StorageOrder;
  static constexpr int group = Group;

  const void* data = nullptr;
  std::int64_t rows = 0;
  std::int64_t cols = 0;

  TILEGEMM_HOST_DEVICE constexpr Int4<T, Group, detail::opposite(order)> transposed() const {
    return {data, cols, rows};
  }
};

// In place of B: what pack_int4() wrote, copied to the device, on a 16-byte boundary.
template <class T, int Group>
TILEGEMM_HOST_DEVICE constexpr Int4<T, Group> int4_weights(const void* packed, std::int64_t k, std::int64_t n) {
  return {packed, k, n};
}

template <int Group>
constexpr std::size_t int4_bytes(std::int64_t k, std::int64_t n) {
  using Block = detail::Int4Block<Group>;
  if (k < 0 || n < 0 || k > max_extent || n > max_extent) return 0;
  return ceil_div(n, Block::cols) * ceil_div(k, Block::depth) * Block::bytes;
}

namespace detail {

template <class T>
inline constexpr bool is_int4 = false;

template <class T, int Group, Order StorageOrder>
inline constexpr bool is_int4<Int4<T, Group, StorageOrder>> = true;

}  // namespace detail
}  // namespace tilegemm
