// Reductions in batches and groups.
#include "support/groups.hpp"

namespace {

using tg::Config;
using tg::Stages;
using tg::Tile;
using Rows = tg::RowMajor<bf16>;
using Weights = tg::ColMajor<bf16>;
using Floats = tg::RowMajor<float>;

using Upright = Way<Floats, Config<Tile<64, 24, 32>, tg::Cluster<2, 1>, Stages<2>>>;
using Swapped = Way<Floats, Config<Tile<64, 24, 16>, tg::Swap, tg::SplitK<1, 2>, Stages<3>>>;

// The three kinds of result, for `sets` matrices or groups. A row that is left alone keeps 99.
struct Sums {
  Line<float> rows, cols, all;

  Sums(std::int64_t sets, std::int64_t total_rows, std::int64_t n)
      : rows(1, total_rows), cols(sets, n, packed), all(1, sets) {
    rows.fill([](auto...) { return 99; });
  }

  auto epilogue() const {
    return tg::reduce_rows<tg::Sum>(rows.data()) | tg::reduce_cols<tg::Sum>(cols.data()) |
           tg::reduce_all<tg::Sum>(all.data());
  }

  // set_of(row) is negative for a row that is not computed.
  void check(const auto& set_of, const auto& value) {
    const std::int64_t n = cols.view().cols, sets = cols.view().rows;
    Reference of_rows(rows.view().cols), of_cols(sets * n), of_all(sets);
    for (std::int64_t i = 0; i < std::ssize(of_rows); ++i) {
      const std::int64_t set = set_of(i);
      if (set < 0) of_rows[i] = 99;
      for (std::int64_t j = 0; j < n && set >= 0; ++j) {
        const double element = value(set, i, j);
        of_rows[i] += element, of_cols[set * n + j] += element, of_all[set] += element;
      }
    }
    CHECK(difference(rows, of_rows) == "");
    CHECK(difference(cols, of_cols) == "");
    CHECK(difference(all, of_all) == "");
  }
};

// With exactly the workspace that it asks for, which is full of NaN.
template <class W>
void run(const auto& a, const auto& b, const auto& d, const Sums& sums) {
  const std::size_t bytes = W::workspace_bytes(a, b, d, sums.epilogue());
  Line<float> workspace(1, static_cast<std::int64_t>(bytes / 4));
  tg::Options options = quietly;
  options.workspace = {workspace.data(), bytes};
  REQUIRE(W::gemm(a, b, d, sums.epilogue(), options).message() == "ok");
  workspace.download();
  CHECK(workspace.canaries_intact());
}

}  // namespace

TEST_CASE_TEMPLATE("each group of rows has its own sums, whatever the ends are", W, Upright, Swapped) {
  for (const Case& with : cases()) {
    INFO(with.ends.size(), " groups in ", with.total);
    const std::int64_t groups = std::ssize(with.ends);
    std::mt19937 engine(1);
    const Ints ends(with.ends);
    const Ends bounds = clamped(with.ends, with.total);
    const Typed<Rows> a(with.total, with.other, engine);
    const Experts<Weights> b(groups, with.other, with.n, engine);
    Sums sums(groups, with.total, with.n);
    run<W>(tg::group_rows(*a, ends.data()), *b, tg::no_output, sums);
    sums.check([&](auto i) { return i < bounds.back() ? group_of(bounds, i) : -1; },
               [&](auto group, auto i, auto j) {
                 return sum_over(0, with.other, [&](auto k) { return a.at(i, k) * b.of(group, k, j); });
               });
  }
}

TEST_CASE("masked rows past the count are in no sum") {
  constexpr int groups = 4, capacity = 37, n = 30, k = 16;
  const Ends sizes{37, 0, 1000, 17};
  const auto group_at = [&](auto i) { return i % capacity < sizes[i / capacity] ? i / capacity : -1; };
  std::mt19937 engine(1);
  const Ints counts(sizes);
  Typed<Rows> a(groups * capacity, k);
  a.fill([&](auto i, auto) { return group_at(i) < 0 ? NAN : static_cast<int>(engine() % 5) - 2.0; });
  const Experts<Weights> b(groups, k, n, engine);
  Sums sums(groups, groups * capacity, n);
  run<Swapped>(tg::masked_rows(*a, counts.data(), 8), *b, tg::no_output, sums);
  sums.check(group_at, [&](auto group, auto i, auto j) {
    return sum_over(0, k, [&](auto step) { return a.at(i, step) * b.of(group, step, j); });
  });
}

TEST_CASE("each matrix of a batch has its own sums, even of no elements") {
  constexpr int count = 3, m = 70, k = 24;
  for (const int n : {50, 0}) {
    std::mt19937 engine(1);
    const Experts<Rows> a(count, m, k, engine);
    const Typed<Weights> b(k, n, engine);
    Sums sums(count, count * m, n);
    run<Upright>(*a, *b, tg::no_output, sums);
    sums.check(
        [](auto i) { return i / m; },
        [&](auto, auto i, auto j) { return sum_over(0, k, [&](auto step) { return a.at(i, step) * b.at(step, j); }); });
  }
}

TEST_CASE("each group of K has its own sums") {
  const Case with{{13, 13, 90}, 90, 30, 70};
  std::mt19937 engine(1);
  const Ints ends(with.ends);
  const Typed<Rows> a(with.other, with.total, engine);
  const Typed<Weights> b(with.total, with.n, engine);
  const Experts<Floats> d(3, with.other, with.n);
  Sums sums(3, 3 * with.other, with.n);
  run<Swapped>(tg::group_cols(*a, ends.data()), *b, *d, sums);
  const auto element = over_its_depth(with, [&](auto i, auto j, auto k) { return a.at(i, k) * b.at(k, j); });
  sums.check([&](auto i) { return i / with.other; },
             [&](auto group, auto i, auto j) { return element(group, i % with.other, j); });
}
