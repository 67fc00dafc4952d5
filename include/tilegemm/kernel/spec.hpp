// A kernel's numbers as one value. One function derives them from a Config and the operands' facts, and the
// static_asserts, the kernel and the cost model all read the result.
#pragma once

#include <tilegemm/core/descriptors.hpp>
#include <tilegemm/mma/direct.hpp>
#include <tilegemm/mma/promoted.hpp>
#include <tilegemm/operand/fp32.hpp>
#include <tilegemm/operand/realigned.hpp>
#include <tilegemm/operand/traits.hpp>
#include <tilegemm/pipeline/ring.hpp>
#include <tilegemm/schedule/spread.hpp>

namespace tilegemm::detail {

inline constexpr int max_shared_bytes = 232448;

// What a Config says. A number counts only if its has_ flag is set.
struct ConfigValues {
  bool has_tile, has_min_n, has_warpgroups, has_stages;
  int m, n, k, min_n, warpgroups, stages, reserved_bytes;
  Spread spread;
  bool splits_k, uses_tma, realigns, has_producer, is_guest, is_ping_pong, crops_tiles, is_portable, shares_sm;
};

template <class C>
TILEGEMM_HOST_DEVICE constexpr ConfigValues values_of_config() {
  using Asked = Find<C, Tile<0, 0, 0>>;
  using Shape = Find<C, Cluster<1, 1>>;
  using Split = Find<C, SplitK<1>>;
  return {.has_tile = Lookup<C, Asked>::given,
          .has_min_n = Lookup<C, MinWidth<0>>::given,
          .has_warpgroups = Lookup<C, Warpgroups<0>>::given,
          .has_stages = Lookup<C, Stages<0>>::given,
          .m = Asked::m,
          .n = Asked::n,
          .k = Asked::k,
          .min_n = Find<C, MinWidth<0>>::n,
          .warpgroups = Find<C, Warpgroups<0>>::count,
          .stages = Find<C, Stages<0>>::count,
          .reserved_bytes = Find<C, Reserve<0>>::bytes,
          .spread = {Shape::m, Shape::n, Split::blocks, Split::clusters},
          .splits_k = Lookup<C, Split>::given,
          .uses_tma = std::is_same_v<Find<C, CpAsync>, Tma>,
          .realigns = std::is_same_v<Find<C, CpAsync>, Realign>,
          .has_producer = std::is_same_v<Find<C, NoProducer>, Producer>,
          .is_guest = Lookup<C, Guest>::given,
          .is_ping_pong = Lookup<C, PingPong>::given,
          .crops_tiles = Find<C, CropsTiles<>>::value,
          .is_portable = Lookup<C, ForPortablePath>::given,
          .shares_sm = Lookup<C, SharesSm>::given};
}

// The numbers that a Config resolves to, whether or not they obey the rules in config_rules.hpp.
struct KernelSpec {
  ConfigValues config;
  OperandFacts a, b;
  MmaFacts mma;
  int warpgroups = 0, threads = 0;
  int tile_warpgroups = 0;  // How many share the rows of a tile.
  int m = 0, n = 0, k = 0;  // The size of the tile that is multiplied, with all layers of the operands.
  int min_n = 0;            // The narrowest width that a launch may choose, which is n if it has no choice.
  int stage_bytes = 0, stages = 0, stages_that_fit = 0;
  int accumulators = 0;     // The accumulator registers of each consumer thread.
  int spare_registers = 0;  // What that thread has left after them and the Mma's budget.
  MmaBudget budget = {};
  int widest_n = 0;  // The widest wgmma that ptxas accepts with so many threads.

