// A piece of a matrix spread over the registers of one warpgroup, in wgmma's layout.
#pragma once

#include <tilegemm/arch/inlining.hpp>
#include <tilegemm/arch/move_check.hpp>
#include <tilegemm/core/meta.hpp>
#include <tilegemm/core/numeric.hpp>
#include <tilegemm/core/std.hpp>
#include <tilegemm/core/view.hpp>

namespace tilegemm {
namespace detail {

inline constexpr int warp_size = 32;
inline constexpr int warpgroup_size = 128;
inline constexpr int slab_rows = 64;  // A slab is the rows of one wgmma.
inline constexpr int warp_rows = 16;  // The rows of a slab that one warp holds.

TILEGEMM_DEVICE int lane() { return static_cast<int>(threadIdx.x % warp_size); }
TILEGEMM_DEVICE int warp_in_warpgroup() { return static_cast<int>(threadIdx.x / warp_size % 4); }

struct Uninitialized {};

// Calls function(at, arguments...), or function(arguments...) if it takes no coordinate.
template <class Function, class Where, class... Arguments>
TILEGEMM_DEVICE auto call_at(Function&& function, [[maybe_unused]] Where at, Arguments... arguments) {
  if constexpr (requires { function(at, arguments...); }) return function(at, arguments...);
  else return function(arguments...);
}

template <class Function, class... Arguments>
concept ReturnsValue = requires(Function& function, Arguments... arguments) {
  requires !std::is_void_v<decltype(function(arguments...))>;
};

// Like call_at(), but checks that the function returns a replacement for `value`.
template <class Map, class T, class... Others>
TILEGEMM_DEVICE auto mapped_at([[maybe_unused]] Map& map, [[maybe_unused]] Coord at, T value,
                               [[maybe_unused]] Others... others) {
  constexpr bool has_result = ReturnsValue<Map, Coord, T, Others...> || ReturnsValue<Map, T, Others...>;
  static_assert(has_result,
                "tilegemm: the function of transform() takes a tg::Coord if it likes, then the element, then one "
                "argument for each other tile; it returns the new element, and cannot change it in place");
  if constexpr (has_result) return detail::call_at(map, at, value, others...);
  else return value;
}

template <class Fold, class State, class T>
TILEGEMM_DEVICE State fold_at(Fold& fold, State so_far, [[maybe_unused]] Coord at, T value) {
  if constexpr (requires { fold(so_far, at, value); }) return fold(so_far, at, value);
  else return fold(so_far, value);
}

// All access to a tile's raw registers goes through here, so that a use after a move can be detected.
struct Registers {
  template <class Tile>
  static TILEGEMM_DEVICE auto& of(Tile& tile) {
    tile.move_check_.check();
    return tile.words_;
  }
  template <class Tile>
  static TILEGEMM_DEVICE void lend(Tile& tile) {
    tile.move_check_.lend();
  }
};

}  // namespace detail

template <class T, int Rows>
class RowValues;

/// A matrix tile in the registers of one warpgroup, in wgmma's accumulator layout. Each member works on the calling
/// thread's own elements and needs no synchronization.
///
/// It is move-only and never gives out a reference to an element, so nothing can reach a tile that a wgmma has taken.
/// @tparam T The element type. A tile of 16-bit or 8-bit elements can be an A operand.
/// @tparam Rows A multiple of 64.
/// @tparam Cols A multiple of 8.
template <OutputElement T, int Rows, int Cols>
class RegisterTile {
  static_assert(Rows > 0 && Rows % 64 == 0 && Cols > 0 && Cols % 8 == 0,
                "tilegemm: a register tile's rows must be a multiple of 64 and its columns a multiple of 8");

 public:
  using Element = T;
  static constexpr int rows = Rows, cols = Cols;
  /// How many elements each thread holds.
  static constexpr int size = Rows * Cols / detail::warpgroup_size;

