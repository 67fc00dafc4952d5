// A gpt-oss expert layer, from its checkpoint's MXFP4 tensors. Each tensor is packed in one launch for all experts, and
// the biases and the clamped SwiGLU are fused into the two products.
#include <algorithm>
#include <numeric>

#include "routing.hpp"

using bf16 = __nv_bfloat16;
using Format = tg::Mxfp4Format<bf16>;
// Its width is not a multiple of any tile.
constexpr int tokens = emulated ? 5 : 64, width = emulated ? 160 : 2880, experts = emulated ? 6 : 32;
constexpr int picks = 4, visits = tokens * picks;

template <class Number>
__host__ __device__ Number clamped_swiglu(Number gate, Number up) {
  gate = fmin(gate, Number{7});
  return gate / (1 + exp(Number{-1.702F} * gate)) * (fmax(fmin(up, Number{7}), Number{-7}) + 1);
}

struct Activation {
  __device__ float operator()(float gate, float up, float gate_bias, float up_bias) const {
    return clamped_swiglu(gate + gate_bias, up + up_bias);
  }
};

// One projection of every expert, as the checkpoint holds it, with random contents.
struct Projection {
  std::size_t outputs;
  std::vector<std::uint8_t> blocks, scales;
  std::vector<bf16> bias = random_values<bf16>(experts * outputs);

  Projection(std::size_t outputs, int exponent)
      : outputs(outputs), blocks(experts * outputs * width / 2), scales(experts * outputs * width / 32) {
    std::mt19937 engine(outputs);
    for (std::uint8_t& pair : blocks) pair = engine() % 256;
    for (std::uint8_t& scale : scales) scale = 127 + exponent + engine() % 2;
  }

  template <class Weights, class... Order>
  void pack_into(const Weights& weights, Order... order) const {
    const DeviceArray<std::uint8_t> on_blocks(blocks), on_scales(scales);
    const auto tensor = [&](const std::uint8_t* data, int cols) {
      return tg::batched(tg::row_major(data, static_cast<std::int64_t>(outputs), cols), experts);
    };
    const tg::Mxfp4Tensors tensors{tensor(on_blocks.data(), width / 2), tensor(on_scales.data(), width / 32)};
    tg::pack_weights(weights, tensors, order...).check();
    check(cudaDeviceSynchronize());
  }

  // One output in fp64, for the check.
  double output(std::size_t expert, std::size_t which, const std::vector<double>& input) const {
    constexpr double values[]{0, 0.5, 1, 1.5, 2, 3, 4, 6, -0.0, -0.5, -1, -1.5, -2, -3, -4, -6};
    const std::size_t row = expert * outputs + which;
    double sum = tg::to_float(bias[row]);
    for (std::size_t k = 0, at = row * width; k < width; ++k, ++at)
      sum += input[k] * std::ldexp(values[blocks[at / 2] >> at % 2 * 4 & 15], scales[at / 32] - 127);
    return sum;
  }
};

// What serving keeps on the GPU. Gate and up alternate in the checkpoint, and so do their biases.
class ExpertLayer {
 public:
  ExpertLayer(const Projection& gate_up, const Projection& down)
      : gate_bias_(every_other(gate_up.bias, 0)), up_bias_(every_other(gate_up.bias, 1)), down_bias_(down.bias) {
    gate_up.pack_into(tg::gated(weights(gate_), weights(up_)), tg::GateUp::interleaved);
    down.pack_into(weights(down_));
  }

