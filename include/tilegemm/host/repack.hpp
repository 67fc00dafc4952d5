// Gives a kernel aligned operands: the caller's own where they are, and otherwise copies in scratch memory.
#pragma once

#include <cstddef>
#include <cstdint>

#include <tilegemm/host/check.hpp>
#include <tilegemm/host/launch.hpp>
#include <tilegemm/kernel/repack_kernel.hpp>

namespace tilegemm::detail {

// The copy that a view needs, if any.
inline Repack::Job repack_job(const AnyView& view) {
  const RowMajor<const std::uint16_t> lines{static_cast<const std::uint16_t*>(view.data), view.lines(),
                                            view.line_length(), view.ld};
  if (view.empty() || has_aligned_lines(lines)) return {};
  // Lines that start on 128 bytes load faster, which is worth the padding once they are long.
  const std::int64_t bytes = view.line_length() * view.element_bytes(),
                     padded = round_up(bytes, bytes >= 1024 ? 128 : chunk_bytes);
  return {lines, nullptr, static_cast<unsigned>(padded / chunk_bytes)};
}

inline std::size_t repack_bytes(const AnyView& a, const AnyView& b) {
  return static_cast<std::size_t>(repack_job(a).chunks() + repack_job(b).chunks()) * chunk_bytes;
}

template <class V>
V after_repack(const V& view, const Repack::Job& job) {
  if (job.chunks() == 0) return view;
  return {reinterpret_cast<decltype(view.data)>(job.to), view.rows, view.cols,
          static_cast<std::int64_t>(job.chunks_per_line * (chunk_bytes / sizeof(*view.data)))};
}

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

// Replaces unaligned views with copies in `scratch`, which has repack_bytes(a, b).
template <class A, class B>
static Status repack(A& a, B& b, void* scratch, const Options& options) {
  Repack::Job first = repack_job(a), second = repack_job(b);
  first.to = static_cast<uint4*>(scratch);
  second.to = first.to + first.chunks();
  a = after_repack(a, first);
  b = after_repack(b, second);
  return launch<Repack>(repack_kernel<0>, static_cast<unsigned>(first.blocks() + second.blocks()), options, first,
                        second);
}

}  // namespace tilegemm::detail
