// The flags that tell a running kernel which rows of A have arrived, and the counters that report finished rows of D.
#pragma once

#include <tilegemm/core/std.hpp>

namespace tilegemm {

/// How chunked_rows() cuts A and D, and what it synchronizes on. Each array has an element for each chunk, starts as
/// zeros, and serves one call at a time.
struct Chunks {
  std::int64_t rows = 0;  ///< In each chunk: a multiple of 128. The last chunk may have fewer.
  int first = 0;          ///< The chunk to start with. The others follow in order, and wrap around.
  /// Flags, or null if all of A is there. The kernel reads a chunk of A only once its flag is not 0, and sets the flag
  /// back to 0 when it has finished that chunk.
  unsigned* ready = nullptr;
  /// Counters, or null. The kernel adds 1 once that chunk of D is written and visible to the whole system.
  unsigned* completed = nullptr;
  /// Device memory in which the kernel counts finished tiles, and which it leaves as zeros. Either of the above needs
  /// it.
  unsigned* tile_counts = nullptr;
};

}  // namespace tilegemm
