// Quantized weights, packed in the order that a warpgroup dequantizes them. docs/quantized.md describes the packing.
#pragma once

#include <tilegemm/matrix/pair.hpp>

namespace tilegemm {
namespace detail {

// Where a word has the two codes of each register: at the same place in its two halves, side by side, or with their
// bits where a 16-bit float wants them. tile/code_layout.hpp has the details.
enum class CodeLayout { halves, neighbours, e2m1 };

}  // namespace detail

/// The base of a weight format. A format adds `static __device__ dequantize(CodePair<Bits>, Scale)`, which returns the
/// two weights as a __half2 or __nv_bfloat162. Code 0 pads K, so it must give a finite weight, unless the format also
/// has `static __device__ unsigned padding_code(Scale)` to name one that does.
/// @tparam T The type of the weights, which is that of A: __half or __nv_bfloat16.
/// @tparam Bits The size of a code: 4 or 8.
/// @tparam Group How many weights of a column share a Scale: 16, 32, 64 or 128.
/// @tparam GroupScale What is stored for each group: any plain type of 1, 2 or 4 bytes.
template <class T, int Bits, int Group, class GroupScale>
struct WeightFormat {
  static_assert(detail::is_float16<T>, "tilegemm: quantized weights decode to __half or __nv_bfloat16, the type of A");
  static_assert(Group == 16 || Group == 32 || Group == 64 || Group == 128,
                "tilegemm: a format's group is 16, 32, 64 or 128 weights; a longer one repeats its scale");
  static_assert((Bits == 4 || Bits == 8) && 4 % sizeof(GroupScale) == 0,
                "tilegemm: a format has codes of 4 or 8 bits, and scales of 1, 2 or 4 bytes");
  using Element = T;
  using Scale = GroupScale;
  static constexpr int bits = Bits, group = Group;
  /// A format that redeclares this as true also has a float for each matrix, which multiplies the sums.
  static constexpr bool has_tensor_scale = false;

  // The rest is for the library's own formats. With the layout e2m1, a weight is its reduced code times one of
  // multipliers(two scales), and dequantize() serves only where have_multipliers(four scales) says no.
  static constexpr auto layout = detail::CodeLayout::halves;
  static constexpr float instructions = 6;    // About how many a pair of weights takes, for the cost model.
  static constexpr float shortfall = 1;       // Decoded weights are too small by this factor, which the sums regain.
  static constexpr bool scales_sums = false;  // A column has the same float in every group, which multiplies its sums.
};

namespace detail {

// What a checkpoint's tensors are checked against.
struct FormatFacts {
  int bits, group;
  bool scales_sums;
};

template <class Format>
TILEGEMM_HOST_DEVICE constexpr FormatFacts format_facts() {
  return {Format::bits, Format::group, Format::scales_sums};
}

inline constexpr int block_cols = 64, block_depth = 128;

// How many blocks hold K x N weights, or 0 for sizes that no call accepts.
TILEGEMM_HOST_DEVICE constexpr std::int64_t quantized_blocks(std::int64_t k, std::int64_t n) {
  return k < 0 || n < 0 || k > max_extent || n > max_extent ? 0 : ceil_div(n, block_cols) * ceil_div(k, block_depth);
}

// The unit of the packing: 64 columns by 128 of K. The codes come first, then a Scale for each column of each group,
// and then any factor, which takes a whole 32-byte sector so that the next block starts on one.
template <class Format>
struct QuantizedBlock {
  static constexpr int cols = block_cols, depth = block_depth, bits = Format::bits;
  static constexpr int scale_bytes = sizeof(typename Format::Scale), groups = depth / Format::group;
  static constexpr int scales = groups * cols;
  static constexpr int code_bytes = cols * depth * bits / 8, factor_byte = code_bytes + scales * scale_bytes;
  static constexpr int bytes = factor_byte + (Format::has_tensor_scale ? 32 : 0);

  // For 64 of K, a thread fills 16 registers of wgmma's A from this many 16-byte chunks. code_bit() is for the layout
  // `halves`. The others only move bits within a word.
  static constexpr int thread_chunks = bits / 4, registers_per_word = 16 / bits;
  // A warp's threads have their chunks side by side, so this is the distance between those of one thread.
  static constexpr int chunk_stride = 512;

