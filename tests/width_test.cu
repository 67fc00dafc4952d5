// Tiles whose width is taken at launch, in calls and in a kernel of one's own.
#include "support/fused.hpp"

namespace {

using tg::Config;
using tg::MinWidth;
using tg::Stages;
using tg::Tile;
using Rows = tg::RowMajor<bf16>;
using Cols = tg::ColMajor<bf16>;
using Floats = tg::RowMajor<float>;

template <class Right, class Output, int Narrowest, int Widest, class... More>
struct With {
  using B = Right;
  using D = Output;
  using Kernel = Config<Tile<64, Widest, 64>, MinWidth<Narrowest>, Stages<3>, More...>;
  static constexpr int narrowest = Narrowest, widest = Widest;
};

using Shared = With<Cols, Rows, 104, 128, tg::Cluster<3, 1>>;
using AcrossK = With<Rows, Floats, 56, 80, tg::Cluster<2, 1>, tg::SplitK<2, 2>>;
using Swapped = With<Cols, Rows, 56, 72, tg::Swap, tg::NoProducer>;
using Bytes = With<Cols, tg::RowMajor<e4m3>, 120, 136>;

// Calls check(width) with the plan pinned to each width in turn.
template <class W, class Check>
void for_each_width(tg::Plan& plan, const Check& check) {
  const std::string chosen = plan.description(), rest = chosen.substr(chosen.rfind("x64"));
  for (int width = W::narrowest; width <= W::widest; width += 8) {
    CAPTURE(width);
    REQUIRE(plan.pin("tile 64x" + std::to_string(width) + rest).message() == "ok");
    check(width);
  }
  for (const int width : {W::narrowest - 8, W::narrowest + 4, W::widest + 8})
    CHECK(plan.pin("tile 64x" + std::to_string(width) + rest).code() == tg::Code::unsupported);
}

struct AddAndCount {
  int* calls;

  __device__ float operator()(tg::Coord at, float x, float c, float term) const {
    atomicAdd(calls + at.col, 1);
    return x + c + term;
  }
};

using Pipe = tg::Pipeline<Config<Tile<64, 96, 64>, MinWidth<64>, tg::Tma, Stages<2>>, Rows, Cols>;
using Store = tg::StagedStore<tg::StoreTarget<Rows>, 64, 96, 1, true>;

struct Storage {
  Pipe::Storage pipe;
  Store::Storage store;
};

__global__ void __launch_bounds__(Pipe::threads, 1)
    own_kernel(const __grid_constant__ Pipe::SourceA a, const __grid_constant__ Pipe::SourceB b, int width,
               const __grid_constant__ tg::StoreTarget<Rows> staged, Floats direct) {
  auto& shared = tg::dynamic_shared<Storage>();
  Pipe pipe(shared.pipe);
  Store store(shared.store, staged);
  auto product = pipe.multiply(a, b, {0, static_cast<int>(blockIdx.x) * width});
  product = pipe.multiply_add(std::move(product), a, b);
  store.take(product);
  tg::store(std::move(product), direct, tg::scale(0.5F));
}

}  // namespace

TEST_CASE_TEMPLATE("every width is exact, with whole tiles, a ragged last one and an unaligned D", W, Shared, AcrossK,
                   Swapped, Bytes) {
  std::mt19937 engine(1);
  const int k = 136, sizes[][3]{{72, 240, 1}, {130, 131, 0}, {9, 40, 1}, {1500, 2000, 1}, {777, 1111, 0}};
  for (const auto& [m, n, is_aligned] : std::span(sizes).first(emulated ? 3 : 5)) {
    const Typed<Rows> a(m, k, engine);
    const Typed<typename W::B> b(k, n, engine);
    const Reference expected = product_of(a, b);
    const Placement placement{0, 0, is_aligned != 0};
    tg::Plan plan;
    tg::make_plan<typename W::Kernel>(plan, *a, *b, *Typed<typename W::D>(m, n, placement), quietly).check();
    for_each_width<W>(plan, [&](int /*width*/) {
      Typed<typename W::D> d(a.view().rows, b.view().cols, placement);
      // Few blocks, so that each stores tile after tile.
      REQUIRE(plan.gemm(*a, *b, *d, {.on_portable = tg::OnPortable::allow, .max_sms = emulated ? 3 : 0}).message() ==
              "ok");
      CHECK(difference(d, expected) == "");
    });
  }
}

