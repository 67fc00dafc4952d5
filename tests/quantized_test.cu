// Quantized weights in every kind of call.
#include <numeric>

#include "support/quantized.hpp"

namespace {

using tg::Config;
using tg::Stages;
using tg::Tile;
using Floats = tg::RowMajor<float>;

template <class Weights, class... Kernel>
struct With : Way<Floats, Kernel...> {
  using Format = Weights;
  using Rows = tg::RowMajor<typename Format::Element>;
};

using Mxfp4 = With<tg::Mxfp4Format<bf16>>;
using Nvfp4 = With<tg::Nvfp4Format<__half>, Config<Tile<256, 24, 128>, tg::SplitK<2>, Stages<3>>>;
using Int8 =
    With<tg::Int8Format<bf16, 32>,
         Config<Tile<128, 16, 128>, tg::Warpgroups<1>, tg::CpAsync, tg::NoProducer, tg::SplitK<1, 2>, Stages<2>>>;
using Fp8 = With<tg::Fp8Format<__half>, Config<Tile<256, 40, 128>, tg::Cluster<2, 1>, Stages<2>>>;
using Channels = With<tg::Fp8ChannelFormat<__half>, Config<Tile<256, 16, 128>, Stages<2>>>;
using Narrowing = With<tg::Mxfp4Format<bf16>, Config<Tile<128, 64, 128>, tg::MinWidth<16>, Stages<3>>>;

struct BesideFp8 : With<tg::Int4Format<bf16, 128>> {
  using Rows = tg::RowMajor<e4m3>;
};

struct BesideE5m2
    : With<tg::Int4Format<bf16, 128>, Config<Tile<64, 16, 128>, tg::NoProducer, tg::SplitK<2>, Stages<2>>> {
  using Rows = tg::RowMajor<__nv_fp8_e5m2>;
};

struct Sizes {
  int m, n, k;
};

std::vector<Sizes> sizes() {
  std::vector<Sizes> all{{37, 70, 300}, {5, 200, 40}};
  if (!emulated) all.insert(all.end(), {{300, 700, 416}, {9, 1450, 720}});
  return all;
}

// Weights that are decoded only once, since that takes far longer than to multiply one.
template <class Format>
struct Decoded : PlainWeights<Format> {
  std::vector<double> values;

  Decoded(int count, int k, int n, std::mt19937& engine) : PlainWeights<Format>(count, k, n, engine) {
    for (int line = 0; line < count * n; ++line)
      for (int row = 0; row < k; ++row) values.push_back((*this)(line / n, row, line % n));
  }
};

// Row `row` of `a`, times a column of one matrix.
template <class Format>
double dot(const Matrix& a, std::int64_t row, const Decoded<Format>& b, std::int64_t matrix, std::int64_t col) {
  return sum_over(0, b.k, [&](auto k) { return a.at(row, k) * b.values[b.code_index(matrix, k, col)]; });
}

// It tells gate from up, and keeps integers exact.
struct GateLessTwiceUp {
  __device__ float operator()(float gate, float up, float bias) const { return gate - 2 * up + bias; }
};

// D = A * B + A * B2 as the transposed problem, with both in one accumulation.
using Weights = tg::Quantized<tg::Nvfp4Format<bf16>, tg::Order::row_major>;
using Pipe = tg::Pipeline<Config<Tile<64, 8, 128>, Stages<2>>, Weights, tg::ColMajor<const bf16>>;

__global__ void __launch_bounds__(Pipe::threads, 1)
    add_two(Pipe::SourceA first, Pipe::SourceA second, Pipe::SourceB x, tg::ColMajor<float> d) {
  Pipe pipe;
  tg::store(pipe.multiply_add(pipe.multiply(first, x, {0, 0}), second, x), d);
}

}  // namespace

