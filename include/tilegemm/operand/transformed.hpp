// An A with a function, as an operand. Its tile is loaded like any other, and the steps run on it in registers.
#pragma once

#include <tilegemm/matrix/transformed.hpp>
#include <tilegemm/mma/register_a.hpp>
#include <tilegemm/operand/view.hpp>
#include <tilegemm/tile/product.hpp>

namespace tilegemm {
namespace detail {

template <class Piece>
TILEGEMM_DEVICE void require_one_value() {
  static_assert(Piece::layers == 1, "tilegemm: the steps of tg::transformed end with one value for each element");
}

// RegisterA's Transform. The library's own steps run on half of a step, under the product of the half before. With a
// user's function a step is one part, so that nothing of this warpgroup's is in flight while that runs, whatever it
// calls. The other warpgroup has the tensor core meanwhile.
template <class Steps>
struct RunSteps {
  static constexpr int depth = 0, parts = are_built_in<Steps> ? 2 : 1;
  // A thread holds the inputs of 16 elements at once, at 4 bytes a register. The cap keeps the widest tiles legal.
  static constexpr int registers = smaller(larger(4 * Steps::bytes_per_element, 32), 40);
  static constexpr bool has_factor = false;

  const Steps& steps;
  Position origin;
  Coord size;

  template <class Ring>
  TILEGEMM_DEVICE auto load(const Stage<Ring>& stage, int part, int depth_left) const {
    using From = typename Ring::template Tile<a_tile>;
    using Tile = RegisterTile<typename From::Element, SumsOf<Ring>::rows, From::cols / parts_of<RunSteps, Ring>>;
    Tile tile = load_a_tile<From, Tile>(StageAccess::rows_place<a_tile>(stage).address, part * Tile::cols);
    // TMA refills the stage, so the last read of it needs a proxy fence.
    if ((part + 1) * Tile::cols == From::cols) arch::fence_proxy_async();
    depth_left -= part * Tile::cols;
    using T = typename Tile::Element;
    constexpr int width = widest_part(Tile::cols, 32), across = Tile::cols / width;
    auto& words = Registers::of(tile);
    const Position first{origin.row + StageAccess::warpgroup(stage) * Tile::rows, size.col - depth_left, origin.matrix};
    TILEGEMM_UNROLL
    for (int index = 0; index < Tile::rows / slab_rows * across; ++index) {
      std::uint32_t* const pairs = &words[index / across][index % across * width / 4];
      Product<slab_rows, width> piece{{}, first + Coord{index / across * slab_rows, index % across * width}, size};
      TILEGEMM_UNROLL
      for (int i = 0; i < width / 2; ++i) piece.values.set(i, widen_half<T>(pairs[i / 2], i % 2));
      const auto result = steps.template run<false>(std::move(piece));
      require_one_value<decltype(result)>();
      TILEGEMM_UNROLL
      for (int i = 0; i < width / 2; i += 2)
        pairs[i / 2] = pack_pair<T>(result.values.get(i), result.values.get(i + 1));
    }
    // A pure function may have made the padding infinite, and that times B's zeros is NaN.
    if (depth_left < Tile::cols) {
      TILEGEMM_UNROLL
      for (int i = 0; i < Tile::size; ++i)
        if (Tile::coord(i).col >= depth_left) tile.set(i, from_float<T>(0));
    }
    return tile;
  }

