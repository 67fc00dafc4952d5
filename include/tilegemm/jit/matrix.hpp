// The operands and the result of a call that is described by values. Each function is named after the typed one whose
// work it does, and whether its arguments go together is left to that one's rules.
#pragma once

#include <optional>

#include <tilegemm/jit/spelling.hpp>
#include <tilegemm/matrix/groups.hpp>
#include <tilegemm/operand/description.hpp>

namespace tilegemm {
namespace jit {

/// A view, or what the functions below make of views, with its types as values. It owns no memory.
struct Matrix {
  /// @param view Any view. As D it must have been made from a pointer that is not const.
  Matrix(const AnyView& view)  // NOLINT(google-explicit-constructor)
      : spelling(detail::spell("tg::View<", view.type, ", ", view.order, ">{}")), desc(detail::describe(view)) {}
  /// @param view Any typed view.
  template <class T, Order StorageOrder>
  Matrix(const View<T, StorageOrder>& view) : Matrix(AnyView(view)) {}  // NOLINT(google-explicit-constructor)

  // The rest is for the library. The facts in `desc` are those of the first view; the compiler gives the real ones.
  detail::Spelling spelling;
  detail::OperandDesc desc;
  detail::GroupList groups = {};
  // For each matrix of a pair, whether its stride is the size of quantized weights, which only the compiler knows.
  bool is_packed_batch[2] = {};
  std::optional<std::vector<detail::OperandDesc>> outputs = {};  // They take the place of `desc`.
};

/// How weights are quantized.
struct Format {
  /// Takes a format of your own.
  /// @param format A struct that derives from WeightFormat.
  Format(const Definition& format) : spelling(detail::spell(format)) {}  // NOLINT(google-explicit-constructor)
  // For the functions below.
  explicit Format(detail::Spelling spelling) : spelling(std::move(spelling)) {}

