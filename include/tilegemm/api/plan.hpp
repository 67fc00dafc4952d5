// A choice of kernel that can be looked at, kept, tuned and repeated elsewhere.
#pragma once

#include <string>

#include <tilegemm/api/gemm.hpp>
#include <tilegemm/execute/autotune.hpp>
#include <tilegemm/problem/compare.hpp>
#include <tilegemm/select/description.hpp>

namespace tilegemm {
namespace detail {

// The static functions of the source file that made a plan, since the plan's kernels are that file's.
struct CompiledCall {
  Status (*accept)(Call&) = nullptr;
  Status (*reduce_nothing)(const GemmProblem&, const Options&) = nullptr;
};

struct PlanAccess;

}  // namespace detail

/// The kernel for one call's sizes and types, which make_plan() chooses. It holds no device memory, so many host
/// threads and streams can run one plan at once.
class Plan {
 public:
  /// Names the choice, as in "tile 128x256x64, cluster 2x1, split K 1x1". It is empty if there is nothing to compute.
  std::string description() const { return choice_.kernel != nullptr ? detail::description_of(choice_) : ""; }

  /// Says what the cost model expects of the choice, term by term. It is for people to read, and its form may change.
  std::string estimate() const { return choice_.kernel != nullptr ? detail::estimate(call_, choice_).words() : ""; }

  /// The scratch memory that gemm() needs, for matrices that are aligned like those that the plan was made with.
  std::size_t workspace_bytes() const { return choice_.kernel != nullptr ? detail::scratch_bytes(call_, choice_) : 0; }

  /// Computes d = epilogue(a * b) in stream order, with the planned kernel.
  /// @param a, b, d Matrices of the planned sizes and types. Their pointers, leading dimensions and strides may be new.
  /// @param epilogue An epilogue of the planned type. Its pointers and numbers may be new.
  /// @param options The stream, the workspace and so on.
  template <detail::LeftOperand A, detail::Operand B, detail::Output D, Epilogue Step>
  Status gemm(const A& a, const B& b, const D& d, Step epilogue, const Options& options = {}) const {
    return detail::with_problem(a, b, d, epilogue, [&](detail::GemmProblem&& problem, auto /*types*/) {
      return run_call({std::move(problem), options});
    });
  }

  /// Computes d = a * b, for a plan with no epilogue.
  /// @param a, b, d, options As for a plan with an epilogue.
  template <detail::LeftOperand A, detail::Operand B, detail::Output D>
  Status gemm(const A& a, const B& b, const D& d, const Options& options = {}) const {
    return gemm(a, b, d, detail::Identity{}, options);
  }

  /// Does what gemm() does, for three views whose types are known only at run time. It has no overloads, so its
  /// address can be taken.
  /// @param a, b, d, options As for gemm().
  Status run(const AnyView& a, const AnyView& b, const AnyView& d, const Options& options = {}) const {
    return run_call({detail::describe_plain(a, b, d), options});
  }

  /// Times the most promising choices, and keeps the fastest. It waits for the stream, and allocates a few times the
  /// size of L2 beside a copy of each output. It leaves the outputs and the reductions' results alone, but it calls the
  /// epilogue's functions many times. No other thread may use the plan meanwhile.
  /// @param a, b, d, epilogue, options As for gemm(). Indices and the ends of groups should hold typical values.
  template <detail::LeftOperand A, detail::Operand B, detail::Output D, Epilogue Step>
  Status tune(const A& a, const B& b, const D& d, Step epilogue, const Options& options = {}) {
    return detail::with_problem(a, b, d, epilogue, [&](detail::GemmProblem&& problem, auto /*types*/) {
      return tune_call({std::move(problem), options});
    });
  }

  /// Tunes a plan with no epilogue.
  /// @param a, b, d, options As for gemm().
  template <detail::LeftOperand A, detail::Operand B, detail::Output D>
  Status tune(const A& a, const B& b, const D& d, const Options& options = {}) {
    return tune(a, b, d, detail::Identity{}, options);
  }

  /// Does what tune() does, for the views that run() takes.
  /// @param a, b, d, options As for run().
  Status autotune(const AnyView& a, const AnyView& b, const AnyView& d, const Options& options = {}) {
    return tune_call({detail::describe_plain(a, b, d), options});
  }

