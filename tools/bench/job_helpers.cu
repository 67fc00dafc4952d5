// What jobs.py needs beside the jobs: cuBLASLt's candidates, and int4 packing.
#include <tilegemm/gemm.hpp>

#include "bench.hpp"
#include "jobs.hpp"

namespace tg = tilegemm;
using bench::Tensors;

// Runs candidate number `which`, in bf16, int8 or tf32. False once there are no more.
extern "C" bool cublas_product(const Tensors* in, tg::Type input, unsigned which) {
  const tg::Type output = input == tg::Type::tf32 ? tg::Type::f32 : input == tg::Type::s8 ? tg::Type::s32 : input;
  bool exists = false;
  return bench::succeeds([&] {
           const auto products = bench::cublas_products({in->a, input, tg::Order::row_major, in->m, in->k, in->k},
                                                        {in->b, input, tg::Order::col_major, in->k, in->n, in->k},
                                                        {in->d, output, tg::Order::row_major, in->m, in->n, in->n});
           exists = which < products.size();
           if (exists) products[which](in->a, in->b, nullptr, in->d, in->stream);
         }) &&
         exists;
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
