// Hopper's fast store: through shared memory by stmatrix and TMA, a piece at a time, under the next tile's products.
#pragma once

#include <tilegemm/epilogue/copy_out.hpp>
#include <tilegemm/epilogue/store.hpp>

namespace tilegemm {

/// The D of a StagedStore. Fill it with prepare() on the host, and pass it to the kernel as a `const __grid_constant__`
/// parameter. Threads write whatever TMA cannot.
/// @tparam D The type of any matrix that gemm() takes as its one output.
template <detail::Storable D>
struct StoreTarget {
  using Element = typename D::Element;
  static constexpr Order order = D::order;
  // What one warp stores at a time.
  using Piece = SharedTile<Element, detail::warp_rows, 128 / sizeof(Element), order>;

  detail::TensorMap map;
  D view;
  // How much of each line the map covers. TMA clips a store only to whole 16 bytes, so it stops at the last of those.
  int mapped_length = 0;
  bool outgrows_l2 = false;  // A D larger than L2 cannot stay there, so it is evicted first.

  /// Starts fetching the tensor map, which the first store would otherwise wait for. One thread calls it.
  TILEGEMM_DEVICE void prefetch() const {
    if (mapped_length > 0) detail::arch::prefetch_tensormap(map.encoded);
  }
};

namespace detail {

// The shared memory of a StagedStore with one buffer.
inline constexpr int staging_bytes_per_warpgroup = 4 * warp_rows * 128;

// The D of a kernel whose tiles have a width that is chosen at launch. The `tiles` map sees D as a batch of whole
// tiles, so that TMA clips each store at its own tile's edge.
template <class D>
struct TiledTarget : StoreTarget<D> {
  TensorMap tiles;
  FastDivisor width;

  TILEGEMM_DEVICE void prefetch() const {
    StoreTarget<D>::prefetch();
    if (this->mapped_length > 0 && size_of(this->view).col >= static_cast<int>(width.value()))
      arch::prefetch_tensormap(tiles.encoded);
  }
};

template <class Target>
inline constexpr bool is_tiled = false;

template <class D>
inline constexpr bool is_tiled<TiledTarget<D>> = true;

// Promises that a StagedStore has nothing left to store. The compiler could prove that, but it would compile slower.
struct CaughtUp {};

}  // namespace detail

/// Stores one consumer warpgroup's products through shared memory, in pieces that can go under the next product. All of
/// the warpgroup's threads make the same calls. Each warp stages its own rows, so warps never wait for each other. A
/// product that is narrower than a piece is stored at once from its registers, as all are on the portable path.
/// @tparam Target A StoreTarget.
/// @tparam Rows, Cols The size of each product.
/// @tparam Buffers How many pieces each warp can have on their way at once.
/// @tparam Ragged Whether a product may start anywhere, and end inside D.
template <class Target, int Rows, int Cols, int Buffers, bool Ragged = false>
class StagedStore {
  using Piece = typename Target::Piece;
  using T = typename Piece::Element;
  using D = decltype(Target::view);

 public:
  /// One warpgroup's shared memory, which the caller places.
  struct Storage {
    alignas(1024) unsigned char buffers[4][Buffers][Piece::bytes];
  };

  /// @param storage This warpgroup's own.
  /// @param target The kernel's parameter.
  TILEGEMM_DEVICE StagedStore(Storage& storage, const Target& target)
      : target_(target),
        warp_(detail::arch::warp_uniform(detail::warp_in_warpgroup())),
        buffers_(detail::arch::shared_address(&storage) + warp_ * Buffers * Piece::bytes) {}

  StagedStore(const StagedStore&) = delete;
  StagedStore& operator=(const StagedStore&) = delete;

  /// Stores what is left, and returns once the storage is free.
  TILEGEMM_DEVICE ~StagedStore() {
    flush();
    detail::arch::cp_async_bulk_wait_group_read<0>();
  }

  /// Stores what is left of the previous product, and takes another, for advance() or flush() to store.
  /// @param product It is copied, rounded to D's type.
  template <class Sum>
  TILEGEMM_DEVICE void take(const Product<Rows, Cols, 1, Sum>& product, detail::arch::Site = {}) {
    catch_up();
    take(product, detail::CaughtUp{});
  }

  /// Takes the product of a Pipeline that has a MinWidth, which needs a `Ragged` store.
  /// @param product As for any other.
  template <class Whole>
  TILEGEMM_DEVICE void take(const detail::NarrowedProduct<Whole>& product, detail::arch::Site = {}) {
    static_assert(Ragged || detail::never<Whole>,
                  "tilegemm: with tg::MinWidth a product ends inside D; give StagedStore a fifth argument of true");
    take(static_cast<const Whole&>(product));
  }

