// Finishes a GEMM kernel's tiles: runs the epilogue on each, and stores the result as early as the registers demand.
#pragma once

#include <tilegemm/epilogue/bound_epilogue.hpp>
#include <tilegemm/epilogue/staged_store.hpp>

namespace tilegemm::detail {

enum class Storing {
  deferred,  // The result fits in registers beside the next tile's accumulators, and is stored under that tile's steps.
  at_once,   // It is stored before the next tile starts.
  in_parts,  // It does not even fit beside its own accumulators, so each narrow part is stored before the next is made.
};

// One consumer warpgroup's. It stores `Rows` by `Cols` at a time, and the epilogue may take `Registers` of each thread.
template <class End, class Target, Storing When, int Rows, int Cols, int Buffers, int Registers, bool Ragged>
class TileWriter {
 public:
  using Store = StagedStore<Target, Rows, Cols, Buffers, Ragged>;
  using Storage = typename Store::Storage;

  TILEGEMM_DEVICE TileWriter(Storage& storage, const End& epilogue, const Target& d)
      : epilogue_(epilogue), store_(storage, d) {}

  // Called under each step's product.
  TILEGEMM_DEVICE void advance() {
    if constexpr (When == Storing::deferred) store_.advance();
  }

  // Called after the last step, and frees the registers of the previous tile's result.
  TILEGEMM_DEVICE void catch_up() {
    if constexpr (When == Storing::deferred) store_.catch_up();
  }

  // Whether all pieces are on their way.
  TILEGEMM_DEVICE bool is_idle() const { return When != Storing::deferred || store_.is_idle(); }

  // Returns once the pieces that this thread has sent are in global memory.
  static TILEGEMM_DEVICE void wait_for_stores() { arch::cp_async_bulk_wait_group(); }

  // `staged` is the product's InputPlace, or Nothing.
  template <class Result, class Staged>
  TILEGEMM_DEVICE void finish(Result product, Staged staged) {
    if constexpr (When == Storing::in_parts) {
      epilogue_.template run_in_parts<Registers, Cols>(product, staged,
                                                       [&](const Product<Rows, Cols>& part) TILEGEMM_INLINE {
                                                         // A part past the tile's width would be taken for one of the
                                                         // next tile.
                                                         if (is_tiled<Target> && part.origin.col >= part.extent.col)
                                                           return;
                                                         store_.take(part, CaughtUp{});
                                                         store_.flush();
                                                       });
    } else {
      [[maybe_unused]] const auto result = epilogue_.template run<Registers>(std::move(product), staged);
      if constexpr (End::outputs > 0) store_.take(result, CaughtUp{});
      if constexpr (When == Storing::at_once) store_.flush();
    }
  }

 private:
  const End& epilogue_;
  Store store_;
};

}  // namespace tilegemm::detail
