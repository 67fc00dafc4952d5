// What tests/builds/run compiles in many ways. Prints the path, and then "exact" with a digest of the bits of a second
// run on fractions, or else the refusal.
#include <cstdio>
#include <vector>

#include <tilegemm/gemm.hpp>

namespace tg = tilegemm;

namespace {

template <class T>
using Pipe =
    tg::Pipeline<tg::Config<tg::Tile<128, 128, 64>, tg::Stages<3>>, tg::RowMajor<const T>, tg::ColMajor<const T>>;

template <class T>
__global__ void __launch_bounds__(Pipe<T>::threads, 1)
    own_kernel(tg::RowMajor<const T> a, tg::ColMajor<const T> b, tg::RowMajor<float> d) {
  Pipe<T> pipe;
  tg::store(pipe.multiply(a, b, {static_cast<int>(blockIdx.x) * 128, static_cast<int>(blockIdx.y) * 128}), d);
}

void must(cudaError_t error) {
  if (error != cudaSuccess) throw std::runtime_error(cudaGetErrorString(error));
}

template <class T>
struct Buffer {
  T* data = nullptr;

  // Full of NaN.
  explicit Buffer(std::size_t count) {
    must(cudaMalloc(&data, count * sizeof(T) + 16));
    must(cudaMemset(data, 0xff, count * sizeof(T) + 16));
  }
  Buffer(const Buffer&) = delete;
  ~Buffer() { cudaFree(data); }
};

// Row i of A and column j of B are constant but for their signs, so the exact product is cheap to know.
template <class T, class Multiply>
void multiply(std::uint64_t& digest, int m, int n, int k, const Multiply& how) {
  for (const bool whole : {true, false}) {
    std::vector<T> inputs(static_cast<std::size_t>(m + n) * k);
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      const auto factor = static_cast<float>(i / k % 5) - 2, sign = i % k % 3 == 0 ? -1.0F : 1.0F;
      inputs[i] = tg::from_float<T>(whole ? factor * sign : static_cast<float>(i * 2654435761U % 1999) / 1000 - 1);
    }
    std::vector<float> result(static_cast<std::size_t>(m) * n);
    const Buffer<T> a(static_cast<std::size_t>(m) * k), b(static_cast<std::size_t>(n) * k);
    const Buffer<float> d(result.size());
    must(cudaMemcpy(a.data, inputs.data(), sizeof(T) * m * k, cudaMemcpyDefault));
    must(cudaMemcpy(b.data, &inputs[static_cast<std::size_t>(m) * k], sizeof(T) * n * k, cudaMemcpyDefault));
    how(tg::row_major<const T>(a.data, m, k), tg::col_major<const T>(b.data, k, n), tg::row_major(d.data, m, n))
        .check();
    must(cudaMemcpy(result.data(), d.data, sizeof(float) * result.size(), cudaMemcpyDefault));
    for (int i = 0; i < m * n; ++i) {
      if (whole && result[i] != static_cast<float>((i / n % 5 - 2) * ((m + i % n) % 5 - 2) * k))
        throw std::runtime_error("wrong");
      digest = (digest ^ digest >> 29 ^ tg::detail::reinterpret_bits<std::uint32_t>(result[i])) * 0x9e3779b97f4a7c15;
    }
  }
}

template <class... Config>
struct WithWorkspace {
  template <class A, class B, class D>
  tg::Status operator()(A a, B b, D d) const {
    const std::size_t bytes = tg::workspace_bytes<Config...>(a, b, d);
    const Buffer<char> workspace(bytes);
    return tg::gemm<Config...>(a, b, d, {.workspace = {workspace.data, bytes}});
  }
};

// With block scales whose product is 1. A's are subnormal, and --use_fast_math must not flush them to zero.
tg::Status in_one_group(tg::RowMajor<const __nv_fp8_e4m3> a, tg::ColMajor<const __nv_fp8_e4m3> b,
                        tg::RowMajor<float> d) {
  const std::int64_t blocks = tg::ceil_div(a.cols, 128);
  const std::vector<float> tiny(a.rows * blocks, 0x1p-127F), huge(blocks, 0x1p127F);
  const int end = static_cast<int>(a.rows);
  const Buffer<float> a_scales(tiny.size()), b_scales(huge.size());
  const Buffer<int> ends(1);
  must(cudaMemcpy(a_scales.data, tiny.data(), sizeof(float) * tiny.size(), cudaMemcpyDefault));
  must(cudaMemcpy(b_scales.data, huge.data(), sizeof(float) * huge.size(), cudaMemcpyDefault));
  must(cudaMemcpy(ends.data, &end, sizeof end, cudaMemcpyDefault));
  return tg::gemm<tg::Config<tg::Tile<64, 32, 128>, tg::Stages<2>>>(
      tg::group_rows(tg::block_scaled<1, 128>(a, tg::col_major(a_scales.data, a.rows, blocks)), ends.data),
      tg::block_scaled<128, 128>(tg::batched(b, 1), tg::col_major(b_scales.data, blocks, 1)), d);
}

#ifdef __CUDACC_EXTENDED_LAMBDA__
tg::Status halved_and_doubled(tg::RowMajor<const __nv_bfloat16> a, tg::ColMajor<const __nv_bfloat16> b,
                              tg::RowMajor<float> d) {
  const float two = 2;
  return tg::gemm<tg::Config<tg::Tile<64, 32, 32>>>(
      a, b, d, tg::scale(0.5F) | tg::map([two] __device__(float x) { return two * x; }));
}
#endif

}  // namespace

extern "C" void UNIT() try {
  using bf16 = __nv_bfloat16;
  using Widest = tg::Config<tg::Tile<128, 256, 64>, tg::Cluster<2, 1>>;
  const tg::Path path = tg::current_path();
  std::printf("%s ", path == tg::Path::hopper ? "hopper" : path == tg::Path::portable ? "portable" : "none");
  if (int devices = 0; cudaGetDeviceCount(&devices) != cudaSuccess) {
    static float memory[3];
    const auto* input = reinterpret_cast<const bf16*>(memory);
    tg::gemm<Widest>(tg::row_major(input, 1, 1), tg::col_major(input, 1, 1), tg::row_major(memory + 2, 1, 1)).check();
  }

  std::uint64_t digest = 0;
  multiply<bf16>(digest, 256, 256, 512, WithWorkspace<Widest>{});
  multiply<__half>(digest, 256, 256, 255, [](auto a, auto b, auto d) {
    return tg::launch<Pipe<__half>>(own_kernel<__half>, dim3(2, 2), nullptr, a, b, d);
  });
  multiply<bf16>(digest, 9, 200, 2047, WithWorkspace<tg::Config<tg::Tile<64, 16, 64>, tg::Swap, tg::SplitK<2, 2>>>{});
  multiply<__nv_fp8_e4m3>(digest, 100, 90, 300, in_one_group);
#ifdef __CUDACC_EXTENDED_LAMBDA__
  multiply<bf16>(digest, 100, 90, 80, halved_and_doubled);
#endif
#ifdef PLAIN_CALL
  const int shapes[][3]{{100, 128, 16384}, {1500, 2000, 256}};
  for (const auto& [m, n, k] : shapes) multiply<bf16>(digest, m, n, k, WithWorkspace<>{});
  multiply<bf16>(digest, 200, 256, 512, WithWorkspace<tg::Config<tg::Tile<128, 256, 64>, tg::CpAsync>>{});
#endif
  std::printf("exact %llx\n", static_cast<unsigned long long>(digest));
} catch (const std::exception& error) {
  std::puts(error.what());
}
