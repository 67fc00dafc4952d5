// Strided batches.
#include "support/fused.hpp"

namespace {

using tg::ColMajor;
using tg::Config;
using tg::RowMajor;
using Rows = RowMajor<bf16>;
using Floats = RowMajor<float>;

using Plain = Way<Floats>;
using Copied = Way<Floats, Config<tg::Tile<64, 40, 32>, tg::CpAsync, tg::NoProducer, tg::Stages<2>>>;
using Split = Way<Floats, Config<tg::Tile<64, 16, 16>, tg::Cluster<1, 2>, tg::SplitK<2>, tg::Stages<3>>>;
using Parts = Way<Floats, Config<tg::Tile<128, 24, 16>, tg::SplitK<1, 3>, tg::Stages<3>>>;
using Clustered = Way<Rows, Config<tg::Tile<64, 64, 64>, tg::Cluster<2, 2>, tg::Stages<2>>>;

// `count` matrices in one buffer: one below the other with a row between them, or side by side as attention's heads
// are.
template <class V>
struct Stack {
  std::int64_t count, rows, cols;
  bool beside;
  Typed<V> all;

  Stack(std::int64_t count, std::int64_t rows, std::int64_t cols, bool beside, Placement placement = {})
      : count(count),
        rows(rows),
        cols(cols),
        beside(beside),
        all(beside ? rows : count * (rows + 1), beside ? count * cols : cols, placement) {}

  tg::Batch<V> operator*() const {
    return tg::batched((*all).slice(0, 0, rows, cols), count, beside ? cols : (rows + 1) * (*all).ld);
  }
  double at(std::int64_t matrix, std::int64_t i, std::int64_t j) const {
    return beside ? all.at(i, matrix * cols + j) : all.at(matrix * (rows + 1) + i, j);
  }

  // Whether each matrix holds value(matrix, row, col), and the rows between them nothing.
  template <class Value>
  std::string difference_from(const Value& value) {
    return difference(all, tabulated(all.view().rows, all.view().cols, [&](auto i, auto j) -> double {
                        if (beside) return value(j / cols, i, j % cols);
                        return i % (rows + 1) == rows ? NAN : value(i / (rows + 1), i % (rows + 1), j);
                      }));
  }
};

using Fp8Batch = tg::Batch<RowMajor<e4m3>>;
using Pipe = tg::Pipeline<Config<tg::Tile<64, 16, 128>, tg::Stages<2>>, tg::BlockScaled<Fp8Batch, 1, 128>,
                          tg::BlockScaled<ColMajor<e4m3>, 128, 128>>;

template <class Steps>
__global__ void __launch_bounds__(Pipe::threads, 1)
    each_matrix(Pipe::SourceA a, Pipe::SourceB b, tg::Batch<Floats> d, Steps steps) {
  Pipe pipe;
  tg::store(pipe.multiply(a, b, {0, 0, static_cast<int>(blockIdx.x)}), d, steps);
}

struct PlusMatrixNumber {
  __device__ float operator()(tg::Position at, float value) const { return value + static_cast<float>(at.matrix); }
};

}  // namespace

TEST_CASE_TEMPLATE("every matrix of a batch is exact, however they lie", W, Plain, Copied, Clustered, Split, Parts) {
  std::vector<std::array<std::int64_t, 4>> shapes{{3, 70, 72, 80}, {5, 9, 13, 27}, {1, 40, 8, 8}, {2, 16, 24, 0}};
  if (!emulated)
    shapes.insert(shapes.end(), {{7, 400, 520, 72}, {300, 128, 128, 16}, {40, 12, 800, 200}, {3, 1000, 1030, 8}});
  std::mt19937 engine(1);
  for (const auto& [count, m, n, k] : shapes)
    for (const bool beside : {false, true}) {
      Stack<Rows> a(count, m, k, beside), weights(count, n, k, false, packed);
      Stack<typename W::D> d(count, m, n, beside);
      a.all.fill_small_integers(engine);
      weights.all.fill_small_integers(engine);
      // The second time, all share the first B.
      auto b = (*weights).transposed();
      if (beside) b.stride = 0;
      INFO(d.count, " of ", d.rows, " x ", d.cols, " x ", a.cols, beside ? " side by side" : "");
      REQUIRE(W::gemm(*a, b, *d, quietly).message() == "ok");
      CHECK(d.difference_from([&](auto matrix, auto i, auto j) {
        return sum_over(0, a.cols, [&](auto l) { return a.at(matrix, i, l) * weights.at(beside ? 0 : matrix, j, l); });
      }) == "");
    }
}

