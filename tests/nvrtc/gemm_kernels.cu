// The library's own kernel, with every kind of operand, way to multiply and scheduler, for NVRTC to compile.
#include <tilegemm/device.hpp>

namespace tg = tilegemm;

using A = tg::RowMajor<const __nv_bfloat16>;
using B = tg::ColMajor<const __nv_bfloat16>;
using D = tg::RowMajor<float>;

using namespace tg::detail;
using Fp8 = const __nv_fp8_e4m3;
using Plain = BoundEpilogue<Identity, false, D>;
using Reduced = BoundEpilogue<Chain<Map<Gate<Silu>>, Reduce<Per::row, tg::Max, float>>, false, tg::IndexedRows<D>>;

template <class Left, class Right, class End, class Scheduler, class... More>
using Kernel = Gemm<tg::Config<tg::Tile<64, 32, 128>, tg::Stages<2>, More...>, Left, Right, End, Scheduler>;

#define KERNEL(name, ...)                                                                                        \
  extern "C" __global__ void __launch_bounds__(256, 1) name(const __grid_constant__ __VA_ARGS__::Arguments in) { \
    __VA_ARGS__::run(in);                                                                                        \
  }

KERNEL(packed_kernel,
       Kernel<tg::Int4<__nv_bfloat16, 64, tg::Order::row_major>, B, Plain, SplitKScheduler, tg::SplitK<2>>)
template <class Format>
using Experts = tg::Batch<tg::Quantized<Format, tg::Order::row_major>>;
KERNEL(experts_kernel, Kernel<Experts<tg::Nvfp4Format<__nv_bfloat16>>, B, Plain,
                              GroupedScheduler<GemmKind::row_groups, true, false, false>>)
KERNEL(narrowed_kernel, Kernel<Experts<tg::Mxfp4Format<__nv_bfloat16>>, B, Plain,
                               GroupedScheduler<GemmKind::row_groups, true, false, true>, tg::MinWidth<24>>)
KERNEL(int4_as_fp8_kernel,
       Kernel<tg::Quantized<Int4AsFp8<__half>, tg::Order::row_major>, tg::ColMajor<Fp8>, Plain, PersistentScheduler>)
KERNEL(gated_kernel, Kernel<tg::IndexedRows<A>, tg::Gated<B>, Reduced, PersistentScheduler>)
KERNEL(
    grouped_kernel,
    Kernel<tg::BlockScaled<Window<tg::RowMajor<Fp8>>, 1, 128>, tg::BlockScaled<Window<tg::ColMajor<Fp8>>, 128, 1>,
           BoundEpilogue<Identity, false, tg::Batch<D>>, GroupedScheduler<GemmKind::depth_groups, false, false, false>>)
KERNEL(split_batch_kernel, Kernel<Window<A>, Window<B>, BoundEpilogue<Identity, false, tg::Batch<D>>,
                                  GroupedSplitKScheduler<GemmKind::batch, false>, tg::SplitK<1, 2>>)

using Split = decltype(bind_epilogue(
    Identity{}, tg::split_cols(tg::part(D{}, tg::rms_norm<32>(D{}.data, 0) | tg::rope<32>(D{})), D{})));
KERNEL(heads_kernel, Kernel<decltype(tg::transformed(A{}, tg::silu)), B, Split, PersistentScheduler>)
KERNEL(
    adapted_kernel,
    Kernel<Adapted<tg::Int4<__nv_bfloat16, 64, tg::Order::row_major>, A>, tg::Stacked<B>, Plain, PersistentScheduler>)

using Quantizing = decltype(bind_epilogue(tg::rope<32>(D{}), tg::BlockScaled<tg::RowMajor<__nv_fp8_e4m3>, 1, 128>{}));
extern "C" __global__ void pointwise(PointwiseSource<float, 1> sums, Quantizing end) {
  end.store(sums.load<segment_piece_cols>({}, {16, 128}));
}
KERNEL(floats_kernel,
       Gemm<tg::Config<tg::Tile<64, 32, 32>, tg::Stages<2>>, tg::ViewList<D>, tg::ViewList<D>,
            BoundEpilogue<Identity, false, tg::ViewList<D>>, GroupedScheduler<GemmKind::varied, false, false, false>>)