  // Takes a product when the previous one has been stored completely.
  template <class Sum>
  TILEGEMM_DEVICE void take(const Product<Rows, Cols, 1, Sum>& product, detail::CaughtUp, detail::arch::Site = {}) {
    TILEGEMM_IF (detail::arch::hopper() && pieces > 0) {
      const Coord size = detail::size_of(target_.view);
      tile_ = product.values.template convert<T>();
      origin_ = product.origin + Coord{warp_ * detail::warp_rows, 0};
      if constexpr (Ragged)
        end_ = {detail::smaller(product.extent.row, size.row), detail::smaller(product.extent.col, size.col)};
      const int far = by_rows ? (detail::is_tiled<Target> ? end().col : origin_.col + Cols) : origin_.row + Rows;
      by_tma_ = !uses_threads && detail::smaller(far, by_rows ? size.col : size.row) <= target_.mapped_length;
      skips_step_ = detail::arch::warp_uniform(threadIdx.x / detail::warpgroup_size) % 2 == 0;
      next_ = origin_.row < end().row && origin_.col < end().col ? 0 : pieces;
    } else {
      store(product, target_.view);
    }
  }

  /// Stores one more piece, if any is left. Call it under each step's product. Without TMA a piece takes longer than a
  /// step, so warpgroups then store on alternate steps, and the other one keeps the tensor cores busy.
  TILEGEMM_DEVICE void advance(detail::arch::Site = {}) {
    if (next_ >= pieces) return;
    skips_step_ = !skips_step_;
    if (by_tma_ || stores_every_step_ || !skips_step_) store_piece(next_++);
  }

  /// Stores all pieces that are left.
  TILEGEMM_DEVICE void flush(detail::arch::Site = {}) {
    // A kernel ends by storing a whole product with nothing to hide it, so that case has unrolled code of its own.
    if (!Ragged && next_ == 0 && by_tma_) {
      detail::arch::inline_late([&]() TILEGEMM_INLINE { send_from<0>(route()); });
      next_ = pieces;
    }
    catch_up();
  }

  /// Does what flush() does in less code, for a place where advance() has usually left nothing.
  TILEGEMM_DEVICE void catch_up(detail::arch::Site = {}) {
    stores_every_step_ |= next_ < pieces;
    TILEGEMM_NO_UNROLL
    for (int piece = next_; piece < pieces; ++piece) store_piece(piece);
    // From this assignment the compiler sees that the tile's registers are free.
    next_ = pieces;
  }

  // Whether no piece is left.
  TILEGEMM_DEVICE bool is_idle() const { return next_ >= pieces; }

 private:
  // Where TMA sends the pieces of a product.
  struct Route {
    const detail::TensorMap* map;
    int matrix, first_col, end_col;
    std::uint64_t policy;
  };

  static constexpr bool uses_threads = detail::TraitsOf<D>::facts.uses_threads;
  static constexpr bool by_rows = Piece::order == Order::row_major;
  // Pieces start on whole chunks. A thread's neighbours along a line must be neighbours in D, and fill two bytes.
  static constexpr bool is_staged = Cols >= Piece::cols && Cols * sizeof(T) % detail::chunk_bytes == 0 &&
                                    (by_rows || sizeof(T) > 1) && detail::TraitsOf<D>::facts.has_whole_lines;
  static constexpr int pieces_across = is_staged ? ceil_div(Cols, Piece::cols) : 0;
  static constexpr int pieces = Rows / detail::slab_rows * pieces_across;

  TILEGEMM_DEVICE int width() const {
    if constexpr (detail::is_tiled<Target>) return static_cast<int>(target_.width.value());
    else return Cols;
  }

  TILEGEMM_DEVICE Coord end() const {
    const Coord size = detail::size_of(target_.view);
    if constexpr (detail::is_tiled<Target>) return {size.row, detail::smaller(tile_start() + width(), size.col)};
    else return Ragged ? end_ : size;
  }

  // A tile may be stored in several parts, and each starts inside it.
  TILEGEMM_DEVICE int tile_start() const { return origin_.col - static_cast<int>(origin_.col % target_.width); }

  TILEGEMM_DEVICE int matrix() const { return detail::has_many<D> ? origin_.matrix : 0; }

  // TMA clips a store only at D's own edges, so threads must write a piece that a group's end cuts.
  TILEGEMM_DEVICE bool suits_tma(Coord at) const {
    const Coord size = detail::size_of(target_.view);
    return (at.row + Piece::rows <= end_.row || end_.row == size.row) &&
           (at.col + Piece::cols <= end_.col || end_.col == size.col) &&
           detail::inner_of(Piece::order, at.row, at.col) * sizeof(T) % detail::chunk_bytes == 0;
  }

  // The last piece of a slab moves left until it is whole, and so may write some columns a second time.
  static TILEGEMM_DEVICE constexpr Coord start_of(unsigned piece) {
    constexpr unsigned across = detail::larger(pieces_across, 1);
    return {static_cast<int>(piece / across) * detail::slab_rows,
            detail::smaller(static_cast<int>(piece % across) * Piece::cols, Cols - Piece::cols)};
  }

