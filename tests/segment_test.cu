// Steps that see segments of a row, and the outputs that are made of them, under every schedule.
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

// A head has `Head` columns.
template <int Head, class Output, class... Kernel>
struct Heads : Way<Output, Kernel...> {
  static constexpr int head = Head;
};

using Plain = Heads<128, Rows>;
using Holding = Heads<48, ColMajor<float>, Config<Tile<128, 96, 32>, tg::Warpgroups<1>, tg::SplitK<2>, Stages<4>>>;
using Widest = Heads<256, Floats, Config<Tile<128, 256, 32>, Stages<2>>>;
using Swapped = Heads<80, Floats, Config<Tile<64, 16, 32>, tg::Swap, tg::SplitK<2, 2>, Stages<3>>>;

using HoldingTile = Config<Tile<64, 128, 32>, Stages<2>>;
using SwappedTile = Config<Tile<64, 16, 32>, tg::Swap, Stages<2>>;

constexpr float epsilon = 0.25F;

// Normalizes each head and turns its halves, in fp64. table(row, col) is the row's cosine or sine.
Reference normalized_and_turned(const Reference& sums, std::int64_t n, int head, const Matrix& gains,
                                const auto& table) {
  const auto normalized = [&](std::int64_t i, std::int64_t j) {
    const double squares =
        sum_over(j / head * head, j / head * head + head, [&](auto c) { return sums[i * n + c] * sums[i * n + c]; });
    return sums[i * n + j] / std::sqrt(squares / head + epsilon) * gains.at(0, j % head);
  };
  const Reference x = tabulated(std::ssize(sums) / n, n, normalized);
  return changed(x, n, [&, half = head / 2](double value, auto i, auto j) {
    const double other = j % head < half ? -x[i * n + j + half] : x[i * n + j - half];
    return value * table(i, j % half) + other * table(i, half + j % half);
  });
}

// Positions, of which the second lies outside the table.
struct Positions {
  std::vector<std::int64_t> values;
  Longs on_device;
  Typed<Floats> table;

  Positions(std::int64_t m, int head, std::mt19937& engine, Placement placement = {})
      : values(random(m, engine)), on_device(values), table(50, head, placement) {
    table.fill([&](auto...) { return std::sin(engine() % 1000); });
  }

  auto operator*() const { return tg::indexed_rows(*table, on_device.data(), std::ssize(values)); }
  double operator()(std::int64_t row, std::int64_t col) const { return row == 1 ? 0 : table.at(values[row], col); }

  static std::vector<std::int64_t> random(std::int64_t m, std::mt19937& engine) {
    std::vector<std::int64_t> positions(m);
    for (std::int64_t i = 0; i < m; ++i) positions[i] = i == 1 ? 50 : engine() % 50;
    return positions;
  }
};

// Counts its calls for each pair, and mixes the two elements with their inputs.
struct Witness {
  int* calls;
  int cols;

  __device__ tg::Values<2> operator()(tg::Coord at, float x, float y, float at_x, float at_y) const {
    atomicAdd(calls + at.row * cols + at.col, 1);
    return {x + 2 * y + at_y, x - at_x};
  }
};

struct WeightedSum : tg::Sum {
  __device__ void add(float gate, float up, float weight) { total += gate * up * weight; }
};

struct Joined {
  __device__ float operator()(float gate, float up, float sum) const { return gate - up + sum; }
};

struct PlusMatrix {
  __device__ float operator()(float x, float sum, float first, float second) const { return x + sum + first - second; }
};

// The scales and values of a block-scaled D, for sums that fp32 holds exactly.
template <class T>
struct Quantization {
  Reference values, scales;

  Quantization(const Reference& sums, std::int64_t n, bool is_power_of_two) {
    const std::int64_t blocks = blocks_in(n);
    scales = tabulated(std::ssize(sums) / n, blocks, [&](auto i, auto block) {
      float largest = 0;
      for (std::int64_t j = 128 * block; j < std::min(128 * block + 128, n); ++j)
        largest = std::max(largest, std::fabs(static_cast<float>(sums[i * n + j])));
      const float scale = std::max(largest / (std::is_same_v<T, e4m3> ? 448.0F : 57344.0F), 0x1p-126F);
      return is_power_of_two ? std::exp2(std::ceil(std::log2(double{scale}))) : scale;
    });
    values = changed(sums, n, [&](double sum, auto i, auto j) {
      return static_cast<float>(sum) * (1 / static_cast<float>(scales[i * blocks + j / 128]));
    });
  }
};

using Pipe = tg::Pipeline<HoldingTile, Rows, Weights>;

