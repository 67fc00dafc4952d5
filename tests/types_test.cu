// What is particular to FP8, integers, tf32 and int4. Their plain products are among the subjects.
#include <cmath>

#include "support/fused.hpp"

namespace {

using tg::ColMajor;
using tg::Config;
using tg::RowMajor;
using tg::Stages;
using tg::Tile;
using Floats = RowMajor<float>;
using Bytes = RowMajor<std::uint8_t>;

// With blocks of 1 x 128 on A, and of 128 x Block on B.
template <int Block, class Weights, class Order, class... Kernel>
struct Blocks : Way<Floats, Kernel...> {
  static constexpr int block = Block;
  using B = Weights;
  using ScaleView = Order;
};

using AsPyTorch = Blocks<128, ColMajor<e4m3>, ColMajor<float>>;
using Straddling =
    Blocks<128, RowMajor<e5m2>, Floats, Config<Tile<128, 48, 256>, tg::Warpgroups<1>, tg::Cluster<2, 1>, Stages<2>>>;
using ByColumn =
    Blocks<1, ColMajor<e4m3>, Floats, Config<Tile<64, 72, 128>, tg::NoProducer, tg::SplitK<2, 2>, Stages<3>>>;

template <class T, int Group, class... Kernel>
struct Packed : Way<Floats, Kernel...> {
  using Element = T;
  static constexpr int group = Group;
};

using Usual = Packed<bf16, 128>;
using Fine = Packed<__half, 32, Config<Tile<256, 24, 128>, tg::Cluster<2, 1>, Stages<2>>>;

template <class T>
std::vector<T> host_values(std::int64_t count, const auto& value) {
  std::vector<T> values(count);
  for (std::int64_t i = 0; i < count; ++i) values[i] = value(i);
  return values;
}

Problem quiet(Problem problem) {
  problem.options.on_portable = tg::OnPortable::allow;
  return problem;
}

std::vector<Problem> deep_problems() {
  std::vector<Problem> problems{
      {70, 131, 300, packed, packed, {1, 0, false}}, {9, 270, 1100}, {140, 8, 140}, {3, 5, 0}};
  if (!emulated)
    problems.insert(
        problems.end(),
        {{1300, 1700, 272}, {2000, 2100, 128}, {20, 1500, 2100}, {60, 7000, 520}, {1000, 17, 600}, {7, 50, 9000}});
  for (Problem& problem : problems) problem = quiet(problem);
  return problems;
}

}  // namespace

TEST_CASE_TEMPLATE("each block of FP8 has its own scale", W, AsPyTorch, Straddling, ByColumn) {
  for (const Problem& problem : deep_problems()) {
    const std::int64_t m = problem.m, n = problem.n, k = problem.k;
    INFO(m, " x ", n, " x ", k);
    std::mt19937 engine(1);
    const Typed<RowMajor<e4m3>> a(m, k, engine, problem.a);
    const Typed<typename W::B> b(k, n, engine, problem.b);
    const Scales<typename W::ScaleView> a_scales(m, blocks_in(k), engine, problem.a),
        b_scales(blocks_in(k), tg::ceil_div(n, W::block), engine, problem.b);
    Typed<Floats> d(m, n, problem.d);
    REQUIRE(W::gemm(tg::block_scaled<1, 128>(*a, *a_scales), tg::block_scaled<128, W::block>(*b, *b_scales), *d,
                    problem.options)
                .message() == "ok");
    Reference expected(m * n);
    for (std::int64_t block = 0; block < blocks_in(k); ++block) {
      const Reference part = product_of(a, b, {}, 128 * block, 128 * block + 128);
      expected = changed(std::move(expected), n, [&](double sum, auto i, auto j) {
        return sum + part[i * n + j] * a_scales.at(i, block) * b_scales.at(block, j / W::block);
      });
    }
    CHECK(difference(d, expected) == "");
  }
}

