// Instantiates POINTS kernels drawn from the legal Config space by SEED. Half are as wide as their registers allow.
#include <utility>

#include <tilegemm/gemm.hpp>

namespace {

namespace tg = tilegemm;
using tg::detail::GemmKind;
using tg::detail::TypeAt;

enum class Family { sixteen_bits, fp8, scaled, int8, tf32, int4 };

struct Mish {
  __device__ float operator()(float x) const { return x * tanhf(log1pf(expf(x))); }
};

struct Blend {
  __device__ float operator()(float x, float c, float e, float row, float col) const { return x * row + c * e + col; }
};

template <unsigned Index>
struct Point {
  static constexpr int draw(unsigned question, int choices) {
    std::uint64_t bits = ((std::uint64_t{SEED} << 32) + Index * 64 + question + 1) * 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return static_cast<int>((bits >> 33) % choices);
  }

  // Half are 16-bit, and half one problem.
  static constexpr auto family = static_cast<Family>(std::max(draw(20, 10) - 4, 0));
  static constexpr auto many = static_cast<GemmKind>(family == Family::int4 ? 0 : std::max(draw(21, 6) - 2, 0));
  static constexpr bool gathers = many == GemmKind::row_groups && draw(22, 2) == 0;
  static constexpr bool swaps = family == Family::int4 || draw(14, 4) == 0;

  using Half = TypeAt<draw(16, 2), __half, __nv_bfloat16>;
  using Input = TypeAt<static_cast<int>(family), Half, __nv_fp8_e4m3, __nv_fp8_e5m2, std::int8_t, tg::Tf32, Half>;
  using Output =
      TypeAt<draw(19, 4), __half, __nv_bfloat16, float, std::conditional_t<family == Family::int8, int, __nv_fp8_e4m3>>;

  template <bool Wanted, class Matrix>
  static auto maybe_batch(Matrix matrix) {
    if constexpr (Wanted) return tg::batched(matrix, 0);
    else return matrix;
  }
  template <class Matrix>
  static auto maybe_indexed(Matrix matrix) {
    if constexpr (gathers) return tg::indexed_rows(matrix, nullptr, 0);
    else return matrix;
  }
  template <int Rows, int Cols, class Matrix>
  static auto maybe_scaled(Matrix matrix) {
    if constexpr (family == Family::scaled) return tg::block_scaled<Rows, Cols>(matrix, tg::RowMajor<float>{});
    else return matrix;
  }
  static auto a() {
    return maybe_scaled<1, 128>(
        maybe_indexed(maybe_batch<(many == GemmKind::batch)>(tg::View<Input, static_cast<tg::Order>(draw(17, 2))>{})));
  }
  static auto b() {
    constexpr bool is_batch = many == GemmKind::batch || many == GemmKind::row_groups;
    if constexpr (family == Family::int4) return tg::Int4<Half, 32 << draw(23, 3)>{};
    else
      return maybe_scaled < 128,
             draw(23, 2) == 0 ? 1
                              : 128 > (maybe_batch<is_batch>(tg::View<Input, static_cast<tg::Order>(draw(18, 2))>{}));
  }
  static auto d() {
    return maybe_indexed(maybe_batch < many == GemmKind::batch ||
                         many == GemmKind::depth_groups > (tg::RowMajor<Output>{}));
  }

  template <class C, bool Wanted, class Descriptor>
  using Maybe = std::conditional_t<Wanted, tg::detail::WithDefaults<C, Descriptor>, C>;

  static constexpr int warpgroups = 1 + draw(0, 3);
  static constexpr bool tma = draw(2, 2) == 0, has_producer = draw(3, 3) != 0, splits = draw(6, 3) == 0;
  static constexpr bool ping_pong = warpgroups == 2 && has_producer && !splits && draw(27, 2) == 0;
  static constexpr bool realigns =
      family == Family::sixteen_bits && many == GemmKind::single && !gathers && !tma && draw(28, 2) == 0;
  static constexpr int m = (ping_pong ? 1 : warpgroups) * (64 << draw(1, 2));
  using Loader = TypeAt<tma ? 0 : realigns ? 1 : 2, tg::Tma, tg::Realign, tg::CpAsync>;
  using Crew = Maybe<
      tg::Config<tg::Warpgroups<warpgroups>, Loader, std::conditional_t<has_producer, tg::Producer, tg::NoProducer>>,
      ping_pong, tg::PingPong>;
  using Split = tg::SplitK<1 + draw(4, 2), many == GemmKind::single ? 1 + draw(5, 2) : 1>;

