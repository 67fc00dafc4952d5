// pack_weights() on each producer's layout, and on tensors that do not fit.
#include "support/quantized.hpp"

namespace {

using Int4 = tg::Int4Format<__half, 32>;
using Int8 = tg::Int8Format<bf16, 64>;
using Mxfp4 = tg::Mxfp4Format<bf16>;
using Nvfp4 = tg::Nvfp4Format<__half>;
constexpr int count = 2, k = 200, n = 140;

// A tensor of `count` matrices, whose elements are value(matrix, row, col). Its rows are padded.
template <class T>
struct Tensor : OnDevice<T> {
  int rows, cols;

  Tensor(int rows, int cols, const auto& value) : OnDevice<T>(elements(rows, cols, value)), rows(rows), cols(cols) {}
  tg::CheckpointTensor operator*() const {
    return tg::batched(tg::row_major(this->data(), rows, cols, cols + 1), count);
  }

  static std::vector<T> elements(int rows, int cols, const auto& value) {
    std::vector<T> all;
    for (int line = 0; line < count * rows; ++line)
      for (int col = 0; col <= cols; ++col) all.push_back(static_cast<T>(value(line / rows, line % rows, col % cols)));
    return all;
  }
};

// The codes code(first), code(first + 1) and so on that fill a T, lowest bits first. Those from `end` on are zeros.
template <int Bits, class T = int>
std::uint32_t word_of(int word, int end, const auto& code) {
  constexpr int per_word = 8 * sizeof(T) / Bits;
  std::uint32_t bits = 0;
  for (int i = 0; i < per_word && word * per_word + i < end; ++i)
    bits |= static_cast<std::uint32_t>(code(word * per_word + i)) << i * Bits;
  return bits;
}

// Random weights, whose scales are shared by `group_size` of K and `block` columns.
template <class Format>
struct Layer : PlainWeights<Format> {
  int span, spans;

  explicit Layer(int group_size = Format::group, int block = 1, std::mt19937 engine = std::mt19937(1))
      : PlainWeights<Format>(::count, ::k, ::n, engine),
        span(group_size == -1 ? ::k : group_size),
        spans(tg::ceil_div(::k, span)) {
    for (int matrix = 0; matrix < ::count; ++matrix)
      for (int row = 0; row < ::k; ++row)
        for (int col = 0; col < ::n; ++col)
          this->scales[this->scale_index(matrix, row, col)] = scale(matrix, row / span, col / block * block);
  }

  int code(int matrix, int row, int col) const { return this->codes[this->code_index(matrix, row, col)]; }
  auto scale(int matrix, int group, int col) const {
    return this->scales[this->scale_index(matrix, group * span, col)];
  }

  // N x K, with the codes of a row packed into elements of T.
  template <class T>
  Tensor<T> packed_rows() const {
    return {::n, tg::ceil_div(::k * Format::bits, 8 * static_cast<int>(sizeof(T))), [&](int matrix, int col, int word) {
              return word_of<Format::bits, T>(word, ::k, [&](int row) { return code(matrix, row, col); });
            }};
  }

  // Nothing if the tensors pack to the same bytes as these weights.
  std::string difference(const auto& tensors) const {
    const PackedBatch<Format> found(::count, ::k, ::n);
    const tg::Status status = tg::pack_weights(found.batch, tensors, quietly);
    return !status.ok() ? status.message() : found.download() == this->pack().download() ? "" : "other bytes";
  }
};

std::vector<int> plain_group_index(int span) {
  std::vector<int> index(std::size_t{count} * k);
  for (int i = 0; i < count * k; ++i) index[i] = i % k / span;
  return index;
}

template <class T>
tg::CheckpointTensor one_row(const OnDevice<T>& values) {
  return tg::row_major(values.data(), 1, static_cast<std::int64_t>(values.size));
}

}  // namespace

