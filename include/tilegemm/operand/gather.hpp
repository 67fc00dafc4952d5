// An operand of the user's own, which exists only as a function from coordinates to addresses. Threads load it.
#pragma once

#include <tilegemm/operand/traits.hpp>

namespace tilegemm {

/// An operand of your own, for a Pipeline or a Ring. It has a view's `Element`, `order`, `rows` and `cols`. The loading
/// threads call its chunk(Coord) for each 16 bytes of a line, and it returns their address, on a 16-byte boundary, or
/// null for zeros.
/// @tparam Source The type to test.
template <class Source>
concept Gather = requires(const Source& source) { source.chunk(Coord{}); };

namespace detail {

template <Gather X>
struct OperandTraits<X> : OperandDefaults<X> {
  static constexpr OperandFacts facts{
      .order = X::order, .element_bytes = sizeof(typename X::Element), .uses_threads = true};
};

template <class Tile, int Threads, Gather Source>
TILEGEMM_DEVICE void load_tile(Destination<Tile, Threads> to, const Source& source, Coord origin) {
  using T = typename Tile::Element;
  static_assert(std::is_same_v<typename Source::Element, T> && Source::order == Tile::order,
                "tilegemm: a gather must have the element type and the order of the tile that it fills");
  constexpr int per_chunk = chunk_bytes / sizeof(T), per_line = Tile::line_bytes / chunk_bytes;
  const Coord extent{static_cast<int>(source.rows), static_cast<int>(source.cols)};
  TILEGEMM_UNROLL
  for (int first = 0; first < Tile::lines * per_line; first += Threads) {
    const auto index = static_cast<unsigned>(first + to.thread);
    const int line = static_cast<int>(index / per_line), chunk = static_cast<int>(index % per_line);
    if (line >= Tile::lines) break;
    const Coord at =
        origin + Coord{outer_of(Tile::order, line, chunk * per_chunk), inner_of(Tile::order, line, chunk * per_chunk)};
    const T* from = at.row < extent.row && at.col < extent.col ? source.chunk(at) : nullptr;
    const int left = inner_of(Tile::order, extent.row - at.row, extent.col - at.col);
    const std::uint32_t target = to.address + Tile::offset(line, chunk * chunk_bytes);
    if (from != nullptr) copy_chunk(target, from, true, left);
    else arch::store_shared(target, uint4{});
  }
}

}  // namespace detail
}  // namespace tilegemm
