// Floats are multiplied in full, on any data.
#include <cfloat>
#include <cmath>

#include "support/groups.hpp"

namespace {

using tg::ColMajor;
using tg::Config;
using tg::RowMajor;
using tg::Stages;
using tg::Tile;
using Rows = RowMajor<float>;
using Cols = ColMajor<float>;

template <class Left, class Right, class... Kernel>
struct With : Way<Rows, Kernel...> {
  using A = Left;
  using B = Right;
};

using Plain = With<Rows, Cols>;
using Across = With<Cols, Rows, Config<Tile<128, 72, 16>, tg::Warpgroups<1>, tg::Cluster<1, 2>, Stages<2>>>;
using Swapped = With<Cols, Rows, Config<Tile<64, 16, 64>, tg::Swap, tg::CpAsync, tg::SplitK<2, 2>, Stages<3>>>;
using Router = With<RowMajor<bf16>, Cols>;
using Halves = With<ColMajor<__half>, Rows, Config<Tile<64, 16, 32>, tg::Swap, Stages<2>>>;
// The plain call takes such kernels for large problems.
template <int M, int N, class... More>
using OnPlanes = tg::detail::OnPlanes<Config<Tile<M, N, 32>, Stages<2>, More...>>;
using Presplit = With<Rows, Cols, OnPlanes<128, 32, tg::Cluster<2, 1>>>;
using PresplitAcross = With<Cols, Rows, OnPlanes<64, 32, tg::SplitK<2, 2>>>;
using Small = Config<Tile<64, 8, 32>, Stages<2>>;

// The largest error, in units of 2^-24 of sum |a| |b| + |c|. Infinities and NaN must lie exactly where fp64 has them.
double worst_error(Matrix& d, const Matrix& a, const Matrix& b, double alpha = 1, const Reference& c = {}) {
  d.download();
  double worst = d.canaries_intact() ? 0 : INFINITY;
  for (std::int64_t i = 0; i < d.view().rows; ++i)
    for (std::int64_t j = 0; j < d.view().cols; ++j) {
      double exact = c.empty() ? 0 : c[i * d.view().cols + j], gauge = std::fabs(exact);
      for (std::int64_t k = 0; k < a.view().cols; ++k) {
        const double term = alpha * a.at(i, k) * b.at(k, j);
        exact += term, gauge += std::fabs(term);
      }
      const double got = d.at(i, j);
      if (got == exact || (std::isnan(got) && std::isnan(exact))) continue;
      worst = std::isfinite(got + exact) ? std::max(worst, std::fabs(got - exact) / gauge * 0x1p24) : INFINITY;
    }
  return worst;
}

// docs/numerics.md states it.
constexpr double bound = 16;

template <class W>
double error_with(std::int64_t m, std::int64_t n, std::int64_t k, const auto& of_a, const auto& of_b,
                  const tg::Options& options = quietly) {
  Typed<typename W::A> a(m, k);
  Typed<typename W::B> b(k, n);
  a.fill(of_a), b.fill(of_b);
  Typed<Rows> d(m, n);
  d.fill([](auto...) { return 7; });
  W::gemm(*a, *b, *d, options).check();
  return worst_error(d, a, b);
}

// With all 24 bits random, and either sign.
double random_float(std::mt19937& engine, int least_exponent, int most_exponent) {
  const double fraction = 1 + std::ldexp(static_cast<double>(engine() >> 9), -23);
  const int exponent = least_exponent + static_cast<int>(engine() % (most_exponent - least_exponent + 1));
  return std::ldexp(engine() % 2 == 0 ? fraction : -fraction, exponent);
}

struct Outcome {
  double error;
  int planes;
};

// Every call takes the same workspace, which starts with the verdict.
template <class W>
Outcome presplit_with(std::int64_t k, const auto& of_a, const auto& of_b) {
  constexpr std::size_t bytes = 1 << 20;
  static const auto memory = device_memory(bytes);
  tg::Options options = quietly;
  options.workspace = {memory.get(), bytes};
  Outcome outcome{error_with<W>(19, 21, k, of_a, of_b, options), 0};
  must(cudaMemcpy(&outcome.planes, memory.get(), sizeof(int), cudaMemcpyDeviceToHost));
  return outcome;
}

using Pipe = tg::Pipeline<tg::Config<Tile<64, 48, 32>, Stages<2>>, Cols, Rows>;

__global__ void __launch_bounds__(Pipe::threads, 1) own_kernel(Cols a, Rows b, Rows d) {
  Pipe pipe;
  tg::store(pipe.multiply(a, b, {0, 0}), d);
}

struct Difference {
  __device__ float operator()(float gate, float up) const { return gate - 2 * up; }
};

}  // namespace