  /// Makes a tile of zeros.
  TILEGEMM_DEVICE RegisterTile() {
    each_word([&](int slab, int word) { words_[slab][word] = 0; });
  }
  /// Leaves the elements uninitialized, for the library's own use.
  TILEGEMM_DEVICE explicit RegisterTile(detail::Uninitialized) {}

  RegisterTile(RegisterTile&&) = default;
  RegisterTile& operator=(RegisterTile&&) = default;
  /// Only explains that a tile cannot be copied implicitly.
  TILEGEMM_DEVICE RegisterTile(const RegisterTile&) {
    static_assert(detail::never<T>, "tilegemm: a register tile has one owner; pass it with std::move, or clone() it");
  }

  /// Where one of this thread's elements lies in the tile.
  /// @param index From 0 to `size - 1`.
  static TILEGEMM_DEVICE Coord coord(int index) {
    const Coord thread{detail::warp_in_warpgroup() * detail::warp_rows + detail::lane() / 4, detail::lane() % 4 * 2};
    return thread + step_to(index);
  }

  /// The offset from a thread's first element to another of its elements, which is the same in every thread.
  /// @param index From 0 to `size - 1`.
  static TILEGEMM_DEVICE constexpr Coord step_to(int index) {
    const int slab = index / slab_size, i = index % slab_size;
    return {slab * detail::slab_rows + i / 2 % 2 * 8, i / 4 * 8 + i % 2};
  }

  /// Reads one of this thread's elements.
  /// @param index From 0 to `size - 1`. Unless it is a constant after unrolling, the tile moves to local memory.
  TILEGEMM_DEVICE T get(int index, detail::arch::Site = {}) const {
    const Word word = detail::Registers::of(*this)[index / slab_size][index % slab_size / per_word];
    if constexpr (per_word == 1) return word;
    else return detail::element_of<T>(word, index % per_word);
  }

  /// Writes one of this thread's elements.
  /// @param index From 0 to `size - 1`. Unless it is a constant after unrolling, the tile moves to local memory.
  /// @param value The new element.
  TILEGEMM_DEVICE void set(int index, T value, detail::arch::Site = {}) {
    Word& word = detail::Registers::of(*this)[index / slab_size][index % slab_size / per_word];
    if constexpr (per_word == 1) {
      word = value;
    } else {
      constexpr int bits = 8 * sizeof(T);
      const int shift = index % per_word * bits;
      word = (word & ~(((1U << bits) - 1) << shift)) | Word{detail::reinterpret_bits<detail::Bits<sizeof(T)>>(value)}
                                                           << shift;
    }
  }

  /// Visits each of this thread's elements.
  /// @param visit Called as `visit(Coord, T)` with the place in the tile, or as `visit(T)`.
  template <class Visit>
  TILEGEMM_DEVICE void for_each(Visit&& visit, detail::arch::Site = {}) const {
    for_each_index([&](int i) TILEGEMM_INLINE { detail::call_at(visit, coord(i), get(i)); });
  }

  /// Replaces each of this thread's elements.
  /// @param map Called as `map(Coord, T, values of the others...)`, or without the Coord; returns the new element.
  /// @param others Register tiles of this shape, or RowValues. Each supplies its value at the same place.
  template <class Map, class... Others>
  TILEGEMM_DEVICE void transform(Map&& map, const Others&... others) {
    for_each_index([&](int i)
                       TILEGEMM_INLINE { set(i, detail::mapped_at(map, coord(i), get(i), beside(others, i)...)); });
  }

  /// Folds this thread's elements into a value for each row, from left to right. RowValues::merge() then combines the
  /// four threads of a row.
  /// @param rows The values so far, which are updated.
  /// @param fold Called as `fold(U, Coord, T)` or `fold(U, T)`; returns the row's new value.
  template <class U, class Fold>
  TILEGEMM_DEVICE void fold_rows(RowValues<U, Rows>& rows, Fold&& fold, detail::arch::Site = {}) const {
    for_each_index([&](int i) TILEGEMM_INLINE {
      rows.values_[own_row(i)] = detail::fold_at(fold, rows.values_[own_row(i)], coord(i), get(i));
    });
  }

