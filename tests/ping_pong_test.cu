// Two warpgroups that take tiles in turn, in calls and in a kernel of one's own.
#include "support/add_subject.hpp"
#include "support/fused.hpp"

namespace {

using tg::Config;
using tg::PingPong;
using tg::Stages;
using tg::Tile;
using Rows = tg::RowMajor<bf16>;
using Cols = tg::ColMajor<bf16>;
using Floats = tg::RowMajor<float>;

using Tall = Config<Tile<128, 96, 64>, PingPong, tg::MinWidth<72>, tg::Cluster<2, 1>, Stages<3>>;
using Copied = Config<Tile<64, 24, 32>, PingPong, tg::CpAsync, tg::Swap, Stages<2>>;

[[maybe_unused]] const bool added = [] {
  add_subject<Rows, Cols, bf16, Tall>("TMA");
  add_subject<tg::RowMajor<e4m3>, tg::ColMajor<e4m3>, float, Config<Tile<64, 32, 256>, PingPong, Stages<2>>>(
      "promoted");
  return true;
}();

using Pipe = tg::Pipeline<Config<Tile<64, 16, 32>, PingPong, tg::Producer, Stages<3>>, Rows, Cols>;

// Tile i has i steps, so the first has none. The fourth is skipped.
__global__ void __launch_bounds__(Pipe::threads, 1) own_kernel(Rows a, Cols b, Floats d, int tiles) {
  Pipe pipe;
  pipe.split(
      [&](Pipe::Loader loader) {
        for (int i = 0; i < tiles; ++i) loader.load(a, b, {0, i * Pipe::tile_n}, {0, i});
      },
      [&](Pipe::Multiplier multiplier) {
        for (int i = 0; i < tiles; ++i) {
          if (!multiplier.take_turn(a, {0, i})) continue;
          if (i == 3) multiplier.skip(a, b, {0, i});
          else
            tg::store(multiplier.multiply(a, b, {0, i * Pipe::tile_n}, {0, i}), d,
                      tg::scale(1.0F + static_cast<float>(multiplier.warpgroup())));
        }
      });
}

}  // namespace

TEST_CASE_TEMPLATE("each tile is finished once, however many tiles and steps a block has", Kernel, Tall, Copied) {
  std::mt19937 engine(1);
  const int sizes[][3]{{60, 20, 8}, {130, 290, 200}, {70, 150, 0}, {3000, 2100, 520}};
  for (const auto& [m, n, k] : std::span(sizes).first(emulated ? 3 : 4)) {
    const Typed<Rows> a(m, k, engine);
    const Typed<Cols> b(k, n, engine);
    Typed<Rows> d(m, n, engine);
    const Reference expected = changed(product_of(a, b), n, [&](double x, auto i, auto j) { return x + d.at(i, j); });
    const tg::Options options{.on_portable = tg::OnPortable::allow, .max_sms = emulated ? 2 : 0};
    REQUIRE(tg::gemm<Kernel>(*a, *b, *d, tg::add(*d), options).message() == "ok");
    CHECK(difference(d, expected) == "");
  }
}

TEST_CASE("the warpgroups of a kernel of one's own alternate, over empty and skipped tiles too") {
  constexpr int m = 50, tiles = 9, n = tiles * Pipe::tile_n, k = tiles * Pipe::tile_k;
  std::mt19937 engine(1);
  const Typed<Rows> a(m, k, engine);
  const Typed<Cols> b(k, n, engine);
  Typed<Floats> d(m, n);
  REQUIRE(tg::launch<Pipe>(own_kernel, 1, quietly, *a, *b, *d, tiles).message() == "ok");
  CHECK(difference(d, tabulated(m, n, [&](auto i, auto j) {
                     const std::int64_t tile = j / Pipe::tile_n;
                     const double sum =
                         sum_over(0, tile * Pipe::tile_k, [&](auto x) { return a.at(i, x) * b.at(x, j); });
                     return tile == 3 ? NAN : tile % 2 == 0 ? sum : 2 * sum;
                   })) == "");
}
