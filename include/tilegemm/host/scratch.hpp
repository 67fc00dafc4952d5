// Scratch memory: the caller's workspace if there is one, and otherwise a stream-ordered allocation.
#pragma once

#include <cstddef>

#include <tilegemm/core/options.hpp>
#include <tilegemm/host/check.hpp>
#include <tilegemm/pipeline/chunk.hpp>

namespace tilegemm::detail {

inline Status check_workspace(const Workspace& workspace, std::size_t needed, std::initializer_list<Argument> others) {
  if (needed == 0 || (workspace.data == nullptr && workspace.bytes == 0)) return {};
  if (workspace.bytes < needed)
    return refuse(Code::workspace, "the workspace has ", workspace.bytes, " bytes and this call needs ", needed);
  if (workspace.data == nullptr || !is_aligned(workspace.data, chunk_bytes))
    return refuse(Code::invalid_pointer, "the workspace must start on a 16-byte boundary, and not be null");
  TILEGEMM_TRY(check_reachable("the workspace", workspace.data));
  return check_apart("the workspace", footprint(workspace.data, static_cast<std::int64_t>(needed)), others);
}

// Returns use(scratch), with `bytes` of the caller's workspace or else of a stream-ordered allocation.
template <class Use>
Status with_scratch(std::size_t bytes, const Options& options, const Use& use) {
  if (bytes == 0 || options.workspace.data != nullptr) return use(options.workspace.data);
  void* scratch = nullptr;
  TILEGEMM_TRY(arch::allocate(scratch, bytes, options.stream));
  Status used = use(scratch), freed = arch::deallocate(scratch, options.stream);
  return used.ok() ? freed : used;
}

}  // namespace tilegemm::detail
