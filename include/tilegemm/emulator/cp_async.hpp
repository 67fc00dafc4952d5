// The emulated half of arch/cp_async.hpp.
#pragma once

#include <cstring>
#include <utility>

#include <tilegemm/emulator/mbarrier.hpp>

namespace tilegemm::detail {
namespace emulation {

inline void land(const Thread::Copy& copy) {
  std::memset(copy.to, 0, copy.size);
  if (copy.bytes > 0) std::memcpy(copy.to, copy.from, copy.bytes);
}

inline void start_copy(std::uint32_t to, const void* from, int bytes, int size) {
  if (bytes < 0 || bytes > size) fail(Problem::out_of_range, "cp.async cannot read ", bytes, " bytes");
  check_global("cp.async", from, bytes, size);
  Thread& thread = self();
  if (thread.copy_access == 0) thread.copy_access = new_access(Access::cp_async);
  const Thread::Copy copy{Tracker(*thread.block, thread.copy_access).write(to, size, size), from, bytes, size};
  if (lands_at_once()) land(copy);
  else thread.copies.push_back(copy);
}

}  // namespace emulation

namespace arch {

inline void cp_async_16(std::uint32_t to, const void* from, int bytes, Site = {}) {
  emulation::start_copy(to, from, bytes, 16);
}

inline void cp_async_4(std::uint32_t to, const void* from, Site = {}) { emulation::start_copy(to, from, 4, 4); }

inline void cp_async_commit_group(Site = {}) {
  if (emulation::omitted("commit_copies")) return;
  emulation::Thread& thread = emulation::self();
  thread.copy_groups.push_back({std::exchange(thread.copies, {}), std::exchange(thread.copy_access, 0)});
}

template <int Newest>
void cp_async_wait_group(Site = {}) {
  using namespace emulation;
  if (omitted("wait_for_copies")) return;
  Thread& thread = self();
  for (; thread.copy_groups.size() > Newest; thread.copy_groups.pop_front()) {
    const Thread::CopyGroup& group = thread.copy_groups.front();
    for (const Thread::Copy& copy : group.copies) land(copy);
    if (group.access != 0) cluster().accesses[group.access].done = thread.now();
  }
}

inline bool cp_async_arrive_is_counted() { return emulator::settings().capability >= 90; }

inline void cp_async_mbarrier_arrive(std::uint32_t address, Site = {}) {
  using namespace emulation;
  if (omitted("commit_copies")) return;
  maybe_give_way();
  Thread& thread = self();
  Mbarrier& barrier = use_barrier(*thread.block, address);
  if (thread.copy_access != 0) cluster().accesses[std::exchange(thread.copy_access, 0)].done = barrier.completion();
  if (!cp_async_arrive_is_counted()) ++barrier.pending;
  start_async([&barrier, copies = std::exchange(thread.copies, {})] {
    for (const Thread::Copy& copy : copies) land(copy);
    --barrier.pending;
    complete_if_due(barrier);
  });
}

}  // namespace arch
}  // namespace tilegemm::detail
