// Runs a choice: finds scratch memory, repacks what the kernel cannot read, and launches.
#pragma once

#include <tilegemm/execute/repack.hpp>
#include <tilegemm/execute/route.hpp>
#include <tilegemm/runtime/scratch.hpp>

namespace tilegemm::detail {

inline Reading reading_of(const Candidate& kernel) {
  const Passes passes = kernel.passes;
  return {passes.splits || kernel.realigns(Axis::row), passes.splits || kernel.realigns(Axis::col), passes.before};
}

inline std::size_t scratch_bytes(const GemmProblem& problem, Choice choice) {
  return repack_bytes(problem, reading_of(*choice.kernel)) + pass_bytes(problem, choice.kernel->passes) +
         partial_bytes(problem, choice) + reduction_bytes(problem, reduction_slot(problem, choice));
}

// The most that a call needs on any GPU, or none if it would be refused. `own` is its kernel, if it has a Config.
inline std::size_t most_scratch_bytes(GemmProblem problem, const Candidate* own = nullptr) {
  Call call{std::move(problem)};
  if (!check_and_orient(call).ok() || !call.has_work()) return 0;
  // No kernel's slots are smaller than this, in either direction.
  constexpr Coord least_slot{8, 8};
  return repack_bytes(call, {.takes_any_a = needed_passes(call).before}) +
         pass_bytes(call, own != nullptr ? own->passes : allowed_passes(call)) +
         (own != nullptr ? partial_bytes(call, {own, own->config.spread, own->n}) : most_partial_bytes(call)) +
         reduction_bytes(call, least_slot);
}

// `start_repack` is as repack() takes it.
template <class Start>
Status execute(const Call& call, Choice choice, const Start& start_repack) {
  if (const char* reason = obstacle_to_chunks(call, choice)) return refuse(Code::unsupported, "this Config ", reason);
  // The grid counts the patches, and the blocks down each, along its x.
  if (most_patches(call, choice) * choice.spread.down > INT_MAX)
    return refuse(Code::invalid_shape, "D has ", call.count, " x ", call.d.rows, " x ", call.d.cols,
                  " elements, which is more than 2^31 tiles");
  const std::size_t bytes = scratch_bytes(call, choice);
  if (bytes == 0) return launch_with_passes(call, choice, nullptr);
  TILEGEMM_TRY(check_workspace(call.options, bytes, call.arguments));

  return with_scratch(bytes, call.device, call.options, [&](void* scratch) {
    const Reading reading = reading_of(*choice.kernel);
    const std::size_t repacked_bytes = repack_bytes(call, reading);
    if (repacked_bytes == 0) return launch_with_passes(call, choice, scratch);
    Call repacked = call;
    TILEGEMM_TRY(repack(repacked, scratch, reading, start_repack));
    // The kernel just before this one is still writing the copies.
    repacked.options.constant_a = repacked.options.constant_b = false;
    return launch_with_passes(repacked, choice, static_cast<char*>(scratch) + repacked_bytes);
  });
}

// OfA and OfB have the sizes of the operands' elements.
template <class OfA, class OfB, bool MayTranspose>
static Status execute(const Call& call, Choice choice) {
  return execute(call, choice, [&](Axis side, unsigned blocks, const Repack::Job& first, const Repack::Job& second) {
    return launch<Repack>(side == Axis::row ? repack_kernel<OfA, MayTranspose> : repack_kernel<OfB, MayTranspose>,
                          blocks, call.options, first, second);
  });
}

}  // namespace tilegemm::detail
