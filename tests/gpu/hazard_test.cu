// Sizes too large to emulate, and races with other kernels.
#include <cudaTypedefs.h>
#include <doctest/doctest.h>

#include <chrono>
#include <thread>

#include "../support/subject.hpp"

namespace {

constexpr tg::Options quietly{.on_portable = tg::OnPortable::allow};

__global__ void fill(bf16* values, std::size_t count, float value) {
  for (std::size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x)
    values[i] = __float2bfloat16(value);
}

__global__ void count_others(const bf16* values, std::size_t count, float value, int* others) {
  for (std::size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x)
    if (__bfloat162float(values[i]) != value) atomicMax(others, 1);
}

// A matrix that never visits the host.
struct Filled {
  std::size_t count;
  std::shared_ptr<void> memory = device_memory(count * sizeof(bf16));

  Filled(std::int64_t elements, float value) : count(elements) {
    fill<<<1024, 256>>>(data(), count, value);
    must(cudaDeviceSynchronize());
  }
  bf16* data() const { return static_cast<bf16*>(memory.get()); }

  bool is_all(float value) const {
    const auto flag = device_memory(sizeof(int));
    int others = 0;
    must(cudaDeviceSynchronize());
    must(cudaMemset(flag.get(), 0, sizeof(int)));
    count_others<<<1024, 256>>>(data(), count, value, static_cast<int*>(flag.get()));
    must(cudaMemcpy(&others, flag.get(), sizeof(int), cudaMemcpyDeviceToHost));
    return others == 0;
  }
};

struct Ones {
  std::int64_t m, n, k;
  Filled a{m * k, 1}, b{k * n, 1}, d{m * n, NAN};

  tg::Status multiply(const tg::Options& options = quietly) const {
    return tg::dynamic_gemm(tg::row_major(a.data(), m, k), tg::col_major(b.data(), k, n), tg::row_major(d.data(), m, n),
                            options);
  }
};

// Lets the next kernel start at once, and only a millisecond later writes what that one will read.
__global__ void late_writer(bf16* values, std::size_t count, float value) {
#if __CUDA_ARCH__ >= 900
  cudaTriggerProgrammaticLaunchCompletion();
#endif
  for (int i = 0; i < 100; ++i) __nanosleep(10000);
  for (std::size_t i = threadIdx.x; i < count; i += blockDim.x) values[i] = __float2bfloat16(value);
}

__global__ void occupy(volatile int* released, int* started) {
  atomicAdd_system(started, 1);
  while (*released == 0) __nanosleep(1000);
}

// Calls one of the driver's functions, as of CUDA 12.5, without linking it.
template <class Function, class... Arguments>
void driver(const char* name, Arguments... arguments) {
  void* function = nullptr;
  must(cudaGetDriverEntryPointByVersion(name, &function, 12050, cudaEnableDefault, nullptr));
  INFO(name);
  REQUIRE(function != nullptr);
  REQUIRE(reinterpret_cast<Function>(function)(arguments...) == CUDA_SUCCESS);
}

}  // namespace

TEST_CASE("a D of more than 2^31 elements, and more than 65535 tiles along a side") {
  const std::int64_t shapes[][3]{{65600, 32768, 16}, {1 << 24, 8, 8}, {8, 1 << 24, 8}, {1 << 24, 3, 5}};
  for (const auto& [m, n, k] : shapes) {
    const Ones in{m, n, k};
    CHECK(in.multiply().message() == "ok");
    CHECK(in.d.is_all(static_cast<float>(k)));
  }
}

TEST_CASE("a dependent launch reads nothing early") {
  for (const std::int64_t m : {8, 512})
    for (const std::int64_t k : {256, 255, 4096}) {
      const Ones in{m, 512, k};
      for (const float value : {1.0F, 2.0F, 4.0F}) {
        late_writer<<<1, 256>>>(in.a.data(), in.a.count, value);
        CHECK(in.multiply().ok());
        CHECK(in.d.is_all(value * static_cast<float>(k)));
      }
    }
}