TEST_CASE_TEMPLATE("GPTQ, in both versions", Format, Int4, Int8) {
  constexpr int bits = Format::bits, per_word = 32 / bits;
  for (const auto& [version, group_size] : {std::pair{1, 64}, {2, 128}, {1, -1}}) {
    const Layer<Format> layer(group_size);
    const std::uint32_t ones = version == 1 ? word_of<bits>(0, per_word, [](int) { return 1; }) : 0;
    const Tensor<int> qweight(tg::ceil_div(k, per_word), n, [&](int matrix, int word, int col) {
      return word_of<bits>(word, k, [&](int row) { return layer.code(matrix, row, col); });
    });
    const Tensor<int> qzeros(layer.spans, tg::ceil_div(n, per_word), [&](int matrix, int group, int word) {
      return word_of<bits>(word, n, [&](int col) { return layer.scale(matrix, group, col).zero; }) - ones;
    });
    const Tensor<__half> scales(layer.spans, n, [&](auto... at) { return tg::to_float(layer.scale(at...).scale); });
    const std::vector<int> index = plain_group_index(layer.span);
    CHECK(layer.difference(tg::GptqTensors{*qweight, *qzeros, *scales, index, group_size, version}) == "");
  }
}

TEST_CASE("AWQ") {
  const Layer<Int4> layer(64);
  const auto shuffled = [](int word, const auto& code) {
    constexpr int order[]{0, 2, 4, 6, 1, 3, 5, 7};
    return word_of<4>(0, 8, [&](int i) { return 8 * word + order[i] < n ? code(8 * word + order[i]) : 0; });
  };
  REQUIRE(shuffled(0, [](int col) { return col + 1; }) == 0x86427531);
  const Tensor<int> qweight(k, tg::ceil_div(n, 8), [&](int matrix, int row, int word) {
    return shuffled(word, [&](int col) { return layer.code(matrix, row, col); });
  });
  const Tensor<int> qzeros(layer.spans, tg::ceil_div(n, 8), [&](int matrix, int group, int word) {
    return shuffled(word, [&](int col) { return int{layer.scale(matrix, group, col).zero}; });
  });
  const Tensor<__half> scales(layer.spans, n, [&](auto... at) { return layer.scale(at...).scale; });
  CHECK(layer.difference(tg::AwqTensors{*qweight, *qzeros, *scales, 64}) == "");
}

TEST_CASE_TEMPLATE("compressed-tensors' integers, packed and not", Format, Int4, Int8) {
  constexpr int bits = Format::bits, offset = 1 << (bits - 1);
  for (const int group_size : {64, -1}) {
    const Layer<Format> layer(group_size);
    const Tensor<float> scales(n, layer.spans, [&](int matrix, int col, int group) {
      return tg::to_float(layer.scale(matrix, group, col).scale);
    });
    const Tensor<int> zeros(tg::ceil_div(n * bits, 32), layer.spans, [&](int matrix, int word, int group) {
      return word_of<bits>(word, n, [&](int col) { return layer.scale(matrix, group, col).zero; });
    });
    const auto packed = layer.template packed_rows<int>();
    CHECK(layer.difference(tg::PackedIntTensors{*packed, *scales, *zeros, {}, group_size}) == "");

    const Tensor<std::int8_t> weight(
        n, k, [&](int matrix, int col, int row) { return layer.code(matrix, row, col) - offset; });
    const Tensor<std::int8_t> signed_zeros(
        n, layer.spans, [&](int matrix, int col, int group) { return layer.scale(matrix, group, col).zero - offset; });
    const std::vector<int> index = plain_group_index(layer.span);
    CHECK(layer.difference(tg::IntTensors{*weight, *scales, *signed_zeros, index, group_size, bits}) == "");
    CHECK(layer.difference(tg::IntTensors{*weight, *scales, *signed_zeros, index, group_size, 2 * bits})
              .starts_with("tilegemm: num_bits is "));
  }
}

TEST_CASE("FP8, with a scale for the tensor, for each row, for each block and for each group") {
  for (const auto& shared_by : {std::pair{-1, n}, {-1, 1}, {128, 128}, {32, 1}}) {
    const int group_size = shared_by.first, block = shared_by.second;
    const Layer<tg::Fp8Format<bf16, 32>> layer(group_size, block);
    const Tensor<e4m3> weight(n, k,
                              [&](int matrix, int col, int row) { return e4m3_value(layer.code(matrix, row, col)); });
    const Tensor<float> scales(tg::ceil_div(n, block), layer.spans,
                               [&](int matrix, int row, int group) { return layer.scale(matrix, group, row * block); });
    CHECK(layer.difference(tg::Fp8Tensors{*weight, *scales}) == "");
  }
}

