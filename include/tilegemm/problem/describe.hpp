// Turns a call's typed arguments into a GemmProblem.
#pragma once

#include <tilegemm/format/integer.hpp>
#include <tilegemm/problem/gemm_types.hpp>
#include <tilegemm/problem/mdspan.hpp>
#include <tilegemm/problem/types_rule.hpp>

namespace tilegemm::detail {

template <class M>
concept Operand = Describable<M> || Mdspan<M>;

template <class A>
concept LeftOperand = Operand<A> || grouping_of<A> != GemmKind::single;

template <class D>
inline constexpr bool is_outputs = false;

template <class... Views>
inline constexpr bool is_outputs<Outputs<Views...>> = true;

template <class D>
concept Output = Operand<D> || is_outputs<D>;

// What messages call the buffers of one operand.
struct BufferNames {
  const char *values, *index, *second = nullptr, *side = nullptr;
};

inline void list_buffers(std::vector<Argument>& list, const OperandDesc& operand, BufferNames names,
                         Use use = Use::input) {
  const OperandFacts& facts = operand.facts;
  list.push_back({names.values, operand.values, use, operand.rows, operand.cols, facts});
  if (facts.layers > 1 || facts.continues_k)
    list.push_back({names.second, operand.second, use, operand.second_rows, operand.second_cols, facts});
  if (facts.has_side()) list.push_back({names.side, operand.side});
  if (facts.has_side() && facts.layers > 1) list.push_back({"the up weights' scale matrix", operand.second_side});
  if (facts.has_index) list.push_back({names.index, operand.index.memory(operand.index_length)});
}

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

// Visits the parts of an epilogue whose D is m x n.
struct AddEpiloguePart {
  GemmProblem& problem;
  std::int64_t m, n;

  void operator()(const Scalar& scalar) const {
    if (scalar.is_on_device)
      problem.arguments.push_back(
          {"the epilogue's scalar", row_major(scalar.pointer, 1, scalar.is_per_matrix ? problem.count : 1)});
  }
  template <class T, Order StorageOrder>
  void operator()(const Vector<T, StorageOrder>& vector) const {
    const bool per_col = StorageOrder == Order::row_major;
    Buffer buffer;
    if constexpr (!is_wide_index<T>)
      buffer = batched(row_major(vector.data, 1, per_col ? n : m), problem.count, vector.stride);
    else buffer = {IndexPointer(vector.data).memory(per_col ? n : m), problem.count, packed_stride(2, vector.stride)};
    problem.arguments.push_back({per_col ? "the epilogue's per-column input" : "the epilogue's per-row input", buffer});
  }
  template <class Matrix>
    requires(is_view<Matrix> || is_batch<Matrix>)
  void operator()(const Matrix& matrix) const {
    problem.arguments.push_back({"the epilogue's matrix", matrix, Use::elementwise_input});
  }
  template <Per Each, class State, class... Rest>
  void operator()(const Reduce<Each, State, Rest...>& reduction) const {
    // Groups of rows share D's rows.
    const std::int64_t sets = Each == Per::row && cuts_rows(problem.kind) ? smaller(problem.count, 1) : problem.count;
    const Buffer results = row_major(reduction.results, sets, Each == Per::row ? m : Each == Per::col ? n : 1);
    problem.arguments.push_back({"the reduction's result", results, Use::result});
    problem.reductions.push_back({Each, sizeof(State), results});
  }
};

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

// Returns use(GemmProblem&&, GemmTypes). The problem refers to `epilogue`.
template <class A, class B, class D, class Step, class Use>
Status with_problem(const A& a, const B& b, const D& d, Step& epilogue, const Use& use) {
  return with_views(ungrouped(a), b, d, [&]<class Left, class Right>(Left left, Right right, auto result) {
    const auto end = bind_epilogue(epilogue, result);
    using End = std::remove_const_t<decltype(end)>;
    constexpr bool is_grouped = grouping_of<A> != GemmKind::single;
    constexpr bool is_batch =
        End::outputs > 0 ? End::has_batch : facts_of<Left>().is_batch || facts_of<Right>().is_batch;
    constexpr GemmKind kind = !is_grouped && is_batch ? GemmKind::batch : grouping_of<A>;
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
      if constexpr (!End::is_identity) problem.epilogue = {&epilogue, &TypeMarkers::of<Step>};
      if constexpr (facts_of<Right>().is_packed())
        problem.weight_format = format_marker<typename FormatOf<Right>::type>();
      epilogue.for_each_part(AddEpiloguePart{problem, problem.a.rows, problem.b.cols});
      return use(std::move(problem), gemm_types<Left, Right, End, kind>());
    } else {
      return Status{};
    }
  });
}

}  // namespace tilegemm::detail
