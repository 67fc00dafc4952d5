// GPTQ checkpoints, as AutoGPTQ and GPTQModel write them.
#pragma once

#include <tilegemm/checkpoint/tensor.hpp>
#include <tilegemm/format/integer.hpp>

namespace tilegemm {

/// A GPTQ layer, for an integer format of the same bits. G is the number of groups.
struct GptqTensors {
  CheckpointTensor qweight = {};    ///< int, K * bits / 32 by N.
  CheckpointTensor qzeros = {};     ///< int, G by N * bits / 32.
  CheckpointTensor scales = {};     ///< G by N. They are rounded to the format's type.
  std::span<const int> g_idx = {};  ///< K ints for each matrix, in host memory. Act-order is refused.
  int group_size = 0;               ///< As in the checkpoint's configuration, where -1 is all of K.
  int version = 0;                  ///< 1 for the checkpoint_format "gptq", or 2 for "gptq_v2".
};

namespace detail {

template <class Format>
struct CheckpointReader<Format, GptqTensors> : GptqTensors {
  static constexpr bool suits = is_integer_format<Format>;
  static constexpr int per_word = 32 / Format::bits;

  TILEGEMM_DEVICE unsigned code(Position at) const {
    const auto row = static_cast<int>(static_cast<unsigned>(at.row) / per_word);
    return code_in_word<Format::bits>(arch::load_global(row_of<int>(qweight, at.matrix, row) + at.col), at.row);
  }

  // Version 1 stores each zero point less one. GPTQModel subtracts from the whole word, so a zero point of 0 borrows
  // from its neighbour, and only adding to the whole word undoes that.
  TILEGEMM_DEVICE auto scale(Position at) const {
    constexpr std::uint32_t ones = ~0U / ((1U << Format::bits) - 1);
    const int group = group_of(at.row, group_size);
    const auto zeros = element_at<std::uint32_t>(qzeros, {group, at.col / per_word, at.matrix});
    return Format::scale_and_zero(scale_at(scales, {group, at.col, at.matrix}),
                                  code_in_word<Format::bits>(zeros + (version == 1 ? ones : 0), at.col));
  }
};

}  // namespace detail
}  // namespace tilegemm