TEST_CASE("FP8 for a format with a scale for each channel") {
  for (const int block : {n, 1, 128}) {
    const Layer<tg::Fp8ChannelFormat<bf16>> layer(block == 128 ? 128 : -1, block);
    const Tensor<e4m3> weight(n, k,
                              [&](int matrix, int col, int row) { return e4m3_value(layer.code(matrix, row, col)); });
    const Tensor<float> scales(tg::ceil_div(n, block), layer.spans,
                               [&](int matrix, int row, int group) { return layer.scale(matrix, group, row * block); });
    CHECK(layer.difference(tg::Fp8Tensors{*weight, *scales}) ==
          (block == 128 ? "tilegemm: weight_scale is 2 x 2 and must be 1 x 1 or 140 x 1 for K = 200 and N = 140" : ""));
  }
}

TEST_CASE("NVFP4, from both producers") {
  Layer<Nvfp4> layer;
  layer.factors = {0.25F, 8};
  const auto weight = layer.packed_rows<std::uint8_t>();
  const Tensor<e4m3> scales(n, layer.spans,
                            [&](int matrix, int col, int group) { return layer.scale(matrix, group, col); });
  const Tensor<float> times(1, 1, [&](int matrix, auto...) { return layer.factors[matrix]; });
  const Tensor<float> over(1, 1, [&](int matrix, auto...) { return 1 / layer.factors[matrix]; });
  CHECK(layer.difference(tg::Nvfp4Tensors{*weight, *scales, *times}) == "");
  CHECK(layer.difference(tg::Nvfp4Tensors{*weight, *scales, {}, *over}) == "");
  for (const tg::Nvfp4Tensors& wrong : {tg::Nvfp4Tensors{*weight, *scales}, {*weight, *scales, *times, *over}})
    CHECK(layer.difference(wrong) == "tilegemm: NVFP4 weights have either weight_scale_2 or weight_global_scale");
}

TEST_CASE("MXFP4, whole and as gate and up") {
  const Layer<Mxfp4> layer;
  const auto blocks = layer.packed_rows<std::uint8_t>();
  const Tensor<std::uint8_t> scales(n, layer.spans,
                                    [&](int matrix, int col, int group) { return layer.scale(matrix, group, col); });
  const tg::Mxfp4Tensors tensors{*blocks, *scales};
  CHECK(layer.difference(tensors) == "");

  for (const tg::GateUp order : {tg::GateUp::interleaved, tg::GateUp::halves}) {
    const PackedBatch<Mxfp4> found[]{{count, k, n / 2}, {count, k, n / 2}};
    REQUIRE(tg::pack_weights(tg::gated(found[0].batch, found[1].batch), tensors, order, quietly).message() == "ok");
    for (const int up : {0, 1}) {
      std::mt19937 engine(1);
      PlainWeights<Mxfp4> part(count, k, n / 2, engine);
      for (int i = 0; i < count * k * n / 2; ++i) {
        const int matrix = i % count, row = i / count % k, col = i / count / k;
        const int source = order == tg::GateUp::interleaved ? 2 * col + up : up * n / 2 + col;
        part.codes[part.code_index(matrix, row, col)] = layer.code(matrix, row, source);
        part.scales[part.scale_index(matrix, row, col)] = layer.scale(matrix, row / 32, source);
      }
      CHECK(found[up].download() == part.pack().download());
    }
  }
}

TEST_CASE("GPTQ's zero point of 0 borrows from its neighbour") {
  const OnDevice qweight(std::vector<int>(8, 0x11111111)), qzeros(std::vector{0x777776f7});
  const OnDevice scales(std::vector(8, tg::from_float<__half>(0.5F)));
  const PackedBatch<Int4> weights(1, 8, 8);
  const std::vector<int> index(8, 0);
  tg::pack_weights(weights.batch.first,
                   tg::GptqTensors{one_row(qweight), one_row(qzeros), one_row(scales), index, -1, 1}, quietly)
      .check();
  const std::vector<std::uint8_t> bytes = weights.download();
  for (int col = 0; col < 8; ++col) CHECK(bytes[4096 + 4 * col + 2] == (col == 1 ? 0 : 8));
}

