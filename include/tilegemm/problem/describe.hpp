// Turns a call's typed arguments into a GemmProblem.
#pragma once

#include <tilegemm/catalogue/gemm_types.hpp>
#include <tilegemm/catalogue/operands.hpp>
#include <tilegemm/catalogue/types_rule.hpp>
#include <tilegemm/problem/describe_steps.hpp>
#include <tilegemm/problem/mdspan.hpp>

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

inline void list_chunk_arrays(GemmProblem& problem) {
  const Chunks& chunks = problem.groups.chunks;
  const auto list = [&](const char* name, unsigned* words) {
    if (words != nullptr)
      problem.arguments.push_back(
          {name, row_major(reinterpret_cast<int*>(words), 1, problem.chunk_count()), Use::side_output});
  };
  list("ready", chunks.ready), list("completed", chunks.completed), list("tile_counts", chunks.tile_counts);
}

// The problem has its outputs, and any groups.
inline void set_kind(GemmProblem& problem, GemmKind kind) {
  problem.kind = kind;
  problem.count = (problem.d.facts.is_batch   ? problem.d
                   : problem.b.facts.is_batch ? problem.b
                                              : problem.a)
                      .values.count;
  if (cuts_rows(kind) || kind == GemmKind::depth_groups)
    problem.arguments.push_back({kind == GemmKind::masked_rows ? "the list of counts" : "the list of ends",
                                 problem.groups.entries.memory(problem.count)});
  if (kind == GemmKind::chunked) list_chunk_arrays(problem);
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
template <class Format, class A>
static const void* format_marker() {
  // A widened FP8 A does not tell f16 weights from bf16 ones, so that case needs the marker.
  return is_integer_format<Format> && !facts_of<A>().has_function ? nullptr : &TypeMarkers::of<Format>;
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
  return with_views(ungrouped(a), b, d, [&]<class GivenB>(auto given_a, GivenB given_b, auto result) {
    auto right = as_multiplied_by<decltype(given_a)>(given_b);
    using Right = decltype(right);
    auto left = as_multiplied<Right>(given_a);
    auto end = bind_epilogue(epilogue, result);
    using Left = decltype(left);
    using End = decltype(end);
    constexpr GemmKind kind = gemm_kind_of<A, Left, Right, End>();
    if constexpr (TypesRule<kind, Left, Right, End>::value) {
      GemmProblem problem = describe_product(describe(left), describe(right));
      detail::for_each_of(end.views, [&](auto view) { add_output(problem, describe(view), End::outputs == 1); });
      if constexpr (grouping_of<A> != GemmKind::single) problem.groups = a.list;
      set_kind(problem, kind);
      if constexpr (!End::is_identity) problem.epilogue = {&end.steps, &TypeMarkers::of<typename End::Steps>};
      problem.segment = End::facts.segment;
      if constexpr (facts_of<Right>().is_packed())
        problem.weight_format = format_marker<typename FormatOf<Right>::type, Left>();
      add_function_of_a(problem, left);
      end.steps.for_each_part(AddEpiloguePart{problem, problem.a.rows, problem.b.cols});
      return use(std::move(problem), gemm_types<Left, Right, End, kind>());
    } else {
      return Status{};
    }
  });
}

}  // namespace tilegemm::detail
