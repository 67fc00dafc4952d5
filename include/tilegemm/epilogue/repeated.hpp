// An epilogue's input that is one segment wide, and serves every segment of a row.
#pragma once

#include <tilegemm/epilogue/inputs.hpp>
#include <tilegemm/operand/view.hpp>

namespace tilegemm {
namespace detail {

// `Rows` has a row for each of D's, unless it `IsShared`: then its one row serves all.
template <int Cols, class Rows, bool IsShared>
struct Repeated {
  using Element = typename Rows::Element;
  static constexpr int segment = Cols;

  Rows rows;
};

template <int Period, class Rows, bool IsShared>
struct Reader<Repeated<Period, Rows, IsShared>> {
  using Input = Repeated<Period, Rows, IsShared>;
  using T = typename Rows::Element;
  using Value = float;
  static constexpr int bytes_per_element = sizeof(T) / (IsShared ? 2 : 1);

  template <bool Transposed, int Cols>
  static TILEGEMM_DEVICE RegisterTile<T, slab_rows, Cols> fetch(const Input& input, Position origin, Coord extent) {
    using Tile = RegisterTile<T, slab_rows, Cols>;
    using One = Bits<sizeof(T)>;
    using Two = Bits<2 * sizeof(T)>;
    const Coord mine = origin + Tile::coord(0);
    const auto line = [&](int row) -> const T* {
      return IsShared ? line_of(input.rows, 0) : row < extent.row ? line_of(input.rows, row) : nullptr;
    };
    const T* const lines[]{line(mine.row), line(mine.row + 8)};
    // A piece starts on a multiple of its width, so most of these remainders are constants.
    const auto address = [&](int i) {
      const unsigned start = origin.col, step = Tile::step_to(i).col;
      const unsigned col = Cols % Period == 0   ? step % Period
                           : Period % Cols == 0 ? start % Period + step
                                                : (start + step) % Period;
      return lines[i / 2 % 2] + lane() % 4 * 2 + col;
    };
    const auto exists = [&](int i) { return IsShared || lines[i / 2 % 2] != nullptr; };
    Tile tile{Uninitialized{}};
    auto& words = Registers::of(tile);
    if (is_aligned(lines[0], sizeof(Two)) && is_aligned(lines[1], sizeof(Two))) {
      fill_by_pairs<Tile>(
          words, [&](int i) { return exists(i) ? arch::load_global(reinterpret_cast<const Two*>(address(i))) : 0; });
    } else {
      const auto one = [&](int i, int next) -> Two {
        return arch::load_global(reinterpret_cast<const One*>(address(i) + next));
      };
      fill_by_pairs<Tile>(words, [&](int i) { return exists(i) ? one(i, 0) | one(i, 1) << 8 * sizeof(T) : 0; });
    }
    return tile;
  }

  // All tiles of a row read the same lines, so the first column of tiles brings them into L2 for the others.
  template <bool Transposed>
  static TILEGEMM_DEVICE void prefetch(const Input& input, Position origin, Coord end) {
    constexpr int per_request = 128 / sizeof(T);
    if (origin.col > 0) return;
    TILEGEMM_NO_UNROLL
    for (int row = origin.row + lane(); row < (IsShared ? origin.row + 1 : end.row); row += warp_size)
      if (const T* const line = line_of(input.rows, IsShared ? 0 : row))
        for (int col = 0; col < Period; col += per_request) arch::prefetch_global(line + col);
  }

  template <int Cols>
  static TILEGEMM_DEVICE float get(const RegisterTile<T, slab_rows, Cols>& fetched, int index) {
    const int i = IsShared ? index & ~2 : index;
    if constexpr (Float16<T>) return widen_half<T>(Registers::of(fetched)[0][i / 2], i % 2);
    else return fetched.get(i);
  }
};

template <class Rows>
concept RepeatableRows =
    Storable<Rows> && !has_many<Rows> && Rows::order == Order::row_major && TraitsOf<Rows>::facts.has_whole_lines &&
    (Float16<typename Rows::Element> || std::is_same_v<typename Rows::Element, float>);

template <int Cols>
TILEGEMM_HOST_DEVICE constexpr bool is_segment_width() {
  constexpr bool is_width = Cols >= 16 && Cols <= 256 && Cols % 16 == 0;
  static_assert(is_width, "tilegemm: a segment is a multiple of 16 columns, up to 256");
  return is_width;
}

template <int Cols, bool IsShared, class Rows>
TILEGEMM_HOST_DEVICE constexpr auto repeat([[maybe_unused]] const Rows& rows) {
  constexpr bool is_width = is_segment_width<Cols>();
  static_assert(RepeatableRows<Rows>,
                "tilegemm: tg::repeated takes a pointer, a row-major view or the rows that an index picks of one, of "
                "__half, __nv_bfloat16 or float");
  if constexpr (is_width && RepeatableRows<Rows>) return Repeated<Cols, ReadOnly<Rows>, IsShared>{rows};
  else return Scalar(0);
}

}  // namespace detail

/// Makes an input for an epilogue that is one segment wide: column c of D gets the value of column c % Cols. Host and
/// device code may call it.
/// @tparam Cols The width of a segment: a multiple of 16, up to 256. N must be a whole number of them.
/// @param values A device pointer to Cols values, which all rows share. Or a row-major M x Cols matrix: a view, or the
///   rows that an index picks of one, where an index outside it gives zeros. They are __half, __nv_bfloat16 or float.
template <int Cols, class Source>
TILEGEMM_HOST_DEVICE constexpr auto repeated(Source values) {
  if constexpr (std::is_pointer_v<Source>) return detail::repeat<Cols, true>(row_major(values, 1, Cols));
  else return detail::repeat<Cols, false>(values);
}

}  // namespace tilegemm
