// An epilogue's matrix that comes through the ring, in calls and in a kernel of one's own.
#include "support/fused.hpp"

namespace {

using tg::Config;
using tg::Stages;
using tg::Tile;
using Rows = tg::RowMajor<bf16>;
using Cols = tg::ColMajor<bf16>;
using Floats = tg::RowMajor<float>;

using Narrowed = Config<Tile<128, 72, 64>, tg::MinWidth<56>, tg::Cluster<2, 1>, Stages<3>>;
using Swapped = Config<Tile<64, 24, 64>, tg::Swap, Stages<2>>;
using InParts = Config<Tile<192, 192, 64>>;
using Split = Config<Tile<64, 8, 64>, tg::SplitK<2>, Stages<3>>;

struct Blend {
  __device__ float operator()(float x, float wide, float first, float second) const {
    return x + wide + 2 * first + 4 * second;
  }
};

template <class Loader>
using Pipe = tg::Pipeline<Config<Tile<128, 40, 64>, Loader, tg::Producer, Stages<3>>, Rows, Cols>;
// In 99 KiB its ring has two stages, for three warpgroups.
using CutShort = tg::Pipeline<Config<Tile<192, 88, 64>, tg::Producer, Stages<4>>, Rows, Cols>;

template <class P>
__global__ void __launch_bounds__(P::threads, 1)
    own_kernel(const __grid_constant__ typename P::SourceA a, const __grid_constant__ typename P::SourceB b,
               const __grid_constant__ typename P::template InputSource<Cols> c, Floats d, int tiles) {
  P pipe;
  pipe.split(
      [&](typename P::Loader loader) {
        for (int i = 0; i < tiles; ++i) {
          loader.load(a, b, {0, i * P::tile_n});
          loader.load_input(c, {0, i * P::tile_n});
        }
      },
      [&](typename P::Multiplier multiplier) {
        for (int i = 0; i < tiles; ++i) {
          auto product = multiplier.multiply(a, b, {0, i * P::tile_n});
          product.transform([](float x, bf16 term) { return x - __bfloat162float(term); },
                            multiplier.acquire_input(c).template load<64, P::tile_n>());
          tg::store(product, d);
        }
      });
}

}  // namespace

TEST_CASE_TEMPLATE("an added matrix is right whether or not it can be staged", Kernel, Narrowed, Swapped, InParts,
                   Split) {
  std::mt19937 engine(1);
  const int sizes[][3]{{60, 24, 8}, {270, 200, 136}, {70, 152, 0}, {70, 75, 64}, {3000, 2104, 520}};
  for (const auto& [m, n, k] : std::span(sizes).first(emulated ? 4 : 5)) {
    const Typed<Rows> a(m, k, engine);
    const Typed<Cols> b(k, n, engine);
    Typed<Rows> d(m, n, engine, packed);
    const Reference expected = changed(product_of(a, b), n, [&](double x, auto i, auto j) { return x + d.at(i, j); });
    const tg::Options options{.on_portable = tg::OnPortable::allow, .max_sms = emulated ? 2 : 0};
    REQUIRE(tg::gemm<Kernel>(*a, *b, *d, tg::add(*d), options).message() == "ok");
    CHECK(difference(d, expected) == "");
  }
}

TEST_CASE("only the first 16-bit matrix is staged, and each other input is still its own") {
  constexpr int m = 136, n = 80, k = 72;
  std::mt19937 engine(1);
  const Typed<Rows> a(m, k, engine), second(m, n, engine), last(m, n, engine);
  const Typed<Cols> b(k, n, engine);
  const Typed<tg::ColMajor<__half>> first(m, n, engine);
  const Typed<Floats> wide(m, n, engine);
  Typed<Floats> d(m, n);
  const auto epilogue = tg::scale(2) | tg::map(Blend{}, *wide, *first, *second) | tg::add(8, *last);
  REQUIRE(tg::gemm<Narrowed>(*a, *b, *d, epilogue, quietly).message() == "ok");
  CHECK(difference(d, changed(product_of(a, b), n, [&](double x, auto i, auto j) {
                     return 2 * x + wide.at(i, j) + 2 * first.at(i, j) + 4 * second.at(i, j) + 8 * last.at(i, j);
                   })) == "");
}

TEST_CASE_TEMPLATE("a kernel of one's own takes an input through its ring", P, Pipe<tg::Tma>, Pipe<tg::CpAsync>,
                   CutShort) {
  constexpr int m = P::tile_m - 8, tiles = 4, n = tiles * P::tile_n - 5, k = 200;
  std::mt19937 engine(1);
  const Typed<Rows> a(m, k, engine);
  const Typed<Cols> b(k, n, engine), c(m, n, engine);
  Typed<Floats> d(m, n);
  typename P::SourceA source_a;
  typename P::SourceB source_b;
  typename P::template InputSource<Cols> source_c;
  REQUIRE((tg::prepare(source_a, *a).ok() && tg::prepare(source_b, *b).ok() && tg::prepare(source_c, *c).ok()));
  REQUIRE(tg::launch<P>(own_kernel<P>, 1, quietly, source_a, source_b, source_c, *d, tiles).message() == "ok");
  CHECK(difference(d, changed(product_of(a, b), n, [&](double x, auto i, auto j) { return x - c.at(i, j); })) == "");
}
