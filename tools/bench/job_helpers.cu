// What jobs.py needs beside the jobs: cuBLASLt's candidates, cuBLAS's batch by pointers, and int4 packing.
#include <cublas_v2.h>

#include <tilegemm/gemm.hpp>

#include "bench.hpp"
#include "jobs.hpp"

namespace tg = tilegemm;
using bench::Tensors;

// Runs candidate number `which`, in bf16, int8, fp32 or tf32. False once there are no more.
static bool run_candidate(const Tensors* in, tg::Type input, unsigned which, tg::Order of_b) {
  const std::int64_t ld_b = of_b == tg::Order::col_major ? in->k : in->n;
  const tg::Type output = input == tg::Type::tf32 ? tg::Type::f32 : input == tg::Type::s8 ? tg::Type::s32 : input;
  bool exists = false;
  return bench::succeeds([&] {
           const auto products = bench::cublas_products({in->a, input, tg::Order::row_major, in->m, in->k, in->k},
                                                        {in->b, input, of_b, in->k, in->n, ld_b},
                                                        {in->d, output, tg::Order::row_major, in->m, in->n, in->n});
           exists = which < products.size();
           if (exists) products[which](in->a, in->b, nullptr, in->d, in->stream);
         }) &&
         exists;
}

extern "C" bool cublas_product(const Tensors* in, tg::Type input, unsigned which) {
  return run_candidate(in, input, which, tg::Order::col_major);
}

extern "C" bool cublas_product_nn(const Tensors* in, tg::Type input, unsigned which) {
  return run_candidate(in, input, which, tg::Order::row_major);
}

// cuBLAS is column-major, so it computes the transposed product.
extern "C" bool cublas_pointers(const Tensors* in) {
  static cublasHandle_t handle = nullptr;
  if (handle == nullptr && cublasCreate(&handle) != CUBLAS_STATUS_SUCCESS) return false;
  const float one = 1, zero = 0;
  const auto m = static_cast<int>(in->m), n = static_cast<int>(in->n), k = static_cast<int>(in->k);
  return cublasSetStream(handle, in->stream) == CUBLAS_STATUS_SUCCESS &&
         cublasGemmBatchedEx(handle, CUBLAS_OP_T, CUBLAS_OP_N, n, m, k, &one, static_cast<const void* const*>(in->b),
                             CUDA_R_16BF, k, static_cast<const void* const*>(in->a), CUDA_R_16BF, k, &zero,
                             static_cast<void* const*>(in->d), CUDA_R_16BF, n, static_cast<int>(in->count),
                             CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT) == CUBLAS_STATUS_SUCCESS;
}

extern "C" std::size_t int4_bytes(const Tensors* in) { return tg::int4_bytes<128>(in->k, in->n); }

// On the host: `a` is the bf16 scales, `b` the values and `d` the result.
extern "C" bool pack_int4(const Tensors* in) {
  return bench::succeeds([&] {
    tg::pack_int4<128>({static_cast<std::byte*>(in->d), int4_bytes(in)},
                       tg::col_major(static_cast<const std::uint8_t*>(in->b), in->k, in->n),
                       tg::col_major(static_cast<const __nv_bfloat16*>(in->a), in->k / 128, in->n))
        .check();
  });
}
