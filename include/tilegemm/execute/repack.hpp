// Gives a kernel operands that it can read: the caller's own if they will do, or else copies in scratch memory.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include <tilegemm/kernel/repack_kernel.hpp>
#include <tilegemm/runtime/launch.hpp>
#include <tilegemm/runtime/tensor_map.hpp>
#include <tilegemm/select/call.hpp>

namespace tilegemm::detail {

// The copy that a buffer needs, if any, to be in this order, and aligned unless the kernel `realigns` it.
inline Repack::Job repack_job(const Buffer& buffer, Order order, bool realigns) {
  const AnyView& view = buffer.view;
  if (buffer.distinct() == 0 || (view.order == order && (realigns || has_aligned_lines(buffer)))) return {};
  Repack::Job job{view.data,
                  view.lines() > 1 ? view.ld : 0,
                  buffer.stride,
                  static_cast<unsigned>(buffer.distinct()),
                  static_cast<int>(outer_of(order, view.rows, view.cols)),
                  static_cast<int>(inner_of(order, view.rows, view.cols))};
  // Lines that start on 128 bytes load faster, which is worth the padding once they are long.
  const std::int64_t bytes = std::int64_t{job.length} * view.element_bytes();
  job.chunks_per_line = static_cast<unsigned>(round_up(bytes, bytes >= 1024 ? 128 : chunk_bytes) / chunk_bytes);
  job.transposes = view.order != order;
  job.blocks_each = static_cast<unsigned>(job.transposes ? ceil_div(job.lines, warp_size) *
                                                               ceil_div(job.chunks_per_line, Repack::chunks_across)
                                                         : ceil_div(job.chunks_each(), Repack::threads));
  return job;
}

// What a choice can read as it lies, beyond what TMA can.
struct Reading {
  bool realigns_a = false, realigns_b = false;
  bool takes_any_a = false;  // A pass reads A first.
};

// The jobs for one of A's buffers, and for the same of B.
inline std::array<Repack::Job, 2> repack_jobs(const GemmProblem& problem, Buffer OperandDesc::* which,
                                              Reading reading) {
  const auto job = [&](const OperandDesc& operand, Axis side) {
    if (operand.facts.is_packed() || operand.facts.is_listed() || (side == Axis::row && reading.takes_any_a))
      return Repack::Job{};
    return repack_job(operand.*which, loaded_order(operand.facts, side, problem.kind),
                      side == Axis::row ? reading.realigns_a : reading.realigns_b);
  };
  return {job(problem.a, Axis::row), job(problem.b, Axis::col)};
}

inline std::size_t repack_bytes(const GemmProblem& problem, Reading reading) {
  std::size_t chunks = 0;
  for (const auto which : {&OperandDesc::values, &OperandDesc::second})
    for (const Repack::Job& job : repack_jobs(problem, which, reading)) chunks += job.chunks();
  return chunks * chunk_bytes;
}

// Gives the job its place from `next` on, and makes `buffer` the copy.
inline void place(Repack::Job& job, Buffer& buffer, uint4*& next) {
  if (job.matrices == 0) return;
  AnyView& view = buffer.view;
  const int per_chunk = chunk_bytes / view.element_bytes();
  view.data = job.to = std::exchange(next, next + job.chunks());
  view.order = job.transposes ? opposite(view.order) : view.order;
  view.ld = std::int64_t{job.chunks_per_line} * per_chunk;
  if (buffer.stride != 0) buffer.stride = job.chunks_each() * per_chunk;
}

// Replaces what a kernel cannot read with copies in `scratch`, which has repack_bytes(). start(side, blocks, first,
// second) launches the kernel for the elements of A (Axis::row) or of B.
template <class Start>
Status repack(Call& call, void* scratch, Reading reading, const Start& start) {
  auto* next = static_cast<uint4*>(scratch);
  const bool shares_launch = call.a.facts.element_bytes == call.b.facts.element_bytes;
  for (const auto which : {&OperandDesc::values, &OperandDesc::second}) {
    auto [first, second] = repack_jobs(call, which, reading);
    place(first, call.a.*which, next);
    place(second, call.b.*which, next);
    if (first.blocks() + second.blocks() > INT_MAX)
      return refuse(Code::invalid_shape, "A and B have too many matrices to be copied");
    const auto copy = [&](Axis side, const Repack::Job& one, const Repack::Job& other) {
      return start(side, static_cast<unsigned>(one.blocks() + other.blocks()), one, other);
    };
    TILEGEMM_TRY(copy(Axis::row, first, shares_launch ? second : Repack::Job{}));
    if (!shares_launch) TILEGEMM_TRY(copy(Axis::col, second, {}));
  }
  return {};
}

}  // namespace tilegemm::detail