TEST_CASE("tensors that do not fit are refused by name, and nothing is written") {
  const auto zero = [](auto...) { return 0; };
  const Tensor<int> qweight(k / 8, n, zero), qzeros(2, tg::ceil_div(n, 8), zero);
  const Tensor<__half> scales(2, n, zero);
  const std::vector<int> index = plain_group_index(128);
  const tg::GptqTensors right{*qweight, *qzeros, *scales, index, 128, 1};
  const PackedBatch<Int4> weights(count, k, n);
  const auto with = [&](auto member, const auto& value) {
    tg::GptqTensors tensors = right;
    tensors.*member = value;
    return tg::pack_weights(weights.batch, tensors, quietly).message().substr(std::size("tilegemm:"));
  };
  using Gptq = tg::GptqTensors;
  CHECK(with(&Gptq::version, 0) == R"(version is 0 and must be 1 for "gptq" or 2 for "gptq_v2")");
  for (const int size : {0, 48, -2}) CHECK(with(&Gptq::group_size, size).starts_with("group_size is "));
  CHECK(with(&Gptq::group_size, 64) == "qzeros is 2 x 18 and must be 4 x 18 for K = 200 and N = 140");
  CHECK(with(&Gptq::qzeros, tg::CheckpointTensor{}) == "qzeros is missing");
  CHECK(with(&Gptq::qweight, *scales) == "qweight is a RowMajor<__half> and must be row-major int");
  CHECK(with(&Gptq::scales, tg::col_major(scales.data(), 2, n)) ==
        "scales is a ColMajor<__half> and must be row-major __half or __nv_bfloat16 or float");
  CHECK(with(&Gptq::scales, tg::row_major(scales.data(), 2, n)) == "scales is a batch of 1 and the weights of 2");
  CHECK(with(&Gptq::scales, tg::batched(tg::row_major<__half>(nullptr, 2, n), count)) ==
        "scales is 2 x 140 but its pointer is null");
  CHECK(with(&Gptq::scales, tg::batched(tg::row_major(reinterpret_cast<__half*>(weights.data()), 2, n), count))
            .starts_with("scales overlaps the packed matrix"));

  std::vector<int> act_order = index;
  std::swap(act_order[k + 3], act_order[k + 150]);
  const OnDevice on_device(index);
  CHECK(with(&Gptq::g_idx, act_order) ==
        "g_idx[203] is 1 and not 0; weights with act-order (desc_act) are not supported");
  CHECK(with(&Gptq::g_idx, std::span<const int>{}) == "g_idx has 0 elements and must have 400");
  CHECK(with(&Gptq::g_idx, std::span(on_device.data(), index.size())) ==
        "g_idx must be in host memory, where it can be checked");

  const auto into = [&](const auto& packed, auto... order) {
    return tg::pack_weights(packed, right, order..., quietly);
  };
  const auto half = [&](int first_byte, int cols) {
    return tg::batched(tg::quantized_weights<Int4>(weights.data() + first_byte, k, cols), count);
  };
  CHECK(into(tg::batched(tg::int4_weights<__half, 32>(weights.data(), k, n), count)).message() ==
        "tilegemm: the packed matrix was made from a pointer to const");
  CHECK(into(tg::batched(weights.batch.first, count, 0)).code() == tg::Code::overlap);
  CHECK(into(tg::batched(weights.batch.first, count, 16)).code() == tg::Code::invalid_stride);
  CHECK(into(half(8, n)).code() == tg::Code::invalid_pointer);
  CHECK(into(half(0, -1)).code() == tg::Code::invalid_shape);
  CHECK(into(tg::gated(half(0, 70), half(16, 70)), tg::GateUp::halves).code() == tg::Code::overlap);
  CHECK(into(tg::gated(half(0, 70), half(16, 69)), tg::GateUp::halves).message() ==
        "tilegemm: the gate matrix is 200 x 70 and the up matrix is 200 x 69");
  CHECK(weights.download() == std::vector<std::uint8_t>(weights.size, 0xa5));
  CHECK(into(weights.batch).message() == "ok");
}
