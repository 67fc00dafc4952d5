// Gated weights, several outputs, and two products in one accumulation.
#include <cmath>

#include "support/fused.hpp"

namespace {

using A = tg::RowMajor<bf16>;
using ByCols = tg::ColMajor<bf16>;
using ByRows = tg::RowMajor<bf16>;
using Floats = tg::RowMajor<float>;

template <class Weights, class Output, class... Config>
struct With : Way<Output, Config...> {
  using B = Weights;
};

using Short = tg::Config<tg::Tile<128, 16, 32>, tg::Warpgroups<1>, tg::Swap, tg::Stages<4>, tg::SplitK<2, 2>>;
using Shared = With<ByCols, A, tg::Config<tg::Tile<64, 96, 128>, tg::Cluster<2, 1>, tg::Stages<2>>>;
using Copied = With<ByRows, tg::ColMajor<float>, tg::Config<tg::Tile<64, 128, 32>, tg::CpAsync, tg::Stages<2>>>;
using Swapped = With<ByRows, Floats, Short>;
using Split = With<ByCols, Floats, tg::Config<tg::Tile<128, 48, 32>, tg::Warpgroups<1>, tg::SplitK<3>, tg::Stages<4>>>;

struct Mix {
  __device__ float operator()(tg::Coord at, float gate, float up) const {
    return gate - 2 * up + static_cast<float>(at.row % 3 - at.col % 5);
  }
};

// From the gradient of silu(gate) * up, those of gate and up.
struct SwigluBackward {
  __device__ tg::Values<2> operator()(float gradient, float gate, float up) const {
    const float sigmoid = 1 / (1 + expf(-gate));
    return {gradient * up * sigmoid * (1 + gate * (1 - sigmoid)), gradient * gate * sigmoid};
  }
};

using Gated =
    tg::Pipeline<tg::Config<tg::Tile<128, 64, 32>, tg::Warpgroups<1>, tg::Tma, tg::Stages<2>>, A, tg::Gated<ByCols>>;

// The gate's product, less twice the other, plus C.
__global__ void __launch_bounds__(Gated::threads, 1)
    by_layers(const __grid_constant__ Gated::SourceA a, const __grid_constant__ Gated::SourceB b, A c, Floats d) {
  Gated pipe;
  const auto both =
      pipe.multiply(a, b, {static_cast<int>(blockIdx.x) * Gated::tile_m, static_cast<int>(blockIdx.y) * Gated::tile_n});
  auto result = both.layer(0);
  result.values.transform([](tg::Coord, float gate, float up, bf16 more) { return gate - 2 * up + tg::to_float(more); },
                          both.layer(1).values, tg::load<Gated::tile_m, Gated::tile_n>(c, both.origin));
  tg::store(result, d);
}

double silu(double x) { return x / (1 + std::exp(-x)); }

template <class W, class Steps, class Exact>
void check_gated(Steps epilogue, double tolerance, const Exact& exact) {
  for (Problem problem : fused_problems()) {
    const auto [m, n, k] = std::array{problem.m, problem.n, problem.k};
    std::mt19937 engine(1);
    const Typed<A> a(m, k, engine, problem.a);
    const Typed<typename W::B> gate(k, n, engine), up(k, n, engine, problem.b);
    Typed<typename W::D> d(m, n, problem.d);
    problem.options.on_portable = tg::OnPortable::allow;
    INFO(problem.m, " x ", problem.n, " x ", problem.k);
    REQUIRE(W::gemm(*a, tg::gated(*gate, *up), *d, epilogue, problem.options).message() == "ok");
    const Reference ups = product_of(a, up);
    const auto both = [&, cols = n](double value, auto i, auto j) { return exact(value, ups[i * cols + j], i, j); };
    CHECK(difference(d, changed(product_of(a, gate), n, both), tolerance) == "");
  }
}

}  // namespace

TEST_CASE_TEMPLATE("a gate meets its own up under every schedule", W, Shared, Copied, Swapped, Split) {
  check_gated<W>(tg::map(Mix{}), 0, [](double gate, double up, std::int64_t i, std::int64_t j) {
    return gate - 2 * up + static_cast<double>(i % 3 - j % 5);
  });
}

TEST_CASE("the scales of a tensor and of its rows apply to a gate and to its up") {
  std::mt19937 engine(2);
  const Scales<Floats> rows(1, 1300, engine);
  check_gated<Swapped>(tg::scale(2) | tg::scale_rows(rows.data()) | tg::map(Mix{}), 0,
                       [&](double gate, double up, std::int64_t i, std::int64_t j) {
                         return 2 * rows.at(0, i) * (gate - 2 * up) + static_cast<double>(i % 3 - j % 5);
                       });
}

