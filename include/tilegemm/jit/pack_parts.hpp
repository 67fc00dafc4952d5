// What the run-time compiler compiles to pack weights: the same rule and kernel as for pack_weights(), and a manifest.
#pragma once

#include <tilegemm/checkpoint/all.hpp>
#include <tilegemm/device.hpp>
#include <tilegemm/jit/element.hpp>
#include <tilegemm/jit/manifest.hpp>
#include <tilegemm/jit/prelude.hpp>
#include <tilegemm/kernel/pack_kernel.hpp>

namespace tilegemm::detail {

template <class Weights>
struct PackParts {
  using Format = typename FormatOf<Weights>::type;

  template <int Layers, class Tensors>
    requires(can_pack<Layers, Weights, Tensors>())
  using Reader = CheckpointReader<Format, Tensors>;

  static constexpr PackManifest manifest() { return {facts_of<Weights>(), format_facts<Format>()}; }
};

}  // namespace tilegemm::detail
