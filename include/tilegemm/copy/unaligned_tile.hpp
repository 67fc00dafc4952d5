// A shared tile for a view whose lines start anywhere. cp.async copies the aligned chunks that cover each line, so a
// line lies as far past a 16-byte boundary in shared memory as it does in global memory.
#pragma once

#include <tilegemm/copy/view_loader.hpp>

namespace tilegemm::detail {

// Lines that are 8 apart have the same misalignment, so 8 words say where all of them start.
inline constexpr int misalignment_period = 8;

TILEGEMM_HOST_DEVICE constexpr int unaligned_tile_bytes(int lines, int line_bytes) {
  return lines * (line_bytes + chunk_bytes) + 4 * misalignment_period;
}

// It needs no swizzle: each line has one chunk more, which moves the next line on by four banks.
template <class T, int Rows, int Cols, Order StorageOrder>
struct UnalignedTile {
  using Element = T;
  static constexpr int rows = Rows, cols = Cols;
  static constexpr Order order = StorageOrder;
  static constexpr int lines = outer_of(order, Rows, Cols), line_bytes = inner_of(order, Rows, Cols) * int{sizeof(T)};
  static constexpr int pitch = line_bytes + chunk_bytes;
  static constexpr int footprint = round_up(unaligned_tile_bytes(lines, line_bytes), 1024);

  // Where an element would lie if its line were aligned.
  static TILEGEMM_HOST_DEVICE constexpr std::uint32_t offset(Coord at) {
    return outer_of(order, at.row, at.col) * pitch + inner_of(order, at.row, at.col) * sizeof(T);
  }
  // Where the word lies that says how many bytes later it really does.
  static TILEGEMM_HOST_DEVICE constexpr std::uint32_t misalignment_offset(unsigned line) {
    return lines * pitch + line % misalignment_period * 4;
  }
};

// What lies outside the view becomes zero. This reads up to 14 bytes of the padding before a line, but nothing before
// the view's first element or after its last.
template <class T, int Rows, int Cols, Order StorageOrder, int Threads, class Source>
TILEGEMM_DEVICE void load_tile(Destination<UnalignedTile<T, Rows, Cols, StorageOrder>, Threads> to,
                               const View<Source, StorageOrder>& view, Coord origin) {
  using Tile = UnalignedTile<T, Rows, Cols, StorageOrder>;
  constexpr unsigned per_chunk = chunk_bytes / sizeof(T), across = Tile::line_bytes / chunk_bytes;
  const int outer = outer_of(StorageOrder, origin.row, origin.col),
            inner = inner_of(StorageOrder, origin.row, origin.col);
  const int lines_left = static_cast<int>(view.lines()) - outer;
  const int length_left = static_cast<int>(view.line_length()) - inner;
  const auto first = reinterpret_cast<std::uintptr_t>(view.data);
  const std::uintptr_t corner = first + (outer * view.ld + inner) * sizeof(T), pitch = view.ld * sizeof(T);

  struct Chunk {
    std::uint32_t to;
    std::uintptr_t from;
    int count;  // The elements from its start to the end of its line.
  };
  const auto chunk_at = [&](int line, int index) -> Chunk {
    const std::uintptr_t start = corner + line * pitch;
    const int before = static_cast<int>(start % chunk_bytes / sizeof(T)) - index * static_cast<int>(per_chunk);
    return {to.address + line * Tile::pitch + index * chunk_bytes, start - start % chunk_bytes + index * chunk_bytes,
            line < lines_left && length_left > 0 ? length_left + before : 0};
  };

  TILEGEMM_UNROLL_FOUR
  for (unsigned i = to.thread; i < Tile::lines * across; i += Threads) {
    const Chunk chunk = chunk_at(static_cast<int>(i / across), static_cast<int>(i % across) + 1);
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the address was rounded down
    arch::cp_async_16(chunk.to, reinterpret_cast<const T*>(chunk.count > 0 ? chunk.from : first - first % chunk_bytes),
                      chunk.count > 0 ? smaller(chunk.count, per_chunk) * sizeof(T) : 0);
  }
  // Only a line's first chunk can start before the view does.
  TILEGEMM_NO_UNROLL
  for (int line = to.thread; line < Tile::lines; line += Threads) {
    const Chunk chunk = chunk_at(line, 0);
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the address was rounded down
    copy_chunk(chunk.to, reinterpret_cast<const T*>(chunk.from), true, chunk.count,
               chunk.from < first ? static_cast<int>((first - chunk.from) / sizeof(T)) : 0);
  }
  if (to.thread < misalignment_period)
    arch::store_shared(to.address + Tile::misalignment_offset(to.thread),
                       static_cast<std::uint32_t>((corner + to.thread * pitch) % chunk_bytes));
}

}  // namespace tilegemm::detail
