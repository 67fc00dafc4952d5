// Batches given as arrays of pointers, and problems that each have their own sizes.
#include "support/groups.hpp"

namespace {

using tg::ColMajor;
using tg::Config;
using tg::RowMajor;
using tg::Stages;
using tg::Tile;
using Floats = RowMajor<float>;

template <class Left, class Right, class Output, class... Kernel>
struct With : Way<Output, Kernel...> {
  using A = Left;
  using B = Right;
};

using Plain = With<RowMajor<bf16>, ColMajor<bf16>, RowMajor<bf16>>;
using Swapped = With<ColMajor<__half>, RowMajor<__half>, ColMajor<float>,
                     Config<Tile<64, 24, 32>, tg::Swap, tg::SplitK<1, 2>, Stages<2>>>;
using Clustered =
    With<ColMajor<float>, RowMajor<float>, Floats, Config<Tile<128, 32, 16>, tg::Cluster<2, 1>, Stages<2>>>;
using Fp8 = With<RowMajor<e4m3>, ColMajor<e5m2>, Floats, Config<Tile<64, 32, 128>, tg::SplitK<2>, Stages<2>>>;

// Separate allocations, of which every other one is unaligned.
template <class V>
struct Scattered {
  std::vector<Typed<V>> each;

  void add(std::int64_t rows, std::int64_t cols, std::mt19937& engine) {
    each.emplace_back(rows, cols, engine, Placement{static_cast<int>(each.size() % 2), 0, true});
  }
  std::vector<V> views() const {
    std::vector<V> all;
    for (const Typed<V>& one : each) all.push_back(*one);
    return all;
  }
  std::vector<typename V::Element*> pointers() const {
    std::vector<typename V::Element*> all;
    for (const Typed<V>& one : each) all.push_back(one.data());
    return all;
  }
};

// The same three lists serve both forms. D starts with values, and the product is added to them.
template <class W>
struct Problems {
  std::mt19937 engine{1};
  Scattered<typename W::A> a;
  Scattered<typename W::B> b;
  Scattered<typename W::D> d;
  std::vector<Reference> expected;

  void add(std::int64_t m, std::int64_t n, std::int64_t k) {
    a.add(m, k, engine), b.add(k, n, engine), d.add(m, n, engine);
    const Reference before = tabulated(m, n, [&](auto i, auto j) { return d.each.back().at(i, j); });
    expected.push_back(product_of(a.each.back(), b.each.back(), before));
  }

  void check() {
    for (std::size_t i = 0; i < expected.size(); ++i)
      CHECK_MESSAGE(difference(d.each[i], expected[i]) == "", "problem ", i);
  }
};

}  // namespace

TEST_CASE_TEMPLATE("each pointer of a batch may lie anywhere", W, Plain, Swapped, Clustered, Fp8) {
  Problems<W> in;
  for (int i = 0; i < 3; ++i) in.add(70, 131, 75);
  const OnDevice a(in.a.pointers());
  const OnDevice b(in.b.pointers());
  const OnDevice d(in.d.pointers());
  const auto c = tg::pointer_batch(*in.d.each[0], d.data(), 3);
  REQUIRE(W::gemm(tg::pointer_batch(*in.a.each[0], a.data(), 3), tg::pointer_batch(*in.b.each[0], b.data(), 3), c,
                  tg::add(c), quietly)
              .message() == "ok");
  in.check();
}

TEST_CASE_TEMPLATE("each problem has its own M, N and K, and bad ones touch nothing outside their views", W, Plain,
                   Swapped, Clustered, Fp8) {
  Problems<W> in;
  in.add(130, 9, 40), in.add(0, 5, 5), in.add(3, 140, 300), in.add(20, 20, 0);
  for (int i = 0; i < 34; ++i) in.add(i % 3, 1 + i % 9, i % 5);
  for (int i = 0; i < 5; ++i) in.add(8, 8, 8);
  auto of_a = in.a.views();
  auto of_b = in.b.views();
  auto of_d = in.d.views();
  const std::size_t count = of_d.size(), bad = count - 5;
  of_d[bad].rows = -8, of_d[bad + 1].ld = 7, of_d[bad + 2].data = nullptr;
  of_a[bad + 3].cols = INT64_MIN, of_b[bad + 4].data = nullptr;
  for (std::size_t i = bad; i < count; ++i)
    in.expected[i] = tabulated(8, 8, [&](auto row, auto col) { return in.d.each[i].at(row, col); });
  // This one states more than the list's bound, which is its true size.
  (W::D::order == tg::Order::row_major ? of_d[0].rows : of_d[2].cols) = INT64_MAX;
  const OnDevice a(of_a);
  const OnDevice b(of_b);
  const OnDevice d(of_d);
  const auto problems = static_cast<std::int64_t>(count);
  const auto c = tg::view_list(d.data(), problems, 130, 140);
  REQUIRE(W::gemm(tg::view_list(a.data(), problems, 130, 300), tg::view_list(b.data(), problems, 300, 140), c,
                  tg::add(c), quietly)
              .message() == "ok");
  in.check();
}

TEST_CASE("the experts of groups of rows may be separate allocations") {
  const Case with{{13, 13, 70}, 75, 20, 40};
  std::mt19937 engine(1);
  const Ints ends(with.ends);
  const Typed<Swapped::A> a(with.total, with.other, engine);
  Scattered<Swapped::B> experts;
  for (int i = 0; i < 3; ++i) experts.add(with.other, with.n, engine);
  const OnDevice pointers(experts.pointers());
  Typed<Floats> d(with.total, with.n);
  REQUIRE(Swapped::gemm(tg::group_rows(*a, ends.data()), tg::pointer_batch(*experts.each[0], pointers.data(), 3), *d,
                        quietly)
              .message() == "ok");
  CHECK(difference(d, by_groups(with, [&](auto group, auto i, auto j, auto k) {
                     return a.at(i, k) * experts.each[group].at(k, j);
                   })) == "");
}

TEST_CASE("bad lists are refused, and so is tuning into one") {
  Problems<Plain> in;
  in.add(8, 8, 8);
  const OnDevice pointers(in.d.pointers());
  const auto a = *in.a.each[0];
  const auto b = *in.b.each[0];
  const auto with = [&](std::int64_t ld, bf16* const* list) {
    return tg::pointer_batch(tg::row_major<bf16>(nullptr, 8, 8, ld), list, 1);
  };
  using Small = Config<Tile<64, 8, 16>, Stages<2>>;
  CHECK(tg::gemm<Small>(a, b, with(7, pointers.data()), quietly).message() ==
        "tilegemm: D's leading dimension is 7 but its rows are 8 long");
  CHECK(tg::gemm<Small>(a, b, with(8, nullptr), quietly).code() == tg::Code::invalid_pointer);
  CHECK(tg::gemm<Small>(a, b, with(8, in.d.pointers().data()), quietly)
            .message()
            .starts_with("tilegemm: an array of matrices points to ordinary host memory"));
  tg::Plan plan;
  tg::make_plan<Small>(plan, a, b, with(8, pointers.data()), quietly).check();
  CHECK(plan.tune(a, b, with(8, pointers.data()), quietly).code() == tg::Code::unsupported);
  REQUIRE(plan.gemm(a, b, with(8, pointers.data()), quietly).message() == "ok");
  CHECK(difference(in.d.each[0], product_of(in.a.each[0], in.b.each[0])) == "");
}
