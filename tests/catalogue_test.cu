// Every kernel that some plain call would choose from obeys the rules, which compiling this file shows. Generating
// their code would take minutes, so that is left to sweep/catalogues and sweep/portable.
#include <tilegemm/gemm.hpp>

namespace {

namespace tg = tilegemm;
using namespace tg::detail;
using bf16 = __nv_bfloat16;
using fp8 = __nv_fp8_e4m3;

template <class T>
using Rows = tg::RowMajor<T>;
template <class T>
using Cols = tg::ColMajor<T>;
template <class V>
using Tokens = tg::BlockScaled<V, 1, 128>;

template <class C, class Types>
constexpr bool is_legal = GemmFor<C, KernelTypes<C, Types>>::shared_bytes <= max_shared_bytes;

template <class C, class Types>
constexpr bool is_legal<OnPlanes<C>, Types> =
    is_legal<C, PlaneTypes<Types, __half>> && is_legal<C, PlaneTypes<Types, bf16>>;

template <class Types, bool IsFast, class... Configs>
constexpr bool all_fit(Configurations<Configs...>) {
  return (is_legal<Accumulating<Configs, IsFast>, Types> && ...);
}

template <class A, class B, class D, GemmKind Kind = GemmKind::single, class C = Automatic, class Fused = Identity>
struct PlainCall {
  using Steps = std::conditional_t<(facts_of<B>().layers > 1), Map<Gate<Silu>>, Fused>;
  using End = decltype(bind_epilogue(std::declval<Steps>(), std::declval<D>()));
  using Types = decltype(gemm_types<A, B, End, Kind>());
  static constexpr bool is_fast = std::is_same_v<C, tg::FastAccumulation>;
  static constexpr bool fits = all_fit<Types, is_fast>(kernels_for<Types, is_fast, tg::Path::hopper>()) &&
                               all_fit<Types, is_fast>(kernels_for<Types, is_fast, tg::Path::portable>());

  static Catalogue kernels(tg::Path path) { return catalogue<C, Types>(path); }
};

template <class Steps>
using WithEpilogue = PlainCall<Rows<bf16>, Cols<bf16>, Rows<bf16>, GemmKind::single, Automatic, Steps>;

template <class D, class Steps>
using InGroups = PlainCall<Rows<bf16>, tg::Batch<Cols<bf16>>, D, GemmKind::row_groups, Automatic, Steps>;

template <class Format>
using Dense = PlainCall<Rows<typename Format::Element>, tg::Quantized<Format>, Rows<typename Format::Element>>;

template <class Format, class T = typename Format::Element>
using GatedExperts =
    PlainCall<tg::IndexedRows<Rows<T>>, tg::Gated<tg::Batch<tg::Quantized<Format>>>, Rows<T>, GemmKind::row_groups>;

template <int Head>
using Heads = decltype(tg::rms_norm<Head>(std::declval<bf16*>(), 0) | tg::rope<Head>(Rows<float>{}));
using Smoothed = decltype(tg::transformed(Rows<bf16>{}, tg::scale_cols(std::declval<float*>())));

template <int Block>
using GatedBlocks = tg::BlockScaled<tg::Gated<Cols<fp8>>, 128, Block>;

template <class... Calls>
struct AllOf {
  static constexpr bool fit = (Calls::fits && ...);

