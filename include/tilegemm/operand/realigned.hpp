// The role of wgmma's A under tg::Realign. Its tile holds the lines as they lie, and each thread picks its own elements
// out of them. That takes three instructions for two elements, which is little beside the time that memory takes.
#pragma once

#include <tilegemm/copy/unaligned_tile.hpp>
#include <tilegemm/core/descriptors.hpp>
#include <tilegemm/mma/register_a.hpp>
#include <tilegemm/operand/view.hpp>

namespace tilegemm::detail {

// RegisterA's Transform.
struct PickElements {
  static constexpr int depth = 0, parts = 1, registers = 16;
  static constexpr bool has_factor = false;

  template <class Ring>
  static TILEGEMM_DEVICE auto load(const Stage<Ring>& stage, int /*part*/, int /*depth_left*/) {
    using From = typename Ring::template Tile<a_tile>;
    using Tile = RegisterTile<typename From::Element, SumsOf<Ring>::rows, From::cols>;
    const std::uint32_t base = StageAccess::place<a_tile>(stage).address;
    // A thread's other elements lie a multiple of 8 lines from one of its first two.
    const auto address_of = [&](int i) {
      const Coord at = Tile::coord(i) + Coord{StageAccess::warpgroup(stage) * Tile::rows, 0};
      return base + From::offset(at) +
             arch::load_shared<std::uint32_t>(base + From::misalignment_offset(outer_of(From::order, at.row, at.col)));
    };
    const std::uint32_t low = address_of(0), high = address_of(1);
    Tile tile{Uninitialized{}};
    auto& pairs = Registers::of(tile);
    TILEGEMM_UNROLL
    for (int i = 0; i < Tile::size; i += 2) {
      const std::uint32_t step = From::offset(Tile::step_to(i));
      pairs[i / (Tile::cols / 2)][i % (Tile::cols / 2) / 2] = __byte_perm(
          arch::load_shared<std::uint16_t>(low + step), arch::load_shared<std::uint16_t>(high + step), 0x5410);
    }
    return tile;
  }

  template <class Ring>
  static TILEGEMM_DEVICE void clear_from(const Stage<Ring>& /*stage*/, int /*end*/) {}
};

template <class A>
struct Realigned {};

template <class A>
struct OperandTraits<Realigned<A>> : TraitsOf<A> {
  static constexpr OperandFacts facts = TraitsOf<A>::facts.with(&OperandFacts::is_realigned, true);

  template <int Rows, int Cols>
  using Tile = UnalignedTile<typename A::Element, Rows, Cols, A::order>;
  using Mma = RegisterA<PickElements>;
};

template <class A>
inline constexpr bool is_realignable = false;
template <class T, Order StorageOrder>
inline constexpr bool is_realignable<View<T, StorageOrder>> = Float16<std::remove_const_t<T>>;
template <class V>
inline constexpr bool is_realignable<Batch<V>> = is_realignable<V>;

// `A` may already be in another role, which it then keeps.
template <class C, class A>
using RealignedIfAsked =
    std::conditional_t<std::is_same_v<Find<C, CpAsync>, Realign> && is_realignable<std::remove_cv_t<A>>, Realigned<A>,
                       A>;

}  // namespace tilegemm::detail
