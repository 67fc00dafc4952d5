// The one ring of shared-memory stages between the threads that load and the warpgroups that multiply.
#pragma once

#include <tilegemm/arch/mbarrier.hpp>
#include <tilegemm/copy/tma_operand.hpp>
#include <tilegemm/copy/view_loader.hpp>
#include <tilegemm/pipeline/crew.hpp>
#include <tilegemm/tile/stage.hpp>

namespace tilegemm {

/// What tile_at() makes. It refers to its source, so pass it straight to Ring::load().
template <class Source>
struct TileAt {
  const Source& source;
  Position origin;
  detail::TmaIssuer<Source> issuer;
};

/// Names a tile for Ring::load(). Each loading thread calls it, with the same arguments.
/// @param source A view, a batch, a Gather or a TmaSource.
/// @param origin The tile's first element, which must not be negative. What overhangs the source is loaded as zeros.
template <class Source>
TILEGEMM_DEVICE TileAt<Source> tile_at(const Source& source, Position origin, detail::arch::Site = {}) {
  return {source, origin, detail::TmaIssuer<Source>(source, origin)};
}

/// Promises that a kernel has no other use for the cluster's barrier, nor for the storage. Its blocks then
/// meet only just before their first load, and its threads leave without waiting for each other.
struct WholeKernel {};

namespace detail {

struct SplitSum;
template <class Ring, bool TakesTurns>
class Turns;
template <class Ring, class A, class B, class StepMma, bool Overlaps, bool Crops>
class Mainloop;

// The barriers come first, so that the portable path can cut the ring short on a GPU with less shared memory.
TILEGEMM_HOST_DEVICE constexpr int ring_bytes(int stages, int stage_bytes) {
  return round_up(16 * (stages + 1), 1024) + stages * stage_bytes;
}

template <class... Tiles>
TILEGEMM_HOST_DEVICE constexpr int bytes_before(int tile) {
  int bytes = 0, index = 0;
  ((bytes += index++ < tile ? Tiles::footprint : 0), ...);
  return bytes;
}

}  // namespace detail

/// A queue of stages in shared memory. The whole crew constructs and destroys it together. In between, the loading
/// threads load() each stage and all consumers acquire() it, in the same order.
/// @tparam Team A Crew.
/// @tparam Count How many stages it has, from 1 to 63.
/// @tparam Tiles The SharedTiles that each stage holds.
template <class Team, int Count, class... Tiles>
class Ring {
  static_assert(Count >= 1 && Count <= 63, "tilegemm: a ring has from 1 to 63 stages");

 public:
  static constexpr int stages = Count;
  /// How many warpgroups share the rows of each stage.
  static constexpr int warpgroups = Team::takes_turns ? 1 : Team::warpgroups;
  static constexpr int tile_count = sizeof...(Tiles);
  static constexpr int stage_bytes = (Tiles::footprint + ...);

  template <int Index>
  using Tile = detail::TypeAt<Index, Tiles...>;

  template <int Index>
  static constexpr int tile_offset = detail::bytes_before<Tiles...>(Index);

  /// The ring's shared memory, which the caller places.
  struct Storage {
    std::uint64_t barriers[Count + 1][2];  // A full and an empty one for each stage, and a spare pair.
    alignas(1024) unsigned char slots[Count][stage_bytes];
  };
  static_assert(sizeof(Storage) == detail::ring_bytes(Count, stage_bytes));

  /// How much of a Storage the portable path needs, if it lies at the end of dynamic shared memory.
  static constexpr int least_bytes = sizeof(Storage) - (Count - detail::smaller(Count, 2)) * stage_bytes;

  /// Sets up the barriers, and waits for the rest of the crew and of the cluster to do so.
  /// @param storage Shared memory that nothing else uses while the ring lives.
  /// @param crew The calling thread's Crew.
  TILEGEMM_DEVICE Ring(Storage& storage, const Team& crew, detail::arch::Site = {}) : Ring(storage, crew, false) {
    meet_cluster();
  }

  // meet_cluster() must come before any load() or acquire().
  TILEGEMM_DEVICE Ring(Storage& storage, const Team& crew, WholeKernel, detail::arch::Site = {})
      : Ring(storage, crew, true) {}

  Ring(const Ring&) = delete;
  Ring& operator=(const Ring&) = delete;

  /// Waits for the whole crew, and leaves the storage free for any other use, unless the ring is the whole kernel.
  TILEGEMM_DEVICE ~Ring() {
    audit_.close(base_, crew_.loads(), crew_.warpgroup() >= 0);
    meet_cluster();
    // Other blocks release stages here, so this one must stay until the last of them has.
    if (Team::load_sharers() > 1 && crew_.loads()) {
      TILEGEMM_NO_UNROLL
      for (int i = 0; i < Count; ++i, advance(head_))
        detail::arch::mbarrier_wait(empty(head_.slot), head_.phase ^ 1, "the cluster to release its last stages");
    }
    // A thread must not exit with cp.async copies in flight, so only a kernel that loads by TMA alone skips the rest.
    if (is_whole_kernel_ && !threads_write()) return;
    crew_.sync();
    if (crew_.thread() < 2 * barrier_pairs) detail::arch::mbarrier_inval(base_ + 8 * crew_.thread());
    crew_.sync();
  }

