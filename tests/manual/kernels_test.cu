// The manual's kernels, run. test_manual.py checks that the pages still say the same.
#include <algorithm>
#include <cstdio>

#include "../support/fused.hpp"

namespace {

using A = tg::RowMajor<const __nv_bfloat16>;
using B = tg::ColMajor<const __nv_bfloat16>;
using D = tg::RowMajor<float>;

template <int M, int N>
struct Given {
  static constexpr int m = M, n = N, k = 128;
  std::mt19937 engine{1};
  Typed<A> left{m, k, engine};
  Typed<B> right{k, n, engine};
  Typed<D> out{m, n};
  Reference product = product_of(left, right);

  A a = *left;
  B b = *right;
  D d = *out;
  cudaStream_t stream = nullptr;
};

using ManyTiles = Given<300, 150>;
using OneTile = Given<128, 64>;

namespace simple {

using Pipe = tg::Pipeline<tg::Config<tg::Tile<128, 128, 64>, tg::Stages<3>>, A, B>;

__global__ void __launch_bounds__(Pipe::threads, 1) kernel(A a, B b, D d) {
  Pipe pipe;
  auto product = pipe.multiply(a, b, {int(blockIdx.x) * Pipe::tile_m, int(blockIdx.y) * Pipe::tile_n});
  product.transform([](tg::Coord at, float value) { return at.col <= at.row ? value : 0; });
  tg::store(product, d);
}

TEST_CASE_FIXTURE(ManyTiles, "the manual's simple form") {
  const dim3 grid(tg::ceil_div(m, Pipe::tile_m), tg::ceil_div(n, Pipe::tile_n));
  tg::launch<Pipe>(kernel, grid, stream, a, b, d).check();
  CHECK(difference(out, changed(product, n, [](double x, auto i, auto j) { return j <= i ? x : 0; })) == "");
}

#ifdef TILEGEMM_EMULATE
TEST_CASE_FIXTURE(OneTile, "the manual's seeds") {
  const auto usual = tg::emulator::settings().seed;
  for (int seed = 1; seed <= 10; ++seed) {
    tg::emulator::settings().seed = seed;
    if (tg::launch<Pipe>(kernel, 1, stream, a, b, d).code() == tg::Code::emulator_report)
      std::puts(tg::emulator::last_report()->message.c_str());
  }
  tg::emulator::settings().seed = usual;
  CHECK(difference(out, changed(product, n, [](double x, auto i, auto j) { return j <= i ? x : 0; })) == "");
}
#endif

}  // namespace simple

namespace fused {

using simple::Pipe;

template <class Ready>
__global__ void __launch_bounds__(Pipe::threads, 1) kernel(A a, B b, D d, Ready epilogue) {
  Pipe pipe;
  const tg::Coord origin{int(blockIdx.x) * Pipe::tile_m, int(blockIdx.y) * Pipe::tile_n};
  tg::store(pipe.multiply(a, b, origin), d, epilogue);
}

TEST_CASE_FIXTURE(ManyTiles, "the manual's epilogue in a kernel") {
  Line<float> largest(1, 1);
  const auto epilogue = tg::reduce_all<tg::Max>(largest.data());
  const tg::Options options = quietly;
  const dim3 grid(3, 2);
  tg::with_epilogue<Pipe>(d, epilogue, m, n, options, [&]<class Ready>(const Ready& ready) {
    return tg::launch<Pipe>(kernel<Ready>, grid, options, a, b, d, ready);
  }).check();
  CHECK(difference(out, product) == "");
  CHECK(difference(largest, {*std::max_element(product.begin(), product.end())}) == "");
}

}  // namespace fused

namespace general {

using Pipe = tg::Pipeline<tg::Config<tg::Tile<128, 128, 64>, tg::Stages<3>, tg::Tma, tg::Producer>, A, B>;

__global__ void __launch_bounds__(Pipe::threads, 1)
    kernel(const __grid_constant__ Pipe::SourceA a, const __grid_constant__ Pipe::SourceB b, D d) {
  Pipe pipe;
  const tg::Coord origin{int(blockIdx.x) * Pipe::tile_m, int(blockIdx.y) * Pipe::tile_n};
  pipe.split([&](auto loader) { loader.load(a, b, origin); },
             [&](auto multiplier) { tg::store(multiplier.multiply(a, b, origin), d); });
}

TEST_CASE_FIXTURE(ManyTiles, "the manual's general form") {
  Pipe::SourceA source_a;
  tg::prepare(source_a, a).check();
  Pipe::SourceB source_b;
  tg::prepare(source_b, b).check();
  tg::launch<Pipe>(kernel, dim3(3, 2), stream, source_a, source_b, d).check();
  CHECK(difference(out, product) == "");
}

}  // namespace general

namespace persistent {

// Two stages, so that it all fits in 99 KiB.
using Pipe = tg::Pipeline<tg::Config<tg::Tile<128, 128, 64>, tg::Stages<2>, tg::Tma, tg::Producer>, A, B>;
using Store = tg::StagedStore<tg::StoreTarget<D>, Pipe::Result::rows, Pipe::Result::cols, 1>;

struct Storage {
  Pipe::Storage pipe;
  Store::Storage stores[Pipe::warpgroups];
};

struct Arguments {
  Pipe::SourceA a = {};
  Pipe::SourceB b = {};
  tg::StoreTarget<D> d = {};
  tg::Schedule schedule;
};

__global__ void __launch_bounds__(Pipe::threads, 1) kernel(const __grid_constant__ Arguments in) {
  auto& shared = tg::dynamic_shared<Storage>();
  Pipe pipe(shared.pipe);
  const tg::Work first = in.schedule.first();
  pipe.split(
      [&](auto loader) {
        in.schedule.for_each(first, [&](tg::Work work) { loader.load(in.a, in.b, work.origin, work.steps); });
      },
      [&](auto multiplier) {
        Store store(shared.stores[multiplier.warpgroup()], in.d);
        in.schedule.for_each(first, [&](tg::Work work) {
          store.take(multiplier.multiply(in.a, in.b, work.origin, work.steps, [&] { store.advance(); }));
        });
      });
}

TEST_CASE_FIXTURE(ManyTiles, "the manual's persistent kernel") {
  const int sms = 2;
  const tg::Tiling tiling{
      .extent = {m, n}, .tile = {Pipe::tile_m, Pipe::tile_n}, .steps = tg::ceil_div(k, Pipe::tile_k), .resident = sms};
  Arguments in{.schedule = tg::Schedule(tiling)};
  tg::prepare(in.a, a).check();
  tg::prepare(in.b, b).check();
  tg::prepare(in.d, d).check();
  tg::launch<tg::Block<Pipe::threads, sizeof(Storage)>>(kernel, in.schedule.grid(), stream, in).check();
  CHECK(difference(out, product) == "");
}

}  // namespace persistent

namespace guest {

using Pipe = tg::Pipeline<tg::Config<tg::Tile<128, 64, 64>, tg::Stages<2>, tg::Guest>, A, B>;

__global__ void __launch_bounds__(128 + Pipe::threads, 1) kernel(A a, B b, D d) {
  if (threadIdx.x < 128) return;
  auto& storage = tg::dynamic_shared<Pipe::Storage>();
  Pipe pipe(storage, {.first_warpgroup = 1, .barrier = 2});
  tg::store(pipe.multiply(a, b, {}), d);
}

TEST_CASE_FIXTURE(OneTile, "the manual's guest") {
  tg::launch<tg::Block<128 + Pipe::threads, Pipe::shared_bytes>>(kernel, 1, stream, a, b, d).check();
  CHECK(difference(out, product) == "");
}

}  // namespace guest

namespace rings {

using Crew = tg::Crew<tg::Config<tg::Warpgroups<2>, tg::Producer>>;
using TileA = tg::SharedTile<A::Element, 128, 64, A::order>;
using TileB = tg::SharedTile<B::Element, 64, 64, B::order>;
using Ring = tg::Ring<Crew, 3, TileA, TileB>;
using Shape = tg::Block<Crew::threads, sizeof(Ring::Storage)>;

__global__ void __launch_bounds__(Crew::threads, 1) scoped(A a, B b, D d, int steps) {
  const Crew crew;
  Ring ring(tg::dynamic_shared<Ring::Storage>(), crew);
  crew.split(
      [&] {
        for (int k = 0; k < 64 * steps; k += 64) ring.load(tg::tile_at(a, {0, k}), tg::tile_at(b, {k, 0}));
      },
      [&] {
        auto sum = tg::accumulate(tg::fresh, steps, [&](int) { return tg::operands(ring.acquire()); });
        tg::store(sum, d, {64 * crew.warpgroup(), 0});
      });
}

__device__ tg::Accumulator<64, 64> squared_plus_next(Ring& ring) {
  const auto next = [&] { return tg::operands(ring.acquire()); };
  auto [older, rest] = tg::issue(tg::fresh, next()).issue(tg::fresh, next()).wait();
  older.transform([](float value) { return value * value; });
  tg::keep_order(older);
  auto younger = std::move(rest).wait();
  younger.transform([](float second, float first) { return first + second; }, older);
  return younger;
}

__global__ void __launch_bounds__(Crew::threads, 1) two_in_flight(A a, B b, D d) {
  const Crew crew;
  Ring ring(tg::dynamic_shared<Ring::Storage>(), crew);
  crew.split(
      [&] {
        for (const int k : {0, 64}) ring.load(tg::tile_at(a, {0, k}), tg::tile_at(b, {k, 0}));
      },
      [&] { tg::store(squared_plus_next(ring), d, {64 * crew.warpgroup(), 0}); });
}

TEST_CASE_FIXTURE(OneTile, "the manual's rings") {
  tg::launch<Shape>(scoped, 1, stream, a, b, d, k / 64).check();
  CHECK(difference(out, product) == "");

  tg::launch<Shape>(two_in_flight, 1, stream, a, b, d).check();
  const Reference squared = changed(product_of(left, right, {}, 0, 64), n, [](double x, auto, auto) { return x * x; });
  CHECK(difference(out, product_of(left, right, squared, 64)) == "");
}

}  // namespace rings

__global__ void subtract_row_sums(D d) {
  auto tile = tg::load<64, 64>(d, {0, 0});
  tg::RowValues<float, 64> sums;
  tile.fold_rows(sums, [](float sum, float x) { return sum + x; });
  sums.merge([](float first, float second) { return first + second; });
  tile.transform([](float x, float sum) { return x - sum; }, sums);
  tg::store(tile, d, {0, 0});
}

TEST_CASE("the manual's register tile") {
  std::mt19937 engine(1);
  Typed<D> values(64, 64, engine);
  const Reference expected = tabulated(64, 64, [&](auto i, auto j) {
    return values.at(i, j) - sum_over(0, 64, [&](auto col) { return values.at(i, col); });
  });
  tg::launch<tg::Block<128>>(subtract_row_sums, 1, quietly, *values).check();
  CHECK(difference(values, expected) == "");
}

}  // namespace
