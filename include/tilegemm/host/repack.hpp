// Gives a kernel operands that it can read: the caller's own if they will do, or else copies in scratch memory.
#pragma once

#include <cstddef>
#include <cstdint>

#include <tilegemm/host/candidate.hpp>
#include <tilegemm/host/launch.hpp>
#include <tilegemm/kernel/repack_kernel.hpp>

namespace tilegemm::detail {

// Whether every line of every matrix starts on a 16-byte boundary, as cp.async and TMA demand.
inline bool has_aligned_lines(const AnyMatrix& matrix) {
  const AnyView& view = matrix.stored;
  const std::int64_t strides = (view.lines() > 1 ? view.ld : 0) | matrix.stride;
  return is_aligned(view.data, chunk_bytes) && strides * view.element_bytes() % chunk_bytes == 0;
}

// The copy that a matrix needs, if any, to be aligned and in this order.
inline Repack::Job repack_job(const AnyMatrix& matrix, Order order) {
  const AnyView& view = matrix.stored;
  if (matrix.distinct() == 0 || matrix.is_packed || (view.order == order && has_aligned_lines(matrix))) return {};
  Repack::Job job{view.data,
                  view.lines() > 1 ? view.ld : 0,
                  matrix.stride,
                  static_cast<unsigned>(matrix.distinct()),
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

// For the first matrices of A and B, or for the second.
inline std::array<Repack::Job, 2> repack_jobs(const Call& call, AnyMatrix Factor::* which) {
  const AnyMatrix &a = call.a.*which, &b = call.b.*which;
  const bool loose = rows_are_loose(a.is_indexed, call.extras->many);
  return {repack_job(a, needs_k_along_lines(a.stored.element_bytes(), loose) ? Order::row_major : a.stored.order),
          repack_job(b, needs_k_along_lines(b.stored.element_bytes()) ? Order::col_major : b.stored.order)};
}

inline std::size_t repack_bytes(const Call& call) {
  std::size_t chunks = 0;
  for (const auto which : {&Factor::matrix, &Factor::second})
    for (const Repack::Job& job : repack_jobs(call, which)) chunks += job.chunks();
  return chunks * chunk_bytes;
}

// Gives the job its place from `next` on, and makes `matrix` the copy.
inline void place(Repack::Job& job, AnyMatrix& matrix, uint4*& next) {
  if (job.matrices == 0) return;
  AnyView& view = matrix.stored;
  const int per_chunk = chunk_bytes / view.element_bytes();
  view.data = job.to = std::exchange(next, next + job.chunks());
  view.order = job.transposes ? opposite(view.order) : view.order;
  view.ld = std::int64_t{job.chunks_per_line} * per_chunk;
  if (matrix.stride != 0) matrix.stride = job.chunks_each() * per_chunk;
}

// Replaces what a kernel cannot read with copies in `scratch`, which has repack_bytes(). T has the elements' size.
template <class T, bool MayTranspose>
static Status repack(Call& call, void* scratch) {
  auto* next = static_cast<uint4*>(scratch);
  for (const auto which : {&Factor::matrix, &Factor::second}) {
    auto [first, second] = repack_jobs(call, which);
    place(first, call.a.*which, next);
    place(second, call.b.*which, next);
    const std::int64_t blocks = first.blocks() + second.blocks();
    if (blocks > INT_MAX) return refuse(Code::invalid_shape, "A and B have too many matrices to be copied");
    TILEGEMM_TRY(
        launch<Repack>(repack_kernel<T, MayTranspose>, static_cast<unsigned>(blocks), call.options, first, second));
  }
  return {};
}

}  // namespace tilegemm::detail
