// The snippets of docs/fusions.md, and of the other pages' fusions, run.
#include <cmath>

#include "../support/fused.hpp"

namespace {

constexpr std::int64_t m = 6, n = 128, k = 32;

struct Given {
  std::mt19937 engine{1};
  Typed<tg::RowMajor<bf16>> left{m, k, engine};
  Typed<tg::ColMajor<bf16>> right{k, n, engine};
  Typed<tg::RowMajor<float>> out{m, n};
  Reference product = product_of(left, right);

  tg::RowMajor<bf16> a = *left;
  tg::ColMajor<bf16> b = *right;
  tg::RowMajor<float> d = *out;
};

struct Centre {
  __device__ float operator()(float x, float sum) const { return x - sum / 64; }
};

struct Turn {
  __device__ tg::Values<2> operator()(float x, float y, float cos, float sin) const {
    return {x * cos - y * sin, y * cos + x * sin};
  }
};

}  // namespace

TEST_CASE_FIXTURE(Given, "the manual's segments") {
  tg::gemm(a, b, d, tg::reduce_segments<64, tg::Sum>() | tg::map(Centre{})).check();
  CHECK(difference(out, changed(product, n, [&](double x, auto i, auto j) {
                     return x -
                            sum_over(j / 64 * 64, j / 64 * 64 + 64, [&](auto c) { return product[i * n + c]; }) / 64;
                   })) == "");

  const Typed<tg::RowMajor<float>> angles(m, n, engine);
  const auto table = *angles;
  tg::gemm(a, b, d, tg::map_pairs<64>(Turn{}, tg::repeated<128>(table))).check();
  CHECK(difference(out, changed(product, n, [&](double x, auto i, auto j) {
                     return x * angles.at(i, j % 64) +
                            (j < 64 ? -1 : 1) * product[i * n + (j ^ 64)] * angles.at(i, j % 64 + 64);
                   })) == "");
}

TEST_CASE_FIXTURE(Given, "the manual's function on A") {
  const Line<float> along_k(1, k, engine);
  const float* factors = along_k.data();
  tg::gemm(tg::transformed(a, tg::scale_cols(factors)), b, d).check();
  CHECK(difference(out, tabulated(m, n, [&](auto i, auto j) {
                     return sum_over(
                         0, k, [&](auto step) { return left.at(i, step) * along_k.at(0, step) * right.at(step, j); });
                   })) == "");
}

TEST_CASE_FIXTURE(Given, "the manual's block-scaled D") {
  Typed<tg::RowMajor<e4m3>> bytes(m, n);
  Line<float> of_rows(1, m);
  const auto d8 = *bytes;
  float* scale_ptr = of_rows.data();
  auto scales = tg::col_major(scale_ptr, m, tg::ceil_div(n, 128), tg::ceil_div(m, 4) * 4);
  tg::gemm(a, b, tg::block_scaled<1, 128>(d8, scales)).check();
  of_rows.download();
  CHECK(difference(bytes, changed(product, n, [&](double x, auto i, auto) { return x / of_rows.at(0, i); }), 1e-3) ==
        "");
}

TEST_CASE_FIXTURE(Given, "the manual's lists") {
  constexpr std::int64_t count = 1;
  const OnDevice<bf16*> of_a({a.data}), of_b({b.data});
  const OnDevice<float*> of_d({d.data});
  const auto a_pointers = of_a.data(), b_pointers = of_b.data();
  const auto d_pointers = of_d.data();
  tg::gemm(tg::pointer_batch(a, a_pointers, count), tg::pointer_batch(b, b_pointers, count),
           tg::pointer_batch(d, d_pointers, count))
      .check();
  CHECK(difference(out, product) == "");
}

TEST_CASE_FIXTURE(Given, "the manual's weight gradient") {
  constexpr std::int64_t slots = m, experts = 1;
  const Ints index({5, 4, 3, 2, 1, 0}), list({slots});
  const Typed<tg::RowMajor<bf16>> gradient(slots, n, engine);
  Typed<tg::RowMajor<float>> result(k, n);
  const int *tokens = index.data(), *ends = list.data();
  const auto x = a, dy = *gradient;
  const auto dw = *result;
  auto routed = tg::indexed_rows(x, tokens, slots);
  tg::gemm(tg::group_cols(routed.transposed(), ends), dy, tg::batched(dw, experts)).check();
  CHECK(difference(result, tabulated(k, n, [&](auto i, auto j) {
                     return sum_over(0, slots, [&](auto slot) { return left.at(5 - slot, i) * gradient.at(slot, j); });
                   })) == "");
}
