// Groups of rows and of K, gathers and scatters.
#include "support/groups.hpp"

namespace {

using tg::ColMajor;
using tg::Config;
using tg::RowMajor;
using tg::Stages;
using tg::Tile;
using Rows = RowMajor<bf16>;
using Floats = RowMajor<float>;

template <class Left, class Right, class Output, class... Kernel>
struct With : Way<Output, Kernel...> {
  using A = Left;
  using B = Right;
};

using Plain = With<Rows, ColMajor<bf16>, Rows>;
using Gradient = With<ColMajor<bf16>, Rows, Floats>;
using Clustered =
    With<ColMajor<__half>, RowMajor<__half>, ColMajor<float>, Config<Tile<128, 64, 32>, tg::Cluster<2, 2>, Stages<2>>>;
using Swapped =
    With<Rows, ColMajor<bf16>, Floats, Config<Tile<64, 40, 64>, tg::Swap, tg::CpAsync, tg::NoProducer, Stages<2>>>;
using Cropped = With<Rows, ColMajor<bf16>, Rows,
                     Config<Tile<64, 96, 32>, tg::Swap, tg::MinWidth<32>, tg::Cluster<2, 2>, Stages<2>>>;
using Split = With<Rows, ColMajor<bf16>, Floats, Config<Tile<128, 16, 16>, tg::SplitK<3>, Stages<4>>>;
using Parts = With<Rows, ColMajor<bf16>, Floats, Config<Tile<64, 16, 16>, tg::Swap, tg::SplitK<1, 3>, Stages<3>>>;
using Alternating =
    With<Rows, ColMajor<bf16>, Rows, Config<Tile<64, 64, 32>, tg::PingPong, tg::Cluster<2, 1>, Stages<2>>>;
using Fp8 = With<RowMajor<e4m3>, ColMajor<e4m3>, Floats>;

struct Difference {
  __device__ float operator()(float gate, float up) const { return gate - 2 * up; }
};

}  // namespace

TEST_CASE_TEMPLATE("each group of rows meets its own B, whatever the ends are", W, Plain, Clustered, Swapped, Cropped,
                   Split, Parts, Alternating) {
  for (const Case& with : cases()) {
    INFO(with.ends.size(), " groups in ", with.total);
    std::mt19937 engine(1);
    const Ints ends(with.ends);
    const Typed<typename W::A> a(with.total, with.other, engine);
    const Experts<typename W::B> b(std::ssize(with.ends), with.other, with.n, engine);
    Typed<typename W::D> d(with.total, with.n);
    REQUIRE(W::gemm(tg::group_rows(*a, ends.data()), *b, *d, quietly).message() == "ok");
    CHECK(difference(d, by_groups(with, [&](auto group, auto i, auto j, auto k) {
                       return a.at(i, k) * b.of(group, k, j);
                     })) == "");
  }
}

TEST_CASE_TEMPLATE("masked rows are computed up to each count, and the rest may hold NaN", W, Plain, Clustered, Swapped,
                   Cropped, Split, Parts, Alternating) {
  struct Masks {
    std::vector<int> counts;
    int capacity, expected;
  };
  std::vector<int> sparse(70);
  sparse[3] = 2, sparse[40] = 3, sparse[69] = 1;
  for (const Masks& with : {Masks{{1, 0, 135, 70}, 135, 60}, {sparse, 3, 1}, {{INT_MIN, INT_MAX, 4}, 10, 1000}}) {
    const std::int64_t groups = std::ssize(with.counts), m = groups * with.capacity, n = 72, k = 40;
    INFO(groups, " groups of ", with.capacity);
    const auto counts_row = [&](auto i) { return i % with.capacity < with.counts[i / with.capacity]; };
    std::mt19937 engine(1);
    const Ints counts(with.counts);
    Typed<typename W::A> a(m, k);
    a.fill([&](auto i, auto) { return counts_row(i) ? static_cast<int>(engine() % 5) - 2.0 : NAN; });
    const Experts<typename W::B> b(groups, k, n, engine);
    Typed<typename W::D> d(m, n);
    d.fill([](auto...) { return 99; });
    REQUIRE(W::gemm(tg::masked_rows(*a, counts.data(), with.expected), *b, *d, quietly).message() == "ok");
    CHECK(difference(d, tabulated(m, n, [&](auto i, auto j) {
                       const auto term = [&](auto step) { return a.at(i, step) * b.of(i / with.capacity, step, j); };
                       return counts_row(i) ? sum_over(0, k, term) : 99;
                     })) == "");
  }
}