TEST_CASE("scales for a tensor, its rows and its columns are an epilogue, and FP8 output saturates") {
  std::mt19937 engine(1);
  const Typed<RowMajor<e4m3>> a(70, 200, engine);
  const Typed<ColMajor<e4m3>> b(200, 150, engine);
  const Scales<Floats> rows(1, 70, engine), cols(1, 150, engine), whole(1, 1, engine);
  Typed<RowMajor<e4m3>> d(70, 150, {3, 2, false});
  const auto steps = tg::scale_rows(rows.data()) | tg::scale_cols(cols.data()) | tg::scale(tg::on_device(whole.data()));
  REQUIRE(tg::gemm<Config<Tile<128, 128, 128>, Stages<2>>>(*a, *b, *d, steps, quietly).message() == "ok");
  const Reference expected = changed(product_of(a, b), 150, [&](double value, auto i, auto j) {
    return value * rows.at(0, i) * cols.at(0, j) * whole.at(0, 0);
  });
  CHECK(*std::max_element(expected.begin(), expected.end()) > 448);
  CHECK(difference(d, changed(expected, 150, [](double value, auto...) { return std::clamp(value, -448.0, 448.0); })) ==
        "");
}

// The emulator's sums have all their bits, so only a GPU tells promotion from its absence.
TEST_CASE("FP8 keeps small terms, and positive sums, at long K") {
  constexpr std::int64_t size = emulated ? 8 : 128;
  Typed<RowMajor<e4m3>> a(size, 32768);
  Typed<ColMajor<e4m3>> b(32768, size);
  Typed<Floats> d(size, size);
  using Whole = Config<Tile<64, 8, 256>>;
  const auto relative_error = [&](std::int64_t k, auto kernel) {
    REQUIRE(tg::gemm<decltype(kernel)>((*a).slice(0, 0, size, k), (*b).slice(0, 0, k, size), *d, quietly).ok());
    d.download();
    const Reference exact = product_of(a, b, {}, 0, k);
    double worst = 0;
    for (std::int64_t i = 0; i < size * size; ++i)
      worst = std::max(worst, std::fabs(d.at(i / size, i % size) / exact[i] - 1));
    return std::isnan(d.at(0, 0)) ? 1 : worst;
  };
  a.fill([](auto, auto k) { return k == 0 ? 16 : 1 / 16.0; });
  b.fill([](auto k, auto) { return k == 0 ? 16 : 1 / 16.0; });
  CHECK(relative_error(8192, Whole{}) < 2e-3);

  std::mt19937 engine(1);
  const auto positive = [&](auto, auto) { return std::fabs(std::normal_distribution<>{}(engine)); };
  a.fill(positive);
  b.fill(positive);
  const double promoted = relative_error(32768, Whole{});
  CHECK(promoted <= 1e-3);
#ifndef TILEGEMM_EMULATE
  const double fast = relative_error(32768, Config<Tile<64, 8, 256>, tg::FastAccumulation>{});
  MESSAGE("relative error at K = 32768: ", promoted, " promoted, ", fast, " fast");
  if (tg::current_path() == tg::Path::hopper) CHECK(fast > 0.01);
#endif
}

TEST_CASE_TEMPLATE("every FP8 code times one is itself", T, e4m3, e5m2) {
  std::vector<T> codes(256);
  for (int i = 0; i < 256; ++i) codes[i].__x = static_cast<std::uint8_t>(i);
  // Each row has one code, in each byte of a register in turn.
  Typed<tg::RowMajor<T>> a(256, 4);
  Typed<tg::ColMajor<T>> ones(4, 1);
  a.fill([](auto, auto) { return 0; });
  ones.fill([](auto, auto) { return 1; });
  for (int i = 0; i < 256; ++i) must(cudaMemcpy(&(*a)[{i, i / 3 % 4}], &codes[i], 1, cudaMemcpyHostToDevice));
  Typed<tg::RowMajor<float>> d(256, 1);
  d.fill([](auto, auto) { return 3; });
  REQUIRE(tg::gemm<tg::Config<tg::Tile<64, 8, 128>, tg::Stages<2>>>(*a, *ones, *d, quietly).message() == "ok");
  d.download();
  for (int i = 0; i < 256; ++i) {
    const float expected = tg::to_float(codes[i]);
    CHECK_MESSAGE((std::isnan(expected) ? std::isnan(d.at(i, 0)) : d.at(i, 0) == expected), "code ", i);
  }
}

