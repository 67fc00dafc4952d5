// One value for each row of a register tile, for reductions along rows.
#pragma once

#include <cstdint>
#include <cstring>
#include <type_traits>

#include <tilegemm/tile/register_tile.hpp>

namespace tilegemm {

template <int Rows, int Cols>
struct Product;

// Four threads share each row, and each holds a value for its own part of it until merge().
template <class T, int Rows>
class RowValues {
  static_assert(std::is_trivially_copyable_v<T>,
                "tilegemm: a row's value moves between threads, so it must be trivially copyable");

 public:
  TILEGEMM_DEVICE explicit RowValues(T start = {}) {
    TILEGEMM_UNROLL
    for (int i = 0; i < size; ++i) values_[i] = start;
  }

  // Combines the four parts of each row with merge(T, T), in a fixed order. All four threads get the result.
  template <class Merge>
  TILEGEMM_DEVICE void merge(Merge&& merge, detail::arch::Site = {}) {
    TILEGEMM_UNROLL
    for (int i = 0; i < size; ++i) {
      TILEGEMM_UNROLL
      for (int distance = 1; distance <= 2; distance *= 2) {
        const T mine = values_[i], theirs = exchange(mine, distance);
        const bool first = (detail::lane() & distance) == 0;
        values_[i] = merge(first ? mine : theirs, first ? theirs : mine);
      }
    }
  }

  // Calls visit(row, T) once for each row of the product that was folded in, from one of its four threads.
  template <class Visit>
  TILEGEMM_DEVICE void for_each(Visit&& visit) const {
    TILEGEMM_UNROLL
    for (int i = 0; i < size; ++i) {
      const int row = first_row_ + Accumulator<Rows, 8>::coord(2 * i).row;
      if (detail::lane() % 4 == 0 && row < end_row_) visit(row, values_[i]);
    }
  }

 private:
  template <int, int>
  friend struct Product;
  static constexpr int size = Rows / 32;

  static TILEGEMM_DEVICE T exchange(T value, int distance) {
    constexpr int count = ceil_div<int>(sizeof(T), 4);
    std::uint32_t words[count]{};
    memcpy(words, &value, sizeof(T));
    TILEGEMM_UNROLL
    for (int i = 0; i < count; ++i) words[i] = __shfl_xor_sync(~0U, words[i], distance);
    memcpy(static_cast<void*>(&value), words, sizeof(T));
    return value;
  }

  T values_[size];
  int first_row_ = 0;
  int end_row_ = 0;
};

}  // namespace tilegemm
