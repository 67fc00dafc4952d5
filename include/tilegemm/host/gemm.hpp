// D = A * B in one call: check the arguments, choose a kernel, launch it.
#pragma once

#include <cstddef>

#include <tilegemm/host/catalogue.hpp>
#include <tilegemm/host/choose.hpp>
#include <tilegemm/host/mdspan.hpp>

namespace tilegemm {
namespace detail {

template <class A, class B, class D>
struct TypesRule : std::bool_constant<InputElement<A> && std::is_same_v<A, B> && OutputElement<D>> {
  static_assert(InputElement<A> && std::is_same_v<A, B>,
                "tilegemm: A and B must both be __half or both be __nv_bfloat16");
  static_assert(OutputElement<D>, "tilegemm: D must be __half, __nv_bfloat16 or float, and not const");
};

using CatalogueFor = Catalogue (*)(Path);

// Returns use(catalogue function, a, b, d), with the types erased.
template <class C, class A, class B, class D, class Use>
static Status with_catalogue(const A& a, const B& b, const D& d, const Use& use) {
  return with_views(
      a, b, d,
      [&]<class Left, class Right, class T, Order StorageOrder>(Left left, Right right, View<T, StorageOrder> result) {
        if constexpr (!TypesRule<typename Left::Element, typename Right::Element, T>::value) return Status{};
        // A column-major D is the transposed problem, not another kernel.
        else if constexpr (StorageOrder == Order::col_major)
          return use(catalogue<C, Transposed<ReadOnly<Right>>, Transposed<ReadOnly<Left>>, RowMajor<T>>, left, right,
                     result);
        else return use(catalogue<C, ReadOnly<Left>, ReadOnly<Right>, RowMajor<T>>, left, right, result);
      });
}

// Checks the arguments and asks the device. An empty D needs no GPU, and leaves the path at none.
template <int Instance = 0>
static Status make_call(Call& call, const AnyView& a, const AnyView& b, const AnyView& d, const Options& options) {
  TILEGEMM_TRY(check_product(a, b, d));
  if (options.max_sms < 0) return refuse(Code::invalid_shape, "max_sms is ", options.max_sms, "; 0 means all of them");
  call = {a, b, d, options};
  if (d.order == Order::col_major) {
    call = {b.transposed(), a.transposed(), d.transposed(), options};
    std::swap(call.options.constant_a, call.options.constant_b);
  }
  if (d.empty()) return {};
  TILEGEMM_TRY(current_device(call.device));
  for (const Argument& argument : arguments_of(a, b, d))
    if (!argument.view.empty()) TILEGEMM_TRY(check_reachable(argument.name, argument.view.data, options.stream));
  TILEGEMM_TRY(loaded_path(call.path, call.device));
  TILEGEMM_TRY(accept_path(call.path, call.device, options.on_portable));
  return residency_of(call.residency, call.path, call.device);
}

// Arguments that gemm() refuses need none.
inline std::size_t workspace_bound(const AnyView& a, const AnyView& b, const AnyView& d, int own_parts = 0) {
  if (!check_product(a, b, d).ok() || d.empty()) return 0;
  const AnyView by_rows = d.order == Order::row_major ? d : d.transposed();
  return repack_bytes(a, b) + (own_parts > 0 ? partial_bytes(by_rows, own_parts) : most_partial_bytes(by_rows, a.cols));
}

}  // namespace detail

// Computes d = a * b with fp32 accumulation, in stream order. The arguments are views or mdspans.
// With a Config, runs that kernel; where D is column-major, the tile's M then counts D's columns.
template <class C = detail::Automatic, detail::Matrix A, detail::Matrix B, detail::Matrix D>
static Status gemm(const A& a, const B& b, const D& d, const Options& options = {}) {
  using namespace detail;
  return with_catalogue<C>(
      a, b, d, [&](CatalogueFor catalogue_for, const AnyView& left, const AnyView& right, const AnyView& result) {
        Call call;
        TILEGEMM_TRY(make_call(call, left, right, result, options));
        if (result.empty()) return Status{};
        const Catalogue kernels = catalogue_for(call.path);
        return kernels.execute(call, choose(call, kernels));
      });
}

// The most scratch memory that gemm<C>(a, b, d) needs, on any GPU. Given that much, it never allocates.
template <class C = detail::Automatic, detail::Matrix A, detail::Matrix B, detail::Matrix D>
std::size_t workspace_bytes(const A& a, const B& b, const D& d) {
  constexpr int own_parts = std::is_same_v<C, detail::Automatic> ? 0 : detail::Find<C, SplitK<1>>::clusters;
  std::size_t bytes = 0;
  static_cast<void>(detail::with_views(a, b, d, [&](auto... views) {
    bytes = detail::workspace_bound(views..., own_parts);
    return Status{};
  }));
  return bytes;
}

}  // namespace tilegemm
