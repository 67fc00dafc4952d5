// The two factors of one product, together with the registers and stages that must outlive it.
#pragma once

#include <tilegemm/core/std.hpp>
#include <tilegemm/tile/byte_operand.hpp>
#include <tilegemm/tile/stage.hpp>

namespace tilegemm {
namespace detail {

// An operand in shared memory, of which the warpgroup uses `Rows` rows. `Hold` is the Stage that it owns, or Nothing if
// it only borrows the stage.
template <class SharedTile, int Rows, class Hold>
struct SharedOperand {
  using Tile = SharedTile;
  using Element = typename Tile::Element;
  static constexpr int rows = Rows, cols = Tile::cols;

  SharedPlace place;
  Hold hold;
};

// A B of which only the first `width` columns are multiplied: a multiple of 8, and at least `MinCols`.
template <class Whole, int MinCols>
struct Narrowed : Whole {
  int width;
};

template <class Operand>
struct HoldOf {
  using type = Nothing;
};

template <class Tile, int Rows, class Hold>
struct HoldOf<SharedOperand<Tile, Rows, Hold>> {
  using type = Hold;
};

template <class Whole, int MinCols>
struct HoldOf<Narrowed<Whole, MinCols>> : HoldOf<Whole> {};

template <class Operand, Order Wanted>
inline constexpr bool is_stored = requires { requires Operand::Tile::order == Wanted; };

// Whether the integer forms of wgmma accept this N.
TILEGEMM_HOST_DEVICE constexpr bool is_integer_width(int cols) { return cols <= 24 || cols % 16 == 0; }

// Takes ownership of an rvalue stage. An lvalue stage is only borrowed, so nothing is kept of it.
template <class StageReference>
TILEGEMM_DEVICE auto hold(StageReference&& stage) {
  if constexpr (std::is_lvalue_reference_v<StageReference>) return Nothing{};
  else return std::forward<StageReference>(stage);
}

template <int Index, class From>
TILEGEMM_DEVICE auto a_operand(From&& from) {
  using Source = std::remove_cvref_t<From>;
  if constexpr (is_register_tile<Source>) {
    static_assert(!std::is_lvalue_reference_v<From>,
                  "tilegemm: the tensor core reads a register A until its group retires; hand it over with std::move");
    Source tile(std::move(const_cast<Source&>(from)));
    if constexpr (sizeof(typename Source::Element) == 1) arrange_as_operand(tile);
    return tile;
  } else {
    using Tile = typename Source::template Tile<Index>;
    using Operand =
        SharedOperand<Tile, Tile::rows / Source::Ring::warpgroups, decltype(hold(std::forward<From>(from)))>;
    return Operand{StageAccess::rows_place<Index>(from), hold(std::forward<From>(from))};
  }
}

template <int Index, class From>
TILEGEMM_DEVICE auto b_operand(From&& from) {
  using Source = std::remove_cvref_t<From>;
  constexpr int index = Index < 0 ? Source::tile_count + Index : Index;
  using Tile = typename Source::template Tile<index>;
  using Operand = SharedOperand<Tile, Tile::rows, decltype(hold(std::forward<From>(from)))>;
  return Operand{StageAccess::place<index>(from), hold(std::forward<From>(from))};
}

struct TensorCore;

}  // namespace detail

/// The two factors of one product, with the register tile and stages that it owns. operands() makes one, and issue() or
/// Pending::chain() consumes it.
/// @tparam A, B How each factor is stored, as operands() deduces it.
template <class A, class B>
class [[nodiscard]] Operands {
  static_assert(A::cols == B::rows, "tilegemm: A must have as many columns as B has rows");
  using Element = typename B::Element;
  static constexpr bool is_typed = detail::ElementsRule<typename A::Element, Element>::value;
  static_assert(A::rows % 64 == 0 && B::rows % detail::instruction_depth<Element> == 0 && B::cols <= 256,
                "tilegemm: a product has 64n rows per warpgroup, a depth of 32n bytes, and at most 256 columns");
  static_assert(!is_typed || detail::Float16<Element> ||
                    ((detail::is_register_tile<A> || detail::is_stored<A, Order::row_major>) &&
                     detail::is_stored<B, Order::col_major>),
                "tilegemm: except in 16-bit types, a shared tile must be row-major as A and column-major as B");
  static_assert(!detail::Int8<Element> || detail::is_integer_width(B::cols),
                "tilegemm: a product of integers has 8, 24 or 16n columns");

 public:
  /// The accumulator that this product adds to.
  using Result = Accumulator<A::rows, B::cols, detail::SumOf<Element>>;
  using HoldA = typename detail::HoldOf<A>::type;
  using HoldB = typename detail::HoldOf<B>::type;
  static constexpr bool a_in_registers = detail::is_register_tile<A>;

  /// For operands() to call.
  /// @param a, b The factors.
  TILEGEMM_DEVICE Operands(A a, B b) : a_(std::move(a)), b_(std::move(b)) {}

 private:
  friend detail::TensorCore;
  A a_;
  B b_;
};

/// Pairs two factors for issue() or Pending::chain(). Every thread of the warpgroup calls it. A stage passed with
/// std::move is released when the product's group retires. One passed by name is borrowed: keep it until then.
/// @tparam AIndex Which tile of `a` to use if it is a stage; the first by default. Each warpgroup takes its share of
///   that tile's rows.
/// @tparam BIndex Which tile of `b` to use. A negative index counts from the end, so the default is the last.
/// @param a A stage, or a register tile of 16-bit or 8-bit elements passed with std::move.
/// @param b A stage.
template <int AIndex = 0, int BIndex = -1, class A, class B>
TILEGEMM_DEVICE auto operands(A&& a, B&& b, detail::arch::Site = {}) {
  auto first = detail::a_operand<AIndex>(std::forward<A>(a));
  auto second = detail::b_operand<BIndex>(std::forward<B>(b));
  return Operands<decltype(first), decltype(second)>(std::move(first), std::move(second));
}

/// Pairs two tiles of one stage for issue() or Pending::chain(). Every thread of the warpgroup calls it.
/// @tparam AIndex Which tile is A; the first by default. Each warpgroup takes its share of the rows.
/// @tparam BIndex Which tile is B; the last by default.
/// @param stage The result of Ring::acquire(). It is released when the product's group retires.
template <int AIndex = 0, int BIndex = -1, class Ring>
TILEGEMM_DEVICE auto operands(Stage<Ring> stage, detail::arch::Site = {}) {
  return operands<AIndex, BIndex>(stage, std::move(stage));
}

}  // namespace tilegemm
