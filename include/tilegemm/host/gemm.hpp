// D = A * B in one call: check the arguments, choose a kernel, launch it.
#pragma once

#include <cstddef>

#include <tilegemm/host/choose.hpp>
#include <tilegemm/host/mdspan.hpp>
#include <tilegemm/host/repack.hpp>

namespace tilegemm {
namespace detail {

template <class A, class B, class D>
struct TypesRule : std::bool_constant<InputElement<A> && std::is_same_v<A, B> && OutputElement<D>> {
  static_assert(InputElement<A> && std::is_same_v<A, B>,
                "tilegemm: A and B must both be __half or both be __nv_bfloat16");
  static_assert(OutputElement<D>, "tilegemm: D must be __half, __nv_bfloat16 or float, and not const");
};

// Arguments that gemm() refuses need none.
inline std::size_t workspace_bound(const AnyView& a, const AnyView& b, const AnyView& d) {
  return check_product(a, b, d).ok() && !d.empty() ? repack_bytes(a, b) : 0;
}

// Every check of a call. An empty D needs no GPU, and leaves `device` unset.
inline Status check_call(const AnyView& a, const AnyView& b, const AnyView& d, const Options& options, Device& device) {
  TILEGEMM_TRY(check_product(a, b, d));
  if (options.max_sms < 0) return refuse(Code::invalid_shape, "max_sms is ", options.max_sms, "; 0 means all of them");
  if (d.empty()) return {};
  TILEGEMM_TRY(current_device(device));
  for (const Argument& argument : {Argument{"A", a}, {"B", b}, {"D", d}})
    if (!argument.view.empty()) TILEGEMM_TRY(check_reachable(argument.name, argument.view.data));
  return check_workspace(options.workspace, repack_bytes(a, b), {{"A", a}, {"B", b}, {"D", d}});
}

template <class C, class A, class B, class T, Order StorageOrder>
static Status checked_gemm(A a, B b, View<T, StorageOrder> d, const Options& options) {
  if constexpr (!TypesRule<typename A::Element, typename B::Element, T>::value) {
    return {};
  } else {
    Device device;
    TILEGEMM_TRY(check_call(a, b, d, options, device));
    if (d.rows == 0 || d.cols == 0) return {};
    const ReadOnly<A> left = a;
    const ReadOnly<B> right = b;
    // A column-major D is the transposed problem, not another kernel.
    if constexpr (StorageOrder == Order::col_major)
      return choose_and_run<C>(right.transposed(), left.transposed(), d.transposed(), device, options);
    else return choose_and_run<C>(left, right, d, device, options);
  }
}

}  // namespace detail

// Computes d = a * b with fp32 accumulation, in stream order. The arguments are views or mdspans.
// With a Config, runs that kernel; where D is column-major, the tile's M then counts D's columns.
template <class C = detail::Automatic, detail::Matrix A, detail::Matrix B, detail::Matrix D>
static Status gemm(const A& a, const B& b, const D& d, const Options& options = {}) {
  return detail::with_views(a, b, d, [&](auto... views) { return detail::checked_gemm<C>(views..., options); });
}

// The most scratch memory that gemm(a, b, d) needs, with any Config. Given that much, it never allocates.
template <detail::Matrix A, detail::Matrix B, detail::Matrix D>
std::size_t workspace_bytes(const A& a, const B& b, const D& d) {
  std::size_t bytes = 0;
  static_cast<void>(detail::with_views(a, b, d, [&](auto... views) {
    bytes = detail::workspace_bound(views...);
    return Status{};
  }));
  return bytes;
}

}  // namespace tilegemm
