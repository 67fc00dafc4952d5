// A call that is described by values does what the typed call does.
#include <thread>

#include <tilegemm/jit.hpp>

#include "../support/groups.hpp"
#include "../support/quantized.hpp"

namespace jit = tg::jit;

namespace {

using tg::ColMajor;
using tg::RowMajor;
using Rows = RowMajor<bf16>;
using Cols = ColMajor<bf16>;
using Floats = RowMajor<float>;

// Each kernel takes seconds to compile, so the emulator has one large problem with ragged edges, and one short one.
std::vector<Problem> problems() {
  std::vector<Problem> all{{140, 128, 136}, {9, 128, 1152}};
  if (!emulated) all.push_back({1300, 1792, 256});
  return all;
}

// Runs both calls, each on a D of its own. Their sums are exact, so the bytes must agree whichever kernels they choose.
template <class D, class Compiled, class Described>
void check_alike(std::int64_t rows, std::int64_t cols, const Compiled& compiled, const Described& described,
                 Placement placement = {}) {
  Typed<D> expected(rows, cols, placement), found(rows, cols, placement);
  REQUIRE(compiled(*expected).message() == "ok");
  REQUIRE(jit::gemm(described(*found)).message() == "ok");
  expected.download();
  found.download();
  CHECK(!expected.untouched());
  CHECK((found.bytes() == expected.bytes()));
}

template <class V>
jit::Matrix batch_of(const tg::Batch<V>& batch) {
  return jit::batched(batch.first, batch.count, batch.stride);
}

#define WITH_SOURCE(name, ...) \
  struct name __VA_ARGS__;     \
  const jit::Definition name##_source{#name, "struct " #name #__VA_ARGS__ ";"}

WITH_SOURCE(Blend, {
  __device__ float operator()(tg::Coord at, float x, float factor, float of_row, float of_col, float term) const {
    return factor * x + of_row - of_col * term + static_cast<float>(at.row % 3 - at.col % 5);
}  // namespace
});

WITH_SOURCE(Positives, {
  float count = 0;
  __device__ void add(float x) { count += x > 0 ? 1 : 0; }
  __device__ void merge(const Positives& other) { count += other.count; }
  __device__ float result() const { return count; }
});

const jit::Definition dot{"Dot", R"(struct Dot {
  float sum = 0;
  void add(float x, float y) { sum += x * y; }
  void merge(const Dot& other) { sum += other.sum; }
  float result() const { return sum; }
};)"};

WITH_SOURCE(Centre, { __device__ float operator()(float x, float sum, float term) const { return x - sum + term;
}
});

WITH_SOURCE(Cross, {
  __device__ tg::Values<2> operator()(float x, float y, float first, float second) const { return {y + first, x - second};
}
});

[[maybe_unused]] const bool added = [] {
  // The emulator's suite has no time to compile whole catalogues.
  if (emulated) return false;
  const auto gemm = [](const tg::AnyView& a, const tg::AnyView& b, const tg::AnyView& d, const tg::Options& options) {
    return jit::gemm({a, b, d}, options);
  };
  constexpr auto rows = tg::Order::row_major, cols = tg::Order::col_major;
  subjects().push_back(
      {"compiled at run time", tg::Type::f16, tg::Type::f16, tg::Type::f32, rows, rows, cols, 0, 0, 0, 0, 0, 0, gemm});
  return true;
}();

}  // namespace

TEST_CASE("under the same choice, the bits are those of the compiled call") {
  std::mt19937 engine(1);
  Typed<Rows> a(70, 1100, packed), expected(70, 136), found(70, 136);
  Typed<Cols> b(1100, 136);
  a.fill_normal(engine), b.fill_normal(engine);
  const Line<float> bias(1, 136, engine);
  const auto steps = tg::scale(0.03F) | tg::bias(bias.data()) | tg::gelu;
  const jit::Call call{*a, *b, *found, jit::scale(0.03F) | jit::bias(bias.data()) | jit::gelu()};
  tg::Plan typed;
  jit::Plan plan;
  tg::make_plan(typed, *a, *b, *expected, steps, quietly).check();
  jit::make_plan(plan, call).check();
  const std::string description = "tile 64x16x128 swapped, cluster 1x1, split K 1x3";
  REQUIRE(typed.pin(description).message() == "ok");
  REQUIRE(plan.pin(description).message() == "ok");
  CHECK(plan.description() == description);
  CHECK(plan.workspace_bytes() == typed.workspace_bytes());
  std::size_t most = 0;
  jit::workspace_bytes(most, call).check();
  CHECK(most == tg::workspace_bytes(*a, *b, *expected, steps));

  REQUIRE(typed.gemm(*a, *b, *expected, steps, quietly).message() == "ok");
  REQUIRE(plan.gemm(call).message() == "ok");
  expected.download(), found.download();
  CHECK(!found.untouched());
  CHECK((found.bytes() == expected.bytes()));
  CHECK(plan.gemm({*a, *b, Rows{found.data(), 69, 136, 136}, call.epilogue}).code() == tg::Code::invalid_shape);
}

