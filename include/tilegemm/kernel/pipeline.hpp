// A Config made into a crew, a ring and a mainloop, for use inside any kernel.
#pragma once

#include <tilegemm/kernel/config_rules.hpp>
#include <tilegemm/kernel/mainloop.hpp>
#include <tilegemm/operand/view.hpp>
#include <tilegemm/tile/product.hpp>
#include <tilegemm/tile/staged_input.hpp>

namespace tilegemm {

/// The block's dynamic shared memory. Any thread may call it.
/// @tparam Storage What to take it as. The launch must have given the block that many bytes.
template <class Storage>
TILEGEMM_DEVICE Storage& dynamic_shared(detail::arch::Site = {}) {
  return *static_cast<Storage*>(detail::arch::dynamic_shared(sizeof(Storage)));
}

/// Multiplies tiles of two matrices inside a kernel of your own. All of its `threads` construct it, make the same calls
/// and destroy it together. It is also a shape for launch().
/// @tparam C A Config. Unless it says otherwise, the consumers load for themselves with cp.async.
/// @tparam A, B The types of the operands: views, batches, Gathers, pairs and so on.
template <class C, class A, class B>
class Pipeline {
  using OfA = detail::TraitsOf<detail::RealignedIfAsked<C, detail::RoleOfA<A, B>>>;
  using OfB = detail::TraitsOf<detail::RoleOfB<A, B>>;
  static constexpr bool is_valid =
      std::conjunction_v<detail::OperandElementsRule<A, B>, typename OfA::template PipelineRule<A, B>,
                         typename OfB::template PipelineRule<A, B>>;

  using Full = detail::Checked<C, A, B>;
  static constexpr detail::KernelSpec spec = detail::spec_of<Full, A, B>();
  using Team = Crew<
      detail::WithDefaults<Full, Warpgroups<spec.warpgroups>, detail::TakesTurns<spec.config.is_ping_pong>,
                           detail::CommitsGroups<spec.commits_groups()>,
                           detail::ThreadCopies<spec.threads_load_values(), spec.a.has_side() || spec.b.has_side()>>>;
  using TileA = typename OfA::template Tile<spec.m, spec.k>;
  using TileB = typename OfB::template Tile<spec.k, spec.n>;
  using Slots =
      Ring<Team, spec.stages, TileA, TileB, typename OfA::template SideTile<detail::Axis::row, spec.m, spec.k>,
           typename OfB::template SideTile<detail::Axis::col, spec.n, spec.k>>;
  static_assert(!is_valid || Slots::stage_bytes == spec.stage_bytes);
  // Only A chooses the Mma, so a B that needs one must be beside an A that needs the same.
  static_assert(!is_valid || std::is_void_v<typename OfB::Mma> || std::is_same_v<typename OfA::Mma, typename OfB::Mma>);
  using Sum = detail::SumOf<typename B::Element>;
  using Whole = Product<spec.m / spec.a.layers / spec.tile_warpgroups, spec.n / spec.b.layers,
                        spec.a.layers * spec.b.layers, Sum>;

  static constexpr bool crops = spec.has_width() && spec.config.crops_tiles;

  template <detail::MulticastAlong Along, detail::Trim Side, int MinCols = 0>
  using Loading = detail::Loading<Team::uses_tma, Team::shares_loads ? Along : detail::MulticastAlong::none,
                                  detail::Find<Full, Cluster<1, 1>>, Side, MinCols>;

  template <class V>
  using InputTile = detail::InputTile<V, Whole::rows, Whole::cols>;
  template <class Source>
  static constexpr bool can_stage =
      detail::InputRule<spec.can_stage_input(), detail::Float16<std::remove_const_t<typename Source::Element>>>::value;

 public:
  /// The pipeline's shared memory, for a kernel that places it.
  using Storage = typename Slots::Storage;

