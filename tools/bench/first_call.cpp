// Times the first result of calls that are compiled at run time: from an empty cache, and then from the disk cache.
// Each is a new process, whose clock starts once CUDA has.
#include <sys/wait.h>

#include <chrono>

#include <tilegemm/jit.hpp>

#include "bench.hpp"

namespace {

namespace tg = tilegemm;
namespace jit = tg::jit;
using tg::Type;

constexpr std::int64_t size = 4096;

// Zeros will do, since only the host is timed. The memory lasts until the process ends.
tg::AnyView matrix(Type type, std::int64_t rows, std::int64_t cols = size) {
  void* data = nullptr;
  bench::check(cudaMalloc(&data, 4 * rows * cols));
  bench::check(cudaMemset(data, 0, 4 * rows * cols));
  return {data, type, tg::Order::row_major, rows, cols, cols};
}

jit::Call linear(std::int64_t m, Type type = Type::bf16, jit::Step epilogue = {}) {
  return {matrix(type, m), matrix(type, size).transposed(), matrix(type, m), std::move(epilogue)};
}

jit::Call with_mish() {
  const jit::Definition mish{"Mish",
                             "struct Mish { float operator()(float x) const { return x * tanhf(log1pf(expf(x))); } };"};
  return linear(size, Type::bf16, jit::bias({matrix(Type::f32, 1).data, Type::f32}) | jit::map(mish));
}

jit::Call with_block_scales() {
  return {
      jit::block_scaled({1, 128}, matrix(Type::e4m3, size), matrix(Type::f32, size / 128).transposed()),
      jit::block_scaled({128, 128}, matrix(Type::e4m3, size).transposed(), matrix(Type::f32, size / 128, size / 128)),
      matrix(Type::bf16, size)};
}

jit::Call with_int4() {
  return {matrix(Type::bf16, 16),
          jit::quantized_weights(jit::int4_format(Type::bf16, 128), matrix(Type::u8, size).data, size, size),
          matrix(Type::bf16, 16)};
}

// Prints the milliseconds that work(call) takes in a new process, and returns whether it succeeded.
bool time_in_child(const std::function<jit::Call()>& describe, const std::function<void(const jit::Call&)>& work) {
  std::fflush(stdout);
  if (fork() != 0) {
    int status = 0;
    return wait(&status) > 0 && status == 0;
  }
  try {
    const jit::Call call = describe();
    bench::check(cudaDeviceSynchronize());
    const auto start = std::chrono::steady_clock::now();
    work(call);
    bench::check(cudaDeviceSynchronize());
    std::printf(" %10.1f", std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count());
  } catch (const std::exception& error) {
    std::fprintf(stderr, "tilegemm-first-call: %s\n", error.what());
    _exit(1);
  }
  _exit(std::fflush(stdout));
}

}  // namespace

int main() {
  std::string folder = std::filesystem::temp_directory_path() / "tilegemm-first-call-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr) return std::perror(folder.c_str()), 1;
  const std::pair<const char*, std::function<jit::Call()>> calls[]{{"bf16, M = 16", [] { return linear(16); }},
                                                                   {"bf16, M = 4096", [] { return linear(size); }},
                                                                   {"bias and Mish", with_mish},
                                                                   {"FP8, block scales", with_block_scales},
                                                                   {"int4, M = 16", with_int4},
                                                                   {"fp32", [] { return linear(size, Type::f32); }}};
  bool ok = true;
  std::printf("%-20s %10s %10s\n", "N = K = 4096", "empty, ms", "disk, ms");
  for (const auto& [name, describe] : calls) {
    jit::settings().cache = std::filesystem::path(folder) / name;
    std::printf("%-20s", name);
    for (int run = 0; run < 2; ++run)
      ok &= time_in_child(describe, [](const jit::Call& call) { jit::gemm(call).check(); });
    std::printf("\n");
  }
  jit::settings().cache.clear();
  ok &= time_in_child([] { return linear(1); },
                      [](const jit::Call& call) {
                        jit::warm_up(call, 1, 8192, {}, [](int ready, int count) {
                          if (ready == 0) std::printf("%2d kernels to warm up for M up to 8192, ms", count);
                        }).check();
                      });
  std::printf("\n");
  std::filesystem::remove_all(folder);
  return ok ? 0 : 1;
}