TEST_CASE("e5m2 sums of 1/32 times 3 are exact at K = 8192") {
  Typed<RowMajor<e5m2>> a(8, 8192);
  Typed<ColMajor<e5m2>> b(8192, 8);
  Typed<Floats> d(8, 8);
  a.fill([](auto...) { return 1 / 32.0; });
  b.fill([](auto...) { return 3; });
  REQUIRE(tg::gemm<Config<Tile<64, 8, 256>>>(*a, *b, *d, quietly).ok());
  CHECK(difference(d, Reference(64, 768)) == "");
}

TEST_CASE("integer sums keep the bits that a float would lose, and take scales in an epilogue") {
  std::mt19937 engine(1);
  Typed<Bytes> a(20, 2100);
  Typed<ColMajor<std::int8_t>> b(2100, 40);
  a.fill([&](auto...) { return 255 - engine() % 9; });
  b.fill([&](auto, auto col) { return col % 2 == 0 ? 127.0 - engine() % 9 : engine() % 9 - 128.0; });
  const Reference exact = product_of(a, b);
  CHECK(std::any_of(exact.begin(), exact.end(), [](double sum) { return static_cast<float>(sum) != sum; }));
  using Split = Config<Tile<64, 48, 128>, tg::SplitK<2, 2>, Stages<3>>;
  Typed<RowMajor<int>> sums(20, 40);
  REQUIRE(tg::gemm<Split>(*a, *b, *sums, quietly).message() == "ok");
  CHECK(difference(sums, exact) == "");

  const Scales<Floats> rows(1, 20, engine), cols(1, 40, engine);
  Typed<Floats> d(20, 40);
  REQUIRE(tg::gemm<Split>(*a, *b, *d, tg::scale_rows(rows.data()) | tg::scale_cols(cols.data()), quietly).ok());
  CHECK(difference(d, changed(exact, 40,
                              [&](double sum, auto i, auto j) { return sum * rows.at(0, i) * cols.at(0, j); })) == "");
}

TEST_CASE_TEMPLATE("tf32 rounds to nearest, ties to even, whoever loads it", Loader, tg::Tma, tg::CpAsync) {
  const float ulp = 0x1p-10F, nan_in_low_bits = tg::detail::reinterpret_bits<float>(0x7f800001);
  const float given[]{1 + 0.75F * ulp, 1 + 0.25F * ulp,  1 + 0.5F * ulp,
                      1 + 1.5F * ulp,  -2 + 0.25F * ulp, nan_in_low_bits};
  const Reference wanted{1 + ulp, 1, 1, 1 + 2 * ulp, -2, NAN};
  Typed<Floats> a(6, 1), b(1, 1), d(6, 1);
  for (int i = 0; i < 6; ++i) must(cudaMemcpy(&(*a)(i, 0), &given[i], sizeof(float), cudaMemcpyHostToDevice));
  b.fill([](auto...) { return 1; });
  d.fill([](auto...) { return 0; });
  REQUIRE(tg::gemm<Config<Tile<64, 8, 8>, Loader, Stages<2>>>(tg::tf32(*a), tg::tf32(*b), *d, quietly).message() ==
          "ok");
  CHECK(difference(d, wanted) == "");
}

