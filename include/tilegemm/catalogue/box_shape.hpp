// What the host must know of a source's or a target's tile, to encode its tensor maps. It is a value, so that one
// function serves every tile, and also a kernel that is compiled at run time.
#pragma once

#include <tilegemm/epilogue/staged_store.hpp>

namespace tilegemm::detail {

struct BoxShape {
  int lines = 0, bytes = 0;
  bool trims_lines = false;
  MulticastAlong along = MulticastAlong::none;
};

template <class Tile, MulticastAlong Along, class ClusterShape, Trim Side, int MinCols>
constexpr BoxShape box_shape_of(const TmaOperand<Tile, Along, ClusterShape, Side, MinCols>* /*type*/) {
  using Source = TmaOperand<Tile, Along, ClusterShape, Side, MinCols>;
  return {Source::box_lines, Tile::panel_width, Source::trims_lines, Along};
}

// It is empty for a source that threads load.
template <class X>
constexpr BoxShape box_shape_of() {
  if constexpr (requires { typename X::Piece; }) return {X::Piece::lines, X::Piece::panel_width};
  else if constexpr (TraitsOf<X>::tma_operands == 0) return {};
  else return box_shape_of(static_cast<decltype(&TraitsOf<X>::tma_operand(std::declval<X&>(), 0))>(nullptr));
}

}  // namespace tilegemm::detail
