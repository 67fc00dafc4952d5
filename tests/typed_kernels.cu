// FP8, integers and tf32, in layouts that wgmma reads and in those that are transposed for it first.
#include "support/add_subject.hpp"

namespace {

using s8 = std::int8_t;
using u8 = std::uint8_t;
using tg::ColMajor;
using tg::Config;
using tg::RowMajor;
using tg::Stages;
using tg::Tile;

[[maybe_unused]] const bool added = [] {
  add_subject<RowMajor<e4m3>, ColMajor<e4m3>, bf16>("the plain call");
  add_subject<RowMajor<e4m3>, ColMajor<e5m2>, e4m3, Config<Tile<256, 128, 128>, tg::Cluster<1, 2>, Stages<2>>>("TMA");
  add_subject<ColMajor<e5m2>, RowMajor<e4m3>, float, Config<Tile<64, 40, 128>, tg::CpAsync, tg::NoProducer, Stages<3>>>(
      "overlapped");
  add_subject<RowMajor<e5m2>, RowMajor<e5m2>, e5m2,
              Config<Tile<64, 136, 96>, tg::FastAccumulation, tg::Swap, Stages<2>>>("swapped and fast");

  add_subject<RowMajor<bf16>, ColMajor<bf16>, e4m3, Config<Tile<64, 136, 64>, Stages<2>>>("pieces off whole chunks");

  add_subject<RowMajor<s8>, RowMajor<s8>, int>("the plain call");
  add_subject<ColMajor<u8>, ColMajor<s8>, int, Config<Tile<64, 24, 32>, tg::SplitK<3, 2>, tg::CpAsync, Stages<4>>>(
      "split");
  add_subject<RowMajor<u8>, ColMajor<u8>, bf16, Config<Tile<128, 240, 128>, tg::Cluster<2, 1>, Stages<2>>>("TMA");

  add_subject<RowMajor<tg::Tf32>, RowMajor<tg::Tf32>, float>("the plain call");
  add_subject<ColMajor<tg::Tf32>, ColMajor<tg::Tf32>, float, Config<Tile<64, 72, 24>, tg::CpAsync, Stages<2>>>(
      "cp.async");
  return true;
}();

}  // namespace
