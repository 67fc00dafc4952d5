// cuBLASLt, with a 256 MiB workspace and fp32 reductions.
#include <cublasLt.h>

#include "bench.hpp"

namespace bench {
namespace {

constexpr std::size_t workspace_bytes = std::size_t{256} << 20;
constexpr int most_candidates = 16;

void check(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS)
    throw std::runtime_error(std::string("cuBLASLt: ") + cublasLtGetStatusString(status));
}

// cuBLAS is column-major, so it computes D' = B' * A', and a row-major matrix is already its own transpose.
std::shared_ptr<cublasLtMatrixLayoutOpaque_t> layout_of(const tg::AnyView& view) {
  cublasLtMatrixLayout_t layout = nullptr;
  check(cublasLtMatrixLayoutCreate(&layout, CUDA_R_16BF, view.line_length(), view.lines(), view.ld));
  return {layout, cublasLtMatrixLayoutDestroy};
}

std::shared_ptr<cublasLtMatmulDescOpaque_t> describe(const tg::AnyView& first, const tg::AnyView& second) {
  cublasLtMatmulDesc_t product = nullptr;
  check(cublasLtMatmulDescCreate(&product, CUBLAS_COMPUTE_32F, CUDA_R_32F));
  for (const auto& [attribute, view] :
       {std::pair{CUBLASLT_MATMUL_DESC_TRANSA, first}, {CUBLASLT_MATMUL_DESC_TRANSB, second}}) {
    const cublasOperation_t operation = view.order == tg::Order::row_major ? CUBLAS_OP_N : CUBLAS_OP_T;
    check(cublasLtMatmulDescSetAttribute(product, attribute, &operation, sizeof operation));
  }
  return {product, cublasLtMatmulDescDestroy};
}

std::shared_ptr<cublasLtMatmulPreferenceOpaque_t> preference() {
  cublasLtMatmulPreference_t wishes = nullptr;
  check(cublasLtMatmulPreferenceCreate(&wishes));
  const std::uint32_t reductions = CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE;
  check(cublasLtMatmulPreferenceSetAttribute(wishes, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, &workspace_bytes,
                                             sizeof workspace_bytes));
  check(cublasLtMatmulPreferenceSetAttribute(wishes, CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, &reductions,
                                             sizeof reductions));
  return {wishes, cublasLtMatmulPreferenceDestroy};
}

}  // namespace

std::vector<Launch> cublas_candidates(const Operands& operands) {
  static const DeviceMemory workspace = allocate(workspace_bytes);
  static cublasLtHandle_t handle = nullptr;
  if (handle == nullptr) check(cublasLtCreate(&handle));

  const auto product = describe(operands.b(0), operands.a(0));
  if (operands.job() == Job::gelu) {
    const cublasLtEpilogue_t epilogue = CUBLASLT_EPILOGUE_GELU_BIAS;
    const void* bias = operands.c().data;
    check(cublasLtMatmulDescSetAttribute(product.get(), CUBLASLT_MATMUL_DESC_EPILOGUE, &epilogue, sizeof epilogue));
    check(cublasLtMatmulDescSetAttribute(product.get(), CUBLASLT_MATMUL_DESC_BIAS_POINTER, &bias, sizeof bias));
  }
  const std::int64_t elements = operands.d().rows * operands.d().cols;
  const DeviceMemory gate = allocate(operands.job() == Job::swiglu ? 2 * elements : 1);
  const auto a = layout_of(operands.a(0)), b = layout_of(operands.b(0)), d = layout_of(operands.d());
  std::vector<cublasLtMatmulHeuristicResult_t> results(most_candidates);
  int count = 0;
  check(cublasLtMatmulAlgoGetHeuristic(handle, product.get(), b.get(), a.get(), d.get(), d.get(), preference().get(),
                                       most_candidates, results.data(), &count));
  if (count == 0) throw std::runtime_error("cuBLASLt has no kernel for this problem");

  std::vector<Launch> candidates;
  candidates.reserve(count);
  for (int i = 0; i < count; ++i)
    candidates.emplace_back([=, &operands, algorithm = results[i].algo](int copy, cudaStream_t stream) {
      const auto multiply = [&](const tg::AnyView& weights, void* result) {
        const float one = 1, beta = operands.job() == Job::add ? 1 : 0;
        check(cublasLtMatmul(handle, product.get(), &one, weights.data, b.get(), operands.a(copy).data, a.get(), &beta,
                             beta != 0 ? operands.c().data : result, d.get(), result, d.get(), &algorithm,
                             workspace.get(), workspace_bytes, stream));
      };
      void* result = const_cast<void*>(operands.d().data);
      if (operands.job() != Job::swiglu) return multiply(operands.b(copy), result);
      multiply(operands.b(copy), gate.get());
      multiply(operands.up(copy), result);
      pointwise_swiglu(gate.get(), result, result, elements, stream);
    });
  return candidates;
}

}  // namespace bench
