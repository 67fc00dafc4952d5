// A function on A gives the same product in registers and in a pass before a swapped kernel.
#include <cmath>

#include "support/groups.hpp"

namespace {

using tg::ColMajor;
using tg::Config;
using tg::RowMajor;
using tg::Stages;
using tg::Tile;
using Rows = RowMajor<bf16>;
using Weights = ColMajor<bf16>;
using Floats = RowMajor<float>;

template <class Left, class... Kernel>
struct With : Way<Floats, Kernel...> {
  using A = Left;
  using B = ColMajor<typename Left::Element>;
};

using Plain = With<Rows>;
using Split = With<ColMajor<__half>, Config<Tile<256, 40, 48>, tg::SplitK<2, 2>, Stages<3>>>;
using Alternating = With<Rows, Config<Tile<64, 64, 32>, tg::PingPong, tg::Cluster<2, 1>, Stages<2>>>;
using Gapless = With<ColMajor<bf16>, Config<Tile<128, 24, 64>, Stages<3>>>;
using Narrowed = With<Rows, Config<Tile<64, 64, 64>, tg::MinWidth<16>, Stages<3>>>;
using ThreePanels = With<Rows, Config<Tile<64, 16, 96>, Stages<3>>>;
using Swapped = With<ColMajor<bf16>, Config<Tile<64, 16, 32>, tg::Swap, Stages<2>>>;

struct Shifted {
  int rows, cols;
  float* strayed;  // It is set by a call outside A.

  __device__ float operator()(tg::Coord at, float x, float term) const {
    if (at.row >= rows || at.col >= cols) *strayed = 1;
    return x + term + static_cast<float>(at.col % 3 - at.row % 2);
  }
};

struct Reciprocal {
  static constexpr bool pure = true;

  __device__ float operator()(float x) const { return 1 / x; }
};

// A matrix of value(row, col), to multiply on the host.
Typed<Floats> matrix_of(std::int64_t rows, std::int64_t cols, const auto& value) {
  Typed<Floats> matrix(rows, cols);
  matrix.fill(value);
  return matrix;
}

using Scaled = decltype(tg::transformed(Rows{}, tg::scale_cols(static_cast<const float*>(nullptr))));
using Pipe = tg::Pipeline<Config<Tile<64, 32, 32>, tg::Tma, Stages<2>>, Scaled, Weights>;

__global__ void __launch_bounds__(Pipe::threads, 1)
    own_kernel(const __grid_constant__ Pipe::SourceA a, const __grid_constant__ Pipe::SourceB b, Floats d) {
  Pipe pipe;
  tg::store(pipe.multiply(a, b, {0, 0}), d);
}

}  // namespace

TEST_CASE_TEMPLATE("A takes inputs for its rows, its columns and its elements", W, Plain, Split, Alternating, Swapped) {
  for (const Problem& problem : fused_problems()) {
    const std::int64_t m = problem.m, n = problem.n, k = problem.k;
    INFO(m, " x ", n, " x ", k);
    std::mt19937 engine(1);
    const Typed<typename W::A> a(m, k, engine, problem.a);
    const Typed<typename W::B> b(k, n, engine, problem.b);
    const Line<bf16> along_k(1, k, engine, problem.d), terms(m, k, engine);
    const Line<float> along_m(1, m, engine);
    Typed<Floats> d(m, n, problem.d);
    Line<float> strayed(1, 1);
    strayed.fill([](auto...) { return 0; });
    const Shifted shifted{static_cast<int>(m), static_cast<int>(k), strayed.data()};
    const auto left =
        tg::transformed(*a, tg::scale_cols(along_k.data()) | tg::scale_rows(along_m.data()) | tg::map(shifted, *terms));
    const std::size_t bytes = W::workspace_bytes(left, *b, *d);
    Line<float> workspace(1, static_cast<std::int64_t>(bytes / 4));
    tg::Options options = quietly;
    options.max_sms = problem.options.max_sms;
    options.workspace = {workspace.data(), bytes};
    REQUIRE(W::gemm(left, *b, *d, options).message() == "ok");
    const auto mapped = matrix_of(m, k, [&](auto i, auto j) {
      return a.at(i, j) * along_k.at(0, j) * along_m.at(0, i) + terms.at(i, j) + static_cast<double>(j % 3 - i % 2);
    });
    CHECK(difference(d, product_of(mapped, b)) == "");
    workspace.download(), strayed.download();
    CHECK(workspace.canaries_intact());
    CHECK(strayed.at(0, 0) == 0);
  }
}

TEST_CASE_TEMPLATE("a pure function's results on the padding of K add nothing", W, Alternating, Swapped) {
  Typed<typename W::A> a(3, 37);
  Typed<typename W::B> b(37, 5);
  a.fill([](auto...) { return 0.5; });
  b.fill([](auto...) { return 1; });
  Typed<Floats> d(3, 5);
  REQUIRE(W::gemm(tg::transformed(*a, tg::map(Reciprocal{})), *b, *d, quietly).message() == "ok");
  CHECK(difference(d, Reference(15, 74)) == "");
}

