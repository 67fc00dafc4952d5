// Plans, and through them every kernel of the catalogue with every kind of spread.
#include <doctest/doctest.h>

#include "plans.hpp"
#include "support/subject.hpp"

namespace {

constexpr auto rows = tg::Order::row_major, cols = tg::Order::col_major;
constexpr tg::Options quietly{.on_portable = tg::OnPortable::allow};

struct Planned {
  Matrix a, b, d;
  tg::Plan plan;

  // With `wide`, the other types and orders.
  Planned(int m, int n, int k, bool wide = false, bool normal = false, const tg::Options& options = quietly)
      : a(wide ? tg::Type::f16 : tg::Type::bf16, wide ? cols : rows, m, k),
        b(a.view().type, wide ? rows : cols, k, n),
        d(wide ? tg::Type::f32 : tg::Type::bf16, rows, m, n) {
    std::mt19937 engine(1);
    for (Matrix* input : {&b, &a}) normal ? input->fill_normal(engine) : input->fill_small_integers(engine);
    plan_of(plan, a.view(), b.view(), d.view(), options).check();
  }

  // Into a new D, which is returned.
  Matrix run(const tg::Options& options = quietly) const {
    Matrix result(d.view().type, rows, d.view().rows, d.view().cols);
    plan.run(a.view(), b.view(), result.view(), options).check();
    result.download();
    return result;
  }
};

bool on_hopper() { return tg::current_path() == tg::Path::hopper; }

}  // namespace

TEST_CASE("every kernel of the catalogue is exact with every kind of spread") {
  std::vector<std::string> spreads{"1x1, split K 1x1", "1x1, split K 1x2", "1x1, split K 1x9"};
  if (on_hopper())
    spreads.insert(spreads.end(),
                   {"2x1, split K 1x1", "1x2, split K 1x1", "1x1, split K 3x1", "2x1, split K 2x3", "1x1, split K 8x1",
                    "3x1, split K 1x1", "1x3, split K 2x1", "8x1, split K 1x1", "2x4, split K 1x1"});
  std::size_t turn = 0;
  for (const bool wide : {false, true}) {
    Planned in(emulated ? 70 : 530, emulated ? 75 : 603, emulated ? 200 : 1500, wide);
    const Reference expected = product_of(in.a, in.b);
    for (const std::string& tile : catalogue_tiles()) {
      // The emulator has time for one spread each. A split that the kernel refuses does not count.
      for (std::size_t i = 0, runs = 0; i < spreads.size() && (!emulated || runs == 0); ++i) {
        const std::string description = tile + ", cluster " + spreads[turn++ % spreads.size()];
        CAPTURE(description);
        REQUIRE(in.plan.pin(description).message() == "ok");
        CHECK(in.plan.description() == description);
        Matrix result(in.d.view().type, rows, in.d.view().rows, in.d.view().cols);
        if (const tg::Status status = in.plan.run(in.a.view(), in.b.view(), result.view(), quietly); !status.ok()) {
          if (tile.ends_with("realigned") && description.find("cluster 1x1") == std::string::npos) {
            CHECK(status.message().ends_with("shares loads that TMA does not make"));
            continue;
          }
          CHECK(!description.ends_with("split K 1x1"));
          CHECK((status.message().ends_with("has no room for its partial sums") ||
                 status.message().ends_with("has too large a tile to split K")));
          continue;
        }
        CHECK(difference(result, expected) == "");
        ++runs;
      }
    }
  }
}

TEST_CASE("a plan is the plain call's choice, and its bits are the same on every run") {
  const int shapes[][3]{{8, 264, 4096}, {64, 64, 16384}, {200, 136, 512}};
  for (const auto& [m, n, k] : shapes) {
    Planned in(m, n, emulated ? k / 8 : k, true, true);
    CAPTURE(in.plan.description());
    REQUIRE(tg::dynamic_gemm(in.a.view(), in.b.view(), in.d.view(), quietly).ok());
    in.d.download();
    CHECK(in.plan.workspace_bytes() <= tg::dynamic_workspace_bytes(in.a.view(), in.b.view(), in.d.view()));
    for (int run = 0; run < (emulated ? 1 : 50); ++run) {
#ifdef TILEGEMM_EMULATE
      ++tg::emulator::settings().seed;
#endif
      CHECK((in.run().bytes() == in.d.bytes()));
    }
  }
}

TEST_CASE("a split K takes the caller's workspace, whatever is in it") {
  Planned in(40, 50, 700);
  REQUIRE(in.plan.pin(tg::detail::text("tile 64x64x64, cluster 1x1, split K ", on_hopper() ? 2 : 1, "x3")).ok());
  REQUIRE(in.plan.workspace_bytes() == 3 * 64 * 56 * sizeof(float));
  const Matrix full_of_nan(tg::Type::f32, rows, 3, std::int64_t{64} * 56);
  tg::Options options = quietly;
  options.workspace = {const_cast<void*>(full_of_nan.view().data), in.plan.workspace_bytes()};
  Matrix result = in.run(options);
  CHECK(difference(result, product_of(in.a, in.b)) == "");
  --options.workspace.bytes;
  CHECK(in.plan.run(in.a.view(), in.b.view(), in.d.view(), options).code() == tg::Code::workspace);
  CHECK(in.plan
            .run(in.a.view(), in.b.view(), in.d.view(), {.on_portable = tg::OnPortable::allow, .batch_invariant = true})
            .code() == tg::Code::unsupported);
}

