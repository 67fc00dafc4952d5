// The emulator as a machine for users' kernels, and the builds and GPUs that only it can stand in for.
#include <doctest/doctest.h>

#include <set>
#include <thread>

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
  CHECK(status.message().ends_with("add -gencode arch=compute_90a,code=sm_90a"));
  settings.capability = 80;
  CHECK(small_gemm({.on_portable = tg::OnPortable::refuse}).ok());
}

TEST_CASE_FIXTURE(ScopedSettings, "no usable image, or too old a GPU, is a Status") {
  settings.capability = 120;
  CHECK(tg::current_path() == tg::Path::none);
  CHECK(small_gemm().code() == tg::Code::no_kernel_image);
  CHECK(small_gemm().message().ends_with("add -gencode arch=compute_120,code=sm_120"));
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
  Matrix a(tg::Type::bf16, tg::Order::row_major, 40, 999, packed),
      b(tg::Type::bf16, tg::Order::col_major, 999, 24, packed);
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
