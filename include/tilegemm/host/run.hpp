// Makes a Config into a Candidate, and runs one.
#pragma once

#include <tilegemm/host/candidate.hpp>
#include <tilegemm/host/prepare.hpp>
#include <tilegemm/host/repack.hpp>
#include <tilegemm/host/scratch.hpp>
#include <tilegemm/kernel/gemm_kernel.hpp>

namespace tilegemm::detail {

template <class V>
using Transposed = decltype(V{}.transposed());

template <class C>
inline constexpr bool is_swapped = Lookup<C, Swap>::given;

template <class C, class A, class B, class D>
using GemmFor =
    std::conditional_t<is_swapped<C>, Gemm<C, Transposed<B>, Transposed<A>, Transposed<D>>, Gemm<C, A, B, D>>;

template <class Kernel, Path Only, bool Swapped>
static Status launch_gemm(const Call& call, Spread spread, float* partial) {
  using Pipe = typename Kernel::Pipe;
  constexpr auto kernel = gemm_kernel<Kernel, Only>;
  const AnyView a = Swapped ? call.b.transposed() : call.a, b = Swapped ? call.a.transposed() : call.b;
  const Coord extent{static_cast<int>(a.rows), static_cast<int>(b.cols)};
  const dim3 cluster(spread.down, spread.across, spread.deep);

  typename Kernel::Arguments in{};
  in.schedule = {extent,
                 {Pipe::tile_m, Pipe::tile_n},
                 static_cast<int>(ceil_div(a.cols, Pipe::tile_k)),
                 spread,
                 call.resident(Kernel::blocks_per_sm, spread.cluster_size()),
                 !call.options.batch_invariant};
  in.partial = {partial, a.rows, b.cols, Reduce::padded(call.d.cols)};
  in.partial_stride = call.d.rows * in.partial.ld;
  in.constant_a = Swapped ? call.options.constant_b : call.options.constant_a;
  in.constant_b = Swapped ? call.options.constant_a : call.options.constant_b;
  TILEGEMM_TRY(bind(in.a, as<std::remove_cvref_t<decltype(view_of(in.a))>>(a), call.device, cluster));
  TILEGEMM_TRY(bind(in.b, as<std::remove_cvref_t<decltype(view_of(in.b))>>(b), call.device, cluster));
  TILEGEMM_TRY(bind(in.d, as<decltype(in.d.view)>(Swapped ? call.d.transposed() : call.d), call.device));
  if constexpr (Kernel::Numbers::uses_tma) {
    in.a.read_once = extent.col <= Pipe::tile_n;
    in.b.read_once = extent.row <= Pipe::tile_m;
  }

  LoadedKernel loaded;
  TILEGEMM_TRY(load(loaded, reinterpret_cast<const void*>(kernel), &needs_of<Kernel>, call.device, call.options));
  loaded.parameters.cluster = cluster;
  return arch::launch<typename Kernel::Arguments>(kernel, loaded.on(in.schedule.grid(), call.options), in);
}

// The plain call's kernels are `Only` for one path, and the Hopper ones are flexible.
template <class C, class A, class B, class D, Path Only = Path::none>
static constexpr Candidate candidate() {
  using Kernel = GemmFor<C, A, B, D>;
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
          .is_flexible = Only == Path::hopper,
          .own_spread = {Numbers::ClusterShape::m, Numbers::ClusterShape::n, Numbers::Split::blocks,
                         Numbers::Split::clusters},
          .launch = launch_gemm<Kernel, Only, is_swapped<C>>};
}

inline std::size_t scratch_bytes(const Call& call, Choice choice) {
  return repack_bytes(call.a, call.b) + partial_bytes(call.d, choice.spread.parts);
}

// Repacks what is unaligned, multiplies, and adds up the parts of K.
template <class Output>
static Status execute(Call call, Choice choice) {
  if (!Schedule::can_cover(choice.kernel->extent(call), {choice.kernel->tile_m, choice.kernel->tile_n}))
    return refuse(Code::invalid_shape, "D has ", call.d.rows * call.d.cols, " elements, which is more than 2^31 tiles");
  const std::size_t bytes = scratch_bytes(call, choice);
  TILEGEMM_TRY(check_workspace(call.options, bytes, {{"an input", call.a}, {"an input", call.b}, {"D", call.d}}));

  return with_scratch(bytes, call.device, call.options, [&](void* scratch) {
    const std::size_t repacked = repack_bytes(call.a, call.b);
    auto* partial = reinterpret_cast<float4*>(static_cast<char*>(scratch) + repacked);
    TILEGEMM_TRY(repack(call.a, call.b, scratch, call.options));
    // A copy is being written by the kernel just before.
    if (repacked != 0) call.options.constant_a = call.options.constant_b = false;
    TILEGEMM_TRY(choice.kernel->launch(call, choice.spread, reinterpret_cast<float*>(partial)));
    const std::int64_t quads = choice.spread.parts > 1 ? call.d.rows * Reduce::padded(call.d.cols) / 4 : 0;
    return launch<Reduce>(reduce_kernel<Output>, static_cast<unsigned>(ceil_div(quads, Reduce::threads)), call.options,
                          partial, choice.spread.parts, as<RowMajor<Output>>(call.d));
  });
}

}  // namespace tilegemm::detail
