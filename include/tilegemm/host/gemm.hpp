// D = epilogue(A * B) in one call: check the arguments, choose a kernel, launch it.
#pragma once

#include <cstddef>

#include <tilegemm/host/call.hpp>
#include <tilegemm/host/choose.hpp>

namespace tilegemm {

// Computes d = epilogue(a * b) with fp32 accumulation, in stream order. The matrices are views or mdspans.
// With a Config, runs that kernel; where D is column-major, the tile's M then counts D's columns.
template <class C = detail::Automatic, detail::Operand A, detail::Operand B, detail::Output D, Epilogue Steps>
static Status gemm(const A& a, const B& b, const D& d, Steps epilogue, const Options& options = {}) {
  using namespace detail;
  const auto run = [&](const AnyView& left, const AnyView& right, const AnyView& result, const Extras& extras,
                       auto types) {
    Call call;
    TILEGEMM_TRY(make_call(call, left, right, result, options, extras));
    if (result.empty()) {
      // A reduction over nothing still has results.
      place_reductions(epilogue, {static_cast<int>(result.rows), static_cast<int>(result.cols)}, {1, 1});
      return merge_reductions(epilogue, options);
    }
    const Catalogue kernels = catalogue_for<C>(types)(call.path);
    return kernels.execute(call, choose(call, kernels));
  };
  return with_arguments(a, b, d, epilogue, run);
}

template <class C = detail::Automatic, detail::Operand A, detail::Operand B, detail::Output D>
static Status gemm(const A& a, const B& b, const D& d, const Options& options = {}) {
  return gemm<C>(a, b, d, detail::Identity{}, options);
}

// The most scratch memory that gemm<C>(a, b, d, epilogue) needs, on any GPU. Given that much, it never allocates.
template <class C = detail::Automatic, detail::Operand A, detail::Operand B, detail::Output D,
          Epilogue Steps = detail::Identity>
std::size_t workspace_bytes(const A& a, const B& b, const D& d, Steps epilogue = {}) {
  using namespace detail;
  constexpr int own_parts = std::is_same_v<C, Automatic> ? 0 : Find<C, SplitK<1>>::clusters;
  std::size_t bytes = 0;
  const auto measure = [&](const AnyView& left, const AnyView& right, const AnyView& result, const Extras& extras,
                           auto) {
    TILEGEMM_TRY(check_product(left, right, result, extras));
    const Coord extent{static_cast<int>(result.rows), static_cast<int>(result.cols)};
    // No kernel's pieces are smaller than this, in either direction.
    bytes = workspace_bound(left, right, result, extras, own_parts, is_swapped<C>) +
            place_reductions(epilogue, extent, {8, 8});
    return Status{};
  };
  static_cast<void>(with_arguments(a, b, d, epilogue, measure));
  return bytes;
}

}  // namespace tilegemm
