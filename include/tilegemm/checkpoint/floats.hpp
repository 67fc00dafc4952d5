// Checkpoints of FP8 and FP4 weights, on whose layout all of their producers agree.
#pragma once

#include <tilegemm/checkpoint/tensor.hpp>
#include <tilegemm/format/fp8.hpp>
#include <tilegemm/format/nvfp4.hpp>

namespace tilegemm {

/// A layer of FP8 weights, for an Fp8Format or an Fp8ChannelFormat.
struct Fp8Tensors {
  CheckpointTensor weight = {};  ///< __nv_fp8_e4m3, N by K.
  /// One for the tensor, for each of the N rows, for each 128 x 128 or for each of the format's groups. MXFP8 has
  /// uint8_t exponents here. DeepSeek calls it weight_scale_inv. An Fp8ChannelFormat takes only the first two.
  CheckpointTensor weight_scale = {};
};

/// A layer of MXFP4 weights, for an Mxfp4Format.
struct Mxfp4Tensors {
  CheckpointTensor blocks = {};  ///< uint8_t, N by K / 2. compressed-tensors calls it weight_packed.
  CheckpointTensor scales = {};  ///< uint8_t, N by K / 32. compressed-tensors calls it weight_scale.
};

/// A layer of NVFP4 weights, for an Nvfp4Format. It has one of the last two tensors, which is a float, 1 by 1.
struct Nvfp4Tensors {
  CheckpointTensor weight = {};               ///< uint8_t, N by K / 2. compressed-tensors calls it weight_packed.
  CheckpointTensor weight_scale = {};         ///< __nv_fp8_e4m3, N by K / 16.
  CheckpointTensor weight_scale_2 = {};       ///< Model Optimizer's, which multiplies.
  CheckpointTensor weight_global_scale = {};  ///< compressed-tensors', which divides.
};

namespace detail {

inline constexpr int fp8_scale_block = 128;

template <class Format>
struct CheckpointReader<Format, Fp8Tensors> : Fp8Tensors {
  static constexpr bool suits = std::is_same_v<Format, Fp8Format<typename Format::Element, Format::group>> ||
                                std::is_same_v<Format, Fp8ChannelFormat<typename Format::Element>>;
  static constexpr int block = fp8_scale_block;

  TILEGEMM_DEVICE unsigned code(Position at) const { return code_in_row<8, std::uint8_t>(weight, at); }

  TILEGEMM_DEVICE float scale(Position at) const {
    const bool is_per_row = weight_scale.view.rows == weight.view.rows;
    const bool is_per_group = is_per_row && weight_scale.view.cols == ceil_div(weight.view.cols, Format::group);
    const int row = is_per_row ? at.col : at.col / block;
    return scale_at(weight_scale, {row, at.row / (is_per_group ? Format::group : block), at.matrix});
  }
};

template <class Format>
struct CheckpointReader<Format, Mxfp4Tensors> : Mxfp4Tensors {
  static constexpr bool suits = std::is_same_v<Format, Mxfp4Format<typename Format::Element>>;

  TILEGEMM_DEVICE unsigned code(Position at) const { return code_in_row<4, std::uint8_t>(blocks, at); }

  TILEGEMM_DEVICE std::uint8_t scale(Position at) const {
    return element_at<std::uint8_t>(scales, {at.col, at.row / Format::group, at.matrix});
  }
};

template <class Format>
struct CheckpointReader<Format, Nvfp4Tensors> : Nvfp4Tensors {
  static constexpr bool suits = std::is_same_v<Format, Nvfp4Format<typename Format::Element>>;

  TILEGEMM_DEVICE unsigned code(Position at) const { return code_in_row<4, std::uint8_t>(weight, at); }

  TILEGEMM_DEVICE __nv_fp8_e4m3 scale(Position at) const {
    return element_at<__nv_fp8_e4m3>(weight_scale, {at.col, at.row / Format::group, at.matrix});
  }

  TILEGEMM_DEVICE float tensor_scale(int matrix) const {
    return is_given(weight_scale_2) ? element_at<float>(weight_scale_2, {0, 0, matrix})
                                    : __frcp_rn(element_at<float>(weight_global_scale, {0, 0, matrix}));
  }
};

}  // namespace detail
}  // namespace tilegemm
