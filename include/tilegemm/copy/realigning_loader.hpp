// Fills a shared tile from a view whose lines start anywhere, at most of the memory's speed. A thread loads the two
// aligned chunks around each of several chunks of the tile, and only then waits for them and shifts them into place.
#pragma once

#include <tilegemm/arch/wgmma.hpp>
#include <tilegemm/copy/view_loader.hpp>

namespace tilegemm::detail {

// The destination of loading threads that have registers for many loads at once.
template <class Tile, int Threads>
struct RealigningDestination : Destination<Tile, Threads> {};

// One thread's chunks of one panel of a tile. They lie a multiple of 16 lines apart, so they all have the same
// misalignment and the same length. That matters, since integer instructions are what limits this loader. It reads the
// bytes between a view's lines, but none before its first element or after its last.
template <class Tile, int Threads, class T>
class Realigner {
  using Mine = Walk<Tile, Threads>;

 public:
  static constexpr int passes = Mine::passes;
  static_assert(Mine::lines_at_once * sizeof(T) % chunk_bytes == 0);

  Realigner() = default;
  TILEGEMM_DEVICE Realigner(const Mine& mine, const View<T, Tile::order>& view, Coord origin, int panel) {
    const int line = outer_of(Tile::order, origin.row, origin.col) + mine.line;
    const int place = inner_of(Tile::order, origin.row, origin.col) + mine.place + panel * Mine::per_panel;
    count_ = static_cast<int>(view.line_length()) - place;
    lines_ = count_ > 0 ? static_cast<int>(view.lines()) - line : 0;
    from_ = view.data + (lines_ > 0 ? line * view.ld + place : 0);
    stride_ = Mine::lines_at_once * view.ld;
    // Aligned loads could leave the view at the start of its first line, and at the end of its last.
    begin_ = line == 0 && place < Mine::per_chunk ? 1 : 0;
    end_ = view.line_length() < 2 * Mine::per_chunk ? 0 : lines_ - (count_ < 2 * Mine::per_chunk ? 1 : 0);
  }

  // Starts the loads of one pass.
  TILEGEMM_DEVICE void fetch(int pass, uint4& low, uint4& high) const {
    const auto* const aligned =
        reinterpret_cast<const uint4*>(reinterpret_cast<const char*>(address(pass)) - skipped());
    low = high = {};
    if (is_inner(pass)) low = arch::load_global(aligned), high = arch::load_global(aligned + 1);
  }

  // The chunk that lies between those loads, with zeros past the end of its line.
  TILEGEMM_DEVICE uint4 shifted(uint4 low, uint4 high) const {
    const int bytes = smaller(count_, Mine::per_chunk) * static_cast<int>(sizeof(T));
    const auto mask = [&](int word) { return __funnelshift_lc(~0U, 0, 8 * larger(bytes - 4 * word, 0)); };
    const uint4 chunk = chunk_between(low, high, skipped());
    return {chunk.x & mask(0), chunk.y & mask(1), chunk.z & mask(2), chunk.w & mask(3)};
  }

  // Loads the few chunks that fetch() has left out, element by element.
  TILEGEMM_DEVICE void mend_ends(const Mine& mine, int panel) const {
    if (begin_ == 0 && end_ == lines_) return;
    TILEGEMM_NO_UNROLL
    for (int pass = 0; pass < passes && mine.has(pass) && pass * Mine::lines_at_once < lines_; ++pass)
      if (!is_inner(pass)) arch::store_shared(mine.target(panel, pass), load_chunk(address(pass), count_));
  }

 private:
  TILEGEMM_DEVICE const T* address(int pass) const { return from_ + pass * stride_; }
  TILEGEMM_DEVICE unsigned skipped() const { return reinterpret_cast<std::uintptr_t>(from_) % chunk_bytes; }
  TILEGEMM_DEVICE bool is_inner(int pass) const {
    return (pass > 0 || begin_ == 0) && pass * Mine::lines_at_once < end_;
  }

  const T* from_ = nullptr;
  std::int64_t stride_ = 0;
  int count_ = 0;            // The elements of its line from the chunk's first on.
  int lines_ = 0;            // The view's lines from the thread's first on.
  int begin_ = 0, end_ = 0;  // Those of them whose aligned loads stay inside the view.
};

// Floats have to be rounded to tf32, and other sources have their own loaders, so they take the plain Destination's.
template <class Tile, int Threads, class T>
  requires(sizeof(T) < 4 && std::is_same_v<std::remove_const_t<T>, typename Tile::Element>)
TILEGEMM_DEVICE void load_tile(RealigningDestination<Tile, Threads> to, const View<T, Tile::order>& view,
                               Coord origin) {
  using Panel = Realigner<Tile, Threads, T>;
  constexpr int chunks = Panel::passes * Tile::panels, at_once = smaller(chunks, 8);
  const Walk<Tile, Threads> mine(to);
  Panel panels[Tile::panels];
  TILEGEMM_UNROLL
  for (int panel = 0; panel < Tile::panels; ++panel) panels[panel] = Panel(mine, view, origin, panel);
  TILEGEMM_UNROLL
  for (int first = 0; first < chunks; first += at_once) {
    uint4 low[at_once], high[at_once];
    TILEGEMM_UNROLL
    for (int i = first; i < smaller(first + at_once, chunks); ++i)
      panels[i / Panel::passes].fetch(i % Panel::passes, low[i - first], high[i - first]);
    // Without this barrier, ptxas waits for the first loads before it starts the last.
    arch::scheduling_barrier();
    TILEGEMM_UNROLL
    for (int i = first; i < smaller(first + at_once, chunks); ++i)
      if (const int panel = i / Panel::passes, pass = i % Panel::passes; mine.has(pass))
        arch::store_shared(mine.target(panel, pass), panels[panel].shifted(low[i - first], high[i - first]));
  }
  TILEGEMM_UNROLL
  for (int panel = 0; panel < Tile::panels; ++panel) panels[panel].mend_ends(mine, panel);
}

template <class Tile, int Threads, class V>
TILEGEMM_DEVICE void load_tile(RealigningDestination<Tile, Threads> to, const Batch<V>& batch, Position origin) {
  load_tile(to, batch[origin.matrix], origin);
}

}  // namespace tilegemm::detail
