// The kernel of a Config, and the launcher that turns a Call into its arguments.
#pragma once

#include <tilegemm/epilogue/find_scales.hpp>
#include <tilegemm/epilogue/split_cols.hpp>
#include <tilegemm/execute/bind.hpp>
#include <tilegemm/execute/reductions.hpp>
#include <tilegemm/kernel/pointwise_kernel.hpp>
#include <tilegemm/kernel/sum_parts_kernel.hpp>
#include <tilegemm/select/candidate.hpp>

namespace tilegemm::detail {

// What one state of a reduction covers of the caller's D: a warp's rows of one piece.
inline Coord reduction_slot(const GemmProblem& problem, Choice choice) {
  if (choice.kernel->passes.after) return {warp_rows, segment_piece_cols};
  const Coord slot{warp_rows, choice.spread.parts > 1 ? PartialSums::piece_cols : choice.kernel->piece_cols};
  return choice.kernel->swapped == problem.is_transposed ? slot : flipped(slot);
}

inline ListedSizes listed_sizes(const OperandDesc& list) {
  return {list.entries, list.entry_order, {static_cast<int>(list.rows), static_cast<int>(list.cols)}};
}

inline SchedulerSetup scheduler_setup(const Call& call, Choice choice, void* workspace) {
  const Candidate& kernel = *choice.kernel;
  const Tiling tiling{.extent = call.extent(kernel.swapped),
                      .tile = choice.tile(),
                      .steps = call.steps(kernel.k),
                      .resident = call.resident(kernel.blocks_per_sm_on(call.device), choice.spread.cluster_size()),
                      .spread = choice.spread,
                      .snakes = !call.options.batch_invariant,
                      .layers = {kernel.a.layers, kernel.b.layers}};
  return {tiling,
          kernel.k,
          static_cast<int>(call.depth()),
          static_cast<int>(call.count),
          call.groups.entries,
          workspace,
          listed_sizes(call.a),
          listed_sizes(call.d),
          call.groups.chunks};
}

struct KernelOperands {
  OperandDesc a, b;
};

// A and B as the kernel sees them. An operand is read once if one patch covers the other operand's side of D.
inline KernelOperands operands_for(const Call& call, Coord tile, Spread spread, bool swapped) {
  const Coord patch{tile.row * spread.down, tile.col * spread.across};
  const auto with_reuse = [&](OperandDesc operand, std::int64_t other_side, int covered) {
    const bool is_shared = operand.values.stride == 0 && call.kind == GemmKind::batch;
    operand.is_read_once = other_side <= covered && !is_shared && !operand.facts.has_index;
    operand.tile_width = tile.col;
    return operand;
  };
  // Group sizes are known only on the device, so assume that none is over twice the mean.
  const std::int64_t rows = cuts_rows(call.kind) ? 2 * call.busy_rows() / call.count : call.d.rows;
  const OperandDesc a = with_reuse(call.a, call.d.cols, swapped ? patch.row : patch.col);
  const OperandDesc b = with_reuse(call.b, rows, swapped ? patch.col : patch.row);
  return swapped ? KernelOperands{b.transposed(), a.transposed()} : KernelOperands{a, b};
}

inline OperandDesc output_for(const GemmProblem& problem, std::size_t which, bool swapped) {
  return swapped ? problem.output(which).transposed() : problem.output(which);
}

template <class D>
D restored(const OperandDesc& output) {
  D d;
  TraitsOf<D>::bind(d, output);
  return d;
}

// Points the steps that write memory of their own at the problem's, which autotuning replaces.
struct PlaceSideOutputs {
  const OperandDesc*& next;

