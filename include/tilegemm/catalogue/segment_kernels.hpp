// The plain call's kernels for an epilogue that sees segments of a row. The large tiles hold whole segments. Those for
// a short D do not, and a pointwise pass runs the epilogue after them.
#pragma once

#include <tilegemm/catalogue/hopper_kernels.hpp>
#include <tilegemm/catalogue/portable_kernels.hpp>
#include <tilegemm/catalogue/route.hpp>

namespace tilegemm::detail {

template <class Types>
struct SegmentKernels {
  static constexpr int k = usual_depth<Types>, segment = Types::End::facts.segment;
  static constexpr int widest = widest_tile_for_segments(Types::a, Types::b, segment);
  static constexpr int up_to_128 = widest_tile_for_segments(Types::a, Types::b, segment, 128),
                       narrow = up_to_128 > 0 ? up_to_128 : widest;
  // A tile that promotes in parts leaves no registers for a second output.
  static constexpr int wide = Types::b.element_bytes == 1 && Types::End::outputs > 1 ? narrow : widest;
  static constexpr bool is_gated = Types::b.layers > 1;

  template <int N>
  using Short = std::conditional_t<is_gated, Flexible<128, N, k, Swap, Warpgroups<1>, Paired>,
                                   Flexible<64, N, 2 * k, Swap, Paired>>;
  template <int N>
  using ShortPortable = std::conditional_t<is_gated, Portable<128, N, k, Swap, Warpgroups<1>, Stages<5>>,
                                           Portable<64, N, 2 * k, Swap, Stages<4>>>;
  // With scales, two stages of 128 rows by the widest tile are more than 99 KiB.
  using LargePortable = std::conditional_t<(Types::b.has_side() && narrow > 128), Portable<64, narrow, k>,
                                           Portable<128, narrow, k, NoProducer>>;

  static constexpr auto hopper() {
#ifdef TILEGEMM_QUICK_BUILD
    return Configurations<Large<128, narrow, k>, Short<16>>{};
#else
    // Such an epilogue is long, and the other warpgroup's product hides it.
    constexpr bool takes_turns = is_one_product(Types::kind) && is_view<typename Types::A> && k == 64;
    return Configurations<Large<128, wide, k>, Flexible<64, narrow, k == 64 && narrow <= 128 ? 2 * k : k>, Short<16>,
                          Short<32>>{} +
           OnlyIf<narrow != wide, Flexible<128, narrow, k>>{} +
           OnlyIf<takes_turns, Large<narrow <= 128 ? 128 : 64, narrow, k, PingPong>>{} +
           OnlyIf<!is_gated, Flexible<128, 64, k, Swap>>{} + OnlyIf<(is_gated && narrow > 128), Flexible<64, 128, k>>{};
#endif
  }

  static constexpr auto portable() {
#ifdef TILEGEMM_QUICK_BUILD
    return Configurations<LargePortable, ShortPortable<16>>{};
#else
    return Configurations<LargePortable, ShortPortable<16>, ShortPortable<32>>{};
#endif
  }
};

}  // namespace tilegemm::detail