template <class D, class Steps>
__global__ void __launch_bounds__(Pipe::threads, 1) own_kernel(Rows a, Weights b, D d, Steps epilogue) {
  Pipe pipe;
  const tg::Coord origin{static_cast<int>(blockIdx.x) * Pipe::tile_m, static_cast<int>(blockIdx.y) * Pipe::tile_n};
  tg::store(pipe.multiply(a, b, origin), d, epilogue);
}

}  // namespace

TEST_CASE_TEMPLATE("each head is normalized and turned", W, Plain, Holding, Widest, Swapped) {
  for (const Problem& problem : fused_problems()) {
    const std::int64_t m = problem.m, n = tg::ceil_div(problem.n, W::head) * W::head, k = problem.k;
    INFO(m, " x ", n, " x ", k);
    std::mt19937 engine(1);
    const Typed<Rows> a(m, k, engine, problem.a);
    const Typed<Weights> b(k, n, engine, problem.b);
    const Line<bf16> gains(1, W::head, engine, problem.d);
    const Positions positions(m, W::head, engine, problem.d);
    Typed<typename W::D> d(m, n, problem.d);
    const auto steps = tg::rms_norm<W::head>(gains.data(), epsilon) | tg::rope<W::head>(*positions);
    const std::size_t bytes = W::workspace_bytes(*a, *b, *d, steps);
    Line<float> workspace(1, static_cast<std::int64_t>(bytes / 4));
    tg::Options options = quietly;
    options.max_sms = problem.options.max_sms;
    options.workspace = {workspace.data(), bytes};
    REQUIRE(W::gemm(*a, *b, *d, steps, options).message() == "ok");
    CHECK(difference(d, normalized_and_turned(product_of(a, b), n, W::head, gains, positions), 1e-5) == "");
    workspace.download();
    CHECK(workspace.canaries_intact());
  }
}

TEST_CASE("a segment's result has the same bits in the GEMM kernel and after it") {
  std::mt19937 engine(1);
  Typed<Rows> a(20, 32);
  Typed<Weights> b(32, 256);
  a.fill([&](auto...) { return static_cast<int>(engine() % 255) - 127; });
  b.fill([&](auto...) { return static_cast<int>(engine() % 255) - 127; });
  const Line<float> gains(1, 128, engine);
  const Positions positions(20, 128, engine);
  Typed<Floats> inside(20, 256), after(20, 256);
  const auto steps = tg::rms_norm<128>(gains.data(), epsilon) | tg::rope_interleaved<128>(*positions);
  tg::gemm<HoldingTile>(*a, *b, *inside, steps, quietly).check();
  tg::gemm<SwappedTile>(*a, *b, *after, steps, quietly).check();
  inside.download(), after.download();
  CHECK(!inside.untouched());
  CHECK(inside.bytes() == after.bytes());
}

TEST_CASE_TEMPLATE("a function of pairs runs once for each, with its inputs at both", C, HoldingTile, SwappedTile) {
  const auto check = [&]<int Distance>(std::int64_t n) {
    constexpr int m = 70;
    std::mt19937 engine(1);
    const Typed<Rows> a(m, 40, engine), c(m, n, engine);
    const Typed<Weights> b(40, n, engine);
    Line<float> calls(m, n, packed), d(m, n);
    calls.fill([](auto...) { return 0; });
    const Witness witness{reinterpret_cast<int*>(calls.data()), static_cast<int>(n)};
    REQUIRE(tg::gemm<C>(*a, *b, *d, tg::map_pairs<Distance>(witness, *c), quietly).message() == "ok");
    const Reference x = product_of(a, b);
    const auto is_first = [](auto j) { return j % (2 * Distance) < Distance; };
    CHECK(difference(d, tabulated(m, n, [&](auto i, auto j) {
                       return is_first(j) ? x[i * n + j] + 2 * x[i * n + j + Distance] + c.at(i, j + Distance)
                                          : x[i * n + j - Distance] - c.at(i, j - Distance);
                     })) == "");
    CHECK(difference(calls, tabulated(m, n, [&](auto, auto j) { return is_first(j) ? 0x1p-149 : 0; })) == "");
  };
  check.template operator()<1>(134);
  check.template operator()<16>(160);
}

