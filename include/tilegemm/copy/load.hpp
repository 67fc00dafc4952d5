// Loads straight from any view into registers, with no shared memory.
#pragma once

#include <tilegemm/copy/chunk.hpp>
#include <tilegemm/core/std.hpp>
#include <tilegemm/tile/deal_pairs.hpp>

namespace tilegemm {
namespace detail {

// Sets elements i and i + 1 of a Tile's registers to the packed pair load_pair(i), for every even i.
template <class Tile, class Words, class LoadPair>
TILEGEMM_DEVICE void fill_by_pairs(Words& words, const LoadPair& load_pair) {
  TILEGEMM_UNROLL
  for (int i = 0; i < Tile::size; i += 2) {
    const int slab = i / (Tile::cols / 2), first = i % (Tile::cols / 2);
    if constexpr (std::is_same_v<typename Tile::Element, float>) {
      const auto pair = reinterpret_bits<float2>(load_pair(i));
      words[slab][first] = pair.x;
      words[slab][first + 1] = pair.y;
    } else {
      words[slab][first / 2] = load_pair(i);
    }
  }
}

// Loads a register tile from a view. With `Repeats`, the view is a single line that is broadcast to all lines.
template <int Rows, int Cols, bool Repeats, class T, Order StorageOrder>
TILEGEMM_DEVICE RegisterTile<T, Rows, Cols> load_from(View<const T, StorageOrder> from, Coord origin) {
  using Tile = RegisterTile<T, Rows, Cols>;
  constexpr bool by_rows = StorageOrder == Order::row_major;
  const auto inside = [&](Coord at) {
    return ((Repeats && by_rows) || at.row < static_cast<int>(from.rows)) &&
           ((Repeats && !by_rows) || at.col < static_cast<int>(from.cols));
  };
  // Addresses are constant offsets from the start of each of this thread's rows.
  const auto address = [&](int i) {
    const T* row = &from[origin + Tile::coord(i / (Cols / 2) * (Cols / 2) + (i & 2))];
    return row + (i % (Cols / 2) / 4 * 8 + i % 2) * (by_rows ? 1 : from.ld);
  };
  if constexpr (Repeats) from.ld = 0;

  Tile tile{Uninitialized{}};
  auto& words = Registers::of(tile);
  // L2's request rate is the limit, so each whole 32 columns of a 16-bit matrix are read with 16-byte loads.
  constexpr int wide_cols = sizeof(T) == 2 && !Repeats ? Cols / 32 * 32 : 0, per_load = wide_cols > 0 ? 8 : 2;
  const bool aligned = by_rows && is_aligned(from.data, per_load * sizeof(T)) && (from.ld | origin.col) % per_load == 0;
  using One = std::conditional_t<sizeof(T) == 2, std::uint16_t, std::uint32_t>;
  using Two = std::conditional_t<sizeof(T) == 2, std::uint32_t, std::uint64_t>;
  // The columns may end early if they end between two loads.
  const int cols_left = static_cast<int>(from.cols) - origin.col;
  if (aligned && inside(origin + Coord{Rows - 1, 0}) && (cols_left >= Cols || cols_left % 8 == 0)) {
    const auto has = [&](int i, int eights = 0) { return Tile::step_to(i).col + 8 * eights < cols_left; };
    const auto is_wide = [](int i) { return i % (Cols / 2) < wide_cols / 2; };
    fill_by_pairs<Tile>(words, [&](int i) {
      return is_wide(i) || !has(i) ? 0 : arch::load_global(reinterpret_cast<const Two*>(address(i)));
    });
    if constexpr (wide_cols > 0) {
      TILEGEMM_UNROLL
      for (int i = 0; i < Tile::size; i += 2) {
        const int slab = i / (Cols / 2), word = i % (Cols / 2) / 2;
        if (!is_wide(i) || word % 8 >= 2) continue;
        const uint4 pairs = deal_pairs(
            has(i, lane() % 4) ? arch::load_global(reinterpret_cast<const uint4*>(address(i) + 6 * (lane() % 4)))
                               : uint4{});
        words[slab][word] = pairs.x, words[slab][word + 2] = pairs.y;
        words[slab][word + 4] = pairs.z, words[slab][word + 6] = pairs.w;
      }
    }
  } else {
    const auto one = [&](int i) -> Two {
      return inside(origin + Tile::coord(i)) ? arch::load_global(reinterpret_cast<const One*>(address(i))) : 0;
    };
    fill_by_pairs<Tile>(words, [&](int i) { return one(i) | one(i + 1) << 8 * sizeof(T); });
  }
  return tile;
}

}  // namespace detail

/// Loads a RegisterTile straight from global memory. Elements outside the view are zero. All threads of the warpgroup
/// call it together.
/// @tparam Rows, Cols The tile's size, in multiples of 64 and 8.
/// @param from A view of __half, __nv_bfloat16 or float, in any order and alignment.
/// @param origin Where the tile's first element lies in the view. It must not be negative.
template <int Rows, int Cols, class T, Order StorageOrder>
TILEGEMM_DEVICE auto load(View<T, StorageOrder> from, Coord origin, detail::arch::Site = {}) {
  static_assert(detail::Float16<std::remove_const_t<T>> || std::is_same_v<const T, const float>,
                "tilegemm: load() reads __half, __nv_bfloat16 or float");
  return detail::load_from<Rows, Cols, false>(detail::ReadOnly<decltype(from)>(from), origin);
}

}  // namespace tilegemm
