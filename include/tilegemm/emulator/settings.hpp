// Which GPU the emulator models, and how it orders threads and asynchronous work.
#pragma once

#include <cstdint>
#include <functional>

#include <tilegemm/core/options.hpp>
#include <tilegemm/emulator/report.hpp>

namespace tilegemm::emulator {

/// When asynchronous work, such as a copy or a wgmma, takes effect.
enum class Timing {
  seeded,  ///< The seed picks one of the others for each cluster.
  early,   ///< As soon as it is issued.
  late,    ///< As late as possible, usually when no thread can run without it.
  mixed,   ///< At random times.
};

/// The GPU that the emulator models, and how it schedules a kernel. settings() holds the ones in use.
struct Settings {
  std::uint64_t seed = 1;          ///< Decides the order of blocks and threads, the timing, and uninitialized values.
  Timing timing = Timing::seeded;  ///< When asynchronous work takes effect.
  /// The path that the code counts as compiled for. Path::none is a build with no usable image.
  Path path = Path::hopper;
  int capability = 90;            ///< The compute capability, as 10 * major + minor.
  int sms = 132;                  ///< The number of SMs.
  int shared_bytes = 232448;      ///< The most shared memory that one block can have.
  bool host_memory_is_ok = true;  ///< If false, only memory from cudaMalloc counts as device memory.

  /// For mutation tests. If set, it is called before each fence, wait and barrier, which is skipped if it returns true.
  std::function<bool(const char* instruction, Location)> omit = {};

  /// Whether the GPU can address pageable host memory that the runtime does not know of, as a GH200 can.
  bool addresses_pageable_memory = false;  // As a GH200 does, though the runtime does not know of that memory.
  bool has_memory_pools = true;            ///< Whether there are memory pools, which some virtual GPUs lack.
  int green_context_sms = 0;               ///< If not 0, every stream belongs to a green context with this many SMs.
  int sm_megahertz = 1980;                 ///< The SMs' clock. Only the choice of a kernel depends on it.
  int memory_gigabytes_per_second = 3352;  ///< The memory's peak speed, likewise.
};

/// The settings, which all threads of the process share. Change them from host code, and only between launches.
inline Settings& settings() {
  static Settings current;
  return current;
}

}  // namespace tilegemm::emulator
