// The plain call for one of the jobs of jobs.py, as the C function ENTRY. KIND says which.
#include <tilegemm/gemm.hpp>

#include "jobs.hpp"

namespace {

namespace tg = tilegemm;
using bench::Tensors;
using bf16 = __nv_bfloat16;
using fp8 = __nv_fp8_e4m3;

enum class Job {
  fp8_tensor,
  fp8_row,
  fp8_block,
  int8,
  tf32,
  int4,
  bf16_product,
  grouped,
  masked,
  batched,
  fp32,
  fp32_nn,
  fp32_router,
  pointers
};

template <class T>
auto a_of(const Tensors& in) {
  return tg::row_major(static_cast<const T*>(in.a), in.m, in.k);
}

template <class T>
auto b_of(const Tensors& in) {
  return tg::col_major(static_cast<const T*>(in.b), in.k, in.n);
}

template <class T>
auto d_of(const Tensors& in) {
  return tg::row_major(static_cast<T*>(in.d), in.m, in.n);
}

template <Job Which>
tg::Status run(const Tensors& in) {
  const tg::Options options{.stream = in.stream};
  if constexpr (Which == Job::fp8_tensor) {
    const auto scales = tg::scale(tg::on_device(in.a_scales)) | tg::scale(tg::on_device(in.b_scales));
    return tg::gemm(a_of<fp8>(in), b_of<fp8>(in), d_of<bf16>(in), scales, options);
  } else if constexpr (Which == Job::fp8_row) {
    return tg::gemm(a_of<fp8>(in), b_of<fp8>(in), d_of<bf16>(in),
                    tg::scale_rows(in.a_scales) | tg::scale_cols(in.b_scales), options);
  } else if constexpr (Which == Job::fp8_block) {
    return tg::gemm(tg::block_scaled<1, 128>(a_of<fp8>(in), tg::col_major(in.a_scales, in.m, in.k / 128)),
                    tg::block_scaled<128, 128>(b_of<fp8>(in), tg::col_major(in.b_scales, in.k / 128, in.n / 128)),
                    d_of<bf16>(in), options);
  } else if constexpr (Which == Job::int8) {
    return tg::gemm(a_of<std::int8_t>(in), b_of<std::int8_t>(in), d_of<int>(in), options);
  } else if constexpr (Which == Job::tf32) {
    return tg::gemm(tg::tf32(a_of<float>(in)), tg::tf32(b_of<float>(in)), d_of<float>(in), options);
  } else if constexpr (Which == Job::fp32) {
    return tg::gemm(a_of<float>(in), b_of<float>(in), d_of<float>(in), options);
  } else if constexpr (Which == Job::fp32_nn) {
    return tg::gemm(a_of<float>(in), tg::row_major(static_cast<const float*>(in.b), in.k, in.n), d_of<float>(in),
                    options);
  } else if constexpr (Which == Job::fp32_router) {
    return tg::gemm(a_of<bf16>(in), b_of<float>(in), d_of<float>(in), options);
  } else if constexpr (Which == Job::pointers) {
    const auto listed = [&](auto shape) {
      return tg::pointer_batch(shape, reinterpret_cast<const decltype(shape.data)*>(shape.data), in.count);
    };
    return tg::gemm(listed(a_of<bf16>(in)), listed(b_of<bf16>(in)), listed(d_of<bf16>(in)), options);
  } else if constexpr (Which == Job::int4) {
    return tg::gemm(a_of<bf16>(in), tg::int4_weights<bf16, 128>(in.b, in.k, in.n), d_of<bf16>(in), options);
  } else if constexpr (Which == Job::bf16_product) {
    return tg::gemm(a_of<bf16>(in), b_of<bf16>(in), d_of<bf16>(in), options);
  } else if constexpr (Which == Job::grouped) {
    return tg::gemm(tg::group_rows(a_of<bf16>(in), in.ends), tg::batched(b_of<bf16>(in), in.count), d_of<bf16>(in),
                    options);
  } else if constexpr (Which == Job::masked) {
    return tg::gemm(tg::masked_rows(a_of<bf16>(in), in.ends, in.expected_count), tg::batched(b_of<bf16>(in), in.count),
                    d_of<bf16>(in), options);
  } else {
    return tg::gemm(tg::batched(a_of<bf16>(in), in.count), tg::batched(b_of<bf16>(in), in.count),
                    tg::batched(d_of<bf16>(in), in.count), options);
  }
}

}  // namespace

extern "C" bool ENTRY(const Tensors* in) {
  return bench::succeeds([&] { run<Job::KIND>(*in).check(); });
}
