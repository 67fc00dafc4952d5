// One of the plain call's kernels, whose producer loads B as five panels and so comes near to a spill.
#include <tilegemm/gemm.hpp>

namespace tg = tilegemm;

tg::Status multiply(tg::ColMajor<const __half> a, tg::RowMajor<const __half> b, tg::RowMajor<float> d) {
  return tg::gemm<tg::Config<tg::Tile<128, 160, 64>, tg::Cluster<1, 1>, tg::SplitK<1>>>(a, b, d);
}
