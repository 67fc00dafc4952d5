// A matrix in device memory, with a copy on the host. Every byte around its elements is a canary, and reads as NaN.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <random>
#include <string>
#include <vector>

#include <tilegemm/dynamic.hpp>

namespace tg = tilegemm;
using bf16 = __nv_bfloat16;
using e4m3 = __nv_fp8_e4m3;
using e5m2 = __nv_fp8_e5m2;

// Where a matrix lies in its buffer, in elements.
struct Placement {
  int offset = 0;       // Past a 256-byte boundary.
  int padding = 0;      // After each line.
  bool aligned = true;  // Whether the leading dimension is then rounded up to 16 bytes.
};

inline constexpr Placement packed{0, 0, false};

class Matrix {
 public:
  // All NaN.
  Matrix(tg::Type type, tg::Order order, std::int64_t rows, std::int64_t cols, Placement placement = {});

  template <class V>
  static Matrix of(std::int64_t rows, std::int64_t cols, Placement placement = {}) {
    return {tg::type_of<typename V::Element>, V::order, rows, cols, placement};
  }

  void fill(const std::function<double(std::int64_t row, std::int64_t col)>& value);
  // From -2 to 2, so that fp32 sums are exact in any order.
  void fill_small_integers(std::mt19937& engine);
  void fill_normal(std::mt19937& engine);

  const tg::AnyView& view() const { return view_; }

  template <class V>
  V as() const {
    return {static_cast<decltype(V::data)>(const_cast<void*>(view_.data)), view_.rows, view_.cols, view_.ld};
  }

  // Waits for the device, and fetches what it holds.
  void download();
  double at(std::int64_t row, std::int64_t col) const { return values_[row * view_.cols + col]; }
  const std::vector<unsigned char>& bytes() const { return host_; }
  std::size_t first_byte() const { return first_byte_; }
  bool canaries_intact() const;
  bool untouched() const;

 private:
  std::size_t byte_of(std::int64_t row, std::int64_t col) const;

  void decode();

  tg::AnyView view_;
  std::size_t first_byte_;
  std::vector<unsigned char> host_;
  std::vector<double> values_;
  std::shared_ptr<void> device_;
};

// Row-major, in fp64.
using Reference = std::vector<double>;

// Adds the part of a * b whose K lies in [begin, end) to `sum`.
Reference product_of(const Matrix& a, const Matrix& b, Reference sum = {}, std::int64_t begin = 0,
                     std::int64_t end = INT64_MAX);

// Downloads D. Returns nothing if it is the reference, rounded to D's type, and its canaries are intact; or else the
// first difference. With a tolerance, D may be that much off before it is rounded. NaN stands for an element left
// alone.
std::string difference(Matrix& d, const Reference& reference, double tolerance = 0);

std::shared_ptr<void> device_memory(std::size_t bytes);

// Makes a failed runtime call an exception.
void must(cudaError_t error);
