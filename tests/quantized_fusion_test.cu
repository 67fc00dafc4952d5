// Quantized weights beside an adapter, FP8 activations, a function on A and steps on segments.
#include "support/groups.hpp"
#include "support/quantized.hpp"

namespace {

using tg::ColMajor;
using tg::Config;
using tg::RowMajor;
using tg::Stages;
using tg::Tile;
using Floats = RowMajor<float>;

template <class Weights, class AdapterView, class... Kernel>
struct With : Way<Floats, Kernel...> {
  using Format = Weights;
  using Adapter = AdapterView;
  using A = RowMajor<typename Weights::Element>;
};

using Int4 = With<tg::Int4Format<bf16, 128>, ColMajor<bf16>>;
using Mxfp4 = With<tg::Mxfp4Format<bf16>, ColMajor<bf16>, Config<Tile<256, 24, 128>, tg::Cluster<2, 1>, Stages<2>>>;
// Its tensor's factor must leave the adapter alone. Some of its blocks get nothing but the adapter's steps.
using Nvfp4 = With<tg::Nvfp4Format<__half>, RowMajor<__half>, Config<Tile<64, 16, 128>, tg::SplitK<2, 2>, Stages<3>>>;

struct Centred {
  __device__ float operator()(float x, float sum) const { return x - sum / 32; }
};

}  // namespace

TEST_CASE_TEMPLATE("an adapter's product is added in the same launch", W, Int4, Mxfp4, Nvfp4) {
  struct Sizes {
    int m, n, k, rank;
  };
  for (const Sizes sizes : {Sizes{70, 600, 200, 16}, {9, 131, 128, 260}, {5, 70, 0, 7}, {5, 70, 30, 0}}) {
    const int m = sizes.m, n = sizes.n, k = sizes.k, rank = sizes.rank;
    INFO("rank ", rank);
    std::mt19937 engine(1);
    const PlainWeights<typename W::Format> weights(1, k, n, engine);
    const auto on_device = weights.pack();
    const Typed<typename W::A> a(m, k, engine), down(m, rank, engine, packed);
    const Typed<typename W::Adapter> up(rank, n, engine, packed);
    Typed<Floats> b(k, n), d(m, n);
    b.fill([&](auto i, auto j) { return weights(0, i, j); });
    tg::Options options = quietly;
    // Blocks then take several tiles, and are asked to walk every other one backwards.
    options.max_sms = 2;
    REQUIRE(W::gemm(tg::side_by_side(*a, *down), tg::stacked(on_device.batch.first, *up), *d, options).message() ==
            "ok");
    CHECK(difference(d, product_of(down, up, product_of(a, b))) == "");
  }
}

TEST_CASE("each expert has its own adapter") {
  constexpr int count = 3, rank = 8;
  const Case with{{20, 20, 45}, 50, 70, 140};
  std::mt19937 engine(1);
  const Ints ends(with.ends);
  const PlainWeights<Nvfp4::Format> weights(count, 140, 70, engine);
  const auto on_device = weights.pack();
  const Typed<Nvfp4::A> a(with.total, with.other, engine), down(with.total, rank, engine);
  const Experts<ColMajor<__half>> up(count, rank, with.n, engine);
  Typed<Floats> d(with.total, with.n);
  const auto with_adapter = [&](const auto& b) {
    return tg::gemm<Config<Tile<64, 16, 128>, Stages<2>>>(tg::group_rows(tg::side_by_side(*a, *down), ends.data()), b,
                                                          *d, quietly)
        .message();
  };
  CHECK(with_adapter(tg::stacked(on_device.batch, tg::batched((*up).first, 2))) ==
        "tilegemm: the second B is a batch of 2 and the call has 3");
  REQUIRE(with_adapter(tg::batched(tg::stacked(on_device.batch.first, (*up).first), count)) == "ok");
  CHECK(difference(d, by_groups(with, [&](auto group, auto i, auto j, auto k) {
                     return a.at(i, k) * weights(group, k, j) + (k < rank ? down.at(i, k) * up.of(group, k, j) : 0);
                   })) == "");
}

TEST_CASE("a plan refuses an adapter in another order") {
  std::mt19937 engine(1);
  const auto on_device = PlainWeights<Int4::Format>(1, 128, 64, engine).pack();
  const Typed<Int4::A> a(8, 128), down(8, 64), up(64, 64);
  const Typed<Floats> d(8, 64);
  tg::Plan plan;
  tg::make_plan(plan, tg::side_by_side(*a, *down), tg::stacked(on_device.batch.first, (*up).transposed()), *d, quietly)
      .check();
  CHECK(plan.gemm(tg::side_by_side(*a, *down), tg::stacked(on_device.batch.first, *up), *d, quietly).code() ==
        tg::Code::invalid_shape);
}

TEST_CASE_TEMPLATE("every FP8 activation is exact beside quantized weights", W, Int4, Mxfp4) {
  constexpr int m = 140, n = 131, k = 200;
  std::mt19937 engine(1);
  const PlainWeights<typename W::Format> weights(1, k, n, engine);
  const auto on_device = weights.pack();
  // Each row has two codes, so that its sums stay exact.
  Typed<ColMajor<e4m3>> a(m, k, packed);
  a.fill([&](auto i, auto j) { return j == i ? e4m3_value(i % 127) : j == i + 50 ? e4m3_value(128 + i % 127) : 0; });
  const Scales<Floats> of_rows(1, m, engine);
  Typed<Floats> b(k, n), d(m, n);
  b.fill([&](auto i, auto j) { return weights(0, i, j); });
  REQUIRE(W::gemm(*a, on_device.batch.first, *d, tg::scale_rows(of_rows.data()), quietly).message() == "ok");
  CHECK(difference(d, changed(product_of(a, b), n, [&](double sum, auto i, auto) { return sum * of_rows.at(0, i); })) ==
        "");
}

TEST_CASE("quantized weights take a function on A, and steps on segments") {
  constexpr int m = 20, n = 96, k = 200;
  std::mt19937 engine(1);
  const PlainWeights<Int4::Format> weights(1, k, n, engine);
  const auto on_device = weights.pack();
  const Typed<Int4::A> a(m, k, engine), along_k(1, k, engine);
  Typed<Floats> b(k, n), d(m, n);
  b.fill([&](auto i, auto j) { return along_k.at(0, i) * weights(0, i, j); });
  REQUIRE(tg::gemm(tg::transformed(*a, tg::scale_cols(along_k.data())), on_device.batch.first, *d,
                   tg::reduce_segments<32, tg::Sum>() | tg::map(Centred{}), quietly)
              .message() == "ok");
  const Reference x = product_of(a, b);
  CHECK(difference(d, changed(x, n, [&](double value, auto i, auto j) {
                     return value - sum_over(j / 32 * 32, j / 32 * 32 + 32, [&](auto c) { return x[i * n + c]; }) / 32;
                   })) == "");
}