TEST_CASE("masked rows with block scales, which may hold NaN too") {
  constexpr int groups = 3, capacity = 20, m = groups * capacity, n = 130, k = 200;
  const std::vector<int> sizes{7, 0, 20};
  const auto counts_row = [&](auto i) { return i % capacity < sizes[i / capacity]; };
  std::mt19937 engine(1);
  const Ints counts(sizes);
  const Typed<Fp8::A> a(m, k, engine);
  const Experts<Fp8::B> b(groups, k, n, engine);
  Typed<Floats> a_scales(m, 2), d(m, n);
  a_scales.fill([&](auto i, auto j) { return counts_row(i) ? 1.0 + j : NAN; });
  const Experts<Floats> b_scales(groups, 2, 2, engine);
  d.fill([](auto...) { return 99; });
  const auto with = [&](std::int64_t rows, int expected) {
    const auto masked = tg::masked_rows((*a).slice(0, 0, rows, k), counts.data(), expected);
    return Fp8::gemm(tg::block_scaled<1, 128>(masked, (*a_scales).slice(0, 0, rows, 2)),
                     tg::block_scaled<128, 128>(*b, *b_scales), (*d).slice(0, 0, rows, n), quietly)
        .message();
  };
  CHECK(with(m - 1, 5) == "tilegemm: A has 59 masked rows, which cannot be divided equally among B's 3 matrices");
  CHECK(with(m, 0) == "tilegemm: the expected count is 0 and must be at least 1");
  REQUIRE(with(m, 5) == "ok");
  CHECK(difference(d, tabulated(m, n, [&](auto i, auto j) {
                     const auto term = [&](auto step) {
                       return a.at(i, step) * a_scales.at(i, step / 128) * b.of(i / capacity, step, j) *
                              b_scales.of(i / capacity, step / 128, j / 128);
                     };
                     return counts_row(i) ? sum_over(0, k, term) : 99;
                   })) == "");
}

TEST_CASE("the kernel for masked rows suits the expected count, and not the capacity") {
  const Ints counts({1, 1, 1, 1});
  const Typed<Rows> a(4096, 256), d(4096, 2048);
  const Experts<Plain::B> b(4, 256, 2048);
  const auto chosen_for = [&](const auto& rows, Rows result) {
    tg::Plan plan;
    tg::make_plan(plan, rows, *b, result, quietly).check();
    return plan.description();
  };
  const std::string for_few = chosen_for(tg::masked_rows(*a, counts.data(), 4), *d);
  CHECK(for_few.find("swapped") != std::string::npos);
  CHECK(for_few != chosen_for(tg::masked_rows(*a, counts.data(), 1024), *d));
}

TEST_CASE_TEMPLATE("each group of K has its own D, and an empty one zeros", W, Gradient, Swapped, Split, Parts) {
  for (const Case& with : cases()) {
    INFO(with.ends.size(), " groups in ", with.total);
    std::mt19937 engine(1);
    const Ints ends(with.ends);
    const Typed<typename W::A> a(with.other, with.total, engine);
    const Typed<typename W::B> b(with.total, with.n, engine);
    Experts<typename W::D> d(std::ssize(with.ends), with.other, with.n);
    REQUIRE(W::gemm(tg::group_cols(*a, ends.data()), *b, *d, quietly).message() == "ok");
    CHECK(d.difference_from(over_its_depth(with, [&](auto i, auto j, auto k) { return a.at(i, k) * b.at(k, j); })) ==
          "");
  }
}

