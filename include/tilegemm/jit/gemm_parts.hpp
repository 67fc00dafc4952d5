// What the run-time compiler compiles for a call: the same rules, lists of tiles and kernels as for gemm(), and their
// manifests.
#pragma once

#include <tilegemm/catalogue/listed.hpp>
#include <tilegemm/catalogue/operands.hpp>
#include <tilegemm/catalogue/types_rule.hpp>
#include <tilegemm/device.hpp>
#include <tilegemm/jit/element.hpp>
#include <tilegemm/jit/prelude.hpp>
#include <tilegemm/jit/slots.hpp>
#include <tilegemm/jit/twins.hpp>
#include <tilegemm/kernel/merge_kernel.hpp>
#include <tilegemm/kernel/repack_kernel.hpp>
#include <tilegemm/kernel/split_kernel.hpp>

namespace tilegemm::detail {

// An empty kernel, for the query of how many clusters fit.
template <int>
static __global__ void idle_kernel() {}

// Places the members of a struct one after another, as the compiler does.
struct Placer {
  int end = 0;

  template <class T>
  constexpr int skip() {
    const int offset = round_up(end, alignof(T));
    end = offset + sizeof(T);
    return offset;
  }

  template <class Twins, class T>
  constexpr Member add(BoxShape box = {}) {
    static_assert(sizeof(TwinOf<T>) == sizeof(T) && alignof(TwinOf<T>) == alignof(T));
    static_assert(Twins::template index_of<TwinOf<T>> < Twins::size,
                  "tilegemm: this kind of operand cannot be compiled at run time");
    return {skip<T>(), sizeof(T), Twins::template index_of<TwinOf<T>>, box};
  }
};

template <class End>
struct OutputsOf;

template <class Step, bool Transposed, class... Views>
struct OutputsOf<BoundEpilogue<Step, Transposed, Views...>> {
  static constexpr void describe(CallManifest& manifest) {
    [[maybe_unused]] OperandFacts* next = manifest.outputs;
    ((*next++ = facts_of<Views>()), ...);
  }

  static constexpr void place(EpilogueLayout& layout, [[maybe_unused]] Placer placer) {
    [[maybe_unused]] Member* next = layout.outputs;
    ((*next++ = placer.add<OutputTwins, Views>()), ...);
  }
};

template <class End>
constexpr EpilogueLayout epilogue_layout() {
  EpilogueLayout layout{sizeof(End), !End::is_identity};
  OutputsOf<End>::place(layout, Placer{sizeof(typename End::Steps)});
  return layout;
}

template <class C, class Types>
constexpr GemmLayout gemm_layout() {
  using Kernel = GemmFor<C, KernelTypes<C, Types>>;
  using In = typename Kernel::Arguments;
  // Floats that are split first have two of them.
  static_assert(2 * sizeof(In) <= most_argument_bytes);
  GemmLayout layout{sizeof(In), epilogue_layout<typename Kernel::End>()};
  Placer placer;
  placer.skip<typename Kernel::End>();
  layout.scheduler = placer.add<SchedulerTwins, decltype(In::scheduler)>();
  layout.a = placer.add<SourceTwins, decltype(In::a)>(box_shape_of<decltype(In::a)>());
  layout.b = placer.add<SourceTwins, decltype(In::b)>(box_shape_of<decltype(In::b)>());
  layout.d = placer.add<TargetTwins, decltype(In::d)>(box_shape_of<decltype(In::d)>());
  if constexpr (!std::is_same_v<decltype(In::input), NoStaging>) {
    using Source = decltype(decltype(In::input)::source);
    Placer inside = placer;
    layout.input = inside.add<SourceTwins, Source>(box_shape_of<Source>());
    layout.input_is_on = inside.end;
  }
  placer.skip<decltype(In::input)>();
  layout.constant_a = placer.end;
  return layout;
}

template <class End, GemmKind Kind>
constexpr PointwiseLayout pointwise_layout() {
  using Shape = Pointwise<End>;
  return {Shape::threads, Shape::shared_bytes, Shape::tile_cols,
          Placer{}.add<SchedulerTwins, PointwiseScheduler<Kind>>(), epilogue_layout<End>()};
}

// A GEMM kernel, and the one that adds up its parts.
template <class C, class Types>
struct GemmParts {
  using Kernel = GemmFor<C, KernelTypes<C, Types>>;
  using End = typename Kernel::End;
  using Sum = typename Kernel::Sum;
  using TileScheduler = decltype(Kernel::Arguments::scheduler);
  static constexpr int layers = Kernel::Result::layers;
};

// All that one Config launches.
template <class C, class Types>
struct RouteParts {
  using Gemm = GemmParts<C, Types>;
  using Kernel = typename Gemm::Kernel;
  using Widening =
      BoundEpilogue<Identity, false, ScratchMatrix<typename Types::A::Element, Types::kind == GemmKind::batch>>;

