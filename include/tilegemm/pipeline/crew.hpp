// The threads that run a pipeline: which load, which multiply, and how they share the register file.
#pragma once

#include <tilegemm/arch/thread.hpp>
#include <tilegemm/core/descriptors.hpp>
#include <tilegemm/tile/register_tile.hpp>

namespace tilegemm {

/// What a Guest may use of its block.
struct Seat {
  int first_warpgroup;  ///< Its threads start at 128 times this.
  int barrier;          ///< A named barrier, 1 to 15, that nothing else uses meanwhile.
};

namespace detail {

// Registers per thread.
struct RegisterSplit {
  int at_entry;
  int producer;
  int consumer;
};

TILEGEMM_HOST_DEVICE constexpr RegisterSplit split_registers(int warpgroups, bool has_producer, bool copies_operands,
                                                             bool keeps_registers) {
  constexpr int register_file = 65536 / warpgroup_size;
  const int all = larger(warpgroups + has_producer, 1);
  const int at_entry = register_file / all >= 256 ? 255 : register_file / all / 8 * 8;
  if (!has_producer || keeps_registers || all <= 2) return {at_entry, at_entry, at_entry};
  // setmaxnreg blocks until the block's own pool can serve it, so the parts must not add up to more than that.
  const int producer = copies_operands ? 56 : warpgroups == 2 ? 40 : 32;
  return {at_entry, producer, (all * at_entry - producer) / warpgroups / 8 * 8};
}

}  // namespace detail

/// The threads that work on a Ring: its consumer warpgroups, and before them its producer warpgroup, if it has one.
/// Each of them constructs its own Crew.
/// @tparam C A Config, of which Warpgroups, Producer, Tma, Cluster, SplitK and Guest count.
template <class C>
class Crew {
 public:
  static constexpr int warpgroups = detail::Find<C, Warpgroups<2>>::count;
  static constexpr bool has_producer = std::is_same_v<detail::Find<C, NoProducer>, Producer>;
  static constexpr bool uses_tma = std::is_same_v<detail::Find<C, CpAsync>, Tma>;
  static constexpr bool takes_turns = detail::Find<C, detail::TakesTurns<>>::value;
  // Whether threads load an operand's values, and whether they load anything at all.
  static constexpr bool copies_operands = !uses_tma || detail::Find<C, detail::ThreadCopies<>>::values;
  static constexpr bool copies = copies_operands || detail::Find<C, detail::ThreadCopies<>>::side_tiles;
  static constexpr bool is_guest = detail::Lookup<C, Guest>::given;
  static constexpr bool shares_loads = uses_tma && !is_guest && detail::Lookup<C, Cluster<1, 1>>::given;
  static constexpr bool splits_k = detail::Lookup<C, SplitK<1>>::given;
  static constexpr int threads = (warpgroups + has_producer) * detail::warpgroup_size;
  static constexpr int copying_threads = has_producer ? detail::warpgroup_size : threads;

 private:
  static constexpr auto registers = detail::split_registers(warpgroups, has_producer, copies_operands,
                                                            is_guest || detail::Lookup<C, detail::SharesSm>::given);
  static constexpr bool trades_registers = registers.consumer != registers.at_entry;

 public:
  /// The registers that each thread must start with. With fewer, split() would wait for ever; launch() checks it.
  static constexpr int least_registers = trades_registers ? registers.at_entry : 0;

  /// Makes a crew of the whole block, which must have `threads` threads.
  TILEGEMM_DEVICE Crew() : Crew(0, 0) {
    static_assert(!is_guest, "tilegemm: a Guest must be told its Seat: its first warpgroup and its named barrier");
  }
  /// Makes a Guest's crew, of some of the block's warpgroups.
  /// @param seat Which warpgroups, and which barrier is theirs.
  TILEGEMM_DEVICE explicit Crew(Seat seat) : Crew(seat.first_warpgroup, seat.barrier) {
    static_assert(is_guest, "tilegemm: only a Config that lists tg::Guest takes a Seat");
  }

  /// The calling thread's number in the crew, from 0.
  TILEGEMM_DEVICE int thread() const { return static_cast<int>(threadIdx.x) - first_thread_; }
  // Its warp's number in the crew.
  TILEGEMM_DEVICE int warp() const { return warp_; }

  /// The calling warpgroup's number among the consumers, or -1 in the producer.
  TILEGEMM_DEVICE int warpgroup() const { return warp_ / 4 - has_producer; }

  // Whether the loading threads commit their copies as groups, wait for them and fence them. Otherwise the copies
  // arrive on the stage's barrier as they land, and each consumer fences them.
  static TILEGEMM_DEVICE bool commits_groups() {
    return detail::Find<C, detail::CommitsGroups<>>::value && detail::arch::hopper();
  }

  // One warp can feed TMA, but the portable path copies with the whole producer.
  static TILEGEMM_DEVICE int loading_warps() {
    return has_producer && !copies && detail::arch::hopper() ? 1 : copying_threads / detail::warp_size;
  }
  TILEGEMM_DEVICE bool loads() const { return !has_producer || warp_ < loading_warps(); }

  // How many blocks share their loads, and how many a tile's K. The launch decides, so one kernel serves every shape
  // of cluster. The portable path has none.
  static TILEGEMM_DEVICE int load_sharers() {
    return shares_loads
               ? static_cast<int>(detail::arch::cluster_place().shape.x * detail::arch::cluster_place().shape.y)
               : 1;
  }
  static TILEGEMM_DEVICE int k_sharers() {
    return splits_k ? static_cast<int>(detail::arch::cluster_place().shape.z) : 1;
  }

  /// A barrier for the crew alone. All of its threads must call it, so not inside split() beside a producer.
  TILEGEMM_DEVICE void sync(detail::arch::Site = {}) const { detail::arch::barrier_sync(barrier_, threads); }

  /// Gives the producer and the consumers each their job. All threads call it, once and at the end of the kernel,
  /// since the producer does not get its registers back.
  /// @param produce Called with no arguments in the producer's loading warps, if there is a producer.
  /// @param consume Called with no arguments in the consumers.
  template <class Produce, class Consume>
  TILEGEMM_DEVICE void split(Produce&& produce, Consume&& consume, detail::arch::Site = {}) const {
    if constexpr (!has_producer) {
      consume();
    } else if (warp_ < 4) {
      if constexpr (trades_registers) detail::arch::setmaxnreg_dec<registers.producer>();
      if (loads()) produce();
    } else {
      if constexpr (trades_registers) detail::arch::setmaxnreg_inc<registers.consumer>();
      consume();
    }
  }

 private:
  TILEGEMM_DEVICE Crew(int first_warpgroup, int barrier)
      : first_thread_(first_warpgroup * detail::warpgroup_size),
        barrier_(barrier),
        warp_(detail::arch::warp_uniform(thread() / detail::warp_size)) {}

  int first_thread_;
  int barrier_;
  int warp_;
};

}  // namespace tilegemm
