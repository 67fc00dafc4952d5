// What a Pipeline loads each kind of operand from and into, and which kinds go together.
#pragma once

#include <tilegemm/kernel/budget.hpp>

namespace tilegemm::detail {

// What a kernel loads an operand from: the operand itself, or with tg::Tma what tg::prepare makes of it.
template <class Operand, class Tile, class Team, SharedAlong Shared, class ClusterShape>
struct SourceFor {
  using type = std::conditional_t<Team::uses_tma && is_mappable<Operand>,
                                  MappedMatrix<Tile, Team::shares_loads ? Shared : SharedAlong::none, ClusterShape,
                                               Shared == SharedAlong::y ? Trim::rows : Trim::cols>,
                                  ReadOnly<Operand>>;
};

template <class Values, int Rows, int Cols, class Tile, class Team, SharedAlong Shared, class ClusterShape>
struct SourceFor<BlockScaled<Values, Rows, Cols>, Tile, Team, Shared, ClusterShape> {
  using type = BlockScaled<typename SourceFor<Values, Tile, Team, Shared, ClusterShape>::type, Rows, Cols>;
};

template <class T, int Group, class Tile, class Team, SharedAlong Shared, class ClusterShape>
struct SourceFor<Int4<T, Group, Order::row_major>, Tile, Team, Shared, ClusterShape> {
  using type = Int4Source<T, Group, Tile::rows>;
};

template <Pairing How, Along Where, class Part, class Tile, class Team, SharedAlong Shared, class ClusterShape>
struct SourceFor<Pair<How, Where, Part>, Tile, Team, Shared, ClusterShape> {
  using type = Pair<How, Where, typename SourceFor<Part, PartTile<How, Where, Tile>, Team, Shared, ClusterShape>::type>;
};

template <class A, int M, int K>
struct TileOfA {
  using type = SharedTile<typename A::Element, M, K, A::order>;
};

template <class T, int Group, int M, int K>
struct TileOfA<Int4<T, Group, Order::row_major>, M, K> {
  using type = Int4Tile<T, Group, M>;
};

template <class A, class B>
constexpr bool blocks_agree() {
  const auto is_side = [](int block) { return block == 1 || block == 128; };
  if constexpr (!is_scaled<A> || !is_scaled<B>) return is_scaled<A> == is_scaled<B>;
  else
    return is_side(A::block_rows) && A::block_cols == promotion_depth && B::block_rows == promotion_depth &&
           is_side(B::block_cols) && (!is_indexed<ValuesOf<A>> || A::block_rows == 1) &&
           (!is_indexed<ValuesOf<B>> || B::block_cols == 1);
}

template <class A, class B>
struct BlocksRule : std::bool_constant<blocks_agree<A, B>()> {
  static_assert(BlocksRule::value,
                "tilegemm: A and B have block scales together; a block is 128 along K, and 1 or 128 the other way, or "
                "1 for indexed rows");
};

}  // namespace tilegemm::detail