TEST_CASE_TEMPLATE("a NaN in one group of K stays out of its neighbours", W, Gradient, Swapped) {
  const Ints ends({13, 14, 90});
  Typed<typename W::A> a(8, 90);
  Typed<typename W::B> b(90, 8);
  a.fill([](auto, auto k) { return k == 13 ? NAN : 1; });
  b.fill([](auto k, auto) { return k == 13 ? NAN : 1; });
  Experts<Floats> d(3, 8, 8);
  REQUIRE(W::gemm(tg::group_cols(*a, ends.data()), *b, *d, quietly).ok());
  CHECK(d.difference_from([](auto group, auto...) { return group == 0 ? 13 : group == 1 ? NAN : 76; }) == "");
}

TEST_CASE("groups of K stay apart over many runs") {
  const Case with{ends_of({128, 128, 256, 256, 128, 256, 256, 256}), 1664, emulated ? 8 : 2048, emulated ? 8 : 768};
  const Ints ends(with.ends);
  Typed<Gradient::A> a(with.other, with.total);
  Typed<Gradient::B> b(with.total, with.n);
  a.fill([&](auto, auto k) { return group_of(with.ends, k) + 1; });
  b.fill([](auto...) { return 1; });
  Experts<Floats> d(8, with.other, with.n);
  for (int run = 0; run < (emulated ? 1 : 200); ++run)
    Gradient::gemm(tg::group_cols(*a, ends.data()), *b, *d, quietly).check();
  CHECK(d.difference_from([&](auto group, auto...) {
    return (group + 1) * (with.ends[group] - (group == 0 ? 0 : with.ends[group - 1]));
  }) == "");
}

TEST_CASE("block scales follow their groups, of gathered rows and of K") {
  for (Case with : cases()) {
    INFO(with.ends.size(), " groups in ", with.total);
    std::mt19937 engine(1);
    const Ints ends(with.ends);
    const std::int64_t count = std::ssize(with.ends);
    {
      const Typed<Fp8::A> a(with.other, with.total, engine);
      const Typed<Fp8::B> b(with.total, with.n, engine);
      const Scales<Floats> a_scales(with.other, blocks_in(with.total), engine),
          b_scales(blocks_in(with.total), with.n, engine);
      Experts<Floats> d(count, with.other, with.n);
      REQUIRE(Fp8::gemm(tg::group_cols(tg::block_scaled<1, 128>(*a, *a_scales), ends.data()),
                        tg::block_scaled<128, 1>(*b, *b_scales), *d, quietly)
                  .message() == "ok");
      CHECK(d.difference_from(over_its_depth(with, [&](auto i, auto j, auto k) {
        return a.at(i, k) * a_scales.at(i, k / 128) * b.at(k, j) * b_scales.at(k / 128, j);
      })) == "");
    }
    with.other += 128;
    Ints tokens{Ends(with.total)};
    tokens.fill([&](auto...) { return engine() % 33; });
    const Typed<Fp8::A> a(33, with.other, engine);
    const Experts<Fp8::B> b(count, with.other, with.n, engine);
    const Scales<Floats> a_scales(33, blocks_in(with.other), engine);
    Experts<ColMajor<float>> b_scales(count, blocks_in(with.other), blocks_in(with.n));
    b_scales.fill([&](auto...) { return 1 << engine() % 3; });
    Typed<Floats> d(with.total, with.n);
    REQUIRE(
        tg::gemm(tg::group_rows(tg::block_scaled<1, 128>(tg::indexed_rows(*a, tokens.data(), with.total), *a_scales),
                                ends.data()),
                 tg::block_scaled<128, 128>(*b, *b_scales), *d, quietly)
            .message() == "ok");
    CHECK(difference(d, by_groups(with, [&](auto group, auto i, auto j, auto k) {
                       const auto token = static_cast<std::int64_t>(tokens.at(0, i));
                       return a.at(token, k) * a_scales.at(token, k / 128) * b.of(group, k, j) *
                              b_scales.of(group, k / 128, j / 128);
                     })) == "");
  }
}

