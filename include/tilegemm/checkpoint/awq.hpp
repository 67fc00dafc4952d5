// AWQ checkpoints, as AutoAWQ writes them in its version "gemm".
#pragma once

#include <tilegemm/checkpoint/tensor.hpp>
#include <tilegemm/format/integer.hpp>

namespace tilegemm {

/// An AWQ layer, for a 4-bit integer format. G is the number of groups.
struct AwqTensors {
  CheckpointTensor qweight = {};  ///< int, K by N / 8.
  CheckpointTensor qzeros = {};   ///< int, G by N / 8.
  CheckpointTensor scales = {};   ///< G by N. They are rounded to the format's type.
  int group_size = 0;             ///< As in the checkpoint's configuration, where -1 is all of K.
};

namespace detail {

template <class Format>
struct CheckpointReader<Format, AwqTensors> : AwqTensors {
  static constexpr bool suits = is_integer_format<Format> && Format::bits == 4;

  TILEGEMM_DEVICE unsigned code(Position at) const { return nibble_at(qweight, at); }

  TILEGEMM_DEVICE auto scale(Position at) const {
    at.row = group_of(at.row, group_size);
    return Format::scale_and_zero(scale_at(scales, at), nibble_at(qzeros, at));
  }

  // A word has four even columns in its low half, and their odd neighbours in its high half.
  static TILEGEMM_DEVICE unsigned nibble_at(const CheckpointTensor& tensor, Position at) {
    const unsigned col = at.col;
    return code_in_word<4>(arch::load_global(row_of<int>(tensor, at.matrix, at.row) + col / 8),
                           col % 2 * 4 + col % 8 / 2);
  }
};

}  // namespace detail
}  // namespace tilegemm
