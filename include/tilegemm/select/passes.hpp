// The pointwise passes that do what a GEMM kernel cannot, and the scratch memory that they take.
#pragma once

#include <tilegemm/catalogue/route.hpp>
#include <tilegemm/problem/gemm_problem.hpp>

namespace tilegemm::detail {

// A row-major matrix in scratch memory, or a batch of them, whose lines start on 128 bytes.
inline Buffer scratch_matrix(void* data, Type type, std::int64_t rows, std::int64_t cols, bool is_batch,
                             std::int64_t count) {
  const AnyView first(data, type, Order::row_major, rows, cols, round_up(cols, 128 / facts_of(type).bytes));
  return is_batch ? Buffer(first, count, rows * first.ld) : Buffer(first);
}

// It is capped at 2^50 bytes, so that sums of these cannot overflow.
inline std::size_t bytes_of(const Buffer& scratch) {
  const AnyView& view = scratch.view;
  return static_cast<std::size_t>(smaller(1.0 * scratch.count * view.lines() * view.ld * view.element_bytes(), 0x1p50));
}

// Both 16-bit types take the same room.
inline Buffer copy_of_a(const GemmProblem& problem, void* data = nullptr, Type type = Type::f16) {
  return scratch_matrix(data, type, problem.a.rows, problem.a.cols, problem.kind == GemmKind::batch, problem.count);
}

inline Buffer layer_of_sums(const GemmProblem& problem, void* data = nullptr) {
  return scratch_matrix(data, Type::f32, problem.d.rows, problem.d.cols, has_d_for_each(problem.kind), problem.count);
}

// Room for three planes of an operand, in its own order.
inline Buffer planes_for(const OperandDesc& operand, void* data = nullptr) {
  const AnyView& view = operand.values.view;
  const Buffer lines = scratch_matrix(data, Type::f16, view.lines(), view.line_length(), true, 3);
  return view.order == Order::row_major ? lines : lines.transposed();
}

inline constexpr std::size_t split_record_bytes = 16 << 10;

inline std::size_t pass_bytes(const GemmProblem& problem, Passes passes) {
  if (passes.splits) return split_record_bytes + bytes_of(planes_for(problem.a)) + bytes_of(planes_for(problem.b));
  return (passes.before ? bytes_of(copy_of_a(problem)) : 0) +
         (passes.after ? problem.layers() * bytes_of(layer_of_sums(problem)) : 0);
}

// The passes that the plain call cannot do without.
inline Passes needed_passes(const GemmProblem& problem) {
  return {problem.a.facts.has_function && problem.b.facts.is_packed(),
          problem.segment > 0 && widest_tile_for_segments(problem.a.facts, problem.b.facts, problem.segment) == 0};
}

// Splitting first pays only where each element meets many others. The survey's sums limit K.
inline bool may_split_first(const GemmProblem& problem) {
  const auto is_plain = [](const OperandDesc& x) { return x.facts == facts_of_view(x.facts.order, 4, true); };
  return problem.kind == GemmKind::single && is_plain(problem.a) && is_plain(problem.b) && problem.segment == 0 &&
         smaller(problem.d.rows, problem.d.cols) >= 128 && problem.depth() > 0 && problem.depth() <= 1 << 24 &&
         pass_bytes(problem, {.splits = true}) <= std::size_t{4} << 30;
}

// The passes that the plain call may use. An optional one pays only if its matrix stays in L2.
inline Passes allowed_passes(const GemmProblem& problem) {
  constexpr std::size_t most_bytes = 32 << 20;
  const Passes needed = needed_passes(problem);
  return {needed.before || (problem.a.facts.has_function && pass_bytes(problem, {.before = true}) <= most_bytes),
          needed.after || (problem.segment > 0 && pass_bytes(problem, {.after = true}) <= most_bytes),
          may_split_first(problem)};
}

}  // namespace tilegemm::detail
