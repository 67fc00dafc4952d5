// Between the accumulator's layout of 16-bit elements, and one that suits 16-byte loads and stores.
#pragma once

#include <tilegemm/tile/register_tile.hpp>

namespace tilegemm::detail {

// A 4x4 transpose of words among the four lanes of a row. Each lane enters with 8 consecutive elements, and leaves with
// the pair that the accumulator layout gives it from each lane's 8. It is its own inverse.
TILEGEMM_DEVICE uint4 deal_pairs(uint4 words) {
  const auto trade = [](std::uint32_t& low, std::uint32_t& high, int distance) {
    const bool upper = (lane() & distance) != 0;
    const std::uint32_t theirs = __shfl_xor_sync(~0U, upper ? low : high, distance);
    low = upper ? theirs : low;
    high = upper ? high : theirs;
  };
  trade(words.x, words.y, 1), trade(words.z, words.w, 1);
  trade(words.x, words.z, 2), trade(words.y, words.w, 2);
  return words;
}

}  // namespace tilegemm::detail
