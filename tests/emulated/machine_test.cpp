// The emulator as a machine for users' kernels, and the builds and GPUs that only it can stand in for.
#include <doctest/doctest.h>

#include <bitset>
#include <set>
#include <thread>

#include "../plans.hpp"
#include "../support/subject.hpp"
#include "scoped_settings.hpp"

namespace {

using Warps4 = tg::Block<128>;

struct Pair : Warps4 {
  static constexpr dim3 cluster = dim3(2);
};

__global__ void block_sums(int* sums) {
  __shared__ int partial[4];
  int value = static_cast<int>(threadIdx.x + 1000 * (blockIdx.x + gridDim.x * blockIdx.y));
  for (int distance = 16; distance > 0; distance /= 2) value += __shfl_down_sync(~0U, value, distance);
  if (threadIdx.x % 32 == 0) partial[threadIdx.x / 32] = value;
  __syncthreads();
  if (threadIdx.x >= 4) return;
  atomicAdd(&sums[blockIdx.x + gridDim.x * blockIdx.y], partial[threadIdx.x]);
}

__global__ void take_numbers(int* order) { order[1 + atomicAdd(order, 1)] = static_cast<int>(threadIdx.x); }

__global__ void read_fresh_memory(std::uint64_t* out) { *out = tg::dynamic_shared<std::uint64_t>(); }

// Its A has to be copied, so it takes scratch memory.
// Beside an aligned B, an unaligned A is always copied.
tg::Status unaligned_gemm(const tg::Options& options = {}) {
  const Matrix a(tg::Type::bf16, tg::Order::row_major, 14, 7, packed), b(tg::Type::bf16, tg::Order::col_major, 7, 7),
      d(tg::Type::bf16, tg::Order::row_major, 14, 7);
  return tg::dynamic_gemm(a.view(), b.view(), d.view(), options);
}

// How many blocks the GEMM kernel of `call` has. Only that kernel waits for a wgmma.
template <class Call>
unsigned most_blocks_of(const Call& call) {
  const ScopedSettings scope;
  unsigned most = 0;
  scope.settings.omit = [&](const char* instruction, tg::emulator::Location) {
    if (std::string_view(instruction) == "wgmma_wait") most = std::max(most, gridDim.x * gridDim.y * gridDim.z);
    return false;
  };
  call().check();
  return most;
}

tg::Status small_gemm(const tg::Options& options = {}) {
  const Matrix a(tg::Type::bf16, tg::Order::row_major, 8, 8), d(tg::Type::bf16, tg::Order::row_major, 8, 8);
  return tg::dynamic_gemm(a.view(), a.as<tg::ColMajor<bf16>>(), d.view(), options);
}

}  // namespace

TEST_CASE("indices, shared memory, barriers, shuffles and atomics work, in clusters too") {
  std::vector<int> sums(12), expected(12);
  REQUIRE(tg::launch<Pair>(block_sums, dim3(4, 3), nullptr, sums.data()).message() == "ok");
  for (int block = 0; block < 12; ++block) expected[block] = 127 * 64 + 128000 * block;
  CHECK(sums == expected);
}

TEST_CASE_FIXTURE(ScopedSettings, "the seed decides the order of threads and the garbage") {
  const auto run = [&](int seed) {
    settings.seed = seed;
    std::pair<std::vector<int>, std::uint64_t> seen{std::vector<int>(129), 0};
    tg::launch<Warps4>(take_numbers, 1, nullptr, seen.first.data()).check();
    tg::launch<tg::Block<1, 8>>(read_fresh_memory, 1, nullptr, &seen.second).check();
    return seen;
  };
  CHECK(run(1) == run(1));
  CHECK(run(1).first != run(2).first);
  CHECK(run(1).second != run(2).second);
}

TEST_CASE("the hardware's launch limits hold") {
  const tg::Status status = tg::launch<Warps4>(take_numbers, dim3(1, 65536), nullptr, nullptr);
  CHECK(status.cuda_error() == cudaErrorInvalidConfiguration);
  CHECK(cudaGetLastError() == cudaSuccess);
}

TEST_CASE_FIXTURE(ScopedSettings, "host memory is device memory unless a test says otherwise") {
  settings.host_memory_is_ok = true;
  const std::vector<bf16> ones(std::size_t{5} * 7, tg::from_float<bf16>(1));
  std::vector<bf16> d(std::size_t{5} * 5);
  REQUIRE(tg::dynamic_gemm(tg::row_major(ones.data(), 5, 7), tg::col_major(ones.data(), 7, 5),
                           tg::row_major(d.data(), 5, 5))
              .ok());
  for (const bf16 value : d) CHECK(tg::to_float(value) == 7);
}

