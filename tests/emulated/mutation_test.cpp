// The library's kernels raise no report under any seed, and each of their fences, waits and barriers is needed.
#include <doctest/doctest.h>

#include <set>

#include "../support/add_subject.hpp"
#include "scoped_settings.hpp"

namespace {

using A = tg::RowMajor<bf16>;
using B = tg::ColMajor<bf16>;
using Tile = tg::Tile<64, 136, 32>;

template <class... Descriptors>
Subject small(const char* name) {
  using Kernel = tg::Combination<A, B, A, tg::detail::WithDefaults<tg::Config<Descriptors...>, Tile, tg::Stages<2>>>;
  constexpr tg::Type type = tg::Type::bf16;
  return {name, type, type, type, A::order, B::order, A::order, 0, 0, 0, 0, 0, 0, tg::detail::dispatch<Kernel>};
}

// Builds a ring twice on one storage, which a GEMM never does, and drops a group in the middle of it.
using Crew = tg::Crew<tg::Config<tg::Warpgroups<1>, tg::Producer>>;
using Ring = tg::Ring<Crew, 1, tg::SharedTile<bf16, 64, 16, A::order>, tg::SharedTile<bf16, 16, 8, B::order>>;

__global__ void rebuild(const tg::TmaSource<Ring::Tile<0>> a, B b) {
  const Crew crew;
  for (int round = 0; round < 2; ++round) {
    {
      Ring ring(tg::dynamic_shared<Ring::Storage>(), crew);
      for (int step = 0; step < 2; ++step) {
        if (crew.loads()) {
          ring.load(tg::tile_at(a, {}), tg::tile_at(b, {}));
        } else {
          auto stage = ring.acquire();
          static_cast<void>(tg::issue(tg::fresh, tg::operands(stage.load(), std::move(stage))));
        }
      }
    }
    if (threadIdx.x == 200)
      tg::detail::arch::store_shared(tg::detail::arch::shared_address(&tg::dynamic_shared<Ring::Storage>()), 0);
    __syncthreads();
  }
}

// The first thing that goes wrong in a workload with every loader, several tiles for each block, and a repack.
std::string first_failure() {
  static const Subject kernels[]{small<tg::Cluster<2, 1>>("multicast"),
                                 small<tg::Tma>("TMA"),
                                 small<tg::CpAsync>("cp.async"),
                                 small<tg::CpAsync, tg::NoProducer>("no producer"),
                                 small<tg::SplitK<2, 2>, tg::Stages<4>>("split"),
                                 small<tg::CpAsync, tg::Tile<64, 136, 96>, tg::Stages<4>>("commit groups")};
  for (const Subject& kernel : kernels)
    if (std::string wrong = failure(kernel, {.m = 130, .n = 136, .k = 75, .a = packed, .options = {.max_sms = 1}});
        !wrong.empty())
      return wrong;
  // B is unaligned, so threads store it themselves.
  const Matrix a = Matrix::of<A>(64, 16), b = Matrix::of<B>(16, 8, {.offset = 1});
  tg::TmaSource<Ring::Tile<0>> source;
  tg::prepare(source, a.as<A>()).check();
  const tg::Status status =
      tg::launch<tg::Block<Crew::threads, sizeof(Ring::Storage)>>(rebuild, 1, nullptr, source, b.as<B>());
  return status.ok() ? "" : status.message();
}

std::string name_of(const char* instruction, tg::emulator::Location location) {
  const std::string file = location.file;
  return tg::detail::text(file.substr(file.rfind('/') + 1), ":", location.line, " ", instruction);
}

}  // namespace

TEST_CASE_FIXTURE(ScopedSettings, "the library's kernels raise no report over 100 seeds") {
  for (settings.seed = 0; settings.seed < 100; ++settings.seed) REQUIRE(first_failure() == "");
}

TEST_CASE_FIXTURE(ScopedSettings, "leaving out any one fence, wait or barrier is noticed") {
  std::set<std::string> sites;
  settings.omit = [&](const char* instruction, tg::emulator::Location location) {
    if (std::string_view(location.file) != __FILE__) sites.insert(name_of(instruction, location));
    return false;
  };
  REQUIRE(first_failure() == "");
  MESSAGE(sites.size(), " fences, waits and barriers");
  CHECK(sites.size() >= 25);

  for (const std::string& site : sites) {
    settings.omit = [&](const char* instruction, tg::emulator::Location location) {
      return name_of(instruction, location) == site;
    };
    std::string wrong;
    for (settings.seed = 0; settings.seed < 4 && wrong.empty(); ++settings.seed) wrong = first_failure();
    CHECK_MESSAGE(!wrong.empty(), site, " was not missed");
  }
}
