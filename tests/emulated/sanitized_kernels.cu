// Level 2 under the sanitizers: one kernel for each loader and each way of finishing.
#include <doctest/doctest.h>

#include "../support/add_subject.hpp"

TEST_CASE("seeded random problems stay inside their memory") {
  using A = tg::RowMajor<bf16>;
  using B = tg::ColMajor<bf16>;
  add_subject<A, B, bf16, tg::Config<tg::Tile<128, 72, 64>, tg::Cluster<2, 1>, tg::Stages<2>>>("TMA");
  add_subject<B, A, float, tg::Config<tg::Tile<64, 24, 32>, tg::CpAsync, tg::Swap, tg::Stages<3>>>("cp.async");
  add_subject<A, A, __half, tg::Config<tg::Tile<64, 16, 48>, tg::SplitK<2, 2>, tg::Stages<2>>>("split");
  std::mt19937 engine(1);
  for (int i = 0; i < 60; ++i) REQUIRE(failure(subjects()[i % subjects().size()], random_problem(engine, 150)) == "");
}
