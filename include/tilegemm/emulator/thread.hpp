// The emulated half of arch/thread.hpp.
#pragma once

#include <tilegemm/emulator/target.hpp>
#include <tilegemm/emulator/warpgroup.hpp>

namespace tilegemm::detail::arch {

inline int warp_uniform(int value) { return __shfl_sync(~0U, value, 0); }

inline bool elect_one() { return emulation::self().lane() == 0; }

inline void sync_warp(Site = {}) {
  if (!emulation::omitted("sync_warp")) __syncwarp();
}

inline void sync_named(int barrier, int threads, Site = {}) {
  using namespace emulation;
  // Crew::sync is one line with many callers, so it is their lines that a mutation names.
  const auto& omit = emulator::settings().omit;
  const Frame* frame = self().frames->outer != nullptr ? self().frames->outer : self().frames;
  if (omit && omit("sync_named", frame->location)) return;
  if (barrier < 0 || barrier > 15 || threads % 32 != 0)
    fail(Problem::invalid_operation, "uses named barrier ", barrier, " for ", threads,
         " threads; there are 16, for whole warps");
  meet(
      self().block->barriers[barrier], barrier == 0 ? "a block barrier" : "a named barrier", nullptr,
      [&] { return threads; }, share_clocks);
}

inline ClusterPlace cluster_place() {
  const uint3 shape = hopper() ? emulation::cluster().shape : uint3{1, 1, 1};
  return {shape,
          {blockIdx.x % shape.x, blockIdx.y % shape.y, blockIdx.z % shape.z},
          {blockIdx.x / shape.x, blockIdx.y / shape.y, blockIdx.z / shape.z},
          hopper() ? static_cast<unsigned>(emulation::self().block->rank) : 0};
}

inline void sync_cluster_relaxed(Site = {}) {
  using namespace emulation;
  if (omitted("sync_cluster_relaxed")) return;
  const auto alive = [] {
    int count = 0;
    for (const Block& block : cluster().blocks) count += block.alive;
    return count;
  };
  meet(cluster().barrier, "the cluster's barrier", nullptr, alive,
       [](const std::vector<Rendezvous::Visitor>& visitors) {
         Clock released;
         for (const Rendezvous::Visitor& visitor : visitors)
           if (std::exchange(visitor.thread->fenced_barrier_init, false)) released.join(visitor.thread->clock);
         for (const Rendezvous::Visitor& visitor : visitors) {
           visitor.thread->clock.join(released);
           visitor.thread->tick();
         }
       });
}

inline void set_registers(int count, bool grow) {
  using namespace emulation;
  if (!hopper()) return;
  Thread& thread = self();
  reach("setmaxnreg", count);
  if (count < 24 || count > 256 || count % 8 != 0 || (grow ? count < thread.registers : count > thread.registers))
    fail(Problem::invalid_operation, "cannot ", grow ? "grow" : "shrink", " from ", thread.registers, " registers to ",
         count);
  Block& block = *thread.block;
  wait_until(block.wanting_registers, {"registers from its block's pool"},
             [&] { return block.free_registers >= count - thread.registers; });
  block.free_registers -= count - thread.registers;
  thread.registers = count;
  // A warpgroup gives up its registers as one.
  if (!grow && warpgroup_of(thread).program[thread.position - 1].is_issued()) wake(block.wanting_registers);
}

template <int Registers>
void shrink_registers(Site = {}) {
  set_registers(Registers, false);
}

template <int Registers>
void grow_registers(Site = {}) {
  set_registers(Registers, true);
}

inline void wait_for_previous_grid(Site = {}) {
  if (!emulation::omitted("wait_for_previous_grid")) emulation::self().waited_for_grid = true;
}

inline void allow_next_grid() {}

}  // namespace tilegemm::detail::arch