  static constexpr RouteManifest manifest() {
    RouteManifest all{Kernel::threads, Kernel::shared_bytes, gemm_layout<C, Types>()};
    if constexpr (passes_for<C, Types>().before) all.before = pointwise_layout<Widening, Types::kind>();
    if constexpr (passes_for<C, Types>().after) all.after = pointwise_layout<typename Types::End, Types::kind>();
    return all;
  }
};

template <SplitsFirst C, class Types>
struct RouteParts<C, Types> {
  using Halves = PlaneTypes<Types, __half>;
  using Bfloat16s = PlaneTypes<Types, __nv_bfloat16>;
  using Gemm = GemmParts<typename C::Inner, Halves>;
  using Kernel = PresplitGemm<typename Gemm::Kernel, GemmFor<typename C::Inner, Bfloat16s>>;

  static constexpr RouteManifest manifest() {
    return {Kernel::threads, Kernel::shared_bytes, gemm_layout<typename C::Inner, Halves>(),
            gemm_layout<typename C::Inner, Bfloat16s>()};
  }
};

template <class A>
using Ungrouped = std::remove_cvref_t<decltype(ungrouped(std::declval<const A&>()))>;

// The types of a call. The host writes its Recipe, whose a(), b() and d() return values of the types that gemm() would
// be given. It also has what StepsInSlots takes, `has_steps`, `is_fast`, `path` and `state_bytes`.
template <class Recipe>
struct RecipeTypes {
  using GivenA = decltype(Recipe::a());
  using Right = decltype(as_multiplied_by<Ungrouped<GivenA>>(Recipe::b()));
  using Left = decltype(as_multiplied<Right>(ungrouped(Recipe::a())));
  using Steps = std::conditional_t<Recipe::has_steps, StepsInSlots<Recipe>, Identity>;
  static_assert(!EndsEpilogue<decltype(Recipe::d())>, "tilegemm: a D with scales cannot be compiled at run time");
  using End = decltype(bind_epilogue(std::declval<Steps>(), Recipe::d()));
  static_assert(End::outputs <= most_outputs, "tilegemm: a call that is compiled at run time has at most four outputs");
  static constexpr GemmKind kind = gemm_kind_of<GivenA, Left, Right, End>();
  static constexpr bool is_valid = TypesRule<kind, Left, Right, End>::value;
};

template <class Recipe, class Given = RecipeTypes<Recipe>>
  requires(Given::is_valid)
struct CompiledRecipe {
  using Types = decltype(gemm_types<typename Given::Left, typename Given::Right, typename Given::End, Given::kind>());
  using OfA = TraitsOf<typename Types::A>;
  using Sums = PointwiseSource<float, Types::b.layers>;
  using Listed = decltype(kernels_for<Types, Recipe::is_fast, Recipe::path>());

  template <int Index, class... Configs>
  static RouteParts<Accumulating<TypeAt<Index, Configs...>, Recipe::is_fast>, Types> route_in(
      Configurations<Configs...>);
  template <int Index>
  using Route = decltype(route_in<Index>(Listed{}));

  template <class... Configs>
  static constexpr CallManifest manifest(Configurations<Configs...> /*list*/) {
    CallManifest all{.a = facts_of<typename Given::Left>(),
                     .b = facts_of<typename Given::Right>(),
                     .kind = Given::kind,
                     .a_type = type_of<typename Given::Left::Element>,
                     .segment = Given::End::facts.segment,
                     .kernel_count = sizeof...(Configs),
                     .kernels = {kernel_facts<Accumulating<Configs, Recipe::is_fast>, Types>(true)...}};
    OutputsOf<typename Given::End>::describe(all);
    Recipe::measure_states(all.state_bytes);
    return all;
  }
};

}  // namespace tilegemm::detail
