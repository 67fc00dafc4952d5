// What the plain call chooses on each kind of GPU, and that it is right there.
#include <doctest/doctest.h>

#include <cstdio>

#include "../plans.hpp"
#include "../support/subject.hpp"
#include "scoped_settings.hpp"

namespace {

struct Gpu {
  const char* name;
  int capability, sms, shared_kib, megahertz, gigabytes_per_second;
};

constexpr Gpu a100{"A100", 80, 108, 163, 1410, 2039}, rtx_3090{"RTX 3090", 86, 82, 99, 1695, 936};
constexpr Gpu gpus[]{a100,
                     rtx_3090,
                     {"RTX 4090", 89, 128, 99, 2520, 1008},
                     {"B200", 100, 148, 227, 1965, 7680},
                     {"RTX 5090", 120, 170, 99, 2407, 1792}};

void become(const Gpu& gpu) {
  tg::emulator::Settings& settings = tg::emulator::settings();
  settings.path = tg::Path::portable;
  settings.capability = gpu.capability;
  settings.sms = gpu.sms;
  settings.shared_bytes = 1024 * gpu.shared_kib;
  settings.sm_megahertz = gpu.megahertz;
  settings.memory_gigabytes_per_second = gpu.gigabytes_per_second;
}

struct Chosen {
  std::string description;
  int rows = 0, cols = 0, parts = 0;  // The tile, as it lies in D.
  std::int64_t blocks = 0;
  double microseconds = 0;
};

// Planning reads no element, so the matrices have addresses and no memory.
tg::Plan plan_for(std::int64_t m, std::int64_t n, std::int64_t k) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): nothing is read there
  const auto place = [](std::uintptr_t index) { return reinterpret_cast<bf16*>(index << 40); };
  tg::emulator::settings().host_memory_is_ok = true;
  tg::Plan plan;
  plan_of(plan, tg::row_major(place(1), m, k), tg::col_major(place(2), k, n), tg::row_major(place(3), m, n), {})
      .check();
  return plan;
}

Chosen choice_for(std::int64_t m, std::int64_t n, std::int64_t k) {
  const tg::Plan plan = plan_for(m, n, k);
  Chosen chosen{plan.description()};
  // NOLINTNEXTLINE(cert-err34-c): the count is checked
  REQUIRE(std::sscanf(chosen.description.c_str(), "tile %dx%d%*[^,], cluster 1x1, split K 1x%d", &chosen.rows,
                      &chosen.cols, &chosen.parts) == 3);
  if (chosen.description.find("swapped") != std::string::npos) std::swap(chosen.rows, chosen.cols);
  chosen.blocks = tg::ceil_div(m, chosen.rows) * tg::ceil_div(n, chosen.cols) * chosen.parts;
  chosen.microseconds = std::stod(plan.estimate());
  return chosen;
}

}  // namespace

TEST_CASE_FIXTURE(ScopedSettings, "on Hopper, only a short D is swapped if TMA cannot write its lines") {
  settings.sms = 132;
  const auto is_swapped = [](std::int64_t m, std::int64_t n, std::int64_t k) {
    return plan_for(m, n, k).description().find("swapped") != std::string::npos;
  };
  CHECK(!is_swapped(1001, 1003, 1024));
  CHECK(is_swapped(8, 50257, 768));
}

TEST_CASE_FIXTURE(ScopedSettings, "each GPU gets tiles that suit the shape, and enough blocks for its SMs") {
  for (const Gpu& gpu : gpus) {
    become(gpu);
    const Chosen large = choice_for(8192, 8192, 8192), decode = choice_for(8, 1280, 8192),
                 deep = choice_for(256, 256, 65536);
    INFO(gpu.name, ": ", large.description, "; ", decode.description, "; ", deep.description);
    CHECK(large.rows * large.cols >= 128 * 96);
    CHECK(large.parts == 1);
    CHECK(decode.rows <= 32);
    for (const Chosen& split : {decode, deep}) {
      CHECK(split.parts > 1);
      CHECK(split.blocks >= gpu.sms * 3 / 4);
      CHECK(split.blocks <= gpu.sms * 2);
    }
  }
}

TEST_CASE_FIXTURE(ScopedSettings, "estimates follow the GPU's own tensor cores and memory") {
  // Their data sheets give 312 and 71 TFLOP/s.
  for (const auto& [gpu, teraflops] : {std::pair{a100, 312.0}, {rtx_3090, 71.0}}) {
    become(gpu);
    const std::string name = gpu.name;
    CAPTURE(name);
    const double of_peak_arithmetic = 2e-6 * 8192 * 8192 * 8192 / teraflops / choice_for(8192, 8192, 8192).microseconds;
    const double of_peak_memory =
        2e-3 * 28672 * 4096 / gpu.gigabytes_per_second / choice_for(8, 28672, 4096).microseconds;
    for (const double fraction : {of_peak_arithmetic, of_peak_memory}) CHECK((fraction > 0.7 && fraction < 1));
  }
}

TEST_CASE_FIXTURE(ScopedSettings, "with no memory pools and no workspace, K is not split") {
  become(a100);
  settings.has_memory_pools = false;
  CHECK(choice_for(256, 256, 65536).parts == 1);
}

TEST_CASE_FIXTURE(ScopedSettings, "the plain call is exact on each GPU, with every type") {
  for (const Gpu& gpu : gpus) {
    become(gpu);
    CAPTURE(gpu.name);
    for (const Subject& subject : subjects())
      if (subject.is_plain() && subject.d == tg::Order::row_major)
        CHECK(failure(subject, {.m = 9, .n = 40, .k = 1100}) == "");
  }
}