  template <int Index>
  using Call = TypeAt<Index, Calls...>;
};

using Calls = AllOf<
    PlainCall<Rows<fp8>, Cols<fp8>, Rows<fp8>>,
    PlainCall<Rows<fp8>, Cols<fp8>, Rows<float>, GemmKind::single, tg::FastAccumulation>,
    PlainCall<Tokens<Rows<fp8>>, tg::BlockScaled<Cols<fp8>, 128, 1>, Rows<float>>,
    PlainCall<Tokens<Rows<fp8>>, tg::BlockScaled<Cols<fp8>, 128, 1>, tg::Batch<Rows<float>>, GemmKind::depth_groups>,
    PlainCall<Tokens<Rows<fp8>>, tg::BlockScaled<Cols<fp8>, 128, 128>, tg::Batch<Rows<bf16>>, GemmKind::depth_groups>,
    PlainCall<Tokens<tg::IndexedRows<Rows<fp8>>>, tg::BlockScaled<tg::Batch<Cols<fp8>>, 128, 128>,
              tg::IndexedRows<Rows<bf16>>, GemmKind::row_groups>,
    PlainCall<tg::IndexedRows<Rows<fp8>>, tg::Gated<tg::Batch<Cols<fp8>>>, Rows<fp8>, GemmKind::row_groups>,
    PlainCall<Rows<std::int8_t>, tg::Gated<Cols<std::int8_t>>, Rows<bf16>>,
    PlainCall<tg::Batch<Rows<tg::Tf32>>, tg::Batch<Rows<tg::Tf32>>, tg::Batch<Cols<float>>, GemmKind::batch>,
    PlainCall<tg::IndexedRows<Rows<__half>>, tg::Int4<__half, 32>, tg::IndexedRows<Rows<__half>>>,
    PlainCall<Cols<bf16>, Rows<bf16>, tg::Batch<Rows<bf16>>, GemmKind::depth_groups>,
    PlainCall<tg::IndexedRows<Rows<bf16>>, tg::Batch<Rows<bf16>>, tg::IndexedRows<Rows<bf16>>, GemmKind::row_groups>,
    InGroups<tg::IndexedRows<Rows<float>>, Identity>,
    InGroups<Rows<float>, decltype(tg::bias(std::declval<bf16*>()) | tg::gelu)>, Dense<tg::Int8Format<bf16, 32>>,
    Dense<tg::Fp8Format<bf16>>, Dense<tg::Mxfp4Format<__half>>, Dense<tg::Nvfp4Format<bf16>>,
    GatedExperts<tg::Mxfp4Format<bf16>>, GatedExperts<tg::Nvfp4Format<bf16>>, GatedExperts<tg::Fp8Format<__half, 32>>,
    PlainCall<Rows<bf16>, tg::Batch<tg::Int4<bf16, 128>>, tg::IndexedRows<Rows<float>>, GemmKind::row_groups>,
    PlainCall<Rows<bf16>, tg::Batch<Cols<bf16>>, Rows<bf16>, GemmKind::masked_rows>,
    PlainCall<Tokens<Rows<fp8>>, tg::BlockScaled<tg::Batch<Cols<fp8>>, 128, 128>, Rows<bf16>, GemmKind::masked_rows>,
    WithEpilogue<Heads<80>>, WithEpilogue<Heads<256>>, InGroups<Tokens<Rows<fp8>>, Identity>,
    PlainCall<Rows<fp8>, Cols<fp8>, Rows<bf16>, GemmKind::single, Automatic, Heads<192>>,
    PlainCall<Rows<bf16>, tg::Gated<Rows<bf16>>, Tokens<Rows<fp8>>>,
    PlainCall<Tokens<Rows<fp8>>, GatedBlocks<128>, Rows<bf16>>,
    PlainCall<Tokens<Rows<fp8>>, GatedBlocks<1>, Rows<bf16>>,
    PlainCall<Tokens<tg::IndexedRows<Rows<fp8>>>, tg::BlockScaled<tg::Gated<tg::Batch<Cols<fp8>>>, 128, 128>,
              Tokens<Rows<fp8>>, GemmKind::row_groups>,
    PlainCall<Smoothed, tg::Gated<Cols<bf16>>, Rows<bf16>>,
    PlainCall<Smoothed, Cols<bf16>, Rows<bf16>, GemmKind::single, Automatic, Heads<128>>,
    PlainCall<Transposed<tg::IndexedRows<Rows<bf16>>>, tg::IndexedRows<Rows<bf16>>, tg::Batch<Rows<float>>,
              GemmKind::depth_groups>,
    PlainCall<tg::SideBySide<Rows<bf16>>, Adapted<tg::Int4<bf16, 128>, Cols<const bf16>>, Rows<bf16>>,
    InGroups<Rows<bf16>, decltype(tg::reduce_cols<tg::Sum>(std::declval<float*>()))>,
    PlainCall<Cols<float>, Cols<float>, Cols<float>, GemmKind::single, Automatic,
              decltype(tg::scale(1) | tg::add(Cols<float>{}))>,
    PlainCall<tg::IndexedRows<Rows<float>>, tg::Gated<tg::Batch<Rows<float>>>, Rows<float>, GemmKind::row_groups>,
    PlainCall<Rows<__half>, Cols<float>, Rows<float>, GemmKind::single, Automatic, Heads<128>>,
    PlainCall<tg::ViewList<Rows<bf16>>, tg::ViewList<Cols<bf16>>, tg::ViewList<Rows<bf16>>, GemmKind::varied>,
    PlainCall<tg::ViewList<Rows<float>>, tg::ViewList<Rows<float>>, tg::ViewList<Rows<float>>, GemmKind::varied>,
    // The Hopper kernels of these are among the shipped ones, which are inspected anyway.
    PlainCall<Rows<bf16>, Cols<bf16>, Rows<bf16>>, PlainCall<Cols<bf16>, Rows<bf16>, Rows<bf16>>,
    PlainCall<Rows<bf16>, Rows<bf16>, Rows<bf16>>, PlainCall<Cols<__half>, Rows<__half>, Rows<float>>,
    PlainCall<Rows<bf16>, tg::Gated<Cols<bf16>>, Rows<bf16>>,
    PlainCall<Rows<std::int8_t>, Cols<std::int8_t>, Rows<int>>, PlainCall<Rows<float>, Cols<float>, Rows<float>>,
    PlainCall<Rows<bf16>, tg::Batch<Cols<bf16>>, Rows<bf16>, GemmKind::row_groups>,
    WithEpilogue<decltype(tg::bias(std::declval<bf16*>()) | tg::gelu)>, WithEpilogue<decltype(tg::add(Rows<bf16>{}))>>;

static_assert(Calls::fit);

}  // namespace

#ifdef EVERY_KERNEL
int count_kernels(tg::Path path) { return Calls::Call<EVERY_KERNEL>::kernels(path).count; }
#endif
