// Each weight format against its definition, and its packing against the manual.
#include <algorithm>
#include <cfloat>

#include "support/quantized.hpp"

namespace {

using Small = tg::Config<tg::Tile<128, 8, 128>, tg::Warpgroups<1>, tg::Stages<2>>;

// All scales that are bytes, and of wider ones the ordinary and the extreme.
template <class Format>
auto scales_to_try() {
  using Scale = typename Format::Scale;
  using T = typename Format::Element;
  std::vector<Scale> scales;
  if constexpr (sizeof(Scale) == 1) {
    for (int bits = 0; bits < 256; ++bits) scales.push_back(tg::detail::reinterpret_bits<Scale>(std::uint8_t(bits)));
  } else if constexpr (std::is_same_v<Scale, float>) {
    scales = {1, -0.0123F, 0, 146.3F, FLT_MAX, FLT_MIN, 0x1p-24F, 0x1p-133F};
  } else {
    constexpr bool is_half = std::is_same_v<T, __half>;
    constexpr int codes = 1 << Format::bits;
    for (const float scale : {-0.0123F, is_half ? 65504 : 0x1.fep127F, is_half ? 0x1p-24F : 0x1p-133F})
      for (const int zero : {0, codes / 2 - 1, codes / 2, codes - 1})
        scales.push_back({tg::from_float<T>(scale), static_cast<std::uint16_t>(zero)});
  }
  return scales;
}

bool holds(const std::uint8_t* place, const auto& value) {
  return std::equal(place, place + sizeof value, reinterpret_cast<const std::uint8_t*>(&value));
}

// Reads a weight's code and its group's scale by the formulas of docs/quantized.md.
template <class Format>
int count_misplaced(const PlainWeights<Format>& weights, const std::vector<std::uint8_t>& bytes, int block_bytes) {
  constexpr int bits = Format::bits, scale_bytes = sizeof(typename Format::Scale);
  int wrong = 0;
  for (int k = 0; k < weights.k; ++k)
    for (int n = 0; n < weights.n; ++n) {
      const std::uint8_t* block =
          &bytes[std::size_t{1} * (n / 64 * tg::ceil_div(weights.k, 128) + k / 128) * block_bytes];
      const int r = k % 128, c = n % 64, common = 64 * (c % 8) + 16 * (r % 8 / 2) + 2 * (r % 2);
      const int code =
          bits == 4
              ? block[common + 1024 * (c / 16) + 512 * (r / 64) + 4 * (r / 16 % 4) + r / 8 % 2] >> 4 * (c / 8 % 2) & 15
              : block[common + 2048 * (c / 16) + 512 * (r / 32) + 4 * (r / 8 % 4) + c / 8 % 2];
      wrong += code != weights.codes[weights.code_index(0, k, n)];
      wrong += !holds(block + 1024 * bits + scale_bytes * (64 * (r / Format::group) + c),
                      weights.scales[weights.scale_index(0, k, n)]);
      if (Format::has_factor) wrong += !holds(block + block_bytes - 32, weights.factors[0]);
    }
  return wrong;
}

// Stored weights depend on these numbers, which must never change. The digest is FNV-1a, and covers the padding too.
template <class Format>
void check_packing(int number, int block_bytes, std::uint64_t golden_digest) {
  CAPTURE(number);
  CHECK(Format::number == number);
  std::mt19937 engine(1);
  const PlainWeights<Format> weights(1, 200, 70, engine);
  const std::vector<std::uint8_t> bytes = weights.pack().download();
  REQUIRE(std::ssize(bytes) == 4 * block_bytes);
  CHECK(count_misplaced(weights, bytes, block_bytes) == 0);
  std::uint64_t digest = 0xcbf29ce484222325;
  for (const std::uint8_t byte : bytes) digest = (digest ^ byte) * 0x100000001b3;
  CHECK(digest == golden_digest);
}

}  // namespace

TEST_CASE_TEMPLATE("every code is exact, with every kind of scale", Format, tg::Int4Format<__half, 16>,
                   tg::Int4Format<bf16, 64>, tg::Int8Format<__half, 32>, tg::Int8Format<bf16, 128>,
                   tg::Fp8Format<__half>, tg::Fp8Format<bf16, 32>, tg::Mxfp4Format<__half>, tg::Mxfp4Format<bf16>,
                   tg::Nvfp4Format<__half>, tg::Nvfp4Format<bf16>) {
  // Each column has one code to test, at a place that moves along K, among codes that weigh nothing.
  constexpr int codes = 1 << Format::bits, k = 127;
  const auto scales = scales_to_try<Format>();
  const int n = codes * static_cast<int>(scales.size());
  std::mt19937 engine(1);
  PlainWeights<Format> weights(1, k, n, engine);
  for (int col = 0; col < n; ++col)
    for (int row = 0; row < k; ++row) {
      const auto scale = weights.scales[weights.scale_index(0, row, col)] = scales[col / codes];
      int nothing = 0;
      if constexpr (requires { scale.zero; }) nothing = scale.zero;
      weights.codes[weights.code_index(0, row, col)] = row == col % k ? col % codes : nothing;
    }
  weights.factors[0] = 1;
  const auto on_device = weights.pack();
  Line<typename Format::Element> a(1, k);
  a.fill([](auto...) { return 1; });
  Line<float> d(1, n);
  d.fill([](auto...) { return 12345; });
  REQUIRE(tg::gemm<Small>(*a, on_device.batch.first, *d, quietly).message() == "ok");
  d.download();
  int wrong = 0;
  for (int col = 0; col < n && wrong < 5; ++col) {
    const double expected = weights(0, col % k, col), found = d.at(0, col);
    if (found == expected || (std::isnan(found) && std::isnan(expected))) continue;
    ++wrong;
    MESSAGE("code ", col % codes, " with scale ", col / codes, " is ", found, " and not ", expected);
  }
  CHECK(wrong == 0);
}

TEST_CASE("each packing is as the manual describes it, and as it has always been") {
  check_packing<tg::Int4Format<bf16, 64>>(1, 4608, 0x6042122c3cb60ebb);
  check_packing<tg::Int8Format<__half, 32>>(2, 9216, 0x7fc808d9de19bd52);
  check_packing<tg::Fp8Format<__half>>(3, 8448, 0x51f45b8270db1afe);
  check_packing<tg::Mxfp4Format<bf16>>(4, 4352, 0x8b0736ec3615d6c2);
  check_packing<tg::Nvfp4Format<bf16>>(5, 4640, 0x41b56e5dace5f6fb);
}

TEST_CASE("the GPU packs int4 weights to the bytes that the host does") {
  constexpr int k = 200, n = 70;
  std::mt19937 engine(1);
  const PlainWeights<tg::Int4Format<bf16, 64>> weights(1, k, n, engine);
  std::vector<bf16> scales;
  std::vector<std::uint8_t> zeros;
  for (const auto [scale, zero] : weights.scales) scales.push_back(scale), zeros.push_back(zero);
  std::vector<std::uint8_t> bytes(tg::int4_bytes<64>(k, n));
  tg::pack_int4<64>(std::as_writable_bytes(std::span(bytes)), tg::col_major(weights.codes.data(), k, n),
                    tg::col_major(scales.data(), weights.groups, n), tg::col_major(zeros.data(), weights.groups, n))
      .check();
  CHECK(weights.pack().download() == bytes);
}
