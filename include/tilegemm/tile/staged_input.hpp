// A warpgroup's part of a matrix that an epilogue reads, which has come through the ring behind the operands.
#pragma once

#include <tilegemm/arch/thread.hpp>
#include <tilegemm/tile/stage.hpp>

namespace tilegemm {
namespace detail {

// What one warpgroup's rows of an input take of a stage. Rows are loaded in whole panels of 128 bytes.
template <class V, int Rows, int Cols>
using InputTile = SharedTile<std::remove_const_t<typename V::Element>, Rows,
                             V::order == Order::row_major ? round_up(Cols, 64) : Cols, V::order>;

// A place in such a tile.
template <class Tile>
struct InputPlace {
  std::uint32_t address = 0;  // The tile's, or 0 if the input was not staged.
  Coord at = {};

  TILEGEMM_DEVICE InputPlace operator+(Coord step) const { return {address, at + step}; }

  template <int Rows, int Cols>
  TILEGEMM_DEVICE RegisterTile<typename Tile::Element, Rows, Cols> load() const {
    RegisterTile<typename Tile::Element, Rows, Cols> tile{Uninitialized{}};
    auto& words = Registers::of(tile);
    // Hoisted out of the loop over tiles, the offsets would hold registers throughout the mainloop.
    const unsigned lane = arch::unhoisted(detail::lane());
    TILEGEMM_UNROLL
    for (int i = 0; i < Rows / slab_rows * ceil_div(Cols, 16); ++i) {
      const int slab = i / ceil_div(Cols, 16), first = i % ceil_div(Cols, 16) * 16;
      const bool has_sixteen = first + 16 <= Cols;
      const unsigned row = at.row + slab * slab_rows + warp_in_warpgroup() * warp_rows + (lane & 8);
      const unsigned col = at.col + first + (has_sixteen ? lane / 16 * 8 : 0);
      const uint4 four = arch::ldmatrix < Tile::order ==
                         Order::col_major > (address + Tile::offset(outer_of(Tile::order, row, col) + lane % 8,
                                                                    2 * inner_of(Tile::order, row, col)));
      words[slab][first / 4] = four.x, words[slab][first / 4 + 1] = four.y;
      if (has_sixteen) words[slab][first / 4 + 2] = four.z, words[slab][first / 4 + 3] = four.w;
    }
    return tile;
  }
};

// Passes over the stages of later warpgroups when it is destroyed.
template <class Ring>
struct StagesToPass {
  Ring* ring = nullptr;
  int count = 0;

  TILEGEMM_DEVICE ~StagesToPass() {
    for (; count > 0; --count) static_cast<void>(ring->acquire());
  }
};

}  // namespace detail

/// A warpgroup's rows of an input matrix in shared memory, as Multiplier::acquire_input() returns them. They hold a
/// stage of the ring until this is destroyed, which all of the warpgroup's threads do together, before their next
/// multiply().
/// @tparam Ring, Tile The Pipeline sets them.
template <class Ring, class Tile>
class [[nodiscard]] StagedInput {
 public:
  // Holds nothing.
  TILEGEMM_DEVICE StagedInput() : stage_(detail::StageAccess::none<Stage<Ring>>()) {}
  // Holds the stage that the input was loaded into. After releasing it, it passes over `later` more of the ring's.
  TILEGEMM_DEVICE StagedInput(Stage<Ring> stage, Ring& ring, int later)
      : later_{&ring, later}, stage_(std::move(stage)) {}

  /// Releases the stage. TMA may refill it next, which needs a proxy fence after the reads.
  TILEGEMM_DEVICE ~StagedInput() { detail::arch::fence_proxy_async(); }

  /// Copies a part into registers, laid out like a product. All threads of the warpgroup call it together.
  /// @tparam Rows, Cols The part's size, in multiples of 64 and 8.
  /// @param at Where it starts within the warpgroup's product, in the same multiples.
  template <int Rows, int Cols>
  TILEGEMM_DEVICE auto load(Coord at = {}, detail::arch::Site = {}) const {
    static_assert(Rows <= Tile::rows && Cols <= Tile::cols,
                  "tilegemm: this is more than the warpgroup's part of a tile");
    detail::arch::expect(at.row >= 0 && at.col >= 0 && at.row + Rows <= Tile::rows && at.col + Cols <= Tile::cols,
                         "loads from outside its part of a staged input");
    return (place() + at).template load<Rows, Cols>();
  }

  // Where the warpgroup's part starts.
  TILEGEMM_DEVICE detail::InputPlace<Tile> place() const { return {detail::StageAccess::place<0>(stage_).address}; }

 private:
  detail::StagesToPass<Ring> later_;
  Stage<Ring> stage_;
};

}  // namespace tilegemm
