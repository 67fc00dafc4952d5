#include "matrix.hpp"

#include <cuda_runtime.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <stdexcept>

namespace {

constexpr std::size_t fence_bytes = 256;
constexpr unsigned char canary = 0xff;

float rounded(tg::Type type, double value) {
  const auto single = static_cast<float>(value);
  if (type == tg::Type::f32) return single;
  return type == tg::Type::f16 ? tg::to_float(tg::from_float<__half>(single))
                               : tg::to_float(tg::from_float<bf16>(single));
}

template <class T>
void write(unsigned char* to, float value) {
  const T element = tg::from_float<T>(value);
  std::memcpy(to, &element, sizeof element);
}

template <class T>
float read(const unsigned char* from) {
  T element;
  std::memcpy(static_cast<void*>(&element), from, sizeof element);
  return tg::to_float(element);
}

}  // namespace

void must(cudaError_t error) {
  if (error != cudaSuccess) throw std::runtime_error(cudaGetErrorString(error));
}

std::shared_ptr<void> device_memory(std::size_t bytes) {
  void* data = nullptr;
  // Tens of thousands of small matrices come and go, and cudaFree would wait for every other thread's kernel each time.
  if (bytes < 16 << 20) {
    must(cudaMallocAsync(&data, bytes, nullptr));
    return {data, [](void* memory) { cudaFreeAsync(memory, nullptr); }};
  }
  must(cudaMalloc(&data, bytes));
  return {data, cudaFree};
}

Matrix::Matrix(tg::Type type, tg::Order order, std::int64_t rows, std::int64_t cols, Placement placement)
    : view_(static_cast<void*>(nullptr), type, order, rows, cols, 0),
      first_byte_(fence_bytes + static_cast<std::size_t>(placement.offset) * view_.element_bytes()) {
  view_.ld = view_.line_length() + placement.padding;
  if (placement.aligned) view_.ld = (view_.ld + 7) / 8 * 8;
  host_.assign(first_byte_ + view_.lines() * view_.ld * view_.element_bytes() + fence_bytes, canary);
  device_ = device_memory(host_.size());
  must(cudaMemcpy(device_.get(), host_.data(), host_.size(), cudaMemcpyHostToDevice));
  must(cudaStreamSynchronize(nullptr));
  view_.data = static_cast<char*>(device_.get()) + first_byte_;
}

std::size_t Matrix::byte_of(std::int64_t row, std::int64_t col) const {
  return first_byte_ +
         (view_.order == tg::Order::row_major ? row * view_.ld + col : col * view_.ld + row) * view_.element_bytes();
}

void Matrix::fill(const std::function<float(std::int64_t, std::int64_t)>& value) {
  const auto put = view_.type == tg::Type::f32   ? write<float>
                   : view_.type == tg::Type::f16 ? write<__half>
                                                 : write<bf16>;
  for (std::int64_t row = 0; row < view_.rows; ++row)
    for (std::int64_t col = 0; col < view_.cols; ++col) put(&host_[byte_of(row, col)], value(row, col));
  must(cudaMemcpy(device_.get(), host_.data(), host_.size(), cudaMemcpyHostToDevice));
  must(cudaStreamSynchronize(nullptr));
}

void Matrix::fill_small_integers(std::mt19937& engine) {
  fill([&](std::int64_t, std::int64_t) { return static_cast<float>(engine() % 5) - 2; });
}

void Matrix::fill_normal(std::mt19937& engine) {
  std::normal_distribution<float> normal;
  fill([&](std::int64_t, std::int64_t) { return normal(engine); });
}

void Matrix::download() {
  must(cudaDeviceSynchronize());
  must(cudaMemcpy(host_.data(), device_.get(), host_.size(), cudaMemcpyDeviceToHost));
}

float Matrix::at(std::int64_t row, std::int64_t col) const {
  const unsigned char* place = &host_[byte_of(row, col)];
  return view_.type == tg::Type::f32   ? read<float>(place)
         : view_.type == tg::Type::f16 ? read<__half>(place)
                                       : read<bf16>(place);
}

bool Matrix::canaries_intact() const {
  const auto intact = [&](std::size_t begin, std::size_t end) {
    return std::all_of(host_.data() + begin, host_.data() + end, [](unsigned char byte) { return byte == canary; });
  };
  std::size_t gap = 0;
  for (std::int64_t line = 0; line < view_.lines(); ++line) {
    const std::size_t start = first_byte_ + line * view_.ld * view_.element_bytes();
    if (!intact(gap, start)) return false;
    gap = start + view_.line_length() * view_.element_bytes();
  }
  return intact(gap, host_.size());
}

bool Matrix::untouched() const {
  return std::all_of(host_.begin(), host_.end(), [](unsigned char byte) { return byte == canary; });
}

Reference product_of(const Matrix& a, const Matrix& b, Reference sum, std::int64_t begin, std::int64_t end) {
  const std::int64_t m = a.view().rows, n = b.view().cols;
  sum.resize(m * n);
  std::vector<double> b_row(n);
  for (std::int64_t k = begin; k < std::min(end, a.view().cols); ++k) {
    for (std::int64_t col = 0; col < n; ++col) b_row[col] = b.at(k, col);
    for (std::int64_t row = 0; row < m; ++row) {
      const double factor = a.at(row, k);
      double* sum_row = sum.data() + row * n;
      for (std::int64_t col = 0; col < n; ++col) sum_row[col] += factor * b_row[col];
    }
  }
  return sum;
}

std::string difference(Matrix& d, const Reference& reference, double tolerance) {
  d.download();
  const tg::AnyView& view = d.view();
  for (std::int64_t row = 0; row < view.rows; ++row)
    for (std::int64_t col = 0; col < view.cols; ++col) {
      const double expected = reference.at(row * view.cols + col);
      const float got = d.at(row, col);
      if (!(got >= rounded(view.type, expected - tolerance) && got <= rounded(view.type, expected + tolerance)))
        return tg::detail::text("D(", row, ", ", col, ") is ", got, " and should be ", expected);
    }
  return d.canaries_intact() ? "" : "something outside D was written";
}
