// AWQ checkpoints, as AutoAWQ writes them in its version "gemm".
#pragma once

#include <tilegemm/checkpoint/tensor_check.hpp>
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

  Status check(const TensorCheck& check) const {
    TILEGEMM_TRY(check.group_size(group_size));
    const std::int64_t groups = check.groups(group_size), words = ceil_div(check.n, 8);
    TILEGEMM_TRY(check.tensor("qweight", qweight, {Type::s32}, {{check.k, words}}));
    TILEGEMM_TRY(check.tensor("qzeros", qzeros, {Type::s32}, {{groups, words}}));
    return check.scales("scales", scales, {{groups, check.n}});
  }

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
