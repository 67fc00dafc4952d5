// Packs and multiplies one format of weights for quantized.py, as the C function ENTRY. KIND says which format.
#include <tilegemm/gemm.hpp>

#include "jobs.hpp"

namespace {

namespace tg = tilegemm;
using bench::Tensors;
using bf16 = __nv_bfloat16;

enum class Kind { int4, mxfp4, nvfp4, fp8, mxfp4_experts, int4_fp8 };

// As quantized.py numbers them.
enum class Action { measure, pack, multiply };

template <Kind Which>
using FormatOf =
    tg::detail::TypeAt<static_cast<int>(Which), tg::Int4Format<bf16, 128>, tg::Mxfp4Format<bf16>, tg::Nvfp4Format<bf16>,
                       tg::Fp8ChannelFormat<bf16>, tg::Mxfp4Format<bf16>, tg::Int4Format<bf16, 128>>;

template <class T>
tg::CheckpointTensor tensor(const void* data, std::int64_t rows, std::int64_t cols, const Tensors& in) {
  return tg::batched(tg::row_major(static_cast<const T*>(data), rows, cols), in.count);
}

// `a` has the codes, `b` their scales and `b_scales` NVFP4's float.
template <Kind Which>
auto checkpoint(const Tensors& in) {
  const std::int64_t n = in.n, k = in.k, groups = k / FormatOf<Which>::group;
  if constexpr (Which == Kind::int4 || Which == Kind::int4_fp8)
    return tg::PackedIntTensors{tensor<int>(in.a, n, k / 8, in), tensor<bf16>(in.b, n, groups, in), {}, {}, 128};
  else if constexpr (Which == Kind::nvfp4)
    return tg::Nvfp4Tensors{tensor<std::uint8_t>(in.a, n, k / 2, in), tensor<__nv_fp8_e4m3>(in.b, n, groups, in),
                            tensor<float>(in.b_scales, 1, 1, in)};
  else if constexpr (Which == Kind::fp8)
    return tg::Fp8Tensors{tensor<__nv_fp8_e4m3>(in.a, n, k, in), tensor<float>(in.b, n, 1, in)};
  else return tg::Mxfp4Tensors{tensor<std::uint8_t>(in.a, n, k / 2, in), tensor<std::uint8_t>(in.b, n, groups, in)};
}

template <Kind Which>
tg::Status run(const Tensors& in, Action action) {
  using Format = FormatOf<Which>;
  const tg::Options options{.stream = in.stream};
  if (action == Action::measure) {
    *static_cast<std::size_t*>(in.d) = in.count * tg::quantized_bytes<Format>(in.k, in.n);
    return {};
  }
  if (action == Action::pack)
    return tg::pack_weights(tg::batched(tg::quantized_weights<Format>(in.d, in.k, in.n), in.count),
                            checkpoint<Which>(in), options);
  const auto a = tg::row_major(static_cast<const bf16*>(in.a), in.m, in.k);
  const auto b = tg::quantized_weights<Format>(in.b, in.k, in.n);
  const auto d = tg::row_major(static_cast<bf16*>(in.d), in.m, in.n);
  if constexpr (Which == Kind::mxfp4_experts)
    return tg::gemm(tg::group_rows(a, in.ends), tg::batched(b, in.count), d, options);
  else if constexpr (Which == Kind::int4_fp8)
    return tg::gemm(tg::row_major(static_cast<const __nv_fp8_e4m3*>(in.a), in.m, in.k), b, d,
                    tg::scale_rows(in.a_scales), options);
  else return tg::gemm(a, b, d, options);
}

}  // namespace

extern "C" bool ENTRY(const Tensors* in, int action) {
  return bench::succeeds([&] { run<Kind::KIND>(*in, static_cast<Action>(action)).check(); });
}
