// Fills a shared tile from a view whose lines start anywhere, at most of the memory's speed. A thread loads the two
// aligned chunks around each of several chunks of the tile, and only then waits for them and shifts them into place.
#pragma once

#include <tilegemm/arch/wgmma.hpp>
#include <tilegemm/copy/view_loader.hpp>

namespace tilegemm::detail {

// The destination of loading threads that have registers for many loads at once.
template <class Tile, int Threads>
struct RealigningDestination : Destination<Tile, Threads> {};

// Keeps the first `bytes` of a chunk, and clears the others.
TILEGEMM_DEVICE uint4 first_bytes(uint4 chunk, int bytes) {
  const auto mask = [&](int word) { return __funnelshift_lc(~0U, 0, 8 * larger(bytes - 4 * word, 0)); };
  return {chunk.x & mask(0), chunk.y & mask(1), chunk.z & mask(2), chunk.w & mask(3)};
}

// One thread's chunks of one tile. It reads the bytes between a view's lines, but none before its first element or
// after its last.
template <class Tile, int Threads, class T>
class Realigner {
  using Mine = Walk<Tile, Threads>;
  static constexpr int chunks = Mine::passes * Tile::panels, at_once = smaller(chunks, 8);

 public:
  TILEGEMM_DEVICE Realigner(RealigningDestination<Tile, Threads> to, const View<T, Tile::order>& view, Coord origin)
      : mine_(to), view_(view) {
    const int line = outer_of(Tile::order, origin.row, origin.col) + mine_.line,
              place = inner_of(Tile::order, origin.row, origin.col) + mine_.place;
    offset_ = line * view.ld + place;
    lines_left_ = static_cast<int>(view.lines()) - line;
    length_left_ = static_cast<int>(view.line_length()) - place;
  }

  TILEGEMM_DEVICE void load() const {
    TILEGEMM_UNROLL
    for (int first = 0; first < chunks; first += at_once) load_from(first);
  }

 private:
  TILEGEMM_DEVICE const T* address(int chunk) const {
    return view_.data + offset_ + chunk / Tile::panels * Mine::lines_at_once * view_.ld +
           chunk % Tile::panels * Mine::per_panel;
  }
  // How many elements of its line lie in the view, from the chunk's first on.
  TILEGEMM_DEVICE int count(int chunk) const {
    const bool has_line = chunk / Tile::panels * Mine::lines_at_once < lines_left_;
    return has_line ? length_left_ - chunk % Tile::panels * Mine::per_panel : 0;
  }
  TILEGEMM_DEVICE void store(int chunk, uint4 value) const {
    if (mine_.has(chunk / Tile::panels))
      arch::store_shared(mine_.target(chunk % Tile::panels, chunk / Tile::panels), value);
  }
  static TILEGEMM_DEVICE std::uintptr_t number_of(const T* pointer) {
    return reinterpret_cast<std::uintptr_t>(pointer);
  }

  TILEGEMM_DEVICE void load_from(int first) const {
    const std::uintptr_t begin = number_of(view_.data),
                         end = begin + ((view_.lines() - 1) * view_.ld + view_.line_length()) * sizeof(T);
    uint4 low[at_once]{}, high[at_once]{};
    unsigned at_ends = 0;  // A mask of the chunks whose aligned loads would leave the view.
    TILEGEMM_UNROLL
    for (int i = 0; i < at_once; ++i) {
      const std::uintptr_t start = number_of(address(first + i)) / chunk_bytes * chunk_bytes;
      if (first + i >= chunks || count(first + i) <= 0) continue;
      if (start >= begin && start + 2 * sizeof(uint4) <= end) {
        const auto* const aligned = reinterpret_cast<const uint4*>(start);  // NOLINT(performance-no-int-to-ptr)
        low[i] = arch::load_global(aligned), high[i] = arch::load_global(aligned + 1);
      } else {
        at_ends |= 1U << i;
      }
    }
    // Without this barrier, ptxas waits for the first loads before it starts the last.
    arch::scheduling_barrier();
    TILEGEMM_UNROLL
    for (int i = 0; i < at_once && first + i < chunks; ++i) {
      const uint4 chunk = chunk_between(low[i], high[i], number_of(address(first + i)) % chunk_bytes);
      store(first + i, first_bytes(chunk, smaller(count(first + i), Mine::per_chunk) * static_cast<int>(sizeof(T))));
    }
    TILEGEMM_NO_UNROLL
    for (; at_ends != 0; at_ends &= at_ends - 1) {
      const int chunk = first + __ffs(static_cast<int>(at_ends)) - 1;
      store(chunk, load_chunk(address(chunk), count(chunk)));
    }
  }

  Mine mine_;
  const View<T, Tile::order>& view_;
  std::int64_t offset_;
  int lines_left_, length_left_;
};

// Floats have to be rounded to tf32, and other sources have their own loaders, so they take the plain Destination's.
template <class Tile, int Threads, class T>
  requires(sizeof(T) < 4 && std::is_same_v<std::remove_const_t<T>, typename Tile::Element>)
TILEGEMM_DEVICE void load_tile(RealigningDestination<Tile, Threads> to, const View<T, Tile::order>& view,
                               Coord origin) {
  Realigner<Tile, Threads, T>(to, view, origin).load();
}

template <class Tile, int Threads, class V>
TILEGEMM_DEVICE void load_tile(RealigningDestination<Tile, Threads> to, const Batch<V>& batch, Position origin) {
  load_tile(to, batch[origin.matrix], origin);
}

}  // namespace tilegemm::detail