TEST_CASE_TEMPLATE("segments of gated experts, with a reduction after them", C, HoldingTile,
                   Config<Tile<128, 16, 32>, tg::Swap, tg::Warpgroups<1>, Stages<2>>) {
  for (const Case& with : cases()) {
    INFO(with.ends.size(), " groups in ", with.total);
    const std::int64_t count = std::ssize(with.ends), n = with.n;
    std::mt19937 engine(1);
    const Ints ends(with.ends);
    const Ends bounds = clamped(with.ends, with.total);
    const Typed<Rows> a(with.total, with.other, engine);
    const Experts<Weights> gate(count, with.other, n, engine), up(count, with.other, n, engine);
    const Typed<Floats> weights(count, n, engine);
    Typed<Floats> d(with.total, n), largest(count, n, packed);
    const auto steps = tg::reduce_segments<32, WeightedSum>(tg::per_col(weights.data(), (*weights).ld)) |
                       tg::map(Joined{}) | tg::reduce_cols<tg::AbsMax>(largest.data());
    REQUIRE(tg::gemm<C>(tg::group_rows(*a, ends.data()), tg::gated(*gate, *up), *d, steps, quietly).message() == "ok");
    const auto times = [&](const auto& b) {
      return by_groups(with, [&](auto group, auto i, auto j, auto k) { return a.at(i, k) * b.of(group, k, j); });
    };
    const Reference g = times(gate), u = times(up);
    Reference magnitudes(count * n);
    CHECK(difference(d, tabulated(with.total, n, [&](auto i, auto j) -> double {
                       const std::int64_t group = group_of(bounds, i), first = j / 32 * 32;
                       if (group == count) return NAN;
                       const double value =
                           g[i * n + j] - u[i * n + j] + sum_over(first, std::min(first + 32, n), [&](auto c) {
                             return g[i * n + c] * u[i * n + c] * weights.at(group, c);
                           });
                       magnitudes[group * n + j] = std::max(magnitudes[group * n + j], std::abs(value));
                       return value;
                     })) == "");
    CHECK(difference(largest, magnitudes) == "");
  }
}

TEST_CASE("a step whose inputs are too wide for a segment runs on its halves") {
  std::mt19937 engine(1);
  const Typed<Rows> a(64, 32, engine), first(64, 128, engine);
  const Typed<Weights> b(32, 128, engine);
  const Typed<Floats> second(64, 128, engine);
  Typed<Floats> d(64, 128);
  REQUIRE(tg::gemm<Config<Tile<64, 128, 64>, Stages<2>>>(
              *a, *b, *d, tg::reduce_segments<128, tg::Sum>() | tg::map(PlusMatrix{}, *first, *second), quietly)
              .message() == "ok");
  const Reference x = product_of(a, b);
  CHECK(difference(d, changed(x, 128, [&](double value, auto i, auto j) {
                     return value + sum_over(0, 128, [&](auto c) { return x[i * 128 + c]; }) + first.at(i, j) -
                            second.at(i, j);
                   })) == "");
}

TEST_CASE("a block-scaled D has the scale of each block's largest element, and zeros stay zeros") {
  for (const Problem& problem : fused_problems()) {
    const std::int64_t m = problem.m, n = problem.n, k = problem.k;
    INFO(m, " x ", n, " x ", k);
    std::mt19937 engine(1);
    Typed<Rows> a(m, k);
    a.fill([&](auto i, auto) { return i == 2 ? 0 : static_cast<int>(engine() % 5) - 2.0; });
    const Typed<Weights> b(k, n, engine);
    Typed<RowMajor<e4m3>> d(m, n, problem.d);
    Typed<ColMajor<float>> scales(m, blocks_in(n), problem.d);
    REQUIRE(tg::gemm(*a, *b, tg::block_scaled<1, 128>(*d, *scales), quietly).message() == "ok");
    const Quantization<e4m3> exact(product_of(a, b), n, false);
    CHECK(difference(scales, exact.scales) == "");
    CHECK(difference(d, exact.values) == "");
    CHECK(d.at(2, 0) == 0);

    Typed<ColMajor<e5m2>> coarse(m, n, problem.d);
    Typed<Floats> powers(m, blocks_in(n));
    REQUIRE(tg::gemm<HoldingTile>(*a, *b, tg::power_of_two_scales(tg::block_scaled<1, 128>(*coarse, *powers)), quietly)
                .message() == "ok");
    const Quantization<e5m2> rounded_up(product_of(a, b), n, true);
    CHECK(difference(powers, rounded_up.scales) == "");
    CHECK(difference(coarse, rounded_up.values) == "");
  }
}

