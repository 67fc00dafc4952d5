// A warpgroup's hold on one filled slot of a ring.
#pragma once

#include <tilegemm/arch/audit.hpp>
#include <tilegemm/arch/memory.hpp>
#include <tilegemm/arch/move_check.hpp>
#include <tilegemm/core/std.hpp>
#include <tilegemm/tile/register_tile.hpp>
#include <tilegemm/tile/shared_tile.hpp>

namespace tilegemm {
namespace detail {

// A shared memory location in two forms: a byte address for loads, and a count of 16-byte chunks for wgmma's matrix
// descriptors. With both at hand, each descriptor costs one addition. Deriving it from the address would take long
// enough to leave the tensor core idle between small products.
struct SharedPlace {
  std::uint32_t address;
  std::uint32_t chunk;

  // The mask drops the upper bits of the address, which in a cluster hold the block's rank.
  static TILEGEMM_DEVICE SharedPlace at(std::uint32_t address) { return {address, address >> 4 & 0x3fff}; }

  // `bytes` must be a multiple of 16.
  TILEGEMM_DEVICE SharedPlace moved(std::uint32_t bytes, std::uint32_t times = 1) const {
    return {address + bytes * times, chunk + bytes / 16 * times};
  }
};

struct StageAccess {
  // A stage that holds nothing, and so releases nothing.
  template <class Stage>
  static TILEGEMM_DEVICE Stage none() {
    return Stage();
  }

  // Where tile `Index` starts.
  template <int Index, class Stage>
  static TILEGEMM_DEVICE SharedPlace place(const Stage& stage) {
    stage.move_check_.check();
    return stage.tiles_.moved(Stage::Ring::template tile_offset<Index>);
  }

  // Where this warpgroup's share of that tile's rows starts.
  template <int Index, class Stage>
  static TILEGEMM_DEVICE SharedPlace rows_place(const Stage& stage) {
    using Tile = typename Stage::template Tile<Index>;
    constexpr int rows = Tile::rows / Stage::Ring::warpgroups;
    return place<Index>(stage).moved(Tile::row_offset(rows), stage.warpgroup_);
  }

  template <class Stage>
  static TILEGEMM_DEVICE int warpgroup(const Stage& stage) {
    return stage.warpgroup_;
  }
};

// Loads the four registers of an A operand: this warp's 16 rows of a slab, by the 32 bytes from `col` on.
template <class Tile>
TILEGEMM_DEVICE uint4 load_a_fragment(std::uint32_t rows_address, int slab, int col) {
  const std::uint32_t thread =
      matrix_offset<Tile>(matrix_lane_offset<Tile>(lane()), warp_in_warpgroup() * warp_rows, 0);
  return arch::ldmatrix < Tile::order ==
         Order::col_major > (rows_address + matrix_offset<Tile>(thread, slab * slab_rows, col));
}

// Fills a RegisterTile from the columns of a 16-bit tile that start at `col`.
template <class From, class To>
TILEGEMM_DEVICE To load_a_tile(std::uint32_t rows_address, int col) {
  constexpr int fragments = To::cols / 16;
  To tile{Uninitialized{}};
  auto& words = Registers::of(tile);
  TILEGEMM_UNROLL
  for (int i = 0; i < To::rows / slab_rows * fragments; ++i) {
    const int slab = i / fragments, k = i % fragments;
    const uint4 fragment = load_a_fragment<From>(rows_address, slab, col + 16 * k);
    words[slab][4 * k] = fragment.x;
    words[slab][4 * k + 1] = fragment.y;
    words[slab][4 * k + 2] = fragment.z;
    words[slab][4 * k + 3] = fragment.w;
  }
  return tile;
}

}  // namespace detail

/// A warpgroup's hold on one filled stage of a ring, as Ring::acquire() returns it. The tiles stay valid while this
/// object lives, or the wgmma group that took it; then the stage is released to the producer. Every consumer warpgroup
/// must acquire every stage, and all of a warpgroup's threads must release it together.
/// @tparam Owner The Ring.
template <class Owner>
class [[nodiscard]] Stage {
 public:
  using Ring = Owner;
  static constexpr int tile_count = Ring::tile_count;

  /// The SharedTile type of one of the stage's tiles.
  /// @tparam Index Its position among the ring's tiles.
  template <int Index>
  using Tile = typename Ring::template Tile<Index>;

  /// Takes over the hold.
  /// @param from Must not be used afterwards.
  TILEGEMM_DEVICE Stage(Stage&& from)
      : tiles_(from.tiles_),
        barrier_(from.barrier_),
        warpgroup_(from.warpgroup_),
        held_(from.held_),
        move_check_(std::move(from.move_check_)) {
    from.held_ = false;
  }
  /// Only explains that a stage cannot be copied.
  TILEGEMM_DEVICE Stage(const Stage&) {
    static_assert(detail::never<Ring>, "tilegemm: a stage is released once, so it has one owner; use std::move");
  }
  /// Releases the stage, unless it has been moved from.
  TILEGEMM_DEVICE ~Stage() {
    if (!held_) return;
    detail::arch::note_released(tiles_.address);
    Ring::release(barrier_);
  }

  /// Copies this warpgroup's rows of a tile into a RegisterTile. All threads of the warpgroup call it together.
  /// @tparam Index Which tile. It must have 16-bit elements, a multiple of 64 rows for each warpgroup, and a multiple
  ///   of 16 columns.
  template <int Index = 0>
  TILEGEMM_DEVICE auto load(detail::arch::Site = {}) const {
    using From = Tile<Index>;
    static_assert(
        detail::Float16<typename From::Element> && From::rows % (detail::slab_rows * Ring::warpgroups) == 0 &&
            From::cols % 16 == 0,
        "tilegemm: only a 16-bit tile of 64n rows per warpgroup and 16n columns can be loaded into registers");
    using To = RegisterTile<typename From::Element, From::rows / Ring::warpgroups, From::cols>;
    To tile = detail::load_a_tile<From, To>(detail::StageAccess::rows_place<Index>(*this).address, 0);
    // Releasing the stage orders these reads before other threads' writes, but TMA's writes also need a proxy fence.
    detail::arch::fence_proxy_async();
    return tile;
  }

 private:
  friend Ring;
  friend detail::StageAccess;

  TILEGEMM_DEVICE Stage() : tiles_{}, barrier_(0), warpgroup_(0), held_(false) {}
  TILEGEMM_DEVICE Stage(detail::SharedPlace tiles, std::uint32_t barrier, int warpgroup)
      : tiles_(tiles), barrier_(barrier), warpgroup_(warpgroup) {
    detail::arch::note_acquired(tiles.address, Ring::stage_bytes);
  }

  detail::SharedPlace tiles_;
  std::uint32_t barrier_;
  int warpgroup_;
  bool held_ = true;
  detail::arch::MoveCheck<detail::Owner::stage> move_check_;
};

}  // namespace tilegemm
