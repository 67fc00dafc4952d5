// From a call's typed arguments to a checked Call, and to the catalogue for its types.
#pragma once

#include <cstddef>

#include <tilegemm/host/catalogue.hpp>
#include <tilegemm/host/mdspan.hpp>

namespace tilegemm::detail {

template <class M>
concept Operand = Matrix<M> || is_pair<M>;

template <class D>
inline constexpr bool is_outputs = false;

template <class... Views>
inline constexpr bool is_outputs<Outputs<Views...>> = true;

template <class D>
concept Output = Matrix<D> || is_outputs<D>;

template <class A, class B, class End>
struct TypesRule;

template <class A, class B, class Steps, class... D>
struct TypesRule<A, B, Ending<Steps, false, D...>> {
  static constexpr bool inputs =
      InputElement<typename A::Element> && std::is_same_v<typename A::Element, typename B::Element>;
  static constexpr bool outputs = (OutputElement<std::remove_pointer_t<decltype(D::data)>> && ...);
  static constexpr bool pairs = (!is_pair<A> && (!is_pair<B> || std::is_same_v<B, Gated<B>>)) ||
                                (std::is_same_v<A, SideBySide<A>> && std::is_same_v<B, Stacked<B>>);
  static_assert(inputs, "tilegemm: A and B must both be __half or both be __nv_bfloat16");
  static_assert(outputs, "tilegemm: D must be __half, __nv_bfloat16 or float, and not const");
  static_assert(pairs,
                "tilegemm: tg::gated takes the place of B; tg::side_by_side for A and tg::stacked for B go together");
};

template <class A, class B, class End, class Rule = TypesRule<A, B, End>>
inline constexpr bool types_are_valid = (Rule::inputs && Rule::outputs && Rule::pairs);

template <class M>
using Input = std::conditional_t<is_pair<M>, M, ReadOnly<M>>;

using CatalogueFor = Catalogue (*)(Path);

// A column-major D is the transposed problem, not another kernel. Gated weights stay where their tiles need them.
template <class C, class A, class B, class End>
static CatalogueFor catalogue_for() {
  if constexpr (End::First::order == Order::col_major && !is_gated<B>)
    return catalogue<C, Transposed<Input<B>>, Transposed<Input<A>>, typename End::Turned>;
  else return catalogue<C, Input<A>, Input<B>, End>;
}

inline Call oriented_call(const AnyView& a, const AnyView& b, const AnyView& d, const Options& options,
                          const Extras& extras) {
  if (d.order == Order::row_major || extras.gated) return {a, b, d, options, extras.a2, extras.b2, &extras};
  Call call{b.transposed(),         a.transposed(),         d.transposed(), options,
            extras.b2.transposed(), extras.a2.transposed(), &extras};
  std::swap(call.options.constant_a, call.options.constant_b);
  return call;
}

// Checks the arguments and asks the device. An empty D needs no GPU, and leaves the path at none.
template <int Instance = 0>
static Status make_call(Call& call, const AnyView& a, const AnyView& b, const AnyView& d, const Options& options,
                        const Extras& extras) {
  TILEGEMM_TRY(check_product(a, b, d, extras));
  if (options.max_sms < 0) return refuse(Code::invalid_shape, "max_sms is ", options.max_sms, "; 0 means all of them");
  call = oriented_call(a, b, d, options, extras);
  if (d.empty() && extras.results.empty()) return {};
  TILEGEMM_TRY(current_device(call.device));
  TILEGEMM_TRY(check_extras_reachable(extras, options.stream));
  if (d.empty()) return {};
  const Argument matrices[]{{"A", a},
                            {"B", b},
                            {"D", extras.has_d ? d : AnyView{}},
                            {"the second A", extras.a2},
                            {"the second B", extras.b2}};
  for (const Argument& argument : matrices)
    if (!argument.view.empty()) TILEGEMM_TRY(check_reachable(argument.name, argument.view.data, options.stream));
  TILEGEMM_TRY(loaded_path(call.path, call.device));
  TILEGEMM_TRY(accept_path(call.path, call.device, options.on_portable));
  return residency_of(call.residency, call.path, call.device);
}

// Returns use(a, b, d, extras, the Ending's type), with the types erased.
template <class A, class B, class D, class Steps, class Use>
Status with_arguments(const A& a, const B& b, const D& d, Steps& epilogue, const Use& use) {
  return with_views(a, b, d, [&]<class Left, class Right>(Left left, Right right, auto result) {
    const auto end = ending(epilogue, result);
    using End = std::remove_const_t<decltype(end)>;
    if constexpr (types_are_valid<Left, Right, End>) {
      const AnyView first_a = first_of(left), first_b = first_of(right);
      Extras extras;
      extras.gated = is_gated<Right>;
      extras.joined = is_joined<Right>;
      extras.has_d = End::outputs > 0;
      extras.epilogue = &epilogue;
      if constexpr (is_pair<Left>) extras.a2 = left.second;
      if constexpr (is_pair<Right>) extras.b2 = right.second;
      epilogue.for_each_part(ListArguments{extras, first_a.rows, first_b.cols});
      if constexpr (End::outputs > 1)
        for_each_of(end.views, [&](auto view) { extras.outputs.push_back({"an output", view, true}); });
      AnyView first_d = row_major<__half>(nullptr, first_a.rows, first_b.cols);
      if constexpr (End::outputs > 0) first_d = get<0>(end.views);
      return use(first_a, first_b, first_d, extras, std::type_identity<TypesRule<Left, Right, End>>{});
    } else {
      return Status{};
    }
  });
}

template <class C, class A, class B, class End>
static CatalogueFor catalogue_for(std::type_identity<TypesRule<A, B, End>>) {
  return catalogue_for<C, A, B, End>();
}

// Without the epilogue's. Arguments that gemm() refuses need none.
inline std::size_t workspace_bound(const AnyView& a, const AnyView& b, const AnyView& d,
                                   const Extras& extras = no_extras, int own_parts = 0, bool swapped = false) {
  if (!check_product(a, b, d, extras).ok() || d.empty()) return 0;
  const Call call = oriented_call(a, b, d, {}, extras);
  return repack_bytes(call) + (own_parts > 0 ? partial_bytes(call, swapped, own_parts) : most_partial_bytes(call));
}

}  // namespace tilegemm::detail
