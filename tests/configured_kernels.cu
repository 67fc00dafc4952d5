// Twelve of the 72 kernels that cover every type, layout and loader; PART says which. Their shapes differ, so that
// together they also cover every width, warpgroup count, row count and kind of cluster.
#include <array>
#include <utility>

#include "support/add_subject.hpp"

namespace {

using Input = std::conditional_t<PART % 2 == 0, bf16, __half>;
using Output = tg::detail::TypeAt<PART / 2, bf16, __half, float>;

template <int Index>
struct Variant {
  static constexpr int loader = Index % 3, layout = Index / 3 % 4;
  static constexpr int n = 256 - Index * 11 % 32 * 8;
  // Narrow tiles take turns at the taller shapes, which wide ones have no registers for.
  static constexpr int warpgroups = n > 192 ? 1 + Index / 3 % 2 : 1 + (Index / 3 + Index / 12) % 3;
  static constexpr int rows = n <= (warpgroups == 3 ? 96 : 160) && Index / 2 % 2 == 1 ? 128 : 64;
  static constexpr int depth = std::array<int, 7>{64, 32, 64, 16, 128, 48, 64}[Index % 7];
  static constexpr int m = rows * warpgroups, k = (m + n) * depth <= 384 * 64 ? depth : 32;
  static constexpr int stages = 2 + Index / 5 % 3;

  using Cluster = tg::detail::TypeAt<Index / 3 % 7, tg::Cluster<2, 1>, tg::Cluster<1, 1>, tg::Cluster<1, 2>,
                                     tg::Cluster<2, 2>, tg::Cluster<3, 1>, tg::Cluster<2, 1>, tg::Cluster<1, 4>>;
  template <class... Loader>
  using With = tg::Config<tg::Stages<stages>, Loader..., tg::Tile<m, n, k>, tg::Warpgroups<warpgroups>>;
  using Config =
      tg::detail::TypeAt<loader, With<tg::Tma, Cluster>, With<tg::CpAsync>, With<tg::CpAsync, tg::NoProducer>>;

  static void add() {
    using A = tg::View<Input, layout / 2 == 0 ? tg::Order::row_major : tg::Order::col_major>;
    using B = tg::View<Input, layout % 2 == 0 ? tg::Order::row_major : tg::Order::col_major>;
    add_subject<A, B, Output, Config>(loader == 0 ? "TMA" : loader == 1 ? "cp.async" : "cp.async with no producer");
  }
};

template <int... Index>
bool add_variants(std::integer_sequence<int, Index...>) {
  (Variant<12 * PART + Index>::add(), ...);
  return true;
}

[[maybe_unused]] const bool added = add_variants(std::make_integer_sequence<int, 12>{});

}  // namespace