TEST_CASE("gated experts, each with its own bias") {
  for (const Case& with : cases()) {
    std::mt19937 engine(1);
    const Ints ends(with.ends);
    const std::int64_t count = std::ssize(with.ends);
    const Typed<Rows> a(with.total, with.other, engine);
    const Experts<ColMajor<bf16>> gate(count, with.other, with.n, engine), up(count, with.other, with.n, engine);
    const Typed<Floats> biases(count, with.n, engine);
    Typed<Floats> d(with.total, with.n);
    REQUIRE(tg::gemm<Config<Tile<128, 64, 32>, Stages<2>>>(
                tg::group_rows(*a, ends.data()), tg::gated(*gate, *up), *d,
                tg::map(Difference{}) | tg::bias(biases.data(), (*biases).ld), quietly)
                .message() == "ok");
    CHECK(difference(d, by_groups(with, [&](auto group, auto i, auto j, auto k) {
                       return a.at(i, k) * (gate.of(group, k, j) - 2 * up.of(group, k, j)) +
                              (k == 0 ? biases.at(group, j) : 0);
                     })) == "");
  }
}

TEST_CASE_TEMPLATE("rows are gathered and scattered, and an index outside its view touches nothing", W, Plain,
                   Clustered, Swapped) {
  for (const Problem& problem : fused_problems()) {
    const std::int64_t m = problem.m, n = problem.n, k = problem.k, tokens = m / 2 + 1, slots = m + 3;
    INFO(m, " x ", n, " x ", k);
    std::mt19937 engine(1);
    Ends from(m), to(slots);
    for (int& token : from) token = static_cast<int>(engine() % tokens);
    std::iota(to.begin(), to.end(), 0);
    std::shuffle(to.begin(), to.end(), engine);
    to.resize(m);
    from[1] = -1, from[2] = static_cast<int>(tokens), from[3] = INT_MAX;
    to[4] = -1, to[5] = static_cast<int>(slots), to[6] = INT_MIN;
    const Ints gather(from), scatter(to);
    const Typed<typename W::A> a(tokens, k, engine, problem.a);
    const Typed<typename W::B> b(k, n, engine);
    Typed<typename W::D> d(slots, n, problem.d);
    REQUIRE(W::gemm(tg::indexed_rows(*a, gather.data(), m), *b, tg::indexed_rows(*d, scatter.data(), m), quietly)
                .message() == "ok");
    const Reference of_tokens = product_of(a, b);
    Reference expected(slots * n, NAN);
    for (std::int64_t i = 0; i < m; ++i)
      for (std::int64_t j = 0; j < n && (i < 4 || i > 6); ++j)
        expected[to[i] * n + j] = i >= 1 && i <= 3 ? 0 : of_tokens[from[i] * n + j];
    CHECK(difference(d, expected) == "");
  }
}

TEST_CASE("bad groups and indices are refused") {
  const Typed<Rows> a(16, 32);
  const Experts<ColMajor<bf16>> b(2, 32, 24);
  Typed<Rows> d(16, 24);
  const Ends on_host{8, 16};
  const auto grouped = [&](const int* ends) {
    return Plain::gemm(tg::group_rows(*a, ends), *b, *d, quietly).message();
  };
  CHECK(grouped(nullptr) == "tilegemm: the list of ends is 1 x 2 but its pointer is null");
  CHECK(grouped(on_host.data()).starts_with("tilegemm: the list of ends points to ordinary host memory"));
  CHECK(grouped(reinterpret_cast<int*>(d.data())).starts_with("tilegemm: D overlaps the list of ends"));
  CHECK(Plain::gemm(tg::group_rows(*a, nullptr), tg::batched((*b).first, 0), *d, quietly).ok());
  const Ints index{Ends(16)};
  const auto indexed = [&](const int* gather, std::int64_t count) {
    return Plain::gemm(tg::indexed_rows(*a, gather, count), (*b).first, tg::indexed_rows(*d, index.data(), 16), quietly)
        .message();
  };
  CHECK(indexed(nullptr, 16) == "tilegemm: A's index is 1 x 16 but its pointer is null");
  CHECK(indexed(index.data(), 15).starts_with("tilegemm: A is 15 x 32, B is 32 x 24 and D is 16 x 24"));
  d.download();
  CHECK(d.untouched());
}

