// Launches the kernels of a choice that is compiled at run time.
#pragma once

#include <tilegemm/jit/arguments.hpp>

namespace tilegemm::detail {

inline Status load_route(const LoadedRoute*& route, const Call& call, Choice choice) {
  const Program& program = program_of(call);
  return program.load(route, program.index_of(*choice.kernel), call.device);
}

inline Status merge_placed(const GemmProblem& problem, Coord slot, char* states, const Options& options) {
  const Launcher* merge = program_of(problem).merges.data();
  return for_each_reduction(problem, slot, states, [&](const Reduction& reduction, const ReductionPlace& place) {
    const Merge::Job job = merge_job(reduction, problem, slot);
    return (*merge++)(static_cast<unsigned>(reduction.results.view.rows * job.blocks_each), options,
                      {&place.states, &job, &place.results});
  });
}

// Fills one GemmArguments. `scratch` has the partial sums first, and then the states of the reductions.
inline Status place_gemm(ScheduledGrid& grid, char* bytes, const GemmLayout& layout, const Call& call, Choice choice,
                         char* scratch) {
  std::memset(bytes, 0, layout.bytes);
  char* const states = scratch + partial_bytes(call, choice);
  const auto flag = [&](int offset) -> bool& { return *new (bytes + offset) bool(false); };
  TILEGEMM_TRY(place_epilogue(bytes, layout.epilogue, call, choice, choice.kernel->swapped, states));
  TILEGEMM_TRY(place_scheduler(grid, bytes, layout.scheduler, scheduler_setup(call, choice, scratch)));
  struct {
    ErasedSource a, b;
    ErasedTarget d;
    bool &constant_a, &constant_b;
  } in{{bytes, layout.a}, {bytes, layout.b}, {{bytes, layout.d}}, flag(layout.constant_a), flag(layout.constant_a + 1)};
  TILEGEMM_TRY(layout.epilogue.outputs[0].twin >= 0 ? bind_matrices<true>(in, call, choice)
                                                    : bind_matrices<false>(in, call, choice));
  if (layout.input.twin >= 0) {
    struct {
      ErasedSource source;
      bool& is_on;
    } input{{bytes, layout.input}, flag(layout.input_is_on)};
    TILEGEMM_TRY(bind_input(input, staged_input(call, choice.kernel->swapped), call, choice.spread));
  }
  return {};
}

// Launches the GEMM kernel, and those that finish its work.
inline Status launch_compiled(const Call& call, Choice choice, void* memory) {
  const LoadedRoute* route = nullptr;
  TILEGEMM_TRY(load_route(route, call, choice));
  char* const scratch = static_cast<char*>(memory);
  const GemmLayout &layout = route->manifest.gemm, &second = route->manifest.second_gemm;
  ArgumentBytes arguments;
  char* const bytes = arguments.bytes;
  ScheduledGrid grid;
  TILEGEMM_TRY(place_gemm(grid, bytes, layout, call, choice, scratch));
  if (second.bytes > 0) TILEGEMM_TRY(place_gemm(grid, bytes + layout.bytes, second, call, choice, scratch));
  TILEGEMM_TRY(route->gemm(grid.blocks, call.options, {bytes}, cluster_of(choice.spread)));
  TILEGEMM_TRY(route->sum_parts(grid.pieces, call.options, {bytes + layout.scheduler.offset, bytes}));
  if (!layout.epilogue.has_slots) return {};
  return merge_placed(call, reduction_slot(call, choice), scratch + partial_bytes(call, choice), call.options);
}

// Runs the epilogue of `call` over `source`, a PointwiseSource.
inline Status launch_erased(const Launcher& pointwise, const PointwiseLayout& layout, const void* source,
                            const Call& call, Choice choice, char* states) {
  ArgumentBytes scheduler, epilogue;
  ScheduledGrid grid;
  TILEGEMM_TRY(place_epilogue(epilogue.bytes, layout.epilogue, call, choice, false, states));
  TILEGEMM_TRY(place_scheduler(grid, scheduler.bytes, layout.scheduler,
                               pointwise_setup(call, call.extent(false), layout.threads, layout.tile_cols)));
  return pointwise(grid.blocks, call.options, {scheduler.bytes, source, epilogue.bytes});
}

inline Status split_first(Call& call, Choice choice, void* scratch) {
  const LoadedRoute* route = nullptr;
  TILEGEMM_TRY(load_route(route, call, choice));
  const auto start = [&](const Launcher& launcher) {
    return [&](unsigned blocks, auto... in) { return launcher(blocks, call.options, {&in...}); };
  };
  return split_operands(call, scratch, start(route->survey), start(route->split));
}

// Widens an FP8 A into `scratch`, and makes the copy the call's A.
inline Status widen_a(Call& call, Choice choice, void* scratch) {
  const LoadedRoute* route = nullptr;
  TILEGEMM_TRY(load_route(route, call, choice));
  const OperandDesc a = redirect_a(call, scratch, program_of(call).manifest.a_type);
  Call copying = call;
  copying.d = call.a;
  const PointwiseSource<char, 1> source{{a.values}, a.index};
  return a.empty() ? Status{} : launch_erased(route->before, route->manifest.before, &source, copying, choice, nullptr);
}

inline Status finish_sums(const Call& call, const Call& product, Choice choice, char* states) {
  const LoadedRoute* route = nullptr;
  TILEGEMM_TRY(load_route(route, call, choice));
  const auto finish = [&](const auto& sums) {
    return launch_erased(route->after, route->manifest.after, &sums, call, choice, states);
  };
  TILEGEMM_TRY(call.layers() == 1 ? finish(sums_of<1>(product)) : finish(sums_of<2>(product)));
  return merge_placed(call, reduction_slot(call, choice), states, call.options);
}

inline Candidate compiled_candidate(const KernelFacts& facts) {
  const Passes passes = facts.passes;
  return {facts, launch_compiled,
          passes.splits   ? split_first
          : passes.before ? widen_a
                          : nullptr,
          passes.after ? finish_sums : nullptr};
}

inline Status execute_compiled(const Call& call, Choice choice) {
  const Program& program = program_of(call);
  // After a refusal nothing may have been launched, so the kernel is compiled before any copy is made.
  const LoadedRoute* route = nullptr;
  TILEGEMM_TRY(load_route(route, call, choice));
  return execute(call, choice, [&](Axis side, unsigned blocks, const Repack::Job& first, const Repack::Job& second) {
    return (side == Axis::row ? program.repack_a : program.repack_b)(blocks, call.options, {&first, &second});
  });
}

inline Catalogue catalogue_of(const Program& program) {
  return {program.candidates.data(), program.manifest.kernel_count, execute_compiled};
}

static inline Status accept_compiled(Call& call) {
  return accept_call(call, [](Call& accepted) {
    accepted.path = program_of(accepted).source->path();
    accepted.residency = &program_of(accepted).residency;
    return Status{};
  });
}

inline Status reduce_nothing_compiled(const GemmProblem& problem, const Options& options) {
  return merge_placed(problem, {1, 1}, nullptr, options);
}

// Compiles the call's manifest if need be.
inline Status describe_compiled(Call& described, const jit::Call& call, const Options& options) {
  const Program* program = nullptr;
  TILEGEMM_TRY(find_program(program, call, compiled_candidate));
  described = {describe(call, *program), options};
  return {};
}

}  // namespace tilegemm::detail
