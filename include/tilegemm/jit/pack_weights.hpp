// pack_weights() for a format that is described by values.
#pragma once

#include <tilegemm/api/pack_weights.hpp>
#include <tilegemm/jit/describe.hpp>

namespace tilegemm {
namespace detail {

inline Status compile_packing(PackManifest& manifest, const Binary*& binary, const Spelling& weights, int capability,
                              const std::vector<std::string>& kernels) {
  const SourceFile source("pack_parts.hpp", weights.definitions, capability);
  TILEGEMM_TRY(source.fault());
  TILEGEMM_TRY(binary_for(binary, source.job(text("using Parts = PackParts<decltype(", weights.text, ")>;\n"),
                                             "Parts::manifest()", kernels)));
  return read_manifest(manifest, *binary);
}

struct Packer {
  PackManifest manifest;
  Launcher launcher;
};

template <class Tensors>
static Status pack_compiled(const jit::Matrix& weights, const Tensors& tensors, int layers, GateUp order,
                            Options options) {
  options.stream = arch::explicit_stream(options.stream);
  const Device* device = nullptr;
  const Packer* packer = nullptr;
  TILEGEMM_TRY(known_device(device));
  const std::string kernel = text("pack_kernel<Parts::Format, Parts::Reader<", layers, ", CheckpointKinds::At<",
                                  CheckpointKinds::index_of<Tensors>, ">>>");
  const std::tuple key{device->context, kernel, weights.spelling.text, weights.spelling.definitions};
  TILEGEMM_TRY(made_once<Packer>(key).get(packer, [&](Packer& made) {
    const Binary* binary = nullptr;
    std::vector<arch::ModuleKernel> kernels;
    TILEGEMM_TRY(check_capability(*device));
    TILEGEMM_TRY(compile_packing(made.manifest, binary, weights.spelling, device->capability, {kernel}));
    TILEGEMM_TRY(arch::load_module(kernels, *binary));
    made.launcher = {kernels[0], Pack::threads, Pack::shared_bytes, *device};
    made.launcher.parameters.dependent = false;
    return Status{};
  }));
  return pack(
      describe(weights, packer->manifest.weights), packer->manifest.format, tensors, order, options,
      [&](unsigned blocks, const Pack::Job& job) { return packer->launcher(blocks, options, {&job, &tensors}); });
}

template <class Tensors>
concept Checkpoint = CheckpointKinds::index_of<Tensors> < CheckpointKinds::size;

}  // namespace detail

namespace jit {

/// Finds how many bytes one matrix of quantized weights takes. It needs no GPU.
/// @param bytes Receives that, or 0 for sizes that no call accepts.
/// @param format How they are quantized.
/// @param k, n The size of the weights.
inline Status quantized_bytes(std::size_t& bytes, const Format& format, std::int64_t k, std::int64_t n) {
  using namespace detail;
  constexpr int any_capability = 80;
  PackManifest manifest;
  const Binary* binary = nullptr;
  TILEGEMM_TRY(compile_packing(manifest, binary, spell("tg::Quantized<", format.spelling, ">{}"), any_capability, {}));
  bytes = quantized_blocks(k, n) * manifest.weights.packed_bytes;
  return {};
}

/// Packs a checkpoint's tensors, as the typed pack_weights() does.
/// @param weights What quantized_weights() made of a pointer that is not const, or a batch of them.
/// @param tensors GptqTensors, or another of the library's kinds of checkpoint.
/// @param options Its `stream` applies.
template <detail::Checkpoint Tensors>
static Status pack_weights(const Matrix& weights, const Tensors& tensors, const Options& options = {}) {
  return detail::pack_compiled(weights, tensors, 1, GateUp::halves, options);
}

/// Packs tensors that hold both gate and up weights, with 2N outputs.
/// @param weights What gated() made of two matrices, or of two batches, with N outputs each.
/// @param tensors, options As for one matrix.
/// @param order Which of the tensors' outputs are the gate's.
template <detail::Checkpoint Tensors>
static Status pack_weights(const Matrix& weights, const Tensors& tensors, GateUp order, const Options& options = {}) {
  return detail::pack_compiled(weights, tensors, 2, order, options);
}

}  // namespace jit
}  // namespace tilegemm