  /// The rows of D that a tile covers.
  static constexpr int tile_m = spec.m / spec.a.layers;
  /// The columns of D that a tile covers, which gated weights halve.
  static constexpr int tile_n = spec.n / spec.b.layers;
  /// The narrowest width that prepare() may give SourceB. It is tile_n, unless the Config has a MinWidth.
  static constexpr int min_tile_n = spec.min_n / spec.b.layers;
  /// The K of one step.
  static constexpr int tile_k = spec.k;
  /// How many steps shared memory holds at once.
  static constexpr int stages = spec.stages;
  /// How many consumer warpgroups there are. They share each tile's rows, unless the Config has PingPong.
  static constexpr int warpgroups = spec.warpgroups;
  /// The threads of the consumers and of the producer.
  static constexpr int threads = spec.threads;
  /// The shape of a cluster. Its blocks along x must take tiles that share their B, and along y their A.
  static constexpr dim3 cluster = dim3(spec.config.spread.down, spec.config.spread.across, spec.config.spread.deep);
  /// The size of a Storage.
  static constexpr int shared_bytes = sizeof(Storage);
  /// How much of that the portable path needs, which then runs with fewer stages.
  static constexpr int least_shared_bytes = Slots::least_bytes;
  /// The registers that each thread must start with. launch() checks it.
  static constexpr int least_registers = Team::least_registers;
  /// The registers that each consumer thread has left for values of the kernel's own.
  static constexpr int spare_registers = spec.spare_registers;

  /// What the kernel takes A as. With Tma, prepare() fills it, and it is a `const __grid_constant__` parameter.
  using SourceA = typename OfA::template Source<TileA, Loading<detail::MulticastAlong::y, detail::Trim::rows>>;
  /// What the kernel takes B as, likewise.
  using SourceB =
      typename OfB::template Source<TileB,
                                    Loading<detail::MulticastAlong::x, crops ? detail::Trim::crop : detail::Trim::cols,
                                            spec.has_launch_width() ? spec.min_n : 0>>;
  /// What the kernel takes a matrix of D's size as, which Loader::load_input() brings in for its epilogue.
  /// @tparam V A view or a batch of __half or __nv_bfloat16.
  template <class V>
  using InputSource = std::conditional_t<Team::uses_tma, TmaSource<InputTile<V>>, detail::ReadOnly<V>>;
  /// One consumer warpgroup's rows of a tile of the product: a Product. With a MinWidth, its extent ends where the tile
  /// does.
  using Result = std::conditional_t<spec.has_width(), detail::NarrowedProduct<Whole>, Whole>;

  // Cuts `extent` off where the tile at `origin` ends, if its width was taken at launch.
  static TILEGEMM_DEVICE Coord within_width(Coord extent, [[maybe_unused]] const SourceB& b,
                                            [[maybe_unused]] Coord origin) {
    if constexpr (spec.has_launch_width()) extent.col = detail::smaller(extent.col, origin.col + b.width.cols);
    return extent;
  }

  /// The producer's side, which split() hands out. It must load what the consumers multiply, in the same order.
  class Loader {
   public:
    /// Loads the steps of one tile. All threads that were given the Loader call it.
    /// @param a, b The operands.
    /// @param origin The tile's first element in D.
    /// @param steps The part of K.
    /// @param before Called with no arguments once all is ready for the first load.
    template <class Before = detail::DoNothing>
    TILEGEMM_DEVICE void load(const SourceA& a, const SourceB& b, Position origin, Steps steps = {},
                              const Before& before = {}, detail::Crop crop = {}, detail::arch::Site = {}) const {
      detail::arch::inline_late([&]() TILEGEMM_INLINE {
        const Loop loop(pipe_.ring_, a, b, origin, steps, crop);
        before();
        loop.load_all();
      });
    }

    /// Loads a tile of an epilogue's input behind the steps, so that it has arrived when the product is done. All
    /// threads that were given the Loader call it.
    /// @param input An InputSource.
    /// @param origin The tile's first element in D.
    template <class Source>
    TILEGEMM_DEVICE void load_input(const Source& input, Position origin, detail::arch::Site = {}) const {
      pipe_.ring_.meet_cluster();
      if constexpr (can_stage<Source>) {
        TILEGEMM_NO_UNROLL
        for (int row = 0; row < tile_m; row += Whole::rows)
          pipe_.ring_.template load_as<InputTile<Source>>(tile_at(input, origin + Coord{row, 0}));
        pipe_.ring_.publish_all();
      }
    }

   private:
    friend Pipeline;
    TILEGEMM_DEVICE explicit Loader(Pipeline& pipe) : pipe_(pipe) {}
    Pipeline& pipe_;
  };

  /// The consumers' side, which split() hands out. All consumer threads make the same calls on it.
  class Multiplier {
   public:
    /// The calling warpgroup's number among the consumers.
    TILEGEMM_DEVICE int warpgroup() const { return pipe_.crew_.warpgroup(); }

    /// The first of each tile's rows that belong to the calling warpgroup.
    TILEGEMM_DEVICE int first_row() const { return Team::takes_turns ? 0 : warpgroup() * Whole::rows; }

