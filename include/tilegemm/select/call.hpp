// A problem that has passed its checks, together with the GPU that it is about to run on.
#pragma once

#include <utility>

#include <tilegemm/problem/check.hpp>
#include <tilegemm/runtime/image.hpp>
#include <tilegemm/select/passes.hpp>

namespace tilegemm::detail {

struct Call : GemmProblem {
  Options options = {};
  Device device = {};
  Path path = Path::none;
  const Residency* residency = nullptr;

  // How many clusters may run at once.
  int resident(int blocks_per_sm, int cluster_size) const {
    const int all = residency->clusters[blocks_per_sm][cluster_size];
    return is_capped() ? smaller(all, options.max_sms / cluster_size) : all;
  }
  bool can_have_scratch() const {
    return device.has_memory_pools || options.workspace.data != nullptr || options.allocator.allocate != nullptr;
  }
  bool is_capped() const { return options.max_sms > 0 && options.max_sms < device.sms; }
};

// Checks what it can without a GPU, and transposes the problem if its kernels are compiled for that.
inline Status check_and_orient(Call& call) {
  TILEGEMM_TRY(check_problem(call));
  Options& options = call.options;
  if (options.max_sms < 0) return refuse(Code::invalid_value, "max_sms is ", options.max_sms, "; 0 means all of them");
  if (call.kind == GemmKind::chunked && needed_passes(call).any())
    return refuse(Code::unsupported, "these operands and steps need a second kernel, which cannot go chunk by chunk");
  if (is_solved_transposed(call.kind, call.a.facts, call.b.facts, call.d.facts, call.segment)) {
    call.transpose();
    std::swap(options.constant_a, options.constant_b);
  }
  return {};
}

// Completes a call that has its problem and options. One with no work needs no GPU, and keeps Path::none.
// ask_image(call) sets the path and the residency of the kernels that will run.
template <class AskImage>
static Status accept_call(Call& call, const AskImage& ask_image) {
  TILEGEMM_TRY(check_and_orient(call));
  Options& options = call.options;
  options.stream = arch::explicit_stream(options.stream);
  if (!call.has_work() && call.reductions.empty()) return {};
  TILEGEMM_TRY(current_device(call.device));
  TILEGEMM_TRY(check_reachable(call, options.stream));
  if (!call.has_work()) return {};
  int partition = 0;
  TILEGEMM_TRY(arch::partition_sms(partition, options.stream));
  // A green context caps the call as max_sms does, which also keeps its clusters small enough to start there.
  if (partition > 0 && (options.max_sms == 0 || partition < options.max_sms)) options.max_sms = partition;
  return ask_image(call);
}

// For the kernels of the calling file.
template <int Instance = 0>
static Status accept_call(Call& call) {
  return accept_call(call, [](Call& accepted) {
    TILEGEMM_TRY(loaded_path<Instance>(accepted.path, accepted.device));
    TILEGEMM_TRY(accept_path(accepted.path, accepted.device, accepted.options.on_portable));
    return residency_of<Instance>(accepted.residency, accepted.path, accepted.device);
  });
}

}  // namespace tilegemm::detail
