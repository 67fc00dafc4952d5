// Streams A in from pinned memory, and D out to it, while one launch multiplies. Then it times that beside copy,
// multiply, copy.
#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstring>
#include <span>
#include <thread>

#include "example.hpp"

namespace {

using bf16 = __nv_bfloat16;

// At these sizes an H100 takes about as long for the product as PCIe 5 does for the two copies.
constexpr std::int64_t m = emulated ? 300 : 8192, n = emulated ? 64 : 24576, k = emulated ? 64 : 24576;
constexpr std::int64_t chunk_rows = emulated ? 128 : 1024, chunk_count = tg::ceil_div(m, chunk_rows);

template <class T>
struct Pinned : std::span<T> {
  explicit Pinned(std::size_t size) {
    void* memory = nullptr;
    check(cudaMallocHost(&memory, size * sizeof(T)));
    std::memset(memory, 0, size * sizeof(T));
    static_cast<std::span<T>&>(*this) = {static_cast<T*>(memory), size};
  }
  Pinned(const Pinned&) = delete;
  Pinned& operator=(const Pinned&) = delete;
  ~Pinned() { cudaFreeHost(this->data()); }
};

// Drawing a billion values would take longer than all the rest, so a prime number of them repeats.
void fill_randomly(std::span<bf16> values) {
  const std::vector<bf16> drawn = random_values<bf16>(100003);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = drawn[i % drawn.size()];
}

// Copies one chunk of a matrix with this many columns.
void copy_chunk(bf16* to, const bf16* from, std::int64_t chunk, std::int64_t cols, cudaStream_t stream) {
  const std::int64_t first = chunk * chunk_rows, rows = std::min(chunk_rows, m - first);
  check(cudaMemcpyAsync(to + first * cols, from + first * cols, rows * cols * sizeof(bf16), cudaMemcpyDefault, stream));
}

template <class Work>
double milliseconds_of(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  check(cudaDeviceSynchronize());
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace

int main() try {
  const Pinned<bf16> input(m * k), output(m * n);
  std::vector<bf16> weights(n * k);
  fill_randomly(input);
  fill_randomly(weights);
  const DeviceArray<bf16> a_memory(m * k), b_memory(weights), d_memory(m * n);
  const auto a = tg::row_major(a_memory.data(), m, k);
  const auto b = tg::col_major(b_memory.data(), k, n);
  const auto d = tg::row_major(d_memory.data(), m, n);

  const std::vector<unsigned> zeros(chunk_count);
  const DeviceArray<unsigned> ready(zeros), tile_counts(zeros);
  // The host watches the counters, so they are in its own memory.
  const Pinned<unsigned> completed(chunk_count), one(1);
  one[0] = 1;
  cudaStream_t upload = nullptr, compute = nullptr, download = nullptr;
  for (cudaStream_t* stream : {&upload, &compute, &download})
    check(cudaStreamCreateWithFlags(stream, cudaStreamNonBlocking));
  check(cudaDeviceSynchronize());

  unsigned launches = 0;
  const auto streamed = [&] {
    // A copy sets each flag, since a kernel would find no SM free.
    for (std::int64_t chunk = 0; chunk < chunk_count; ++chunk) {
      copy_chunk(a.data, input.data(), chunk, k, upload);
      check(cudaMemcpyAsync(ready.data() + chunk, one.data(), sizeof(unsigned), cudaMemcpyDefault, upload));
    }
    const tg::Chunks chunks{
        .rows = chunk_rows, .ready = ready.data(), .completed = completed.data(), .tile_counts = tile_counts.data()};
    tg::gemm(tg::chunked_rows(a, chunks), b, d, {.stream = compute}).check();
    ++launches;
    for (std::int64_t chunk = 0; chunk < chunk_count; ++chunk) {
      while (std::atomic_ref(completed[chunk]).load() != launches) std::this_thread::yield();
      copy_chunk(output.data(), d.data, chunk, n, download);
    }
  };
  const auto copy_in = [&] {
    check(cudaMemcpyAsync(a.data, input.data(), input.size_bytes(), cudaMemcpyDefault, compute));
  };
  const auto multiply = [&] { tg::gemm(a, b, d, {.stream = compute}).check(); };
  const auto copy_out = [&] {
    check(cudaMemcpyAsync(output.data(), d.data, output.size_bytes(), cudaMemcpyDefault, compute));
  };

  // One element of every eighth row, against fp64 and relative to a typical element.
  milliseconds_of(streamed);
  double worst = 0;
  for (std::int64_t row = 0; row < m; row += 8) {
    const std::int64_t col = row * 37 % n;
    double expected = 0;
    for (std::int64_t i = 0; i < k; ++i)
      expected += double{tg::to_float(input[row * k + i])} * tg::to_float(weights[col * k + i]);
    worst = worse(worst, (tg::to_float(output[row * n + col]) - expected) / (std::fabs(expected) + std::sqrt(k)));
  }
  if (const int status = report("streamed product", worst, 0.005); status != 0 || emulated) return status;

  // The median of seven runs each.
  const auto median_of = [](const auto& work) {
    std::vector<double> times(7);
    for (double& time : times) time = milliseconds_of(work);
    std::ranges::sort(times);
    return times[times.size() / 2];
  };
  const double copies = median_of([&] { copy_in(), copy_out(); }), product = median_of(multiply);
  const double in_turn = median_of([&] { copy_in(), multiply(), copy_out(); }), at_once = median_of(streamed);
  std::printf("%ld x %ld x %ld: the copies take %.1f ms and the product %.1f\n", m, n, k, copies, product);
  std::printf("copy, multiply, copy: %.1f ms; streamed: %.1f ms, which is %.2f times as fast\n", in_turn, at_once,
              in_turn / at_once);
} catch (const tg::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