TEST_CASE("a function of the user's takes every kind of input, beside a column-major D") {
  for (const Problem& problem : problems()) {
    const auto [m, n, k] = std::tuple{problem.m, problem.n, problem.k};
    std::mt19937 engine(1);
    const Typed<ColMajor<__half>> a(m, k, engine), b(k, n, engine, {1, 0, false});
    const Typed<Rows> terms(m, n, engine);
    const Typed<Floats> c(m, n, engine);
    const Line<int> of_rows(1, m, engine);
    const Line<__half> of_cols(1, n, engine);
    const Line<float> factor(1, 1, engine);
    check_alike<ColMajor<float>>(
        m, n,
        [&](auto d) {
          return tg::gemm(*a, *b, d,
                          tg::map(Blend{}, tg::on_device(factor.data()), tg::per_row(of_rows.data()),
                                  tg::per_col(of_cols.data()), *terms) |
                              tg::add(2, *c) | tg::clamp(-90, 90),
                          quietly);
        },
        [&](auto d) -> jit::Call {
          return {*a, *b, d,
                  jit::map(Blend_source, {tg::on_device(factor.data()), jit::per_row(of_rows.data()),
                                          jit::per_col(of_cols.data()), *terms}) |
                      jit::add(2, *c) | jit::clamp(-90, 90)};
        });
  }
}

TEST_CASE("a batch with a shared B adds a batch, or with a beta of zero does not read it") {
  std::mt19937 engine(1);
  const Experts<Rows> a(3, 130, 72, engine), c(3, 130, 136, engine);
  const Typed<Cols> b(72, 136, engine);
  for (const float beta : {1.0F, 0.0F}) {
    tg::Batch<Rows> terms = *c;
    if (beta == 0) terms.first.data = nullptr;
    check_alike<Rows>(
        390, 136,
        [&](auto d) {
          return tg::gemm(*a, *b, tg::batched(d.slice(0, 0, 130, 136), 3), tg::add(beta, terms), quietly);
        },
        [&](auto d) -> jit::Call {
          return {batch_of(*a), *b, jit::batched(d.slice(0, 0, 130, 136), 3), jit::add(beta, batch_of(terms))};
        });
  }
}

TEST_CASE("gated experts gather and scatter their rows, with reductions") {
  constexpr int m = 150, n = 72, k = 64;
  std::mt19937 engine(1);
  const Typed<Rows> a(m, k, engine);
  const Experts<Cols> gate(3, k, n, engine), up(3, k, n, engine);
  std::vector<std::int64_t> backwards(m);
  std::iota(backwards.rbegin(), backwards.rend(), 0);
  const Longs index(backwards);
  const Ints ends({5, 5, m});
  Line<float> most(1, m), positives(3, n, packed), found_most(1, m), found_positives(3, n, packed);
  check_alike<Floats>(
      m, n,
      [&](auto d) {
        return tg::gemm(
            tg::group_rows(tg::indexed_rows(*a, index.data(), m), ends.data()), tg::gated(*gate, *up),
            tg::indexed_rows(d, index.data(), m),
            tg::swiglu | tg::reduce_rows<tg::Max>(most.data()) | tg::reduce_cols<Positives>(positives.data()), quietly);
      },
      [&](auto d) -> jit::Call {
        return {jit::group_rows(jit::indexed_rows(*a, index.data(), m), ends.data()),
                jit::gated(batch_of(*gate), batch_of(*up)), jit::indexed_rows(d, index.data(), m),
                jit::swiglu() | jit::reduce_rows({"Max"}, found_most.data()) |
                    jit::reduce_cols(Positives_source, found_positives.data())};
      });
  for (Matrix* each : std::initializer_list<Matrix*>{&most, &positives, &found_most, &found_positives})
    each->download();
  CHECK((found_most.bytes() == most.bytes()));
  CHECK((found_positives.bytes() == positives.bytes()));
}