TEST_CASE("a GEMM finishes on the eight SMs that another kernel leaves, and its call does not wait for that kernel") {
  int sms = 0, shared_bytes = 0, *flags = nullptr;
  must(cudaDeviceGetAttribute(&sms, cudaDevAttrMultiProcessorCount, 0));
  must(cudaDeviceGetAttribute(&shared_bytes, cudaDevAttrMaxSharedMemoryPerBlockOptin, 0));
  must(cudaFuncSetAttribute(occupy, cudaFuncAttributeMaxDynamicSharedMemorySize, shared_bytes));
  must(cudaMallocHost(&flags, 2 * sizeof(int)));
  cudaStream_t streams[2];
  for (cudaStream_t& stream : streams) must(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  tg::Options options = quietly;
  options.stream = streams[1];
  // Clusters of more than two may not fit on scattered SMs, and a call with any cap takes none.
  options.max_sms = sms - 1;

  for (const Ones& in : {Ones{256, 256, 65536}, Ones{4096, 4096, 128}, Ones{16, 1280, 8192}, Ones{1024, 1024, 1024}}) {
    INFO(in.m, " x ", in.n, " x ", in.k);
    REQUIRE(in.multiply(options).ok());
    must(cudaMemsetAsync(in.d.data(), 0xff, in.d.count * sizeof(bf16), streams[1]));
    must(cudaDeviceSynchronize());
    volatile int *released = flags, *started = flags + 1;
    *released = 0;
    *started = 0;
    occupy<<<sms - 8, 1, shared_bytes, streams[0]>>>(released, flags + 1);
    const auto within_ten_seconds = [](const auto& done) {
      for (int i = 0; i < 10000 && !done(); ++i) std::this_thread::sleep_for(std::chrono::milliseconds(1));
      return done();
    };
    CHECK(within_ten_seconds([&] { return *started == sms - 8; }));
    CHECK(in.multiply(options).ok());
    CHECK(within_ten_seconds([&] { return cudaStreamQuery(streams[1]) == cudaSuccess; }));
    *released = 1;
    CHECK(in.d.is_all(static_cast<float>(in.k)));
  }
  for (cudaStream_t stream : streams) must(cudaStreamDestroy(stream));
  must(cudaFreeHost(flags));
}

TEST_CASE("a green context of eight SMs runs every kind of spread, as the current context or through its stream") {
  const Ones problems[]{{256, 256, 65536}, {2048, 2048, 128}, {16, 1280, 8192}, {64, 4096, 4096}, {99, 99, 255}};
  CUdevResource all{}, eight{};
  CUdevResourceDesc description = nullptr;
  CUgreenCtx green = nullptr;
  CUcontext context = nullptr;
  unsigned parts = 1;
  tg::Options options = quietly;
  driver<PFN_cuDeviceGetDevResource_v12040>("cuDeviceGetDevResource", 0, &all, CU_DEV_RESOURCE_TYPE_SM);
  driver<PFN_cuDevSmResourceSplitByCount_v12040>("cuDevSmResourceSplitByCount", &eight, &parts, &all, nullptr, 0, 8);
  driver<PFN_cuDevResourceGenerateDesc_v12040>("cuDevResourceGenerateDesc", &description, &eight, 1);
  driver<PFN_cuGreenCtxCreate_v12040>("cuGreenCtxCreate", &green, description, 0, CU_GREEN_CTX_DEFAULT_STREAM);
  driver<PFN_cuCtxFromGreenCtx_v12040>("cuCtxFromGreenCtx", &context, green);
  driver<PFN_cuGreenCtxStreamCreate_v12050>("cuGreenCtxStreamCreate", &options.stream, green, CU_STREAM_NON_BLOCKING,
                                            0);
  for (const Ones& in : problems)
    for (const bool is_current : {false, true}) {
      INFO(in.m, " x ", in.n, " x ", in.k, is_current ? " as the current context" : " through its stream");
      must(cudaMemsetAsync(in.d.data(), 0xff, in.d.count * sizeof(bf16), options.stream));
      if (is_current) driver<PFN_cuCtxPushCurrent_v4000>("cuCtxPushCurrent", context);
      CHECK(in.multiply(options).message() == "ok");
      if (is_current) driver<PFN_cuCtxPopCurrent_v4000>("cuCtxPopCurrent", &context);
      must(cudaStreamSynchronize(options.stream));
      CHECK(in.d.is_all(tg::to_float(tg::from_float<bf16>(static_cast<float>(in.k)))));
    }
  // A capture shows how many blocks a call has.
  cudaGraph_t graph = nullptr;
  cudaGraphNode_t node = nullptr;
  cudaKernelNodeParams launch{};
  std::size_t nodes = 1;
  must(cudaStreamBeginCapture(options.stream, cudaStreamCaptureModeGlobal));
  CHECK(problems[1].multiply(options).message() == "ok");
  must(cudaStreamEndCapture(options.stream, &graph));
  must(cudaGraphGetRootNodes(graph, &node, &nodes));
  must(cudaGraphKernelNodeGetParams(node, &launch));
  CHECK(launch.gridDim.x * launch.gridDim.y * launch.gridDim.z <= eight.sm.smCount);
  must(cudaGraphDestroy(graph));
  must(cudaStreamDestroy(options.stream));
  driver<PFN_cuGreenCtxDestroy_v12040>("cuGreenCtxDestroy", green);
}

TEST_CASE("clusters agree on odd tile counts, over 10,000 launches back to back") {
  const std::int64_t shapes[][3]{{1408, 1408, 384}, {1408, 1408, 256}, {1, 1, 64}, {384, 384, 64}};
  std::vector<std::pair<int, int>> seen;
  for (const Subject& subject : subjects()) {
    const std::pair cluster{subject.cluster_m, subject.cluster_n};
    if (subject.cluster_m * subject.cluster_n < 2 || std::find(seen.begin(), seen.end(), cluster) != seen.end())
      continue;
    seen.push_back(cluster);
    std::mt19937 engine(1);
    for (const auto& [m, n, k] : shapes) {
      Matrix a(subject.input, subject.a, m, k), b(subject.weights, subject.b, k, n), d(subject.output, subject.d, m, n);
      a.fill_small_integers(engine);
      b.fill_small_integers(engine);
      for (int launch = 0; launch < (k == 64 ? 10000 : 100); ++launch)
        subject.gemm(a.view(), b.view(), d.view(), quietly).check();
      CHECK(difference(d, product_of(a, b)) == "");
    }
  }
  CHECK(seen.size() >= 3);
}
