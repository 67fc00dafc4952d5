// A Config made into a crew, a ring and a mainloop, for use inside any kernel.
#pragma once

#include <tilegemm/kernel/budget.hpp>
#include <tilegemm/pipeline/mainloop.hpp>
#include <tilegemm/tile/product.hpp>

namespace tilegemm {

// The block's dynamic shared memory, as a `Storage`.
template <class Storage>
TILEGEMM_DEVICE Storage& dynamic_shared() {
  return *static_cast<Storage*>(detail::arch::dynamic_shared());
}

// Multiplies tiles of views of types A and B. Unless the Config says otherwise, the multiplying threads load for
// themselves with cp.async. All `threads` construct it, make the same calls and destroy it together.
template <class C, class A, class B>
class Pipeline {
  static_assert(InputElement<typename A::Element> && std::is_same_v<typename A::Element, typename B::Element>,
                "tilegemm: A and B must both be __half or both be __nv_bfloat16");

  using Geometry = detail::Geometry<detail::Checked<C>>;
  using Team = Crew<detail::WithDefaults<detail::Checked<C>, Warpgroups<Geometry::warpgroups>>>;
  using TileA = SharedTile<typename A::Element, Geometry::m, Geometry::k, A::order>;
  using TileB = SharedTile<typename B::Element, Geometry::k, Geometry::n, B::order>;
  using Slots = Ring<Team, Geometry::stages, TileA, TileB>;

 public:
  using ClusterShape = typename Geometry::ClusterShape;
  using Storage = typename Slots::Storage;

  static constexpr int tile_m = Geometry::m, tile_n = Geometry::n, tile_k = Geometry::k;
  static constexpr int stages = Geometry::stages;
  static constexpr int warpgroups = Geometry::warpgroups;
  static constexpr int threads = Team::threads;
  static constexpr int cluster_size = ClusterShape::size;
  static constexpr int shared_bytes = sizeof(Storage);
  static constexpr int least_shared_bytes = Slots::least_bytes;
  // What each multiplying thread has left for values of the kernel's own.
  static constexpr int spare_registers = Geometry::accumulators_that_fit - Geometry::accumulators;

  // What the kernel multiplies from: the views themselves, or with tg::Tma what tg::prepare makes of them.
  // The block of rank r in a cluster takes the tile r % M down and r / M across.
  using SourceA =
      std::conditional_t<Team::uses_tma, TmaSource<TileA, ClusterShape::n, ClusterShape::m>, detail::ReadOnly<A>>;
  using SourceB = std::conditional_t<Team::uses_tma, TmaSource<TileB, ClusterShape::m, 1>, detail::ReadOnly<B>>;
  using Result = Product<tile_m / warpgroups, tile_n>;

  // The producer's side. It must load exactly what the consumers multiply, in the same order.
  class Loader {
   public:
    TILEGEMM_DEVICE void load(const SourceA& a, const SourceB& b, Coord origin, Steps steps = {},
                              detail::arch::Site = {}) const {
      Loop(pipe_.ring_, a, b, origin, steps).load_all();
    }

   private:
    friend Pipeline;
    TILEGEMM_DEVICE explicit Loader(Pipeline& pipe) : pipe_(pipe) {}
    Pipeline& pipe_;
  };

  // The side that multiplies.
  class Multiplier {
   public:
    TILEGEMM_DEVICE int warpgroup() const { return pipe_.crew_.warpgroup(); }

    // This warpgroup's part of the tile of a * b at `origin`. meanwhile() runs once under each step's product.
    template <class Meanwhile = detail::DoNothing>
    TILEGEMM_DEVICE Result multiply(const SourceA& a, const SourceB& b, Coord origin, Steps steps = {},
                                    const Meanwhile& meanwhile = {}, detail::arch::Site = {}) const {
      const Coord extent{static_cast<int>(detail::view_of(a).rows), static_cast<int>(detail::view_of(b).cols)};
      const Loop loop(pipe_.ring_, a, b, origin, steps);
      return {loop.template multiply<!Team::has_producer>(fresh, meanwhile), origin + Coord{first_row(), 0}, extent};
    }

    // sum + the same tile of a * b, in one accumulation.
    TILEGEMM_DEVICE Result multiply_add(Result sum, const SourceA& a, const SourceB& b, Steps steps = {},
                                        detail::arch::Site = {}) const {
      const Loop loop(pipe_.ring_, a, b, sum.origin + Coord{-first_row(), 0}, steps);
      return {loop.template multiply<!Team::has_producer>(std::move(sum.values), detail::DoNothing{}), sum.origin,
              sum.extent};
    }

   private:
    friend Pipeline;
    TILEGEMM_DEVICE explicit Multiplier(Pipeline& pipe) : pipe_(pipe) {}
    TILEGEMM_DEVICE int first_row() const { return warpgroup() * (tile_m / warpgroups); }
    Pipeline& pipe_;
  };

  // On the block's dynamic shared memory.
  TILEGEMM_DEVICE explicit Pipeline(detail::arch::Site = {}) : Pipeline(dynamic_shared<Storage>()) {}

  // On shared memory that the caller places.
  TILEGEMM_DEVICE explicit Pipeline(Storage& storage, detail::arch::Site = {}) : ring_(storage, crew_) {}

  // As a Guest.
  TILEGEMM_DEVICE Pipeline(Storage& storage, Seat seat, detail::arch::Site = {}) : crew_(seat), ring_(storage, crew_) {}

  // The simple form, for a pipeline with no producer: see Multiplier.
  TILEGEMM_DEVICE Result multiply(const SourceA& a, const SourceB& b, Coord origin, Steps steps = {},
                                  detail::arch::Site = {}) {
    return self().multiply(a, b, origin, steps);
  }
  TILEGEMM_DEVICE Result multiply_add(Result sum, const SourceA& a, const SourceB& b, Steps steps = {},
                                      detail::arch::Site = {}) {
    return self().multiply_add(std::move(sum), a, b, steps);
  }

  // The general form: produce(Loader) runs in the producer, if there is one, and consume(Multiplier) in the rest.
  template <class Produce, class Consume>
  TILEGEMM_DEVICE void split(Produce&& produce, Consume&& consume, detail::arch::Site = {}) {
    crew_.split([&] { produce(Loader(*this)); }, [&] { consume(Multiplier(*this)); });
  }

 private:
  using Loop = detail::Mainloop<Slots, SourceA, SourceB>;

  TILEGEMM_DEVICE Multiplier self() {
    static_assert(!Team::has_producer, "tilegemm: a pipeline with a Producer multiplies inside split()");
    return Multiplier(*this);
  }

  Team crew_;
  Slots ring_;
};

}  // namespace tilegemm