TEST_CASE("a K of zero gives zeros at any width") {
  const Typed<Rows> a(70, 0);
  const Typed<Cols> b(0, 150);
  Typed<Rows> d(70, 150);
  REQUIRE(tg::gemm<Shared::Kernel>(*a, *b, *d, quietly).message() == "ok");
  CHECK(difference(d, Reference(70 * 150)) == "");
}

TEST_CASE("with any width an epilogue sees each element once, and may add D to itself") {
  using W = With<Cols, Rows, 72, 128>;
  constexpr int m = 70, n = 232, k = 64;
  std::mt19937 engine(1);
  const Typed<Rows> a(m, k, engine);
  const Typed<Cols> b(k, n, engine);
  const Line<bf16> terms(1, n, engine);
  const auto epilogue = [&](int* calls, Rows c) { return tg::map(AddAndCount{calls}, c, tg::per_col(terms.data())); };
  const Typed<Rows> planned(m, n);
  tg::Plan plan;
  tg::make_plan<W::Kernel>(plan, *a, *b, *planned, epilogue(nullptr, *planned), quietly).check();
  for_each_width<W>(plan, [&](int /*width*/) {
    Typed<Rows> d(m, n, engine);
    Ints calls{std::vector<int>(n)};
    const Reference expected =
        changed(product_of(a, b), n, [&](double x, auto i, auto j) { return x + d.at(i, j) + terms.at(0, j); });
    REQUIRE(plan.gemm(*a, *b, *d, epilogue(calls.data(), *d), quietly).message() == "ok");
    CHECK(difference(d, expected) == "");
    CHECK(difference(calls, Reference(n, m)) == "");
  });
}

TEST_CASE("a tile that is stored in parts keeps to its width") {
  constexpr int m = 130, n = 408, k = 64;
  using Kernel = Config<Tile<128, 256, 64>, MinWidth<184>>;
  std::mt19937 engine(1);
  const Typed<Rows> a(m, k, engine);
  const Typed<Cols> b(k, n, engine);
  const Typed<Floats> c(m, n, engine), planned(m, n);
  const Reference expected = changed(product_of(a, b), n, [&](double x, auto i, auto j) { return x + c.at(i, j); });
  tg::Plan plan;
  tg::make_plan<Kernel>(plan, *a, *b, *planned, tg::add(*c), quietly).check();
  for (const std::string width : {"184", "192", "200"}) {
    Typed<Floats> d(m, n);
    REQUIRE(plan.pin("tile 128x" + width + "x64, cluster 1x1, split K 1x1").message() == "ok");
    REQUIRE(plan.gemm(*a, *b, *d, tg::add(*c), quietly).message() == "ok");
    CHECK(difference(d, expected) == "");
  }
}

TEST_CASE("a kernel of one's own takes the width that its B was prepared with") {
  constexpr int m = 60, n = 200, k = 72;
  std::mt19937 engine(1);
  const Typed<Rows> a(m, k, engine);
  const Typed<Cols> b(k, n, engine);
  Pipe::SourceA source_a;
  Pipe::SourceB source_b;
  tg::prepare(source_a, *a).check();
  for (const int width : {56, 68, 104})
    CHECK(tg::prepare(source_b, *b, tg::Width{width}).code() == tg::Code::invalid_value);
  for (int width = Pipe::min_tile_n; width <= Pipe::tile_n; width += 8) {
    Typed<Rows> staged(m, n);
    Typed<Floats> direct(m, n);
    tg::StoreTarget<Rows> target;
    tg::prepare(target, *staged).check();
    tg::prepare(source_b, *b, tg::Width{width}).check();
    REQUIRE(tg::launch<tg::Block<Pipe::threads, sizeof(Storage)>>(own_kernel, tg::ceil_div(n, width), quietly, source_a,
                                                                  source_b, width, target, *direct)
                .message() == "ok");
    CHECK(difference(direct, product_of(a, b)) == "");
    CHECK(difference(staged, product_of(a, b, product_of(a, b))) == "");
  }
}
