// Compiles kernels ahead of their first use, on all of the host's cores.
#pragma once

#include <thread>

#include <tilegemm/jit/launch.hpp>
#include <tilegemm/select/choose.hpp>

namespace tilegemm {
namespace jit {

/// Called with the number of kernels compiled so far and the total: once with 0, and then after each. Calls do not
/// overlap, but they come from any thread.
using Progress = std::function<void(int ready, int count)>;

}  // namespace jit

namespace detail {

// Calls work(i) for each i below `count`.
template <class Work>
void in_parallel(std::int64_t count, const Work& work) {
  std::atomic<std::int64_t> next = 0;
  const auto take = [&] {
    for (std::int64_t i = next++; i < count; i = next++) work(i);
  };
  std::vector<std::jthread> others;
  for (std::int64_t i = 1; i < smaller(count, std::thread::hardware_concurrency()); ++i) others.emplace_back(take);
  take();
}

// `wanted` has a bit for each kernel of the catalogue.
inline Status load_kernels(const Call& call, std::uint32_t wanted, const jit::Progress& progress = {}) {
  const Program& program = program_of(call);
  std::vector<int> indices;
  for (int index = 0; index < program.manifest.kernel_count; ++index)
    if ((wanted >> index & 1) != 0) indices.push_back(index);
  const auto count = static_cast<int>(indices.size());
  std::mutex mutex;
  int ready = 0;
  if (progress) progress(ready, count);
  in_parallel(count, [&](std::int64_t i) {
    // Loading reports a failure.
    if (const Binary* binary = nullptr; !program.compile(binary, indices[i]).ok() || !progress) return;
    const std::lock_guard lock(mutex);
    progress(++ready, count);
  });
  for (const LoadedRoute* route = nullptr; const int index : indices)
    TILEGEMM_TRY(program.load(route, index, call.device));
  return {};
}

// The same call with another M, or with masked rows another expected count.
inline Call with_rows(Call call, std::int64_t rows) {
  if (call.kind == GemmKind::masked_rows) {
    call.groups.expected_rows = rows;
    return call;
  }
  const bool is_transposed = call.is_transposed;
  if (is_transposed) call.transpose();
  const auto resize = [&](OperandDesc& matrix) {
    matrix.rows = rows;
    if (!matrix.facts.has_index) matrix.values.view.rows = rows;
  };
  resize(call.a), resize(call.d);
  std::for_each(call.further_outputs.begin(), call.further_outputs.end(), resize);
  if (is_transposed) call.transpose();
  return call;
}

}  // namespace detail

namespace jit {

/// Compiles and loads every kernel that gemm() can choose for a range of M, and launches nothing. Later calls in that
/// range then never wait for the compiler.
/// @param call The call, with matrices of any one M above zero. Their alignment counts.
/// @param first_m, last_m The least and the greatest M, or with masked_rows() the range of its expected count.
/// @param options Those that the calls will have.
/// @param progress Is told how far the compiling is, unless it is empty. It must not throw.
static inline Status warm_up(const Call& call, std::int64_t first_m, std::int64_t last_m, const Options& options = {},
                             const Progress& progress = {}) {
  using namespace detail;
  if (first_m < 1 || last_m < first_m || last_m > max_extent)
    return refuse(Code::invalid_value, "the range of M is ", first_m, " to ", last_m, "; it must lie within 1 to ",
                  max_extent);
  detail::Call accepted;
  TILEGEMM_TRY(describe_compiled(accepted, call, options));
  TILEGEMM_TRY(accept_compiled(accepted));
  if (!accepted.has_work()) return refuse(Code::invalid_shape, "warm_up takes a call whose D is not empty");
  const Program& program = program_of(accepted);
  std::atomic<std::uint32_t> wanted = 0;
  in_parallel(last_m - first_m + 1, [&](std::int64_t i) {
    wanted |= 1U << program.index_of(*choose_afresh(with_rows(accepted, first_m + i), catalogue_of(program)).kernel);
  });
  return load_kernels(accepted, wanted, progress);
}

}  // namespace jit
}  // namespace tilegemm
