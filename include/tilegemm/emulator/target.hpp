// The emulated target, and the call sites that reports name.
#pragma once

#include <tilegemm/emulator/builtins.hpp>

namespace tilegemm::detail::arch {

#define TILEGEMM_IF if
inline bool hopper() { return emulator::settings().path == Path::hopper; }
inline bool is_compiled_for(Path path) { return path != (hopper() ? Path::portable : Path::hopper); }

using emulation::Site;

}  // namespace tilegemm::detail::arch
