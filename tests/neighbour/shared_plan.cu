// A shared library that makes a plan for int4 weights, or runs one that another made. The product has no rows, so the
// matrices need no memory.
#include <tilegemm/gemm.hpp>

namespace tg = tilegemm;

constexpr auto a = tg::row_major<const __half>(nullptr, 0, 128);
constexpr auto d = tg::row_major<__half>(nullptr, 0, 64);

extern "C" const tg::Plan* make() {
  static tg::Plan plan;
  tg::make_plan<tg::Config<tg::Tile<64, 8, 128>>>(plan, a, tg::int4_weights<__half, 64>(nullptr, 128, 64), d).check();
  return &plan;
}

extern "C" int takes_int4(const tg::Plan* plan) {
  return plan->gemm(a, tg::int4_weights<__half, 64>(nullptr, 128, 64), d).ok();
}

// Its blocks have the same size as the plan's.
extern "C" int takes_another_format(const tg::Plan* plan) {
  struct Derived : tg::Int4Format<__half, 64> {};
  return plan->gemm(a, tg::quantized_weights<Derived, const void>(nullptr, 128, 64), d).ok();
}
