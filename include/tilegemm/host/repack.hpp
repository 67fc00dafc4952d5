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

inline AnyView after_repack(const AnyView& view, const Repack::Job& job) {
  if (job.chunks() == 0) return view;
  return {job.to,    view.type, view.order,
          view.rows, view.cols, std::int64_t{job.chunks_per_line} * chunk_bytes / view.element_bytes()};
}

// Replaces unaligned views with copies in `scratch`, which has repack_bytes(a, b).
template <int Instance = 0>
static Status repack(AnyView& a, AnyView& b, void* scratch, const Options& options) {
  Repack::Job first = repack_job(a), second = repack_job(b);
  first.to = static_cast<uint4*>(scratch);
  second.to = first.to + first.chunks();
  a = after_repack(a, first);
  b = after_repack(b, second);
  return launch<Repack>(repack_kernel<Instance>, static_cast<unsigned>(first.blocks() + second.blocks()), options,
                        first, second);
}

}  // namespace tilegemm::detail
