// The linear layers of a Qwen-style block in four GEMMs, in bf16 and in block-scaled FP8. All that lies between them is
// fused, except attention itself. Each RMSNorm's gains are folded into the weights that follow it, and its factor is
// applied by that product's epilogue, from the sum of squares that the product before left.
#include <algorithm>
#include <complex>
#include <numeric>

#include "example.hpp"

using bf16 = __nv_bfloat16;
using fp8 = __nv_fp8_e4m3;
constexpr int tokens = emulated ? 8 : 512, width = emulated ? 256 : 4096, inner_width = emulated ? 256 : 12288;
constexpr int head = 128, q_width = (emulated ? 2 : 32) * head, kv_width = (emulated ? 1 : 8) * head;
constexpr int cache_slots = 2 * tokens, longest = 1024;
constexpr float epsilon = 1e-6F;

// A row-major matrix of random values. In FP8 it has a scale for each `BlockRows` by 128, stored column-major.
template <class T, int BlockRows = 1>
struct Tensor {
  static constexpr bool has_scales = std::is_same_v<T, fp8>;
  std::int64_t rows, cols, scale_rows = tg::ceil_div(rows, BlockRows);
  DeviceArray<T> values;
  DeviceArray<float> scales;

  Tensor(std::int64_t rows, std::int64_t cols, float spread = 1)
      : rows(rows),
        cols(cols),
        values(random_values<T>(rows * cols, has_scales ? 1 : spread)),
        scales(std::vector<float>(scale_rows * cols / 128, spread)) {}

  auto view() const {
    const auto plain = tg::row_major(values.data(), rows, cols);
    if constexpr (!has_scales) return plain;
    else return tg::block_scaled<BlockRows, 128>(plain, tg::col_major(scales.data(), scale_rows, cols / 128));
  }

  // Returns a function from a row and a column to the element, for the check.
  auto to_host() const {
    return [this, elements = values.to_host(), factors = scales.to_host()](std::int64_t row, std::int64_t col) {
      return double{tg::to_float(elements[row * cols + col])} *
             (has_scales ? factors[col / 128 * scale_rows + row / BlockRows] : 1);
    };
  }
};

// N x K, as a linear layer holds it.
template <class T>
struct Weights : Tensor<T, 128> {
  Weights(int n, int k) : Tensor<T, 128>(n, k, 1 / std::sqrt(static_cast<float>(k))) {}

  auto b() const { return this->view().transposed(); }
};

// The residual stream stays in bf16. In FP8, the next product reads a quantized copy of it.
template <class T>
struct Stream {
  Tensor<bf16> exact{tokens, width};
  Tensor<fp8> quantized{tokens, width};
  DeviceArray<float> squares{std::vector<float>(tokens, width)};

  const auto& operand() const {
    if constexpr (std::is_same_v<T, fp8>) return quantized;
    else return exact;
  }
};

// It takes one value, or the two of gated weights.
struct Normalize {
  static constexpr bool pure = true;

  __device__ float operator()(float x, float squares) const { return x * rsqrtf(squares / width + epsilon); }
  __device__ tg::Values<2> operator()(float gate, float up, float squares) const {
    return {(*this)(gate, squares), (*this)(up, squares)};
  }
};

struct Twice {
  static constexpr bool pure = true;

  __device__ tg::Values<2> operator()(float x) const { return {x, x}; }
};

template <class T>
struct Block {
  Weights<T> w_qkv{q_width + 2 * kv_width, width}, w_out{width, q_width};
  Weights<T> w_gate{inner_width, width}, w_up{inner_width, width}, w_down{width, inner_width};
  Tensor<float> q_gains{1, head}, k_gains{1, head};
  Tensor<bf16> q{tokens, q_width}, k_cache{cache_slots, kv_width}, v_cache{cache_slots, kv_width};
  Tensor<T> inner{tokens, inner_width};

  void project(const Stream<T>& x, tg::RowMajor<const float> cos_sin, const std::int64_t* positions,
               const std::int64_t* slots) const {
    const auto rope = tg::rope<head>(tg::indexed_rows(cos_sin, positions, tokens));
    const auto d = tg::split_cols(tg::part(q.view(), tg::rms_norm<head>(q_gains.values.data(), epsilon) | rope),
                                  tg::part(tg::indexed_rows(k_cache.view(), slots, tokens),
                                           tg::rms_norm<head>(k_gains.values.data(), epsilon) | rope),
                                  tg::indexed_rows(v_cache.view(), slots, tokens));
    tg::gemm(x.operand().view(), w_qkv.b(), d, tg::map(Normalize{}, tg::per_row(x.squares.data()))).check();
  }

  // The output projection, and the MLP's last product.
  static void add_to_stream(const Tensor<T>& a, const Weights<T>& w, const Stream<T>& x, const Stream<T>& y) {
    const auto steps = tg::add(x.exact.view()) | tg::reduce_rows<tg::SumOfSquares>(y.squares.data());
    if constexpr (std::is_same_v<T, bf16>) tg::gemm(a.view(), w.b(), y.exact.view(), steps).check();
    else tg::gemm(a.view(), w.b(), tg::outputs(y.exact.view(), y.quantized.view()), steps | tg::map(Twice{})).check();
  }

  void gate_and_up(const Stream<T>& x) const {
    const auto steps = tg::map(Normalize{}, tg::per_row(x.squares.data())) | tg::swiglu;
    tg::gemm(x.operand().view(), tg::gated(w_gate.b(), w_up.b()), inner.view(), steps).check();
  }
};

