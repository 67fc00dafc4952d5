// Refuses a buffer that is malformed, out of the GPU's reach or in another's way, naming it and the numbers.
#pragma once

#include <cstdint>
#include <span>

#include <tilegemm/arch/runtime.hpp>
#include <tilegemm/core/options.hpp>
#include <tilegemm/problem/gemm_problem.hpp>
#include <tilegemm/problem/overlap.hpp>

namespace tilegemm::detail {

// TMA's limit on a stride, which holds on every path so that none is a special case.
inline constexpr std::int64_t max_stride_bytes = (std::int64_t{1} << 40) - 16;
inline constexpr std::int64_t max_span_bytes = std::int64_t{1} << 56;

inline std::string type_name_of(const AnyView& view) {
  return text(view.order == Order::row_major ? "RowMajor<" : "ColMajor<", facts_of(view.type).name, ">");
}

inline Status check_size(const Argument& argument) {
  const Buffer& buffer = argument.buffer;
  const auto check = [&](std::int64_t rows, std::int64_t cols) {
    if (rows >= 0 && cols >= 0 && rows <= max_extent && cols <= max_extent) return Status{};
    return refuse(Code::invalid_shape, argument.name, " is ", rows, " x ", cols, "; sizes go from 0 to ", max_extent);
  };
  if (buffer.count < 0 || buffer.count > max_extent)
    return refuse(Code::invalid_shape, argument.name, " is a batch of ", buffer.count, "; counts go from 0 to ",
                  max_extent);
  if (argument.facts.has_index) TILEGEMM_TRY(check(buffer.view.rows, buffer.view.cols));
  return check(argument.rows, argument.cols);
}

inline Status check_count(const Argument& argument, std::int64_t count) {
  if (!argument.buffer.is_batch || argument.buffer.count == count) return {};
  return refuse(Code::invalid_shape, argument.name, " is a batch of ", argument.buffer.count, " and the call has ",
                count);
}

// The pointer of an empty view, the leading dimension of a single line and the stride of a single matrix may be
// anything.
inline Status check_layout(const Argument& argument) {
  const char* name = argument.name;
  const Buffer& buffer = argument.buffer;
  const AnyView& view = buffer.view;
  if (buffer.distinct() == 0) return {};
  if (view.data == nullptr && !argument.facts.is_listed())
    return refuse(Code::invalid_pointer, name, " is ", argument.rows, " x ", argument.cols, " but its pointer is null");
  const int alignment = argument.facts.is_packed() ? 16 : view.element_bytes();
  if (const auto excess = reinterpret_cast<std::uintptr_t>(view.data) % alignment; excess != 0)
    return refuse(Code::invalid_pointer, name, "'s pointer is ", excess, " past a multiple of its ", alignment,
                  argument.facts.is_packed() ? "-byte chunks" : "-byte element");
  const auto most = [&](std::int64_t count) {
    return smaller(max_stride_bytes, max_span_bytes / count) / view.element_bytes();
  };
  if (buffer.stride < 0 || buffer.stride > most(buffer.count))
    return refuse(Code::invalid_stride, name, "'s matrices are ", buffer.stride, " apart; that goes from 0 to ",
                  most(buffer.count));
  if (argument.facts.is_packed() && buffer.stride % alignment != 0)
    return refuse(Code::invalid_stride, name, "'s matrices are ", buffer.stride,
                  " bytes apart, which is not a multiple of ", alignment);
  if (argument.facts.is_packed() && buffer.stride / view.ld < view.lines() && buffer.stride % view.ld != 0)
    return refuse(Code::invalid_stride, name, "'s matrices are ", buffer.stride, " bytes apart, and each takes ",
                  view.lines() * view.ld);
  if (view.lines() == 1) return {};
  if (view.ld < view.line_length())
    return refuse(Code::invalid_stride, name, "'s leading dimension is ", view.ld, " but its ",
                  view.order == Order::row_major ? "rows" : "columns", " are ", view.line_length(), " long");
  if (view.ld > most(view.lines()))
    return refuse(Code::invalid_stride, name, "'s leading dimension is ", view.ld, "; the most it can be is ",
                  most(view.lines()));
  return {};
}

inline Status check_reachable(const char* name, const void* pointer, cudaStream_t stream) {
  cudaPointerAttributes attributes{};
  TILEGEMM_TRY(arch::pointer_attributes(attributes, pointer));
  const bool unknown = attributes.type == cudaMemoryTypeUnregistered;
  // What a graph allocates is unknown to the runtime until the graph runs.
  if ((!unknown && attributes.devicePointer == pointer) || (unknown && arch::is_capturing(stream))) return {};
  if (!unknown)
    return refuse(Code::invalid_pointer, name, " belongs to device ", attributes.device,
                  ", and the current device cannot reach it");
  // A GH200, or any GPU with heterogeneous memory management, can address what malloc returns.
  int ordinal = 0, is_addressable = 0;
  TILEGEMM_TRY(arch::device_ordinal(ordinal));
  TILEGEMM_TRY(arch::device_attribute(is_addressable, cudaDevAttrPageableMemoryAccess, ordinal));
  if (is_addressable != 0) return {};
  return refuse(Code::invalid_pointer, name, " points to ordinary host memory; allocate it with cudaMalloc");
}

inline Status check_reachable(const Argument& argument, cudaStream_t stream) {
  return argument.buffer.distinct() == 0 || argument.facts.is_listed()
             ? Status{}
             : check_reachable(argument.name, argument.buffer.view.data, stream);
}

// All that can be checked of an argument on its own.
inline Status check_alone(const Argument& argument, cudaStream_t stream) {
  TILEGEMM_TRY(check_size(argument));
  TILEGEMM_TRY(check_layout(argument));
  return check_reachable(argument, stream);
}

// Only the device knows where the matrices of a list lie.
inline Footprints footprints(const Argument& argument) {
  return footprints(argument.facts.is_listed() ? Buffer() : argument.buffer);
}

// `mine` are the argument's footprints.
inline Status check_writable(const Argument& written, const Footprints& mine) {
  const Buffer& buffer = written.buffer;
  if (!buffer.view.writable) return refuse(Code::invalid_pointer, written.name, " was made from a pointer to const");
  if (!buffer.view.empty() && buffer.count > 1 && !written.facts.is_listed() &&
      (buffer.stride == 0 || mine.meet(mine.first, 1)))
    return refuse(Code::overlap, written.name, "'s matrices are ", buffer.stride, " apart, and overlap each other");
  return {};
}

inline Status check_apart(const char* name, Footprints written, std::span<const Argument> others) {
  for (const Argument& other : others)
    if (const Footprints theirs = footprints(other); overlap(written, theirs))
      return refuse(Code::overlap, name, " overlaps ", other.name, ", which starts ",
                    theirs.first.start - written.first.start, " bytes from it");
  return {};
}

inline Status check_workspace(const Options& options, std::size_t needed, std::span<const Argument> others) {
  const Workspace& workspace = options.workspace;
  if (needed == 0 || (workspace.data == nullptr && workspace.bytes == 0)) return {};
  if (workspace.bytes < needed)
    return refuse(Code::workspace, "the workspace has ", workspace.bytes, " bytes and this call needs ", needed);
  if (workspace.data == nullptr || !is_aligned(workspace.data, chunk_bytes))
    return refuse(Code::invalid_pointer, "the workspace must start on a 16-byte boundary, and not be null");
  TILEGEMM_TRY(check_reachable("the workspace", workspace.data, options.stream));
  return check_apart("the workspace", {footprint(workspace.data, static_cast<std::int64_t>(needed))}, others);
}

}  // namespace tilegemm::detail
