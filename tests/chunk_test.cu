// Chunked rows: the order of the chunks, their flags and their counters. gpu/overlap_test.cu delivers them late.
#include <algorithm>

#include "support/chunks.hpp"

namespace {

// Numbers the elements of column 0 as they are finished, and notes any element whose chunk was reported before it.
struct Witness {
  const unsigned* completed;
  unsigned launches;
  int rows;
  int *came_late, *finished, *turns;

  __device__ float operator()(tg::Coord at, float x) const {
    if (at.col == 0) atomicMin(turns + at.row / rows, atomicAdd(finished, 1));
    if (*static_cast<const volatile unsigned*>(completed + at.row / rows) != launches) *came_late = 1;
    return x;
  }
};

struct Arrays {
  std::vector<unsigned> zeros, ones = std::vector<unsigned>(zeros.size(), 1);
  OnDevice<unsigned> ready{ones}, completed{zeros}, tile_counts{zeros};

  explicit Arrays(std::size_t count) : zeros(count) {}

  tg::Chunks chunks(std::int64_t rows, int first = 0) const {
    return {rows, first, ready.data(), completed.data(), tile_counts.data()};
  }
  void deliver_all() const { must(cudaMemcpy(ready.data(), ones.data(), 4 * ones.size(), cudaMemcpyHostToDevice)); }
};

}  // namespace

TEST_CASE_TEMPLATE("each launch clears each flag and raises each counter once, from the first chunk on", Kernel,
                   CHUNKED_KERNELS) {
  std::mt19937 engine(1);
  const int sizes[][4]{{300, 70, 72, 128}, {40, 150, 400, 256}, {2900, 1100, 1400, 768}};
  for (const auto& [m, n, k, rows] : std::span(sizes).first(emulated ? 2 : 3)) {
    const Typed<tg::RowMajor<bf16>> a(m, k, engine);
    const Typed<tg::ColMajor<bf16>> b(k, n, engine);
    const int count = tg::ceil_div(m, rows);
    const Arrays arrays(count);
    for (unsigned launch = 0; launch < 2; ++launch) {
      Typed<typename Kernel::D> d(m, n);
      const OnDevice<int> notes({0, 0}), turns(std::vector<int>(count, INT_MAX));
      const int first = launch == 0 ? count - 1 : count / 2;
      const Witness witness{arrays.completed.data(), launch, rows, notes.data(), notes.data() + 1, turns.data()};
      arrays.deliver_all();
      // One cluster alone takes the tiles in their order.
      const tg::Options options{.on_portable = tg::OnPortable::allow, .max_sms = launch == 0 ? 1 : 0};
      REQUIRE(
          Kernel::gemm(tg::chunked_rows(*a, arrays.chunks(rows, first)), *b, *d, tg::map(witness), options).message() ==
          "ok");
      CHECK(difference(d, product_of(a, b)) == "");
      CHECK(notes.download()[0] == 0);
      std::vector<int> starts = turns.download();
      std::rotate(starts.begin(), starts.begin() + first, starts.end());
      if (launch == 0) CHECK(std::is_sorted(starts.begin(), starts.end()));
      CHECK(arrays.completed.download() == std::vector<unsigned>(count, launch + 1));
      CHECK(arrays.ready.download() == arrays.zeros);
      CHECK(arrays.tile_counts.download() == arrays.zeros);
    }
  }
}

TEST_CASE("flags and counters may each be left out, and tuning touches neither") {
  constexpr int m = 200, n = 24, k = 40;
  std::mt19937 engine(1);
  const Typed<tg::RowMajor<bf16>> a(m, k, engine);
  const Typed<tg::ColMajor<bf16>> b(k, n, engine);
  const Arrays arrays(2);
  const auto run = [&](const tg::Chunks& chunks) {
    Typed<tg::RowMajor<bf16>> d(m, n);
    tg::Plan plan;
    const auto chunked = tg::chunked_rows(*a, chunks);
    REQUIRE(tg::make_plan(plan, chunked, *b, *d, quietly).message() == "ok");
    REQUIRE(plan.tune(chunked, *b, *d, quietly).message() == "ok");
    REQUIRE(plan.gemm(chunked, *b, *d, quietly).message() == "ok");
    CHECK(difference(d, product_of(a, b)) == "");
  };
  run({.rows = 128, .first = 1});
  run({.rows = 128, .completed = arrays.completed.data(), .tile_counts = arrays.tile_counts.data()});
  CHECK(arrays.ready.download() == arrays.ones);
  run({.rows = 128, .ready = arrays.ready.data(), .tile_counts = arrays.tile_counts.data()});
  CHECK(arrays.ready.download() == arrays.zeros);
  CHECK(arrays.completed.download() == arrays.ones);
}

TEST_CASE("chunks that cannot be kept to are refused, and nothing is touched") {
  constexpr int m = 300, n = 24, k = 40;
  const Typed<tg::RowMajor<bf16>> a(m, k), unaligned(m, k, {.offset = 1}), no_depth(m, 0);
  const Typed<tg::ColMajor<bf16>> b(k, n), no_weights(0, n);
  Typed<tg::RowMajor<bf16>> d(m, n);
  const Arrays arrays(3);
  const auto refusal = [&](const auto& left, const auto& right, const tg::Chunks& chunks) {
    return tg::gemm(tg::chunked_rows(*left, chunks), *right, *d, quietly).message();
  };
  using doctest::Contains;
  CHECK(refusal(a, b, arrays.chunks(0)).c_str() == Contains("a chunk has 0 rows"));
  CHECK(refusal(a, b, arrays.chunks(192)).c_str() == Contains("a multiple of 128"));
  CHECK(refusal(a, b, arrays.chunks(128, 3)).c_str() == Contains("the first chunk is 3, but there are 3"));
  CHECK(refusal(a, b, arrays.chunks(128, -1)).c_str() == Contains("the first chunk is -1"));
  CHECK(refusal(a, b, {.rows = 128, .ready = arrays.ready.data()}).c_str() == Contains("need tile_counts"));
  CHECK(refusal(a, b, {128, 0, arrays.ready.data(), nullptr, arrays.ready.data()}).c_str() ==
        Contains("ready overlaps tile_counts"));
  CHECK(refusal(unaligned, b, arrays.chunks(128)).c_str() == Contains("cannot be copied first"));
  CHECK(refusal(no_depth, no_weights, arrays.chunks(128)).c_str() == Contains("K is 0"));
  CHECK(tg::gemm<tg::Config<tg::Tile<192, 16, 64>>>(tg::chunked_rows(*a, arrays.chunks(128)), *b, *d, quietly)
            .message()
            .c_str() == Contains("do not divide a chunk's rows"));
  d.download();
  CHECK(d.untouched());
  CHECK(arrays.ready.download() == arrays.ones);
  CHECK(arrays.completed.download() == arrays.zeros);
}

#ifdef TILEGEMM_EMULATE
TEST_CASE_TEMPLATE("the emulator reports a chunk that never comes", Kernel, Chosen, Alone) {
  constexpr int m = 300, n = 16, k = 40;
  const Typed<tg::RowMajor<bf16>> a(m, k);
  const Typed<tg::ColMajor<bf16>> b(k, n);
  const Typed<typename Kernel::D> d(m, n);
  const Arrays arrays(3);
  arrays.ready.data()[1] = 0;
  const tg::Status status = Kernel::gemm(tg::chunked_rows(*a, arrays.chunks(128, 2)), *b, *d, quietly);
  CHECK(status.message().c_str() == doctest::Contains("waits for a flag that is 0"));
  CHECK(arrays.completed.data()[1] == 0);
}
#endif
