// A whole mixture-of-experts layer: each token goes through the two SwiGLU experts that a router likes best.
// No token is copied, and the host never learns how many each expert gets.
#include <algorithm>
#include <numeric>

#include "routing.hpp"

using bf16 = __nv_bfloat16;
constexpr int tokens = emulated ? 40 : 500, width = emulated ? 32 : 256, hidden = emulated ? 48 : 384;
constexpr int experts = 8, picks = 2, visits = tokens * picks;

// Each weight is stored as a linear layer's is, with one expert after another.
struct Weights {
  const bf16 *router, *gate, *up, *down;
};

void layer(tg::RowMajor<const bf16> x, Weights weights, tg::RowMajor<float> y) {
  const DeviceArray<int> ends(experts), token(visits), slot(visits);
  const DeviceArray<float> logit_memory(tokens * experts), share(visits), slot_memory(visits * width);
  const DeviceArray<bf16> inner_memory(visits * hidden);
  const auto logits = tg::row_major(logit_memory.data(), tokens, experts);
  const auto inner = tg::row_major(inner_memory.data(), visits, hidden);
  const auto slots = tg::row_major(slot_memory.data(), visits, width);
  const auto each = [](const bf16* data, int k, int n) { return tg::batched(tg::col_major(data, k, n), experts); };

  tg::gemm<tg::Config<tg::Tile<64, 8, 64>>>(x, tg::col_major(weights.router, width, experts), logits).check();
  tg::launch<tg::Block<256>>(route<tokens, experts, picks>, 1, nullptr, logits,
                             {ends.data(), token.data(), slot.data(), share.data()})
      .check();

  tg::gemm(tg::group_rows(tg::indexed_rows(x, token.data(), visits), ends.data()),
           tg::gated(each(weights.gate, width, hidden), each(weights.up, width, hidden)), inner, tg::swiglu)
      .check();
  tg::gemm(tg::group_rows(inner, ends.data()), each(weights.down, hidden, width),
           tg::indexed_rows(slots, slot.data(), visits), tg::scale_rows(share.data()))
      .check();

  tg::launch<tg::Block<128>>(add_picks<picks>, tokens, nullptr, slots, y).check();
  check(cudaDeviceSynchronize());
}

// Rows `first` to `first + count` of `weights`, times `input`.
std::vector<double> linear(const std::vector<bf16>& weights, std::size_t first, std::size_t count,
                           const std::vector<double>& input) {
  std::vector<double> output(count);
  for (std::size_t row = 0; row < count; ++row)
    for (std::size_t i = 0; i < input.size(); ++i)
      output[row] += tg::to_float(weights[(first + row) * input.size() + i]) * input[i];
  return output;
}

int main() try {
  const auto x = random_values<bf16>(tokens * width),
             router = random_values<bf16>(experts * width, 1 / std::sqrt(width));
  const auto gate = random_values<bf16>(experts * hidden * width, 1 / std::sqrt(width));
  const auto up = random_values<bf16>(experts * hidden * width, 1 / std::sqrt(width));
  const auto down = random_values<bf16>(experts * width * hidden, 1 / std::sqrt(hidden));
  const DeviceArray<bf16> on_x(x), on_router(router), on_gate(gate), on_up(up), on_down(down);
  const DeviceArray<float> on_y(std::vector<float>(tokens * width, NAN));
  layer(tg::row_major(on_x.data(), tokens, width), {on_router.data(), on_gate.data(), on_up.data(), on_down.data()},
        tg::row_major(on_y.data(), tokens, width));

  const std::vector<float> y = on_y.to_host();
  double worst = 0;
  for (int token = 0; token < tokens; ++token) {
    std::vector<double> input(width), output(width);
    for (int i = 0; i < width; ++i) input[i] = tg::to_float(x[token * width + i]);
    const std::vector<double> logits = linear(router, 0, experts, input);
    std::vector<std::size_t> ranked(experts);
    std::iota(ranked.begin(), ranked.end(), 0);
    std::sort(ranked.begin(), ranked.end(), [&](auto a, auto b) { return logits[a] > logits[b]; });
    for (const std::size_t expert : {ranked[0], ranked[1]}) {
      std::vector<double> inner = linear(up, expert * hidden, hidden, input);
      const std::vector<double> gates = linear(gate, expert * hidden, hidden, input);
      const double share = std::exp(logits[expert]) / (std::exp(logits[ranked[0]]) + std::exp(logits[ranked[1]]));
      for (int i = 0; i < hidden; ++i) inner[i] *= gates[i] / (1 + std::exp(-gates[i]));
      const std::vector<double> result = linear(down, expert * width, width, inner);
      for (int i = 0; i < width; ++i) output[i] += share * result[i];
    }
    for (int i = 0; i < width; ++i) worst = worse(worst, output[i] - y[token * width + i]);
  }
  return report("mixture of experts", worst, 1e-2);
} catch (const tg::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
