// Loads straight from any view into registers, with no shared memory.
#pragma once

#include <cstdint>

#include <tilegemm/pipeline/chunk.hpp>
#include <tilegemm/tile/register_tile.hpp>

namespace tilegemm {
namespace detail {

// With `Repeats`, the view is one line that stands for all of them.
template <int Rows, int Cols, bool Repeats, class T, Order StorageOrder>
TILEGEMM_DEVICE RegisterTile<T, Rows, Cols> load_from(View<const T, StorageOrder> from, Coord origin) {
  using Tile = RegisterTile<T, Rows, Cols>;
  constexpr bool by_rows = StorageOrder == Order::row_major;
  const auto inside = [&](Coord at) {
    return ((Repeats && by_rows) || at.row < static_cast<int>(from.rows)) &&
           ((Repeats && !by_rows) || at.col < static_cast<int>(from.cols));
  };
  // Constant offsets from the start of each of this thread's rows.
  const auto address = [&](int i) {
    const T* row = &from[origin + Tile::coord(i / (Cols / 2) * (Cols / 2) + (i & 2))];
    return row + (i % (Cols / 2) / 4 * 8 + i % 2) * (by_rows ? 1 : from.ld);
  };
  if constexpr (Repeats) from.ld = 0;

  Tile tile{Uninitialized{}};
  auto& words = Registers::of(tile);
  const bool paired = by_rows && is_aligned(from.data, 2 * sizeof(T)) && ((from.ld | origin.col) & 1) == 0;
  const auto fill = [&](const auto& load_pair) {
    TILEGEMM_UNROLL
    for (int i = 0; i < Tile::size; i += 2) {
      const int slab = i / (Cols / 2), first = i % (Cols / 2);
      if constexpr (std::is_same_v<T, float>) {
        const auto pair = reinterpret_bits<float2>(load_pair(i));
        words[slab][first] = pair.x;
        words[slab][first + 1] = pair.y;
      } else {
        words[slab][first / 2] = load_pair(i);
      }
    }
  };
  using One = std::conditional_t<sizeof(T) == 2, std::uint16_t, std::uint32_t>;
  using Two = std::conditional_t<sizeof(T) == 2, std::uint32_t, std::uint64_t>;
  if (paired && inside(origin + Coord{Rows - 1, Cols - 1})) {
    fill([&](int i) { return arch::load_global(reinterpret_cast<const Two*>(address(i))); });
  } else {
    const auto one = [&](int i) -> Two {
      return inside(origin + Tile::coord(i)) ? arch::load_global(reinterpret_cast<const One*>(address(i))) : 0;
    };
    fill([&](int i) { return one(i) | one(i + 1) << 8 * sizeof(T); });
  }
  return tile;
}

}  // namespace detail

// Reads the tile whose first element is at `origin`, which must not be negative. What overhangs the view is zero.
template <int Rows, int Cols, class T, Order StorageOrder>
TILEGEMM_DEVICE auto load(View<T, StorageOrder> from, Coord origin, detail::arch::Site = {}) {
  return detail::load_from<Rows, Cols, false>(detail::ReadOnly<decltype(from)>(from), origin);
}

}  // namespace tilegemm
