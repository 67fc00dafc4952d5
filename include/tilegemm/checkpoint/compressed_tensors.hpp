// The integer checkpoints of compressed-tensors.
#pragma once

#include <tilegemm/checkpoint/tensor.hpp>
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

// Codes and zero points are both stored with half their range added, which is how the format wants them.
template <class Format>
struct CheckpointReader<Format, PackedIntTensors> : PackedIntTensors {
  static constexpr bool suits = is_integer_format<Format>;
  static constexpr int per_word = 32 / Format::bits;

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

  TILEGEMM_DEVICE unsigned code(Position at) const { return code_in_row<8, std::int8_t>(weight, at) + offset; }

  TILEGEMM_DEVICE auto scale(Position at) const {
    const Position group{at.col, group_of(at.row, group_size), at.matrix};
    const int zero = is_given(weight_zero_point) ? element_at<std::int8_t>(weight_zero_point, group) : 0;
    return Format::scale_and_zero(scale_at(weight_scale, group), zero + offset);
  }
};

}  // namespace detail
}  // namespace tilegemm
