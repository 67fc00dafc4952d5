// Adds what a chain of steps reads and writes to a GemmProblem.
#pragma once

#include <tilegemm/epilogue/find_scales.hpp>
#include <tilegemm/epilogue/map_pairs.hpp>
#include <tilegemm/epilogue/repeated.hpp>
#include <tilegemm/epilogue/split_cols.hpp>
#include <tilegemm/operand/list.hpp>
#include <tilegemm/problem/gemm_problem.hpp>

namespace tilegemm::detail {

// Visits the parts of steps that run on an m x n matrix: all of D, or else a part of it or A.
struct AddEpiloguePart {
  GemmProblem& problem;
  std::int64_t m, n;
  bool is_all_of_d = true;

  void operator()(const Scalar& scalar) const {
    if (scalar.is_on_device)
      problem.arguments.push_back(
          {"the epilogue's scalar", row_major(scalar.pointer, 1, scalar.is_per_matrix ? problem.count : 1)});
  }
  template <class T, Order StorageOrder>
  void operator()(const Vector<T, StorageOrder>& vector) const {
    const bool per_col = StorageOrder == Order::row_major;
    if constexpr (!is_wide_index<T>)
      add_vector(per_col, batched(row_major(vector.data, 1, per_col ? n : m), problem.count, vector.stride));
    else
      add_vector(per_col,
                 {IndexPointer(vector.data).memory(per_col ? n : m), problem.count, packed_stride(2, vector.stride)});
  }
  template <class Matrix>
    requires(is_view<Matrix> || is_batch<Matrix>)
  void operator()(const Matrix& matrix) const {
    add_matrix(matrix);
  }

  template <class V, class Entry>
  void operator()(const MatrixList<V, Entry>& list) const {
    add({"the epilogue's matrix", nullptr}, detail::describe(list), Use::input, m, n);
  }

  template <int Cols, class Rows, bool IsShared>
  void operator()(const Repeated<Cols, Rows, IsShared>& input) const {
    add_repeated(detail::describe(input.rows), Cols, IsShared);
  }

  void operator()(WholeSegments segments) const {
    if (n % segments.cols != 0)
      misfit("a step takes segments of ", segments.cols, " columns, and is given ", n, " columns");
  }

  template <class Steps, class Rest>
  void operator()(Parts<Steps, Rest>& parts) const {
    if (parts.is_last && parts.cols != n)
      misfit("the parts of D have ", problem.d.cols - n + parts.cols, " columns in all, and N is ", problem.d.cols);
    if (!parts.is_last && parts.cols % problem.segment != 0)
      misfit("a part of D has ", parts.cols, " columns; each but the last must have a multiple of ", problem.segment);
    parts.steps.for_each_part(AddEpiloguePart{problem, m, parts.cols, false});
    if constexpr (!Parts<Steps, Rest>::is_last) AddEpiloguePart{problem, m, n - parts.cols, false}(parts.rest);
  }

  template <class D>
  void operator()(const StorePart<D>& store) const {
    add_side_output({"a part of D", "a part's index"}, detail::describe(store.matrix), m, n);
  }

  void operator()(const WrittenScales& written) const {
    OperandDesc scales = describe(written.scales.view);
    scales.values = written.scales;
    add_side_output({"D's scale matrix", nullptr}, scales, ceil_div(written.values.rows, written.block.row),
                    ceil_div(written.values.cols, written.block.col));
  }
  template <Per Each, class State, class... Rest>
  void operator()(const Reduce<Each, State, Rest...>& reduction) const {
    add_reduction(Each, sizeof(State), row_major(reduction.results, 0, 0));
  }

  // The same parts as values, which is how a call that is compiled at run time has them.
  void add_vector(bool per_col, const Buffer& values) const {
    problem.arguments.push_back({per_col ? "the epilogue's per-column input" : "the epilogue's per-row input", values});
  }
  void add_matrix(const Buffer& matrix) const {
    problem.arguments.push_back({"the epilogue's matrix", matrix, is_all_of_d ? Use::elementwise_input : Use::input});
    require_size(problem.arguments.back(), m, n, is_all_of_d ? "M x N, " : "");
  }
  void add_repeated(const OperandDesc& rows, int cols, bool is_shared) const {
    (*this)(WholeSegments{cols});
    add({"the repeated input", "the repeated input's index"}, rows, Use::input, is_shared ? 1 : m, cols);
  }
  void add_reduction(Per each, int state_bytes, AnyView results) const {
    // Groups of rows share D's rows.
    results.rows = each == Per::row && cuts_rows(problem.kind) ? smaller(problem.count, 1) : problem.count;
    results.ld = results.cols = each == Per::row ? m : each == Per::col ? n : 1;
    problem.arguments.push_back({"the reduction's result", results, Use::result});
    problem.reductions.push_back({each, state_bytes, results});
  }

 private:
  template <class... Words>
  void misfit(Words... words) const {
    if (problem.misfit.ok()) problem.misfit = refuse(Code::invalid_shape, words...);
  }

  void require_size(const Argument& argument, std::int64_t rows, std::int64_t cols, const char* in_letters = "") const {
    if (argument.rows != rows || argument.cols != cols)
      misfit(argument.name, " is ", argument.rows, " x ", argument.cols, " and must be ", in_letters, rows, " x ",
             cols);
  }

  void add(BufferNames names, const OperandDesc& matrix, Use use, std::int64_t rows, std::int64_t cols) const {
    const std::size_t first = problem.arguments.size();
    list_buffers(problem.arguments, matrix, names, use);
    require_size(problem.arguments[first], rows, cols);
  }

  // The matrices of a batch would race for one output, and groups of rows have only one.
  void add_side_output(BufferNames names, const OperandDesc& output, std::int64_t rows, std::int64_t cols) const {
    const bool needs_batch = has_d_for_each(problem.kind);
    if (output.values.is_batch != needs_batch)
      misfit(names.values, needs_batch ? " must be a batch, since the call has a D for each problem"
                                       : " is a batch, but the call has one D");
    add(names, output, Use::side_output, rows, cols);
    problem.side_outputs.push_back(output);
  }
};

}  // namespace tilegemm::detail
