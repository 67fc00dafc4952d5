// The scratch memory and the merging kernels of an epilogue's reductions.
#pragma once

#include <cstddef>
#include <cstdint>

#include <tilegemm/kernel/merge_kernel.hpp>
#include <tilegemm/problem/gemm_problem.hpp>
#include <tilegemm/runtime/launch.hpp>

namespace tilegemm::detail {

// One state covers a `slot` of D, whose rows and columns are the caller's own.
inline StateLayout layout_of(Per each, const GemmProblem& problem, Coord slot) {
  const Coord extent = problem.extent(problem.is_transposed);
  const int down = ceil_div(extent.row, slot.row), across = ceil_div(extent.col, slot.col);
  const int lines = each == Per::row ? across : down;
  const int length = each == Per::row ? extent.row : each == Per::col ? extent.col : across;
  // Groups of rows share D. Two of them may share a slot, so group g stores its states g lines further down.
  if (cuts_rows(problem.kind)) return {lines, length, each == Per::row ? 0 : length, true};
  return {lines, length, std::int64_t{lines} * length};
}

inline std::size_t reduction_bytes(const Reduction& reduction, const GemmProblem& problem, Coord slot) {
  if (!problem.has_work()) return 0;
  const StateLayout layout = layout_of(reduction.per, problem, slot);
  const std::int64_t states = std::int64_t{layout.lines} * layout.line_length + (problem.count - 1) * layout.stride;
  return round_up(reduction.state_bytes * states, chunk_bytes);
}

inline std::size_t reduction_bytes(const GemmProblem& problem, Coord slot) {
  std::size_t bytes = 0;
  for (const Reduction& reduction : problem.reductions) bytes += reduction_bytes(reduction, problem, slot);
  return bytes;
}

template <class Visit>
struct OnlyReductions {
  const Visit& visit;

  template <class Input>
  void operator()(Input&) const {}
  template <Per Each, class State, class T, class... Declared>
  void operator()(Reduce<Each, State, T, Declared...>& reduction) const {
    visit(reduction);
  }
};

// Points each of the epilogue's reductions at the problem's results, and at its part of `scratch`.
template <class Step>
void place_reductions(Step& epilogue, const GemmProblem& problem, Coord slot, void* scratch) {
  auto* states = static_cast<char*>(scratch);
  const Reduction* next = problem.reductions.data();
  const auto place = [&]<Per Each, class State, class T, class... Declared>(Reduce<Each, State, T, Declared...>& step) {
    step.results = as<RowMajor<T>>(next->results.view).data;
    step.layout = layout_of(Each, problem, slot);
    step.states = reinterpret_cast<State*>(std::exchange(states, states + reduction_bytes(*next++, problem, slot)));
  };
  epilogue.for_each_part(OnlyReductions<decltype(place)>{place});
}

inline Merge::Job merge_job(const Reduction& reduction, const GemmProblem& problem, Coord slot) {
  const std::int64_t results = reduction.results.view.cols;
  return {.layout = layout_of(reduction.per, problem, slot),
          .results_each = static_cast<int>(results),
          .blocks_each = static_cast<unsigned>(ceil_div(results, Merge::results_per_block(reduction.per))),
          // The list of a problem with no work is not read.
          .kind = problem.has_work() ? problem.kind : GemmKind::batch,
          .list = problem.groups.entries,
          .groups = static_cast<int>(problem.count),
          .rows = static_cast<int>(problem.d.rows),
          .slot_rows = slot.row};
}

// A kernel's first load may wait for running kernels, so these are loaded before one that waits for the host.
template <class Step>
static Status load_merge_kernels(Step& epilogue, const Device& device, const Options& options) {
  Status status;
  const auto load_one = [&]<Per Each, class State, class T, class... Declared>(Reduce<Each, State, T, Declared...>&) {
    if (LoadedKernel loaded; status.ok())
      status =
          load(loaded, reinterpret_cast<const void*>(merge_kernel<Each, State, T>), &needs_of<Merge>, device, options);
  };
  epilogue.for_each_part(OnlyReductions<decltype(load_one)>{load_one});
  return status;
}

// The epilogue must have been placed with the same `slot`.
template <class Step>
static Status merge_reductions(Step& epilogue, const GemmProblem& problem, Coord slot, const Options& options) {
  Status status;
  const Reduction* next = problem.reductions.data();
  const auto merge = [&]<Per Each, class State, class T, class... Declared>(Reduce<Each, State, T, Declared...>& step) {
    const Merge::Job job = merge_job(*next, problem, slot);
    const auto blocks = static_cast<unsigned>(next++->results.view.rows * job.blocks_each);
    if (status.ok())
      status = launch<Merge>(merge_kernel<Each, State, T>, blocks, options, step.states, job, step.results);
  };
  epilogue.for_each_part(OnlyReductions<decltype(merge)>{merge});
  return status;
}

// The problem's epilogue, with its type back.
template <class Step>
Step steps_of([[maybe_unused]] const GemmProblem& problem) {
  if constexpr (std::is_same_v<Step, Identity>) return {};
  else return *static_cast<const Step*>(problem.epilogue.steps);
}

// All that a problem with no work has to do, since a reduction over no elements still has results.
template <class Step>
static Status reduce_nothing(const GemmProblem& problem, const Options& options) {
  Step epilogue = steps_of<Step>(problem);
  place_reductions(epilogue, problem, {1, 1}, nullptr);
  return merge_reductions(epilogue, problem, {1, 1}, options);
}

}  // namespace tilegemm::detail
