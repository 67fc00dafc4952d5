// The emulated half of arch/cp_async.hpp.
#pragma once

#include <cstring>
#include <utility>

#include <tilegemm/emulator/mbarrier.hpp>

namespace tilegemm::detail {
namespace emulation {

inline void land(const Thread::Copy& copy) {
  std::memset(copy.to, 0, 16);
  if (copy.bytes > 0) std::memcpy(copy.to, copy.from, copy.bytes);
}

}  // namespace emulation

namespace arch {

inline void copy_async(std::uint32_t to, const void* from, int bytes, Site = {}) {
  using namespace emulation;
  if (bytes < 0 || bytes > 16) fail(Problem::out_of_range, "cp.async cannot read ", bytes, " bytes");
  check_global("cp.async", from, bytes, 16);
  Thread& thread = self();
  if (thread.copy_access == 0) thread.copy_access = new_access(Access::cp_async);
  const Thread::Copy copy{Tracker(*thread.block, thread.copy_access).write(to, 16, 16), from, bytes};
  if (lands_at_once()) land(copy);
  else thread.copies.push_back(copy);
}

inline bool commits_arrive() { return emulator::settings().capability >= 90; }

inline void commit_copies(std::uint32_t address, Site = {}) {
  using namespace emulation;
  if (omitted("commit_copies")) return;
  maybe_give_way();
  Thread& thread = self();
  Mbarrier& barrier = use_barrier(*thread.block, address);
  if (thread.copy_access != 0) cluster().accesses[std::exchange(thread.copy_access, 0)].done = barrier.completion();
  if (!commits_arrive()) ++barrier.pending;
  start_async([&barrier, copies = std::exchange(thread.copies, {})] {
    for (const Thread::Copy& copy : copies) land(copy);
    --barrier.pending;
    complete_if_due(barrier);
  });
}

}  // namespace arch
}  // namespace tilegemm::detail