TEST_CASE("a view is shared by a batch, and an epilogue's inputs may differ for each matrix") {
  std::mt19937 engine(1);
  const Typed<RowMajor<e4m3>> a(70, 140, engine);
  Stack<RowMajor<e4m3>> b(3, 140, 75, false);
  Stack<Floats> d(3, 70, 75, false);
  b.all.fill_small_integers(engine);
  Stack<Floats> c(3, 70, 75, true);
  c.all.fill_small_integers(engine);
  const Typed<Floats> biases(3, 75, engine), factors(1, 3, engine);
  const auto steps = tg::scale(tg::per_matrix(factors.data())) | tg::add(2, *c) |
                     tg::bias(biases.data(), (*biases).ld) | tg::map(PlusMatrixNumber{});
  REQUIRE(tg::gemm<Config<tg::Tile<64, 32, 128>, tg::Swap, tg::Stages<2>>>(*a, *b, *d, steps, quietly).message() ==
          "ok");
  CHECK(d.difference_from([&](auto matrix, auto i, auto j) {
    return factors.at(0, matrix) * sum_over(0, 140, [&](auto l) { return a.at(i, l) * b.at(matrix, l, j); }) +
           2 * c.at(matrix, i, j) + biases.at(matrix, j) + static_cast<double>(matrix);
  }) == "");
}

TEST_CASE("a batch with block scales in a kernel of the user's") {
  std::mt19937 engine(1);
  Stack<RowMajor<e4m3>> a(3, 50, 200, false);
  Stack<Floats> a_scales(3, 50, 2, false), d(3, 50, 13, false);
  a.all.fill_small_integers(engine);
  a_scales.all.fill_small_integers(engine);
  const Typed<ColMajor<e4m3>> b(200, 13, engine);
  const Scales<Floats> b_scales(2, 1, engine), factors(1, 3, engine);
  Pipe::SourceA source_a;
  Pipe::SourceB source_b;
  CHECK(tg::prepare(source_a, tg::block_scaled<1, 128>(*a, tg::batched((*a_scales).first, 2))).message() ==
        "tilegemm: the scale matrix is a batch of 2 and the call has 3");
  REQUIRE(tg::prepare(source_a, tg::block_scaled<1, 128>(*a, *a_scales)).ok());
  REQUIRE(tg::prepare(source_b, tg::block_scaled<128, 128>(*b, *b_scales)).ok());
  const auto start = [&]<class Steps>(const Steps& steps) {
    return tg::launch<Pipe>(each_matrix<Steps>, 3, quietly, source_a, source_b, *d, steps);
  };
  REQUIRE(tg::with_epilogue<Pipe>(*d, tg::scale(tg::per_matrix(factors.data())), 50, 13, quietly, start).message() ==
          "ok");
  CHECK(d.difference_from([&](auto matrix, auto i, auto j) {
    return factors.at(0, matrix) * sum_over(0, 200, [&](auto k) {
             return a.at(matrix, i, k) * a_scales.at(matrix, i, k / 128) * b.at(k, j) * b_scales.at(k / 128, 0);
           });
  }) == "");
}