  template <class C>
  static constexpr tg::detail::KernelSpec spec() {
    using namespace tg::detail;
    using Types = decltype(gemm_types<decltype(a()), decltype(b()), decltype(bind_epilogue(Identity{}, d())), many>());
    using A = std::conditional_t<swaps, Transposed<typename Types::B>, typename Types::A>;
    using B = std::conditional_t<swaps, Transposed<typename Types::A>, typename Types::B>;
    return spec_of<WithDefaults<C, tg::Reserve<staging_reserve(spec_of<C, A, B>())>>, A, B>();
  }

  static constexpr int multiple =
      family == Family::fp8 || family == Family::scaled || family == Family::int4 ? 128 : 32 / sizeof(Input);
  static constexpr int step = family == Family::int8 ? 16 : 8;

  // Half have no epilogue. The others are transcendental, have many inputs, or are long.
  static constexpr int epilogue_kind = std::is_same_v<Output, int> ? 0 : std::max(draw(24, 8) - 3, 0);
  // The largest tiles spill where an FP8 D meets an epilogue's matrices, as docs/epilogues.md says.
  static constexpr int least_spare_registers = epilogue_kind >= 3 && sizeof(Output) == 1 ? 64 : 0;

  template <int N = 256>
  static constexpr int find_widest() {
    using Tile = tg::Tile<m, N, std::max<int>(multiple, 128 / sizeof(Input))>;
    constexpr auto tried = spec<tg::detail::WithDefaults<Maybe<Crew, splits, Split>, Tile>>();
    if constexpr (N <= tried.widest_n && tried.spare_registers >= least_spare_registers && tried.stages_that_fit >= 2)
      return N;
    else return find_widest<N - step>();
  }

  static constexpr int widest = find_widest();
  // A promoted tile of 256 columns fits where some narrower ones do not.
  static constexpr int n = draw(7, 2) == 0 ? widest : find_widest<step + step * draw(8, widest / step)>();
  static constexpr int deepest =
      family == Family::int4 ? 1 : std::max<int>(std::min<int>(256, 95000 / (sizeof(Input) * (m + n))) / multiple, 1);
  static constexpr int k =
      draw(9, 2) == 0 ? std::max<int>(multiple, 128 / sizeof(Input)) : multiple + multiple * draw(10, deepest);

  using Shaped = tg::detail::WithDefaults<Crew, tg::Tile<m, n, k>>;
  static constexpr auto room = spec<Shaped>();
  static constexpr bool sums_fit =
      tg::detail::split_sum_bytes(m, n, warpgroups, Split::blocks) <= 1LL * room.stages * room.stage_bytes;
  using Cluster = tg::Cluster<1 + draw(11, 2), 1 + draw(12, 2)>;
  static constexpr bool narrows = tma &&
                                  (many == GemmKind::single || (many == GemmKind::row_groups && swaps && !gathers)) &&
                                  (family == Family::sixteen_bits || family == Family::tf32) && draw(25, 2) == 0;
  using Fixed =
      Maybe<Maybe<Maybe<Maybe<Shaped, splits && sums_fit, Split>, tma && draw(13, 2) == 0, Cluster>, swaps, tg::Swap>,
            !splits && draw(15, 3) == 0, tg::Stages<2>>;
  using Config = Maybe<Fixed, narrows, tg::MinWidth<std::max(n - 8 * draw(26, 9), 8)>>;

  static auto epilogue() {
    const float* const vector = nullptr;
    const auto mish = tg::bias(vector) | tg::map(Mish{});
    const auto blend =
        tg::map(Blend{}, tg::RowMajor<Half>{}, tg::RowMajor<float>{}, tg::per_row(vector), tg::per_col(vector));
    if constexpr (epilogue_kind == 0) return tg::detail::Identity{};
    else if constexpr (epilogue_kind == 1) return mish;
    else if constexpr (epilogue_kind == 2) return tg::bias(vector) | tg::gelu;
    else if constexpr (epilogue_kind == 3) return blend;
    else return tg::scale(2) | tg::add(tg::RowMajor<float>{}) | mish | tg::scale_rows(vector) | tg::silu;
  }

  static tg::Status run() {
    if constexpr (many == GemmKind::row_groups)
      return tg::gemm<Config>(tg::group_rows(a(), nullptr), b(), d(), epilogue());
    else if constexpr (many == GemmKind::depth_groups)
      return tg::gemm<Config>(tg::group_cols(a(), nullptr), b(), d(), epilogue());
    else return tg::gemm<Config>(a(), b(), d(), epilogue());
  }
};

template <unsigned... Index>
void run_all(std::integer_sequence<unsigned, Index...>) {
  (Point<Index>::run().check(), ...);
}

}  // namespace

void sweep() { run_all(std::make_integer_sequence<unsigned, POINTS>{}); }
