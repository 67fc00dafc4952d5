// Runs one cluster to its end, or to its first report, in a seeded order.
#pragma once

#include <cstring>

#include <tilegemm/core/math.hpp>
#include <tilegemm/emulator/builtins.hpp>
#include <tilegemm/emulator/host_thread.hpp>
#include <tilegemm/emulator/warpgroup.hpp>

namespace tilegemm::detail::emulation {

inline uint3 unflatten(std::uint64_t index, dim3 size) {
  return {static_cast<unsigned>(index % size.x), static_cast<unsigned>(index / size.x % size.y),
          static_cast<unsigned>(index / size.x / size.y)};
}

// Leaves garbage where the kernel's uninitialized variables will be.
[[gnu::noinline]] inline void soil_stack() {
  volatile std::uint64_t words[512];
  const std::uint64_t garbage = cluster().random.next() | 0x7fc07fc07fc07fc0;
  for (volatile std::uint64_t& word : words) word = garbage;
}

inline void check_exit(Thread& thread) {
  Block& block = *thread.block;
  int unfinished = thread.copy_access;
  for (const Thread::CopyGroup& group : thread.copy_groups) unfinished = larger(unfinished, group.access);
  for (const int access : thread.open_stores.accesses) unfinished = access;
  for (const StoreGroup& group : thread.store_groups)
    for (const int access : group.accesses) unfinished = access;
  if (unfinished != 0) {
    const Access& access = cluster().accesses[unfinished];
    record(Problem::early_exit, thread, access.location, "exits without having waited for ", access);
  }
  block.known_at_exit.join(thread.clock.seen);
  if (block.alive == 0 && block.visitors.first_unknown_to(block.known_at_exit) >= 0)
    record(Problem::early_exit, thread, {"the kernel's end"},
           "the block exits while a peer or a copy may still address its shared memory");
}

[[gnu::noinline]] inline void thread_main() {
  soil_stack();
  cluster().kernel();
  Thread& thread = self();
  Block& block = *thread.block;
  Warp& warp = block.warps[thread.index / 32];
  thread.exited = true;
  --block.alive;
  warp.alive &= ~(1U << thread.lane());
  leave_warpgroup();
  check_exit(thread);
  // These barriers count only threads that have not exited, so this exit may complete them.
  for (auto& [mask, meeting] : warp.meetings) wake(meeting.waiting);
  wake(block.barriers[0].waiting);
  for (std::size_t phase = thread.cluster_arrivals; phase < cluster().phases.size(); ++phase)
    count_in(cluster().phases[phase]);
  thread.fiber->suspend();
}

inline void add_block(uint3 index) {
  static std::deque<Fiber> fibers;
  RunningCluster& running = cluster();
  const int threads = static_cast<int>(running.config.blockDim.x), warps = ceil_div(threads, 128) * 4;
  Block& block = running.blocks.emplace_back();
  block.index = index;
  block.rank = static_cast<int>(running.blocks.size()) - 1;
  block.alive = threads;
  block.warps.resize(warps);
  block.warpgroups.resize(warps / 4);

  // Dynamic shared memory lies at the top of the address space, which leaves the bottom for __shared__ objects.
  const auto bytes = static_cast<std::uint32_t>(running.config.dynamicSmemBytes);
  void* memory = nullptr;
  if (posix_memalign(&memory, 1024, larger(bytes, 1)) != 0) throw std::bad_alloc();
  block.dynamic_shared.reset(static_cast<char*>(memory));
  block.regions.push_back({(1 << 18) - round_up(bytes, 1024), bytes, block.dynamic_shared.get()});
  for (std::uint32_t offset = 0; offset < bytes; offset += 8) {
    const std::uint64_t garbage = running.random.next();
    std::memcpy(block.dynamic_shared.get() + offset, &garbage, smaller(bytes - offset, 8));
  }

  for (int i = 0; i < threads; ++i) {
    const auto slot = static_cast<std::size_t>(block.rank) * threads + i;
    if (slot == fibers.size()) fibers.emplace_back(slot);
    Thread& thread = block.threads.emplace_back();
    thread.block = &block;
    thread.index = i;
    thread.actor = running.actors++;
    thread.fiber = &fibers[slot];
    thread.fiber->restart(thread_main);
    thread.registers = smaller(65536 / (warps * 32) / 8 * 8, 256);
    thread.tick();
    block.warps[i / 32].alive |= 1U << thread.lane();
    block.runnable.push_back(&thread);
  }
  block.first_warp_actor = running.actors;
  running.actors += warps;
}

inline void run_turn(Block& block, std::size_t steps) {
  RunningCluster& running = cluster();
  blockIdx = block.index;
  blockDim = running.config.blockDim;
  gridDim = running.config.gridDim;
  for (; steps > 0 && !block.runnable.empty() && !running.report; --steps) {
    running_thread = running.random.draw(block.runnable);
    threadIdx = {static_cast<unsigned>(running_thread->index), 0, 0};
    running_thread->fiber->resume();
    running_thread = nullptr;
    // Even late work lands in the end, or a thread that polls for it would spin for ever.
    const std::size_t odds = running.timing == emulator::Timing::late ? 50000 : 16;
    if (!running.in_flight.empty() && running.random.one_in(odds)) running.random.draw(running.in_flight)();
  }
}

inline std::string describe_wait(const Thread& thread) {
  std::string words =
      text(thread.wait.barrier == 0 && !thread.wait.for_warpgroup ? " wait at " : " wait for ", thread.wait.what);
  if (thread.wait.barrier != 0) {
    const Mbarrier& barrier = thread.block->mbarriers[thread.wait.barrier];
    words += text(" (the mbarrier at ", thread.wait.barrier, " lacks ", barrier.pending, " of ", barrier.arrivals,
                  " arrivals and ", barrier.bytes, " bytes)");
  }
  return words + ", at " + describe(location_of(thread));
}

inline void report_deadlock() {
  std::string waits;
  const Thread* blamed = nullptr;
  const auto blame = [](const Thread* thread) {
    return thread->wait.for_warpgroup ? 2 : thread->wait.barrier != 0 ? 1 : 0;
  };
  for (const Block& block : cluster().blocks) {
    for (std::size_t first = 0, last = 0; first < block.threads.size(); first = ++last) {
      const Thread& thread = block.threads[first];
      if (thread.exited) continue;
      if (blamed == nullptr || blame(&thread) > blame(blamed)) blamed = &thread;
      const std::string wait = describe_wait(thread);
      while (last + 1 < block.threads.size() && !block.threads[last + 1].exited &&
             describe_wait(block.threads[last + 1]) == wait)
        ++last;
      waits += text("\n  ", describe(block), ", threads ", first, " to ", last, wait);
    }
  }
  if (blamed == nullptr) return;
  // A wgmma completes once its whole warpgroup has issued it, so a thread stuck on one means that others diverged.
  const bool diverged = blamed->wait.for_warpgroup;
  record(diverged ? Problem::divergence : Problem::deadlock, *blamed, location_of(*blamed),
         diverged ? "its warpgroup has diverged:" : "deadlock:", waits);
}

// `peers` has a host thread for each block but the first.
inline void run_cluster(std::deque<HostThread>& peers) {
  RunningCluster& running = cluster();
  std::vector<Block*> ready;
  while (!running.report) {
    ready.clear();
    for (Block& block : running.blocks)
      if (!block.runnable.empty()) ready.push_back(&block);
    if (ready.empty()) {
      if (running.in_flight.empty()) return report_deadlock();
      running.random.draw(running.in_flight)();
      continue;
    }
    Block& block = *running.random.draw(ready);
    const std::size_t steps = std::size_t{256} << running.random.below(8);
    if (block.rank == 0) run_turn(block, steps);
    else peers[block.rank - 1].run([&] { run_turn(block, steps); });
  }
}

}  // namespace tilegemm::detail::emulation