TEST_CASE_TEMPLATE("int4 weights are (value - zero point) * scale", W, Usual, Fine) {
  using T = typename W::Element;
  bool has_zeros = false;
  for (const Problem& problem : deep_problems()) {
    const std::int64_t m = problem.m, n = problem.n, k = problem.k, groups = tg::ceil_div(k, W::group);
    has_zeros = !has_zeros;
    INFO(m, " x ", n, " x ", k);
    std::mt19937 engine(1);
    const auto nibble = [&](auto) { return engine() % 16; };
    const auto values = host_values<std::uint8_t>(k * n, nibble), zeros = host_values<std::uint8_t>(groups * n, nibble);
    const auto scales = host_values<T>(groups * n, [&](auto) { return tg::from_float<T>((1 + engine() % 7) / 4.0F); });
    std::vector<std::byte> bytes(tg::int4_bytes<W::group>(k, n));
    REQUIRE(tg::pack_int4<W::group>(bytes, tg::col_major(values.data(), k, n), tg::row_major(scales.data(), groups, n),
                                    has_zeros ? tg::row_major(zeros.data(), groups, n) : RowMajor<const std::uint8_t>{})
                .message() == "ok");
    const auto weights = device_memory(bytes.size() + 1);
    must(cudaMemcpy(weights.get(), bytes.data(), bytes.size(), cudaMemcpyHostToDevice));

    Typed<ColMajor<float>> b(k, n);
    b.fill([&](auto i, auto j) {
      const std::int64_t group = i / W::group * n + j;
      return (values[j * k + i] - (has_zeros ? zeros[group] : 8)) * tg::to_float(scales[group]);
    });
    const Typed<RowMajor<T>> a(m, k, engine, problem.a);
    Typed<Floats> d(m, n, problem.d);
    REQUIRE(W::gemm(*a, tg::int4_weights<T, W::group>(weights.get(), k, n), *d, problem.options).message() == "ok");
    CHECK(difference(d, product_of(a, b)) == "");
  }
}

TEST_CASE_TEMPLATE("the padding of K's last group adds nothing, even where it would decode to infinity", W, Usual,
                   Fine) {
  using T = typename W::Element;
  const T huge = tg::from_float<T>(std::is_same_v<T, __half> ? 5000 : 0x1p126F);
  for (const std::int64_t k : {1, 63, 100, 129, 250}) {
    const std::int64_t groups = tg::ceil_div(k, W::group);
    const std::vector<std::uint8_t> fifteens(k, 15);
    const std::vector<T> scales(groups, huge);
    std::vector<std::byte> bytes(tg::int4_bytes<W::group>(k, 1));
    tg::pack_int4<W::group>(bytes, tg::col_major(fifteens.data(), k, 1), tg::row_major(scales.data(), groups, 1),
                            tg::row_major(fifteens.data(), groups, 1))
        .check();
    const auto weights = device_memory(bytes.size());
    must(cudaMemcpy(weights.get(), bytes.data(), bytes.size(), cudaMemcpyHostToDevice));
    Typed<RowMajor<T>> a(1, k);
    a.fill([](auto...) { return 1; });
    Typed<Floats> d(1, 1);
    REQUIRE(W::gemm(*a, tg::int4_weights<T, W::group>(weights.get(), k, 1), *d, quietly).message() == "ok");
    CHECK(difference(d, {0}) == "");
  }
}

TEST_CASE("a batch may share int4 weights") {
  constexpr int count = 3, m = 9, n = 70, k = 150;
  std::mt19937 engine(1);
  const auto values = host_values<std::uint8_t>(k * n, [&](auto) { return engine() % 16; });
  const std::vector<__half> scales(5 * n, tg::from_float<__half>(1));
  std::vector<std::byte> bytes(tg::int4_bytes<32>(k, n));
  tg::pack_int4<32>(bytes, tg::row_major(values.data(), k, n), tg::row_major(scales.data(), 5, n)).check();
  const auto weights = device_memory(bytes.size());
  must(cudaMemcpy(weights.get(), bytes.data(), bytes.size(), cudaMemcpyHostToDevice));
  Typed<Floats> b(k, n), d(count * m, n);
  b.fill([&](auto i, auto j) { return values[i * n + j] - 8; });
  const Typed<RowMajor<__half>> a(count * m, k, engine);
  REQUIRE(tg::gemm<Config<Tile<64, 16, 128>, Stages<2>>>(tg::batched((*a).slice(0, 0, m, k), count),
                                                         tg::int4_weights<__half, 32>(weights.get(), k, n),
                                                         tg::batched((*d).slice(0, 0, m, n), count), quietly)
              .message() == "ok");
  CHECK(difference(d, product_of(a, b)) == "");
}