TEST_CASE_TEMPLATE("one matrix of quantized weights", W, Mxfp4, Nvfp4, Int8, Fp8, Narrowing, BesideFp8) {
  for (const Sizes size : sizes()) {
    const int m = size.m, n = size.n, k = size.k;
    INFO(m, " x ", n, " x ", k);
    std::mt19937 engine(1);
    const Decoded<typename W::Format> b(1, k, n, engine);
    const Typed<typename W::Rows> a(m, k, engine);
    Typed<Floats> d(m, n);
    const auto weights = b.pack();
    REQUIRE(W::gemm(*a, weights.batch.first, *d, quietly).message() == "ok");
    CHECK(difference(d, tabulated(m, n, [&](auto row, auto col) { return dot(a, row, b, 0, col); })) == "");
  }
}

TEST_CASE_TEMPLATE("a batch of quantized weights", W, Nvfp4, Int8, BesideE5m2) {
  constexpr int count = 3, m = 11, n = 70, k = 150;
  std::mt19937 engine(1);
  const Decoded<typename W::Format> b(count, k, n, engine);
  const Typed<typename W::Rows> a(count * m, k, engine);
  Typed<Floats> d(count * m, n);
  const auto weights = b.pack();
  REQUIRE(W::gemm(tg::batched((*a).slice(0, 0, m, k), count), weights.batch, tg::batched((*d).slice(0, 0, m, n), count),
                  quietly)
              .message() == "ok");
  CHECK(difference(d, tabulated(count * m, n, [&](auto row, auto col) { return dot(a, row, b, row / m, col); })) == "");
}

TEST_CASE_TEMPLATE("gated quantized experts, with gathered rows, scattered rows and a bias each", W, Mxfp4, Nvfp4, Int8,
                   Fp8, Channels, BesideFp8) {
  for (const Sizes size : sizes()) {
    const int m = size.m, n = size.n, k = size.k;
    INFO(m, " x ", n, " x ", k);
    std::mt19937 engine(1);
    const std::vector<int> ends{0, 1, m - 2, m};
    const Decoded<typename W::Format> gate(4, k, n, engine), up(4, k, n, engine);
    const Typed<typename W::Rows> a(m, k, engine);
    const Typed<Floats> bias(4, n, engine, packed);
    std::vector<int> from(m), backwards(m);
    for (int& row : from) row = static_cast<int>(engine() % m);
    std::iota(backwards.rbegin(), backwards.rend(), 0);
    const Ints device_ends(ends), gather(from), scatter(backwards);
    Typed<Floats> d(m, n);
    const auto gates = gate.pack(), ups = up.pack();
    REQUIRE(W::gemm(tg::group_rows(tg::indexed_rows(*a, gather.data(), m), device_ends.data()),
                    tg::gated(gates.batch, ups.batch), tg::indexed_rows(*d, scatter.data(), m),
                    tg::map(GateLessTwiceUp{}, tg::per_col(bias.data(), n)), quietly)
                .message() == "ok");
    CHECK(difference(d, tabulated(m, n, [&](auto stored, auto col) {
                       const int row = backwards[stored];
                       const auto expert = std::upper_bound(ends.begin(), ends.end(), row) - ends.begin();
                       return dot(a, from[row], gate, expert, col) - 2 * dot(a, from[row], up, expert, col) +
                              bias.at(expert, col);
                     })) == "");
  }
}

TEST_CASE_TEMPLATE("masked rows beside quantized experts", W, Mxfp4, Narrowing) {
  constexpr int capacity = 90, m = 3 * capacity, n = 70, k = 150;
  const std::vector<int> sizes{3, 0, 90};
  std::mt19937 engine(1);
  const Decoded<Mxfp4::Format> b(3, k, n, engine);
  const Typed<Mxfp4::Rows> a(m, k, engine);
  const Ints counts(sizes);
  Typed<Floats> d(m, n);
  const auto weights = b.pack();
  REQUIRE(W::gemm(tg::masked_rows(*a, counts.data(), 4), weights.batch, *d, quietly).message() == "ok");
  CHECK(difference(d, tabulated(m, n, [&](auto row, auto col) {
                     return row % capacity < sizes[row / capacity] ? dot(a, row, b, row / capacity, col) : NAN;
                   })) == "");
}

