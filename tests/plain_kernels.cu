// The plain call, and the dynamic one on top of it.
#include "plans.hpp"
#include "support/add_subject.hpp"

TILEGEMM_DEFINE_DYNAMIC_GEMM(tg::Combination<tg::RowMajor<bf16>, tg::ColMajor<bf16>, tg::RowMajor<bf16>>,
                             tg::Combination<tg::ColMajor<__half>, tg::RowMajor<__half>, tg::RowMajor<float>>)

tg::Status plan_of(tg::Plan& plan, const tg::AnyView& a, const tg::AnyView& b, const tg::AnyView& d,
                   const tg::Options& options) {
  using tg::detail::as;
  if (a.type == tg::Type::bf16)
    return tg::make_plan(plan, as<tg::RowMajor<bf16>>(a), as<tg::ColMajor<bf16>>(b), as<tg::RowMajor<bf16>>(d),
                         options);
  return tg::make_plan(plan, as<tg::ColMajor<__half>>(a), as<tg::RowMajor<__half>>(b), as<tg::RowMajor<float>>(d),
                       options);
}

std::vector<std::string> catalogue_tiles() {
  using Input = tg::RowMajor<const bf16>;
  std::vector<std::string> tiles;
  for (const auto& kernel : tg::detail::catalogue<
           tg::detail::Automatic,
           tg::detail::GemmTypes<Input, tg::ColMajor<const bf16>, NoEpilogue<bf16>, tg::detail::GemmKind::single>>(
           tg::current_path()))
    for (int width = kernel.min_n; width <= kernel.n; width += 8)
      // The emulator has time for the two ends.
      if (!emulated || width == kernel.min_n || width == kernel.n) tiles.push_back(tg::detail::tile_of(kernel, width));
  return tiles;
}

namespace {

[[maybe_unused]] const bool added = [] {
  add_subject<tg::RowMajor<bf16>, tg::ColMajor<bf16>, bf16>("the plain call");
  add_subject<tg::ColMajor<__half>, tg::RowMajor<__half>, float>("the plain call");
  add_subject<tg::RowMajor<bf16>, tg::RowMajor<bf16>, bf16,
              tg::Config<tg::Tile<128, 128, 64>, tg::Tma, tg::NoProducer, tg::Cluster<2, 1>>>("TMA with no producer");
  add_subject<tg::RowMajor<bf16>, tg::ColMajor<bf16>, bf16,
              tg::Config<tg::Tile<64, 64, 128>, tg::CpAsync, tg::Stages<4>>>("commit groups");
  using Tile = tg::Tile<64, 24, 32>;
  add_subject<tg::RowMajor<bf16>, tg::ColMajor<bf16>, bf16, tg::Config<Tile, tg::Swap, tg::Stages<3>>>("swapped");
  add_subject<tg::RowMajor<bf16>, tg::RowMajor<bf16>, float,
              tg::Config<tg::Tile<128, 72, 32>, tg::Swap, tg::Stages<2>>>("swapped");
  add_subject<tg::RowMajor<bf16>, tg::ColMajor<bf16>, bf16,
              tg::Config<Tile, tg::SplitK<3, 2>, tg::CpAsync, tg::NoProducer, tg::Stages<4>>>("split");
  add_subject<tg::ColMajor<bf16>, tg::ColMajor<bf16>, float,
              tg::Config<tg::Tile<256, 80, 64>, tg::SplitK<2>, tg::Cluster<2, 2>, tg::Stages<2>>>("split");
  return true;
}();

}  // namespace
