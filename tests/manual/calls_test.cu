// The manual's snippets of host code, run. test_manual.py checks that the pages still say the same.
#include <algorithm>
#include <cmath>
#include <cstdio>

#include <tilegemm/dynamic.hpp>
#include <tilegemm/gemm.hpp>

#include "../support/fused.hpp"

namespace {

using A = tg::RowMajor<bf16>;
using B = tg::ColMajor<bf16>;
using D = tg::RowMajor<float>;

constexpr std::int64_t m = 20, n = 24, k = 256;
constexpr float alpha = 0.5F, beta = 2;
const cudaStream_t stream = nullptr;  // NOLINT(misc-misplaced-const)

template <class T = bf16>
struct Given {
  std::mt19937 engine{1};
  Typed<tg::RowMajor<T>> left{m, k, engine, packed};
  Typed<tg::ColMajor<T>> right{k, n, engine, packed};
  Typed<D> out{m, n, packed}, other{m, n, engine};
  Line<float> line{1, n, engine};
  Reference product = product_of(left, right);

  tg::RowMajor<T> a = *left;
  tg::ColMajor<T> b = *right;
  D d = *out;

  // D must hold change(the product's element, row, col). It is then poisoned, so that the next call must write it.
  template <class Change>
  void expect(const Change& change, double tolerance = 0) {
    CHECK(difference(out, changed(product, n, change), tolerance) == "");
    out.fill([](auto...) { return NAN; });
  }
  void expect_product() {
    expect([](double x, auto, auto) { return x; });
  }
};

using GivenFp8 = Given<e4m3>;

double gelu(double x) { return x * std::erfc(-x / std::sqrt(2)) / 2; }

struct Residual {
  __device__ float operator()(float x, float skip, float gain) const { return skip + gain * x; }
};

}  // namespace

TEST_CASE_FIXTURE(Given<>, "the README") {
  bf16 *a_ptr = left.data(), *b_ptr = right.data();
  float *d_ptr = out.data(), *v = line.data();
  namespace tg = tilegemm;

  auto a = tg::row_major(a_ptr, m, k);
  auto b = tg::col_major(b_ptr, k, n);
  auto d = tg::row_major(d_ptr, m, n);
  tg::gemm(a, b, d, {.stream = stream}).check();
  expect_product();
  tg::gemm(a, b, d, tg::bias(v) | tg::gelu).check();
  expect([&](double x, auto, auto j) { return gelu(x + line.at(0, j)); }, 1e-4);

  using Mine = tg::Config<tg::Tile<128, 256, 64>, tg::Stages<4>, tg::Warpgroups<2>, tg::CpAsync>;
  tg::gemm<Mine>(a, b, d).check();
  expect_product();
}

TEST_CASE_FIXTURE(Given<>, "the manual's views") {
  Typed<D> top(8, n, packed);
  bf16 *a_ptr = left.data(), *w_ptr = right.data();
  float* d_ptr = top.data();
  auto a = tg::row_major(a_ptr, m, k);
  auto weights = tg::row_major(w_ptr, n, k);
  auto d = tg::row_major(d_ptr, 8, n);
  tg::gemm(a.slice(0, 0, 8, k), weights.transposed(), d).check();
  CHECK(difference(top, Reference(product.begin(), product.begin() + 8 * n)) == "");
}

TEST_CASE_FIXTURE(Given<>, "the manual's options, status and Config") {
  tg::gemm(a, b, d, {.stream = stream, .max_sms = 100, .constant_b = true}).check();
  expect_product();
  tg::gemm(a, b, d, {.batch_invariant = true}).check();
  expect_product();

  const tg::Status status = tg::gemm(a, b, d);
  if (!status.ok()) std::fprintf(stderr, "%s\n", status.message().c_str());
  expect_product();

  using Kernel = tg::Config<tg::Tile<128, 128, 64>, tg::Stages<4>, tg::Warpgroups<2>>;
  tg::gemm<Kernel>(a, b, d).check();
  expect_product();
}

