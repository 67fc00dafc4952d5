// 8-bit types in gated weights with block scales, as D, as an epilogue's input, and in registers.
#include <cmath>

#include "support/groups.hpp"

namespace {

using tg::ColMajor;
using tg::Config;
using tg::RowMajor;
using tg::Stages;
using tg::Tile;
using Floats = RowMajor<float>;

// A block of the weights has `Block` columns.
template <int Block, class... Kernel>
struct Gating : Way<Floats, Kernel...> {
  static constexpr int block = Block;
};

using Plain = Gating<128>;
using Widest = Gating<128, Config<Tile<64, 256, 128>, Stages<2>>>;
using Straddling = Gating<128, Config<Tile<64, 96, 256>, Stages<2>>>;
using ByColumn = Gating<1, Config<Tile<64, 48, 256>, tg::NoProducer, Stages<2>>>;

struct Difference {
  __device__ float operator()(float gate, float up) const { return gate - 2 * up; }
};

template <class T>
using Depth = tg::SharedTile<T, 64, 64, tg::Order::col_major>;
using Crew = tg::Crew<Config<tg::Warpgroups<1>>>;

// A is 128 x 64, and reaches the tensor core from registers.
template <class T, class Sum>
__global__ void __launch_bounds__(128) from_registers(Floats a, ColMajor<T> b, RowMajor<Sum> d) {
  using Ring = tg::Ring<Crew, 2, Depth<T>>;
  Ring ring(tg::dynamic_shared<typename Ring::Storage>(), Crew{});
  ring.load(tg::tile_at(b, {0, 0}));
  auto operands = tg::operands(tg::load<128, 64>(a, {0, 0}).template convert<T>(), ring.acquire());
  tg::store(tg::issue(tg::fresh, std::move(operands)).wait(), d, {0, 0});
}

}  // namespace

TEST_CASE_TEMPLATE("gate and up each have their own block scales", W, Plain, Widest, Straddling, ByColumn) {
  for (const Problem& problem : {Problem{70, 131, 300, packed, packed}, Problem{9, 272, 520}}) {
    const std::int64_t m = problem.m, n = problem.n, k = problem.k;
    INFO(m, " x ", n, " x ", k);
    std::mt19937 engine(1);
    const Typed<RowMajor<e4m3>> a(m, k, engine, problem.a);
    const Typed<ColMajor<e4m3>> gate(k, n, engine, problem.b), up(k, n, engine);
    const Scales<ColMajor<float>> a_scales(m, blocks_in(k), engine, problem.a);
    const Scales<Floats> gate_scales(blocks_in(k), tg::ceil_div(n, W::block), engine, problem.b),
        up_scales(blocks_in(k), tg::ceil_div(n, W::block), engine);
    Typed<Floats> d(m, n);
    const auto with = [&](Floats scales) {
      const auto weights =
          tg::gated(tg::block_scaled<128, W::block>(*gate, *gate_scales), tg::block_scaled<128, W::block>(*up, scales));
      return W::gemm(tg::block_scaled<1, 128>(*a, *a_scales), weights, *d, tg::map(Difference{}), quietly).message();
    };
    CHECK(with((*up_scales).slice(0, 0, 1, 1)).starts_with("tilegemm: the up matrix is "));
    REQUIRE(with(*up_scales) == "ok");
    CHECK(difference(d, tabulated(m, n, [&](auto i, auto j) {
                       return sum_over(0, k, [&](auto step) {
                         return a.at(i, step) * a_scales.at(i, step / 128) *
                                (gate.at(step, j) * gate_scales.at(step / 128, j / W::block) -
                                 2 * up.at(step, j) * up_scales.at(step / 128, j / W::block));
                       });
                     })) == "");
  }
}

TEST_CASE("a batch of gated weights takes its scales along") {
  constexpr int count = 2, m = 20, n = 130, k = 140;
  std::mt19937 engine(1);
  const Typed<RowMajor<e4m3>> a(m, k, engine);
  const Scales<Floats> a_scales(m, 2, engine);
  const Experts<ColMajor<e4m3>> gate(count, k, n, engine), up(count, k, n, engine);
  const Experts<Floats> gate_scales(count, 2, 2, engine), up_scales(count, 2, 2, engine);
  Experts<Floats> d(count, m, n);
  const auto first = tg::gated(tg::block_scaled<128, 128>((*gate).first, (*gate_scales).first),
                               tg::block_scaled<128, 128>((*up).first, (*up_scales).first));
  REQUIRE(Straddling::gemm(tg::block_scaled<1, 128>(*a, *a_scales), tg::batched(first, count), *d,
                           tg::map(Difference{}), quietly)
              .message() == "ok");
  CHECK(d.difference_from([&](auto e, auto i, auto j) {
    return sum_over(0, k, [&](auto step) {
      return a.at(i, step) * a_scales.at(i, step / 128) *
             (gate.of(e, step, j) * gate_scales.of(e, step / 128, j / 128) -
              2 * up.of(e, step, j) * up_scales.of(e, step / 128, j / 128));
    });
  }) == "");
}

TEST_CASE_TEMPLATE("an 8-bit D rounds ties to even and saturates, after an FP8 input", D, RowMajor<std::int8_t>,
                   ColMajor<std::uint8_t>) {
  constexpr int m = 70, n = 150, k = 64;
  constexpr double lowest = std::is_signed_v<typename D::Element> ? -128 : 0;
  std::mt19937 engine(1);
  const Typed<RowMajor<std::int8_t>> a(m, k, engine);
  const Typed<ColMajor<std::int8_t>> b(k, n, engine);
  Typed<RowMajor<e4m3>> c(m, n, {1, 1, false});
  c.fill([&](auto i, auto j) { return i == 3 && j == 5 ? NAN : static_cast<int>(engine() % 9) - 4.0; });
  const Typed<RowMajor<e5m2>> bias(1, n, engine);
  Typed<D> d(m, n);
  REQUIRE(tg::gemm<Config<Tile<64, 128, 64>, Stages<2>>>(*a, *b, *d,
                                                         tg::scale(6.5) | tg::add(*c) | tg::bias(bias.data()), quietly)
              .message() == "ok");
  const Reference expected = changed(product_of(a, b), n, [&](double sum, auto i, auto j) {
    const double value = 6.5 * sum + c.at(i, j) + bias.at(0, j);
    return std::isnan(value) ? 0 : std::clamp(std::nearbyint(value), lowest, lowest + 255);
  });
  CHECK(std::count(expected.begin(), expected.end(), lowest) > 1);
  CHECK(std::count(expected.begin(), expected.end(), lowest + 255) > 1);
  CHECK(difference(d, expected) == "");
}

TEST_CASE_TEMPLATE("an 8-bit register tile is an A", T, e4m3, std::int8_t) {
  using Sum = std::conditional_t<std::is_integral_v<T>, int, float>;
  using Shape = tg::Block<128, sizeof(typename tg::Ring<Crew, 2, Depth<T>>::Storage)>;
  std::mt19937 engine(1);
  const Typed<Floats> a(128, 64, engine);
  const Typed<ColMajor<T>> b(64, 64, engine);
  Typed<RowMajor<Sum>> d(128, 64);
  REQUIRE(tg::launch<Shape>(from_registers<T, Sum>, 1, quietly, *a, *b, *d).message() == "ok");
  CHECK(difference(d, product_of(a, b)) == "");
}