  TILEGEMM_DEVICE void meet_cluster() {
    if (awaits_cluster_) detail::arch::barrier_cluster_wait();
    awaits_cluster_ = false;
  }

  /// How many stages are in use, which is fewer than `stages` only on a GPU with too little shared memory.
  TILEGEMM_DEVICE int depth() const { return depth_; }

  /// Waits for a free stage, and starts filling it. All loading threads call it: the producer's, or else the crew's.
  /// @param from One tile_at() for each tile of a stage.
  template <class... Sources>
  TILEGEMM_DEVICE void load(TileAt<Sources>... from) {
    static_assert(sizeof...(Sources) == tile_count, "tilegemm: load() takes one tile_at() for each tile of a stage");
    static_assert(Team::copies || ((detail::is_tma<Sources> || std::is_same_v<Sources, detail::Nothing>) && ...),
                  "tilegemm: with tg::Tma every source is a TmaSource; tg::CpAsync takes views too");
    load_tiles<Tiles...>(std::make_integer_sequence<int, tile_count>{}, from...);
  }

  // Fills the next stage with one tile of another kind, which starts where the stage does.
  template <class Other, class Source>
  TILEGEMM_DEVICE void load_as(TileAt<Source> from) {
    static_assert(Other::footprint <= stage_bytes);
    load_tiles<Other>(std::integer_sequence<int, 0>{}, from);
  }

  // With commit groups, a stage is published only by the next load, or by this.
  TILEGEMM_DEVICE void publish_all() {
    if (Team::commits_groups()) publish<0>(0);
  }

  // Whether acquire() would return at once. The whole warp calls it, and gets one answer.
  TILEGEMM_DEVICE bool is_next_filled() const {
    return detail::arch::warp_uniform(detail::arch::mbarrier_try_wait_parity(full(tail_.slot), tail_.phase)) != 0;
  }

  /// Waits for the next stage to be filled, and returns it. All consumers call it, once for each load().
  TILEGEMM_DEVICE Stage<Ring> acquire(detail::arch::Site = {}) {
    const Cursor at = tail_;
    advance(tail_);
    audit_.count_acquire();
    detail::arch::mbarrier_wait(full(at.slot), at.phase, "a stage to be filled");
    if (Team::copies_operands && !Team::commits_groups()) detail::arch::fence_proxy_async();
    return Stage<Ring>(tiles(at.slot), empty(at.slot), Team::takes_turns ? 0 : crew_.warpgroup());
  }

 private:
  friend Stage<Ring>;
  friend detail::SplitSum;
  friend detail::Turns<Ring, true>;
  template <class, class, class, class, bool, bool>
  friend class detail::Mainloop;

  struct Cursor {
    int slot = 0;
    std::uint32_t phase = 0;
  };

  static constexpr int first_slot = sizeof(Storage) - Count * stage_bytes;
  // The spare pair serves a split K, or the turns of a ping-pong.
  static constexpr int barrier_pairs = Count + (Team::splits_k || Team::takes_turns);

  template <class Filled>
  using DestinationOf = detail::Destination<Filled, Team::copying_threads>;

  TILEGEMM_DEVICE Ring(Storage& storage, const Team& crew, bool is_whole_kernel)
      : crew_(crew),
        base_(detail::arch::warp_uniform(detail::arch::shared_address(&storage))),
        is_whole_kernel_(is_whole_kernel),
        depth_(usable_depth()) {
    const int committing_threads =
        threads_write() && !Team::commits_groups() && detail::arch::cp_async_arrive_is_counted() ? Team::copying_threads
                                                                                                 : 0;
    // A warp can initialize only one barrier at a time, so those that multiply share them out.
    if (crew_.warpgroup() >= 0 && detail::arch::elect_sync()) {
      TILEGEMM_NO_UNROLL
      for (int slot = crew_.warp() - 4 * Team::has_producer; slot < barrier_pairs; slot += 4 * Team::warpgroups) {
        const bool is_stage = barrier_pairs == Count || slot < Count;
        detail::arch::mbarrier_init(full(slot), is_stage            ? Team::loading_warps() + committing_threads
                                                : Team::takes_turns ? 4
                                                                    : 1);
        detail::arch::mbarrier_init(empty(slot),
                                    4 * warpgroups * (is_stage ? Team::load_sharers() : Team::k_sharers()));
      }
    }
    // TMA is about to use the barriers, and memory that these threads may have written.
    detail::arch::fence_proxy_async();
    if (awaits_cluster_) {
      detail::arch::fence_mbarrier_init();
      // A whole kernel has written nothing but the barriers.
      detail::arch::barrier_cluster_arrive(!is_whole_kernel);
    } else {
      crew_.sync();
    }
  }

