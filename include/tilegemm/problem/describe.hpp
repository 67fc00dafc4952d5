// Turns a call's typed arguments into a GemmProblem.
#pragma once

#include <tilegemm/format/integer.hpp>
#include <tilegemm/operand/transformed.hpp>
#include <tilegemm/problem/describe_steps.hpp>
#include <tilegemm/problem/gemm_types.hpp>
#include <tilegemm/problem/mdspan.hpp>
#include <tilegemm/problem/types_rule.hpp>

namespace tilegemm::detail {

template <class M>
concept Operand = Describable<M> || Mdspan<M>;

template <class A>
concept LeftOperand = Operand<A> || grouping_of<A> != GemmKind::single;

template <class D>
concept Output = Operand<D> || is_outputs<D> || EndsEpilogue<D>;

// A problem with no output yet.
inline GemmProblem describe_product(const OperandDesc& a, const OperandDesc& b) {
  GemmProblem problem{a, b, describe(AnyView(row_major<__half>(nullptr, a.rows, b.cols)))};
  problem.arguments.reserve(8);
  list_buffers(problem.arguments, a, {"A", "A's index", "the second A", "A's scale matrix"});
  list_buffers(problem.arguments, b, {"B", "B's index", "the second B", "B's scale matrix"});
  return problem;
}

inline void add_output(GemmProblem& problem, const OperandDesc& output, bool is_only) {
  if (problem.outputs++ == 0) problem.d = output;
  else problem.further_outputs.push_back(output);
  list_buffers(problem.arguments, output,
               is_only ? BufferNames{"D", "D's index"} : BufferNames{"an output", "an output's index"}, Use::output);
}

inline GemmProblem describe_plain(const AnyView& a, const AnyView& b, const AnyView& d) {
  GemmProblem problem = describe_product(describe(a), describe(b));
  add_output(problem, describe(d), true);
  return problem;
}

// The address of `of<T>` stands for T. Another shared library may have another type of the same name, so each library
// has its own. They are not const, since a linker may merge equal constants.
struct [[gnu::visibility("hidden")]] TypeMarkers {
  template <class T>
  static inline char of = 0;
};

// The integer formats differ in the size of their blocks, so they need no marker. Their plans can therefore pass from
// one shared library to another.
template <class Format>
static const void* format_marker() {
  return is_integer_format<Format> ? nullptr : &TypeMarkers::of<Format>;
}

template <class A>
const auto& ungrouped(const A& a) {
  if constexpr (grouping_of<A> == GemmKind::single) return a;
  else return a.operand;
}

// Quantized weights decode to 16 bits, so an FP8 A beside them is widened to their type, which is exact.
template <class B, class A>
auto as_multiplied(const A& a) {
  if constexpr (Float8<typename A::Element> && Transformable<A> && facts_of<B>().is_packed()) {
    using Widened = Transformed<ReadOnly<A>, Identity, typename A::Element, typename B::Element>;
    return Widened{a, typename Widened::Slot(Identity{})};
  } else {
    return a;
  }
}

template <class A>
void add_function_of_a([[maybe_unused]] GemmProblem& problem, [[maybe_unused]] const A& a) {
  if constexpr (facts_of<A>().has_function) {
    auto steps = a.slot.steps;
    steps.for_each_part(AddEpiloguePart{problem, problem.a.rows, problem.a.cols, false});
    problem.function_of_a = &TypeMarkers::of<decltype(steps)>;
  }
}

// Returns use(GemmProblem&&, GemmTypes). The problem refers to steps that live until that returns.
template <class A, class B, class D, class Step, class Use>
Status with_problem(const A& a, const B& b, const D& d, const Step& epilogue, const Use& use) {
  return with_views(ungrouped(a), b, d, [&]<class Right>(auto given, Right right, auto result) {
    auto left = as_multiplied<Right>(given);
    auto end = bind_epilogue(epilogue, result);
    using Left = decltype(left);
    using End = decltype(end);
    constexpr bool is_grouped = grouping_of<A> != GemmKind::single;
    constexpr bool is_batch =
        End::outputs > 0 ? End::has_batch : facts_of<Left>().is_batch || facts_of<Right>().is_batch;
    constexpr bool is_varied = facts_of<Left>().listing == Listing::views;
    constexpr GemmKind kind = is_grouped  ? grouping_of<A>
                              : is_varied ? GemmKind::varied
                              : is_batch  ? GemmKind::batch
                                          : GemmKind::single;
    if constexpr (TypesRule<kind, Left, Right, End>::value) {
      GemmProblem problem = describe_product(describe(left), describe(right));
      detail::for_each_of(end.views, [&](auto view) { add_output(problem, describe(view), End::outputs == 1); });
      problem.kind = kind;
      const OperandDesc& counted = End::has_batch ? problem.d : problem.b.facts.is_batch ? problem.b : problem.a;
      problem.count = counted.values.count;
      if constexpr (is_grouped) {
        problem.groups = a.list;
        problem.arguments.push_back({kind == GemmKind::masked_rows ? "the list of counts" : "the list of ends",
                                     a.list.entries.memory(problem.count)});
      }
      if constexpr (!End::is_identity) problem.epilogue = {&end.steps, &TypeMarkers::of<typename End::Steps>};
      problem.segment = End::facts.segment;
      if constexpr (facts_of<Right>().is_packed())
        problem.weight_format = format_marker<typename FormatOf<Right>::type>();
      add_function_of_a(problem, left);
      end.steps.for_each_part(AddEpiloguePart{problem, problem.a.rows, problem.b.cols});
      return use(std::move(problem), gemm_types<Left, Right, End, kind>());
    } else {
      return Status{};
    }
  });
}

}  // namespace tilegemm::detail