  /// Takes another choice. No other thread may use the plan meanwhile.
  /// @param description What description() returned for a plan of the same types, in this release or an earlier one.
  Status pin(const std::string& description) {
    if (compiled_.accept != nullptr && description == this->description()) return {};
    const detail::Choice described = detail::choice_described_by(description, catalogue_, call_.path);
    if (described.kernel == nullptr)
      return detail::refuse(Code::unsupported, "this plan has no kernel that is described by '", description, "'");
    choice_ = described;
    return {};
  }

 private:
  friend detail::PlanAccess;

  Status accept(detail::Call& call) const {
    if (compiled_.accept == nullptr)
      return detail::refuse(Code::unsupported, "this plan is empty; fill it with make_plan");
    TILEGEMM_TRY(compiled_.accept(call));
    TILEGEMM_TRY(detail::check_alike(call_, call));
    if (call.path != call_.path)
      return detail::refuse(Code::unsupported, "the plan was made for a GPU that takes the other path");
    return {};
  }

  Status run_call(detail::Call call) const {
    TILEGEMM_TRY(accept(call));
    if (!call.has_work()) return compiled_.reduce_nothing(call, call.options);
    if (const char* reason = detail::obstacle(call, choice_))
      return detail::refuse(Code::unsupported, "the plan '", description(), "' ", reason);
    return catalogue_.execute(call, detail::keeps_to_cap(call, choice_) ? choice_ : capped_choice(call));
  }

  Status tune_call(detail::Call call) {
    TILEGEMM_TRY(accept(call));
    return call.has_work() ? detail::autotune(choice_, call, catalogue_) : Status{};
  }

  // The plain call's choice, unless that needs more than the workspace that was sized for the planned one.
  detail::Choice capped_choice(const detail::Call& call) const {
    const detail::Choice chosen = detail::choose(call, catalogue_);
    const Workspace& workspace = call.options.workspace;
    const bool fits = workspace.data == nullptr || detail::scratch_bytes(call, chosen) <= workspace.bytes;
    return fits ? chosen : detail::Choice{choice_.kernel, Spread{}, choice_.width};
  }

  detail::CompiledCall compiled_;
  detail::Catalogue catalogue_;
  detail::Call call_;  // Only its sizes, types and alignments count. What it points to may be gone.
  detail::Choice choice_;
};

struct detail::PlanAccess {
  static Status accept(const Plan& plan, Call& call) { return plan.accept(call); }
  static Status run(const Plan& plan, Call call) { return plan.run_call(std::move(call)); }
  static Status tune(Plan& plan, Call call) { return plan.tune_call(std::move(call)); }

  template <class CatalogueFor>
  static Status make(Plan& result, const CompiledCall& compiled, CatalogueFor catalogue_for, Call call) {
    TILEGEMM_TRY(compiled.accept(call));
    Plan plan;
    plan.compiled_ = compiled;
    if (call.has_work()) {
      plan.catalogue_ = catalogue_for(call.path);
      plan.choice_ = choose_afresh(call, plan.catalogue_);
    }
    plan.call_ = std::move(call);
    result = std::move(plan);
    return {};
  }
};

/// Makes the choice that gemm() would, and launches nothing. Any host thread may call it, with the matrices' GPU
/// current.
/// @tparam C As for gemm().
/// @param plan Receives the choice, unless the arguments are refused.
/// @param a, b, d, epilogue, options Any arguments that gemm() takes.
template <class C = detail::Automatic, detail::LeftOperand A, detail::Operand B, detail::Output D, Epilogue Step>
static Status make_plan(Plan& plan, const A& a, const B& b, const D& d, Step epilogue, const Options& options = {}) {
  using namespace detail;
  return with_problem(a, b, d, epilogue, [&]<class Types>(GemmProblem&& problem, Types) {
    return PlanAccess::make(plan, {accept_call<0>, reduce_nothing<typename Types::End::Steps>}, catalogue<C, Types>,
                            {std::move(problem), options});
  });
}

/// Makes a plan for a call with no epilogue.
/// @tparam C As for gemm().
/// @param plan, a, b, d, options As for a call with an epilogue.
template <class C = detail::Automatic, detail::LeftOperand A, detail::Operand B, detail::Output D>
static Status make_plan(Plan& plan, const A& a, const B& b, const D& d, const Options& options = {}) {
  return make_plan<C>(plan, a, b, d, detail::Identity{}, options);
}

}  // namespace tilegemm
