// A Pair, as an operand. Gated weights fill the two halves of one tile, so that one wgmma makes both products. Joined
// matrices each fill whole tiles, and the second starts on a whole step of K.
#pragma once

#include <tilegemm/matrix/pair.hpp>
#include <tilegemm/operand/view.hpp>

namespace tilegemm::detail {

// Half of a tile as its loaders see it: fewer lines or fewer panels, laid out as in the whole.
template <class Tile, Axis Next>
struct HalfTile : Tile {
  static constexpr bool halves_lines = (Next == Axis::row) == (Tile::order == Order::row_major);
  static_assert(halves_lines ? Tile::lines % 16 == 0 : Tile::panels % 2 == 0,
                "tilegemm: with gated weights the tile's N must be a multiple of 16, or of 128 if they are row-major");

  static constexpr int lines = halves_lines ? Tile::lines / 2 : Tile::lines;
  static constexpr int panels = halves_lines ? Tile::panels : Tile::panels / 2;
  static constexpr int bytes = Tile::bytes / 2;
  static constexpr int second = halves_lines ? lines * Tile::panel_width : panels * Tile::panel_bytes;
};

// What each matrix of a pair fills.
template <Pairing How, Axis Next, class Tile>
using PartTile = std::conditional_t<How == Pairing::gated, HalfTile<Tile, Next>, Tile>;

// How far a tile's origin moves back in the second of a joined pair, which starts on a whole step.
template <class Tile, Axis Next, class Part>
TILEGEMM_DEVICE Coord seam_of(const Pair<Pairing::joined, Next, Part>& pair) {
  const Coord first = size_of(pair.first);
  return Next == Axis::col ? Coord{0, -round_up(first.col, Tile::cols)} : Coord{-round_up(first.row, Tile::rows), 0};
}

template <bool IsInPlace>
struct PairCallRule : std::bool_constant<IsInPlace> {
  static_assert(IsInPlace,
                "tilegemm: tg::gated takes the place of B; tg::side_by_side for A and tg::stacked for B go together");
};

template <bool AreBothJoined>
struct PairPipelineRule : std::bool_constant<AreBothJoined> {
  static_assert(AreBothJoined, "tilegemm: tg::side_by_side for A and tg::stacked for B go together");
};

template <class A, class B>
inline constexpr bool are_pairs_in_place = false;

template <class A, class Part>
inline constexpr bool are_pairs_in_place<A, Pair<Pairing::gated, Axis::col, Part>> = !is_pair<A>;

template <class PartA, class PartB>
inline constexpr bool
    are_pairs_in_place<Pair<Pairing::joined, Axis::col, PartA>, Pair<Pairing::joined, Axis::row, PartB>> = true;

template <class Source, class Operand>
inline constexpr bool can_hold_pair = false;

template <Pairing How, Axis Next, class Source, class Part>
inline constexpr bool can_hold_pair<Pair<How, Next, Source>, Pair<How, Next, Part>> =
    OperandTraits<Source>::template can_hold<Part>;

template <Pairing How, Axis Next, class Part>
struct OperandTraits<Pair<How, Next, Part>> : OperandDefaults<Pair<How, Next, Part>> {
  using X = Pair<How, Next, Part>;
  using Inner = OperandTraits<Part>;
  static constexpr bool is_joined = How == Pairing::joined;
  static constexpr OperandFacts facts = Inner::facts.with(&OperandFacts::layers, is_joined ? 1 : 2)
                                            .with(&OperandFacts::continues_k, is_joined)
                                            .with(&OperandFacts::transposes_freely, is_joined)
                                            .with(&OperandFacts::can_cut_k, false);
  static constexpr int tma_operands = 2 * Inner::tma_operands;

  template <int Rows, int Cols>
  using Tile = typename Inner::template Tile<Rows, Cols>;
  using Mma = typename Inner::Mma;
  template <class Tile, class Loading>
  using Source = Pair<How, Next, typename Inner::template Source<PartTile<How, Next, Tile>, Loading>>;

