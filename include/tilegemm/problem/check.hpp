// Refuses a problem whose arguments do not fit together, before anything is launched.
#pragma once

#include <tilegemm/problem/check_memory.hpp>
#include <tilegemm/runtime/tensor_map.hpp>

namespace tilegemm::detail {

inline Status check_shapes(std::int64_t m, std::int64_t a_depth, std::int64_t b_depth, std::int64_t n,
                           const OperandDesc& d, const char* where = "") {
  if (a_depth == b_depth && d.rows == m && d.cols == n) return {};
  return refuse(Code::invalid_shape, "A is ", m, " x ", a_depth, ", B is ", b_depth, " x ", n, " and D is ", d.rows,
                " x ", d.cols, "; they must be M x K, K x N and M x N", where);
}

inline Status check_second_shapes(const GemmProblem& problem) {
  const bool continues_k = problem.b.facts.continues_k;
  if (!continues_k && problem.layers() == 1) return {};
  const OperandDesc &a = problem.a, &b = problem.b;
  TILEGEMM_TRY(continues_k
                   ? check_shapes(a.second_rows, a.second_cols, b.second_rows, b.second_cols, problem.d,
                                  " in the second product too")
                   : check_shapes(a.rows, a.cols, b.second_rows, b.second_cols, problem.d, " for the up weights too"));
  const std::int64_t total = continues_k ? problem.depth() : problem.layers() * problem.d.cols;
  if (total <= max_extent) return {};
  return refuse(Code::invalid_shape, "the two ", continues_k ? "K" : "N", " add up to ", total, "; the most is ",
                max_extent);
}

// There must be one scale for each `block` of the values.
inline Status check_scales(const char* name, const AnyView& values, Coord block, const AnyView& scales) {
  const std::int64_t rows = ceil_div(values.rows, block.row), cols = ceil_div(values.cols, block.col);
  if (scales.rows == rows && scales.cols == cols) return {};
  return refuse(Code::invalid_shape, name, " is ", values.rows, " x ", values.cols, " in blocks of ", block.row, " x ",
                block.col, ", so its scales must be ", rows, " x ", cols, ", not ", scales.rows, " x ", scales.cols);
}

inline Status check_side(const char* name, const OperandDesc& operand) {
  if (!operand.facts.has_side()) return {};
  TILEGEMM_TRY(check_scales(name, operand.values.view, operand.facts.side_block, operand.side.view));
  if (operand.facts.layers == 1) return {};
  return check_scales("the up matrix", operand.second.view, operand.facts.side_block, operand.second_side.view);
}

inline Status check_masks(const GemmProblem& problem) {
  if (problem.kind != GemmKind::masked_rows || !problem.has_work()) return {};
  if (problem.a.rows % problem.count != 0)
    return refuse(Code::invalid_shape, "A has ", problem.a.rows,
                  " masked rows, which cannot be divided equally among B's ", problem.count, " matrices");
  if (problem.groups.expected_rows < 1)
    return refuse(Code::invalid_value, "the expected count is ", problem.groups.expected_rows,
                  " and must be at least 1");
  return {};
}

inline Status check_chunks(const GemmProblem& problem) {
  if (problem.kind != GemmKind::chunked || problem.a.rows == 0) return {};
  const Chunks& chunks = problem.groups.chunks;
  if (chunks.rows < 1 || chunks.rows % 128 != 0)
    return refuse(Code::invalid_value, "a chunk has ", chunks.rows, " rows, and must have a multiple of 128");
  if (chunks.first < 0 || chunks.first >= problem.chunk_count())
    return refuse(Code::invalid_value, "the first chunk is ", chunks.first, ", but there are ", problem.chunk_count());
  if (chunks.tile_counts == nullptr && (chunks.ready != nullptr || chunks.completed != nullptr))
    return refuse(Code::invalid_pointer, "chunks with flags or counters need tile_counts too");
  if (problem.d.cols == 0 || problem.depth() == 0)
    return refuse(Code::invalid_shape, "N is ", problem.d.cols, " and K is ", problem.depth(),
                  "; with chunks, neither may be 0");
  const Order order = loaded_order(problem.a.facts, Axis::row, problem.kind);
  for (const Buffer* part : {&problem.a.values, &problem.a.second})
    if (part->distinct() > 0 && (part->view.order != order || !has_aligned_lines(*part)))
      return refuse(Code::unsupported, "a chunked A cannot be copied first, so it must be ",
                    order == Order::row_major ? "row" : "column", "-major, with every line on a 16-byte boundary");
  return {};
}

// A problem with no work touches nothing but the results of its reductions, so its other pointers may be anything.
inline bool is_touched(const Argument& argument, const GemmProblem& problem) {
  return problem.has_work() || argument.use == Use::result;
}

// An output may be the very same as an elementwise input.
inline bool is_in_place(const Argument& written, const Argument& read) {
  const AnyView &x = written.buffer.view, &y = read.buffer.view;
  return written.use == Use::output && read.use == Use::elementwise_input && !written.facts.has_index &&
         x.data == y.data && x.element_bytes() == y.element_bytes() && x.order == y.order &&
         (x.ld == y.ld || x.lines() == 1) && written.buffer.stride == read.buffer.stride;
}

inline Status check_written(const Argument& written, const GemmProblem& problem) {
  const Footprints mine = footprints(written);
  TILEGEMM_TRY(check_writable(written, mine));
  for (const Argument& other : problem.arguments)
    if (&other != &written && is_touched(other, problem) && !is_in_place(written, other))
      TILEGEMM_TRY(check_apart(written.name, mine, {&other, 1}));
  return {};
}

inline Status check_sizes(const GemmProblem& problem) {
  for (const Argument& argument : problem.arguments) TILEGEMM_TRY(check_size(argument));
  return {};
}

// The sizes must have been checked.
inline Status check_arguments(const GemmProblem& problem) {
  TILEGEMM_TRY(problem.misfit);
  for (const Argument& argument : problem.arguments) {
    if (argument.use == Use::output && (argument.rows != problem.d.rows || argument.cols != problem.d.cols))
      return refuse(Code::invalid_shape, argument.name, " is ", argument.rows, " x ", argument.cols,
                    " and must be M x N, ", problem.d.rows, " x ", problem.d.cols);
    TILEGEMM_TRY(check_count(argument, problem.count));
  }
  for (const Argument& argument : problem.arguments)
    if (is_touched(argument, problem)) TILEGEMM_TRY(check_layout(argument));
  for (const Argument& argument : problem.arguments)
    if (is_touched(argument, problem) && argument.is_written()) TILEGEMM_TRY(check_written(argument, problem));
  return {};
}

// All that can be checked without a GPU.
inline Status check_problem(const GemmProblem& problem) {
  TILEGEMM_TRY(check_sizes(problem));
  TILEGEMM_TRY(check_shapes(problem.a.rows, problem.a.cols, problem.b.rows, problem.b.cols, problem.d));
  TILEGEMM_TRY(check_second_shapes(problem));
  TILEGEMM_TRY(check_side("A", problem.a));
  TILEGEMM_TRY(check_side("B", problem.b));
  TILEGEMM_TRY(check_masks(problem));
  TILEGEMM_TRY(check_arguments(problem));
  return check_chunks(problem);
}

inline Status check_reachable(const GemmProblem& problem, cudaStream_t stream) {
  for (const Argument& argument : problem.arguments)
    if (is_touched(argument, problem)) TILEGEMM_TRY(check_reachable(argument, stream));
  return {};
}

}  // namespace tilegemm::detail
