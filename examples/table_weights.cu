// A weight format of your own: NF4, whose 4-bit codes pick from a table of 16 values.
#include "example.hpp"

using bf16 = __nv_bfloat16;
constexpr int m = 16, n = emulated ? 72 : 4096, k = emulated ? 192 : 4096;

// The values that the QLoRA paper derives from the normal distribution's quantiles.
struct Table {
  float entries[16];
};
constexpr Table quantiles{{-1.0F, -0.6961928F, -0.5250731F, -0.3949175F, -0.2844414F, -0.1847734F, -0.09105F, 0.0F,
                           0.0795803F, 0.1609302F, 0.2461123F, 0.3379152F, 0.4407098F, 0.562617F, 0.7229568F, 1.0F}};
__device__ constexpr Table table = quantiles;

// The format: each 64 weights share a float.
struct Nf4 : tg::WeightFormat<bf16, 4, 64, float> {
  static __device__ __nv_bfloat162 dequantize(tg::CodePair<4> codes, float absmax) {
    return tg::from_floats<bf16>(table.entries[codes[0]] * absmax, table.entries[codes[1]] * absmax);
  }
};

// Where a checkpoint has the weight at row k and column n. This one has N rows of K, with the even k in the high
// nibble.
struct Nf4Tensors {
  const std::uint8_t* weight;
  const float* absmax;

  __host__ __device__ unsigned code(tg::Position at) const {
    return weight[(at.col * k + at.row) / 2] >> (at.row % 2 == 0 ? 4 : 0) & 15;
  }
  __host__ __device__ float scale(tg::Position at) const { return absmax[(at.col * k + at.row) / Nf4::group]; }
};

int main() try {
  std::vector<std::uint8_t> weight(n * k / 2);
  std::mt19937 engine;
  for (std::uint8_t& pair : weight) pair = engine() % 256;
  const auto absmax = random_values<float>(n * k / Nf4::group, 1 / std::sqrt(k));
  const auto x = random_values<bf16>(m * k);
  const DeviceArray<std::uint8_t> on_weight(weight), packed(tg::quantized_bytes<Nf4>(k, n));
  const DeviceArray<float> on_absmax(absmax), on_y(std::vector<float>(m * n, NAN));
  const DeviceArray<bf16> on_x(x);

  const auto weights = tg::quantized_weights<Nf4>(packed.data(), k, n);
  tg::pack_weights(weights, Nf4Tensors{on_weight.data(), on_absmax.data()}).check();
  tg::gemm(tg::row_major(on_x.data(), m, k), weights, tg::row_major(on_y.data(), m, n)).check();

  const std::vector<float> y = on_y.to_host();
  const Nf4Tensors on_host{weight.data(), absmax.data()};
  double worst = 0;
  for (int row = 0; row < m; ++row)
    for (int col = 0; col < n; ++col) {
      double sum = 0;
      for (int i = 0; i < k; ++i)
        sum +=
            double{tg::to_float(x[row * k + i])} * quantiles.entries[on_host.code({i, col})] * on_host.scale({i, col});
      worst = worse(worst, sum - y[row * n + col]);
    }
  return report("NF4 weights", worst, 1e-2);
} catch (const tg::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