TEST_CASE_TEMPLATE("floats are accurate in every order, alignment and mix of types", W, Plain, Across, Swapped, Router,
                   Halves, Presplit, PresplitAcross) {
  for (const Problem& problem : fused_problems()) {
    INFO(problem.m, " x ", problem.n, " x ", problem.k);
    std::mt19937 engine(1);
    Typed<typename W::A> a(problem.m, problem.k, engine, problem.a);
    Typed<typename W::B> b(problem.k, problem.n, engine, problem.b);
    Typed<Rows> d(problem.m, problem.n, problem.d);
    REQUIRE(W::gemm(*a, *b, *d, quietly).message() == "ok");
    CHECK(difference(d, product_of(a, b)) == "");
    a.fill_normal(engine), b.fill_normal(engine);
    REQUIRE(W::gemm(*a, *b, *d, quietly).message() == "ok");
    CHECK(worst_error(d, a, b) < bound);
  }
}

TEST_CASE_TEMPLATE("floats are accurate on data that is hard to split", W, Across, Swapped, Presplit, PresplitAcross) {
  std::mt19937 engine(1);
  const auto between = [&](int least, int most) {
    return [&, least, most](auto...) { return random_float(engine, least, most); };
  };
  // Single products hide nothing in a sum.
  CHECK(error_with<W>(64, 64, 1, between(0, 0), between(0, 0)) < bound);
  CHECK(error_with<W>(9, 9, 70, between(-30, 30), between(-30, 30)) < bound);
  CHECK(error_with<W>(9, 9, 3, between(-126, -124), between(100, 102)) < bound);
  CHECK(error_with<W>(9, 9, 3, between(125, 127), between(-126, -124)) < bound);
  // The large elements meet zeros, so the small ones are the whole result.
  CHECK(error_with<W>(
            9, 9, 70, [&](auto, auto k) { return k % 2 == 0 ? 0x1p100 : random_float(engine, -40, -40); },
            [&](auto k, auto) { return k % 2 == 0 ? 0 : random_float(engine, 0, 0); }) < bound);
}

TEST_CASE_TEMPLATE("usual data takes two planes of f16, at any scale", W, Presplit, PresplitAcross) {
  std::mt19937 engine(1);
  const auto normal = [&](double scale) {
    return [&, scale](auto i, auto j) { return scale * (i == j ? 1e-12 : std::normal_distribution<>()(engine)); };
  };
  const auto rectified = [&](auto i, auto k) { return i == 2 ? 0 : std::max(normal(1)(i, k), 0.0); };
  const auto narrow = [&](auto...) { return random_float(engine, -13, 13); };
  const auto identity = [](auto i, auto j) { return i == j; };
  for (const Outcome outcome :
       {presplit_with<W>(530, normal(1), normal(1)), presplit_with<W>(99, normal(1e-20), normal(1e33)),
        presplit_with<W>(99, rectified, normal(0.02))}) {
    CHECK(outcome.planes == 2);
    CHECK(outcome.error < bound);
  }
  const Outcome copied = presplit_with<W>(21, narrow, identity);
  CHECK(copied.planes == 2);
  CHECK(copied.error <= 2);
}

TEST_CASE_TEMPLATE("f16 gives way to bf16 before small elements lose their bits", W, Presplit, PresplitAcross) {
  std::mt19937 engine(1);
  for (const int gap : {16, 27, 28, 31, 34}) {
    INFO("a gap of ", gap);
    const auto at = [&](int exponent) { return random_float(engine, exponent, exponent); };
    const auto check = [&](Outcome outcome) {
      CHECK(outcome.planes == (gap <= 27 ? 2 : 3));
      CHECK(outcome.error < bound);
    };
    // Only the last row is small, or only the last column.
    check(presplit_with<W>(3, [&](auto i, auto) { return at(i == 18 ? -gap : 0); }, [&](auto...) { return at(0); }));
    check(presplit_with<W>(3, [&](auto...) { return at(0); }, [&](auto, auto j) { return at(j == 20 ? -gap : 0); }));
    // Each vector is mostly large, but wherever one operand is large, the other is zero.
    check(presplit_with<W>(
        41, [&](auto, auto k) { return k < 20   ? at(0)
                                       : k < 40 ? 0
                                                : at(-gap); },
        [&](auto k, auto) { return k < 20 ? 0 : at(0); }));
  }
}

