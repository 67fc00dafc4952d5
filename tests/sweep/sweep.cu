// Instantiates POINTS kernels drawn from the legal Config space by SEED. Half are as wide as their registers allow.
#include <utility>

#include <tilegemm/gemm.hpp>

namespace {

namespace tg = tilegemm;
using tg::detail::TypeAt;

template <unsigned Index>
struct Point {
  static constexpr int draw(unsigned question, int choices) {
    std::uint64_t bits = ((std::uint64_t{SEED} << 32) + Index * 64 + question + 1) * 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return static_cast<int>((bits >> 33) % choices);
  }

  static constexpr int warpgroups = 1 + draw(0, 3), m = warpgroups * (64 << draw(1, 2));
  static constexpr bool tma = draw(2, 2) == 0;
  using Crew = tg::Config<tg::Warpgroups<warpgroups>, std::conditional_t<tma, tg::Tma, tg::CpAsync>,
                          std::conditional_t<draw(3, 3) == 0, tg::NoProducer, tg::Producer>>;
  using Split = tg::SplitK<1 + draw(4, 2), 1 + draw(5, 2)>;
  static constexpr bool splits = draw(6, 3) == 0;

  template <class C, bool Wanted, class Descriptor>
  using Maybe = std::conditional_t<Wanted, tg::detail::WithDefaults<C, Descriptor>, C>;
  using Limits = tg::detail::Geometry<Crew>;
  static constexpr int widest = std::min(Limits::widest, Limits::accumulators_that_fit * 128 * warpgroups / m / 8 * 8);
  static constexpr int n = draw(7, 2) == 0 ? widest : 8 + 8 * draw(8, widest / 8);
  static constexpr int deepest = std::min(256, 100000 / (2 * (m + n)) / 16 * 16);
  static constexpr int k = draw(9, 2) == 0 ? 64 : 16 + 16 * draw(10, deepest / 16);

  using Shaped = tg::detail::WithDefaults<Crew, tg::Tile<m, n, k>>;
  using Room = tg::detail::Geometry<tg::detail::WithDefaults<Shaped, tg::detail::StagingFor<Shaped>>>;
  static constexpr bool sums_fit =
      tg::detail::split_sum_bytes(m, n, warpgroups, Split::blocks) <= 1LL * Room::stages * Room::stage_bytes;
  using Cluster = tg::Cluster<1 + draw(11, 2), 1 + draw(12, 2)>;
  using Config = Maybe<Maybe<Maybe<Maybe<Shaped, splits && sums_fit, Split>, tma && draw(13, 2) == 0, Cluster>,
                             draw(14, 4) == 0, tg::Swap>,
                       !splits && draw(15, 3) == 0, tg::Stages<2>>;

  using Input = TypeAt<draw(16, 2), const __half, const __nv_bfloat16>;
  using A = tg::View<Input, static_cast<tg::Order>(draw(17, 2))>;
  using B = tg::View<Input, static_cast<tg::Order>(draw(18, 2))>;
  using D = tg::RowMajor<TypeAt<draw(19, 3), __half, __nv_bfloat16, float>>;
};

template <class P>
void run() {
  tg::gemm<typename P::Config>(typename P::A{}, typename P::B{}, typename P::D{}).check();
}

template <unsigned... Index>
void run_all(std::integer_sequence<unsigned, Index...>) {
  (run<Point<Index>>(), ...);
}

}  // namespace

void sweep() { run_all(std::make_integer_sequence<unsigned, POINTS>{}); }
