// Chunks of A that arrive while the kernel runs, and chunks of D that are read the moment that they are reported.
#include <chrono>
#include <thread>

#include "../support/chunks.hpp"

namespace {

using namespace std::chrono_literals;

struct Watchers {
  static constexpr int threads = 1024, shared_bytes = 0;
};

// Block c waits for chunk c's report, and then counts the elements that it finds unwritten. It reads backwards, since
// the last rows are the last to be stored.
template <class D>
__global__ void watch(D d, int rows, const volatile unsigned* completed, unsigned launches, volatile unsigned* seen) {
  const int chunk = static_cast<int>(blockIdx.x), begin = chunk * rows,
            end = min(begin + rows, static_cast<int>(d.rows));
  while (threadIdx.x == 0 && completed[chunk] != launches) __nanosleep(20);
  __threadfence();
  __syncthreads();
  bool is_unwritten = false;
  for (std::int64_t i = (end - begin) * d.cols - 1 - threadIdx.x; i >= 0; i -= Watchers::threads) {
    const std::int64_t row = begin + i / d.cols, col = i % d.cols;
    const float value =
        tg::to_float(__ldcv(d.data + (D::order == tg::Order::row_major ? row * d.ld + col : col * d.ld + row)));
    is_unwritten |= value != value;
  }
  const bool is_early = __syncthreads_or(is_unwritten) != 0;
  if (threadIdx.x == 0) seen[chunk] = is_early ? 2 : 1;
}

__global__ void set_flag(volatile unsigned* flag) { *flag = 1; }

std::shared_ptr<unsigned[]> pinned(std::size_t count) {
  void* memory = nullptr;
  must(cudaMallocHost(&memory, count * sizeof(unsigned)));
  return {static_cast<unsigned*>(memory), cudaFreeHost};
}

}  // namespace

TEST_CASE_TEMPLATE("a chunk of A is awaited, and one of D is reported neither early nor only after the next", Kernel,
                   CHUNKED_KERNELS) {
  constexpr int m = 1200, n = 1544, k = 1024, rows = 256, count = 5, first = 3;
  std::mt19937 engine(1);
  const Typed<tg::RowMajor<bf16>> source(m, k, engine), a(m, k, engine);
  const Typed<tg::ColMajor<bf16>> b(k, n, engine);
  Typed<typename Kernel::D> d(m, n, packed);
  const std::vector<unsigned> zeros(count);
  const OnDevice<unsigned> ready(std::vector<unsigned>(count, 1)), completed(zeros), tile_counts(zeros);
  const auto words = pinned(count + 1);
  volatile unsigned* const seen = words.get();
  words[count] = 1;
  cudaStream_t compute = nullptr, copy = nullptr, watching = nullptr;
  for (cudaStream_t* stream : {&compute, &copy, &watching})
    must(cudaStreamCreateWithFlags(stream, cudaStreamNonBlocking));

  // Few SMs, so that each block has tiles in every chunk.
  const tg::Options options{.stream = compute, .on_portable = tg::OnPortable::allow, .max_sms = 4};
  const auto multiply = [&] {
    const tg::Chunks chunks{rows, first, ready.data(), completed.data(), tile_counts.data()};
    REQUIRE(Kernel::gemm(tg::chunked_rows(*a, chunks), *b, *d, options).message() == "ok");
  };
  const auto start_watching = [&](unsigned launches) {
    tg::launch<Watchers>(watch<typename Kernel::D>, count, {.stream = watching, .on_portable = tg::OnPortable::allow},
                         *d, rows, completed.data(), launches, seen)
        .check();
  };
  // A kernel's first load may wait for those that are running.
  multiply();
  must(cudaDeviceSynchronize());
  start_watching(1);
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t replay = nullptr;
  must(cudaStreamBeginCapture(compute, cudaStreamCaptureModeThreadLocal));
  multiply();
  must(cudaStreamEndCapture(compute, &graph));
  must(cudaGraphInstantiate(&replay, graph));

  for (unsigned launches = 2; launches < 6; ++launches) {
    must(cudaDeviceSynchronize());
    must(cudaMemset(a.data(), 0xff, sizeof(bf16) * m * k));
    must(cudaMemset(d.data(), 0xff, sizeof(*d.data()) * m * n));
    must(cudaDeviceSynchronize());
    std::fill_n(words.get(), count, 0);
    must(cudaGraphLaunch(replay, compute));
    start_watching(launches);
    for (int turn = 0; turn < count; ++turn) {
      const int chunk = (first + turn) % count, offset = chunk * rows * k;
      std::this_thread::sleep_for(1ms);
      CHECK(+seen[chunk] == 0);
      must(cudaMemcpyAsync(a.data() + offset, source.bytes().data() + source.first_byte() + sizeof(bf16) * offset,
                           sizeof(bf16) * std::min(rows * k, m * k - offset), cudaMemcpyHostToDevice, copy));
      must(cudaMemcpyAsync(ready.data() + chunk, &words[count], sizeof(unsigned), cudaMemcpyHostToDevice, copy));
      // The limit only keeps a failure from hanging the run.
      for (int waits = 0; seen[chunk] == 0 && waits < 20000; ++waits) std::this_thread::sleep_for(1ms);
      CHECK(+seen[chunk] == 1);
    }
  }
  CHECK(difference(d, product_of(source, b)) == "");
  must(cudaGraphExecDestroy(replay));
  must(cudaGraphDestroy(graph));
  for (cudaStream_t stream : {compute, copy, watching}) must(cudaStreamDestroy(stream));
}

