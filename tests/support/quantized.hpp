// Quantized weights for tests: each format's plain decoder, and weights that are packed from one byte for each code.
#pragma once

#include <cmath>

#include "fused.hpp"

inline double e2m1_value(unsigned code) {
  constexpr double magnitudes[]{0, 0.5, 1, 1.5, 2, 3, 4, 6};
  return (code & 8) != 0 ? -magnitudes[code & 7] : magnitudes[code & 7];
}

inline double e4m3_value(unsigned code) {
  const int exponent = static_cast<int>(code >> 3 & 15), fraction = static_cast<int>(code & 7);
  if ((code & 127) == 127) return NAN;
  const double magnitude = exponent == 0 ? std::ldexp(fraction, -9) : std::ldexp(8 + fraction, exponent - 10);
  return (code & 128) != 0 ? -magnitude : magnitude;
}

// A format's definition in doubles: weight() is not yet rounded. tame_code() and tame_scale() draw what keeps sums of
// small integers exact.
template <class Format>
struct Definition;

template <class T, int Bits, int Group>
struct Definition<tg::detail::IntegerFormat<T, Bits, Group>> {
  static double weight(unsigned code, tg::ScaleAndZero<T> group) {
    return (static_cast<double>(code) - group.zero) * tg::to_float(group.scale);
  }
  static unsigned tame_code(std::mt19937& engine) { return engine() % (1 << Bits); }
  static tg::ScaleAndZero<T> tame_scale(std::mt19937& engine) {
    return {tg::from_float<T>(0.5F * static_cast<float>(1 << engine() % 3)),
            static_cast<std::uint16_t>(tame_code(engine))};
  }
};

template <class T, int Group>
struct Definition<tg::Fp8Format<T, Group>> {
  static double weight(unsigned code, float scale) { return e4m3_value(code) * scale; }
  static unsigned tame_code(std::mt19937& engine) { return 0x30 + (engine() & 0x9f); }
  static float tame_scale(std::mt19937& engine) { return 0.5F * static_cast<float>(1 + engine() % 4); }
};

template <class T>
struct Definition<tg::Fp8ChannelFormat<T>> : Definition<tg::Fp8Format<T>> {};

template <class T>
struct Definition<tg::Mxfp4Format<T>> {
  static double weight(unsigned code, int exponent) {
    return exponent == 255 ? NAN : std::ldexp(e2m1_value(code), exponent - 127);
  }
  static unsigned tame_code(std::mt19937& engine) { return engine() % 16; }
  static std::uint8_t tame_scale(std::mt19937& engine) { return 126 + engine() % 3; }
};

template <class T>
struct Definition<tg::Nvfp4Format<T>> {
  static double weight(unsigned code, e4m3 scale) { return e2m1_value(code) * e4m3_value(scale.__x); }
  static unsigned tame_code(std::mt19937& engine) { return engine() % 16; }
  static e4m3 tame_scale(std::mt19937& engine) {
    return tg::from_float<e4m3>(0.5F * static_cast<float>(1 + engine() % 4));
  }
};

// `count` matrices of K x N, as a checkpoint of a user's own. Each column has its codes, and its scales, side by side.
template <class Format>
struct PlainTensors {
  const std::uint8_t* codes;
  const typename Format::Scale* scales;
  const float* factors;
  int k, n;

  __device__ unsigned code(tg::Position at) const { return codes[(at.matrix * n + at.col) * k + at.row]; }
  __device__ auto scale(tg::Position at) const {
    return scales[(at.matrix * n + at.col) * tg::ceil_div(k, Format::group) + at.row / Format::group];
  }
  __device__ float tensor_scale(int matrix) const { return factors[matrix]; }
};

// Room for packed weights, which starts as garbage.
template <class Format>
struct PackedBatch : OnDevice<std::uint8_t> {
  tg::Batch<tg::Quantized<Format>> batch;

  PackedBatch(int count, int k, int n)
      : OnDevice(std::vector<std::uint8_t>(count * tg::quantized_bytes<Format>(k, n), 0xa5)),
        batch(tg::batched(tg::quantized_weights<Format>(data(), k, n), count)) {}
};

// Those tensors on the host, which start tame.
template <class Format>
struct PlainWeights {
  using Scale = typename Format::Scale;
  int count, k, n, groups = tg::ceil_div(k, Format::group);
  std::vector<std::uint8_t> codes;
  std::vector<Scale> scales;
  std::vector<float> factors;

  PlainWeights(int count, int k, int n, std::mt19937& engine)
      : count(count),
        k(k),
        n(n),
        codes(std::size_t{1} * count * k * n),
        scales(std::size_t{1} * count * groups * n),
        factors(count, 1) {
    for (auto& each : codes) each = Definition<Format>::tame_code(engine);
    for (auto& each : scales) each = Definition<Format>::tame_scale(engine);
    for (std::size_t i = 0; i < scales.size() && Format::scales_sums; ++i) scales[i] = scales[i / groups * groups];
    for (int i = 0; i < count && Format::has_tensor_scale; ++i) factors[i] = 0.5F + static_cast<float>(i % 3);
  }

  std::size_t code_index(std::int64_t matrix, std::int64_t row, std::int64_t col) const {
    return (matrix * n + col) * k + row;
  }
  std::size_t scale_index(std::int64_t matrix, std::int64_t row, std::int64_t col) const {
    return (matrix * n + col) * groups + row / Format::group;
  }

  double operator()(std::int64_t matrix, std::int64_t row, std::int64_t col) const {
    const double exact =
        Definition<Format>::weight(codes[code_index(matrix, row, col)], scales[scale_index(matrix, row, col)]);
    if (Format::scales_sums) return static_cast<float>(exact);
    return double{factors[matrix]} * tg::to_float(tg::from_float<typename Format::Element>(static_cast<float>(exact)));
  }

  PackedBatch<Format> pack() const {
    PackedBatch<Format> result(count, k, n);
    const OnDevice device_codes(codes);
    const OnDevice device_scales(scales);
    const OnDevice device_factors(factors);
    const PlainTensors<Format> tensors{device_codes.data(), device_scales.data(), device_factors.data(), k, n};
    tg::pack_weights(result.batch, tensors, quietly).check();
    must(cudaDeviceSynchronize());
    return result;
  }
};