TEST_CASE("several outputs have types and orders of their own") {
  for (const Problem& problem : problems()) {
    const auto [m, n, k] = std::tuple{problem.m, problem.n, problem.k};
    std::mt19937 engine(1);
    const Typed<Rows> a(m, k, engine);
    const Typed<Cols> gate(k, n, engine), up(k, n, engine);
    Typed<Rows> second(m, n), found_second(m, n);
    check_alike<ColMajor<float>>(
        m, n,
        [&](auto d) {
          return tg::gemm(*a, tg::gated(*gate, *up), tg::outputs(d, *second), tg::map(Cross{}, 1.0F, 2.0F), quietly);
        },
        [&](auto d) -> jit::Call {
          return {*a, jit::gated(*gate, *up), jit::outputs({d, *found_second}), jit::map(Cross_source, {1.0F, 2.0F})};
        });
    second.download(), found_second.download();
    CHECK(!second.untouched());
    CHECK((found_second.bytes() == second.bytes()));
  }
}

TEST_CASE("a call with no output gives its reduction, and one with five is refused") {
  std::mt19937 engine(1);
  const Typed<Rows> a(140, 64, engine);
  const Typed<Cols> b(64, 136, engine);
  Line<float> most(1, 140), found(1, 140);
  tg::gemm(*a, *b, tg::no_output, tg::reduce_rows<tg::Max>(most.data()), quietly).check();
  jit::gemm({*a, *b, jit::outputs({}), jit::reduce_rows({"Max"}, found.data())}).check();
  most.download(), found.download();
  CHECK(!most.untouched());
  CHECK((found.bytes() == most.bytes()));
  const Typed<Rows> d(140, 136);
  CHECK(jit::gemm({*a, *b, jit::outputs(std::vector<jit::Matrix>(5, *d))}).message() ==
        "tilegemm: a call that is compiled at run time has at most four outputs");
}

TEST_CASE("the matrix that is staged is add()'s, and not that of a reduction before it") {
  constexpr int m = 140, n = 128, k = 64;
  std::mt19937 engine(1);
  const Typed<Rows> a(m, k, engine), other(m, n, engine), c(m, n, engine);
  const Typed<Cols> b(k, n, engine);
  const Line<float> dots(1, m);
  Typed<Floats> d(m, n);
  jit::gemm({*a, *b, *d, jit::reduce_rows(dot, dots.data(), {*other}) | jit::add(*c)}).check();
  CHECK(difference(d, changed(product_of(a, b), n, [&](double x, auto i, auto j) { return x + c.at(i, j); })) == "");

  const auto code_with = [&](jit::Vector results) {
    return jit::gemm({*a, *b, *d, jit::reduce_rows(dot, results, {*other}) | jit::add(*c)}).code();
  };
  CHECK(code_with({dots.data(), m}) == tg::Code::invalid_stride);
  CHECK(code_with(static_cast<const float*>(dots.data())) == tg::Code::invalid_pointer);
}

TEST_CASE("each of two gated batches of quantized weights keeps its own stride") {
  const jit::Matrix one =
      jit::quantized_weights(jit::int4_format(tg::Type::bf16, 128), static_cast<const char*>(nullptr), 128, 64);
  const jit::Matrix spaced = jit::batched(one, 4, 8704), packed_batch = jit::batched(one, 4);
  const auto strides = [](const jit::Matrix& gate, const jit::Matrix& up) {
    using Weights = tg::Gated<tg::Batch<tg::Quantized<tg::Int4Format<bf16, 128>>>>;
    const auto desc = tg::detail::describe(jit::gated(gate, up), tg::detail::facts_of<Weights>());
    return std::pair<int, int>(desc.values.stride, desc.second.stride);
  };
  CHECK((strides(spaced, packed_batch) == std::pair{8704, 4352}));
  CHECK((strides(packed_batch, spaced) == std::pair{4352, 8704}));
}

