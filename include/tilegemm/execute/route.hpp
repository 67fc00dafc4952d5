// Compiles a Config into a Candidate: its GEMM kernel, and the pointwise passes that it needs before and after.
#pragma once

#include <tilegemm/execute/launch_gemm.hpp>
#include <tilegemm/problem/gemm_types.hpp>

namespace tilegemm::detail {

template <class C, class Types>
constexpr Passes passes_for() {
  constexpr int segment = Types::End::facts.segment;
  Passes passes{Types::a.has_function && is_swapped<C, Types>, segment > 0};
  if constexpr (segment > 0 && !is_swapped<C, Types>) {
    constexpr KernelSpec spec = spec_of<C, typename Types::A, typename Types::B>();
    passes.after = spec.n % (segment * spec.b.layers) != 0 || spec.has_width() || spec.config.spread.parts > 1;
  }
  return passes;
}

template <class T, bool IsBatch>
using ScratchMatrix = std::conditional_t<IsBatch, Batch<RowMajor<T>>, RowMajor<T>>;

// The types that the passes leave to the GEMM kernel. Calls that differ only in what a pass does share that kernel.
template <class Types, bool Before, bool After>
struct Between {
  using Element = typename Types::A::Element;
  static constexpr bool copies_batch = Types::kind == GemmKind::batch;
  using Sums = ScratchMatrix<float, copies_batch || Types::kind == GemmKind::depth_groups>;
  using LeavesSums = std::conditional_t<Types::b.layers == 1, BoundEpilogue<Identity, false, Sums>,
                                        BoundEpilogue<Identity, false, Sums, Sums>>;

  using type = GemmTypes<std::conditional_t<Before, ScratchMatrix<const Element, copies_batch>, typename Types::A>,
                         typename Types::B, std::conditional_t<After, LeavesSums, typename Types::End>, Types::kind>;
};

template <class C, class Types>
using KernelTypes = typename Between<Types, passes_for<C, Types>().before, passes_for<C, Types>().after>::type;

// Runs `end` over a matrix of this extent, for each of the call's problems.
template <GemmKind Kind, class End, class Source>
static Status launch_pointwise(const Call& call, Coord extent, const Source& source, const End& end) {
  using Shape = Pointwise<End>;
  using TileScheduler =
      std::conditional_t<Kind == GemmKind::single, PersistentScheduler,
                         GroupedScheduler<cuts_rows(Kind) ? Kind : GemmKind::batch, false, false, false>>;
  const int resident = call.resident(1, 1) * (call.is_capped() ? 1 : smaller(2048 / Shape::threads, 16));
  const TileScheduler scheduler({.tiling = {extent, {warp_rows, Shape::tile_cols}, 0, resident},
                                 .problems = static_cast<int>(call.count),
                                 .ends = call.groups.entries});
  return launch<Shape>(pointwise_kernel<End, Source, TileScheduler>, scheduler.grid(), call.options, scheduler, source,
                       end);
}

template <class Matrix>
OperandDesc describe_scratch(const Buffer& buffer) {
  return {facts_of<Matrix>(), buffer.view.rows, buffer.view.cols, buffer};
}

// Runs A's function into `scratch`, and makes the copy the call's A.
template <class Types>
static Status pass_before(Call& call, void* scratch) {
  using OfA = TraitsOf<typename Types::A>;
  using Element = typename Types::A::Element;
  using Copy = ScratchMatrix<Element, Types::kind == GemmKind::batch>;
  const OperandDesc a = std::exchange(call.a, describe_scratch<Copy>(copy_of_a(call, scratch, type_of<Element>)));
  // The kernel just before the GEMM's is still writing the copy.
  call.options.constant_a = false;
  if (a.empty()) return {};
  return launch_pointwise<Types::kind>(
      call, {static_cast<int>(a.rows), static_cast<int>(a.cols)},
      PointwiseSource<typename OfA::Stored, 1>{{a.values}, a.index},
      bind_epilogue(*static_cast<const typename OfA::Function*>(a.function), restored<Copy>(call.a)));
}

// `scratch` has the copy of A, then the sums, and then what the GEMM kernel and the reductions need.
template <class Kernel, class Types, Path Only, bool Before, bool After>
static Status launch_with_passes(const Call& call, Choice choice, void* scratch) {
  char* const rest = static_cast<char*>(scratch) + pass_bytes(call, {Before, After});
  Call between = call;
  if constexpr (Before) TILEGEMM_TRY(pass_before<Types>(between, scratch));
  if constexpr (!After) {
    return launch_gemm<Kernel, Only>(between, choice, rest);
  } else {
    using Sums = typename Between<Types, Before, After>::Sums;
    constexpr int layers = Types::b.layers;
    PointwiseSource<float, layers> sums;
    for (int layer = 0; layer < layers; ++layer)
      sums.layers[layer] = layer_of_sums(call, rest - (layers - layer) * bytes_of(layer_of_sums(call)));
    between.d = describe_scratch<Sums>(sums.layers[0]);
    between.further_outputs.assign(layers - 1, describe_scratch<Sums>(sums.layers[layers - 1]));
    TILEGEMM_TRY(launch_gemm<Kernel, Only>(between, choice, rest));

    auto end = restored(std::type_identity<typename Types::End>{}, call, false);
    const Coord slot = reduction_slot(call, choice);
    place_reductions(end.steps, call, slot, rest + partial_bytes(call, choice));
    TILEGEMM_TRY(launch_pointwise<Types::kind>(call, call.extent(false), sums, end));
    return merge_reductions(end.steps, call, slot, call.options);
  }
}

// A kernel's numbers without its code, which is all that the cost model needs.
template <class C, class Types>
constexpr Candidate uncompiled_candidate(bool is_flexible) {
  using Inner = KernelTypes<C, Types>;
  return {GemmFor<C, Inner>::spec,
          is_swapped<C, Inner>,
          SchedulerFor<C, Inner>::splits_k,
          AddsParts<SchedulerFor<C, Inner>, typename Inner::End>,
          is_flexible,
          nullptr,
          passes_for<C, Types>()};
}

// The plain call's kernels are `Only` for one path, and are flexible.
template <class C, class Types, Path Only = Path::none>
static constexpr Candidate candidate() {
  using Kernel = GemmFor<C, KernelTypes<C, Types>>;
  constexpr Passes passes = passes_for<C, Types>();
  Candidate kernel = uncompiled_candidate<C, Types>(Only != Path::none);
  if constexpr (passes.any()) kernel.launch = launch_with_passes<Kernel, Types, Only, passes.before, passes.after>;
  else kernel.launch = launch_gemm<Kernel, Only>;
  return kernel;
}

}  // namespace tilegemm::detail
