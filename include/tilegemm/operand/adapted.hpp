// Quantized weights and their adapter, as an operand. A stage has no room for the adapter's tile, and it takes only a
// step or two, so the consumers load it straight into registers.
#pragma once

#include <tilegemm/copy/load.hpp>
#include <tilegemm/matrix/adapted.hpp>
#include <tilegemm/operand/quantized.hpp>

namespace tilegemm::detail {

// RegisterA's Transform for the adapter's steps.
template <class V>
struct LoadAdapter {
  static constexpr int depth = 0, parts = 2, registers = 0;
  static constexpr bool has_factor = false;

  V view;
  int first_row;

  template <class Ring>
  TILEGEMM_DEVICE auto load(const Stage<Ring>& stage, int half, int depth_left) const {
    constexpr int rows = SumsOf<Ring>::rows, cols = Ring::template Tile<b_tile>::rows / parts;
    const Coord origin{first_row + StageAccess::warpgroup(stage) * rows, size_of(view).col - depth_left + half * cols};
    return load_from<rows, cols, false>(view, {arch::unhoisted(origin.row), origin.col});
  }

  template <class Ring>
  static TILEGEMM_DEVICE void clear_from(const Stage<Ring>& /*stage*/, int /*end*/) {}
};

// Takes the weights' steps first, so that a factor of theirs does not multiply the adapter's product.
template <class WeightsMma, class Adapter>
struct ThenAdapter {
  static constexpr MmaFacts facts{.depth = WeightsMma::facts.depth, .transforms_a = true, .only_forwards = true};

  const Adapter& adapter;
  Position origin;

  static TILEGEMM_HOST_DEVICE constexpr MmaBudget budget(MmaShape shape) { return WeightsMma::budget(shape); }

  template <bool Overlaps, class Ring, class Start, class Meanwhile>
  TILEGEMM_DEVICE auto run(Ring& ring, Start start, StepRange steps, const Meanwhile& meanwhile) const {
    constexpr int depth = facts.depth;
    // This is negative if the steps begin inside the adapter.
    const int to_seam = ((steps.depth_left + depth - 1) & -depth) / depth;
    StepRange first = steps, second = steps;
    first.count = larger(smaller(to_seam, steps.count), 0);
    second.count = steps.count - first.count;
    second.depth_left = size_of(adapter).col + smaller(to_seam, 0) * depth;
    auto sums = WeightsMma{}.template run<Overlaps>(ring, std::move(start), first, meanwhile);
    const auto view = matrix_of(adapter, origin.matrix);
    const RegisterA<LoadAdapter<std::remove_const_t<decltype(view)>>> rest{{view, origin.row}};
    return rest.template run<Overlaps>(ring, std::move(sums), second,
                                       [&](int step) TILEGEMM_INLINE { meanwhile(first.count + step); });
  }
};

template <class Part, class Weights, class Adapter>
inline constexpr bool are_pairs_in_place<Pair<Pairing::joined, Axis::col, Part>, Adapted<Weights, Adapter>> = true;

template <class Weights, class Adapter>
struct OperandTraits<Adapted<Weights, Adapter>> : OperandDefaults<Adapted<Weights, Adapter>> {
  using X = Adapted<Weights, Adapter>;
  using Inner = OperandTraits<Weights>;
  static constexpr OperandFacts facts = Inner::facts.with(&OperandFacts::continues_k, true);

  template <int Rows, int Cols>
  using Tile = typename Inner::template Tile<Rows, Cols>;
  template <class Tile, class Loading>
  using Source = Adapted<typename Inner::template Source<Tile, Loading>, Adapter>;
  using Mma = ThenAdapter<typename Inner::Mma, Adapter>;

  template <class A, class B>
  using CallRule = std::conjunction<PairCallRule<are_pairs_in_place<A, B>>, typename Inner::template CallRule<A, B>>;
  template <class A, class B>
  using PipelineRule =
      std::conjunction<PairPipelineRule<TraitsOf<A>::facts.continues_k == TraitsOf<B>::facts.continues_k>,
                       typename Inner::template PipelineRule<A, B>>;
  template <class Operand>
  static constexpr bool can_hold = requires(const Operand& other) {
    requires std::is_same_v<decltype(other.adapter), Adapter> && Inner::template can_hold<decltype(other.weights)>;
  };

  static TILEGEMM_HOST_DEVICE constexpr Coord size(const X& a) { return size_of(a.weights); }
  template <int Depth>
  static TILEGEMM_DEVICE int steps(const X& a) {
    return ceil_div(size(a).col, Depth) + ceil_div(size_of(a.adapter).col, Depth);
  }
  template <class StepMma>
  static TILEGEMM_DEVICE StepMma make_mma(const X& a, Position origin) {
    return {a.adapter, origin};
  }
  template <Axis Side, int Extent>
  static TILEGEMM_DEVICE void audit(int origin) {
    Inner::template audit<Side, Extent>(origin);
  }

  static TILEGEMM_HOST_DEVICE OperandDesc describe(const X& a) {
    OperandDesc desc = Inner::describe(a.weights);
    const OperandDesc second = detail::describe(a.adapter);
    desc.facts = facts_of<X>();
    desc.second = second.values, desc.second_rows = second.rows, desc.second_cols = second.cols;
    return desc;
  }

  static TILEGEMM_HOST_DEVICE void bind(X& a, OperandDesc desc) {
    Inner::bind(a.weights, desc);
    desc.values = desc.second;
    OperandTraits<Adapter>::bind(a.adapter, desc);
  }
};

// Every stage expects the same bytes, so the adapter's steps load the weights' first step again, and ignore it. Weights
// with no K have none, and are asked for rows past their end, which load nothing.
template <class Source>
TILEGEMM_DEVICE Position within_weights(const Source& weights, Position origin) {
  const Coord size = size_of(weights);
  return {size.col > 0 ? origin.row : size.row, origin.col < size.col ? origin.col : 0, origin.matrix};
}

template <class Source, class Adapter>
inline constexpr bool is_tma<Adapted<Source, Adapter>> = is_tma<Source>;

template <class Source, class Adapter>
class TmaIssuer<Adapted<Source, Adapter>> : public TmaIssuer<Source> {
 public:
  TILEGEMM_DEVICE TmaIssuer(const Adapted<Source, Adapter>& a, Position origin)
      : TmaIssuer<Source>(a.weights, within_weights(a.weights, origin)), weights_(a.weights) {}

  TILEGEMM_DEVICE void load(std::uint32_t to, std::uint32_t barrier, Position origin) const {
    TmaIssuer<Source>::load(to, barrier, within_weights(weights_, origin));
  }

 private:
  const Source& weights_;
};

template <class Tile, int Threads, class Source, class Adapter>
TILEGEMM_DEVICE void load_tile(Destination<Tile, Threads> to, const Adapted<Source, Adapter>& a, Position origin) {
  load_tile(to, a.weights, within_weights(a.weights, origin));
}

}  // namespace tilegemm::detail
