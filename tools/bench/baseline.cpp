// cuBLASLt, with a 256 MiB workspace and fp32 reductions.
#include <cublasLt.h>

#include <bit>

#include "bench.hpp"

namespace bench {
namespace {

constexpr std::size_t workspace_bytes = std::size_t{256} << 20;
constexpr int most_candidates = 16;

void check(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS)
    throw std::runtime_error(std::string("cuBLASLt: ") + cublasLtGetStatusString(status));
}

cudaDataType data_type(tg::Type type) {
  switch (type) {
    case tg::Type::bf16: return CUDA_R_16BF;
    case tg::Type::s8: return CUDA_R_8I;
    case tg::Type::s32: return CUDA_R_32I;
    default: return CUDA_R_32F;
  }
}

// cuBLAS is column-major, so it computes D' = B' * A', and a row-major matrix is already its own transpose.
std::shared_ptr<cublasLtMatrixLayoutOpaque_t> layout_of(const tg::AnyView& view) {
  cublasLtMatrixLayout_t layout = nullptr;
  check(cublasLtMatrixLayoutCreate(&layout, data_type(view.type), view.line_length(), view.lines(), view.ld));
  return {layout, cublasLtMatrixLayoutDestroy};
}

std::shared_ptr<cublasLtMatmulDescOpaque_t> describe(const tg::AnyView& first, const tg::AnyView& second) {
  cublasLtMatmulDesc_t product = nullptr;
  const bool integers = first.type == tg::Type::s8;
  const cublasComputeType_t sums = integers                       ? CUBLAS_COMPUTE_32I
                                   : first.type == tg::Type::tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32
                                                                  : CUBLAS_COMPUTE_32F;
  check(cublasLtMatmulDescCreate(&product, sums, integers ? CUDA_R_32I : CUDA_R_32F));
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

std::vector<Product> cublas_products(const tg::AnyView& a, const tg::AnyView& b, const tg::AnyView& d,
                                     const void* bias) {
  static const DeviceMemory workspace = allocate(workspace_bytes);
  static cublasLtHandle_t handle = nullptr;
  if (handle == nullptr) check(cublasLtCreate(&handle));

  const auto product = describe(b, a);
  if (bias != nullptr) {
    const cublasLtEpilogue_t epilogue = CUBLASLT_EPILOGUE_GELU_BIAS;
    check(cublasLtMatmulDescSetAttribute(product.get(), CUBLASLT_MATMUL_DESC_EPILOGUE, &epilogue, sizeof epilogue));
    check(cublasLtMatmulDescSetAttribute(product.get(), CUBLASLT_MATMUL_DESC_BIAS_POINTER, &bias, sizeof bias));
  }
  const auto left = layout_of(a), right = layout_of(b), result = layout_of(d);
  std::vector<cublasLtMatmulHeuristicResult_t> results(most_candidates);
  int count = 0;
  check(cublasLtMatmulAlgoGetHeuristic(handle, product.get(), right.get(), left.get(), result.get(), result.get(),
                                       preference().get(), most_candidates, results.data(), &count));
  if (count == 0) throw std::runtime_error("cuBLASLt has no kernel for this problem");

  // Zero has the same bits as an int and as a float.
  const int one = d.type == tg::Type::s32 ? 1 : std::bit_cast<int>(1.0F);
  std::vector<Product> products;
  products.reserve(count);
  for (int i = 0; i < count; ++i)
    products.emplace_back([=, algorithm = results[i].algo](const void* x, const void* weights, const void* c, void* y,
                                                           cudaStream_t stream) {
      const int beta = c != nullptr ? one : 0;
      check(cublasLtMatmul(handle, product.get(), &one, weights, right.get(), x, left.get(), &beta,
                           c != nullptr ? c : y, result.get(), y, result.get(), &algorithm, workspace.get(),
                           workspace_bytes, stream));
    });
  return products;
}

}  // namespace bench