TEST_CASE("the plain call splits floats first within its workspace, unless it must be batch-invariant") {
  std::mt19937 engine(1);
  Typed<Rows> a(130, 70, packed), d(130, 129);
  Typed<Cols> b(70, 129, packed);
  a.fill_normal(engine), b.fill_normal(engine);
  tg::Options options = quietly;
  tg::Plan plan;
  tg::make_plan(plan, *a, *b, *d, options).check();
  // Only Hopper has such kernels.
  if (tg::current_path() != tg::Path::hopper) return;
  REQUIRE(plan.pin("tile 128x64x64 presplit, cluster 2x1, split K 1x1").message() == "ok");
  const std::size_t bytes = plan.workspace_bytes();
  CHECK(bytes <= tg::workspace_bytes(*a, *b, *d));
  const auto memory = device_memory(bytes);
  options.workspace = {memory.get(), bytes};
  options.max_sms = 2;
  REQUIRE(plan.gemm(*a, *b, *d, options).message() == "ok");
  CHECK(worst_error(d, a, b) < bound);
  options.batch_invariant = true;
  CHECK(plan.gemm(*a, *b, *d, options).code() == tg::Code::unsupported);
}

TEST_CASE_TEMPLATE("the error of a positive sum does not grow with K", Whole,
                   With<Rows, Cols, Config<Tile<64, 8, 64>, Stages<2>>>, With<Rows, Cols, OnPlanes<64, 8>>) {
  // Equal terms round the same way at every step.
  CHECK(error_with<Whole>(
            2, 2, 65536, [](auto i, auto) { return 0.1 + i; }, [](auto, auto j) { return 0.7 + j; }) < bound);
}

TEST_CASE_TEMPLATE("a product with the identity keeps every bit, from the smallest float to the largest", W, Across,
                   Swapped, Presplit) {
  std::mt19937 engine(1);
  const auto any = [&](auto i, auto j) -> double {
    constexpr float extremes[]{FLT_MAX, -FLT_MAX, 0x1.ff0002p127F, 0x1.fffffep-126F, FLT_MIN};
    return i == j && i < 5 ? extremes[i] : random_float(engine, -126, 127);
  };
  const auto identity = [](auto i, auto j) { return i == j; };
  // The manual promises one ulp of a GPU.
  const double allowed = emulated ? 0 : 2;
  CHECK(error_with<W>(40, 40, 40, any, identity) <= allowed);
  CHECK(error_with<W>(40, 40, 40, identity, any) <= allowed);
}

TEST_CASE_TEMPLATE("infinities and NaN land where IEEE arithmetic puts them", W, Across, Swapped, Router, Presplit) {
  constexpr double special[]{INFINITY, -INFINITY, NAN, 0, 1, -1.2345678, 1e-30};
  // Each pair of them meets once, and an infinity meets later steps, which are finite or its opposite.
  const auto of_a = [&](auto i, auto k) { return k == 3 ? special[i % 7] : k == 90 && i >= 7 ? -INFINITY : 0.3; };
  const auto of_b = [&](auto k, auto j) { return k == 3 ? special[j] : 0.7; };
  CHECK(error_with<W>(14, 7, 140, of_a, of_b) < bound);
}

TEST_CASE("a NaN whose payload is in its last bits stays NaN") {
  Typed<Rows> a(1, 1), d(1, 1);
  Typed<Cols> b(1, 1);
  const std::uint32_t bits = 0x7f800001;
  must(cudaMemcpy(a.data(), &bits, 4, cudaMemcpyHostToDevice));
  b.fill([](auto...) { return 1; }), d.fill([](auto...) { return 1; });
  tg::gemm<Small>(*a, *b, *d, quietly).check();
  d.download();
  CHECK(std::isnan(d.at(0, 0)));
}

