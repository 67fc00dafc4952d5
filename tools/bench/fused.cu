// Registers the plain call for one fused job.
#include <tilegemm/gemm.hpp>

#include "bench.hpp"

namespace {

namespace tg = tilegemm;
using bench::Job;
using tg::detail::as;
using Rows = tg::RowMajor<__nv_bfloat16>;
using Weights = tg::ColMajor<__nv_bfloat16>;

template <Job Which>
tg::Status run(const bench::Operands& in, int copy, const tg::Options& options) {
  const auto a = as<Rows>(in.a(copy)), d = as<Rows>(in.d());
  const auto b = as<Weights>(in.b(copy));
  if constexpr (Which == Job::gelu) return tg::gemm(a, b, d, tg::bias(as<Rows>(in.c()).data) | tg::gelu_tanh, options);
  else if constexpr (Which == Job::add) return tg::gemm(a, b, d, tg::add(1, as<Rows>(in.c())), options);
  else return tg::gemm(a, tg::gated(b, as<Weights>(in.up(copy))), d, tg::swiglu, options);
}

[[maybe_unused]] const bool added = [] {
  for (const bench::Shape& shape : bench::further_shapes())
    if (shape.job == Job::JOB)
      bench::kernels()["plain"][shape.group] = [](const bench::Operands& in) -> bench::Contender {
        return {[&in](int copy, cudaStream_t stream) { run<Job::JOB>(in, copy, {.stream = stream}).check(); }, ""};
      };
  return true;
}();

}  // namespace
