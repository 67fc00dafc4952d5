// From run-time types and orders to the combinations that a program has compiled.
#pragma once

#include <string>

#include <tilegemm/host/gemm.hpp>

namespace tilegemm {

// Three view types, and optionally the Config to run them with.
template <class ViewA, class ViewB, class ViewD, class C = detail::Automatic>
struct Combination {
  using A = detail::ReadOnly<ViewA>;
  using B = detail::ReadOnly<ViewB>;
  using D = ViewD;
  using Kernel = C;
};

namespace detail {

template <class... Listed>
static Status dispatch(const AnyView& a, const AnyView& b, const AnyView& d, const Options& options) {
  if (!d.writable) TILEGEMM_TRY(check_product({{a}, {b}, d}));
  Status status;
  const auto attempt = [&]<class Each>(Each) {
    if (!is_a<typename Each::A>(a) || !is_a<typename Each::B>(b) || !is_a<typename Each::D>(d)) return false;
    status =
        gemm<typename Each::Kernel>(as<typename Each::A>(a), as<typename Each::B>(b), as<typename Each::D>(d), options);
    return true;
  };
  if ((attempt(Listed{}) || ...)) return status;
  return refuse(Code::unsupported, "this program has no such GEMM; add Combination<", kind_of(a), ", ", kind_of(b),
                ", ", kind_of(d), "> to TILEGEMM_DEFINE_DYNAMIC_GEMM");
}

}  // namespace detail
}  // namespace tilegemm

// Defines the functions of <tilegemm/dynamic.hpp> for a list of Combinations. Use it once, outside any namespace.
#define TILEGEMM_DEFINE_DYNAMIC_GEMM(...)                                                             \
  namespace tilegemm {                                                                                \
  Status dynamic_gemm(const AnyView& a, const AnyView& b, const AnyView& d, const Options& options) { \
    return detail::dispatch<__VA_ARGS__>(a, b, d, options);                                           \
  }                                                                                                   \
  std::size_t dynamic_workspace_bytes(const AnyView& a, const AnyView& b, const AnyView& d) {         \
    return detail::workspace_bound({{a}, {b}, d});                                                    \
  }                                                                                                   \
  }
