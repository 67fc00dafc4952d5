// Floats that an earlier kernel has split, as an operand. Its planes are a batch in scratch memory, so TMA loads them.
#pragma once

#include <tilegemm/mma/split_products.hpp>
#include <tilegemm/operand/view.hpp>

namespace tilegemm::detail {

// How the floats were split, which is known only on the device.
struct SplitVerdict {
  int planes;    // Two of f16, or three of bf16.
  float factor;  // It undoes the scales of both operands.
};

// `Planes` is a batch of 16-bit matrices, or what TMA loads one from.
template <class Planes>
struct Presplit {
  using Element = typename Planes::Element;
  static constexpr Order order = Planes::order;

  Planes planes;
  const SplitVerdict* verdict;
};

template <Float16 T>
struct PresplitProducts : SplitProducts<SharedPlanes<T>, planes_in<T>> {
  using Unscaled = SplitProducts<SharedPlanes<T>, planes_in<T>>;

  float factor;

  template <bool Overlaps, class Ring, class Meanwhile>
  TILEGEMM_DEVICE auto run(Ring& ring, Fresh start, StepRange steps, const Meanwhile& meanwhile) const {
    auto sums = Unscaled::template run<Overlaps>(ring, start, steps, meanwhile);
    TILEGEMM_UNROLL
    for (int i = 0; i < sums.size; ++i) sums.set(i, arch::mul_rn(sums.get(i), factor));
    return sums;
  }
};

template <class Planes>
struct OperandTraits<Presplit<Planes>> : OperandDefaults<Presplit<Planes>> {
  using X = Presplit<Planes>;
  using Inner = OperandTraits<Planes>;
  using T = typename X::Element;
  static constexpr OperandFacts facts{.order = X::order, .planes = planes_in<T>};
  static constexpr int tma_operands = Inner::tma_operands;

  template <int Rows, int Cols>
  using Tile = PlaneTiles<T, Rows, Cols, X::order, planes_in<T>>;
  template <class Tile, class Loading>
  using Source = Presplit<typename Inner::template Source<typename Tile::Plane, Loading>>;
  using Mma = PresplitProducts<T>;

  static TILEGEMM_HOST_DEVICE constexpr Coord size(const X& split) { return size_of(split.planes); }

  template <class StepMma>
  static TILEGEMM_DEVICE StepMma make_mma(const X& a, Position /*origin*/) {
    return {{}, arch::load_global(&a.verdict->factor)};
  }

  template <class Split>
  static TILEGEMM_HOST_DEVICE auto& tma_operand(Split& split, int /*which*/) {
    return split.planes;
  }

  static TILEGEMM_HOST_DEVICE void bind(X& split, const OperandDesc& desc) {
    Inner::bind(split.planes, desc);
    split.verdict = static_cast<const SplitVerdict*>(desc.side.view.data);
  }
};

template <class Planes>
inline constexpr bool is_tma<Presplit<Planes>> = is_tma<Planes>;

template <class Planes>
  requires is_tma<Planes>
class TmaIssuer<Presplit<Planes>> {
  static constexpr int count = planes_in<typename Planes::Element>;

 public:
  TILEGEMM_DEVICE TmaIssuer(const Presplit<Planes>& split, Position origin) : each_(split.planes, origin) {}

  TILEGEMM_DEVICE int bytes() const { return count * each_.bytes(); }

  TILEGEMM_DEVICE void load(std::uint32_t to, std::uint32_t barrier, Position origin) const {
    TILEGEMM_UNROLL
    for (int plane = 0; plane < count; ++plane)
      each_.load(to + plane * Planes::Tile::footprint, barrier, {origin.row, origin.col, plane});
  }

 private:
  TmaIssuer<Planes> each_;
};

template <class Tile, int Threads, class Planes>
TILEGEMM_DEVICE void load_tile(Destination<Tile, Threads> to, const Presplit<Planes>& split, Position origin) {
  using Plane = typename Tile::Plane;
  TILEGEMM_NO_UNROLL
  for (int plane = 0; plane < Tile::planes; ++plane)
    load_tile(Destination<Plane, Threads>{to.address + plane * Plane::footprint, to.thread}, split.planes,
              Position{origin.row, origin.col, plane});
}

}  // namespace tilegemm::detail