TEST_CASE("the next kernel does not take the SMs that max_sms left for the sender of a flag") {
  constexpr int m = 2048, n = 2048, k = 256;
  using Wide = tg::Config<tg::Tile<128, 256, 64>>;
  std::mt19937 engine(1);
  const Typed<tg::RowMajor<bf16>> a(m, k, engine), tall(8 * m, k, engine);
  const Typed<tg::ColMajor<bf16>> b(k, n, engine);
  Typed<tg::RowMajor<bf16>> d(m, n, packed), next(8 * m, n, packed);
  const OnDevice<unsigned> tile_counts(std::vector<unsigned>(1));
  const auto ready = pinned(1);
  cudaStream_t compute = nullptr, sending = nullptr;
  for (cudaStream_t* stream : {&compute, &sending}) must(cudaStreamCreateWithFlags(stream, cudaStreamNonBlocking));
  const auto multiply = [&] {
    const tg::Chunks chunks{.rows = m, .ready = ready.get(), .tile_counts = tile_counts.data()};
    tg::Options options{.stream = compute, .on_portable = tg::OnPortable::allow};
    tg::Options capped = options;
    capped.max_sms = 4;
    tg::gemm<Wide>(tg::chunked_rows(*a, chunks), *b, *d, capped).check();
    tg::gemm<Wide>(*tall, *b, *next, options).check();
  };
  const auto send = [&] {
    tg::launch<Watchers>(set_flag, 1, {.stream = sending, .on_portable = tg::OnPortable::allow}, ready.get()).check();
  };
  // A kernel's first load may wait for those that are running.
  send();
  must(cudaDeviceSynchronize());
  multiply();
  must(cudaDeviceSynchronize());

  multiply();
  std::this_thread::sleep_for(50ms);
  send();
  for (int waits = 0; cudaStreamQuery(compute) != cudaSuccess && waits < 20000; ++waits)
    std::this_thread::sleep_for(1ms);
  CHECK(cudaStreamQuery(compute) == cudaSuccess);
  // This ends the run even if the sender never got an SM.
  *static_cast<volatile unsigned*>(ready.get()) = 1;
  CHECK(difference(d, product_of(a, b)) == "");
  for (cudaStream_t stream : {compute, sending}) must(cudaStreamDestroy(stream));
}
