// What the tests of calls with more than three plain matrices share.
#pragma once

#include <doctest/doctest.h>

#include <tilegemm/gemm.hpp>

#include "subject.hpp"

inline constexpr tg::Options quietly{.on_portable = tg::OnPortable::allow};

// A matrix of small integers that knows its view type.
template <class V>
struct Typed : Matrix {
  Typed(std::int64_t rows, std::int64_t cols, Placement placement = {})
      : Matrix(Matrix::of<V>(rows, cols, placement)) {}
  Typed(std::int64_t rows, std::int64_t cols, std::mt19937& engine, Placement placement = {})
      : Typed(rows, cols, placement) {
    fill_small_integers(engine);
  }

  V operator*() const { return as<V>(); }
  auto* data() const { return as<V>().data; }
};

template <class T>
using Line = Typed<tg::RowMajor<T>>;

// Each element of a reference with `cols` columns becomes change(value, row, col).
template <class Change>
Reference changed(Reference reference, std::int64_t cols, const Change& change) {
  for (std::int64_t i = 0; i < std::ssize(reference); ++i) reference[i] = change(reference[i], i / cols, i % cols);
  return reference;
}

// Element (row, col) is value(row, col).
template <class Value>
Reference tabulated(std::int64_t rows, std::int64_t cols, const Value& value) {
  return changed(Reference(rows * cols), cols, [&](double, auto row, auto col) { return value(row, col); });
}

// The sum of term(k) from `begin` to `end`.
template <class Term>
double sum_over(std::int64_t begin, std::int64_t end, const Term& term) {
  double sum = 0;
  for (std::int64_t k = begin; k < end; ++k) sum += term(k);
  return sum;
}

struct Ints : Line<int> {
  explicit Ints(const std::vector<int>& values) : Line<int>(1, std::ssize(values)) {
    fill([&](auto, auto i) { return values[i]; });
  }
};

// A copy of a vector on the device.
template <class T>
struct OnDevice {
  std::shared_ptr<void> memory;
  std::size_t size;

  explicit OnDevice(const std::vector<T>& values)
      : memory(device_memory(values.size() * sizeof(T) + 1)), size(values.size()) {
    if (size > 0) must(cudaMemcpy(data(), values.data(), size * sizeof(T), cudaMemcpyHostToDevice));
  }
  T* data() const { return static_cast<T*>(memory.get()); }
  std::vector<T> download() const {
    std::vector<T> values(size);
    must(cudaDeviceSynchronize());
    if (size > 0) must(cudaMemcpy(values.data(), data(), size * sizeof(T), cudaMemcpyDeviceToHost));
    return values;
  }
};

using Longs = OnDevice<std::int64_t>;

// Powers of two, which keep sums of small integers exact.
template <class V>
struct Scales : Typed<V> {
  Scales(std::int64_t rows, std::int64_t cols, std::mt19937& engine, Placement placement = {1, 1, false})
      : Typed<V>(rows, cols, placement) {
    this->fill([&](auto, auto) { return (1 << engine() % 4) / 2.0; });
  }
};

inline std::int64_t blocks_in(std::int64_t size) { return tg::ceil_div(size, 128); }

// A kernel, or with no Config the plain call, and the type of its D.
template <class Output, class... Config>
struct Way {
  using D = Output;

  template <class... Arguments>
  static tg::Status gemm(const Arguments&... arguments) {
    return tg::gemm<Config...>(arguments...);
  }
  template <class... Arguments>
  static std::size_t workspace_bytes(const Arguments&... arguments) {
    return tg::workspace_bytes<Config...>(arguments...);
  }
};

// With ragged edges and unaligned lines, with whole tiles, and with a short D and a deep K.
inline std::vector<Problem> fused_problems() {
  std::vector<Problem> problems{{70, 131, 75, packed, packed, {1, 0, false}}, {128, 256, 64}, {9, 40, 1100}};
  problems[1].options.max_sms = 1;
  if (!emulated) problems.insert(problems.end(), {{1300, 1700, 72}, {20, 1500, 1100}, {1000, 17, 600}, {70, 50, 9000}});
  return problems;
}
