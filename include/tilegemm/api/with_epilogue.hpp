// The host's part of an epilogue that runs in a kernel of your own.
#pragma once

#include <cstdint>
#include <utility>

#include <tilegemm/execute/reductions.hpp>
#include <tilegemm/problem/check.hpp>
#include <tilegemm/problem/describe.hpp>
#include <tilegemm/runtime/scratch.hpp>

namespace tilegemm {

/// Checks an epilogue's arguments, starts your kernel with memory for the reductions, and then merges those. The kernel
/// must pass each product to store(product, d, epilogue) once, from tiles that start on multiples of the Pipe's tile_m
/// and tile_n and cover D.
/// @tparam Pipe The kernel's Pipeline.
/// @param d Anything that gemm() takes as D.
/// @param epilogue Its steps.
/// @param m, n D's size.
/// @param options The stream that `start` launches in, and the workspace.
/// @param start Called with the epilogue to pass to the kernel. It launches that, and returns a Status.
template <class Pipe, class D, Epilogue Step, class Start>
static Status with_epilogue(const D& d, Step epilogue, std::int64_t m, std::int64_t n, Options options,
                            const Start& start) {
  using namespace detail;
  options.stream = arch::explicit_stream(options.stream);
  auto end = bind_epilogue(epilogue, d);
  using End = decltype(end);
  if constexpr (Pipe::min_tile_n != Pipe::tile_n) suits_min_width<End>();

  GemmProblem problem;
  detail::for_each_of(end.views, [&](auto view) { add_output(problem, detail::describe(view), false); });
  problem.count = problem.d.values.count;
  problem.d.rows = m, problem.d.cols = n;
  problem.kind = End::has_batch ? GemmKind::batch : GemmKind::single;
  problem.segment = End::facts.segment;
  end.steps.for_each_part(AddEpiloguePart{problem, m, n});
  TILEGEMM_TRY(check_size({"D", row_major<float>(nullptr, m, n)}));
  TILEGEMM_TRY(check_sizes(problem));
  TILEGEMM_TRY(check_arguments(problem));
  Device device;
  TILEGEMM_TRY(current_device(device));
  TILEGEMM_TRY(check_reachable(problem, options.stream));

  const Coord slot{warp_rows, End::facts.piece_cols(Pipe::tile_n, usual_spare_registers)};
  const std::size_t bytes = reduction_bytes(problem, slot);
  TILEGEMM_TRY(check_workspace(options, bytes, problem.arguments));
  return with_scratch(bytes, device, options, [&](void* scratch) {
    place_reductions(epilogue, problem, slot, scratch);
    TILEGEMM_TRY(start(std::as_const(epilogue)));
    return merge_reductions(epilogue, problem, slot, options);
  });
}

}  // namespace tilegemm
