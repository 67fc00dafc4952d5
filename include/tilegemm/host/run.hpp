// Launches the GEMM kernel of one Config on arguments that have been checked.
#pragma once

#include <tilegemm/host/prepare.hpp>
#include <tilegemm/host/repack.hpp>
#include <tilegemm/kernel/gemm_kernel.hpp>

namespace tilegemm::detail {

template <class C, class A, class B, class D>
static Status run(A a, B b, D d, const Device& device, const Options& options) {
  using Kernel = Gemm<C, A, B, D>;
  if (!Kernel::Schedule::can_cover(d.rows, d.cols))
    return refuse(Code::invalid_shape, "D is ", d.rows, " x ", d.cols, ", which is more than 2^31 tiles");
  LoadedKernel loaded;
  TILEGEMM_TRY(load<Kernel>(loaded, gemm_kernel<Kernel>, device, options));
  const int blocks = options.max_sms > 0 ? smaller(options.max_sms, loaded.resident_blocks) : loaded.resident_blocks;

  return with_scratch(repack_bytes(a, b), options, [&](void* scratch) {
    TILEGEMM_TRY(repack(a, b, scratch, options));
    typename Kernel::Arguments in;
    in.schedule = {d.rows, d.cols, blocks};
    TILEGEMM_TRY(bind(in.a, a, device));
    TILEGEMM_TRY(bind(in.b, b, device));
    TILEGEMM_TRY(bind(in.d, d, device));
    return arch::launch<typename Kernel::Arguments>(gemm_kernel<Kernel>, loaded.on(in.schedule.blocks(), options), in);
  });
}

}  // namespace tilegemm::detail
