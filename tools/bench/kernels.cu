// Registers our kernels for one layout.
#include <tilegemm/gemm.hpp>

#include "bench.hpp"

namespace {

namespace tg = tilegemm;

using A = tg::View<__nv_bfloat16, LAYOUT / 2 == 0 ? tg::Order::row_major : tg::Order::col_major>;
using B = tg::View<__nv_bfloat16, LAYOUT % 2 == 0 ? tg::Order::row_major : tg::Order::col_major>;

template <class... Config>
void add(const char* name) {
  const std::string layout{"nt"[LAYOUT / 2], "nt"[LAYOUT % 2]};
  bench::kernels()[name][layout] = tg::detail::dispatch<tg::Combination<A, B, tg::RowMajor<__nv_bfloat16>, Config...>>;
}

[[maybe_unused]] const bool added = [] {
  add<>("plain");
  add<tg::Config<tg::Tile<128, 256, 64>, tg::Tma, tg::Cluster<2, 1>>>("tma");
  add<tg::Config<tg::Tile<128, 256, 64>, tg::CpAsync>>("cp-async");
  return true;
}();

}  // namespace