// The rest is the check. It takes each product's inputs as the GPU had them, and follows a few tokens in fp64.

using Row = std::vector<double>;
constexpr int checked[]{0, tokens / 2, tokens - 1};

// Returns a function from a token to its row of the product.
auto product(const auto& a, const auto& w) {
  return [&w, left = a.to_host(), right = w.to_host()](int token) {
    Row row(w.rows);
    for (std::int64_t n = 0; n < w.rows; ++n)
      for (std::int64_t k = 0; k < w.cols; ++k) row[n] += left(token, k) * right(n, k);
    return row;
  };
}

double norm_factor(double squares, int count) { return 1 / std::sqrt(squares / count + epsilon); }

double angle(std::int64_t position, int pair) {
  return static_cast<double>(position) * std::pow(1e6, -2.0 * pair / head);
}
std::int64_t position_of(int token) { return (37 * token + 5) % longest; }
std::int64_t slot_of(int token) { return cache_slots - 1 - 2 * token; }

// The error beyond what rounding to the tensor's type explains.
template <class T>
double error_in(const Tensor<T>& tensor, std::int64_t row, const double* expected) {
  const auto element = tensor.to_host();
  const double rounding = std::is_same_v<T, fp8> ? 0x1p-4 : 0x1p-8;
  double worst = 0;
  for (std::int64_t col = 0; col < tensor.cols; ++col)
    worst =
        worse(worst, std::max(std::fabs(element(row, col) - expected[col]) - rounding * std::fabs(expected[col]), 0.0));
  return worst;
}

template <class T>
double projection_error(const Block<T>& block, const Stream<T>& x) {
  const auto sums = product(x.operand(), block.w_qkv);
  const auto q_gains = block.q_gains.values.to_host(), k_gains = block.k_gains.values.to_host();
  double worst = 0;
  for (const int token : checked) {
    Row row = sums(token);
    const double factor = norm_factor(x.squares.to_host()[token], width);
    for (double& value : row) value *= factor;
    for (int first = 0; first < q_width + kv_width; first += head) {
      double* const values = &row[first];
      const double head_factor = norm_factor(std::inner_product(values, values + head, values, 0.0), head);
      for (int i = 0; i < head; ++i) values[i] *= head_factor * (first < q_width ? q_gains : k_gains)[i];
      for (int i = 0; i < head / 2; ++i) {
        const auto turned =
            std::complex(values[i], values[i + head / 2]) * std::polar(1.0, angle(position_of(token), i));
        values[i] = turned.real(), values[i + head / 2] = turned.imag();
      }
    }
    worst = worse(worst, error_in(block.q, token, row.data()));
    worst = worse(worst, error_in(block.k_cache, slot_of(token), &row[q_width]));
    worst = worse(worst, error_in(block.v_cache, slot_of(token), &row[q_width + kv_width]));
  }
  return worst;
}

template <class T>
double stream_error(const Tensor<T>& a, const Weights<T>& w, const Stream<T>& x, const Stream<T>& y) {
  const auto sums = product(a, w);
  const auto residual = x.exact.to_host();
  double worst = 0;
  for (const int token : checked) {
    Row row = sums(token);
    for (int col = 0; col < width; ++col) row[col] += residual(token, col);
    worst = worse(worse(worst, error_in(y.exact, token, row.data())), error_in(y.operand(), token, row.data()));
    worst = worse(worst, y.squares.to_host()[token] / std::inner_product(row.begin(), row.end(), row.begin(), 0.0) - 1);
  }
  return worst;
}

template <class T>
double gate_error(const Block<T>& block, const Stream<T>& x) {
  const auto gates = product(x.operand(), block.w_gate), ups = product(x.operand(), block.w_up);
  double worst = 0;
  for (const int token : checked) {
    const double factor = norm_factor(x.squares.to_host()[token], width);
    const Row gate = gates(token);
    Row row = ups(token);
    for (int col = 0; col < inner_width; ++col)
      row[col] *= factor * factor * gate[col] / (1 + std::exp(-factor * gate[col]));
    worst = worse(worst, error_in(block.inner, token, row.data()));
  }
  return worst;
}

template <class T>
int run(const char* name) {
  std::vector<float> table(longest * head);
  for (int i = 0; i < longest * head; ++i)
    table[i] = static_cast<float>(i % head < head / 2 ? std::cos(angle(i / head, i % head))
                                                      : std::sin(angle(i / head, i % head - head / 2)));
  std::vector<std::int64_t> host_positions(tokens), host_slots(tokens);
  for (int token = 0; token < tokens; ++token)
    host_positions[token] = position_of(token), host_slots[token] = slot_of(token);
  const DeviceArray<float> cos_sin(table);
  const DeviceArray<std::int64_t> positions(host_positions), slots(host_slots);
  const Block<T> block;
  const Stream<T> x, between, y;
  const Tensor<T> attended(tokens, q_width);  // Random values stand in for attention's result.

  block.project(x, tg::row_major(cos_sin.data(), longest, head), positions.data(), slots.data());
  block.add_to_stream(attended, block.w_out, x, between);
  block.gate_and_up(between);
  block.add_to_stream(block.inner, block.w_down, between, y);

  double worst = worse(projection_error(block, x), stream_error(attended, block.w_out, x, between));
  worst = worse(worse(worst, gate_error(block, between)), stream_error(block.inner, block.w_down, between, y));
  return report(name, worst, 2e-2);
}

int main() try {
  const int status = run<bf16>("transformer block in bf16");
  return run<fp8>("transformer block in FP8") | status;
} catch (const tg::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