    /// With PingPong, both warpgroups call this for every tile that is loaded. If it is the caller's turn, it waits
    /// until the other has started its last product, and then multiply() or skip() must follow once.
    /// @param a, steps What the tile is loaded with.
    /// @return Whether the tile is this warpgroup's, which without PingPong it always is.
    [[nodiscard]] TILEGEMM_DEVICE bool take_turn(const SourceA& a, Steps steps = {}, detail::arch::Site = {}) const {
      if constexpr (Team::takes_turns) pipe_.ring_.meet_cluster();
      return pipe_.turns_.take(pipe_.ring_, Loop::count_of(a, steps));
    }

    // Whether the next tile's first step has arrived. It is for any tile but the first.
    TILEGEMM_DEVICE bool is_loaded() const { return pipe_.ring_.is_next_filled(); }

    /// Returns this warpgroup's rows of one tile of a * b.
    /// @param a, b The operands.
    /// @param origin The tile's first element in D, which must not be negative. Along packed weights, or where 128
    ///   lines share a scale, it must be a multiple of the tile's size.
    /// @param steps The part of K.
    /// @param meanwhile Called with no arguments once under each step's product.
    template <class Meanwhile = detail::DoNothing>
    TILEGEMM_DEVICE Result multiply(const SourceA& a, const SourceB& b, Position origin, Steps steps = {},
                                    const Meanwhile& meanwhile = {}, detail::Crop crop = {},
                                    detail::arch::Site = {}) const {
      return detail::arch::inline_late([&]() TILEGEMM_INLINE {
        const Coord extent = within_width({detail::size_of(a).row, detail::size_of(b).col}, b, origin);
        const Loop loop(pipe_.ring_, a, b, origin, steps, crop);
        return result(loop.template multiply<!Team::has_producer>(fresh, pipe_.turns_, meanwhile),
                      origin + Coord{first_row(), 0}, extent);
      });
    }

    /// Returns sum + the same tile of a * b, in one accumulation.
    /// @param sum What multiply() or multiply_add() returned.
    /// @param a, b The operands of the further product.
    /// @param steps The part of their K.
    TILEGEMM_DEVICE Result multiply_add(Result sum, const SourceA& a, const SourceB& b, Steps steps = {},
                                        detail::arch::Site = {}) const {
      static_assert(!Team::takes_turns,
                    "tilegemm: a turn of tg::PingPong is one product; join two with tg::side_by_side");
      return detail::arch::inline_late([&]() TILEGEMM_INLINE {
        const Loop loop(pipe_.ring_, a, b, sum.origin + Coord{-first_row(), 0}, steps);
        auto start = detail::reshaped<Sums>(std::move(sum.values));
        return result(loop.template multiply<!Team::has_producer>(std::move(start), pipe_.turns_, detail::DoNothing{}),
                      sum.origin, sum.extent);
      });
    }

    /// Takes the place of multiply() in a warpgroup whose rows of the tile are not wanted. It needs a Producer.
    /// @param a, b, steps What the other warpgroups give to multiply().
    TILEGEMM_DEVICE void skip(const SourceA& a, const SourceB& b, Steps steps = {}, detail::arch::Site = {}) const {
      static_assert(Team::has_producer,
                    "tilegemm: without a Producer every warpgroup has its part to load, so none can skip()");
      Loop(pipe_.ring_, a, b, {}, steps).skip(pipe_.turns_);
    }

    /// Waits for what load_input() loaded, and returns this warpgroup's rows of it as a StagedInput.
    /// @param input What was given to load_input().
    template <class Source>
    TILEGEMM_DEVICE auto acquire_input([[maybe_unused]] const Source& input, detail::arch::Site = {}) const {
      pipe_.ring_.meet_cluster();
      const auto pass = [&](int first, int end) TILEGEMM_INLINE {
        TILEGEMM_UNROLL
        for (int other = 0; other < warpgroups; ++other)
          if (other >= first && other < end) static_cast<void>(pipe_.ring_.acquire());
      };
      pass(0, warpgroup());
      auto own = pipe_.ring_.acquire();
      // In a ring that this GPU has cut short, the last parts cannot be loaded until this one is released.
      int end = warpgroups;
      TILEGEMM_IF (!detail::arch::hopper()) end = detail::smaller(end, warpgroup() + pipe_.ring_.depth());
      pass(warpgroup() + 1, end);
      return StagedInput<Slots, InputTile<Source>>(std::move(own), pipe_.ring_, warpgroups - end);
    }