  detail::Spelling spelling;
};

/// Int4Format, as a value.
/// @param type What the weights are decoded to: Type::f16 or Type::bf16.
/// @param group How many weights along K share a scale.
inline Format int4_format(Type type, int group) {
  return Format(detail::spell("tg::Int4Format<", type, ", ", group, ">"));
}

/// Int8Format, as a value.
/// @param type What the weights are decoded to: Type::f16 or Type::bf16.
/// @param group How many weights along K share a scale.
inline Format int8_format(Type type, int group) {
  return Format(detail::spell("tg::Int8Format<", type, ", ", group, ">"));
}

/// Fp8Format, as a value.
/// @param type What the weights are decoded to: Type::f16 or Type::bf16.
/// @param group How many weights along K share a scale.
inline Format fp8_format(Type type, int group = 128) {
  return Format(detail::spell("tg::Fp8Format<", type, ", ", group, ">"));
}

/// Fp8ChannelFormat, as a value.
/// @param type What the weights are decoded to: Type::f16 or Type::bf16.
inline Format fp8_channel_format(Type type) { return Format(detail::spell("tg::Fp8ChannelFormat<", type, ">")); }

/// Mxfp4Format, as a value.
/// @param type What the weights are decoded to: Type::f16 or Type::bf16.
inline Format mxfp4_format(Type type) { return Format(detail::spell("tg::Mxfp4Format<", type, ">")); }

/// Nvfp4Format, as a value.
/// @param type What the weights are decoded to: Type::f16 or Type::bf16.
inline Format nvfp4_format(Type type) { return Format(detail::spell("tg::Nvfp4Format<", type, ">")); }

/// Makes a B of quantized weights.
/// @param format How they are quantized.
/// @param packed What pack_weights() wrote or is to write, on the device.
/// @param k, n The size of the weights.
template <class Byte>
Matrix quantized_weights(const Format& format, Byte* packed, std::int64_t k, std::int64_t n) {
  Matrix weights = AnyView(static_cast<std::conditional_t<std::is_const_v<Byte>, const void, void>*>(packed), Type::u8,
                           Order::row_major, k, n, 0);
  weights.spelling = detail::spell("tg::Quantized<", format.spelling, ">{}");
  return weights;
}

/// Makes a batch.
/// @param first Matrix 0: a view, quantized weights or a pair.
/// @param count How many matrices there are.
/// @param stride Elements from one matrix to the next, or bytes for quantized weights.
inline Matrix batched(Matrix first, std::int64_t count, std::int64_t stride) {
  first.spelling = detail::spell("tg::batched(", first.spelling, ", 0, 0)");
  for (detail::Buffer* buffer : {&first.desc.values, &first.desc.second}) *buffer = {buffer->view, count, stride};
  return first;
}

/// Makes a batch whose matrices follow each other with no gap, as do any scales that are not a batch already.
/// @param first Matrix 0.
/// @param count How many matrices there are.
inline Matrix batched(Matrix first, std::int64_t count) {
  first.spelling = detail::spell("tg::batched(", first.spelling, ", 0)");
  detail::OperandDesc& desc = first.desc;
  for (detail::Buffer* buffer : {&desc.values, &desc.second, &desc.side, &desc.second_side})
    *buffer = detail::batch_of(*buffer, count);
  first.is_packed_batch[0] = first.is_packed_batch[1] = true;
  return first;
}

/// Makes a matrix whose row i is another's row index[i].
/// @param matrix A view, with or without block scales.
/// @param index `count` ints or int64_ts on the device.
/// @param count How many rows the result has.
inline Matrix indexed_rows(Matrix matrix, detail::IndexPointer index, std::int64_t count) {
  matrix.spelling = detail::spell("tg::indexed_rows(", matrix.spelling, ", {}, 0)");
  matrix.desc.index = index, matrix.desc.facts.has_index = true;
  matrix.desc.rows = matrix.desc.index_length = count;
  return matrix;
}

/// Gives an FP8 operand a scale for each block.
/// @param block The part of the stored matrix that one scale covers: 128 along K, and 1 or 128 the other way.
/// @param values A view, a batch or indexed rows of FP8.
/// @param scales A view or a batch of floats.
inline Matrix block_scaled(Coord block, Matrix values, const Matrix& scales) {
  values.spelling =
      detail::spell("tg::block_scaled<", block.row, ", ", block.col, ">(", values.spelling, ", ", scales.spelling, ")");
  values.desc.side = scales.desc.values;
  return values;
}

/// Makes a D of several matrices, for an epilogue whose last function returns Values.
/// @param matrices One M x N matrix for each value, in the same order. There may be up to four, or none, as with
///   no_output.
inline Matrix outputs(const std::vector<Matrix>& matrices) {
  Matrix all = RowMajor<float>{};
  all.spelling = {"tg::outputs("};
  for (all.outputs.emplace(); const Matrix& matrix : matrices) {
    (all.spelling += all.outputs->empty() ? "" : ", ") += matrix.spelling;
    all.outputs->push_back(matrix.desc);
  }
  all.spelling += ")";
  return all;
}

}  // namespace jit

namespace detail {

inline jit::Matrix paired(const char* function, jit::Matrix first, const jit::Matrix& second) {
  first.spelling = spell(function, "(", first.spelling, ", ", second.spelling, ")");
  first.desc.second = second.desc.values, first.desc.second_side = second.desc.side;
  first.desc.second_rows = second.desc.rows, first.desc.second_cols = second.desc.cols;
  first.is_packed_batch[1] = second.is_packed_batch[0];
  return first;
}

inline jit::Matrix grouped(const char* function, jit::Matrix a, const char* other_arguments, GroupList groups) {
  a.spelling = spell(function, "(", a.spelling, other_arguments, ")");
  a.groups = groups;
  return a;
}

}  // namespace detail

namespace jit {

/// Makes a B of two weight matrices, whose products the epilogue gets side by side.
/// @param gate, up Two K x N matrices of one type and order.
inline Matrix gated(Matrix gate, const Matrix& up) { return detail::paired("tg::gated", std::move(gate), up); }

/// Makes the A of a sum of two products.
/// @param left, right Two views, or two batches, of one type and order.
inline Matrix side_by_side(Matrix left, const Matrix& right) {
  return detail::paired("tg::side_by_side", std::move(left), right);
}

/// Makes the B that goes with side_by_side().
/// @param top, bottom Two views, or two batches, of one type and order.
inline Matrix stacked(Matrix top, const Matrix& bottom) {
  return detail::paired("tg::stacked", std::move(top), bottom);
}

/// Cuts A into groups of rows, each of which has its own matrix of B.
/// @param a The whole M x K operand.
/// @param ends Where each group ends, as ints or int64_ts on the device.
inline Matrix group_rows(Matrix a, detail::IndexPointer ends) {
  return detail::grouped("tg::group_rows", std::move(a), ", {}", {ends});
}

/// Gives each matrix of B an equal share of A's rows, of which only the first are multiplied.
/// @param a The whole M x K operand.
/// @param counts How many rows each share uses, as ints or int64_ts on the device.
/// @param expected_count A guess of their mean.
inline Matrix masked_rows(Matrix a, detail::IndexPointer counts, std::int64_t expected_count) {
  return detail::grouped("tg::masked_rows", std::move(a), ", {}, 1", {counts, expected_count});
}

/// Lets one product run while its A is still arriving, and while the finished part of its D is taken away.
/// @param a The whole M x K operand.
/// @param chunks How it is cut, and the flags and counters.
inline Matrix chunked_rows(Matrix a, const Chunks& chunks) {
  return detail::grouped("tg::chunked_rows", std::move(a), ", {}", {{}, 0, chunks});
}

/// Cuts K into groups, each of which has its own matrix of D.
/// @param a The whole M x K operand.
/// @param ends Where each group ends, as ints or int64_ts on the device.
inline Matrix group_cols(Matrix a, detail::IndexPointer ends) {
  return detail::grouped("tg::group_cols", std::move(a), ", {}", {ends});
}

}  // namespace jit
}  // namespace tilegemm
