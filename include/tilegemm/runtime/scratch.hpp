// Scratch memory: from the caller's workspace or allocator if there is one, and otherwise a stream-ordered allocation.
#pragma once

#include <cstddef>

#include <tilegemm/core/options.hpp>
#include <tilegemm/runtime/device.hpp>

namespace tilegemm::detail {

// The device's default pool gives its memory back at every synchronization, so that the next call would wait for a real
// allocation. Ours keeps a little. A pool belongs to its device and outlives cudaDeviceReset, so one serves all
// contexts.
inline Status scratch_pool(cudaMemPool_t& pool, const Device& device) {
  constexpr std::uint64_t kept_bytes = 64 << 20;
  const cudaMemPool_t* known = nullptr;
  TILEGEMM_TRY(cached(known, device.ordinal,
                      [&](cudaMemPool_t& made) { return arch::create_pool(made, device.ordinal, kept_bytes); }));
  pool = *known;
  return {};
}

// Some virtual GPUs have no memory pools, and a caller's workspace is then the only way.
inline Status allocate_scratch(void*& scratch, std::size_t bytes, const Device& device, cudaStream_t stream) {
  // A graph owns what is allocated while it is captured.
  cudaMemPool_t pool = nullptr;
  Status status = arch::is_capturing(stream) ? Status{} : scratch_pool(pool, device);
  if (status.ok()) status = arch::allocate(scratch, bytes, pool, stream);
  if (status.ok()) return {};
  return {status.code(),
          text(status.message(), "; give the call ", bytes,
               " bytes through Options::allocator, or for gemm() in Options::workspace"),
          status.cuda_error()};
}

// Returns use(scratch), with `bytes` of the caller's workspace or allocator, or else of a stream-ordered allocation.
template <class Use>
Status with_scratch(std::size_t bytes, const Device& device, const Options& options, const Use& use) {
  if (bytes == 0 || options.workspace.data != nullptr) return use(options.workspace.data);
  if (const Allocator& allocator = options.allocator; allocator.allocate != nullptr) {
    void* const given = allocator.allocate(allocator.context, bytes);
    if (given != nullptr && is_aligned(given, chunk_bytes)) return use(given);
    return refuse(Code::workspace, "the allocator did not give ", bytes, " bytes on a 16-byte boundary");
  }
  const arch::AllowBesideCaptures allowed;
  void* scratch = nullptr;
  TILEGEMM_TRY(allocate_scratch(scratch, bytes, device, options.stream));
  Status used = use(scratch), freed = arch::deallocate(scratch, options.stream);
  return used.ok() ? freed : used;
}

}  // namespace tilegemm::detail