TEST_CASE("built-in steps on A go with a width that is taken at launch") {
  constexpr int m = 70, n = 100, k = 200;
  std::mt19937 engine(1);
  const Typed<Rows> a(m, k, engine);
  const Typed<Weights> b(k, n, engine);
  const Line<float> factors(1, k, engine);
  Typed<Floats> d(m, n);
  REQUIRE(Narrowed::gemm(tg::transformed(*a, tg::scale_cols(factors.data())), *b, *d, quietly).message() == "ok");
  const auto scaled = matrix_of(m, k, [&](auto i, auto j) { return a.at(i, j) * factors.at(0, j); });
  CHECK(difference(d, product_of(scaled, b)) == "");
}

TEST_CASE_TEMPLATE("each group scales its gathered rows by its own vector", W, Alternating, Gapless, ThreePanels,
                   Swapped) {
  for (const Case& with : cases()) {
    INFO(with.ends.size(), " groups in ", with.total);
    const std::int64_t count = std::ssize(with.ends);
    std::mt19937 engine(1);
    Ends picks(with.total);
    for (int& token : picks) token = static_cast<int>(engine() % 34) - 1;
    const Ints ends(with.ends), index(picks);
    const Typed<typename W::A> a(33, with.other, engine);
    const Experts<Weights> b(count, with.other, with.n, engine);
    const Typed<Floats> factors(count, with.other, engine);
    Typed<Floats> d(with.total, with.n);
    const auto left =
        tg::transformed(tg::indexed_rows(*a, index.data(), with.total), tg::scale_cols(factors.data(), (*factors).ld));
    REQUIRE(W::gemm(tg::group_rows(left, ends.data()), *b, *d, quietly).message() == "ok");
    CHECK(difference(d, by_groups(with, [&](auto group, auto i, auto j, auto k) {
                       return picks[i] < 0 ? 0 : a.at(picks[i], k) * factors.at(group, k) * b.of(group, k, j);
                     })) == "");
  }
}

TEST_CASE_TEMPLATE("a batch that shares A still has a function for each matrix, and both passes compose", W,
                   Alternating, Swapped) {
  constexpr int count = 2, m = 20, n = 64, k = 40;
  std::mt19937 engine(1);
  const Typed<typename W::A> a(m, k, engine);
  const Typed<Weights> b(k, n, engine);
  const Scales<Floats> factors(1, count, engine);
  Typed<Floats> quarter_turn(m, 32);
  quarter_turn.fill([](auto, auto j) { return j >= 16; });
  Experts<Floats> d(count, m, n);
  REQUIRE(W::gemm(tg::transformed(*a, tg::scale(tg::per_matrix(factors.data()))), *b, *d, tg::rope<32>(*quarter_turn),
                  quietly)
              .message() == "ok");
  const Reference x = product_of(a, b);
  CHECK(d.difference_from([&](auto matrix, auto i, auto j) {
    return factors.at(0, matrix) * (j % 32 < 16 ? -x[i * n + j + 16] : x[i * n + j - 16]);
  }) == "");
}

TEST_CASE("a function on A in a kernel of the user's") {
  std::mt19937 engine(1);
  const Typed<Rows> a(50, 100, engine);
  const Typed<Weights> b(100, 30, engine);
  const Line<float> factors(1, 100, engine);
  Typed<Floats> d(50, 30);
  Pipe::SourceA left;
  Pipe::SourceB right;
  CHECK(tg::prepare(left, tg::transformed(*a, tg::scale_cols(static_cast<const float*>(nullptr)))).code() ==
        tg::Code::invalid_pointer);
  tg::prepare(left, tg::transformed(*a, tg::scale_cols(factors.data()))).check();
  tg::prepare(right, *b).check();
  REQUIRE(tg::launch<Pipe>(own_kernel, 1, quietly, left, right, *d).message() == "ok");
  CHECK(difference(
            d, product_of(matrix_of(50, 100, [&](auto i, auto j) { return a.at(i, j) * factors.at(0, j); }), b)) == "");
}

TEST_CASE("bad inputs of A's steps are refused, and so are other steps than a plan's") {
  const Typed<Rows> a(8, 32), small(8, 24);
  const Typed<Weights> b(32, 32);
  Typed<Floats> d(8, 32);
  const auto with = [&](const auto& steps) {
    return Swapped::gemm(tg::transformed(*a, steps), *b, *d, quietly).message();
  };
  CHECK(with(tg::add(*small)) == "tilegemm: the epilogue's matrix is 8 x 24 and must be 8 x 32");
  CHECK(with(tg::add(*d)).starts_with("tilegemm: D overlaps the epilogue's matrix"));
  tg::Plan plan;
  tg::make_plan<Config<Tile<64, 8, 32>>>(plan, tg::transformed(*a, tg::relu), *b, *d, quietly).check();
  CHECK(plan.gemm(tg::transformed(*a, tg::silu), *b, *d, quietly).message() ==
        "tilegemm: the plan was made with other steps on A");
  d.download();
  CHECK(d.untouched());
}
