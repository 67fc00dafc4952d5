// D = epilogue(A * B) in one call: describe the problem, check it, choose a kernel, run it.
#pragma once

#include <cstddef>

#include <tilegemm/execute/catalogue.hpp>
#include <tilegemm/problem/describe.hpp>
#include <tilegemm/select/choose.hpp>

namespace tilegemm {

/// Computes d = epilogue(a * b) in stream order. Any host thread may call it, with the matrices' GPU current. It never
/// synchronizes, and can be captured in a graph.
/// @tparam C A Config, to run that one kernel; where D is column-major, the tile's M may then count D's columns. If it
///   is left out, or is FastAccumulation on its own, the library chooses.
/// @param a, b The M x K and K x N operands in device memory: views, mdspans, or what batched() and the like make.
/// @param d The M x N result, or outputs(), split_cols() or no_output. It must not overlap the operands.
/// @param epilogue Steps, joined with |.
/// @param options The stream, the workspace and so on.
template <class C = detail::Automatic, detail::LeftOperand A, detail::Operand B, detail::Output D, Epilogue Step>
static Status gemm(const A& a, const B& b, const D& d, Step epilogue, const Options& options = {}) {
  using namespace detail;
  return with_problem(a, b, d, epilogue, [&]<class Types>(GemmProblem&& problem, Types) {
    Call call{std::move(problem), options};
    TILEGEMM_TRY(accept_call(call));
    if (!call.has_work()) return reduce_nothing<typename Types::End::Steps>(call, call.options);
    const Catalogue kernels = catalogue<C, Types>(call.path);
    return kernels.execute(call, choose(call, kernels));
  });
}

/// Computes d = a * b in stream order, with no epilogue.
/// @tparam C As for a call with an epilogue.
/// @param a, b, d, options As for a call with an epilogue.
template <class C = detail::Automatic, detail::LeftOperand A, detail::Operand B, detail::Output D>
static Status gemm(const A& a, const B& b, const D& d, const Options& options = {}) {
  return gemm<C>(a, b, d, detail::Identity{}, options);
}

/// The most scratch memory that a call needs, on any GPU. Given that much, the call never allocates. This needs no GPU,
/// and returns 0 for arguments that gemm() refuses.
/// @tparam C The call's Config, if it has one.
/// @param a, b, d, epilogue The call's arguments. The alignment of their pointers counts.
template <class C = detail::Automatic, detail::LeftOperand A, detail::Operand B, detail::Output D,
          Epilogue Step = detail::Identity>
std::size_t workspace_bytes(const A& a, const B& b, const D& d, Step epilogue = {}) {
  using namespace detail;
  std::size_t bytes = 0;
  static_cast<void>(with_problem(a, b, d, epilogue, [&]<class Types>(GemmProblem&& problem, Types) {
    if constexpr (is_automatic<C>) {
      bytes = most_scratch_bytes(std::move(problem));
    } else {
      constexpr Candidate own{kernel_facts<C, Types>(false)};
      bytes = most_scratch_bytes(std::move(problem), &own);
    }
    return Status{};
  }));
  return bytes;
}

}  // namespace tilegemm
