// Hopper's fast store: through shared memory by stmatrix and TMA, a piece at a time, under the next tile's products.
#pragma once

#include <cstddef>
#include <cstdint>

#include <tilegemm/epilogue/store.hpp>
#include <tilegemm/pipeline/tma_source.hpp>

namespace tilegemm {

// D, as tg::prepare describes it to a StagedStore. Any view will do: what TMA cannot write, threads do.
template <OutputElement T, Order StorageOrder>
struct StoreTarget {
  // What one warp stores at a time.
  using Piece = SharedTile<T, detail::warp_rows, 128 / sizeof(T), StorageOrder>;

  detail::TensorMap map;
  View<T, StorageOrder> view;
  // How much of each line the map covers. TMA clips a store only to whole 16 bytes, so it stops at the last of those.
  int mapped_length = 0;

  TILEGEMM_DEVICE void prefetch() const {
    if (mapped_length > 0) detail::arch::prefetch_tensor_map(map.encoded);
  }
};

namespace detail {

// The shared memory of a StagedStore with one buffer.
inline constexpr int staging_bytes_per_warpgroup = 4 * warp_rows * 128;

}  // namespace detail

// Stores one warpgroup's products. Each warp stages its own rows in `Buffers` buffers, so warps never wait for each
// other. The portable path has no use for the storage, and stores each product at once.
template <class Target, int Rows, int Cols, int Buffers>
class StagedStore {
  using Piece = typename Target::Piece;
  using T = typename Piece::Element;

 public:
  struct Storage {
    alignas(1024) std::byte buffers[4][Buffers][Piece::bytes];
  };

  TILEGEMM_DEVICE StagedStore(Storage& storage, const Target& target)
      : target_(target),
        warp_(detail::arch::warp_uniform(detail::warp_in_warpgroup())),
        buffers_(detail::arch::shared_address(&storage) + warp_ * Buffers * Piece::bytes) {}

  StagedStore(const StagedStore&) = delete;
  StagedStore& operator=(const StagedStore&) = delete;

  // Returns once the storage is free.
  TILEGEMM_DEVICE ~StagedStore() {
    flush();
    detail::arch::wait_for_store_reads<0>();
  }

  // Takes a product, rounded to D's type, to be stored by advance() or flush().
  TILEGEMM_DEVICE void take(const Product<Rows, Cols>& product, detail::arch::Site = {}) {
    TILEGEMM_IF (detail::arch::hopper()) {
      flush();
      tile_ = product.values.template convert<T>();
      origin_ = product.origin + Coord{warp_ * detail::warp_rows, 0};
      next_ = 0;
    } else {
      store(product, target_.view);
    }
  }

  // Stores one more piece, if any is left.
  TILEGEMM_DEVICE void advance(detail::arch::Site = {}) {
    if (next_ < pieces) store_piece(next_++);
  }

  TILEGEMM_DEVICE void flush(detail::arch::Site = {}) {
    TILEGEMM_NO_UNROLL
    for (int piece = next_; piece < pieces; ++piece) store_piece(piece);
    // Said outright, so that the compiler sees that the tile's registers are free.
    next_ = pieces;
  }

 private:
  static constexpr int pieces_across = ceil_div(Cols, Piece::cols);
  static constexpr int pieces = Rows / detail::slab_rows * pieces_across;
  static constexpr bool by_rows = Piece::order == Order::row_major;

  TILEGEMM_DEVICE void store_piece(int piece) {
    const int col = piece % pieces_across * Piece::cols;
    const Coord at = origin_ + Coord{piece / pieces_across * detail::slab_rows, col};
    if (at.row >= static_cast<int>(target_.view.rows) || at.col >= static_cast<int>(target_.view.cols)) return;
    const std::uint32_t buffer = buffers_ + buffer_ * Piece::bytes;
    buffer_ = (buffer_ + 1) % Buffers;
    detail::arch::wait_for_store_reads<Buffers - 1>();
    detail::arch::sync_warp();
    // Registers have no addresses, so each piece has its own few instructions.
    detail::static_for<pieces>([&](auto index) {
      if (piece == index.value) stage<decltype(index)::value>(buffer);
    });
    detail::arch::fence_async_proxy();
    detail::arch::sync_warp();

    const int cols = Cols % Piece::cols == 0 ? Piece::cols : detail::smaller(Cols - col, Piece::cols);
    const int inner = detail::inner_of(Piece::order, at.row, at.col);
    const int end =
        detail::smaller(inner + int{Piece::line_bytes / sizeof(T)}, static_cast<int>(target_.view.line_length()));
    if (cols < Piece::cols || end > target_.mapped_length) {
      copy_out(buffer, target_.view.slice(at.row, at.col, Piece::rows, cols));
    } else if (detail::arch::elect_one()) {
      detail::arch::tma_store(target_.map.encoded, inner, detail::outer_of(Piece::order, at.row, at.col), buffer);
    }
    detail::arch::commit_stores();
  }