    /// With SplitK, adds the products of the cluster's blocks along z, all of which must call it. It takes the stages'
    /// memory, so nothing may be loaded afterwards.
    /// @param product This block's part of the sum, which becomes the whole sum where this returns true.
    /// @return Whether the calling warp's rows of the sum have ended up in this block.
    [[nodiscard]] TILEGEMM_DEVICE bool add_up(Result& product, detail::arch::Site = {}) const {
      static_assert(Team::splits_k, "tilegemm: add_up() needs a Config with tg::SplitK");
      return detail::SplitSum::run(pipe_.ring_, product, spec.has_width() ? detail::columns_inside(product) : tile_n);
    }

   private:
    friend Pipeline;
    using Sums = Accumulator<spec.m / spec.tile_warpgroups, spec.n, Sum>;

    TILEGEMM_DEVICE explicit Multiplier(Pipeline& pipe) : pipe_(pipe) {}
    static TILEGEMM_DEVICE Result result(Sums sums, Position origin, Coord extent) {
      return Result{Whole{detail::reshaped<decltype(Whole::values)>(std::move(sums)), origin, extent}};
    }
    Pipeline& pipe_;
  };

  /// Sets the pipeline up on the block's dynamic shared memory.
  TILEGEMM_DEVICE explicit Pipeline(detail::arch::Site = {}) : Pipeline(dynamic_shared<Storage>()) {}

  /// Sets it up on shared memory that the caller places.
  /// @param storage Nothing else may use it while the pipeline lives.
  TILEGEMM_DEVICE explicit Pipeline(Storage& storage, detail::arch::Site = {}) : ring_(storage, crew_) {}

  /// The same, but quicker to start and to end.
  /// @param storage Nothing else may use it until the kernel ends.
  /// @param promise That the kernel has no other use for the cluster's barrier either.
  TILEGEMM_DEVICE Pipeline(Storage& storage, WholeKernel promise, detail::arch::Site = {})
      : ring_(storage, crew_, promise) {}

  /// Sets it up as a Guest. Only the seat's threads call this.
  /// @param storage Nothing else may use it while the pipeline lives.
  /// @param seat Its warpgroups and its named barrier.
  TILEGEMM_DEVICE Pipeline(Storage& storage, Seat seat, detail::arch::Site = {}) : crew_(seat), ring_(storage, crew_) {}

  /// Returns this warpgroup's rows of one tile of a * b, in a pipeline with no Producer.
  /// @param a, b, origin, steps As for Multiplier::multiply().
  TILEGEMM_DEVICE Result multiply(const SourceA& a, const SourceB& b, Position origin, Steps steps = {},
                                  detail::arch::Site = {}) {
    return self().multiply(a, b, origin, steps);
  }
  /// Returns sum + the same tile of a * b, in a pipeline with no Producer.
  /// @param sum, a, b, steps As for Multiplier::multiply_add().
  TILEGEMM_DEVICE Result multiply_add(Result sum, const SourceA& a, const SourceB& b, Steps steps = {},
                                      detail::arch::Site = {}) {
    return self().multiply_add(std::move(sum), a, b, steps);
  }

  /// Gives the producer and the consumers each their job. All threads call it, once and at the end of the kernel.
  /// @param produce Called with a Loader in the producer's loading warps, if there is a Producer.
  /// @param consume Called with a Multiplier in the consumers.
  template <class Produce, class Consume>
  TILEGEMM_DEVICE void split(Produce&& produce, Consume&& consume, detail::arch::Site = {}) {
    crew_.split([&]() TILEGEMM_INLINE { produce(Loader(*this)); },
                [&]() TILEGEMM_INLINE { consume(Multiplier(*this)); });
  }

 private:
  using Loop = detail::Mainloop<Slots, SourceA, SourceB, detail::MmaFor<Full, A, B>, spec.budget.overlaps, crops>;

  TILEGEMM_DEVICE Multiplier self() {
    static_assert(!Team::has_producer, "tilegemm: a pipeline with a Producer multiplies inside split()");
    return Multiplier(*this);
  }

  Team crew_;
  Slots ring_;
  detail::Turns<Slots, Team::takes_turns> turns_;
};

/// Only explains that A or B is not an operand. It then acts as a harmless pipeline, so that no other errors follow.
template <class C, class A, class B>
  requires(!detail::OperandKind<A> || !detail::OperandKind<B>)
class Pipeline<C, A, B> : public Pipeline<C, RowMajor<const __half>, ColMajor<const __half>> {
  static_assert(detail::never<A>,
                "tilegemm: a Pipeline's A and B are the types of matrices, such as tg::RowMajor<const __half>");
};

}  // namespace tilegemm
