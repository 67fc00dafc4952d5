// The emulated half of arch/mbarrier.hpp, with real phases, arrival counts and byte counts.
#pragma once

#include <tilegemm/emulator/memory.hpp>

namespace tilegemm::detail {
namespace emulation {

inline constexpr int max_barrier_count = (1 << 20) - 1;

// A block of this cluster that the running thread is about to address.
inline Block& visit_block(int rank) {
  if (rank < 0 || rank >= static_cast<int>(cluster().blocks.size()))
    fail(Problem::out_of_range, "addresses rank ", rank, " in a cluster of ", cluster().blocks.size());
  Block& block = cluster().blocks[rank];
  if (block.alive == 0) fail(Problem::early_exit, "addresses ", block, ", which has exited");
  if (&block != self().block) block.visitors.raise(self().now());
  return block;
}

inline Mbarrier& use_barrier(Block& block, std::uint32_t address, bool by_tma = false) {
  Mbarrier& barrier = block.mbarriers[address];
  if (!barrier.live || !self().clock.seen.covers(barrier.initialized))
    fail(Problem::race, "uses the mbarrier at ", address, " of ", block,
         " without knowing that it has been initialized");
  if (by_tma && !self().clock.fenced.covers(barrier.initialized))
    fail(Problem::missing_proxy_fence, "TMA uses the mbarrier at ", address,
         " with no proxy fence after its initialization");
  barrier.users.raise(self().now());
  return barrier;
}

inline void complete_if_due(Mbarrier& barrier) {
  if (barrier.pending != 0 || barrier.bytes != 0) return;
  barrier.released.join(barrier.arriving);
  barrier.released.seen.raise(barrier.completion());
  barrier.released.settle();
  barrier.arriving = {};
  barrier.pending = barrier.arrivals;
  barrier.parity ^= 1;
  ++barrier.phases;
  wake(barrier.waiting);
}

inline void arrive(int rank, std::uint32_t address, int expected_bytes) {
  maybe_give_way();
  Mbarrier& barrier = use_barrier(visit_block(rank), address);
  barrier.bytes += expected_bytes;
  if (barrier.pending == 0 || barrier.bytes > max_barrier_count)
    fail(Problem::invalid_operation, "overflows the arrivals or the bytes of the mbarrier at ", address);
  barrier.arriving.join(self().clock);
  self().tick();
  --barrier.pending;
  complete_if_due(barrier);
}

// Starts an asynchronous write: at some later time, fill(shared memory) writes `bytes` in a block of the cluster, and
// they are counted on that block's barrier.
template <class Fill>
void deliver(Access::Kind kind, int rank, std::uint32_t to, int bytes, std::uint32_t barrier_address, Fill fill) {
  Block& block = visit_block(rank);
  Mbarrier& barrier = use_barrier(block, barrier_address, kind == Access::tma_load);
  const int access = new_access(kind);
  char* shared = Tracker(block, access).write(to, bytes, 16);
  // The block must not exit, or invalidate the barrier, until it knows that the phase of these bytes has completed.
  block.visitors.raise(barrier.completion());
  barrier.users.raise(barrier.completion());
  start_async([fill, shared, bytes, access, &barrier, issuer = self().now()] {
    fill(shared);
    cluster().accesses[access].done = barrier.completion();
    barrier.arriving.seen.raise(issuer);
    barrier.bytes -= bytes;
    complete_if_due(barrier);
  });
}

}  // namespace emulation

namespace arch {

inline void mbarrier_init(std::uint32_t address, std::uint32_t arrivals, Site = {}) {
  using namespace emulation;
  thread_access(Access::store).write(address, 8, 8);
  Mbarrier& barrier = self().block->mbarriers[address];
  if (barrier.live)
    fail(Problem::invalid_operation, "initializes the mbarrier at ", address, " again without invalidating it");
  if (arrivals < 1 || arrivals > max_barrier_count)
    fail(Problem::invalid_operation, "an mbarrier cannot count ", arrivals, " arrivals");
  if (barrier.actor == 0) barrier.actor = cluster().actors++;
  barrier.live = true;
  barrier.initialized = self().now();
  barrier.arrivals = barrier.pending = static_cast<int>(arrivals);
  barrier.bytes = barrier.parity = 0;
  barrier.arriving = barrier.released = {};
}

inline void mbarrier_inval(std::uint32_t address, Site = {}) {
  using namespace emulation;
  if (omitted("barrier_invalidate")) return;
  Mbarrier& barrier = use_barrier(*self().block, address);
  if (const int actor = barrier.users.first_unknown_to(self().clock.seen); actor >= 0) {
    const bool local = actor >= self().block->threads.front().actor && actor <= self().block->threads.back().actor;
    fail(local ? Problem::race : Problem::early_exit, "invalidates the mbarrier at ", address, " while ",
         local ? "another thread" : "another block or a copy", " may still use it");
  }
  thread_access(Access::store).write(address, 8, 8);
  barrier.live = false;
}

inline void fence_mbarrier_init(Site = {}) {
  if (!emulation::omitted("fence_barrier_init")) emulation::self().fenced_barrier_init = true;
}

inline void mbarrier_arrive_if(bool condition, std::uint32_t address, Site = {}) {
  if (condition && !emulation::omitted("barrier_arrive")) emulation::arrive(emulation::self().block->rank, address, 0);
}

inline void mbarrier_arrive_expect_tx_if(bool condition, std::uint32_t address, std::uint32_t bytes, Site = {}) {
  if (condition && !emulation::omitted("barrier_arrive_expecting"))
    emulation::arrive(emulation::self().block->rank, address, static_cast<int>(bytes));
}

inline void mbarrier_arrive_cluster_if(bool condition, std::uint32_t address, int rank, Site = {}) {
  if (condition && !emulation::omitted("barrier_arrive_at_rank")) emulation::arrive(rank, address, 0);
}

inline void st_async(std::uint32_t to, float4 values, std::uint32_t barrier, int rank, Site = {}) {
  if (rank == emulation::self().block->rank)
    emulation::fail(emulator::Problem::invalid_operation, "st.async must go to another block");
  emulation::deliver(emulation::Access::remote_store, rank, to, sizeof values, barrier,
                     [values](char* shared) { std::memcpy(shared, &values, sizeof values); });
  emulation::self().tick();
}

inline bool mbarrier_try_wait_parity(std::uint32_t address, std::uint32_t parity, Site = {}) {
  using namespace emulation;
  give_way();
  const Mbarrier& barrier = use_barrier(*self().block, address);
  const bool over = barrier.parity != static_cast<int>(parity);
  if (over) self().clock.join(barrier.released);
  return over;
}

inline void mbarrier_wait(std::uint32_t address, std::uint32_t parity, const char* purpose, Site = {}) {
  using namespace emulation;
  if (omitted("barrier_wait")) return;
  maybe_give_way();
  Mbarrier& barrier = use_barrier(*self().block, address);
  wait_until(barrier.waiting, {purpose, address}, [&] { return barrier.parity != static_cast<int>(parity); });
  self().clock.join(barrier.released);
}

inline void mbarrier_wait_idly(std::uint32_t address, std::uint32_t parity, const char* purpose, Site = {}) {
  mbarrier_wait(address, parity, purpose);
}

// The emulator does not model scopes, so the wait has already acquired everything.
inline void mbarrier_acquire_cluster(std::uint32_t /*address*/, std::uint32_t /*parity*/) {}

}  // namespace arch
}  // namespace tilegemm::detail