TEST_CASE_FIXTURE(ScopedSettings, "the path is the image's, and a slow one on Hopper can be refused") {
  CHECK(tg::current_path() == tg::Path::hopper);
  settings.path = tg::Path::portable;
  CHECK(tg::current_path() == tg::Path::portable);
  const tg::Status status = small_gemm({.on_portable = tg::OnPortable::refuse});
  CHECK(status.code() == tg::Code::portable_refused);
  CHECK(status.message().ends_with(
      "add -gencode arch=compute_90a,code=sm_90a (in CMake, 90a-real in CMAKE_CUDA_ARCHITECTURES)"));
  settings.capability = 80;
  CHECK(small_gemm({.on_portable = tg::OnPortable::refuse}).ok());
}

TEST_CASE_FIXTURE(ScopedSettings, "no usable image, or too old a GPU, is a Status") {
  settings.capability = 120;
  CHECK(tg::current_path() == tg::Path::none);
  CHECK(small_gemm().code() == tg::Code::no_kernel_image);
  CHECK(small_gemm().message().ends_with(
      "add -gencode arch=compute_120,code=sm_120 (in CMake, 120-real in CMAKE_CUDA_ARCHITECTURES)"));
  settings.capability = 75;
  CHECK(small_gemm().message() == "tilegemm: this GPU is sm_75, and sm_80 is the oldest supported");
  CHECK(cudaGetLastError() == cudaSuccess);
}

TEST_CASE_FIXTURE(ScopedSettings, "any number of SMs") {
  for (const int sms : {1, 2, 3, 16, 114})
    for (const Subject& subject : subjects()) {
      settings.sms = sms;
      if (subject.is_plain() && subject.d == tg::Order::row_major) CHECK(failure(subject, {260, 270, 600}) == "");
    }
}

TEST_CASE("given the workspace that it asks for, a call never allocates") {
  std::mt19937 engine(1);
  Matrix a(tg::Type::bf16, tg::Order::row_major, 40, 999, packed), b(tg::Type::bf16, tg::Order::col_major, 999, 24);
  Matrix d(tg::Type::bf16, tg::Order::row_major, 40, 24);
  a.fill_small_integers(engine);
  b.fill_small_integers(engine);
  const std::size_t bytes = tg::dynamic_workspace_bytes(a.view(), b.view(), d.view());
  const auto workspace = device_memory(bytes);
  const auto& heap = tg::detail::emulation::heap();
  const std::size_t allocations = heap.allocations(), live = heap.live_allocations();

  CHECK(tg::dynamic_gemm(a.view(), b.view(), d.view(), {.workspace = {workspace.get(), bytes}}).message() == "ok");
  CHECK(difference(d, product_of(a, b)) == "");
  CHECK(heap.allocations() == allocations);
  CHECK(tg::dynamic_gemm(a.view(), b.view(), d.view()).ok());
  CHECK(heap.allocations() == allocations + 1);
  CHECK(heap.live_allocations() == live);
}

TEST_CASE("several host threads, and a reset between calls") {
  std::vector<std::string> failures(4);
  std::vector<std::thread> threads;
  threads.reserve(failures.size());
  for (std::string& wrong : failures) threads.emplace_back([&] { wrong = failure(subjects()[0], {70, 70, 70}); });
  for (std::thread& thread : threads) thread.join();
  CHECK(failures == std::vector<std::string>(4));
  CHECK(small_gemm().ok());
  must(cudaDeviceReset());
  CHECK(small_gemm().ok());
}

TEST_CASE("the overlap check agrees with counting bytes") {
  std::mt19937 engine(1);
  const auto draw = [&] {
    const auto number = [&](unsigned limit) { return static_cast<std::int64_t>(engine() % limit); };
    const std::int64_t length = 1 + number(4);
    return tg::detail::Footprint{number(30), 1 + number(6), length, length + number(6)};
  };
  const auto bytes_of = [](const tg::detail::Footprint& runs) {
    std::set<std::int64_t> bytes;
    for (std::int64_t i = 0; i < runs.count * runs.length; ++i)
      bytes.insert(runs.start + i / runs.length * runs.stride + i % runs.length);
    return bytes;
  };
  int disagreements = 0;
  for (int i = 0; i < 50000; ++i) {
    const tg::detail::Footprint a = draw(), b = draw();
    std::set<std::int64_t> first = bytes_of(a), second = bytes_of(b);
    first.merge(second);
    disagreements += tg::detail::overlap(a, b) != !second.empty();
  }
  CHECK(disagreements == 0);
}