TEST_CASE("gated weights in a kernel of the user's, beside a tile that is loaded with edges") {
  std::mt19937 engine(1);
  const Typed<A> a(150, 50, engine), c(140, 67, engine);
  const Typed<ByCols> gate(50, 70, engine), up(50, 70, engine);
  Typed<Floats> d(150, 70);
  Gated::SourceA source_a;
  Gated::SourceB source_b;
  REQUIRE(tg::prepare(source_a, *a).ok());
  REQUIRE(tg::prepare(source_b, tg::gated(*gate, *up)).ok());
  REQUIRE(tg::launch<Gated>(by_layers, dim3(2, 3), quietly, source_a, source_b, *c, *d).message() == "ok");
  const Reference ups = product_of(a, up);
  const auto expected = [&](double value, auto i, auto j) {
    return value - 2 * ups[i * 70 + j] + (i < 140 && j < 67 ? c.at(i, j) : 0);
  };
  CHECK(difference(d, changed(product_of(a, gate), 70, expected)) == "");
}

TEST_CASE("SwiGLU from the plain call, GeGLU and ReGLU agree with fp64") {
  check_gated<With<ByCols, A>>(tg::swiglu, 0.05, [](double gate, double up, auto...) { return silu(gate) * up; });
  check_gated<Swapped>(tg::geglu, 0.05, [](double gate, double up, auto...) {
    return gate / 2 * (1 + std::erf(gate / std::sqrt(2))) * up;
  });
  check_gated<Swapped>(tg::geglu_tanh, 0.05, [](double gate, double up, auto...) {
    return gate / 2 * (1 + std::tanh(std::sqrt(2 / M_PI) * (gate + 0.044715 * gate * gate * gate))) * up;
  });
  check_gated<Swapped>(tg::reglu, 0.05, [](double gate, double up, auto...) { return std::max(gate, 0.0) * up; });
}

TEST_CASE_TEMPLATE("SwiGLU's backward pass writes two outputs, one of them in place", W, Shared, Copied, Swapped) {
  for (const Problem& problem : fused_problems()) {
    std::mt19937 engine(1);
    const Typed<A> a(problem.m, problem.k, engine);
    const Typed<typename W::B> b(problem.k, problem.n, engine);
    const Typed<A> gate(problem.m, problem.n, engine);
    Typed<typename W::D> gate_gradient(problem.m, problem.n, problem.d);
    Typed<A> up(problem.m, problem.n, engine, problem.d);
    const Reference gradient = product_of(a, b);
    // By central differences, so that the formula is not checked against itself.
    const Reference by_gate = changed(gradient, problem.n, [&](double value, auto i, auto j) {
      return value * up.at(i, j) * (silu(gate.at(i, j) + 1e-6) - silu(gate.at(i, j) - 1e-6)) / 2e-6;
    });
    const Reference by_up =
        changed(gradient, problem.n, [&](double value, auto i, auto j) { return value * silu(gate.at(i, j)); });
    REQUIRE(
        W::gemm(*a, *b, tg::outputs(*gate_gradient, *up), tg::map(SwigluBackward{}, *gate, *up), quietly).message() ==
        "ok");
    CHECK(difference(gate_gradient, by_gate, 2e-3) == "");
    CHECK(difference(up, by_up, 2e-3) == "");
  }
}

TEST_CASE_TEMPLATE("two products make one accumulation, whatever their depths", W, Shared, Copied, Swapped) {
  constexpr tg::Options options{.on_portable = tg::OnPortable::allow, .constant_a = true, .constant_b = true};
  for (const Problem& problem : fused_problems())
    for (const std::int64_t rank : {0, 5, 72}) {
      std::mt19937 engine(1);
      const std::int64_t m = problem.m, n = problem.n, k = rank == 72 && m == 128 ? 0 : problem.k;
      const Typed<A> a(m, k, engine, problem.a), a2(m, rank, engine, packed);
      const Typed<typename W::B> b(k, n, engine), b2(rank, n, engine, packed);
      Typed<typename W::D> d(m, n, problem.d);
      REQUIRE(W::gemm(tg::side_by_side(*a, *a2), tg::stacked(*b, *b2), *d, options).message() == "ok");
      CHECK(difference(d, product_of(a2, b2, product_of(a, b))) == "");
    }
}

TEST_CASE("the second of a pair is checked like the first") {
  const Typed<A> a(16, 32), a2(16, 8);
  const Typed<ByCols> b(32, 24), b2(9, 24);
  Typed<A> d(16, 24);
  CHECK(Shared::gemm(tg::side_by_side(*a, *a2), tg::stacked(*b, *b2), *d, quietly).message() ==
        "tilegemm: A is 16 x 8, B is 9 x 24 and D is 16 x 24; they must be M x K, K x N and M x N in the second "
        "product too");
  const auto gated = [&](ByCols up) { return Shared::gemm(*a, tg::gated(*b, up), *d, tg::map(Mix{}), quietly).code(); };
  CHECK(gated(*b2) == tg::Code::invalid_shape);
  CHECK(gated(tg::col_major<bf16>(nullptr, 32, 24)) == tg::Code::invalid_pointer);
  CHECK(gated(tg::col_major(d.data(), 32, 24)) == tg::Code::overlap);
  d.download();
  CHECK(d.untouched());
}
