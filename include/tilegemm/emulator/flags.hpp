// The emulated half of arch/flags.hpp.
#pragma once

#include <tilegemm/emulator/memory.hpp>

namespace tilegemm::detail::arch {

inline void await_flag(const unsigned* flag, Site = {}) {
  if (load_global(flag) == 0)
    emulation::fail(
        emulator::Problem::deadlock,
        "waits for a flag that is 0; the emulator runs nothing beside a kernel, so set it before the launch");
}

inline void clear_flag(unsigned* flag, Site = {}) { store_global(flag, 0U); }

inline bool arrive_on_tally(unsigned* tally, unsigned arrivals, Site = {}) {
  const unsigned before = load_global(tally);
  store_global(tally, before >= arrivals - 1 ? 0 : before + 1);
  return before == arrivals - 1;
}

inline void raise_counter(unsigned* counter, Site = {}) { store_global(counter, load_global(counter) + 1); }

}  // namespace tilegemm::detail::arch