  static TILEGEMM_HOST_DEVICE constexpr int code_bit(int k, int col) {
    const int in_register = k / 16 % 4 * 4 + k / 8 % 2 * 2 + col / 8 % 2, word = in_register / registers_per_word;
    const int chunk = (col / 16 * 2 + k / 64) * thread_chunks + word / 4, lane = col % 8 * 4 + k % 8 / 2;
    return 8 * (chunk * chunk_stride + lane * 16 + word % 4 * 4 + k % 2 * 2) + in_register % registers_per_word * bits;
  }

  // Scales that are bytes lie thread by thread, so that one load brings several.
  static TILEGEMM_HOST_DEVICE constexpr int scale_byte(int k, int col) {
    if (scale_bytes == 1) return code_bytes + ((col / 16 * 8 + col % 8) * groups + k / Format::group) * 2 + col / 8 % 2;
    return code_bytes + (k / Format::group * cols + col) * scale_bytes;
  }
};

}  // namespace detail

/// What quantized_weights() makes: K x N packed weights.
/// @tparam Format How they are quantized, such as Mxfp4Format<__nv_bfloat16>.
/// @tparam StorageOrder Row-major only in what transposed() returns.
template <class Format, Order StorageOrder = Order::col_major>
struct Quantized {
  using Element = typename Format::Element;
  static constexpr Order order = StorageOrder;
  static constexpr int group = Format::group;

  const void* data = nullptr;
  std::int64_t rows = 0;
  std::int64_t cols = 0;
  bool writable = false;  ///< Whether it was made from a pointer that is not const, as pack_weights() needs.

  /// The same weights as N x K, which is how a Pipeline takes them: as its A.
  TILEGEMM_HOST_DEVICE constexpr Quantized<Format, detail::opposite(order)> transposed() const {
    return {data, cols, rows, writable};
  }
};

/// Makes a B of quantized weights, or the place for pack_weights() to write one.
/// @tparam Format How they are quantized.
/// @param packed quantized_bytes<Format>(k, n) bytes on the device, on a 16-byte boundary.
/// @param k, n The size of the weights.
template <class Format, class Byte>
TILEGEMM_HOST_DEVICE constexpr Quantized<Format> quantized_weights(Byte* packed, std::int64_t k, std::int64_t n) {
  return {packed, k, n, !std::is_const_v<Byte>};
}

/// How many bytes one matrix of quantized weights takes, or 0 for sizes that no call accepts.
/// @tparam Format How they are quantized.
/// @param k, n The size of the weights.
template <class Format>
TILEGEMM_HOST_DEVICE constexpr std::size_t quantized_bytes(std::int64_t k, std::int64_t n) {
  return detail::quantized_blocks(k, n) * detail::QuantizedBlock<Format>::bytes;
}

namespace detail {

template <class Format, Order StorageOrder>
TILEGEMM_HOST_DEVICE constexpr std::int64_t bytes_of(const Quantized<Format, StorageOrder>& weights) {
  return quantized_bytes<Format>(inner_of(StorageOrder, weights.rows, weights.cols),
                                 outer_of(StorageOrder, weights.rows, weights.cols));
}

template <class Format, Order StorageOrder>
inline constexpr bool can_pair<Pairing::gated, Quantized<Format, StorageOrder>> = true;

// The format of a B, or void if it is not quantized.
template <class Weights>
struct FormatOf {
  using type = void;
};

template <class Format>
struct FormatOf<Quantized<Format>> {
  using type = Format;
};

template <class Each>
struct FormatOf<Batch<Each>> : FormatOf<Each> {};

template <class Part>
struct FormatOf<Pair<Pairing::gated, Axis::col, Part>> : FormatOf<Part> {};

}  // namespace detail

/// Makes a batch of quantized weights, such as a layer's experts.
/// @param first Matrix 0.
/// @param count How many matrices there are.
/// @param stride Bytes from one matrix to the next: a multiple of 16.
template <class Format, Order StorageOrder>
TILEGEMM_HOST_DEVICE constexpr Batch<Quantized<Format, StorageOrder>> batched(Quantized<Format, StorageOrder> first,
                                                                              std::int64_t count, std::int64_t stride) {
  return {first, count, stride};
}

/// Makes a batch of quantized weights with no gaps between the matrices.
/// @param first Matrix 0.
/// @param count How many matrices there are.
template <class Format, Order StorageOrder>
TILEGEMM_HOST_DEVICE constexpr Batch<Quantized<Format, StorageOrder>> batched(Quantized<Format, StorageOrder> first,
                                                                              std::int64_t count) {
  return {first, count, detail::bytes_of(first)};
}

}  // namespace tilegemm