  TILEGEMM_DEVICE std::uint32_t full(int slot) const { return base_ + 16 * slot; }
  TILEGEMM_DEVICE std::uint32_t empty(int slot) const { return full(slot) + 8; }
  TILEGEMM_DEVICE std::uint32_t delivered() const { return full(Count); }
  TILEGEMM_DEVICE std::uint32_t vacated() const { return empty(Count); }
  TILEGEMM_DEVICE std::uint32_t turn_of(int warpgroup) const { return full(Count) + 8 * warpgroup; }
  TILEGEMM_DEVICE detail::SharedPlace tiles(int slot) const {
    return detail::SharedPlace::at(base_).moved(first_slot).moved(stage_bytes, slot);
  }

  static TILEGEMM_DEVICE bool threads_write() { return Team::copies || !detail::arch::hopper(); }

  TILEGEMM_DEVICE int usable_depth() const {
    if (detail::arch::hopper()) return Count;
    return detail::smaller(static_cast<int>(detail::arch::shared_end() - tiles(0).address) / stage_bytes, Count);
  }

  TILEGEMM_DEVICE void advance(Cursor& cursor) const {
    if (++cursor.slot == depth_) cursor = {0, cursor.phase ^ 1};
  }

  // Moves on by `count` stages, which another warpgroup acquires.
  TILEGEMM_DEVICE void pass_over(unsigned count) {
    const unsigned slots = tail_.slot + count;
    tail_ = {static_cast<int>(slots % depth_), tail_.phase ^ slots / depth_ % 2};
    audit_.count_acquire(static_cast<int>(count));
  }

  template <class... Filled, int... Index, class... Sources>
  TILEGEMM_DEVICE void load_tiles(std::integer_sequence<int, Index...>, const TileAt<Sources>&... from) {
    constexpr bool any_tma = (detail::is_tma<Sources> || ...);
    const std::uint32_t barrier = full(head_.slot), stage = tiles(head_.slot).address;
    // On a new barrier the phase before the first counts as over, so the first round does not wait.
    if constexpr (Team::has_producer)
      detail::arch::mbarrier_wait_idly(empty(head_.slot), head_.phase ^ 1, "a stage to be released");
    else detail::arch::mbarrier_wait(empty(head_.slot), head_.phase ^ 1, "a stage to be released");
    (load_tile(DestinationOf<Filled>{stage + tile_offset<Index>, crew_.thread()}, from.source, from.origin), ...);
    advance(head_);
    audit_.count_load();
    if (Team::commits_groups()) {
      detail::arch::cp_async_commit_group();
      return publish<1>(barrier);
    }
    if (threads_write()) detail::arch::cp_async_mbarrier_arrive(barrier);
    detail::arch::sync_warp();
    if (!any_tma || !detail::arch::hopper() || (Team::loading_warps() > 1 && crew_.warp() != 0)) {
      detail::arch::mbarrier_arrive_if(detail::lane() == 0, barrier);
    } else if (detail::arch::elect_sync()) {
      detail::arch::mbarrier_arrive_expect_tx_if(true, barrier, (from.issuer.bytes() + ...));
      (from.issuer.load(stage + tile_offset<Index>, barrier, from.origin), ...);
    }
  }

  // Hands the stage that is waiting for it to the consumers, once all but the `Newest` groups have landed. `next` is
  // the barrier of the stage that waits afterwards, or 0.
  template <int Newest>
  TILEGEMM_DEVICE void publish(std::uint32_t next) {
    detail::arch::cp_async_wait_group<Newest>();
    detail::arch::fence_proxy_async();
    detail::arch::sync_warp();
    detail::arch::mbarrier_arrive_if(unpublished_ != 0 && detail::lane() == 0, unpublished_);
    unpublished_ = next;
  }

  // A wait speaks only for the warp that made it, so each warp releases for itself, to every block that loads here.
  static TILEGEMM_DEVICE void release(std::uint32_t barrier) {
    detail::arch::sync_warp();
    const int lane = detail::lane();
    if (Team::shares_loads && detail::arch::hopper()) {
      const int first_rank = static_cast<int>(detail::arch::cluster_place().block.z) * Team::load_sharers();
      detail::arch::mbarrier_arrive_cluster_if(lane < Team::load_sharers(), barrier, first_rank + lane);
    } else {
      detail::arch::mbarrier_arrive_if(lane == 0, barrier);
    }
  }

  Team crew_;
  // Through a shuffle, or ptxas would work it out again from a slow special register at every step.
  std::uint32_t base_;
  bool awaits_cluster_ = Team::load_sharers() * Team::k_sharers() > 1;
  bool is_whole_kernel_;
  int depth_;
  Cursor head_;
  Cursor tail_;
  std::uint32_t unpublished_ = 0;
  detail::arch::RingAudit audit_;
};

}  // namespace tilegemm
