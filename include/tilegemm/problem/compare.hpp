// Whether a problem can run on the kernel that was planned for another.
#pragma once

#include <string>

#include <tilegemm/problem/check_memory.hpp>

namespace tilegemm::detail {

// Pointers, leading dimensions and strides may differ.
inline bool are_alike(const OperandDesc& x, const OperandDesc& y) {
  return x.facts == y.facts && x.values.view.type == y.values.view.type && x.rows == y.rows && x.cols == y.cols &&
         x.second_rows == y.second_rows && x.second_cols == y.second_cols && x.second.view.order == y.second.view.order;
}

// Such as "128 x 256 x 64 in RowMajor<__half>, ...", with the matrices as the caller gave them.
inline std::string sizes_and_types_of(GemmProblem problem) {
  if (problem.is_transposed) problem.transpose();
  return text(is_one_product(problem.kind) ? "" : text(problem.count, " problems of "), problem.d.rows, " x ",
              problem.d.cols, " x ", problem.depth(), " in ", type_name_of(problem.a.values.view), ", ",
              type_name_of(problem.b.values.view), ", ", type_name_of(problem.d.values.view));
}

inline bool have_alike_outputs(const GemmProblem& x, const GemmProblem& y) {
  bool alike = x.outputs == y.outputs;
  for (int which = 0; alike && which < larger(x.outputs, 1); ++which)
    alike = are_alike(x.output(which), y.output(which));
  return alike;
}

inline Status check_alike(const GemmProblem& planned, const GemmProblem& given) {
  if (planned.kind == given.kind && planned.count == given.count && planned.is_transposed == given.is_transposed &&
      planned.weight_format == given.weight_format && are_alike(planned.a, given.a) && are_alike(planned.b, given.b) &&
      have_alike_outputs(planned, given)) {
    if (planned.function_of_a != given.function_of_a)
      return refuse(Code::unsupported, "the plan was made with other steps on A");
    if (planned.epilogue.type == given.epilogue.type) return {};
    return refuse(Code::unsupported, "the plan was made with ",
                  planned.epilogue.type == nullptr ? "no epilogue" : "an epilogue of another type",
                  "; give make_plan the epilogue that the plan will run");
  }
  const std::string wanted = sizes_and_types_of(planned), found = sizes_and_types_of(given);
  if (wanted != found) return refuse(Code::invalid_shape, "the plan is for ", wanted, ", not for ", found);
  return refuse(Code::invalid_shape, "the plan is for ", wanted,
                ", but with other kinds of operands or other outputs than these");
}

}  // namespace tilegemm::detail
