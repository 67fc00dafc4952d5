// Plans of calls that have more than three plain matrices.
#include "support/fused.hpp"

namespace {

using Rows = tg::RowMajor<bf16>;
using Cols = tg::ColMajor<bf16>;
using Floats = tg::RowMajor<float>;

constexpr int m = 20, n = 72, k = emulated ? 130 : 2100;

// Tunes the plan, which must leave `outputs` alone, and returns another plan that has been pinned to its choice.
template <class... Arguments>
tg::Plan tuned_elsewhere(std::initializer_list<Matrix*> outputs, const Arguments&... arguments) {
  tg::Plan tuned, pinned;
  REQUIRE(tg::make_plan(tuned, arguments..., quietly).message() == "ok");
  // The cap leaves the emulator only a few choices to time.
  const tg::Options few{.on_portable = tg::OnPortable::allow, .max_sms = emulated ? 1 : 0};
  REQUIRE(tuned.tune(arguments..., few).message() == "ok");
  for (Matrix* output : outputs) {
    output->download();
    CHECK(output->untouched());
  }
  REQUIRE(tg::make_plan(pinned, arguments..., quietly).message() == "ok");
  REQUIRE(pinned.pin(tuned.description()).message() == "ok");
  CHECK(pinned.workspace_bytes() <= tg::workspace_bytes(arguments...));
  return pinned;
}

struct WithHalf {
  __device__ tg::Values<2> operator()(float x) const { return {x, x / 2}; }
};

struct Difference {
  __device__ float operator()(float gate, float up) const { return gate - up; }
};

}  // namespace

TEST_CASE("a plan takes an epilogue with several outputs and a reduction, and runs it on new pointers") {
  std::mt19937 engine(1);
  const Typed<Rows> a(m, k, engine);
  const Typed<Cols> b(k, n, engine);
  const Line<float> planned_bias(1, n, engine), bias(1, n, engine);
  // A column-major first output makes it the transposed problem, in which the rows to reduce are columns.
  Typed<tg::ColMajor<float>> whole(m, n);
  Typed<Floats> half(m, n);
  Line<float> planned_sums(1, m), sums(1, m);
  const auto epilogue = [](const float* terms, float* totals) {
    return tg::bias(terms) | tg::reduce_rows<tg::Sum>(totals) | tg::map(WithHalf{});
  };
  const auto d = tg::outputs(*whole, *half);
  const tg::Plan plan =
      tuned_elsewhere({&whole, &half, &planned_sums}, *a, *b, d, epilogue(planned_bias.data(), planned_sums.data()));

  const auto workspace = device_memory(plan.workspace_bytes());
  tg::Options options = quietly;
  options.workspace = {workspace.get(), plan.workspace_bytes()};
  REQUIRE(plan.gemm(*a, *b, d, epilogue(bias.data(), sums.data()), options).message() == "ok");
  const Reference expected = changed(product_of(a, b), n, [&](double x, auto, auto j) { return x + bias.at(0, j); });
  CHECK(difference(whole, expected) == "");
  CHECK(difference(half, changed(expected, n, [](double x, auto...) { return x / 2; })) == "");
  CHECK(difference(sums, tabulated(1, m, [&](auto, auto i) {
                     return sum_over(0, n, [&](auto j) { return expected[i * n + j]; });
                   })) == "");

  --options.workspace.bytes;
  CHECK(plan.gemm(*a, *b, d, epilogue(bias.data(), sums.data()), options).code() == tg::Code::workspace);
  CHECK(plan.gemm(*a, *b, d, tg::map(WithHalf{}), quietly).message().find("an epilogue of another type") !=
        std::string::npos);
  CHECK(plan.gemm(*a, *b, *whole, quietly).message().ends_with("other outputs than these"));

  tg::Plan empty;
  const auto none = tg::outputs((*whole).slice(0, 0, m, 0), (*half).slice(0, 0, m, 0));
  REQUIRE(tg::make_plan(empty, *a, (*b).slice(0, 0, k, 0), none, epilogue(nullptr, sums.data()), quietly).ok());
  REQUIRE(empty.gemm(*a, (*b).slice(0, 0, k, 0), none, epilogue(nullptr, sums.data()), quietly).message() == "ok");
  CHECK(difference(sums, Reference(m)) == "");
}

TEST_CASE("a plan takes groups of gathered rows beside batches of gated weights") {
  std::mt19937 engine(1);
  const Typed<Rows> tokens(7, k, engine);
  const Typed<Cols> gates(k, 2 * n, engine), ups(k, 2 * n, engine);
  std::vector<int> picks(m);
  for (int& pick : picks) pick = static_cast<int>(engine() % 7);
  const Ints index(picks), planned_ends({10, m}), ends({3, m});
  Typed<Floats> d(m, n);
  const auto a = tg::indexed_rows(*tokens, index.data(), m);
  const auto pair = tg::gated((*gates).slice(0, 0, k, n), (*ups).slice(0, 0, k, n));
  const auto step = tg::map(Difference{});
  const tg::Plan plan = tuned_elsewhere({&d}, tg::group_rows(a, planned_ends.data()), tg::batched(pair, 2), *d, step);

  REQUIRE(plan.gemm(tg::group_rows(a, ends.data()), tg::batched(pair, 2), *d, step, quietly).message() == "ok");
  CHECK(difference(d, tabulated(m, n, [&](auto i, auto j) {
                     const auto col = (i < 3 ? 0 : n) + j;
                     return sum_over(
                         0, k, [&](auto l) { return tokens.at(picks[i], l) * (gates.at(l, col) - ups.at(l, col)); });
                   })) == "");
  CHECK(plan.gemm(tg::group_rows(a, ends.data()), tg::batched(pair, 1), *d, step, quietly)
            .message()
            .starts_with("tilegemm: the plan is for 2 problems of 20 x 72 x"));
}