TEST_CASE("one of several outputs has block scales") {
  constexpr int m = 70, n = 200;
  std::mt19937 engine(1);
  const Typed<Rows> a(m, 32, engine);
  const Typed<Weights> gate(32, n, engine), up(32, n, engine);
  Typed<Floats> first(m, n), scales(m, 2);
  Typed<RowMajor<e4m3>> second(m, n);
  REQUIRE(tg::gemm<HoldingTile>(*a, tg::gated(*gate, *up),
                                tg::outputs(*first, tg::block_scaled<1, 128>(*second, *scales)), quietly)
              .message() == "ok");
  const Quantization<e4m3> exact(product_of(a, up), n, false);
  CHECK(difference(first, product_of(a, gate)) == "");
  CHECK(difference(second, exact.values) == "");
  CHECK(difference(scales, exact.scales) == "");
}

TEST_CASE("a NaN makes its own block NaN, and no other") {
  Typed<Rows> a(1, 16);
  Typed<Weights> b(16, 256);
  a.fill([](auto...) { return 1; });
  b.fill([](auto, auto j) { return j == 5 ? NAN : 7; });
  Typed<RowMajor<e4m3>> d(1, 256);
  Typed<Floats> scales(1, 2);
  d.fill([](auto...) { return 1; }), scales.fill([](auto...) { return 1; });
  tg::gemm<HoldingTile>(*a, *b, tg::power_of_two_scales(tg::block_scaled<1, 128>(*d, *scales)), quietly).check();
  d.download(), scales.download();
  CHECK((std::isnan(scales.at(0, 0)) && std::isnan(d.at(0, 100))));
  CHECK((scales.at(0, 1) == 0.25 && d.at(0, 200) == 448));
}

TEST_CASE("each matrix of a batch gets its own scales") {
  constexpr int count = 2, m = 20, n = 140, k = 32;
  std::mt19937 engine(1);
  const Experts<Rows> a(count, m, k, engine);
  const Typed<Weights> b(k, n, engine);
  Experts<RowMajor<e4m3>> d(count, m, n);
  Experts<Floats> scales(count, m, 2);
  CHECK(tg::gemm<SwappedTile>(*a, *b, tg::block_scaled<1, 128>(*d, (*scales).first), quietly).message() ==
        "tilegemm: D's scale matrix must be a batch, since the call has a D for each problem");
  REQUIRE(tg::gemm<SwappedTile>(*a, *b, tg::block_scaled<1, 128>(*d, *scales), quietly).message() == "ok");
  const Quantization<e4m3> exact(product_of(a, b), n, false);
  CHECK(difference(scales, exact.scales) == "");
  CHECK(difference(d, exact.values) == "");
}

namespace {

// Two heads of Q, one of K into a cache, and a ragged V into a block-scaled cache. The cache has the rows in reverse,
// and drops the first.
struct Projection {
  static constexpr int head = 128, k = 40, v_cols = 136, n = 3 * head + v_cols;
  std::int64_t m;
  std::mt19937 engine{1};
  Typed<Rows> a{m, k, engine};
  Typed<Weights> b{k, n, engine};
  Line<float> factors{1, m, engine}, gains{1, head, engine}, bias{1, head, engine};
  Positions positions{m, head, engine};
  Ints slots{Ends(m)};
  Typed<Rows> q{m, 2 * head};
  Typed<RowMajor<__half>> keys{m, head};
  Typed<RowMajor<e4m3>> values{m, v_cols};
  Typed<Floats> scales{m, 2};

  explicit Projection(std::int64_t rows) : m(rows) {
    slots.fill([&](auto, auto i) { return i == 0 ? -1 : m - 1 - i; });
  }

  auto d() const {
    return tg::split_cols(tg::part(*q, tg::rms_norm<head>(gains.data(), epsilon) | tg::rope<head>(*positions)),
                          tg::part(tg::indexed_rows(*keys, slots.data(), m), tg::bias(bias.data())),
                          tg::indexed_rows(tg::block_scaled<1, 128>(*values, *scales), slots.data(), m));
  }
  auto steps() const { return tg::scale_rows(factors.data()); }

  void check() {
    const Reference sums = product_of(a, b);
    const auto columns = [&](std::int64_t first, std::int64_t cols) {
      return tabulated(m, cols, [&](auto i, auto j) { return sums[i * n + first + j] * factors.at(0, i); });
    };
    const auto cached = [&](const Reference& rows) {
      const std::int64_t cols = std::ssize(rows) / m;
      return tabulated(m, cols, [&](auto i, auto j) { return i == m - 1 ? NAN : rows[(m - 1 - i) * cols + j]; });
    };
    CHECK(difference(q, normalized_and_turned(columns(0, 2 * head), 2 * head, head, gains, positions), 1e-5) == "");
    CHECK(difference(keys, cached(changed(columns(2 * head, head), head,
                                          [&](double x, auto, auto j) { return x + bias.at(0, j); }))) == "");
    const Quantization<e4m3> exact(columns(3 * head, v_cols), v_cols, false);
    CHECK(difference(values, cached(exact.values)) == "");
    CHECK(difference(scales, cached(exact.scales)) == "");
  }
};

}  // namespace