  TILEGEMM_HOST_DEVICE constexpr bool threads_load_values() const { return a.uses_threads || b.uses_threads; }
  TILEGEMM_HOST_DEVICE constexpr bool has_width() const { return config.has_min_n; }
  TILEGEMM_HOST_DEVICE constexpr bool has_launch_width() const { return has_width() && !config.crops_tiles; }
  // With commit groups two stages are in flight while the consumers hold two more. That is faster, but only large
  // stages then keep enough bytes in flight.
  TILEGEMM_HOST_DEVICE constexpr bool commits_groups() const {
    return config.has_producer && !config.uses_tma && !config.realigns && !a.is_packed() && stages >= 4 &&
           stage_bytes >= 32 * 1024;
  }
  // An input takes a stage for each warpgroup, and the next tile needs one more to start in.
  TILEGEMM_HOST_DEVICE constexpr bool can_stage_input() const {
    const int bytes = 2 * m / a.layers / tile_warpgroups * round_up(n / b.layers, 64);
    return config.has_producer && !config.is_ping_pong && bytes <= stage_bytes && stages > warpgroups;
  }
  TILEGEMM_HOST_DEVICE constexpr int shared_bytes() const { return ring_bytes(stages, stage_bytes); }
};

// What one operand takes of a stage. `side` is the axis that is not K, along which the tile has `extent`.
TILEGEMM_HOST_DEVICE constexpr int stage_bytes_of(OperandFacts operand, Axis side, int extent, int depth) {
  if (operand.is_realigned)
    return round_up(
        unaligned_tile_bytes(outer_of(operand.order, extent, depth), 2 * inner_of(operand.order, extent, depth)), 1024);
  const int values =
      operand.is_packed() ? extent / slab_rows * operand.packed_bytes : operand.element_bytes * extent * depth;
  return operand.planes * round_up(values, 1024) +
         side_tile_bytes(extent, along(side, operand.side_block), depth, operand.layers);
}

template <Mma StepMma>
TILEGEMM_HOST_DEVICE constexpr KernelSpec resolve(ConfigValues config, OperandFacts a, OperandFacts b) {
  constexpr MmaFacts mma = StepMma::facts;
  KernelSpec spec{config, a, b, mma};

  const int natural_warpgroups = config.m == 64 ? 1 : config.has_tile && config.m % 192 == 0 ? 3 : 2;
  spec.warpgroups = config.has_warpgroups ? config.warpgroups : config.is_ping_pong ? 2 : natural_warpgroups;
  spec.tile_warpgroups = config.is_ping_pong ? 1 : spec.warpgroups;
  spec.threads = (spec.warpgroups + config.has_producer) * warpgroup_size;
  // An Mma that takes registers of its own leaves room for a narrower tile only.
  const bool is_narrow = mma.promotes || mma.transforms_a;
  const int natural_n = spec.warpgroups == 3 ? (is_narrow ? 64 : 192) : (is_narrow ? 128 : 256);
  spec.m = config.has_tile ? config.m : slab_rows * spec.tile_warpgroups;
  spec.n = config.has_tile ? config.n : natural_n;
  spec.min_n = config.has_min_n ? config.min_n : spec.n;
  spec.k = config.has_tile ? config.k : mma.depth > 0 ? mma.depth : mma.products > 1 ? 32 : 128 / b.element_bytes;

  spec.stage_bytes =
      larger(stage_bytes_of(a, Axis::row, spec.m, spec.k) + stage_bytes_of(b, Axis::col, spec.n, spec.k), 1);
  spec.stages_that_fit = larger(smaller((max_shared_bytes - config.reserved_bytes - 1024) / spec.stage_bytes, 63), 0);
  spec.stages = config.has_stages ? config.stages : larger(smaller(spec.stages_that_fit, 16), 2);

  // What a consumer thread needs for addresses and counters, as found by compiling the whole space of Configs.
  const int working_registers = !config.has_producer ? 64 : config.splits_k && spec.warpgroups == 3 ? 40 : 32;
  const RegisterSplit registers =
      split_registers(spec.warpgroups, config.has_producer, !config.uses_tma || spec.threads_load_values(),
                      config.is_guest || config.is_portable || config.shares_sm);
  const int rows_each = spec.m / larger(spec.tile_warpgroups, 1);
  spec.accumulators = rows_each * spec.n / warpgroup_size;
  const int left = registers.consumer - working_registers - spec.accumulators;
  spec.budget =
      StepMma::budget({rows_each / slab_rows, spec.n, spec.k, left, b.side_block.col == 1, config.is_portable});
  spec.spare_registers = left - spec.budget.registers;
  // ptxas checks each single wgmma against the registers at entry, whatever setmaxnreg adds later.
  spec.widest_n = smaller((registers.at_entry - 26) / 4 * 8, 256);
  return spec;
}

// An operand's own Mma, at the widths that C asks for if it can take them.
template <class C, class Own>
struct AtWidths {
  using type = Own;
};

template <class C, class Own>
  requires(Lookup<C, MinWidth<0>>::given && requires { typename Own::template Narrow<8>; })
struct AtWidths<C, Own> {
  using type = typename Own::template Narrow<Find<C, MinWidth<0>>::n>;
};

// A's kind decides how a step is multiplied, if it cares. Otherwise FP8 sums are promoted, unless C says not to.
template <class C, class A, class B, class Own = typename TraitsOf<RealignedIfAsked<C, RoleOfA<A, B>>>::Mma>
using MmaFor = std::conditional_t<
    !std::is_void_v<Own>, typename AtWidths<C, Own>::type,
    std::conditional_t<
        Float8<typename B::Element> && !Lookup<C, FastAccumulation>::given, Promoted<>,
        std::conditional_t<Lookup<C, MinWidth<0>>::given, DirectNarrowed<Find<C, MinWidth<0>>::n>, Direct>>>;

template <class C, class A, class B>
TILEGEMM_HOST_DEVICE constexpr KernelSpec spec_of() {
  return resolve<MmaFor<C, A, B>>(values_of_config<C>(), facts_of<RealignedIfAsked<C, RoleOfA<A, B>>>(),
                                  facts_of<RoleOfB<A, B>>());
}

}  // namespace tilegemm::detail
