// Makes a Config into a Candidate, and runs one.
#pragma once

#include <tilegemm/host/candidate.hpp>
#include <tilegemm/host/epilogue.hpp>
#include <tilegemm/host/prepare.hpp>
#include <tilegemm/host/repack.hpp>
#include <tilegemm/kernel/gemm_kernel.hpp>

namespace tilegemm::detail {

template <class V>
using Transposed = decltype(V{}.transposed());

template <class C>
inline constexpr bool is_swapped = Lookup<C, Swap>::given;

template <class C, class A, class B, class End>
using GemmFor =
    std::conditional_t<is_swapped<C>, Gemm<C, Transposed<B>, Transposed<A>, typename End::Turned>, Gemm<C, A, B, End>>;

// A kernel's view of an argument, which is transposed if its order differs.
template <class V>
V as_seen(const AnyView& view) {
  return as<V>(view.order == V::order ? view : view.transposed());
}

template <class Source>
Status bind_operand(Source& source, const AnyView& first, [[maybe_unused]] const AnyView& second, const Call& call,
                    dim3 cluster, [[maybe_unused]] bool read_once) {
  if constexpr (is_pair<Source>) {
    TILEGEMM_TRY(bind_operand(source.first, first, {}, call, cluster, read_once));
    return bind_operand(source.second, second, {}, call, cluster, read_once);
  } else {
    if constexpr (is_tma<Source>) source.read_once = read_once;
    return bind(source, as_seen<std::remove_cvref_t<decltype(view_of(source))>>(first), call.device, cluster);
  }
}

template <class Steps, bool Turned, class... Views>
Ending<Steps, Turned, Views...> ending_of(const Call& call, std::type_identity<Ending<Steps, Turned, Views...>>) {
  const Extras& extras = *call.extras;
  [[maybe_unused]] std::size_t index = 0;
  const Tuple<Views...> views{{as_seen<Views>(extras.outputs.empty() ? call.d : extras.outputs[index++].view)}...};
  if constexpr (std::is_same_v<Steps, Identity>) return {{}, views};
  else return {*static_cast<const Steps*>(extras.epilogue), views};
}

// For a kernel that sees D as `extent`, and runs the epilogue on pieces of `piece_cols`.
template <class End>
std::size_t place_reductions_of(End& ending, Coord extent, int piece_cols, void* scratch) {
  if (End::is_transposed)
    return place_reductions(ending.steps, {extent.col, extent.row}, {piece_cols, warp_rows}, scratch);
  return place_reductions(ending.steps, extent, {warp_rows, piece_cols}, scratch);
}

template <class Kernel, bool Swapped>
std::size_t epilogue_bytes(const Call& call, Spread spread) {
  auto ending = ending_of(call, std::type_identity<typename Kernel::End>{});
  return place_reductions_of(ending, call.extent(Swapped), Kernel::piece_cols(spread), nullptr);
}

// What follows the GEMM kernel.
template <int Layers, bool SplitsK, class End>
static Status finish([[maybe_unused]] const PartialSums& partial, End& ending, const Options& options) {
  if constexpr (SplitsK)
    TILEGEMM_TRY(launch<PartialSums>(sum_parts_kernel<End, Layers>,
                                     partial.parts > 1 ? static_cast<unsigned>(partial.pieces()) : 0, options, partial,
                                     ending));
  return merge_reductions(ending.steps, options);
}

template <class Kernel, Path Only, bool Swapped>
static Status launch_gemm(const Call& call, Spread spread, void* scratch) {
  using Pipe = typename Kernel::Pipe;
  constexpr auto kernel = gemm_kernel<Kernel, Only>;
  constexpr int layers = Pipe::Result::layers;
  const dim3 cluster(spread.down, spread.across, spread.deep);

  typename Kernel::Arguments in{ending_of(call, std::type_identity<typename Kernel::End>{})};
  const Coord extent = call.extent(Swapped);
  in.partial = {static_cast<float4*>(scratch), extent, spread.parts};
  place_reductions_of(in.ending, extent, Kernel::piece_cols(spread),
                      static_cast<char*>(scratch) + in.partial.bytes(layers));
  in.schedule = {extent,
                 {Pipe::tile_m, Pipe::tile_n},
                 call.steps(Pipe::tile_k),
                 spread,
                 call.resident(Kernel::blocks_per_sm, spread.cluster_size()),
                 !call.options.batch_invariant,
                 {Kernel::Numbers::m / Pipe::tile_m, Kernel::Numbers::n / Pipe::tile_n}};
  in.constant_a = Swapped ? call.options.constant_b : call.options.constant_a;
  in.constant_b = Swapped ? call.options.constant_a : call.options.constant_b;
  TILEGEMM_TRY(bind_operand(in.a, Swapped ? call.b : call.a, Swapped ? call.b2 : call.a2, call, cluster,
                            extent.col <= Pipe::tile_n));
  TILEGEMM_TRY(bind_operand(in.b, Swapped ? call.a : call.b, Swapped ? call.a2 : call.b2, call, cluster,
                            extent.row <= Pipe::tile_m));
  if constexpr (Kernel::End::outputs > 0) TILEGEMM_TRY(bind(in.d, get<0>(in.ending.views), call.device));

  LoadedKernel loaded;
  TILEGEMM_TRY(load(loaded, reinterpret_cast<const void*>(kernel), &needs_of<Kernel>, call.device, call.options));
  loaded.parameters.cluster = cluster;
  TILEGEMM_TRY(arch::launch<typename Kernel::Arguments>(kernel, loaded.on(in.schedule.grid(), call.options), in));
  return finish<layers, Kernel::Numbers::splits_k>(in.partial, in.ending, call.options);
}

// The plain call's kernels are `Only` for one path, and the Hopper ones are flexible.
template <class C, class A, class B, class End, Path Only = Path::none>
static constexpr Candidate candidate() {
  using Kernel = GemmFor<C, A, B, End>;
  using Numbers = typename Kernel::Numbers;
  using Pipe = typename Kernel::Pipe;
  return {.tile_m = Numbers::m,
          .tile_n = Numbers::n,
          .tile_k = Numbers::k,
          .warpgroups = Numbers::warpgroups,
          .stages = Numbers::stages,
          .stage_bytes = Numbers::stage_bytes,
          .blocks_per_sm = Kernel::blocks_per_sm,
          .a_panel_width = Pipe::TileA::panel_width,
          .b_panel_width = Pipe::TileB::panel_width,
          .swapped = is_swapped<C>,
          .defers_store = Kernel::defers_store,
          .splits_k = Numbers::splits_k,
          .is_flexible = Only == Path::hopper,
          .own_spread = {Numbers::ClusterShape::m, Numbers::ClusterShape::n, Numbers::Split::blocks,
                         Numbers::Split::clusters},
          .epilogue_bytes = epilogue_bytes<Kernel, is_swapped<C>>,
          .launch = launch_gemm<Kernel, Only, is_swapped<C>>};
}

inline std::size_t repack_bytes(const Call& call) {
  return repack_bytes(call.a, call.b) + repack_bytes(call.a2, call.b2);
}

inline std::size_t scratch_bytes(const Call& call, Choice choice) {
  return repack_bytes(call) + partial_bytes(call, choice.kernel->swapped, choice.spread.parts) +
         choice.kernel->epilogue_bytes(call, choice.spread);
}

// Repacks what is unaligned, and launches the choice.
template <int Instance>
static Status execute(Call call, Choice choice) {
  if (!Schedule::can_cover(choice.kernel->extent(call), {choice.kernel->tile_m, choice.kernel->tile_n}))
    return refuse(Code::invalid_shape, "D has ", call.d.rows * call.d.cols, " elements, which is more than 2^31 tiles");
  const std::size_t bytes = scratch_bytes(call, choice);
  TILEGEMM_TRY(check_workspace(call.options, bytes,
                               {{"an input", call.a},
                                {"an input", call.b},
                                {"an input", call.a2},
                                {"an input", call.b2},
                                {"D", call.extras->has_d ? call.d : AnyView{}}},
                               *call.extras));

  return with_scratch(bytes, call.device, call.options, [&](void* scratch) {
    char* const second = static_cast<char*>(scratch) + repack_bytes(call.a, call.b);
    char* const rest = static_cast<char*>(scratch) + repack_bytes(call);
    TILEGEMM_TRY(repack<Instance>(call.a, call.b, scratch, call.options));
    TILEGEMM_TRY(repack<Instance>(call.a2, call.b2, second, call.options));
    // A copy is being written by the kernel just before.
    if (rest != scratch) call.options.constant_a = call.options.constant_b = false;
    return choice.kernel->launch(call, choice.spread, rest);
  });
}

}  // namespace tilegemm::detail