TEST_CASE("groups of K have a D each") {
  std::mt19937 engine(1);
  const Typed<Cols> a(70, 200, engine);
  const Typed<Rows> b(200, 72, engine);
  const Ints ends({33, 200});
  check_alike<Floats>(
      140, 72,
      [&](auto d) {
        return tg::gemm(tg::group_cols(*a, ends.data()), *b, tg::batched(d.slice(0, 0, 70, 72), 2), quietly);
      },
      [&](auto d) -> jit::Call {
        return {jit::group_cols(*a, ends.data()), *b, jit::batched(d.slice(0, 0, 70, 72), 2)};
      });
}

TEST_CASE("chunked rows are awaited and reported") {
  constexpr int m = 200, n = 40, k = 72;
  std::mt19937 engine(1);
  const Typed<Rows> a(m, k, engine);
  const Typed<Cols> b(k, n, engine);
  Typed<Rows> d(m, n);
  const OnDevice<unsigned> words({1, 1, 5, 6, 0, 0});
  const tg::Chunks chunks{128, 1, words.data(), words.data() + 2, words.data() + 4};
  REQUIRE(jit::gemm({jit::chunked_rows(*a, chunks), *b, *d}).message() == "ok");
  CHECK(difference(d, product_of(a, b)) == "");
  CHECK(words.download() == std::vector<unsigned>{0, 0, 6, 7, 0, 0});
}

TEST_CASE("masked rows of FP8 have block scales") {
  constexpr int m = 128, n = 136, k = 256;
  std::mt19937 engine(1);
  const Typed<RowMajor<e4m3>> a(m, k, engine);
  const Experts<ColMajor<e4m3>> b(2, k, n, engine);
  const Scales<ColMajor<float>> of_a(m, 2, engine);
  const Scales<Floats> of_b(4, 2, engine);
  const Floats first = (*of_b).slice(0, 0, 2, 2);
  const Ints counts({64, 3});
  check_alike<Rows>(
      m, n,
      [&](auto d) {
        return tg::gemm(tg::masked_rows(tg::block_scaled<1, 128>(*a, *of_a), counts.data(), 30),
                        tg::batched(tg::block_scaled<128, 128>((*b).first, first), 2), d, quietly);
      },
      [&](auto d) -> jit::Call {
        return {jit::masked_rows(jit::block_scaled({1, 128}, *a, *of_a), counts.data(), 30),
                jit::batched(jit::block_scaled({128, 128}, (*b).first, first), 2), d};
      });
}

TEST_CASE("quantized experts are widened beside FP8") {
  using Format = tg::Nvfp4Format<bf16>;
  constexpr int m = 20, n = 72, k = 160;
  std::mt19937 engine(1);
  const Typed<RowMajor<e4m3>> a(m, k, engine);
  const auto weights = PlainWeights<Format>(2, k, n, engine).pack();
  const Ints ends({7, m});
  check_alike<Floats>(
      m, n, [&](auto d) { return tg::gemm(tg::group_rows(*a, ends.data()), weights.batch, d, quietly); },
      [&](auto d) -> jit::Call {
        return {jit::group_rows(*a, ends.data()),
                jit::batched(jit::quantized_weights(jit::nvfp4_format(tg::Type::bf16), weights.data(), k, n), 2), d};
      });
}