  template <int Index>
  TILEGEMM_DEVICE void stage(std::uint32_t buffer) const {
    constexpr int first = Index % pieces_across * Piece::cols, cols = detail::smaller(Cols - first, Piece::cols);
    const auto& words = detail::Registers::of(tile_)[Index / pieces_across];
    const int lane = detail::lane();
    if constexpr (sizeof(T) == 2) {
      TILEGEMM_UNROLL
      for (int col = 0; col < cols; col += 16) {
        const int low = (first + col) / 4, high = col + 8 < cols ? low + 2 : low;
        const std::uint32_t offset = detail::matrix_offset<Piece>(detail::matrix_lane_offset<Piece>(lane), 0, col);
        detail::arch::store_matrices<!by_rows>(buffer + offset,
                                               {words[low], words[low + 1], words[high], words[high + 1]});
      }
    } else {
      TILEGEMM_UNROLL
      for (int i = 0; i < cols / 2; i += 2) {
        const float2 pair{words[first / 2 + i], words[first / 2 + i + 1]};
        const int row = i / 2 % 2 * 8, col = i / 4 * 8;
        if constexpr (by_rows) {
          detail::arch::store_shared(buffer + Piece::advance(Piece::offset(lane / 4, lane % 4 * 8), row, 4 * col),
                                     pair);
        } else {
          detail::arch::store_shared(buffer + Piece::advance(Piece::offset(lane % 4 * 2, lane / 4 * 4), col, 4 * row),
                                     pair.x);
          detail::arch::store_shared(
              buffer + Piece::advance(Piece::offset(lane % 4 * 2 + 1, lane / 4 * 4), col, 4 * row), pair.y);
        }
      }
    }
  }

  // Neighbouring lanes write neighbouring parts of a line, as wide as its alignment allows.
  static TILEGEMM_DEVICE void copy_out(std::uint32_t buffer, View<T, Piece::order> to) {
    if (detail::has_aligned_lines(to) && to.line_length() * sizeof(T) % detail::chunk_bytes == 0)
      copy_as<uint4>(buffer, to);
    else copy_as<T>(buffer, to);
  }

  template <class Unit>
  static TILEGEMM_DEVICE void copy_as(std::uint32_t buffer, View<T, Piece::order> to) {
    constexpr int per_line = Piece::line_bytes / sizeof(Unit), across = detail::smaller(per_line, detail::warp_size);
    constexpr int per_unit = sizeof(Unit) / sizeof(T), lines_at_once = detail::warp_size / across;
    const int lines = static_cast<int>(to.lines()), length = static_cast<int>(to.line_length());
    const int unit = detail::lane() % across;
    std::int64_t offset = detail::lane() / across * to.ld + unit * per_unit;
    TILEGEMM_NO_UNROLL
    for (int first = 0; first < lines; first += lines_at_once, offset += lines_at_once * to.ld) {
      const int line = first + detail::lane() / across;
      TILEGEMM_UNROLL
      for (int more = 0; more < per_line; more += across) {
        if (line >= lines || (unit + more) * per_unit >= length) continue;
        const Unit value = detail::arch::load_shared<Unit>(buffer + Piece::offset(line, (unit + more) * sizeof(Unit)));
        detail::arch::store_global(reinterpret_cast<Unit*>(to.data + offset + more * per_unit), value);
      }
    }
  }

  const Target& target_;
  int warp_;
  std::uint32_t buffers_;
  int buffer_ = 0;
  RegisterTile<T, Rows, Cols> tile_{detail::Uninitialized{}};
  Coord origin_;
  int next_ = pieces;
};

}  // namespace tilegemm