TEST_CASE("autotuning leaves D alone, and its choice can be pinned elsewhere") {
  const int k = emulated ? 64 : 4096;
  Planned in(8, 40, k, true, true), elsewhere(8, 40, k, true, true);
  REQUIRE(in.plan.autotune(in.a.view(), in.b.view(), in.d.view(), quietly).message() == "ok");
  in.d.download();
  CHECK(in.d.untouched());
  REQUIRE(elsewhere.plan.pin(in.plan.description()).ok());
  Matrix result = in.run();
  CHECK((result.bytes() == elsewhere.run().bytes()));
  CHECK(difference(result, product_of(in.a, in.b), 0.05) == "");
}

TEST_CASE("a plan's estimate names its terms, and grows with K") {
  const std::string shallow = Planned(8, 8, 64).plan.estimate(), deep = Planned(8, 8, 20000).plan.estimate();
  CHECK(shallow.find("limits of SM") != std::string::npos);
  CHECK(std::stod(deep) > std::stod(shallow));
}

TEST_CASE("a plan refuses what it is not for") {
  Planned in(16, 24, 32), other(17, 24, 32), empty(0, 24, 32);
  const std::string before = in.plan.description(), tile = catalogue_tiles()[0];
  for (const std::string& wrong : {std::string(), std::string("fastest"), tile, tile + ", cluster 3x3, split K 1x1",
                                   tile + ", cluster 1x1, split K 0x1", tile + ", cluster 1x1, split K 1x999",
                                   tile + ", cluster 1x1, split K 1x1 or so"})
    CHECK(in.plan.pin(wrong).code() == tg::Code::unsupported);
  CHECK(in.plan.description() == before);
  CHECK(in.plan.run(other.a.view(), other.b.view(), other.d.view(), quietly)
            .message()
            .starts_with("tilegemm: the plan is for 16 x 24 x 32 in"));
  CHECK(tg::Plan().run(in.a.view(), in.b.view(), in.d.view()).code() == tg::Code::unsupported);
  CHECK(empty.plan.description() == "");
  CHECK(empty.plan.estimate() == "");
  CHECK(empty.run().untouched());
}

TEST_CASE("in the batch-invariant mode a row's bits depend on nothing but the row") {
  const int n = emulated ? 72 : 1024, k = emulated ? 1024 : 8192;
  std::mt19937 engine(1);
  Matrix row(tg::Type::f16, cols, 1, k), b(tg::Type::f16, rows, k, n);
  row.fill_normal(engine);
  b.fill_normal(engine);
  std::vector<float> first;
  for (const int m : {1, 17, 64, 128, emulated ? 130 : 4096})
    for (const bool awkward : {false, true}) {
      Matrix a(tg::Type::f16, cols, m, k, {awkward ? 1 : 0}), d(tg::Type::f32, rows, m, n);
      a.fill([&](std::int64_t i, std::int64_t j) { return row.at(0, i == 0 || i == m - 1 ? j : (i + j) % k); });
      REQUIRE(
          tg::dynamic_gemm(a.view(), b.view(), d.view(),
                           {.on_portable = tg::OnPortable::allow, .max_sms = awkward ? 5 : 0, .batch_invariant = true})
              .ok());
      d.download();
      for (const int i : {0, m - 1}) {
        std::vector<float> values(n);
        for (int j = 0; j < n; ++j) values[j] = d.at(i, j);
        if (first.empty()) first = values;
        CHECK((values == first));
      }
    }
}

TEST_CASE("the other options change no result") {
  const tg::Options others[]{{.dependent_launch = false}, {.constant_a = true}, {.constant_b = true}};
  for (const Subject& subject : subjects())
    for (const tg::Options& options : others)
      if (subject.is_plain())
        CHECK(failure(subject, {.m = 20, .n = 72, .k = emulated ? 130 : 2000, .options = options}) == "");
}

TEST_CASE("a capped call keeps to clusters of two, which can start on scattered SMs") {
  const int shapes[][3]{{256, 256, 65536}, {16, 1280, 8192}, {1024, 1024, 1024}, {128, 6144, 4096}, {8, 512, 16384}};
  int larger = 0, wide = 0;
  for (const auto& [m, n, k] : shapes) {
    const Matrix a(tg::Type::bf16, rows, m, k), b(tg::Type::bf16, cols, k, n), d(tg::Type::bf16, rows, m, n);
    for (const int max_sms : {0, 64}) {
      tg::Plan plan;
      plan_of(plan, a.view(), b.view(), d.view(), {.on_portable = tg::OnPortable::allow, .max_sms = max_sms}).check();
      const std::string words = plan.description(), spread = words.substr(words.find("cluster"));
      // As in "cluster 2x1, split K 3x1".
      const int blocks = (spread[8] - '0') * (spread[10] - '0') * (spread[21] - '0');
      if (max_sms > 0) CHECK_MESSAGE(blocks <= 2, words);
      larger += blocks > 2;
      wide += !spread.ends_with("x1");
    }
  }
  CHECK((larger > 0) == on_hopper());
  CHECK(wide > 0);
}