TEST_CASE_FIXTURE(Given<>, "the manual's width taken at launch") {
  using Adaptive = tg::Config<tg::Tile<128, 192, 64>, tg::MinWidth<136>>;
  tg::gemm<Adaptive>(a, b, d).check();
  expect_product();
}

TEST_CASE_FIXTURE(Given<>, "the manual's plan") {
  const A a2 = a;
  const B b2 = b;
  const D d2 = d;
  tg::Plan plan;
  tg::make_plan(plan, a, b, d, tg::relu).check();
  plan.tune(a, b, d, tg::relu).check();
  plan.gemm(a2, b2, d2, tg::relu, {.stream = stream}).check();
  expect([](double x, auto, auto) { return std::max(x, 0.0); });
}

// ../plain_kernels.cu lists the combination.
TEST_CASE("the manual's dynamic call") {
  std::mt19937 engine(1);
  const Typed<A> left(m, k, engine, packed);
  const Typed<B> right(k, n, engine, packed);
  Typed<A> out(m, n, packed);
  const void* pointer = (*left).data;
  const tg::AnyView b = *right, d = *out;
  const std::int64_t ld = k;
  const tg::Options options = quietly;
  const tg::AnyView a(pointer, tg::Type::bf16, tg::Order::row_major, m, k, ld);
  tg::dynamic_gemm(a, b, d, options).check();
  CHECK(difference(out, product_of(left, right)) == "");
}

TEST_CASE_FIXTURE(Given<>, "the manual's epilogues") {
  const D c = *other, skip_view = c;
  const float *v = line.data(), *gains = v;
  tg::gemm(a, b, d, tg::scale(alpha) | tg::add(beta, c) | tg::bias(v) | tg::gelu, {.stream = stream}).check();
  expect([&](double x, auto i, auto j) { return gelu(alpha * x + beta * other.at(i, j) + line.at(0, j)); }, 1e-4);

  tg::gemm(a, b, d, tg::map(Residual{}, skip_view, tg::per_col(gains))).check();
  expect([&](double x, auto i, auto j) { return other.at(i, j) + line.at(0, j) * x; });

  const A x = a;
  const B w_gate = b, w_up = b;
  tg::gemm(x, tg::gated(w_gate, w_up), d, tg::swiglu).check();
  expect([](double sum, auto, auto) { return sum * sum / (1 + std::exp(-sum)); }, 1e-2);

  Line<float> result(1, 1);
  float* largest = result.data();
  tg::gemm(a, b, d, tg::relu | tg::reduce_all<tg::AbsMax>(largest)).check();
  CHECK(difference(result, {*std::max_element(product.begin(), product.end())}) == "");
}

TEST_CASE_FIXTURE(Given<>, "the manual's batches") {
  const std::int64_t count = 2, b_stride = 0;
  a.rows = d.rows = m / count;
  tg::gemm(tg::batched(a, count), tg::batched(b, count, b_stride), tg::batched(d, count)).check();
  expect_product();
  tg::gemm(tg::batched(a, count), b, tg::batched(d, count)).check();
  expect_product();
}

TEST_CASE_FIXTURE(Given<>, "the manual's groups") {
  constexpr std::int64_t groups = 1;
  const Ints list({m});
  const int* ends = list.data();
  tg::gemm(tg::group_rows(a, ends), tg::batched(b, groups), d).check();
  expect_product();

  const float* biases = line.data();
  tg::gemm(tg::group_rows(a, ends), tg::batched(b, groups), d, tg::bias(biases, n)).check();
  expect([&](double x, auto, auto j) { return x + line.at(0, j); });
}

