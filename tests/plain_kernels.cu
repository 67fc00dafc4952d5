// The plain call, and the dynamic one on top of it.
#include "support/add_subject.hpp"

TILEGEMM_DEFINE_DYNAMIC_GEMM(tg::Combination<tg::RowMajor<bf16>, tg::ColMajor<bf16>, tg::RowMajor<bf16>>,
                             tg::Combination<tg::ColMajor<__half>, tg::RowMajor<__half>, tg::RowMajor<float>>)

namespace {

[[maybe_unused]] const bool added = [] {
  add_subject<tg::RowMajor<bf16>, tg::ColMajor<bf16>, bf16>("the plain call");
  add_subject<tg::ColMajor<__half>, tg::RowMajor<__half>, float>("the plain call");
  add_subject<tg::RowMajor<bf16>, tg::RowMajor<bf16>, bf16,
              tg::Config<tg::Tile<128, 128, 64>, tg::Tma, tg::NoProducer, tg::Cluster<2, 1>>>("TMA with no producer");
  return true;
}();

}  // namespace
