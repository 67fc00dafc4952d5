// Operands whose tiles the user's own code fills.
#include "support/fused.hpp"

namespace {

using tg::Config;
using tg::Stages;
using tg::Tile;
using Cols = tg::ColMajor<bf16>;
using Floats = tg::RowMajor<float>;

// A matrix that is in no memory, and is written element by element.
template <tg::Order StorageOrder>
struct Formula {
  using Element = bf16;
  static constexpr tg::Order order = StorageOrder;
  int rows, cols;

  static __host__ __device__ float at(std::int64_t row, std::int64_t col) {
    return static_cast<float>((3 * row + col) % 5 - 2);
  }

  template <class Slot>
  __device__ void fill(Slot slot, tg::Coord origin) const {
    for (int i = slot.thread(); i < Slot::rows * Slot::cols; i += Slot::threads) {
      const tg::Coord local{i / Slot::cols, i % Slot::cols}, global = origin + local;
      slot.set(local, __float2bfloat16(global.row < rows && global.col < cols ? at(global.row, global.col) : 0));
    }
  }
};

template <class Pipe, class A>
__global__ void __launch_bounds__(Pipe::threads, 1)
    kernel(A a, const __grid_constant__ typename Pipe::SourceB b, Floats d) {
  Pipe pipe;
  const tg::Coord origin{static_cast<int>(blockIdx.x) * Pipe::tile_m, 0};
  pipe.split([&](typename Pipe::Loader loader) { loader.load(a, b, origin); },
             [&](typename Pipe::Multiplier multiplier) { tg::store(multiplier.multiply(a, b, origin), d); });
}

template <tg::Order StorageOrder, class... Descriptors>
struct Filled {
  using A = Formula<StorageOrder>;
  using Pipe = tg::Pipeline<Config<Descriptors...>, A, Cols>;
};

using SelfLoading = Filled<tg::Order::col_major, Tile<64, 24, 32>, Stages<3>>;
using BesideTma = Filled<tg::Order::row_major, Tile<64, 24, 64>, tg::Tma, tg::Producer, Stages<2>>;
using InCommitGroups = Filled<tg::Order::row_major, Tile<128, 24, 128>, tg::Producer, Stages<4>>;

}  // namespace

TEST_CASE_TEMPLATE("a filler's plain stores reach the tensor core", Case, SelfLoading, BesideTma, InCommitGroups) {
  using Pipe = typename Case::Pipe;
  using A = typename Case::A;
  constexpr int m = 70, n = 21, k = 4 * Pipe::tile_k + 40;
  std::mt19937 engine(1);
  const Typed<Cols> b(k, n, engine);
  Typed<Floats> d(m, n);
  typename Pipe::SourceB source;
  REQUIRE(tg::prepare(source, *b).message() == "ok");
  REQUIRE(tg::launch<Pipe>(kernel<Pipe, A>, tg::ceil_div(m, Pipe::tile_m), quietly, A{m, k}, source, *d).message() ==
          "ok");
  CHECK(difference(d, tabulated(m, n, [&](auto i, auto j) {
                     return sum_over(0, k, [&](auto x) { return A::at(i, x) * b.at(x, j); });
                   })) == "");
}