  TILEGEMM_DEVICE void store_piece(int piece) {
    detail::arch::inline_late([&]() TILEGEMM_INLINE {
      const Coord at = origin_ + start_of(piece);
      if ((Ragged || detail::is_tiled<Target>) && at.col >= end().col) return;
      const std::uint32_t buffer = next_buffer();
      stage_one_from<0>(piece, buffer);
      // TMA never stores to a list, so its threads need no fence, and usually find whole pieces.
      if constexpr (detail::TraitsOf<D>::facts.is_listed()) {
        const auto to = target_.view[matrix()];
        detail::arch::sync_warp();
        if (!detail::copy_out_whole<Piece>(buffer, to, at, end())) detail::copy_out<Piece>(buffer, to, at, end());
        return;
      }
      publish();
      if (!by_tma_ || (Ragged && !suits_tma(at)))
        detail::copy_out<Piece>(buffer, detail::matrix_of(target_.view, matrix()), at, end());
      else if (detail::arch::elect_sync()) send(route(), at, buffer);
      detail::arch::cp_async_bulk_commit_group();
    });
  }

  // Registers have no addresses, so each piece has its own few instructions, and this picks among them.
  template <int Index>
  TILEGEMM_DEVICE void stage_one_from([[maybe_unused]] int piece, [[maybe_unused]] std::uint32_t buffer) const {
    if constexpr (Index < pieces) {
      if (piece == Index) stage<Index>(buffer);
      stage_one_from<Index + 1>(piece, buffer);
    }
  }

  // Sends the pieces from number `Index` on, by TMA.
  template <int Index>
  TILEGEMM_DEVICE void send_from([[maybe_unused]] const Route& to) {
    if constexpr (Index < pieces) {
      if (const Coord at = origin_ + start_of(Index); !detail::is_tiled<Target> || at.col < to.end_col) {
        const std::uint32_t buffer = next_buffer();
        stage<Index>(buffer);
        publish();
        if (detail::arch::elect_sync()) send(to, at, buffer);
        detail::arch::cp_async_bulk_commit_group();
      }
      send_from<Index + 1>(to);
    }
  }

  // Waits until TMA has read the oldest buffer, and returns it.
  TILEGEMM_DEVICE std::uint32_t next_buffer() {
    const std::uint32_t buffer = buffers_ + buffer_ * Piece::bytes;
    buffer_ = (buffer_ + 1) % Buffers;
    detail::arch::cp_async_bulk_wait_group_read<Buffers - 1>();
    detail::arch::sync_warp();
    return buffer;
  }

  // Makes what the warp has staged visible to TMA, and to its other lanes.
  static TILEGEMM_DEVICE void publish() {
    detail::arch::fence_proxy_async();
    detail::arch::sync_warp();
  }

  TILEGEMM_DEVICE Route route() const {
    Route to{&target_.map, matrix(), 0, end().col, detail::arch::createpolicy(target_.outgrows_l2)};
    // D's own edge clips the last tile, if that is not whole.
    if constexpr (detail::is_tiled<Target>)
      if (to.end_col - tile_start() == width()) {
        to.map = &target_.tiles;
        to.matrix = static_cast<int>(origin_.col / target_.width);
        to.first_col = tile_start();
      }
    return to;
  }

  static TILEGEMM_DEVICE void send(const Route& to, Coord at, std::uint32_t buffer) {
    const int col = at.col - to.first_col;
    detail::arch::cp_async_bulk_tensor_store(
        to.map->encoded,
        {detail::inner_of(Piece::order, at.row, col), detail::outer_of(Piece::order, at.row, col), to.matrix}, buffer,
        to.policy);
  }

  template <int Index>
  TILEGEMM_DEVICE void stage(std::uint32_t buffer) const {
    constexpr int first = start_of(Index).col;
    const auto& words = detail::Registers::of(tile_)[Index / pieces_across];
    const int lane = detail::lane();
    if constexpr (sizeof(T) == 2) {
      TILEGEMM_UNROLL
      for (int col = 0; col < Piece::cols; col += 16) {
        const int word = (first + col) / 4;
        const std::uint32_t offset = detail::matrix_offset<Piece>(detail::matrix_lane_offset<Piece>(lane), 0, col);
        detail::arch::stmatrix<!by_rows>(buffer + offset,
                                         {words[word], words[word + 1], words[word + 2], words[word + 3]});
      }
    } else if constexpr (sizeof(T) == 1) {
      TILEGEMM_UNROLL
      for (int i = 0; i < Piece::cols / 4; ++i) {
        const int row = i % 2 * 8, col = i / 2 * 8;
        detail::arch::store_shared(
            buffer + Piece::advance(Piece::offset(lane / 4, col % 32 + lane % 4 * 2), row, col / 32 * 32),
            detail::element_of<std::uint16_t>(words[(first + col) / 8], i % 2));
      }
    } else {
      TILEGEMM_UNROLL
      for (int i = 0; i < Piece::cols / 2; i += 2) {
        const uint2 pair = detail::pack_pair<T>(words[first / 2 + i], words[first / 2 + i + 1]);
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

  const Target& target_;
  int warp_;
  std::uint32_t buffers_;
  unsigned buffer_ = 0;
  RegisterTile<T, Rows, Cols> tile_{detail::Uninitialized{}};
  Position origin_;
  Coord end_;
  bool by_tma_ = false;
  bool skips_step_ = false;
  bool stores_every_step_ = false;  // Set once a product has ended with pieces still unstored.
  int next_ = pieces;
};

}  // namespace tilegemm