TEST_CASE("so does that of batches, however their matrices interleave") {
  std::mt19937 engine(1);
  const auto number = [&](unsigned limit) { return static_cast<std::int64_t>(engine() % limit); };
  const auto draw = [&] {
    const std::int64_t length = 1 + number(3);
    return tg::detail::Footprints{{number(40), 1 + number(4), length, length + number(20)}, 1 + number(4), number(25)};
  };
  const auto bytes_of = [](const tg::detail::Footprints& all) {
    std::bitset<256> bytes;
    for (std::int64_t matrix = 0; matrix < all.count; ++matrix)
      for (std::int64_t i = 0; i < all.first.count * all.first.length; ++i)
        bytes.set(all[matrix].start + i / all.first.length * all.first.stride + i % all.first.length);
    return bytes;
  };
  int disagreements = 0;
  for (int i = 0; i < 100000; ++i) {
    const tg::detail::Footprints a = draw(), b = draw();
    disagreements += tg::detail::overlap(a, b) != (bytes_of(a) & bytes_of(b)).any();
  }
  CHECK(disagreements == 0);
}

// Compared pair by pair, these would take hours.
TEST_CASE("a million column slices side by side do not overlap") {
  constexpr std::int64_t count = 1 << 20, ld = count * 64;
  const tg::detail::Footprints a{{0, 4, 32, ld}, count, 40}, d{{count * 40, 4, 16, ld}, count, 24};
  CHECK(!tg::detail::overlap(a, d));
  CHECK(tg::detail::overlap(a, {{count * 40 - 9, 4, 16, ld}, count, 24}));
}

TEST_CASE_FIXTURE(ScopedSettings, "malloc's memory is accepted where the GPU can address it") {
  const std::vector<bf16> ones(64, tg::from_float<bf16>(1));
  std::vector<bf16> d(64);
  const auto multiply = [&] {
    return tg::dynamic_gemm(tg::row_major(ones.data(), 8, 8), tg::col_major(ones.data(), 8, 8),
                            tg::row_major(d.data(), 8, 8));
  };
  CHECK(multiply().code() == tg::Code::invalid_pointer);
  settings.addresses_pageable_memory = true;
  REQUIRE(multiply().message() == "ok");
  CHECK(tg::to_float(d.back()) == 8);
}

TEST_CASE_FIXTURE(ScopedSettings, "with no memory pools, the error names the workspace") {
  settings.has_memory_pools = false;
  CHECK(unaligned_gemm().message().ends_with(
      "give the call 224 bytes through Options::allocator, or for gemm() in Options::workspace"));
  const auto workspace = device_memory(224);
  CHECK(unaligned_gemm({.workspace = {workspace.get(), 224}}).message() == "ok");
}

TEST_CASE_FIXTURE(ScopedSettings, "a plan keeps to max_sms, and any call to its green context") {
  std::mt19937 engine(1);
  Matrix a(tg::Type::bf16, tg::Order::row_major, 16, 2048), b(tg::Type::bf16, tg::Order::col_major, 2048, 200);
  a.fill_small_integers(engine);
  b.fill_small_integers(engine);
  const auto blocks_of = [&](const auto& call) {
    Matrix d(tg::Type::bf16, tg::Order::row_major, 16, 200);
    const unsigned blocks = most_blocks_of([&] { return call(d.view()); });
    CHECK(difference(d, product_of(a, b)) == "");
    return blocks;
  };
  tg::Plan plan;
  const Matrix planned(tg::Type::bf16, tg::Order::row_major, 16, 200);
  plan_of(plan, a.view(), b.view(), planned.view()).check();
  const auto run = [&](tg::Options options) {
    return blocks_of([&](tg::AnyView d) { return plan.run(a.view(), b.view(), d, options); });
  };
  const auto tiny = device_memory(16);
  for (const char* spread : {"1x1, split K 4x1", "1x1, split K 1x4", "1x4, split K 1x1"}) {
    plan.pin(std::string("tile 64x64x64, cluster ") + spread).check();
    CHECK(run({}) > 3);
    CHECK(run({.max_sms = 3}) <= 3);
    CHECK(run({.workspace = {tiny.get(), 16}, .max_sms = 3}) <= 3);
  }
  const auto plain = [&](tg::AnyView d) { return tg::dynamic_gemm(a.view(), b.view(), d); };
  CHECK(blocks_of(plain) > 2);
  settings.green_context_sms = 2;
  CHECK(blocks_of(plain) <= 2);
  CHECK(run({}) <= 2);
}
