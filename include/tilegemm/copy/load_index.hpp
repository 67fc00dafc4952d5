// Reads an index of either width.
#pragma once

#include <tilegemm/arch/memory.hpp>
#include <tilegemm/matrix/index_pointer.hpp>

namespace tilegemm::detail {

// A 64-bit index saturates to int's range, so it cannot wrap around to a valid row.
TILEGEMM_DEVICE int load_index(IndexPointer list, std::int64_t which) {
  const int* const words = list.words + (which << list.is_wide);
  const int low = arch::load_global(words), high = list.is_wide ? arch::load_global(words + 1) : 0;
  return !list.is_wide || high == low >> 31 ? low : INT_MAX ^ high >> 31;
}

}  // namespace tilegemm::detail