#ifndef TILEGEMM_EMULATE

namespace {

// Lets the next kernel start at once, and only a millisecond later writes what that one will read.
template <class T>
__global__ void late_copy(T* to, const T* from, int count) {
#if __CUDA_ARCH__ >= 900
  cudaTriggerProgrammaticLaunchCompletion();
#endif
  for (int i = 0; i < 100; ++i) __nanosleep(10000);
  for (int i = 0; i < count; ++i) to[i] = from[i];
}

}  // namespace

TEST_CASE("a dependent launch reads no scale and no index early") {
  std::mt19937 engine(1);
  const Typed<Fp8::A> a(64, 128, engine);
  const Typed<Fp8::B> b(128, 64, engine);
  for (const bool index_is_late : {false, true}) {
    Ends reversed(64);
    std::iota(reversed.rbegin(), reversed.rend(), 0);
    const Ints index(reversed), late_index{Ends(64)};
    const Scales<Floats> scales(1, 64, engine);
    const Typed<Floats> late_scales(1, 64);
    Typed<Floats> d(64, 64);
    const auto multiply = [&](const int* rows, const float* factors) {
      tg::gemm<Config<Tile<64, 64, 128>>>(
          tg::block_scaled<1, 128>(tg::indexed_rows(*a, rows, 64), tg::col_major(factors, 64, 1)),
          tg::block_scaled<128, 1>(*b, tg::row_major(factors, 1, 64)), *d, quietly)
          .check();
    };
    // Loading the kernel would wait for the writer.
    multiply(late_index.data(), late_scales.data());
    if (index_is_late) late_copy<<<1, 1>>>(late_index.data(), index.data(), 64);
    else late_copy<<<1, 1>>>(late_scales.data(), scales.data(), 64);
    multiply(index_is_late ? late_index.data() : index.data(), index_is_late ? scales.data() : late_scales.data());
    const Reference plain = product_of(a, b);
    CHECK(difference(d, tabulated(64, 64, [&](auto i, auto j) {
                       return plain[(63 - i) * 64 + j] * scales.at(0, 63 - i) * scales.at(0, j);
                     })) == "");
  }
}

TEST_CASE("a graph replays with the new ends that the kernel before it writes late") {
  std::mt19937 engine(1);
  Case with{{100, 200, 300, 400}, 400, 264, 72};
  const Ints ends(with.ends);
  Ints next(with.ends);
  const Typed<Rows> a(with.total, with.other, engine);
  const Experts<ColMajor<bf16>> b(4, with.other, with.n, engine);
  Typed<Rows> d(with.total, with.n);
  tg::Options options = quietly;
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t replay = nullptr;
  must(cudaStreamCreate(&options.stream));
  must(cudaStreamBeginCapture(options.stream, cudaStreamCaptureModeGlobal));
  late_copy<<<1, 1, 0, options.stream>>>(ends.data(), next.data(), 4);
  CHECK(Plain::gemm(tg::group_rows(*a, ends.data()), *b, *d, options).message() == "ok");
  must(cudaStreamEndCapture(options.stream, &graph));
  must(cudaGraphInstantiate(&replay, graph));
  for (const Ends& values : {Ends{0, 0, 399, 400}, Ends{400, 400, 400, 400}, Ends{1, 130, 131, 400}}) {
    with.ends = values;
    next.fill([&](auto, auto i) { return values[i]; });
    must(cudaGraphLaunch(replay, options.stream));
    CHECK(difference(d, by_groups(with, [&](auto group, auto i, auto j, auto k) {
                       return a.at(i, k) * b.of(group, k, j);
                     })) == "");
  }
  must(cudaGraphExecDestroy(replay));
  must(cudaGraphDestroy(graph));
  must(cudaStreamDestroy(options.stream));
}

#endif
