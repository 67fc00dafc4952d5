// The operands of a product that has floats in it. They are loaded from their usual sources, but which tile they fill
// and how it is multiplied depends on the pair, so a kernel takes each as one of these roles.
#pragma once

#include <tilegemm/copy/splitting_loader.hpp>
#include <tilegemm/mma/split_products.hpp>
#include <tilegemm/operand/view.hpp>

namespace tilegemm::detail {

template <class A, class B>
concept HasFloats = std::is_same_v<typename A::Element, float> || std::is_same_v<typename B::Element, float>;

template <class X>
concept Splittable = (Float16<typename X::Element> || std::is_same_v<typename X::Element, float>) &&
                     !TraitsOf<X>::facts.is_packed() && !TraitsOf<X>::facts.has_function;

template <class A, class B>
concept SplitPair = HasFloats<A, B> && Splittable<A> && Splittable<B>;

template <class A, class B>
using OperandElementsRule =
    std::conditional_t<SplitPair<A, B>, std::true_type, ElementsRule<typename A::Element, typename B::Element>>;

// Its tile holds the elements as they are.
template <class A, int PlanesB>
struct SplitInRegisters {};

template <class A, int PlanesB>
struct OperandTraits<SplitInRegisters<A, PlanesB>> : TraitsOf<A> {
  using Mma = SplitProducts<RegisterPlanes<typename A::Element>, PlanesB>;
};

// Its tile holds the planes, so threads load it.
template <class B>
struct SplitOnLoad {};

template <class B>
struct OperandTraits<SplitOnLoad<B>> : TraitsOf<B> {
  static constexpr int planes = planes_of<typename B::Element>;
  static constexpr OperandFacts facts = TraitsOf<B>::facts.with(&OperandFacts::element_bytes, 2)
                                            .with(&OperandFacts::planes, planes)
                                            .with(&OperandFacts::uses_threads, true);

  template <int Rows, int Cols>
  using Tile = PlaneTiles<__nv_bfloat16, Rows, Cols, B::order, planes>;
  template <class Tile, class Loading>
  using Source = ReadOnly<B>;
};

template <class A, class B>
using RoleOfA = std::conditional_t<SplitPair<A, B>, SplitInRegisters<A, planes_of<typename B::Element>>, A>;

template <class A, class B>
using RoleOfB = std::conditional_t<SplitPair<A, B> && (planes_of<typename B::Element> > 1), SplitOnLoad<B>, B>;

}  // namespace tilegemm::detail