  template <class Ring>
  static TILEGEMM_DEVICE void clear_from(const Stage<Ring>& /*stage*/, int /*end*/) {}
};

template <bool IsInPlace>
struct TransformedRule : std::bool_constant<IsInPlace> {
  static_assert(IsInPlace, "tilegemm: tg::transformed takes the place of A");
};

template <class Source, class Operand>
inline constexpr bool can_hold_transformed = false;
template <class Source, class Values, class Steps>
inline constexpr bool can_hold_transformed<Transformed<Source, Steps>, Transformed<Values, Steps>> =
    OperandTraits<Source>::template can_hold<Values>;

template <class V, class Steps, class StoredElement, class T>
struct OperandTraits<Transformed<V, Steps, StoredElement, T>>
    : OperandDefaults<Transformed<V, Steps, StoredElement, T>> {
  using X = Transformed<V, Steps, StoredElement, T>;
  using Inner = OperandTraits<V>;
  using Values = V;
  using Function = Steps;
  using Stored = StoredElement;
  static constexpr OperandFacts facts = Inner::facts.with(&OperandFacts::has_function, true)
                                            .with(&OperandFacts::element_bytes, sizeof(T))
                                            .with(&OperandFacts::transposes_freely, false)
                                            .with(&OperandFacts::can_cut_k, false);
  static constexpr int tma_operands = Inner::tma_operands;

  template <class Tile, class Loading>
  using Source = Transformed<typename Inner::template Source<Tile, Loading>, Steps>;
  using Mma = RegisterA<RunSteps<Steps>>;

  template <class A, class B>
  using CallRule = TransformedRule<!TraitsOf<B>::facts.has_function>;
  template <class A, class B>
  using PipelineRule = CallRule<A, B>;
  template <class Operand>
  static constexpr bool can_hold = can_hold_transformed<X, Operand>;

  static TILEGEMM_HOST_DEVICE constexpr Coord size(const X& a) { return size_of(a.values); }
  static TILEGEMM_DEVICE const V& values(const X& a) { return a.values; }
  template <class StepMma>
  static TILEGEMM_DEVICE StepMma make_mma(const X& a, Position origin) {
    return {{a.slot.steps, origin, size(a)}};
  }
  template <class Whole>
  static TILEGEMM_HOST_DEVICE auto& tma_operand(Whole& a, int which) {
    return Inner::tma_operand(a.values, which);
  }

  static TILEGEMM_HOST_DEVICE OperandDesc describe(const X& a) {
    OperandDesc desc = Inner::describe(a.values);
    desc.facts = facts_of<X>();
    desc.function = &a.slot.steps;
    return desc;
  }

  static TILEGEMM_HOST_DEVICE void bind(X& a, const OperandDesc& desc) {
    Inner::bind(a.values, desc);
    new (&a.slot.steps) Steps(*static_cast<const Steps*>(desc.function));
  }
};

// A view, a batch, or rows that an index picks.
template <class A>
concept Transformable =
    TraitsOf<A>::is_output && !TraitsOf<A>::facts.is_listed() && !TraitsOf<A>::facts.picks(Axis::col);

template <class Steps>
concept ElementwiseSteps = Steps::is_epilogue && !Steps::reduces && !requires { requires Steps::segment > 0; };

}  // namespace detail

/// Makes an A whose elements pass through steps before they are multiplied, and are then rounded to A's type again.
/// Host and device code may call it.
/// @param a A view, a batch or the rows that an index picks, of __half or __nv_bfloat16.
/// @param steps Elementwise steps of an epilogue, whose coordinates and inputs are those of the M x K matrix.
///   A function among them may be called many times for one element.
template <class A, class Steps>
TILEGEMM_HOST_DEVICE auto transformed(const A& a, [[maybe_unused]] const Steps& steps) {
  constexpr bool is_matrix = requires { requires detail::Transformable<A> && detail::Float16<typename A::Element>; };
  static_assert(is_matrix,
                "tilegemm: tg::transformed takes a 16-bit view, a batch or the rows that an index picks; "
                "tg::group_rows goes around it");
  static_assert(detail::ElementwiseSteps<Steps>,
                "tilegemm: the steps of tg::transformed see one element at a time, as tg::map does");
  if constexpr (is_matrix && detail::ElementwiseSteps<Steps>) {
    using Result = detail::Transformed<detail::ReadOnly<A>, Steps>;
    return Result{a, typename Result::Slot(steps)};
  } else {
    return a;
  }
}

}  // namespace tilegemm
