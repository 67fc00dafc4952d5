// What a kind of operand must provide. Each kind has one header beside this one.
#pragma once

#include <tilegemm/copy/tma_operand.hpp>
#include <tilegemm/operand/description.hpp>

namespace tilegemm::detail {

// Specialized for each type that a call or a Pipeline takes, and for each source: the form in which a kernel holds such
// an operand. A specialization derives from OperandDefaults, and adds
//   facts                    its OperandFacts
//   describe(operand)        its OperandDesc, if a call can take it
//   bind(source, desc)       the reverse, for a source, except for the tensor maps
// Its tiles are filled by an overload of load_tile(), and by a specialization of TmaIssuer if TMA does the work.
template <class X>
struct OperandTraits {};

template <class X>
using TraitsOf = OperandTraits<std::remove_cvref_t<X>>;

template <class X>
concept OperandKind = requires { OperandFacts{TraitsOf<X>::facts}; };

template <class X>
concept Describable = requires(const X& operand) { TraitsOf<X>::describe(operand); };

// What a result can be stored to. Such a kind overloads store_within() and line_of().
template <class D>
concept Storable = TraitsOf<D>::is_output && OutputElement<typename D::Element>;

// A copy, since device code cannot refer to a constant of class type.
template <class X>
TILEGEMM_HOST_DEVICE constexpr OperandFacts facts_of() {
  constexpr OperandFacts facts = TraitsOf<X>::facts;
  return facts;
}

template <Describable X>
TILEGEMM_HOST_DEVICE OperandDesc describe(const X& operand) {
  return TraitsOf<X>::describe(operand);
}

// The rows and columns that the product sees.
template <class X>
TILEGEMM_HOST_DEVICE constexpr Coord size_of(const X& operand) {
  return TraitsOf<X>::size(operand);
}

// How a Pipeline loads one of its operands.
template <bool UsesTma, MulticastAlong Along, class ClusterShape, Trim Side, int MinCols>
struct Loading {
  template <class Tile, class Operand>
  using Source = std::conditional_t<UsesTma, TmaOperand<Tile, Along, ClusterShape, Side, MinCols>, ReadOnly<Operand>>;
};

// A side tile has a float for each 128 of K and each run of rows, or columns, that share one.
inline constexpr int side_depth = 128;

// The longest run that shares a float in every tile on the grid of tiles.
TILEGEMM_HOST_DEVICE constexpr int side_run(int extent, int block) {
  return larger(smaller(extent & -extent, block), 1);
}

TILEGEMM_HOST_DEVICE constexpr int side_tile_bytes(int extent, int block, int depth, int layers) {
  return block == 0 ? 0 : round_up(extent / side_run(extent / layers, block) * (depth / side_depth) * 4, 1024);
}

// The side tile of an operand that has none.
struct NoTile {
  static constexpr int footprint = 0;
};

template <int Threads>
TILEGEMM_DEVICE void load_tile(Destination<NoTile, Threads> /*to*/, Nothing /*source*/, Position /*origin*/) {}

// Below, `Side` is Axis::row for an A and Axis::col for a B: the axis that is not K.
template <class X>
struct OperandDefaults {
  static constexpr bool is_output = false, is_writable = false;
  using Values = X;  // The operand without its side matrix.

  template <int Rows, int Cols>
  using Tile = SharedTile<typename X::Element, Rows, Cols, X::order>;
  template <Axis Side, int Extent, int Depth>
  using SideTile = NoTile;
  template <class Tile, class Loading>
  using Source = ReadOnly<X>;
  // The way that it must be multiplied, or void if any will do.
  using Mma = void;

  // Each is false after a static_assert if this operand is misplaced as A or B, or cannot go with the other one.
  template <class A, class B>
  using CallRule = std::true_type;
  template <class A, class B>
  using PipelineRule = std::true_type;

  // Whether an Operand can be bound to this source.
  template <class Operand>
  static constexpr bool can_hold = std::is_same_v<X, ReadOnly<Operand>>;

  // How many TmaOperands a source has. One that has any gives them out by tma_operand(source, which).
  static constexpr int tma_operands = 0;

  static TILEGEMM_HOST_DEVICE constexpr Coord size(const X& operand) {
    return {static_cast<int>(operand.rows), static_cast<int>(operand.cols)};
  }

  // What the two tiles of a stage are loaded from.
  static TILEGEMM_DEVICE const X& values(const X& source) { return source; }
  static TILEGEMM_DEVICE Nothing side(const X& /*source*/) { return {}; }

  // The Mma for the tile of an A at `origin`. Most need to know nothing of either.
  template <class StepMma>
  static TILEGEMM_DEVICE StepMma make_mma(const X& /*a*/, Position /*origin*/) {
    return {};
  }

  // How many steps of `Depth` cover the K of an A.
  template <int Depth>
  static TILEGEMM_DEVICE int steps(const X& a) {
    return ceil_div(size_of(a).col, Depth);
  }

  // How many of a B's `Cols` tile columns count. The launch may choose from `min_width` on, unless that is 0.
  static constexpr int min_width = 0;
  template <int Cols>
  static TILEGEMM_DEVICE int width(const X& /*b*/) {
    return Cols;
  }

  // The part of K that a work tile sums over, where its steps alone do not say that.
  template <Axis Side, class WorkTile>
  static TILEGEMM_DEVICE const X& cut_k(const X& source, const WorkTile& /*work*/) {
    return source;
  }

  // The first element that counts.
  static TILEGEMM_DEVICE Coord start(const X& /*source*/) { return {}; }

  // Which row or column of memory stands for that of the product, or -1 if none does.
  static TILEGEMM_DEVICE int stored_at(const X& /*source*/, int which) { return which; }

  // Tells the emulator of a tile's origin, which some kinds restrict.
  template <Axis Side, int Extent>
  static TILEGEMM_DEVICE void audit(int /*origin*/) {}
};

}  // namespace tilegemm::detail