TEST_CASE_FIXTURE(Given<>, "the manual's indexed rows and nested wrappers") {
  constexpr std::int64_t count = m, experts = 1;
  std::vector<int> rows(m);
  for (int i = 0; i < m; ++i) rows[i] = static_cast<int>(m) - 1 - i;
  const Ints reversed(rows), list({m});
  const int *from = reversed.data(), *to = from, *tokens = from, *ends = list.data();
  tg::gemm(tg::indexed_rows(a, from, count), b, tg::indexed_rows(d, to, count)).check();
  expect_product();

  const A x = a;
  const B gate = b, up = b;
  static_assert(std::is_same_v<decltype(tg::batched(tg::gated(gate, up), experts)),
                               decltype(tg::gated(tg::batched(gate, experts), tg::batched(up, experts)))>);
  auto routed = tg::group_rows(tg::indexed_rows(x, tokens, count), ends);
  tg::gemm(routed, tg::batched(tg::gated(gate, up), experts), d, tg::swiglu).check();
  const auto swiglu_of_reversed = [&](double, auto i, auto j) {
    const double sum = product[(m - 1 - i) * n + j];
    return sum * sum / (1 + std::exp(-sum));
  };
  expect(swiglu_of_reversed, 1e-2);
}

TEST_CASE_FIXTURE(Given<float>, "the manual's floats") {
  tg::gemm(a, b, d).check();
  expect_product();
  tg::gemm(tg::tf32(a), tg::tf32(b), d).check();
  expect_product();
}

TEST_CASE_FIXTURE(GivenFp8, "the manual's FP8 call") {
  const e4m3 *a_ptr = left.data(), *b_ptr = right.data();
  float* d_ptr = out.data();
  tg::RowMajor<const __nv_fp8_e4m3> a = tg::row_major(a_ptr, m, k);
  tg::ColMajor<const __nv_fp8_e4m3> b = tg::col_major(b_ptr, k, n);
  tg::RowMajor<float> d = tg::row_major(d_ptr, m, n);
  tg::gemm(a, b, d).check();
  expect_product();
}

TEST_CASE_FIXTURE(GivenFp8, "the manual's FP8 scales") {
  const Scales<tg::ColMajor<float>> of_a(m, 2, engine, packed), of_b(n, 1, engine, packed);
  {
    const float *a_scale = of_a.data(), *b_scale = of_b.data(), *a_scales = a_scale, *b_scales = b_scale;
    tg::gemm(a, b, d, tg::scale(tg::on_device(a_scale)) | tg::scale(tg::on_device(b_scale))).check();
    expect([&](double x, auto, auto) { return x * of_a.at(0, 0) * of_b.at(0, 0); });
    tg::gemm(a, b, d, tg::scale_rows(a_scales) | tg::scale_cols(b_scales)).check();
    expect([&](double x, auto i, auto j) { return x * of_a.at(i, 0) * of_b.at(j, 0); });
  }
  const float *a_scale_ptr = of_a.data(), *b_scale_ptr = of_b.data();
  auto a_scales = tg::col_major(a_scale_ptr, m, tg::ceil_div(k, 128));
  auto b_scales = tg::col_major(b_scale_ptr, tg::ceil_div(k, 128), tg::ceil_div(n, 128));
  tg::gemm(tg::block_scaled<1, 128>(a, a_scales), tg::block_scaled<128, 128>(b, b_scales), d).check();
  expect([&](double, auto i, auto j) {
    return sum_over(0, k,
                    [&](auto p) { return left.at(i, p) * of_a.at(i, p / 128) * right.at(p, j) * of_b.at(p / 128, 0); });
  });
}

