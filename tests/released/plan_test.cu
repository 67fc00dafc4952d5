// Every plan description that 1.0.0 could give still pins, and reads back the same. A plan's members keep
// their addresses.
#include <filesystem>
#include <fstream>
#include <functional>

#include "1.0.0/tests/support/fused.hpp"

namespace {

template <class T>
auto input(T* data) {
  if constexpr (std::is_same_v<T, float>) return tg::tf32(tg::row_major(data, 256, 256));
  else return tg::row_major(data, 256, 256);
}

// Pinning reads no element, so the inputs are left as they were allocated.
template <class T, class Output, class... Config>
void check_descriptions(const std::string& catalogue) {
  const std::shared_ptr<void> memory = device_memory(sizeof(T) * 256 * 256);
  const auto a = input(static_cast<T*>(memory.get()));
  const Typed<tg::RowMajor<Output>> d(256, 256);
  tg::Plan plan;
  tg::make_plan<Config...>(plan, a, a.transposed(), *d, quietly).check();

  const std::string name = catalogue + (tg::current_path() == tg::Path::hopper ? "_hopper.txt" : "_portable.txt");
  std::ifstream file(std::filesystem::path(__FILE__).parent_path() / "1.0.0/plans" / name);
  int count = 0;
  for (std::string description; std::getline(file, description); ++count) {
    CAPTURE(description);
    CHECK(plan.pin(description).message() == tg::Status{}.message());
    CHECK(plan.description() == description);
  }
  CHECK_MESSAGE(count > 0, name, " is missing or empty");
}

}  // namespace

TEST_CASE("1.0.0's plans for 16-bit inputs") { check_descriptions<bf16, float>("16_bit"); }
TEST_CASE("1.0.0's plans for FP8") { check_descriptions<e4m3, float>("fp8"); }
TEST_CASE("1.0.0's plans for FastAccumulation") { check_descriptions<e4m3, float, tg::FastAccumulation>("fp8_fast"); }
TEST_CASE("1.0.0's plans for int8") { check_descriptions<std::int8_t, int>("int8"); }
TEST_CASE("1.0.0's plans for tf32") { check_descriptions<float, float>("tf32"); }
TEST_CASE("1.0.0's plan for a Config") {
  check_descriptions<bf16, float, tg::Config<tg::Tile<64, 32, 64>, tg::Swap, tg::Cluster<2, 1>, tg::SplitK<2, 3>>>(
      "config");
}

TEST_CASE("a plan's members can be bound, as they could in 1.0.0") {
  tg::Plan empty;
  const tg::AnyView view = tg::row_major<bf16>(nullptr, 0, 0);
  CHECK(std::invoke(&tg::Plan::run, empty, view, view, view, tg::Options{}).code() == tg::Code::unsupported);
  CHECK(std::invoke(&tg::Plan::autotune, empty, view, view, view, tg::Options{}).code() == tg::Code::unsupported);
  CHECK(std::invoke(&tg::Plan::pin, empty, "tile").code() == tg::Code::unsupported);
  CHECK(std::invoke(&tg::Plan::description, empty) == "");
  CHECK(std::invoke(&tg::Plan::workspace_bytes, empty) == 0);
}
