// The pointer to a list of rows, or to the ends of groups.
#pragma once

#include <tilegemm/core/meta.hpp>
#include <tilegemm/matrix/any_view.hpp>

namespace tilegemm::detail {

template <class T>
inline constexpr bool is_wide_index = std::is_same_v<T, long> || std::is_same_v<T, long long>;

// The width of the indices is a value, so that it does not take kernels of its own.
struct IndexPointer {
  const int* words = nullptr;
  bool is_wide = false;  // Each index has two words, the low one first.

  IndexPointer() = default;
  TILEGEMM_HOST_DEVICE constexpr IndexPointer(const int* indices)  // NOLINT(google-explicit-constructor)
      : words(indices) {}
  template <class T>
  TILEGEMM_HOST_DEVICE IndexPointer(const T* indices)  // NOLINT(google-explicit-constructor)
      : words(reinterpret_cast<const int*>(indices)), is_wide(true) {
    static_assert(is_wide_index<T>, "tilegemm: indices and the ends of groups are signed ints of 32 or 64 bits");
  }

  // The memory of the first `count` indices.
  TILEGEMM_HOST_DEVICE AnyView memory(std::int64_t count) const {
    return is_wide ? row_major(words, count, 2) : row_major(words, 1, count);
  }
};

}  // namespace tilegemm::detail
