// D = epilogue(A * B) in one call: check the arguments, choose a kernel, launch it.
#pragma once

#include <cstddef>

#include <tilegemm/host/call.hpp>
#include <tilegemm/host/choose.hpp>

namespace tilegemm {

// Computes d = epilogue(a * b) in stream order. The matrices are views, mdspans, or what batched(), block_scaled() and
// the like make of views. With a Config, runs that kernel; where D is column-major, the tile's M may then count D's
// columns.
template <class C = detail::Automatic, detail::LeftOperand A, detail::Operand B, detail::Output D, Epilogue Chain>
static Status gemm(const A& a, const B& b, const D& d, Chain epilogue, const Options& options = {}) {
  using namespace detail;
  const auto run = [&]<class J>(const Matrices& in, const Extras& extras, J) {
    Call call;
    TILEGEMM_TRY(make_call(call, in, options, extras));
    if (!has_work(in, extras)) {
      // A reduction over nothing still has results.
      place_reductions(epilogue, size_of(in.d), {1, 1});
      return merge_reductions(epilogue, options);
    }
    const Catalogue kernels = catalogue<C, J>(call.path);
    return kernels.execute(call, choose(call, kernels));
  };
  return with_arguments(a, b, d, epilogue, run);
}

template <class C = detail::Automatic, detail::LeftOperand A, detail::Operand B, detail::Output D>
static Status gemm(const A& a, const B& b, const D& d, const Options& options = {}) {
  return gemm<C>(a, b, d, detail::Identity{}, options);
}

// The most scratch memory that gemm<C>(a, b, d, epilogue) needs, on any GPU. Given that much, it never allocates.
template <class C = detail::Automatic, detail::LeftOperand A, detail::Operand B, detail::Output D,
          Epilogue Chain = detail::Identity>
std::size_t workspace_bytes(const A& a, const B& b, const D& d, Chain epilogue = {}) {
  using namespace detail;
  constexpr int own_parts = is_automatic<C> ? 0 : Find<C, SplitK<1>>::clusters;
  std::size_t bytes = 0;
  const auto measure = [&]<class J>(const Matrices& in, const Extras& extras, J) {
    TILEGEMM_TRY(check_product(in, extras));
    // No kernel's pieces are smaller than this, in either direction.
    bytes =
        workspace_bound(in, extras, own_parts, is_swapped<C, J>) + place_reductions(epilogue, size_of(in.d), {8, 8});
    return Status{};
  };
  static_cast<void>(with_arguments(a, b, d, epilogue, measure));
  return bytes;
}

}  // namespace tilegemm
