// Loads a tile from a Pair: half of it from each of a gated one, and all of it from either of a joined one.
#pragma once

#include <cstdint>

#include <tilegemm/core/pair.hpp>
#include <tilegemm/pipeline/tma_source.hpp>

namespace tilegemm::detail {

// Half of a tile as its loaders see it: fewer lines or fewer panels, laid out as in the whole.
template <class Tile, Along Where>
struct HalfTile : Tile {
  static constexpr bool halves_lines = (Where == Along::down) == (Tile::order == Order::row_major);
  static_assert(halves_lines ? Tile::lines % 16 == 0 : Tile::panels % 2 == 0,
                "tilegemm: with gated weights the tile's N must be a multiple of 16, or of 128 if they are row-major");

  static constexpr int lines = halves_lines ? Tile::lines / 2 : Tile::lines;
  static constexpr int panels = halves_lines ? Tile::panels : Tile::panels / 2;
  static constexpr int bytes = Tile::bytes / 2;
  static constexpr int second = halves_lines ? lines * Tile::panel_width : panels * Tile::panel_bytes;
};

// What each of a pair fills.
template <Pairing How, Along Where, class Tile>
using PartTile = std::conditional_t<How == Pairing::gated, HalfTile<Tile, Where>, Tile>;

// How far a tile's origin moves back in the second of a joined pair, which starts on a whole step.
template <class Tile, Along Where, class Part>
TILEGEMM_DEVICE Coord seam_of(const Pair<Pairing::joined, Where, Part>& pair) {
  const Coord first = size_of(pair.first);
  return Where == Along::across ? Coord{0, -round_up(first.col, Tile::cols)}
                                : Coord{-round_up(first.row, Tile::rows), 0};
}

// How many steps of `Depth` cover A's columns.
template <int Depth, class Source>
TILEGEMM_DEVICE int steps_across(const Source& a) {
  if constexpr (is_joined<Source>) return steps_across<Depth>(a.first) + steps_across<Depth>(a.second);
  else return ceil_div(size_of(a).col, Depth);
}

template <Pairing How, Along Where, class Part>
inline constexpr bool is_tma<Pair<How, Where, Part>> = is_tma<Part>;

template <Pairing How, Along Where, class Part>
  requires is_tma<Part>
class TmaShare<Pair<How, Where, Part>> {
 public:
  TILEGEMM_DEVICE TmaShare(const Pair<How, Where, Part>& pair, Position origin)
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
  TmaShare<Part> first_, second_;
  Coord seam_;
};

template <class Tile, int Threads, Pairing How, Along Where, class Part>
TILEGEMM_DEVICE void load_tile(Destination<Tile, Threads> to, const Pair<How, Where, Part>& pair, Position origin) {
  if constexpr (How == Pairing::gated) {
    using Half = HalfTile<Tile, Where>;
    load_tile(Destination<Half, Threads>{to.address, to.thread}, pair.first, origin);
    load_tile(Destination<Half, Threads>{to.address + Half::second, to.thread}, pair.second, origin);
  } else {
    const Position later = origin + seam_of<Tile>(pair);
    const bool early = later.row < 0 || later.col < 0;
    load_tile(to, early ? pair.first : pair.second, early ? origin : later);
  }
}

}  // namespace tilegemm::detail
