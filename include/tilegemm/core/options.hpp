// How a call runs, as opposed to what it computes.
#pragma once

#include <driver_types.h>

#include <cstddef>

#include <tilegemm/core/macros.hpp>

namespace tilegemm {

// Which instructions the loaded code multiplies with.
enum class Path {
  none,      // No GPU, or no code for it.
  portable,  // cp.async and mma.sync: sm_80 and later.
  hopper,    // TMA and wgmma: sm_90a.
};

// What to do when a Hopper GPU is about to run the portable path, at about half its speed.
enum class OnPortable { warn_once, allow, refuse };

// Device memory that a call may scribble on, in stream order.
struct Workspace {
  void* data = nullptr;
  std::size_t bytes = 0;
};

// Fields are only ever added at the end, so designated initializers keep compiling.
struct Options {
  cudaStream_t stream = nullptr;
  Workspace workspace = {};  // Left empty, scratch memory is allocated in stream order.
  OnPortable on_portable = OnPortable::warn_once;
  bool dependent_launch = true;  // Set up while the previous kernel in the stream is finishing.
  int max_sms = 0;               // The most SMs to occupy; 0 is all of them.
  bool batch_invariant = false;  // A row's bits depend neither on M nor on where the row is.
  bool constant_a = false;       // No earlier work in the stream is still writing A, so it may be fetched early.
  bool constant_b = false;
};

}  // namespace tilegemm
