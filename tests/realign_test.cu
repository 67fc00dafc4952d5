// Unaligned operands that are read where they lie.
#include "support/add_subject.hpp"
#include "support/fused.hpp"

namespace {

using tg::Config;
using tg::Realign;
using tg::Stages;
using tg::Tile;
using Rows = tg::RowMajor<bf16>;
using Cols = tg::ColMajor<bf16>;
using Floats = tg::RowMajor<float>;

using Deep = Config<Tile<64, 24, 192>, Realign, tg::SplitK<2>, Stages<2>>;

[[maybe_unused]] const bool added = [] {
  add_subject<Cols, Rows, float, Deep>("realigning");
  add_subject<Rows, Cols, bf16, Config<Tile<128, 16, 48>, tg::Swap, Realign, tg::NoProducer, Stages<2>>>("realigning");
  return true;
}();

}  // namespace

TEST_CASE_TEMPLATE("every offset and padding is exact, and needs no scratch memory", A, Rows, Cols) {
  constexpr int m = 66, n = 32, k = 197;
  std::mt19937 engine(1);
  for (int offset = 0; offset < 8; ++offset) {
    CAPTURE(offset);
    const Typed<A> a(m, k, engine, {offset, 7 - offset, false});
    const Typed<Rows> b(k, n, engine);
    Typed<Floats> d(m, n);
    tg::Plan plan;
    tg::make_plan<Deep>(plan, *a, *b, *d, quietly).check();
    CHECK(plan.workspace_bytes() == 0);
    REQUIRE(plan.gemm(*a, *b, *d, quietly).message() == "ok");
    CHECK(difference(d, product_of(a, b)) == "");
  }
}

// The emulator reports a load that leaves its allocation, and compute-sanitizer would too.
TEST_CASE("nothing is read after the last element of an allocation") {
  constexpr int m = 3, n = 5, k = 71;
  const auto ones = [](std::size_t count) {
    const std::vector<bf16> values(count, tg::from_float<bf16>(1));
    std::shared_ptr<void> memory = device_memory(count * sizeof(bf16));
    must(cudaMemcpy(memory.get(), values.data(), count * sizeof(bf16), cudaMemcpyHostToDevice));
    return memory;
  };
  const auto a = ones(std::size_t{m} * k), b = ones(std::size_t{k} * n);
  Typed<Floats> d(m, n);
  REQUIRE(tg::gemm<Deep>(tg::col_major(static_cast<bf16*>(a.get()), m, k),
                         tg::row_major(static_cast<bf16*>(b.get()), k, n), *d, quietly)
              .message() == "ok");
  CHECK(difference(d, Reference(std::size_t{m} * n, k)) == "");
}
