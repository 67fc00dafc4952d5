// A warp's copy of a piece from shared memory to D, where TMA cannot make it.
#pragma once

#include <tilegemm/operand/view.hpp>
#include <tilegemm/tile/register_tile.hpp>

namespace tilegemm::detail {

// Writes the piece at `at`, as far as `end`. However a line is aligned, the lanes that share it write whole chunks of
// D, and then the few elements before the first of those and after the last.
template <class Piece, class D>
TILEGEMM_DEVICE void copy_out(std::uint32_t buffer, const D& d, Coord at, Coord end) {
  using T = typename Piece::Element;
  constexpr bool has_index = TraitsOf<D>::facts.has_index;
  constexpr int size = sizeof(T), sharers = Piece::line_bytes / chunk_bytes;
  const int lines = smaller(outer_of(Piece::order, end.row - at.row, end.col - at.col), Piece::lines);
  const int bytes =
      smaller(inner_of(Piece::order, end.row - at.row, end.col - at.col), Piece::line_bytes / size) * size;
  const int chunk = lane() % sharers * chunk_bytes;
  TILEGEMM_NO_UNROLL
  for (int line = lane() / sharers; line < lines && bytes > 0; line += warp_size / sharers) {
    T* const start = line_of(d, outer_of(Piece::order, at.row, at.col) + line);
    if (has_index && start == nullptr) continue;
    char* const to = reinterpret_cast<char*>(start + inner_of(Piece::order, at.row, at.col));
    const int head = smaller(static_cast<int>(-reinterpret_cast<std::uintptr_t>(to) % chunk_bytes), bytes);
    const int whole = (bytes - head) & -chunk_bytes;
    const auto staged = [&](int byte) { return buffer + Piece::offset(line, byte % Piece::line_bytes); };
    if (chunk < whole) {
      // 4-byte elements are read word by word, since a tile of them leaves no registers for two whole chunks.
      const auto word = [&](int byte) { return arch::load_shared<std::uint32_t>(staged(head + chunk + byte)); };
      arch::store_global(reinterpret_cast<uint4*>(to + head + chunk),
                         size == 4 ? uint4{word(0), word(4), word(8), word(12)}
                                   : chunk_between(arch::load_shared<uint4>(staged(chunk)),
                                                   arch::load_shared<uint4>(staged(chunk + chunk_bytes)), head));
    }
    TILEGEMM_NO_UNROLL
    for (int edge = lane() % sharers * size; edge < bytes - whole; edge += sharers * size) {
      const int byte = edge < head ? edge : edge + whole;
      arch::store_global(reinterpret_cast<T*>(to + byte), arch::load_shared<T>(staged(byte)));
    }
  }
}

// The same in far fewer instructions, if the piece is whole and the view aligned. It returns whether they are.
template <class Piece, class V>
TILEGEMM_DEVICE bool copy_out_whole(std::uint32_t buffer, const V& d, Coord at, Coord end) {
  using Mine = Walk<Piece, warp_size>;
  static_assert(Piece::panels == 1 && Piece::lines % Mine::lines_at_once == 0);
  if (at.row + Piece::rows > end.row || at.col + Piece::cols > end.col || !has_aligned_lines(d) ||
      !is_aligned(&d[at], chunk_bytes))
    return false;
  const Mine mine({buffer, lane()});
  auto* const to = &d[at] + mine.line * d.ld + mine.place;
  uint4 chunks[Mine::passes];
  TILEGEMM_UNROLL
  for (int pass = 0; pass < Mine::passes; ++pass)
    chunks[pass] = arch::load_shared<uint4>(
        buffer + Piece::offset(mine.line + pass * Mine::lines_at_once, mine.place * sizeof(*to)));
  TILEGEMM_UNROLL
  for (int pass = 0; pass < Mine::passes; ++pass)
    arch::store_streaming(reinterpret_cast<uint4*>(to + pass * Mine::lines_at_once * d.ld), chunks[pass]);
  return true;
}

}  // namespace tilegemm::detail