// Stored weights depend on these numbers, which come from the format's description and must never change.
TEST_CASE("int4 format 1") {
  static_assert(tg::int4_format == 1);
  static_assert(tg::int4_bytes<128>(129, 65) == 4 * 4352 && tg::int4_bytes<32>(1, 1) == 5120);
  constexpr int k = 256, n = 128;
  const auto values = host_values<std::uint8_t>(k * n, [](auto i) { return (i * 7 + i / 13) % 16; });
  const auto zeros = host_values<std::uint8_t>(k / 64 * n, [](auto i) { return i % 15; });
  const auto scales = host_values<__half>(k / 64 * n, [](auto i) { return tg::from_float<__half>(i); });
  std::vector<std::byte> bytes(tg::int4_bytes<64>(k, n));
  REQUIRE(tg::pack_int4<64>(bytes, tg::row_major(values.data(), k, n), tg::row_major(scales.data(), k / 64, n),
                            tg::row_major(zeros.data(), k / 64, n))
              .ok());
  int wrong = 0;
  for (int row = 0; row < k; ++row)
    for (int col = 0; col < n; ++col) {
      const auto* block =
          reinterpret_cast<const std::uint8_t*>(bytes.data()) + (col / 64 * (k / 128) + row / 128) * 4608;
      const int r = row % 128, c = col % 64;
      const int byte = 1024 * (c / 16) + 512 * (r / 64) + 64 * (c % 8) + 16 * (r % 8 / 2) + 4 * (r / 16 % 4) +
                       2 * (r % 2) + r / 8 % 2;
      const std::uint8_t* group = block + 4096 + 256 * (r / 64) + 4 * c;
      wrong += (block[byte] >> 4 * (c / 8 % 2) & 15) != values[row * n + col];
      wrong += std::memcmp(group, &scales[row / 64 * n + col], 2) != 0 || group[2] != zeros[row / 64 * n + col] ||
               group[3] != 0;
    }
  CHECK(wrong == 0);
}

TEST_CASE("bad scales and bad int4 weights are refused") {
  const Typed<RowMajor<e4m3>> a(10, 300);
  const Typed<ColMajor<e4m3>> b(300, 130);
  const Typed<ColMajor<float>> a_scales(10, 3), b_scales(3, 2);
  Typed<Floats> d(10, 130);
  const auto with = [&](ColMajor<float> scales) {
    return AsPyTorch::gemm(tg::block_scaled<1, 128>(*a, *a_scales), tg::block_scaled<128, 128>(*b, scales), *d,
                           quietly);
  };
  CHECK(with(tg::col_major(b_scales.data(), 2, 3)).message() ==
        "tilegemm: B is 300 x 130 in blocks of 128 x 128, so its scales must be 3 x 2, not 2 x 3");
  CHECK(with(tg::col_major<float>(nullptr, 3, 2)).code() == tg::Code::invalid_pointer);
  CHECK(with(tg::col_major(d.data(), 3, 2)).code() == tg::Code::overlap);

  const Typed<RowMajor<bf16>> x(10, 128);
  const Typed<Bytes> memory(4, 4352);
  CHECK(Usual::gemm(*x, tg::int4_weights<bf16, 128>(memory.data() + 8, 128, 130), *d, quietly).message() ==
        "tilegemm: B's pointer is 8 past a multiple of its 16-byte chunks");
  d.download();
  CHECK(d.untouched());

  std::vector<std::uint8_t> values(40 * 3, 15);
  const std::vector<bf16> scales(2 * 3);
  std::vector<std::byte> bytes(tg::int4_bytes<32>(40, 3), std::byte{7});
  const auto pack = [&](std::size_t room, std::int64_t groups) {
    return tg::pack_int4<32>({bytes.data(), room}, tg::row_major(values.data(), 40, 3),
                             tg::row_major(scales.data(), groups, 3));
  };
  CHECK(pack(5119, 2).message() == "tilegemm: the packed weights have room for 5119 bytes and need 5120");
  CHECK(pack(5120, 1).code() == tg::Code::invalid_shape);
  values[39 * 3 + 1] = 16;
  CHECK(pack(5120, 2).message() == "tilegemm: values(39, 1) is 16; 4 bits hold 0 to 15");
  CHECK(std::count(bytes.begin(), bytes.end(), std::byte{7}) == 5120);
}
