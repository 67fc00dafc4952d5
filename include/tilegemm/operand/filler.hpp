// An operand of the user's own, whose code fills each tile itself. The ring then hands the stage to the consumers.
#pragma once

#include <tilegemm/arch/audit.hpp>
#include <tilegemm/operand/gather.hpp>

namespace tilegemm {

/// A tile of a stage that is being filled, as each loading thread's call of a Filler gets it. Between them, the threads
/// must write all of the tile, with zeros past the matrix's edges. They may use plain stores, or cuda::memcpy_async on
/// a cuda::pipeline, and need not wait, synchronize or fence.
/// @tparam Tile The SharedTile.
/// @tparam Threads How many threads load.
template <class Tile, int Threads>
class TileSlot {
 public:
  using Element = typename Tile::Element;
  static constexpr int rows = Tile::rows, cols = Tile::cols, threads = Threads;
  /// How many elements a chunk has. They fill 16 bytes, and run along a line.
  static constexpr int chunk_size = detail::chunk_bytes / sizeof(Element);

  // The ring makes these.
  TILEGEMM_DEVICE explicit TileSlot(detail::Destination<Tile, Threads> to) : to_(to) {}

  /// The calling thread's number among those that load, from 0.
  TILEGEMM_DEVICE int thread() const { return to_.thread; }

  /// Writes one element.
  /// @param at Its place in the tile.
  /// @param value The element.
  TILEGEMM_DEVICE void set(Coord at, Element value, detail::arch::Site = {}) const {
    detail::arch::store_shared(address(at), value);
  }

  /// Returns where a chunk lies in shared memory, for the calling thread to write all of it.
  /// @param at The place of its first element in the tile, which along the line is a multiple of chunk_size.
  TILEGEMM_DEVICE Element* chunk(Coord at, detail::arch::Site = {}) const {
    return static_cast<Element*>(detail::arch::chunk_to_write(address(at)));
  }

  /// Deals the tile's chunks out to the loading threads, so that their reads of a matrix of this order coalesce.
  /// @param fill Called as `fill(Coord at, Element* chunk)` for each of the calling thread's chunks.
  template <class Fill>
  TILEGEMM_DEVICE void for_each_chunk(const Fill& fill, detail::arch::Site = {}) const {
    constexpr int per_line = Tile::line_bytes / detail::chunk_bytes;
    TILEGEMM_UNROLL
    for (int first = 0; first < Tile::lines * per_line; first += Threads) {
      const auto index = static_cast<unsigned>(first + thread());
      const int line = static_cast<int>(index / per_line), place = static_cast<int>(index % per_line) * chunk_size;
      const Coord at{detail::outer_of(Tile::order, line, place), detail::inner_of(Tile::order, line, place)};
      if (line < Tile::lines) fill(at, chunk(at));
    }
  }

 private:
  TILEGEMM_DEVICE std::uint32_t address(Coord at) const {
    detail::arch::expect(at.row >= 0 && at.row < rows && at.col >= 0 && at.col < cols,
                         "writes outside the tile that it fills");
    return to_.address + Tile::offset(detail::outer_of(Tile::order, at.row, at.col),
                                      sizeof(Element) * detail::inner_of(Tile::order, at.row, at.col));
  }

  detail::Destination<Tile, Threads> to_;
};

/// An operand of your own, for a Pipeline or a Ring. It has a view's `Element` and `order`, for a Pipeline its
/// `rows` and `cols` too, and a const member template fill(slot, origin). All loading threads call that for each tile,
/// with a TileSlot and the Coord of the tile's first element.
/// @tparam Source The type to test.
template <class Source>
concept Filler =
    !Gather<Source> &&
    requires(const Source& source, TileSlot<SharedTile<typename Source::Element, 64, 64, Source::order>, 128> slot) {
      source.fill(slot, Coord{});
    };

namespace detail {

template <Filler X>
struct OperandTraits<X> : OperandDefaults<X> {
  static constexpr OperandFacts facts{
      .order = X::order, .element_bytes = sizeof(typename X::Element), .uses_threads = true};
};

template <class Tile, int Threads, Filler Source>
TILEGEMM_DEVICE void load_tile(Destination<Tile, Threads> to, const Source& source, Coord origin) {
  static_assert(std::is_same_v<typename Source::Element, typename Tile::Element> && Source::order == Tile::order,
                "tilegemm: a filler must have the element type and the order of the tile that it fills");
  source.fill(TileSlot<Tile, Threads>(to), origin);
}

}  // namespace detail
}  // namespace tilegemm