  void run(tg::RowMajor<const bf16> x, tg::RowMajor<const float> logits, tg::RowMajor<float> y) const {
    const DeviceArray<int> ends(experts), token(visits), slot(visits);
    const DeviceArray<float> share(visits), slot_memory(visits * width);
    const DeviceArray<bf16> inner_memory(visits * width);
    const auto inner = tg::row_major(inner_memory.data(), visits, width);
    const auto slots = tg::row_major(slot_memory.data(), visits, width);
    const Routes routes{ends.data(), token.data(), slot.data(), share.data()};
    tg::launch<tg::Block<256>>(route<tokens, experts, picks>, 1, nullptr, logits, routes).check();

    tg::gemm(tg::group_rows(tg::indexed_rows(x, routes.token, visits), routes.ends),
             tg::gated(weights(gate_), weights(up_)), inner,
             tg::map(Activation{}, tg::per_col(gate_bias_.data(), width), tg::per_col(up_bias_.data(), width)))
        .check();
    tg::gemm(tg::group_rows(inner, routes.ends), weights(down_), tg::indexed_rows(slots, routes.slot, visits),
             tg::bias(down_bias_.data(), width) | tg::scale_rows(routes.share))
        .check();

    tg::launch<tg::Block<128>>(add_picks<picks>, tokens, nullptr, slots, y).check();
    check(cudaDeviceSynchronize());
  }

 private:
  static constexpr std::size_t bytes = experts * tg::quantized_bytes<Format>(width, width);

  static tg::Batch<tg::Quantized<Format>> weights(const DeviceArray<std::byte>& memory) {
    return tg::batched(tg::quantized_weights<Format>(memory.data(), width, width), experts);
  }

  static std::vector<bf16> every_other(const std::vector<bf16>& values, std::size_t first) {
    std::vector<bf16> half;
    for (std::size_t i = first; i < values.size(); i += 2) half.push_back(values[i]);
    return half;
  }

  DeviceArray<std::byte> gate_{bytes}, up_{bytes}, down_{bytes};
  DeviceArray<bf16> gate_bias_, up_bias_, down_bias_;
};

// One token's result in fp64.
std::vector<double> expected(const Projection& gate_up, const Projection& down, const bf16* x, const float* logits) {
  std::vector<double> input(width), inner(width), output(width);
  for (int i = 0; i < width; ++i) input[i] = tg::to_float(x[i]);
  std::vector<std::size_t> ranked(experts);
  std::iota(ranked.begin(), ranked.end(), 0);
  std::sort(ranked.begin(), ranked.end(), [&](auto a, auto b) { return logits[a] > logits[b]; });
  ranked.resize(picks);
  double total = 0;
  for (const std::size_t expert : ranked) total += std::exp(double{logits[expert]});
  for (const std::size_t expert : ranked) {
    for (std::size_t i = 0; i < width; ++i)
      inner[i] = clamped_swiglu(gate_up.output(expert, 2 * i, input), gate_up.output(expert, 2 * i + 1, input));
    for (int i = 0; i < width; ++i)
      output[i] += std::exp(double{logits[expert]}) / total * down.output(expert, i, inner);
  }
  return output;
}

int main() try {
  // These scales make some values reach the clamps, and keep the results near 1.
  const int exponent = -std::ilogb(std::sqrt(width));
  const Projection gate_up(2 * width, exponent), down(width, exponent - 6);
  const ExpertLayer layer(gate_up, down);

  const auto x = random_values<bf16>(tokens * width);
  const auto logits = random_values<float>(tokens * experts);
  const DeviceArray<bf16> on_x(x);
  const DeviceArray<float> on_logits(logits), on_y(std::vector<float>(tokens * width, NAN));
  layer.run(tg::row_major(on_x.data(), tokens, width), tg::row_major(on_logits.data(), tokens, experts),
            tg::row_major(on_y.data(), tokens, width));

  const std::vector<float> y = on_y.to_host();
  double worst = 0;
  for (const std::size_t token : {0, tokens / 2, tokens - 1}) {
    const std::vector<double> output = expected(gate_up, down, &x[token * width], &logits[token * experts]);
    for (int i = 0; i < width; ++i) worst = worse(worst, output[i] - y[token * width + i]);
  }
  return report("quantized experts", worst, 1e-2);
} catch (const tg::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
