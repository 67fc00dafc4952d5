// A GEMM kernel's side of chunked rows: when it waits for a chunk of A, and when it reports a tile of D.
#pragma once

#include <tilegemm/pipeline/dependent_launch.hpp>
#include <tilegemm/schedule/chunked.hpp>

namespace tilegemm::detail {

// Each consumer thread keeps one of these. This form serves a scheduler with no chunks.
template <class TileScheduler, class Pipe, bool HasProducer, bool IsPingPong>
struct ChunkSignals {
  static TILEGEMM_DEVICE void wait_for_previous_grid() { tilegemm::wait_for_previous_grid(); }
  static TILEGEMM_DEVICE void before_loading(const TileScheduler& /*scheduler*/, const Work& /*work*/) {}
  static TILEGEMM_DEVICE void after_loading() {}
  template <class... Arguments>
  TILEGEMM_DEVICE void before_product(const Arguments&... /*arguments*/) {}
  template <class... Arguments>
  TILEGEMM_DEVICE void under_product(const Arguments&... /*arguments*/) {}
  template <class... Arguments>
  TILEGEMM_DEVICE void after_product(const Arguments&... /*arguments*/) {}
  template <class... Arguments>
  TILEGEMM_DEVICE void settle(const Arguments&... /*arguments*/) {}
  template <class... Arguments>
  TILEGEMM_DEVICE void after_finishing(const Arguments&... /*arguments*/) {}
};

// To report a tile is to add it to its chunk's tile count. That waits for the tile's stores and for a fence, so where
// possible it is done while the next tile is multiplied.
template <class TileScheduler, class Pipe, bool HasProducer, bool IsPingPong>
  requires(has_chunks<TileScheduler>)
struct ChunkSignals<TileScheduler, Pipe, HasProducer, IsPingPong> {
  // The next kernel may start only once every flag has been seen, or it would take the SMs that their sender needs.
  static TILEGEMM_DEVICE void wait_for_previous_grid() { arch::griddepcontrol_wait(); }
  static TILEGEMM_DEVICE void before_loading(const TileScheduler& scheduler, const ChunkWork& work) {
    scheduler.await(work.chunk);
  }
  static TILEGEMM_DEVICE void after_loading() { arch::griddepcontrol_launch_dependents(); }

  // The sender may hold the next chunk back until this one is complete, so a warp reports its last tile before it
  // waits for a stage that has not arrived.
  template <class Writer>
  TILEGEMM_DEVICE void before_product(const TileScheduler& scheduler, const ChunkWork& work,
                                      const typename Pipe::Multiplier& multiplier, Writer& writer) {
    if constexpr (!HasProducer) scheduler.await(work.chunk);
    if constexpr (defers) {
      if (chunk_ != none && !multiplier.is_loaded()) settle(scheduler, writer);
      steps_to_wait_ = (multiplier.warpgroup() + 1) * steps_between_warpgroups;
    }
  }

  template <class Writer>
  TILEGEMM_DEVICE void under_product(const TileScheduler& scheduler, Writer& writer) {
    if constexpr (defers)
      if (chunk_ != none && writer.is_idle() && --steps_to_wait_ == 0) report(scheduler, writer);
  }

  // The writer has caught up.
  template <class Writer>
  TILEGEMM_DEVICE void after_product(const TileScheduler& scheduler, Writer& writer) {
    if (chunk_ != none) report(scheduler, writer);
  }

  // Sends the rest of the last tile, and makes its report if that is still due.
  template <class Writer>
  TILEGEMM_DEVICE void settle(const TileScheduler& scheduler, Writer& writer) {
    writer.catch_up();
    after_product(scheduler, writer);
  }

  template <class Writer>
  TILEGEMM_DEVICE void after_finishing(const TileScheduler& scheduler, const ChunkWork& work, Writer& writer) {
    chunk_ = work.chunk;
    if constexpr (!defers) settle(scheduler, writer);
  }

 private:
  // With ping-pong, the other warpgroup's product hides the report.
  static constexpr bool defers = HasProducer && !IsPingPong;
  // While one warpgroup reports, the others keep the tensor cores busy.
  static constexpr int steps_between_warpgroups = 4;
  static constexpr int none = -1;

  template <class Writer>
  TILEGEMM_DEVICE void report(const TileScheduler& scheduler, Writer& writer) {
    writer.wait_for_stores();
    scheduler.report(chunk_, 4 * (IsPingPong ? 1 : Pipe::warpgroups));
    chunk_ = none;
  }

  int chunk_ = none;  // The chunk of the tile that is finished but not yet reported.
  int steps_to_wait_ = 0;
};

}  // namespace tilegemm::detail
