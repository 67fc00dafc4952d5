// Every kind of checkpoint, and which weights each can be packed into.
#pragma once

#include <tilegemm/checkpoint/awq.hpp>
#include <tilegemm/checkpoint/compressed_tensors.hpp>
#include <tilegemm/checkpoint/floats.hpp>
#include <tilegemm/checkpoint/gptq.hpp>
#include <tilegemm/operand/quantized.hpp>

namespace tilegemm::detail {

using CheckpointKinds =
    TypeList<GptqTensors, AwqTensors, PackedIntTensors, IntTensors, Fp8Tensors, Mxfp4Tensors, Nvfp4Tensors>;

// `Layers` is 2 if the tensors hold both gate and up weights.
template <int Layers, class Weights, class Tensors>
TILEGEMM_HOST_DEVICE constexpr bool can_pack() {
  using Format = typename FormatOf<Weights>::type;
  constexpr bool is_packable =
      !std::is_void_v<Format> && is_pair<Weights> == (Layers == 2) && !requires(Weights weights) { weights.adapter; };
  static_assert(
      is_packable,
      "tilegemm: pack_weights() writes quantized weights or a batch of them, and a tg::gated pair of those if "
      "and only if it is given a tg::GateUp");
  if constexpr (is_packable) {
    constexpr bool suits = CheckpointReader<Format, Tensors>::suits;
    static_assert(suits, "tilegemm: these tensors hold another format than the weights that they are packed into");
    return suits;
  } else {
    return false;
  }
}

}  // namespace tilegemm::detail
