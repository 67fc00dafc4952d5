// Mistakes in the arguments of a Pipeline's calls, which break no rule of the hardware and give a wrong result.
#include "../support/fused.hpp"
#include "scoped_settings.hpp"

namespace {

using tg::emulator::Problem;
using A = tg::RowMajor<bf16>;
using B = tg::ColMajor<bf16>;
using Small = tg::Config<tg::Tile<64, 8, 16>, tg::Stages<2>, tg::Producer>;
using Pipe = tg::Pipeline<Small, A, B>;

__global__ void two_sides(A a, B b, tg::Work loaded, tg::Work multiplied) {
  Pipe pipe;
  pipe.split(
      [&](auto loader) { loader.load(a, b, loaded.origin, loaded.steps); },
      [&](auto multiplier) { static_cast<void>(multiplier.multiply(a, b, multiplied.origin, multiplied.steps)); });
}

using Alternating = tg::Pipeline<tg::Config<tg::Tile<64, 8, 16>, tg::Stages<2>, tg::Producer, tg::PingPong>, A, B>;

__global__ void turns(A a, B b, bool takes_turns, bool multiplies) {
  Alternating pipe;
  pipe.split(
      [&](auto loader) {
        for (int i = 0; i < 2; ++i) loader.load(a, b, {});
      },
      [&](auto multiplier) {
        for (int i = 0; i < 2; ++i)
          if ((!takes_turns || multiplier.take_turn(a)) && multiplies) static_cast<void>(multiplier.multiply(a, b, {}));
      });
}

template <class Own>
__global__ void one_tile(typename Own::SourceA a, typename Own::SourceB b, tg::Coord origin) {
  Own pipe;
  static_cast<void>(pipe.multiply(a, b, origin));
}

template <class Config, class Left, class Right>
std::string multiply_at(const Left& left, const Right& right, tg::Coord origin) {
  using Own = tg::Pipeline<Config, Left, Right>;
  typename Own::SourceA a;
  typename Own::SourceB b;
  tg::prepare(a, left).check();
  tg::prepare(b, right).check();
  return tg::launch<Own>(one_tile<Own>, 1, quietly, a, b, origin).message();
}

struct TwoSides : ScopedSettings {
  Typed<A> a{128, 64};
  Typed<B> b{64, 16};

  std::string run(tg::Work loaded, tg::Work multiplied) const {
    return tg::launch<Pipe>(two_sides, 1, quietly, *a, *b, loaded, multiplied).message();
  }
};

bool has(const std::string& message, const char* words) { return message.find(words) != std::string::npos; }

}  // namespace

TEST_CASE_FIXTURE(TwoSides, "a loader and a multiplier must agree on the origin and on the steps") {
  for (settings.seed = 0; settings.seed < 4; ++settings.seed) {
    CHECK(run({{64, 8}, {1, 3}}, {{64, 8}, {1, 3}}) == "ok");
    CHECK(run({{}, {.backwards = true}}, {}) == "ok");
    CHECK(has(run({{64, 0}, {}}, {}), "the loader puts the tile at (64, 0)"));
    CHECK(tg::emulator::last_report()->problem == Problem::mismatch);
    CHECK(has(run({{0, 0, 1}, {}}, {}), "of matrix 1"));
    CHECK(has(run({{}, {1, 3}}, {{}, {0, 2}}), "at k = 32 in stage 1, and the multiplier expects"));
    CHECK(has(run({{}, {0, 3}}, {{}, {0, 2}}), "3 stages were loaded and only 2 acquired"));
    CHECK(has(run({{}, {0, 2}}, {{}, {0, 3}}), "deadlock"));
  }
}

TEST_CASE_FIXTURE(TwoSides, "a K that differs, and steps that count elements, are warnings") {
  const auto& warnings = tg::emulator::last_warnings();
  CHECK(run({{}, {0, 64}}, {{}, {0, 64}}) == "ok");
  REQUIRE(!warnings.empty());
  CHECK(has(warnings[0], "Steps end at 64 and K has only 4"));
  CHECK(tg::launch<Pipe>(two_sides, 1, quietly, *a, (*b).slice(0, 0, 48, 16), {}, {}).ok());
  REQUIRE(!warnings.empty());
  CHECK(has(warnings[0], "A has 64 columns and B has 48 rows"));
  CHECK(run({{}, {0, 5}}, {{}, {0, 5}}) == "ok");
  CHECK(warnings.empty());
}

TEST_CASE_FIXTURE(TwoSides, "with ping-pong, each tile takes a turn and each turn a tile") {
  CHECK(tg::launch<Alternating>(turns, 1, quietly, *a, *b, true, true).message() == "ok");
  CHECK(has(tg::launch<Alternating>(turns, 1, quietly, *a, *b, false, true).message(), "multiplies out of turn"));
  CHECK(has(tg::launch<Alternating>(turns, 1, quietly, *a, *b, true, false).message(), "without having multiplied"));
}

TEST_CASE("an origin must lie on the grid that its operand's format needs") {
  using Deep = tg::Config<tg::Tile<64, 16, 128>, tg::Stages<2>>;
  const auto packed_weights = device_memory(tg::int4_bytes<128>(128, 128));
  const auto weights = tg::int4_weights<bf16, 128>(packed_weights.get(), 128, 128).transposed();
  const Typed<B> tokens(128, 16);
  CHECK(multiply_at<Deep>(weights, *tokens, {64, 3}) == "ok");
  CHECK(has(multiply_at<Deep>(weights, *tokens, {32, 0}), "starts at 32, not on a multiple of 64"));

  const Typed<tg::RowMajor<e4m3>> a(128, 128);
  const Typed<tg::ColMajor<e4m3>> b(128, 256);
  const Line<float> a_scales(128, 1), b_scales(1, 2);
  const auto left = tg::block_scaled<1, 128>(*a, *a_scales);
  const auto right = tg::block_scaled<128, 128>(*b, *b_scales);
  CHECK(multiply_at<Deep>(left, right, {5, 112}) == "ok");
  CHECK(has(multiply_at<Deep>(left, right, {0, 120}), "starts at 120, not on a multiple of 16"));
}