TEST_CASE("a batch stride of M * K + 1, and strides of 2^31 elements") {
  std::mt19937 engine(1);
  constexpr std::int64_t size = 64, each = size * size, far = std::int64_t{1} << 31;
  const auto memory = device_memory((far + each) * sizeof(float));
  for (int which = 0; which < 4; ++which) {
    const Typed<Rows> a(2 * size, size, engine), b(2 * size, size, engine);
    Typed<Floats> d(2 * size, size);
    auto left = tg::batched((*a).slice(0, 0, size, size), 2), right = tg::batched((*b).slice(0, 0, size, size), 2);
    auto result = tg::batched((*d).slice(0, 0, size, size), 2);
    const auto copy = [](auto from, auto to) {
      for (int i = 0; i < 2; ++i)
        must(cudaMemcpy(to[i].data, from[i].data, each * sizeof(*to.first.data), cudaMemcpyDeviceToDevice));
    };
    const auto moved = [&]<class V>(tg::Batch<V> batch, std::int64_t stride) {
      const auto to =
          tg::batched(tg::row_major(static_cast<typename V::Element*>(memory.get()), size, size), 2, stride);
      copy(batch, to);
      return to;
    };
    const auto written = which == 3 ? moved(result, far) : result;
    REQUIRE(Plain::gemm(which < 2 ? moved(left, which == 0 ? each + 1 : far) : left,
                        (which == 2 ? moved(right, far) : right).transposed(), written, quietly)
                .message() == "ok");
    if (which == 3) copy(written, result);
    CHECK(difference(d, tabulated(2 * size, size, [&](auto i, auto j) {
                       return sum_over(0, size, [&](auto l) { return a.at(i, l) * b.at(i / size * size + j, l); });
                     })) == "");
  }
}

TEST_CASE("a batch may have no matrices, or more than 65535") {
  const auto none = tg::batched(tg::row_major<bf16>(nullptr, 128, 128), 0);
  CHECK(Plain::gemm(none, none.transposed(), tg::batched(tg::row_major<float>(nullptr, 128, 128), 0), quietly).ok());
  CHECK(cudaGetLastError() == cudaSuccess);
  if (emulated) {
    MESSAGE("SKIPPED: 70,000 matrices take too long to emulate");
    return;
  }
  constexpr std::int64_t count = 70000;
  Typed<Rows> ones(16 * count, 8);
  Typed<Floats> d(16 * count, 16);
  ones.fill([](auto...) { return 1; });
  const auto a = tg::batched((*ones).slice(0, 0, 16, 8), count);
  REQUIRE(Plain::gemm(a, a.transposed(), tg::batched((*d).slice(0, 0, 16, 16), count), quietly).ok());
  CHECK(difference(d, Reference(256 * count, 8)) == "");
}

TEST_CASE("bad batches are refused") {
  const Stack<Rows> a(3, 16, 32, false), b(3, 24, 32, false);
  Stack<Floats> d(3, 16, 24, true);
  const auto with = [&](std::int64_t count, std::int64_t stride) {
    return Plain::gemm(*a, (*b).transposed(), tg::batched((*d).first, count, stride), quietly).message();
  };
  CHECK(with(2, 24) == "tilegemm: A is a batch of 3 and the call has 2");
  CHECK(with(-1, 24) == "tilegemm: D is a batch of -1; counts go from 0 to 2147479552");
  CHECK(with(3, -24).starts_with("tilegemm: D's matrices are -24 apart; that goes from 0 to"));
  for (const int stride : {0, 23, 25, 72}) CHECK(with(3, stride).ends_with("apart, and overlap each other"));
  // Only the last matrix of each meets the other.
  const auto inside = tg::batched(tg::row_major(reinterpret_cast<bf16*>((*d)[2].data) - 2 * 4096, 1, 32), 3, 4096);
  CHECK(Plain::gemm(inside, (*b).transposed(), tg::batched((*d).first.slice(0, 0, 1, 24), 3, 24), quietly).code() ==
        tg::Code::overlap);
  d.all.download();
  CHECK(d.all.untouched());
}