  template <class A, class B>
  using CallRule = std::conjunction<PairCallRule<are_pairs_in_place<A, B>>, typename Inner::template CallRule<A, B>>;
  template <class A, class B>
  using PipelineRule =
      std::conjunction<PairPipelineRule<TraitsOf<A>::facts.continues_k == TraitsOf<B>::facts.continues_k>,
                       typename Inner::template PipelineRule<A, B>>;

  template <class Operand>
  static constexpr bool can_hold = can_hold_pair<X, Operand>;

  static TILEGEMM_HOST_DEVICE constexpr Coord size(const X& pair) { return size_of(pair.first); }

  template <int Depth>
  static TILEGEMM_DEVICE int steps(const X& a) {
    return Inner::template steps<Depth>(a.first) + (is_joined ? Inner::template steps<Depth>(a.second) : 0);
  }

  template <Axis Side, int Extent>
  static TILEGEMM_DEVICE void audit(int origin) {
    Inner::template audit<Side, Extent>(origin);
  }

  template <class Both>
  static TILEGEMM_HOST_DEVICE auto& tma_operand(Both& pair, int which) {
    return which == 0 ? pair.first : pair.second;
  }

  static TILEGEMM_HOST_DEVICE OperandDesc describe(const X& pair) {
    OperandDesc desc = Inner::describe(pair.first);
    desc.facts = facts_of<X>();
    const OperandDesc second = Inner::describe(pair.second);
    desc.second = second.values, desc.second_rows = second.rows, desc.second_cols = second.cols;
    return desc;
  }
  static TILEGEMM_HOST_DEVICE void bind(X& pair, OperandDesc desc) {
    Inner::bind(pair.first, desc);
    desc.values = desc.second;
    Inner::bind(pair.second, desc);
  }
};

template <Pairing How, Axis Next, class Part>
inline constexpr bool is_tma<Pair<How, Next, Part>> = is_tma<Part>;

template <Pairing How, Axis Next, class Part>
  requires is_tma<Part>
class TmaIssuer<Pair<How, Next, Part>> {
 public:
  TILEGEMM_DEVICE TmaIssuer(const Pair<How, Next, Part>& pair, Position origin)
      : first_(pair.first, origin), second_(pair.second, origin) {
    if constexpr (How == Pairing::joined) seam_ = seam_of<typename Part::Tile>(pair);
  }

  TILEGEMM_DEVICE int bytes() const { return (How == Pairing::gated ? 2 : 1) * first_.bytes(); }

  TILEGEMM_DEVICE void load(std::uint32_t to, std::uint32_t barrier, Position origin) const {
    if constexpr (How == Pairing::gated) {
      first_.load(to, barrier, origin);
      second_.load(to + Part::Tile::second, barrier, origin);
    } else {
      const Position later = origin + seam_;
      if (later.row < 0 || later.col < 0) first_.load(to, barrier, origin);
      else second_.load(to, barrier, later);
    }
  }

 private:
  TmaIssuer<Part> first_, second_;
  Coord seam_;
};

template <class Tile, int Threads, Pairing How, Axis Next, class Part>
TILEGEMM_DEVICE void load_tile(Destination<Tile, Threads> to, const Pair<How, Next, Part>& pair, Position origin) {
  if constexpr (How == Pairing::gated) {
    using Half = HalfTile<Tile, Next>;
    load_tile(Destination<Half, Threads>{to.address, to.thread}, pair.first, origin);
    load_tile(Destination<Half, Threads>{to.address + Half::second, to.thread}, pair.second, origin);
  } else {
    const Position later = origin + seam_of<Tile>(pair);
    const bool early = later.row < 0 || later.col < 0;
    load_tile(to, early ? pair.first : pair.second, early ? origin : later);
  }
}

}  // namespace tilegemm::detail
