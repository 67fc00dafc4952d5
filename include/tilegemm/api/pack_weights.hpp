// Packs a checkpoint's quantized weights on the GPU.
#pragma once

#include <vector>

#include <tilegemm/checkpoint/tensor_check.hpp>
#include <tilegemm/kernel/pack_kernel.hpp>
#include <tilegemm/operand/quantized.hpp>
#include <tilegemm/problem/describe.hpp>
#include <tilegemm/runtime/launch.hpp>

namespace tilegemm {

/// Where a checkpoint's one tensor of 2N outputs has its gate and its up weights.
enum class GateUp {
  interleaved,  ///< The gate has the even outputs, as in gpt-oss.
  halves,       ///< The gate has the first N.
};

namespace detail {

// Lists the one or two buffers of the weights in `written`.
inline Status check_destination(std::vector<Argument>& written, const OperandDesc& weights, cudaStream_t stream) {
  const bool is_gated = weights.facts.layers > 1;
  list_buffers(written, weights, {is_gated ? "the gate matrix" : "the packed matrix", nullptr, "the up matrix"});
  for (const Argument& argument : written) {
    TILEGEMM_TRY(check_alone(argument, stream));
    TILEGEMM_TRY(check_count(argument, weights.values.count));
    TILEGEMM_TRY(check_writable(argument, footprints(argument.buffer)));
  }
  if (!is_gated) return {};
  if (weights.second_rows != weights.rows || weights.second_cols != weights.cols)
    return refuse(Code::invalid_shape, "the gate matrix is ", weights.rows, " x ", weights.cols,
                  " and the up matrix is ", weights.second_rows, " x ", weights.second_cols);
  return check_apart(written[0].name, footprints(weights.values), {&written[1], 1});
}

// Checks the arguments, and returns start(blocks, job), which launches the kernel.
template <class Tensors, class Start>
Status pack(const OperandDesc& weights, FormatFacts format, const Tensors& tensors, GateUp order,
            const Options& options, const Start& start) {
  const int layers = weights.facts.layers;
  const std::int64_t count = weights.values.count, blocks_each = weights.values.view.rows;
  Device device;
  std::vector<Argument> written;
  TILEGEMM_TRY(current_device(device));
  TILEGEMM_TRY(check_destination(written, weights, options.stream));
  if (weights.empty()) return {};
  if (blocks_each > INT_MAX / layers / count || weights.cols > max_extent / layers)
    return refuse(Code::invalid_shape, "the weights are ", count, " x ", weights.rows, " x ", layers * weights.cols,
                  ", which is too many for one launch");
  TILEGEMM_TRY(
      check_tensors(TensorCheck{weights.rows, layers * weights.cols, count, format, written, options.stream}, tensors));

  const auto start_of = [](const Buffer& buffer) { return static_cast<char*>(const_cast<void*>(buffer.view.data)); };
  const auto n = static_cast<int>(weights.cols);
  const bool is_interleaved = order == GateUp::interleaved;
  const Pack::Job job{.to = {start_of(weights.values), start_of(weights.second)},
                      .stride = {weights.values.stride, weights.second.stride},
                      .k = static_cast<int>(weights.rows),
                      .n = n,
                      .steps = FastDivisor(static_cast<unsigned>(ceil_div(weights.rows, block_depth))),
                      .blocks_each = FastDivisor(static_cast<unsigned>(blocks_each)),
                      .matrices = FastDivisor(static_cast<unsigned>(count)),
                      .col_step = is_interleaved ? 2 : 1,
                      .first_up_col = is_interleaved ? 1 : n};
  return start(static_cast<unsigned>(layers * count * blocks_each), job);
}

template <int Layers, class Weights, class Tensors>
static Status pack_if_suited([[maybe_unused]] const Weights& weights, [[maybe_unused]] const Tensors& tensors,
                             [[maybe_unused]] GateUp order, [[maybe_unused]] const Options& options) {
  if constexpr (can_pack<Layers, Weights, Tensors>()) {
    using Format = typename FormatOf<Weights>::type;
    using Reader = CheckpointReader<Format, Tensors>;
    return pack(describe(weights), format_facts<Format>(), tensors, order, options,
                [&](unsigned blocks, const Pack::Job& job) {
                  return launch<Pack>(pack_kernel<Format, Reader>, blocks, options, job, Reader{tensors});
                });
  } else {
    return {};
  }
}

}  // namespace detail

/// Packs a checkpoint's tensors for gemm(), in one launch and in stream order. The host calls it, and never waits.
/// @param weights Where they go: what quantized_weights() made of a pointer that is not const, or a batch of them.
/// @param tensors GptqTensors or the like, with a matrix for each of the batch. Or a plain struct of your own, whose
///   device functions `code(Position)` and `scale(Position)` return those of the weight at row k and column n.
/// @param options Its `stream` and `on_portable` apply.
template <class Weights, class Tensors>
static Status pack_weights(const Weights& weights, const Tensors& tensors, const Options& options = {}) {
  return detail::pack_if_suited<1>(weights, tensors, GateUp::halves, options);
}

/// Packs tensors that hold both gate and up weights, with 2N outputs.
/// @param weights What gated() made of two matrices, or of two batches, with N outputs each.
/// @param tensors, options As for one matrix.
/// @param order Which of the tensors' outputs are the gate's.
template <class Weights, class Tensors>
static Status pack_weights(const Weights& weights, const Tensors& tensors, GateUp order, const Options& options = {}) {
  return detail::pack_if_suited<2>(weights, tensors, order, options);
}

}  // namespace tilegemm
