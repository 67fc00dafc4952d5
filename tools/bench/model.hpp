// What the survey and the fit share: the plain call's choices for a shape, without their code, and the file of timings.
#pragma once

#include <tilegemm/gemm.hpp>

#include "bench.hpp"

namespace bench {

using tg::detail::Call;
using tg::detail::Choice;

// The timings file has one line of a GPU's numbers, then this line, and then a line for each timed choice.
inline constexpr const char* timings_header = "layout;m;n;k;choice;nanoseconds;load";

struct Gpu {
  tg::detail::Device device;
  tg::detail::Residency residency;

  // Calls visit(number) on what the cost model reads.
  template <class Visit>
  void for_each_number(const Visit& visit) {
    visit(device.sms);
    visit(device.memory_bytes_per_nanosecond);
    for (auto& by_size : residency.clusters)
      for (int& clusters : by_size) visit(clusters);
  }
};

template <class Types, class... Configs>
tg::detail::Catalogue uncompiled(tg::detail::Configurations<Configs...> /*list*/) {
  static constexpr tg::detail::Candidate kernels[]{{tg::detail::kernel_facts<Configs, Types>(true)}...};
  return {kernels, sizeof...(Configs)};
}

template <tg::Order OrderA, tg::Order OrderB>
tg::detail::Catalogue uncompiled() {
  using namespace tg::detail;
  using Types = GemmTypes<tg::View<const __nv_bfloat16, OrderA>, tg::View<const __nv_bfloat16, OrderB>,
                          BoundEpilogue<Identity, false, tg::RowMajor<__nv_bfloat16>>, GemmKind::single>;
  return uncompiled<Types>(hopper_kernels<Types, false>());
}

inline tg::detail::Catalogue catalogue_for(const Shape& shape) {
  constexpr tg::Order n = tg::Order::row_major, t = tg::Order::col_major;
  if (shape.layout[0] == 'n') return shape.layout[1] == 'n' ? uncompiled<n, n>() : uncompiled<n, t>();
  return shape.layout[1] == 'n' ? uncompiled<t, n>() : uncompiled<t, t>();
}

// It has no memory, and refers to `gpu`.
inline Call call_for(const Shape& shape, const Gpu& gpu) {
  const auto matrix = [](char letter, std::int64_t rows, std::int64_t cols) -> tg::AnyView {
    if (letter == 'n') return tg::row_major<__nv_bfloat16>(nullptr, rows, cols);
    return tg::col_major<__nv_bfloat16>(nullptr, rows, cols);
  };
  const auto problem =
      tg::detail::describe_plain(matrix(shape.layout[0], shape.m, shape.k), matrix(shape.layout[1], shape.k, shape.n),
                                 matrix('n', shape.m, shape.n));
  return {problem, {}, gpu.device, tg::Path::hopper, &gpu.residency};
}

}  // namespace bench