TEST_CASE("a plan tunes quantized experts, and takes no other format") {
  constexpr int m = 12, n = 70, k = 150;
  std::mt19937 engine(1);
  const Decoded<Mxfp4::Format> b(2, k, n, engine);
  const Typed<Mxfp4::Rows> a(m, k, engine);
  const Ints ends({5, m});
  Typed<Floats> d(m, n);
  const auto weights = b.pack();
  const auto rows = tg::group_rows(*a, ends.data());
  tg::Plan plan;
  REQUIRE(tg::make_plan(plan, rows, weights.batch, *d, quietly).message() == "ok");
  REQUIRE(plan.tune(rows, weights.batch, *d, quietly).message() == "ok");
  // Its blocks have the same size.
  const auto other = tg::batched(tg::quantized_weights<tg::Int4Format<bf16, 128>>(weights.data(), k, n), 2);
  CHECK(plan.gemm(rows, other, *d, quietly).code() == tg::Code::invalid_shape);
  REQUIRE(plan.gemm(rows, weights.batch, *d, quietly).message() == "ok");
  CHECK(difference(d, tabulated(m, n, [&](auto row, auto col) { return dot(a, row, b, row >= 5, col); })) == "");
}

TEST_CASE("in a Pipeline, a matrix's factor multiplies its own product only") {
  constexpr int m = 7, n = 50, k = 200;
  std::mt19937 engine(1);
  const Decoded<tg::Nvfp4Format<bf16>> b(2, k, n, engine);
  const Typed<tg::RowMajor<bf16>> a(m, k, engine);
  Typed<Floats> d(m, n);
  const auto weights = b.pack();
  Pipe::SourceA first, second;
  tg::prepare(first, weights.batch[0].transposed()).check();
  tg::prepare(second, weights.batch[1].transposed()).check();
  tg::launch<Pipe>(add_two, 1, quietly, first, second, (*a).transposed(), (*d).transposed()).check();
  CHECK(difference(d, tabulated(m, n, [&](auto row, auto col) {
                     return dot(a, row, b, 0, col) + dot(a, row, b, 1, col);
                   })) == "");
}

TEST_CASE("quantized weights that do not fit together are refused") {
  using Format = Nvfp4::Format;
  const PackedBatch<Format> weights(2, 128, 70);
  const Typed<Nvfp4::Rows> a(4, 128);
  const Typed<Floats> bias(1, 70);
  const Ints ends({1, 4});
  Typed<Floats> d(4, 70);
  const auto gate = tg::batched(weights.batch.first, 2);
  const auto with = [&](auto up) {
    return Nvfp4::gemm(tg::group_rows(tg::indexed_rows(*a, ends.data(), 4), ends.data()), tg::gated(gate, up),
                       tg::indexed_rows(*d, ends.data(), 4), tg::map(GateLessTwiceUp{}, tg::per_col(bias.data())),
                       quietly)
        .message();
  };
  CHECK(with(tg::batched(tg::quantized_weights<Format>(weights.data(), 128, 69), 2)) ==
        "tilegemm: A is 4 x 128, B is 128 x 69 and D is 4 x 70; they must be M x K, K x N and M x N for the up weights "
        "too");
  CHECK(with(tg::batched(gate.first, 2, 32))
            .starts_with("tilegemm: the second B's matrices are 32 bytes apart, and each takes "));
  static_assert(
      std::is_same_v<decltype(tg::batched(tg::gated(gate.first, gate.first), 2)), decltype(tg::gated(gate, gate))>);
  static_assert(
      std::is_same_v<decltype(tg::batched(tg::gated(gate.first, gate.first), 2, 0)), decltype(tg::gated(gate, gate))>);
  CHECK(with(tg::batched(gate.first, 2, 24)) ==
        "tilegemm: the second B's matrices are 24 bytes apart, which is not a multiple of 16");
  CHECK(with(tg::batched(tg::quantized_weights<Format>(weights.data() + 4, 128, 70), 2)) ==
        "tilegemm: the second B's pointer is 4 past a multiple of its 16-byte chunks");
  d.download();
  CHECK(d.untouched());
}
