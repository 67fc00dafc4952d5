// Derives what a Config leaves out: its sizes, stages and registers.
#pragma once

#include <tilegemm/core/descriptors.hpp>
#include <tilegemm/pipeline/mainloop.hpp>

namespace tilegemm::detail {

inline constexpr int max_shared_bytes = 232448;
inline constexpr int max_parts = 128;

template <class Operand>
inline constexpr bool is_mappable = is_view<Operand> || is_batch<Operand> || is_pair<Operand> || is_int4<Operand>;

template <class A, class B>
constexpr auto demands_of() {
  using T = typename B::Element;
  constexpr bool gathers = !is_mappable<ValuesOf<A>> || !is_mappable<ValuesOf<B>>;
  if constexpr (is_scaled<A> && is_scaled<B>) return Demands<1, true, false, gathers, A::block_rows, B::block_cols>{};
  else if constexpr (is_int4<A>) return Demands<2, false, false, gathers, 0, 0, Int4Block<A::group>::bytes>{};
  else return Demands<sizeof(T), Float8<T>, Int8<T>, gathers>{};
}

// A Config with what its operands demand.
template <class C, class A, class B, class Asked = decltype(demands_of<A, B>())>
using Demanding = std::conditional_t<std::is_same_v<Asked, Demands<>>, C, WithDefaults<C, Asked>>;

// The numbers of a Config, valid or not.
template <class C>
struct Geometry {
  using Asked = Find<C, Tile<0, 0, 0>>;
  using ClusterShape = Find<C, Cluster<1, 1>>;
  using Split = Find<C, SplitK<1>>;
  static constexpr bool has_tile = Lookup<C, Asked>::given;
  static constexpr bool splits_k = Crew<C>::splits_k, has_producer = Crew<C>::has_producer;
  static constexpr bool uses_tma = Crew<C>::uses_tma, is_guest = Crew<C>::is_guest;

  using Demand = Find<C, Demands<>>;
  static constexpr int element_bytes = Demand::element_bytes;
  static constexpr bool decodes = Demand::packed_bytes > 0;
  static constexpr bool promotes = Demand::is_scaled || (Demand::is_fp8 && !Lookup<C, FastAccumulation>::given);

  static constexpr int natural_warpgroups = Asked::m == 64 ? 1 : has_tile && Asked::m % 192 == 0 ? 3 : 2;
  static constexpr int warpgroups = Find<C, Warpgroups<natural_warpgroups>>::count;
  static constexpr int m = has_tile ? Asked::m : 64 * warpgroups;
  static constexpr int n = has_tile              ? Asked::n
                           : promotes || decodes ? (warpgroups == 3 ? 64 : 128)
                           : warpgroups == 3     ? 192
                                                 : 256;
  static constexpr int k = has_tile ? Asked::k : decodes ? 128 : 128 / element_bytes;
  static constexpr int slabs = m / larger(warpgroups, 1) / slab_rows;

  static constexpr int a_bytes = decodes ? m / slab_rows * Demand::packed_bytes : element_bytes * m * k;
  static constexpr int stage_bytes = larger(round_up(a_bytes, 1024) + round_up(element_bytes * k * n, 1024) +
                                                scale_bytes(m, Demand::a_block, k) + scale_bytes(n, Demand::b_block, k),
                                            1);
  static constexpr int reserved = Find<C, Reserve<0>>::bytes;
  static constexpr int stages_that_fit = larger(smaller((max_shared_bytes - reserved - 1024) / stage_bytes, 63), 0);
  static constexpr int stages = Find<C, Stages<larger(smaller(stages_that_fit, 16), 2)>>::count;

  // What a multiplying thread needs beside its accumulators, found by compiling the whole space of configurations.
  static constexpr int working_registers = !has_producer ? 64 : splits_k && warpgroups == 3 ? 40 : 32;
  static constexpr RegisterSplit registers =
      split_registers(warpgroups, has_producer, Crew<C>::copies_operands, is_guest);
  static constexpr int accumulators = m / larger(warpgroups, 1) * n / warpgroup_size;
  static constexpr int free_registers = registers.multiplying - working_registers;

  // What adding up takes: one partial sum or two, and two parts' scales if each column has its own; or a step of
  // decoded weights.
  static constexpr int scale_registers = Demand::b_block == 1 ? n / 2 : 0;
  // Where a step has several parts, ptxas takes registers for more sums, and more scales, than are ever in use.
  static constexpr bool overlaps = slabs * k > promotion_depth
                                       ? scale_registers == 0 && accumulators + 2 * n + 8 <= free_registers
                                       : accumulators + n + scale_registers + 8 <= free_registers;
  static constexpr int loop_registers = decodes ? 32 * slabs : promotes ? (overlaps ? n : n / 2) + scale_registers : 0;
  static constexpr Adding adding = decodes     ? Adding::decoded
                                   : !promotes ? Adding::chained
                                   : overlaps  ? Adding::overlapped
                                               : Adding::promoted;
  static constexpr int accumulators_that_fit = free_registers - loop_registers;
  // ptxas checks each single wgmma against the count at entry, whatever setmaxnreg adds later.
  static constexpr int widest = smaller((registers.at_entry - 26) / 4 * 8, 256);
};

}  // namespace tilegemm::detail