TEST_CASE("each part of D has its own matrix, type and steps") {
  for (const int m : {5, 70}) {
    Projection holding(m), swapped(m), own(m);
    REQUIRE(tg::gemm<HoldingTile>(*holding.a, *holding.b, holding.d(), holding.steps(), quietly).message() == "ok");
    holding.check();
    REQUIRE(tg::gemm<SwappedTile>(*swapped.a, *swapped.b, swapped.d(), swapped.steps(), quietly).message() == "ok");
    swapped.check();
    const dim3 grid(tg::ceil_div(m, Pipe::tile_m), tg::ceil_div(Projection::n, Pipe::tile_n));
    const auto start = [&]<class Steps>(const Steps& epilogue) {
      return tg::launch<Pipe>(own_kernel<decltype(own.d()), Steps>, grid, quietly, *own.a, *own.b, own.d(), epilogue);
    };
    REQUIRE(tg::with_epilogue<Pipe>(own.d(), own.steps(), m, Projection::n, quietly, start).message() == "ok");
    own.check();
  }
}

TEST_CASE("tuning leaves the parts and their scales alone") {
  Projection in(5);
  tg::Plan plan;
  tg::make_plan(plan, *in.a, *in.b, in.d(), in.steps(), quietly).check();
  REQUIRE(plan.tune(*in.a, *in.b, in.d(), in.steps(), quietly).message() == "ok");
  for (Matrix* output : std::initializer_list<Matrix*>{&in.q, &in.keys, &in.values, &in.scales}) {
    output->download();
    CHECK(output->untouched());
  }
  REQUIRE(plan.gemm(*in.a, *in.b, in.d(), in.steps(), quietly).message() == "ok");
  in.check();
}

TEST_CASE("a large D needs no scratch memory for its sums") {
  const auto bytes_for = [](std::int64_t m) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): nothing is read
    const auto at = [](std::uintptr_t gigabytes) { return reinterpret_cast<bf16*>(gigabytes << 30); };
    return tg::workspace_bytes(tg::row_major(at(1), m, 512), tg::col_major(at(2), 512, 4096),
                               tg::row_major(at(3), m, 4096), tg::rms_norm<128>(at(4), epsilon));
  };
  CHECK(bytes_for(16) == 16 * 4096 * 4);
  CHECK(bytes_for(4096) == 0);
}

TEST_CASE("segments, tables, parts and scales that do not fit are refused") {
  const Typed<Rows> a(8, 32);
  const Typed<Weights> b(32, 96);
  Typed<Rows> d(8, 96);
  const auto part = [&](int first, int cols) { return (*d).slice(0, first, 8, cols); };
  const auto with = [&](const auto&... rest) { return tg::gemm<SwappedTile>(*a, *b, rest..., quietly).message(); };
  const Typed<Floats> table(8, 64);
  CHECK(with(*d, tg::rope<64>(*table)) == "tilegemm: a step takes segments of 64 columns, and is given 96 columns");
  CHECK(with(*d, tg::rope<32>(*table)) == "tilegemm: the repeated input is 8 x 64 and must be 8 x 32");
  CHECK(with(tg::split_cols(part(0, 32), part(32, 60))) ==
        "tilegemm: the parts of D have 92 columns in all, and N is 96");
  CHECK(with(tg::split_cols(part(0, 40), part(40, 56))) ==
        "tilegemm: a part of D has 40 columns; each but the last must have a multiple of 32");
  CHECK(with(tg::split_cols(part(0, 32), part(32, 64).slice(0, 0, 7, 64))) ==
        "tilegemm: a part of D is 7 x 64 and must be 8 x 64");
  CHECK(with(tg::split_cols(part(0, 32), part(16, 64))).starts_with("tilegemm: a part of D overlaps a part of D"));
  const Typed<RowMajor<e4m3>> bytes(8, 96);
  CHECK(with(tg::block_scaled<1, 128>(*bytes, *table)) == "tilegemm: D's scale matrix is 8 x 64 and must be 8 x 1");
  CHECK(with(tg::block_scaled<1, 128>(*bytes, RowMajor<const float>((*table).slice(0, 0, 8, 1)))) ==
        "tilegemm: D's scale matrix was made from a pointer to const");
  d.download();
  CHECK(d.untouched());
}
