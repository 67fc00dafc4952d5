// gemm() and Plan for a call that is described by values.
#pragma once

#include <tilegemm/api/plan.hpp>
#include <tilegemm/jit/warm_up.hpp>

namespace tilegemm::detail {

struct CompiledPlanAccess {
  template <class Compiled>
  static Plan& typed(Compiled& plan) {
    return plan;
  }
};

}  // namespace tilegemm::detail

namespace tilegemm::jit {

/// Computes d = epilogue(a * b) in stream order, as the typed gemm() does. The first call with new types, and the first
/// that chooses a new kernel, waits for the compiler or reads the disk cache. Any host thread may call it, with the
/// matrices' GPU current.
/// @param call The matrices and the epilogue.
/// @param options The stream, the workspace and so on.
static inline Status gemm(const Call& call, const Options& options = {}) {
  using namespace detail;
  detail::Call accepted;
  TILEGEMM_TRY(describe_compiled(accepted, call, options));
  TILEGEMM_TRY(accept_compiled(accepted));
  if (!accepted.has_work()) return reduce_nothing_compiled(accepted, accepted.options);
  return execute_compiled(accepted, choose(accepted, catalogue_of(program_of(accepted))));
}

/// Finds the most scratch memory that a call needs. Given that much, the call never allocates. Unlike the typed
/// function, this one needs a current GPU, and may compile.
/// @param bytes Receives it, or 0 for matrices that gemm() refuses.
/// @param call The call. The alignment of its pointers counts.
inline Status workspace_bytes(std::size_t& bytes, const Call& call) {
  detail::Call described;
  TILEGEMM_TRY(detail::describe_compiled(described, call, {}));
  bytes = detail::most_scratch_bytes(std::move(described));
  return {};
}

/// The kernel for one call's sizes and types, in one context. Its descriptions are those of a typed Plan.
class Plan : private tilegemm::Plan {
 public:
  using tilegemm::Plan::description;
  using tilegemm::Plan::estimate;
  using tilegemm::Plan::pin;
  using tilegemm::Plan::workspace_bytes;

  /// Runs the planned kernel, which it compiles first if need be.
  /// @param call A call of the planned sizes and types. Its pointers, strides and numbers may be new.
  /// @param options The stream, the workspace and so on.
  Status gemm(const Call& call, const Options& options = {}) const {
    detail::Call described;
    TILEGEMM_TRY(detail::describe_compiled(described, call, options));
    return detail::PlanAccess::run(*this, std::move(described));
  }

  /// Compiles the most promising choices in parallel, times them, and keeps the fastest, as the typed tune() does.
  /// @param call, options As for gemm().
  Status tune(const Call& call, const Options& options = {}) {
    using namespace detail;
    detail::Call described;
    TILEGEMM_TRY(describe_compiled(described, call, options));
    if (detail::Call accepted = described; PlanAccess::accept(*this, accepted).ok() && accepted.has_work()) {
      const Program& program = program_of(accepted);
      std::uint32_t wanted = 0;
      for (const Trial& trial : shortlist(accepted, catalogue_of(program), finalists))
        wanted |= 1U << program.index_of(*trial.choice.kernel);
      TILEGEMM_TRY(load_kernels(accepted, wanted));
    }
    return PlanAccess::tune(*this, std::move(described));
  }

 private:
  friend detail::CompiledPlanAccess;
};

/// Makes the choice that gemm() would, and neither compiles that kernel nor launches it.
/// @param plan Receives the choice, unless the call is refused.
/// @param call, options As for gemm().
static inline Status make_plan(Plan& plan, const Call& call, const Options& options = {}) {
  using namespace detail;
  detail::Call described;
  TILEGEMM_TRY(describe_compiled(described, call, options));
  const Catalogue catalogue = catalogue_of(program_of(described));
  return PlanAccess::make(
      CompiledPlanAccess::typed(plan), {accept_compiled, reduce_nothing_compiled}, [&](Path) { return catalogue; },
      std::move(described));
}

}  // namespace tilegemm::jit