  template <class Other>
  void operator()(Other& /*input*/) const {}
  void operator()(const WrittenScales& written) const { written.scales = next++->values; }
  template <class D>
  void operator()(StorePart<D>& store) const {
    store.matrix = restored<D>(*next++);
  }
  template <class Steps, class Rest>
  void operator()(Parts<Steps, Rest>& parts) const {
    parts.steps.for_each_part(*this);
    (*this)(parts.rest);
  }
};

// The problem's epilogue and outputs, with their types back.
template <class Step, bool Flipped, class... Views>
BoundEpilogue<Step, Flipped, Views...> restored(std::type_identity<BoundEpilogue<Step, Flipped, Views...>>,
                                                const GemmProblem& problem, [[maybe_unused]] bool swapped) {
  [[maybe_unused]] std::size_t which = 0;
  const OperandDesc* next = problem.side_outputs.data();
  Step steps = steps_of<Step>(problem);
  steps.for_each_part(PlaceSideOutputs{next});
  return {steps, {{restored<Views>(output_for(problem, which++, swapped))}...}};
}

// `Staging` has the members of an InputStaging.
template <class Staging>
Status bind_input(Staging& input, const OperandDesc& matrix, const Call& call, Spread spread) {
  input.is_on = !matrix.empty() && has_aligned_lines(matrix.values) && spread.slices() == 1;
  return input.is_on ? bind(input.source, matrix, call.device) : Status{};
}

inline dim3 cluster_of(Spread spread) { return dim3(spread.down, spread.across, spread.deep); }

// `Arguments` has the members of a GemmArguments.
template <bool HasOutput, class Arguments>
Status bind_matrices(Arguments& in, const Call& call, Choice choice) {
  const bool swapped = choice.kernel->swapped;
  in.constant_a = swapped ? call.options.constant_b : call.options.constant_a;
  in.constant_b = swapped ? call.options.constant_a : call.options.constant_b;
  const dim3 cluster = cluster_of(choice.spread);
  const auto [a, b] = operands_for(call, choice.tile(), choice.spread, swapped);
  TILEGEMM_TRY(bind(in.a, a, call.device, &cluster));
  TILEGEMM_TRY(bind(in.b, b, call.device, &cluster));
  if constexpr (!HasOutput) {
    return {};
  } else {
    OperandDesc d = output_for(call, 0, swapped);
    d.tile_width = choice.tile().col;
    return bind(in.d, d, call.device);
  }
}

// A kernel's arguments, which bind_arguments() completes.
template <class Arguments>
Arguments first_arguments(const Call& call, Choice choice, void* scratch) {
  return {restored(std::type_identity<decltype(Arguments::epilogue)>{}, call, choice.kernel->swapped),
          decltype(Arguments::scheduler)(scheduler_setup(call, choice, scratch))};
}

// `scratch` has the partial sums first, and then the states of the reductions.
template <class End, class... Rest>
Status bind_arguments(GemmArguments<End, Rest...>& in, const Call& call, Choice choice, void* scratch) {
  place_reductions(in.epilogue.steps, call, reduction_slot(call, choice),
                   static_cast<char*>(scratch) + partial_bytes(call, choice));
  TILEGEMM_TRY(bind_matrices<(End::outputs > 0)>(in, call, choice));
  if constexpr (std::is_same_v<decltype(in.input), NoStaging>) return {};
  else return bind_input(in.input, describe(in.epilogue.stageable()), call, choice.spread);
}

// Launches a kernel, and those that finish its work. `in` is all of its arguments, or the part that describes the work.
template <int Layers, class Sum, class All, class End, class TileScheduler, class... Rest>
static Status launch_bound(void (*kernel)(All), const KernelNeeds* needs, const All& all,
                           GemmArguments<End, TileScheduler, Rest...>& in, const Call& call, Choice choice) {
  LoadedKernel loaded;
  TILEGEMM_TRY(load(loaded, reinterpret_cast<const void*>(kernel), needs, call.device, call.options));
  if constexpr (has_chunks<TileScheduler>)
    TILEGEMM_TRY(load_merge_kernels(in.epilogue.steps, call.device, call.options));
  loaded.parameters.cluster = cluster_of(choice.spread);
  TILEGEMM_TRY(arch::launch<All>(kernel, loaded.on(in.scheduler.grid(), call.options), all));
  if constexpr (AddsParts<TileScheduler, End>)
    if (const PartialSums& sums = in.scheduler.partial_sums(); sums.parts > 1)
      TILEGEMM_TRY(launch<SumParts>(sum_parts_kernel<End, Layers, Sum, TileScheduler>,
                                    static_cast<unsigned>(sums.pieces()), call.options, in.scheduler, in.epilogue));
  return merge_reductions(in.epilogue.steps, call, reduction_slot(call, choice), call.options);
}

template <int Layers, class Sum, class Arguments>
static Status fill_and_launch(void (*kernel)(Arguments), const KernelNeeds* needs, const Call& call, Choice choice,
                              void* scratch) {
  auto in = first_arguments<Arguments>(call, choice, scratch);
  TILEGEMM_TRY(bind_arguments(in, call, choice, scratch));
  return launch_bound<Layers, Sum>(kernel, needs, in, in, call, choice);
}

template <class Kernel, Path Only>
static Status launch_gemm(const Call& call, Choice choice, void* scratch) {
  return fill_and_launch<Kernel::Result::layers, typename Kernel::Sum>(gemm_kernel<Kernel, Only>, &needs_of<Kernel>,
                                                                       call, choice, scratch);
}

}  // namespace tilegemm::detail