TEST_CASE("a checkpoint packs to the bytes that the typed call writes, or is refused in its words") {
  using Format = tg::Int4Format<__half, 32>;
  constexpr int k = 160, n = 72;
  std::mt19937 engine(1);
  const Typed<RowMajor<std::int8_t>> codes(2 * n, k, engine);
  const Typed<Floats> scales(2 * n, k / 32, engine);
  tg::IntTensors tensors{.weight = *codes, .weight_scale = *scales, .group_size = 32, .num_bits = 4};
  const jit::Format format = jit::int4_format(tg::Type::f16, 32);
  std::size_t bytes = 0;
  jit::quantized_bytes(bytes, format, k, n).check();
  REQUIRE(bytes == tg::quantized_bytes<Format>(k, n));

  Line<std::uint8_t> expected(2, static_cast<std::int64_t>(bytes), packed),
      found(2, static_cast<std::int64_t>(bytes), packed);
  const auto typed = tg::gated(tg::quantized_weights<Format>(expected.data(), k, n),
                               tg::quantized_weights<Format>(expected.data() + bytes, k, n));
  const jit::Matrix described = jit::gated(jit::quantized_weights(format, found.data(), k, n),
                                           jit::quantized_weights(format, found.data() + bytes, k, n));
  REQUIRE(tg::pack_weights(typed, tensors, tg::GateUp::interleaved, quietly).message() == "ok");
  REQUIRE(jit::pack_weights(described, tensors, tg::GateUp::interleaved).message() == "ok");
  expected.download(), found.download();
  CHECK(!found.untouched());
  CHECK((found.bytes() == expected.bytes()));

  tensors.group_size = 64;
  const tg::Status refused = jit::pack_weights(described, tensors, tg::GateUp::halves);
  CHECK(refused.code() == tg::Code::invalid_shape);
  CHECK(refused.message() == tg::pack_weights(typed, tensors, tg::GateUp::halves).message());
  CHECK(jit::pack_weights(described, tg::Mxfp4Tensors{}, tg::GateUp::halves).message() ==
        "tilegemm: these tensors hold another format than the weights that they are packed into");
}

TEST_CASE("steps see segments, in the GEMM kernel or after it") {
  constexpr int m = 20, n = 128, k = 128;
  std::mt19937 engine(1);
  const Typed<Rows> a(m, k, engine);
  const Typed<Cols> b(k, n, engine);
  const auto weights = PlainWeights<tg::Int4Format<bf16, 128>>(1, k, n, engine).pack();
  const Typed<Floats> table(5, 64, engine);
  const Line<bf16> gains(1, 64, engine);
  std::vector<int> places(m);
  for (int& place : places) place = static_cast<int>(engine() % 5);
  const Ints positions(places);
  const auto steps =
      tg::rms_norm<64>(gains.data(), 1e-6F) | tg::rope<64>(tg::indexed_rows(*table, positions.data(), m));
  const jit::Step described =
      jit::rms_norm(64, gains.data(), 1e-6F) | jit::rope(64, jit::indexed_rows(*table, positions.data(), m));
  check_alike<Rows>(
      m, n, [&](auto d) { return tg::gemm(*a, *b, d, steps, quietly); },
      [&](auto d) -> jit::Call { return {*a, *b, d, described}; });
  const auto own = tg::reduce_segments<64, tg::Sum>() | tg::map(Centre{}, tg::repeated<64>(gains.data())) |
                   tg::map_pairs<32>(Cross{}, tg::repeated<64>(tg::indexed_rows(*table, positions.data(), m)));
  const jit::Step own_described =
      jit::reduce_segments(64, {"Sum"}) | jit::map(Centre_source, {jit::repeated(64, gains.data())}) |
      jit::map_pairs(32, Cross_source, {jit::repeated(64, jit::indexed_rows(*table, positions.data(), m))});
  check_alike<Rows>(
      m, n, [&](auto d) { return tg::gemm(*a, weights.batch.first, d, own, quietly); },
      [&](auto d) -> jit::Call {
        return {*a, jit::quantized_weights(jit::int4_format(tg::Type::bf16, 128), weights.data(), k, n), d,
                own_described};
      });
}

TEST_CASE("floats are exact, split in the kernel or before it") {
  std::mt19937 engine(1);
  const Typed<Floats> a(130, 72, engine);
  const Typed<ColMajor<float>> b(72, 136, engine);
  const bool is_hopper = tg::current_path() == tg::Path::hopper;
  for (const char* tile : {"tile 64x16x64 swapped", "tile 128x64x64 presplit"}) {
    if (!is_hopper && std::string_view(tile).ends_with("presplit")) continue;
    Typed<Floats> d(130, 136);
    jit::Plan plan;
    jit::make_plan(plan, {*a, *b, *d}).check();
    REQUIRE(plan.pin(tile + std::string(", cluster 1x1, split K 1x1")).message() == "ok");
    REQUIRE(plan.gemm({*a, *b, *d}).message() == "ok");
    CHECK(difference(d, product_of(a, b)) == "");
  }
}