TEST_CASE("a plan takes batches with block scales") {
  std::mt19937 engine(1);
  const Typed<tg::RowMajor<e4m3>> a(2 * m, k, engine);
  const Typed<tg::ColMajor<e4m3>> b(k, n, engine);
  const Scales<Floats> of_a(2 * m, blocks_in(k), engine), of_b(blocks_in(k), 1, engine);
  Typed<Floats> d(2 * m, n);
  const auto first = tg::block_scaled<1, 128>((*a).slice(0, 0, m, k), (*of_a).slice(0, 0, m, blocks_in(k)));
  const auto weights = tg::block_scaled<128, 128>(*b, *of_b);
  const auto results = tg::batched((*d).slice(0, 0, m, n), 2);
  const tg::Plan plan = tuned_elsewhere({&d}, tg::batched(first, 2), weights, results);

  REQUIRE(plan.gemm(tg::batched(first, 2), weights, results, quietly).message() == "ok");
  CHECK(difference(d, tabulated(2 * m, n, [&](auto i, auto j) {
                     return sum_over(0, k, [&](auto l) {
                       return a.at(i, l) * of_a.at(i, l / 128) * b.at(l, j) * of_b.at(l / 128, 0);
                     });
                   })) == "");
  CHECK(plan.gemm(tg::batched((*a).slice(0, 0, m, k), 2), *b, results, quietly).code() == tg::Code::invalid_shape);
}

TEST_CASE("a plan takes packed weights") {
  std::mt19937 engine(1);
  std::vector<std::uint8_t> values(std::size_t{k} * n);
  for (auto& value : values) value = engine() % 16;
  const std::vector<bf16> scales(blocks_in(k) * n, tg::from_float<bf16>(1));
  std::vector<std::byte> bytes(tg::int4_bytes<128>(k, n));
  tg::pack_int4<128>(bytes, tg::row_major(values.data(), k, n), tg::row_major(scales.data(), blocks_in(k), n)).check();
  const auto memory = device_memory(bytes.size());
  must(cudaMemcpy(memory.get(), bytes.data(), bytes.size(), cudaMemcpyHostToDevice));
  const auto weights = tg::int4_weights<bf16, 128>(memory.get(), k, n);
  const Typed<Rows> a(m, k, engine, {1, 1, false});
  Typed<Floats> b(k, n), d(m, n);
  b.fill([&](auto i, auto j) { return values[i * n + j] - 8; });
  const tg::Plan plan = tuned_elsewhere({&d}, *a, weights, *d);

  REQUIRE(plan.gemm(*a, weights, *d, quietly).message() == "ok");
  CHECK(difference(d, product_of(a, b)) == "");
  CHECK(plan.gemm(*a, tg::int4_weights<bf16, 64>(memory.get(), k, n), *d, quietly).code() == tg::Code::invalid_shape);
}

TEST_CASE("wrappers give the same operand in either order") {
  std::array<float, 64> memory{};
  const auto floats = tg::row_major(memory.data(), 4, 4);
  const auto bytes = tg::row_major(reinterpret_cast<e4m3*>(memory.data()), 4, 16);
  const std::array<int, 2> list{};
  const auto same = [](const auto& x, const auto& y) {
    static_assert(std::is_same_v<decltype(x), decltype(y)>);
    const auto left = tg::detail::describe(tg::detail::ungrouped(x)),
               right = tg::detail::describe(tg::detail::ungrouped(y));
    bool alike = tg::detail::are_alike(left, right) && left.index.words == right.index.words;
    using tg::detail::OperandDesc;
    for (const auto part : {&OperandDesc::values, &OperandDesc::second, &OperandDesc::side})
      alike = alike && (left.*part).view.data == (right.*part).view.data && (left.*part).count == (right.*part).count &&
              (left.*part).stride == (right.*part).stride;
    return alike;
  };
  const auto scaled = [](const auto& values, const auto& scales) { return tg::block_scaled<1, 128>(values, scales); };
  const auto picked = [&](const auto& matrix) { return tg::indexed_rows(matrix, list.data(), 2); };
  const auto grouped = [&](const auto& matrix) { return tg::group_rows(matrix, list.data()); };
  const auto two = [](const auto& matrix) { return tg::batched(matrix, 2); };
  const auto other = floats.slice(2, 0, 2, 4);

  CHECK(same(picked(scaled(bytes, floats)), scaled(picked(bytes), floats)));
  CHECK(same(grouped(scaled(bytes, floats)), scaled(grouped(bytes), floats)));
  CHECK(same(two(scaled(bytes, floats)), scaled(two(bytes), two(floats))));
  CHECK(same(two(tg::gated(floats, other)), tg::gated(two(floats), two(other))));
  CHECK(same(tg::tf32(two(floats)), two(tg::tf32(floats))));
  CHECK(same(tg::tf32(grouped(picked(floats))), grouped(picked(tg::tf32(floats)))));
  CHECK(same(tg::tf32(tg::stacked(floats, other)), tg::stacked(tg::tf32(floats), tg::tf32(other))));
}
