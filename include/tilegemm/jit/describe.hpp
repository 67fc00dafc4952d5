// Turns a call's values into a GemmProblem.
#pragma once

#include <span>

#include <tilegemm/jit/program.hpp>
#include <tilegemm/problem/describe.hpp>

namespace tilegemm::detail {

inline OperandDesc describe(const jit::Matrix& matrix, OperandFacts facts) {
  OperandDesc desc = matrix.desc;
  desc.facts = facts;
  if (!facts.is_packed()) return desc;
  for (Buffer* weights : {&desc.values, &desc.second}) {
    AnyView& view = weights->view;
    const bool writable = view.writable;
    view = packed_blocks(view.data, view.rows, view.cols, facts.packed_bytes);
    view.writable = writable;
    if (matrix.is_packed_batch[weights == &desc.second ? 1 : 0]) *weights = {view, weights->count, view.rows * view.ld};
  }
  return desc;
}

// Whether add() may read the matrix in this slot.
inline bool is_read(const StepInput* added) { return added[-1].scalar.is_on_device || added[-1].scalar.value != 0; }

inline void add_inputs(GemmProblem& problem, const std::vector<StepInput>& inputs, const CallManifest& manifest) {
  using Kind = StepInput::Kind;
  const AddEpiloguePart add{problem, problem.a.rows, problem.b.cols};
  for (const StepInput& input : inputs) {
    Buffer values = input.desc.values;
    if ((input.kind == Kind::shared || input.kind == Kind::results) && values.stride != 0)
      problem.misfit =
          refuse(Code::invalid_stride, "a repeated input and the results of a reduction take no stride, and ",
                 values.stride, " is given");
    switch (input.kind) {
      case Kind::scalar: add(input.scalar); break;
      case Kind::per_row:
      case Kind::per_col:
        values.view.ld = values.view.cols = input.kind == Kind::per_col ? add.n : add.m;
        add.add_vector(input.kind == Kind::per_col, {values.view, problem.count, values.stride});
        break;
      case Kind::matrix:
      case Kind::added:
        if (input.kind == Kind::matrix || is_read(&input)) add.add_matrix(values);
        break;
      case Kind::repeated:
      case Kind::shared: add.add_repeated(input.desc, input.segment, input.kind == Kind::shared); break;
      case Kind::results:
        add.add_reduction(input.per, manifest.state_bytes[problem.reductions.size()], values.view);
        break;
    }
  }
}

// The problem refers to the call's epilogue, and its type is the program.
inline GemmProblem describe(const jit::Call& call, const Program& program) {
  const CallManifest& manifest = program.manifest;
  GemmProblem problem = describe_product(describe(call.a, manifest.a), describe(call.b, manifest.b));
  const std::span outputs = call.d.outputs ? std::span(*call.d.outputs) : std::span(&call.d.desc, 1);
  for (OperandDesc output : outputs) {
    output.facts = manifest.outputs[problem.outputs];
    add_output(problem, output, outputs.size() == 1);
  }
  problem.groups = call.a.groups;
  set_kind(problem, manifest.kind);
  const SpelledInputs& steps = call.epilogue.spelled;
  problem.epilogue = {steps.spelling.text.empty() ? nullptr : &steps.inputs, &program};
  problem.segment = manifest.segment;
  add_inputs(problem, steps.inputs, manifest);
  return problem;
}

inline const Program& program_of(const GemmProblem& problem) {
  return *static_cast<const Program*>(problem.epilogue.type);
}

inline const std::vector<StepInput>& inputs_of(const GemmProblem& problem) {
  return *static_cast<const std::vector<StepInput>*>(problem.epilogue.steps);
}

}  // namespace tilegemm::detail
