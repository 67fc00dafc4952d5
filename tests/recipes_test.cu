// Follows the recipes of docs/architecture.md from outside the library, which shows that each needs no edit elsewhere.
#include "support/fused.hpp"

namespace tilegemm::detail {

// A way to multiply a step: one product in flight at a time.
struct OneAtATime {
  static constexpr MmaFacts facts{};
  static TILEGEMM_HOST_DEVICE constexpr MmaBudget budget(MmaShape /*shape*/) { return {}; }

  template <bool Overlaps, class Ring, class Start, class Meanwhile>
  static TILEGEMM_DEVICE auto run(Ring& ring, Start start, StepRange steps, const Meanwhile& meanwhile) {
    auto sums = starting_sums<Ring>(std::move(start));
    for (int step = 0; step < steps.count; ++step) {
      auto pending = issue(std::move(sums), operands<a_tile, b_tile>(ring.acquire()));
      meanwhile(step);
      sums = std::move(pending).wait();
    }
    return sums;
  }
};

// A kind of operand: a matrix whose lines are all one line.
template <class V>
struct OneLine {
  using Element = typename V::Element;
  static constexpr Order order = V::order;

  V line;
  std::int64_t rows, cols;

  TILEGEMM_HOST_DEVICE OneLine<Transposed<V>> transposed() const { return {line.transposed(), cols, rows}; }
};

template <class Inner, class V>
struct Rebase<OneLine<Inner>, V> {
  using type = OneLine<V>;
};

template <class V>
struct OperandTraits<OneLine<V>> : OperandDefaults<OneLine<V>> {
  static constexpr OperandFacts facts{.order = V::order, .uses_threads = true};
  using Mma = OneAtATime;

  static TILEGEMM_HOST_DEVICE OperandDesc describe(const OneLine<V>& operand) {
    return {facts_of<OneLine<V>>(), operand.rows, operand.cols, operand.line};
  }
  static TILEGEMM_HOST_DEVICE void bind(OneLine<V>& source, const OperandDesc& desc) {
    source = {as<V>(desc.values.view), desc.rows, desc.cols};
  }
};

template <class Tile, int Threads, class V>
TILEGEMM_DEVICE void load_tile(Destination<Tile, Threads> to, const OneLine<V>& source, Coord origin) {
  load_tile(to, V{source.line.data, source.rows, source.cols, 0}, origin);
}

// A scheduler: each block takes a whole row of tiles.
struct RowScheduler {
  using WorkTile = Work;
  static constexpr bool is_ragged = false, splits_k = false;
  Coord size, tile;

  explicit RowScheduler(const SchedulerSetup& setup) : size(setup.tiling.extent), tile(setup.tiling.tile) {}
  dim3 grid() const { return dim3(ceil_div(size.row, tile.row)); }

  TILEGEMM_DEVICE Work first() const { return {{static_cast<int>(blockIdx.x) * tile.row, 0}, {}}; }
  TILEGEMM_DEVICE Coord extent(const Work& /*work*/) const { return size; }
  template <class Body>
  TILEGEMM_DEVICE void for_each(Work work, const Body& body) const {
    for (; work.origin.col < size.col; work.origin.col += tile.col) body(work);
  }
  template <class Multiplier, class Result>
  TILEGEMM_DEVICE bool reduce(const Multiplier& /*multiplier*/, Result& /*product*/) const {
    return true;
  }
};

}  // namespace tilegemm::detail

namespace {

using Rows = tg::RowMajor<bf16>;
using Cols = tg::ColMajor<bf16>;
using Floats = tg::RowMajor<float>;
using Small = tg::Config<tg::Tile<64, 32, 64>, tg::Stages<2>>;
constexpr int m = 70, n = 75, k = 150;

// A step that is not elementwise: it exchanges each even column with the next.
struct SwapPairs : tg::detail::Identity {
  template <bool Transposed, class Piece>
  __device__ Piece run(Piece piece) const {
    static_assert(!Transposed);
    const auto before = piece.values.clone();
    TILEGEMM_UNROLL
    for (int i = 0; i < before.size; ++i) piece.values.set(i, before.get(i ^ 1));
    return piece;
  }
};

}  // namespace

TEST_CASE("a new kind of operand, with a new way to multiply, is checked, repacked and fused like any other") {
  std::mt19937 engine(1);
  const Typed<Rows> line(1, k, engine, {1, 0, false});
  const Typed<Cols> b(k, n + 1, engine);
  Typed<Floats> d(m, n + 1);
  const tg::detail::OneLine<Rows> a{*line, m, k};
  REQUIRE(tg::gemm<Small>(a, *b, *d, SwapPairs{} | tg::scale(2), quietly).message() == "ok");
  const Reference row = product_of(line, b);
  CHECK(difference(d, tabulated(m, n + 1, [&](auto, auto j) { return 2 * row[j ^ 1]; })) == "");
  CHECK(tg::gemm<Small>(a, *b, (*d).slice(1, 0, m, n + 1), quietly).code() == tg::Code::invalid_shape);
}

TEST_CASE("a new scheduler runs in the one kernel") {
  using namespace tg::detail;
  std::mt19937 engine(1);
  const Typed<Rows> a(m, k, engine);
  const Typed<Cols> b(k, n, engine);
  Typed<Floats> d(m, n);
  using Kernel = Gemm<Small, ReadOnly<Rows>, ReadOnly<Cols>, BoundEpilogue<Identity, false, Floats>, RowScheduler>;
  Call call{describe_plain(*a, *b, *d), quietly};
  REQUIRE(accept_call(call).message() == "ok");
  const Candidate kernel{{Kernel::spec, false, false, false, false}, launch_gemm<Kernel, tg::Path::none>};
  REQUIRE(kernel.launch(call, {&kernel, {}, kernel.n}, nullptr).message() == "ok");
  CHECK(difference(d, product_of(a, b)) == "");
}