TEST_CASE_FIXTURE(Given<__half>, "the manual's int4 weights") {
  std::vector<std::uint8_t> nibbles(k * n), fives(2 * n, 5);
  for (int i = 0; i < k * n; ++i) nibbles[i] = static_cast<std::uint8_t>(right.at(i / n, i % n) + 5);
  const std::vector<__half> halves(2 * n, tg::from_float<__half>(0.5F));
  const auto values = tg::row_major(nibbles.data(), k, n), zeros = tg::row_major(fives.data(), 2, n);
  const auto scales = tg::row_major(halves.data(), 2, n);

  std::vector<std::byte> packed(tg::int4_bytes<128>(k, n));
  tg::pack_int4<128>(packed, values, scales, zeros).check();
  const auto memory = device_memory(packed.size());
  void* on_device = memory.get();
  must(cudaMemcpy(on_device, packed.data(), packed.size(), cudaMemcpyHostToDevice));
  tg::gemm(a, tg::int4_weights<__half, 128>(on_device, k, n), d).check();
  expect([](double x, auto, auto) { return x / 2; });
  static_assert(tg::int4_bytes<128>(256, 64) == 8704);

  const Typed<tg::RowMajor<e4m3>> tokens(m, k, engine, ::packed);
  const Scales<tg::ColMajor<float>> of_tokens(m, 1, engine, ::packed);
  const auto a = *tokens;
  const auto weights = tg::int4_weights<__half, 128>(on_device, k, n);
  const float* token_scales = of_tokens.data();
  tg::gemm(a, weights, d, tg::scale_rows(token_scales)).check();
  expect([&](double, auto i, auto j) {
    return of_tokens.at(i, 0) * sum_over(0, k, [&](auto step) { return tokens.at(i, step) * right.at(step, j) / 2; });
  });
}

TEST_CASE_FIXTURE(Given<__half>, "the manual's AWQ checkpoint") {
  // Every code is 7, and every zero point 3.
  const Ints codes(std::vector(k * n / 8, 0x77777777)), threes(std::vector(k / 128 * n / 8, 0x33333333));
  const Scales<tg::RowMajor<__half>> each_group(k / 128, n, engine, packed);
  const int *qweight = codes.data(), *qzeros = threes.data();
  const __half* scales = each_group.data();

  using Format = tg::Int4Format<__half, 128>;
  const auto memory = device_memory(tg::quantized_bytes<Format>(k, n));
  void* packed = memory.get();
  auto weights = tg::quantized_weights<Format>(packed, k, n);
  tg::pack_weights(weights, tg::AwqTensors{.qweight = tg::row_major(qweight, k, n / 8),
                                           .qzeros = tg::row_major(qzeros, k / 128, n / 8),
                                           .scales = tg::row_major(scales, k / 128, n),
                                           .group_size = 128})
      .check();
  tg::gemm(a, weights, d).check();
  expect([&](double, auto i, auto j) {
    return sum_over(0, k, [&](auto step) { return 4 * left.at(i, step) * each_group.at(step / 128, j); });
  });
}

TEST_CASE_FIXTURE(Given<>, "the manual's cuBLAS call") {
  Typed<tg::ColMajor<float>> in_place(m, n, engine);
  const Reference expected =
      changed(product, n, [&](double x, auto i, auto j) { return alpha * x + beta * in_place.at(i, j); });
  const bf16 *a_ptr = left.data(), *b_ptr = right.data();
  float* c_ptr = in_place.data();
  const std::int64_t lda = k, ldb = k, ldc = in_place.view().ld;
  auto a = tg::col_major(a_ptr, k, m, lda).transposed();
  auto b = tg::col_major(b_ptr, k, n, ldb);
  auto c = tg::col_major(c_ptr, m, n, ldc);
  tg::gemm(a, b, c, tg::scale(alpha) | tg::add(beta, c), {.stream = stream}).check();
  CHECK(difference(in_place, expected) == "");
}

TEST_CASE_FIXTURE(Given<>, "the manual's CUTLASS kernel") {
  const float* v = line.data();
  using Kernel = tg::Config<tg::Tile<128, 128, 64>, tg::Cluster<2, 1>, tg::Warpgroups<2>>;
  tg::gemm<Kernel>(a, b, d, tg::bias(v) | tg::relu).check();
  expect([&](double x, auto, auto j) { return std::fmax(x + line.at(0, j), 0); });
}
