// From the accumulator's layout of 8-bit elements to the one in which the tensor core reads its A.
#pragma once

#include <tilegemm/tile/register_tile.hpp>

namespace tilegemm::detail {

// For each 16 columns, a thread holds two words. They enter with two columns of both its rows each, from the left 8
// and from the right 8. They leave with four neighbouring columns each, of the upper row and of the lower one.
template <class Tile>
TILEGEMM_DEVICE void arrange_as_operand(Tile& tile) {
  auto& words = Registers::of(tile);
  const bool is_odd = lane() % 2 == 1, takes_right = lane() % 4 >= 2;
  const int first_sender = lane() / 4 * 4 + lane() % 2 * 2 + takes_right;
  TILEGEMM_UNROLL
  for (int i = 0; i < Tile::size / 8; ++i) {
    std::uint32_t* const pair = &words[i / (Tile::cols / 16)][i % (Tile::cols / 16) * 2];
    const std::uint32_t first = __shfl_sync(~0U, is_odd ? pair[1] : pair[0], first_sender);
    const std::uint32_t second = __shfl_sync(~0U, is_odd ? pair[0] : pair[1], first_sender ^ 1);
    pair[0] = __byte_perm(first, second, takes_right ? 0x1054 : 0x5410);
    pair[1] = __byte_perm(first, second, takes_right ? 0x3276 : 0x7632);
  }
}

}  // namespace tilegemm::detail
