// Compiles a Config into a Candidate, which launches its GEMM kernel and the pointwise passes before and after that.
#pragma once

#include <tilegemm/execute/launch_gemm.hpp>

namespace tilegemm::detail {

// The tiles of a pointwise kernel, over a matrix of this extent for each of the call's problems.
inline SchedulerSetup pointwise_setup(const Call& call, Coord extent, int threads, int tile_cols) {
  const int resident = call.resident(1, 1) * (call.is_capped() ? 1 : smaller(2048 / threads, 16));
  return {.tiling = {extent, {warp_rows, tile_cols}, 0, resident},
          .problems = static_cast<int>(call.count),
          .ends = call.groups.entries};
}

template <GemmKind Kind, class End, class Source>
static Status launch_pointwise(const Call& call, Coord extent, const Source& source, const End& end) {
  using Shape = Pointwise<End>;
  const PointwiseScheduler<Kind> scheduler(pointwise_setup(call, extent, Shape::threads, Shape::tile_cols));
  return launch<Shape>(pointwise_kernel<End, Source, PointwiseScheduler<Kind>>, scheduler.grid(), call.options,
                       scheduler, source, end);
}

inline OperandDesc describe_scratch(const Buffer& buffer) {
  OperandDesc desc = describe(buffer.view);
  desc.values = buffer, desc.facts.is_batch = buffer.is_batch;
  return desc;
}

// Makes a copy in `scratch` the call's A, and returns the A that it had.
inline OperandDesc redirect_a(Call& call, void* scratch, Type type) {
  // The kernel just before the GEMM's is still writing the copy.
  call.options.constant_a = false;
  return std::exchange(call.a, describe_scratch(copy_of_a(call, scratch, type)));
}

// Makes floats in the scratch memory that ends at `end` the call's outputs.
inline void redirect_d(Call& call, char* end) {
  const auto layer_from_end = [&](int index) {
    return describe_scratch(layer_of_sums(call, end - (index + 1) * bytes_of(layer_of_sums(call))));
  };
  call.further_outputs.assign(call.layers() - 1, layer_from_end(0));
  call.d = layer_from_end(call.layers() - 1);
}

// The floats that redirect_d() gave a call.
template <int Layers>
PointwiseSource<float, Layers> sums_of(const Call& product) {
  PointwiseSource<float, Layers> sums;
  for (int layer = 0; layer < Layers; ++layer) sums.layers[layer] = product.output(layer).values;
  return sums;
}

// `scratch` has what the pass before writes, then the sums, and then what the GEMM kernel and the reductions need.
inline Status launch_with_passes(const Call& call, Choice choice, void* scratch) {
  const Candidate& kernel = *choice.kernel;
  if (!kernel.passes.any()) return kernel.launch(call, choice, scratch);
  char* const rest = static_cast<char*>(scratch) + pass_bytes(call, kernel.passes);
  Call product = call;
  if (kernel.before != nullptr) TILEGEMM_TRY(kernel.before(product, choice, scratch));
  if (kernel.after != nullptr) redirect_d(product, rest);
  TILEGEMM_TRY(kernel.launch(product, choice, rest));
  return kernel.after != nullptr ? kernel.after(call, product, choice, rest + partial_bytes(call, choice)) : Status{};
}

// Runs A's function into `scratch`, and makes the copy the call's A.
template <class Types>
static Status pass_before(Call& call, Choice /*choice*/, void* scratch) {
  using OfA = TraitsOf<typename Types::A>;
  using Element = typename Types::A::Element;
  using Copy = ScratchMatrix<Element, Types::kind == GemmKind::batch>;
  const OperandDesc a = redirect_a(call, scratch, type_of<Element>);
  if (a.empty()) return {};
  return launch_pointwise<Types::kind>(
      call, {static_cast<int>(a.rows), static_cast<int>(a.cols)},
      PointwiseSource<typename OfA::Stored, 1>{{a.values}, a.index},
      bind_epilogue(*static_cast<const typename OfA::Function*>(a.function), restored<Copy>(call.a)));
}

template <class Types>
static Status pass_after(const Call& call, const Call& product, Choice choice, char* states) {
  auto end = restored(std::type_identity<typename Types::End>{}, call, false);
  const Coord slot = reduction_slot(call, choice);
  place_reductions(end.steps, call, slot, states);
  TILEGEMM_TRY(launch_pointwise<Types::kind>(call, call.extent(false), sums_of<Types::b.layers>(product), end));
  return merge_reductions(end.steps, call, slot, call.options);
}

// The plain call's kernels are `Only` for one path, and are flexible.
template <class C, class Types, Path Only = Path::none>
static constexpr Candidate candidate() {
  using Kernel = GemmFor<C, KernelTypes<C, Types>>;
  constexpr Passes passes = passes_for<C, Types>();
  Candidate kernel{kernel_facts<C, Types>(Only != Path::none), launch_gemm<Kernel, Only>};
  if constexpr (passes.before) kernel.before = pass_before<Types>;
  if constexpr (passes.after) kernel.after = pass_after<Types>;
  return kernel;
}

}  // namespace tilegemm::detail
