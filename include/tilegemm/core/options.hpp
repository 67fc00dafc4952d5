// How a call runs, as opposed to what it computes.
#pragma once

#include <driver_types.h>

#include <cstddef>

#include <tilegemm/core/path.hpp>

namespace tilegemm {

/// What to do when a Hopper GPU is about to run the portable path, at about half its speed.
enum class OnPortable {
  warn_once,  ///< Say so on stderr, once for the program.
  allow,      ///< Say nothing.
  refuse,     ///< Return Code::portable_refused.
};

/// Device memory that a call may overwrite, in stream order. workspace_bytes() says how much is enough.
struct Workspace {
  void* data = nullptr;  ///< On a 16-byte boundary. It may hold anything.
  std::size_t bytes = 0;
};

/// Where a call gets its scratch memory from, for a program that has an allocator of its own.
struct Allocator {
  /// Is called at most once for each call, and only if that needs scratch memory. It returns `bytes` of device
  /// memory on a 16-byte boundary, or null, and must not throw. Free them in stream order once the call has returned.
  void* (*allocate)(void* context, std::size_t bytes) = nullptr;
  void* context = nullptr;  ///< Is passed on to that function.
};

/// How a call runs. Fields are only ever added at the end, so designated initializers keep compiling.
struct Options {
  cudaStream_t stream = nullptr;  ///< Null is the default stream of the file that holds the kernels.
  Workspace workspace = {};       ///< If it is empty, scratch memory is allocated in stream order.
  OnPortable on_portable = OnPortable::warn_once;
  bool dependent_launch = true;  ///< Lets the kernel set itself up while the previous one in the stream finishes.
  int max_sms = 0;               ///< The most SMs to occupy, or 0 for all of them.
  bool batch_invariant = false;  ///< Makes a row's bits depend neither on M nor on where the row is.
  bool constant_a = false;       ///< Promises that no earlier work in the stream still writes A, so it is prefetched.
  bool constant_b = false;       ///< The same for B.
  Allocator allocator = {};      ///< Serves where the workspace is empty.
};

}  // namespace tilegemm