  /// Returns a copy with another element type, rounded as by from_float().
  /// @tparam U The new type. An accumulator converted to a 16-bit or 8-bit type can be an A operand.
  template <OutputElement U>
  TILEGEMM_DEVICE RegisterTile<U, Rows, Cols> convert(detail::arch::Site = {}) const {
    RegisterTile<U, Rows, Cols> result{detail::Uninitialized{}};
    auto& words = detail::Registers::of(result);
    TILEGEMM_UNROLL
    for (int i = 0; i < size; i += 2) {
      const int slab = i / slab_size, first = i % slab_size;
      if constexpr (sizeof(U) == 4) {
        words[slab][first] = detail::convert_element<U>(get(i));
        words[slab][first + 1] = detail::convert_element<U>(get(i + 1));
      } else {
        const std::uint32_t pair = detail::pack_pair<U>(get(i), get(i + 1));
        auto& word = words[slab][first * sizeof(U) / 4];
        word = first * sizeof(U) % 4 == 0 ? pair : word | pair << 16;
      }
    }
    return result;
  }

  /// Returns a copy, which takes as many registers again.
  TILEGEMM_DEVICE RegisterTile clone(detail::arch::Site = {}) const {
    RegisterTile result{detail::Uninitialized{}};
    const auto& words = detail::Registers::of(*this);
    each_word([&](int slab, int word) { result.words_[slab][word] = words[slab][word]; });
    return result;
  }

 private:
  friend detail::Registers;
  using Word = std::conditional_t<sizeof(T) == 4, T, std::uint32_t>;
  static constexpr int slabs = Rows / detail::slab_rows;
  static constexpr int slab_size = size / slabs;
  static constexpr int per_word = sizeof(Word) / sizeof(T);

  // Returns which of this thread's rows holds the element.
  static TILEGEMM_DEVICE int own_row(int index) { return index / slab_size * 2 + index / 2 % 2; }

  template <class U>
  static TILEGEMM_DEVICE U beside(const RegisterTile<U, Rows, Cols>& tile, int index) {
    return tile.get(index);
  }
  template <class U>
  static TILEGEMM_DEVICE U beside(const RowValues<U, Rows>& rows, int index) {
    return rows.values_[own_row(index)];
  }

  // Calls body(i) for each element. It is inlined late because the body calls user code, which may be of any length.
  template <class Body>
  static TILEGEMM_DEVICE void for_each_index(const Body& body) {
    detail::arch::inline_late([&]() TILEGEMM_INLINE {
      TILEGEMM_UNROLL
      for (int i = 0; i < size; ++i) body(i);
    });
  }

  // Loops by index, because a range-for can send the whole array to local memory.
  template <class Body>
  static TILEGEMM_DEVICE void each_word(const Body& body) {
    TILEGEMM_UNROLL
    for (int i = 0; i < size / per_word; ++i) body(i / (slab_size / per_word), i % (slab_size / per_word));
  }

  Word words_[slabs][slab_size / per_word];
  detail::arch::MoveCheck<detail::Owner::register_tile> move_check_;
};

/// The register tile that a product adds to.
/// @tparam Rows A multiple of 64.
/// @tparam Cols A multiple of 8.
/// @tparam Sum float, or int for a product of integers.
template <int Rows, int Cols, class Sum = float>
using Accumulator = RegisterTile<Sum, Rows, Cols>;

namespace detail {

template <class T>
inline constexpr bool is_register_tile = false;

template <class T, int Rows, int Cols>
inline constexpr bool is_register_tile<RegisterTile<T, Rows, Cols>> = true;

// Reinterprets each thread's elements, in order, as an accumulator of another shape.
template <class To, class From>
TILEGEMM_DEVICE To reshaped(From from) {
  if constexpr (std::is_same_v<To, From>) {
    return from;
  } else {
    To to{Uninitialized{}};
    TILEGEMM_UNROLL
    for (int i = 0; i < To::size; ++i) to.set(i, from.get(i));
    return to;
  }
}

}  // namespace detail
}  // namespace tilegemm
