// Indices of 64 bits, and gathers along K.
#include "support/groups.hpp"

namespace {

using tg::ColMajor;
using tg::Config;
using tg::Stages;
using tg::Tile;
using Rows = tg::RowMajor<bf16>;
using Floats = tg::RowMajor<float>;
using Small = Config<Tile<64, 24, 32>, Stages<2>>;

using Plain = Way<Floats>;
using Swapped = Way<Floats, Config<Tile<64, 16, 16>, tg::Swap, tg::SplitK<1, 3>, Stages<3>>>;

constexpr std::int64_t two_to_32 = std::int64_t{1} << 32;

struct PlusInt {
  __device__ float operator()(float x, int term) const { return x + static_cast<float>(term % 1000); }
};

struct Times {
  __device__ float operator()(float x, float factor) const { return x * factor; }
};

}  // namespace

TEST_CASE("64-bit indices, ends and vectors never wrap around") {
  constexpr int m = 8, n = 24, k = 40;
  std::mt19937 engine(1);
  const Typed<Rows> a(5, k, engine);
  const Experts<ColMajor<bf16>> b(3, k, n, engine);
  Typed<Floats> d(m, n);
  // Each that is out of range has a low word that is in range.
  const std::vector<std::int64_t> from{4, two_to_32 + 1, 2 - two_to_32, 0, 3, 3, 1, 2},
      to{7, 6, 5, two_to_32 + 4, 3, 2, 1, 0}, terms{1, -2, 3, 4, two_to_32, -two_to_32, 7, 8};
  const Longs gather(from), scatter(to), ends({3, 5 - two_to_32, two_to_32 + 4}), added(terms);
  REQUIRE(tg::gemm<Small>(tg::group_rows(tg::indexed_rows(*a, gather.data(), m), ends.data()), *b,
                          tg::indexed_rows(*d, scatter.data(), m), tg::map(PlusInt{}, tg::per_row(added.data())),
                          quietly)
              .message() == "ok");
  CHECK(difference(d, tabulated(m, n, [&](auto row, auto j) {
                     const std::int64_t i = m - 1 - row;
                     const auto term = [&](auto step) { return a.at(from[i], step) * b.of(i < 3 ? 0 : 2, step, j); };
                     const auto nearest_int = std::clamp<std::int64_t>(terms[i], INT_MIN, INT_MAX);
                     return i == 3
                                ? NAN
                                : sum_over(0, i == 1 || i == 2 ? 0 : k, term) + static_cast<double>(nearest_int % 1000);
                   })) == "");
}

TEST_CASE_TEMPLATE("groups of K gather both operands, and read nothing of other groups", W, Plain, Swapped) {
  for (const Case& with : cases()) {
    INFO(with.ends.size(), " groups in ", with.total);
    constexpr int tokens = 33;
    std::mt19937 engine(1);
    // The last token is NaN, and only the first place picks it.
    Ends picks(with.total);
    for (int& token : picks) token = static_cast<int>(engine() % tokens) - 1;
    if (with.total > 0) picks[0] = tokens - 1;
    const Ints ends(with.ends), index(picks);
    Typed<Rows> x(tokens, with.other);
    x.fill([&](auto i, auto) { return i == tokens - 1 ? NAN : static_cast<int>(engine() % 5) - 2.0; });
    const Typed<ColMajor<bf16>> y(tokens, with.n, engine);
    Experts<Floats> d(std::ssize(with.ends), with.other, with.n);
    REQUIRE(W::gemm(tg::group_cols(tg::indexed_rows(*x, index.data(), with.total).transposed(), ends.data()),
                    tg::indexed_rows(*y, index.data(), with.total), *d, quietly)
                .message() == "ok");
    CHECK(d.difference_from(over_its_depth(with, [&](auto i, auto j, auto k) {
      return picks[k] < 0 ? 0 : x.at(picks[k], i) * y.at(picks[k], j);
    })) == "");
  }
}

// Each token goes to one expert: y = relu(x * up[e]) * down[e]. The slots list the tokens expert by expert.
TEST_CASE("an expert layer's backward pass agrees with fp64, and copies nothing") {
  constexpr int tokens = 90, width = 40, hidden = 72, experts = 3;
  const Ends bounds{37, 37, tokens};
  std::mt19937 engine(1);
  std::vector<std::int64_t> token_in(tokens);
  std::iota(token_in.begin(), token_in.end(), 0);
  std::shuffle(token_in.begin(), token_in.end(), engine);
  const Longs index(token_in), ends({bounds.begin(), bounds.end()});
  Typed<Rows> x(tokens, width), dy(tokens, width), h(tokens, hidden), slope(tokens, hidden), dh(tokens, hidden);
  Experts<Rows> up(experts, width, hidden), down(experts, hidden, width);
  for (Matrix* matrix : std::initializer_list<Matrix*>{&x, &dy, &up, &down}) matrix->fill_normal(engine);
  const auto expert = [&](auto slot) { return group_of(bounds, slot); };
  h.fill([&](auto s, auto j) {
    return std::max(sum_over(0, width, [&](auto k) { return x.at(token_in[s], k) * up.of(expert(s), k, j); }), 0.0);
  });
  slope.fill([&](auto s, auto j) { return h.at(s, j) > 0; });

  const auto routed = [&](const auto& matrix) { return tg::indexed_rows(*matrix, index.data(), tokens); };
  const auto multiply = [](const auto&... arguments) {
    CHECK(tg::workspace_bytes<Small>(arguments...) == 0);
    tg::gemm<Small>(arguments..., quietly).check();
  };
  Typed<Floats> dx(tokens, width);
  Experts<Floats> d_up(experts, width, hidden), d_down(experts, hidden, width);
  multiply(tg::group_rows(routed(dy), ends.data()), (*down).transposed(), *dh, tg::map(Times{}, *slope));
  multiply(tg::group_rows(*dh, ends.data()), (*up).transposed(), routed(dx));
  multiply(tg::group_cols((*h).transposed(), ends.data()), routed(dy), *d_down);
  multiply(tg::group_cols(routed(x).transposed(), ends.data()), *dh, *d_up);

  constexpr double tolerance = 1e-3;
  CHECK(difference(dh,
                   tabulated(tokens, hidden,
                             [&](auto s, auto j) {
                               return slope.at(s, j) * sum_over(0, width, [&](auto k) {
                                        return dy.at(token_in[s], k) * down.of(expert(s), j, k);
                                      });
                             }),
                   tolerance) == "");
  CHECK(difference(dx,
                   tabulated(tokens, width,
                             [&](auto token, auto j) {
                               const auto s = std::find(token_in.begin(), token_in.end(), token) - token_in.begin();
                               return sum_over(0, hidden, [&](auto k) { return dh.at(s, k) * up.of(expert(s), j, k); });
                             }),
                   tolerance) == "");
  const auto over_slots = [&](auto e, const auto& term) {
    return sum_over(e == 0 ? 0 : bounds[e - 1], bounds[e], term);
  };
  CHECK(difference(d_down,
                   tabulated(experts * hidden, width,
                             [&](auto i, auto j) {
                               return over_slots(i / hidden,
                                                 [&](auto s) { return h.at(s, i % hidden) * dy.at(token_in[s], j); });
                             }),
                   tolerance) == "");
  CHECK(difference(d_up,
                   tabulated(experts * width, hidden,
                             [&](auto i, auto j) {
                               return over_slots(i / width,
                                                 [&](auto s) { return x.at(token_in[s], i % width) * dh.at(s, j); });
                             }),
                   tolerance) == "");
}
