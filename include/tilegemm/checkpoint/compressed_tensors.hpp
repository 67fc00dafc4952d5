// The integer checkpoints of compressed-tensors.
#pragma once

#include <tilegemm/checkpoint/tensor_check.hpp>
#include <tilegemm/format/integer.hpp>

namespace tilegemm {

/// A layer in compressed-tensors' "pack-quantized" format, for an integer format of the same bits. G is the number of
/// groups.
struct PackedIntTensors {
  CheckpointTensor weight_packed = {};      ///< int, N by K * bits / 32.
  CheckpointTensor weight_scale = {};       ///< N by G, or 1 by 1. They are rounded to the format's type.
  CheckpointTensor weight_zero_point = {};  ///< int, N * bits / 32 by G. Symmetric weights have none.
  std::span<const int> weight_g_idx = {};   ///< If the checkpoint has it, in host memory. Act-order is refused.
  int group_size = 0;                       ///< As in the configuration, or -1 for channel or tensor scales.
};

/// A layer in compressed-tensors' "int-quantized" or "naive-quantized" format, which has a byte for each weight, for an
/// integer format. G is the number of groups.
struct IntTensors {
  CheckpointTensor weight = {};             ///< int8_t, N by K.
  CheckpointTensor weight_scale = {};       ///< N by G, or 1 by 1. They are rounded to the format's type.
  CheckpointTensor weight_zero_point = {};  ///< int8_t, shaped like the scales. Symmetric weights have none.
  std::span<const int> weight_g_idx = {};   ///< If the checkpoint has it, in host memory. Act-order is refused.
  int group_size = 0;                       ///< As in the configuration, or -1 for channel or tensor scales.
  int num_bits = 0;                         ///< As in the configuration. The format must have as many.
};

namespace detail {

template <class Tensors>
Status check_groups(const TensorCheck& check, const Tensors& given) {
  TILEGEMM_TRY(check.group_size(given.group_size));
  const TensorCheck::Shape grouped{check.n, check.groups(given.group_size)};
  TILEGEMM_TRY(
      check.scales("weight_scale", given.weight_scale, {grouped, {grouped.cols == 1 ? 1 : check.n, grouped.cols}}));
  return given.weight_g_idx.empty() ? Status{}
                                    : check.group_index("weight_g_idx", given.weight_g_idx, given.group_size);
}

// Codes and zero points are both stored with half their range added, which is how the format wants them.
template <class Format>
struct CheckpointReader<Format, PackedIntTensors> : PackedIntTensors {
  static constexpr bool suits = is_integer_format<Format>;
  static constexpr int per_word = 32 / Format::bits;

  Status check(const TensorCheck& check) const {
    TILEGEMM_TRY(check.tensor("weight_packed", weight_packed, {Type::s32}, {{check.n, ceil_div(check.k, per_word)}}));
    TILEGEMM_TRY(check_groups(check, *this));
    if (!is_given(weight_zero_point)) return {};
    return check.tensor("weight_zero_point", weight_zero_point, {Type::s32},
                        {{ceil_div(check.n, per_word), check.groups(group_size)}});
  }

  TILEGEMM_DEVICE unsigned code(Position at) const { return code_in_row<Format::bits, int>(weight_packed, at); }

  TILEGEMM_DEVICE auto scale(Position at) const {
    const int group = group_of(at.row, group_size);
    unsigned zero = 1U << (Format::bits - 1);
    if (is_given(weight_zero_point))
      zero =
          code_in_word<Format::bits>(element_at<int>(weight_zero_point, {at.col / per_word, group, at.matrix}), at.col);
    return Format::scale_and_zero(scale_at(weight_scale, {at.col, group, at.matrix}), zero);
  }
};

template <class Format>
struct CheckpointReader<Format, IntTensors> : IntTensors {
  static constexpr bool suits = is_integer_format<Format>;
  static constexpr int offset = 1 << (Format::bits - 1);

  Status check(const TensorCheck& check) const {
    if (num_bits < 1 || num_bits > Format::bits)
      return refuse(Code::invalid_value, "num_bits is ", num_bits, " and the format holds 1 to ", Format::bits);
    TILEGEMM_TRY(check.tensor("weight", weight, {Type::s8}, {{check.n, check.k}}));
    TILEGEMM_TRY(check_groups(check, *this));
    if (!is_given(weight_zero_point)) return {};
    return check.tensor("weight_zero_point", weight_zero_point, {Type::s8},
                        {{weight_scale.view.rows, weight_scale.view.cols}});
  }

  TILEGEMM_DEVICE unsigned code(Position at) const { return code_in_row<8, std::int8_t>(weight, at) + offset; }

  TILEGEMM_DEVICE auto scale(Position at) const {
    const Position group{at.col, group_of(at.row, group_size), at.matrix};
    const int zero = is_given(weight_zero_point) ? element_at<std::int8_t>(weight_zero_point, group) : 0;
    return Format::scale_and_zero(scale_at(weight_scale, group), zero + offset);
  }
};

}  // namespace detail
}  // namespace tilegemm