TEST_CASE("a call is refused in the typed call's words, and writes nothing") {
  std::mt19937 engine(1);
  const Typed<Rows> a(8, 16, engine);
  const Typed<Cols> b(16, 8, engine), deeper(24, 8, engine);
  Typed<Rows> d(8, 8);
  CHECK(jit::gemm({*a, *deeper, *d}).message() == tg::gemm(*a, *deeper, *d).message());
  CHECK(jit::gemm({*a, *b, (*a).slice(0, 0, 8, 8)}).code() == tg::Code::overlap);
  CHECK(jit::gemm({*a, *b, RowMajor<const bf16>(*d)}).code() == tg::Code::invalid_pointer);
  const tg::Status misplaced = jit::gemm({jit::gated(*a, *a), *b, *d});
  CHECK(misplaced.code() == tg::Code::compile_error);
  CHECK(misplaced.message() ==
        "tilegemm: tg::gated takes the place of B; tg::side_by_side for A and tg::stacked for B go together");
  CHECK(jit::warm_up({*a, *b, *d}, 5, 4).code() == tg::Code::invalid_value);
  d.download();
  CHECK(d.untouched());
}

TEST_CASE("after a warm-up, threads call with any M in its range and nothing is compiled") {
  constexpr int most = emulated ? 12 : 600;
  std::mt19937 engine(1);
  const Typed<Rows> a(most, 128, engine);
  const Typed<Cols> b(128, 256, engine);
  std::vector<std::pair<int, int>> steps;
  Typed<Rows> any(1, 256);
  const jit::Progress progress = [&](int ready, int count) { steps.emplace_back(ready, count); };
  const jit::Call call{(*a).slice(0, 0, 1, 128), *b, *any};
  jit::warm_up(call, 1, most, {}, progress).check();
  REQUIRE(steps.size() >= 2);
  for (int i = 0; i < std::ssize(steps); ++i) CHECK((steps[i] == std::pair{i, static_cast<int>(steps.size()) - 1}));

  // With no toolkit, anything that is not loaded yet fails.
  const auto toolkit = std::exchange(jit::settings().toolkit, "/nowhere");
  const Reference whole = product_of(a, b);
  std::vector<std::string> differences(6);
  {
    std::vector<std::jthread> threads;
    for (std::size_t i = 0; i < differences.size(); ++i)
      threads.emplace_back([&, i] {
        const auto m = static_cast<std::int64_t>(1 + i * (most - 1) / (differences.size() - 1));
        Typed<Rows> d(m, 256);
        const tg::Status status = jit::gemm({(*a).slice(0, 0, m, 128), *b, *d});
        differences[i] = status.ok() ? difference(d, {whole.begin(), whole.begin() + m * 256}) : status.message();
      });
  }
  const tg::Status missing = jit::gemm({(*a).slice(0, 0, 1, 128), *b, *any, jit::silu()});
  jit::settings().toolkit = toolkit;
  for (const std::string& each : differences) CHECK(each == "");
  CHECK(missing.code() == tg::Code::no_compiler);
}

#ifndef TILEGEMM_EMULATE
TEST_CASE("a plan that is compiled at run time can be tuned") {
  std::mt19937 engine(1);
  const Typed<Rows> a(200, 1024, engine);
  const Typed<Cols> b(1024, 512, engine);
  Typed<Rows> d(200, 512);
  jit::Plan plan;
  jit::make_plan(plan, {*a, *b, *d}).check();
  REQUIRE(plan.tune({*a, *b, *d}).message() == "ok");
  d.download();
  CHECK(d.untouched());
  REQUIRE(plan.gemm({*a, *b, *d}).message() == "ok");
  CHECK(difference(d, product_of(a, b)) == "");
}

TEST_CASE("a first call may be captured in a graph") {
  std::mt19937 engine(1);
  const Typed<RowMajor<std::int8_t>> a(70, 96, engine), b(96, 80, engine);
  Typed<RowMajor<int>> d(70, 80);
  cudaStream_t stream = nullptr;
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  must(cudaStreamCreate(&stream));
  must(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  CHECK(jit::gemm({*a, *b, *d}, {.stream = stream}).message() == "ok");
  must(cudaStreamEndCapture(stream, &graph));
  must(cudaGraphInstantiate(&executable, graph));
  must(cudaGraphLaunch(executable, stream));
  CHECK(difference(d, product_of(a, b)) == "");
  must(cudaGraphExecDestroy(executable));
  must(cudaGraphDestroy(graph));
  must(cudaStreamDestroy(stream));
}
#endif