// In the manner of the reference BLAS tester. All padding is NaN, and so is C where beta is zero.
TEST_CASE_TEMPLATE("SGEMM's sizes, transposes, alphas and betas", W, With<Cols, Cols>, With<Rows, Cols>,
                   With<Cols, Rows>, With<Rows, Rows>, With<Rows, Rows, OnPlanes<64, 32>>) {
  constexpr std::int64_t sizes[]{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 35, 65};
  constexpr float alphas[]{0, 1, 0.7F}, betas[]{0, 1, 1.3F};
  constexpr int count = std::size(sizes), cases = count * count * count * 9;
  std::mt19937 engine(1);
  // The emulator takes a sample.
  for (int which = 0; which < cases; which += emulated ? 311 : 1) {
    const std::int64_t m = sizes[which / 9 % count], n = sizes[which / 9 / count % count],
                       k = sizes[which / 9 / count / count];
    const float alpha = alphas[which % 3], beta = betas[which / 3 % 3];
    INFO(m, " x ", n, " x ", k, ", alpha ", alpha, ", beta ", beta);
    constexpr Placement padded{0, 1, false};
    Typed<typename W::A> a(m, k, padded);
    Typed<typename W::B> b(k, n, padded);
    Typed<Cols> c(m, n, padded);
    a.fill_normal(engine), b.fill_normal(engine);
    if (beta != 0) c.fill_normal(engine);
    const Reference before = tabulated(m, n, [&](auto i, auto j) { return beta == 0 ? 0 : beta * c.at(i, j); });
    REQUIRE(W::gemm(*a, *b, *c, tg::scale(alpha) | tg::add(beta, *c), quietly).message() == "ok");
    CHECK(worst_error(c, a, b, alpha, before) < bound);
  }
}

TEST_CASE("floats in a kernel of the user's") {
  std::mt19937 engine(1);
  Typed<Cols> a(50, 100, packed);
  Typed<Rows> b(100, 45, packed), d(50, 45);
  a.fill_normal(engine), b.fill_normal(engine);
  REQUIRE(tg::launch<Pipe>(own_kernel, 1, quietly, *a, *b, *d).message() == "ok");
  CHECK(worst_error(d, a, b) < bound);
}

TEST_CASE("floats in gathered and gated experts, in groups of K, and in a stack") {
  const Case with{{13, 13, 70}, 75, 20, 40};
  std::mt19937 engine(1);
  // They take two planes, and their sums are exact.
  const auto wide = [&](auto...) { return static_cast<int>(engine() % 601) - 300; };
  Ends picks(with.total);
  for (int& token : picks) token = static_cast<int>(engine() % 34) - 1;
  const Ints ends(with.ends), index(picks);
  Typed<Rows> x(33, with.other), d(with.total, with.n);
  Experts<Cols> gate(3, with.other, with.n), up(3, with.other, with.n);
  x.fill(wide), gate.fill(wide), up.fill(wide);
  const auto routed = tg::indexed_rows(*x, index.data(), with.total);
  const auto element = [&](auto slot, auto k) { return picks[slot] < 0 ? 0 : x.at(picks[slot], k); };
  const auto gated_with = [&](auto kernel) {
    d.fill([](auto...) { return NAN; });
    tg::gemm<decltype(kernel)>(tg::group_rows(routed, ends.data()), tg::gated(*gate, *up), *d, tg::map(Difference{}),
                               quietly)
        .check();
    return difference(d, by_groups(with, [&](auto group, auto i, auto j, auto k) {
                        return element(i, k) * (gate.of(group, k, j) - 2 * up.of(group, k, j));
                      }));
  };
  CHECK(gated_with(Config<Tile<64, 32, 32>, Stages<2>>{}) == "");
  CHECK(gated_with(Config<Tile<128, 16, 32>, tg::Swap, tg::Warpgroups<1>, Stages<2>>{}) == "");

  Typed<Cols> y(with.total, with.n);
  y.fill(wide);
  Experts<Rows> gradient(3, with.other, with.n);
  tg::gemm<Small>(tg::group_cols(routed.transposed(), ends.data()), *y, *gradient, quietly).check();
  CHECK(gradient.difference_from(
            over_its_depth(with, [&](auto i, auto j, auto k) { return element(k, i) * y.at(k, j); })) == "");

  Typed<Cols> b(with.other, with.n);
  b.fill(wide);
  Typed<Rows> twice(33, with.n);
  tg::gemm<Small>(tg::side_by_side(*x, *x), tg::stacked(*b, *b), *twice, quietly).check();
  CHECK(difference(twice, product_of(x, b, product_of(x, b))) == "");
}
