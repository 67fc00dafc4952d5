// Each weight format against its definition, and its packing against the manual.
#include <algorithm>
#include <cfloat>

#include "support/quantized.hpp"

namespace {

using Small = tg::Config<tg::Tile<128, 8, 128>, tg::Warpgroups<1>, tg::Stages<2>>;

// All of a 4-bit format's scales that are bytes, and of others the ordinary and the extreme.
template <class Format>
auto scales_to_try() {
  using Scale = typename Format::Scale;
  using T = typename Format::Element;
  std::vector<Scale> scales;
  if constexpr (sizeof(Scale) == 1 && Format::bits == 8) {
    scales = {1, 2, 255};
  } else if constexpr (sizeof(Scale) == 1) {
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

// Reads the code in row r and column c of a block by the formulas of docs/quantized.md.
int code_at(const std::uint8_t* block, int number, int r, int c) {
  const std::uint8_t* const thread = block + 64 * (c % 8) + 16 * (r % 8 / 2);
  if (number == 2 || number == 3 || number == 6) {
    const std::uint8_t* const word = thread + 2048 * (c / 16) + 512 * (r / 32) + 4 * (r / 8 % 4);
    return word[number == 2 ? 2 * (r % 2) + c / 8 % 2 : 2 * (c / 8 % 2) + r % 2];
  }
  const std::uint8_t* const word = thread + 1024 * (c / 16) + 512 * (r / 64) + 4 * (r / 16 % 4);
  if (number == 1) return word[2 * (r % 2) + r / 8 % 2] >> 4 * (c / 8 % 2) & 15;
  constexpr int places[2][2][4]{{{6, 7, 8, 15}, {9, 10, 11, 18}}, {{12, 13, 14, 21}, {4, 0, 1, 3}}};
  int code = 0;
  for (int bit = 0; bit < 4; ++bit) {
    const int place = (places[r / 8 % 2][c / 8 % 2][bit] + 16 * (r % 2)) % 32;
    code |= (word[place / 8] >> place % 8 & 1) << bit;
  }
  return code;
}

template <class Format>
int count_misplaced(const PlainWeights<Format>& weights, const std::vector<std::uint8_t>& bytes, int block_bytes) {
  constexpr int group = Format::group, scale_bytes = sizeof(typename Format::Scale);
  int wrong = 0;
  for (int k = 0; k < weights.k; ++k)
    for (int n = 0; n < weights.n; ++n) {
      const std::uint8_t* block =
          &bytes[std::size_t{1} * (n / 64 * tg::ceil_div(weights.k, 128) + k / 128) * block_bytes];
      const int r = k % 128, c = n % 64;
      const int record = scale_bytes == 1 ? 256 / group * (8 * (c / 16) + c % 8) + 2 * (r / group) + c / 8 % 2
                                          : scale_bytes * (64 * (r / group) + c);
      wrong += code_at(block, Format::number, r, c) != weights.codes[weights.code_index(0, k, n)];
      wrong += !holds(block + 1024 * Format::bits + record, weights.scales[weights.scale_index(0, k, n)]);
      if (Format::has_tensor_scale) wrong += !holds(block + block_bytes - 32, weights.factors[0]);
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

// Two formats of a user's own, which read their codes through CodePair and have bytes for scales.
struct OwnFp4 : tg::WeightFormat<bf16, 4, 16, std::uint8_t> {
  static __device__ __nv_bfloat162 dequantize(tg::CodePair<4> codes, std::uint8_t scale) {
    return __hmul2(codes.as_e2m1<bf16>(), tg::from_floats<bf16>(scale, scale));
  }
};

struct OwnFp8 : tg::WeightFormat<__half, 8, 128, std::uint8_t> {
  static __device__ __half2 dequantize(tg::CodePair<8> codes, std::uint8_t scale) {
    return __hmul2(codes.as_e4m3<__half>(), tg::from_floats<__half>(scale % 2, scale % 2));
  }
};

}  // namespace

template <>
struct Definition<OwnFp4> : Definition<tg::Mxfp4Format<bf16>> {
  static double weight(unsigned code, int scale) { return e2m1_value(code) * scale; }
};

template <>
struct Definition<OwnFp8> : Definition<tg::Mxfp4Format<bf16>> {
  static double weight(unsigned code, int scale) { return e4m3_value(code) * (scale % 2); }
};

TEST_CASE_TEMPLATE("every code is exact, with every kind of scale", Format, tg::Int4Format<__half, 16>,
                   tg::Int4Format<bf16, 64>, tg::Int8Format<__half, 32>, tg::Int8Format<bf16, 128>,
                   tg::Fp8Format<__half>, tg::Fp8Format<bf16, 32>, tg::Mxfp4Format<__half>, tg::Mxfp4Format<bf16>,
                   tg::Nvfp4Format<__half>, tg::Nvfp4Format<bf16>, tg::Fp8ChannelFormat<bf16>, OwnFp4, OwnFp8) {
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

TEST_CASE("beside FP8, every int4 code is exact with every zero point") {
  constexpr int k = 131, n = 256;
  std::mt19937 engine(1);
  PlainWeights<tg::Int4Format<__half, 128>> weights(1, k, n, engine);
  for (int col = 0; col < n; ++col)
    for (int row = 0; row < k; ++row) {
      weights.scales[weights.scale_index(0, row, col)].zero = col / 16;
      weights.codes[weights.code_index(0, row, col)] = (row + col) % 16;
    }
  const auto on_device = weights.pack();
  Line<e4m3> identity(k, k);
  identity.fill([](auto row, auto col) { return row == col; });
  Line<float> d(k, n);
  using Wide = tg::Config<tg::Tile<128, 136, 128>, tg::Stages<2>>;
  REQUIRE(tg::gemm<Wide>(*identity, on_device.batch.first, *d, quietly).message() == "ok");
  CHECK(difference(d, tabulated(k, n, [&](auto row, auto col) { return weights(0, row, col); })) == "");
}

TEST_CASE("each packing is as the manual describes it, and as it has always been") {
  check_packing<tg::Int4Format<bf16, 64>>(1, 4608, 0x6042122c3cb60ebb);
  check_packing<tg::Int8Format<__half, 32>>(2, 9216, 0x7fc808d9de19bd52);
  check_packing<tg::Fp8Format<__half>>(3, 8448, 0xad8c90918df4a168);
  check_packing<tg::Mxfp4Format<bf16>>(4, 4352, 0x9f54e3b88e46d8ec);
  check_packing<tg::Nvfp4Format<bf16>>(5, 4640, 0xfab2de04ffd81919);
  check_packing<tg::Fp8ChannelFormat<bf16>>(6, 8448, 0xbb9bf72a995e2555);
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
