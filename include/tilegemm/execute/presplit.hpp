// Runs a product of floats whose operands are first surveyed, and split into scratch memory.
#pragma once

#include <tilegemm/catalogue/float_kernels.hpp>
#include <tilegemm/execute/route.hpp>
#include <tilegemm/kernel/split_kernel.hpp>

namespace tilegemm::detail {

// What the survey leaves, before the planes.
struct SplitRecord {
  SplitVerdict verdict;
  BothExponents findings[Survey::most_blocks];
};
static_assert(sizeof(SplitRecord) <= split_record_bytes);

inline Split::Job split_job(const AnyView& from, bool is_k_major, const Buffer& planes) {
  const auto length = static_cast<int>(from.line_length());
  return {{static_cast<const float*>(from.data), from.ld, static_cast<int>(from.lines()), length,
           has_aligned_lines(Buffer(from)), is_k_major},
          FastDivisor(ceil_div(length, 8)),
          static_cast<uint4*>(const_cast<void*>(planes.view.data)),
          planes.view.ld / 8,
          planes.stride / 8};
}

// Fills `scratch`, and makes the planes the call's operands. survey() and split() take a grid and their kernel's
// arguments.
template <class StartSurvey, class StartSplit>
Status split_operands(Call& call, void* scratch, const StartSurvey& survey, const StartSplit& split) {
  auto* const record = static_cast<SplitRecord*>(scratch);
  char* const first = static_cast<char*>(scratch) + split_record_bytes;
  const Buffer of_a = planes_for(call.a, first), of_b = planes_for(call.b, first + bytes_of(of_a));
  const Split::Job a = split_job(call.a.values.view, call.a.facts.order == Order::row_major, of_a),
                   b = split_job(call.b.values.view, call.b.facts.order == Order::col_major, of_b);
  const int resident = call.resident(1, 1) * (call.is_capped() ? 1 : Survey::blocks_per_sm);
  const unsigned surveyors =
      smaller(Survey::strips(a.from) + Survey::strips(b.from), smaller(resident, Survey::most_blocks));
  TILEGEMM_TRY(survey(surveyors, a.from, b.from, &record->findings[0]));
  const unsigned splitters = smaller(larger(a.chunks(), b.chunks()) / Split::threads + 1, resident);
  TILEGEMM_TRY(split(splitters, a, b, &record->findings[0], surveyors, &record->verdict));

  call.a.values = of_a, call.b.values = of_b;
  call.a.side.view.data = call.b.side.view.data = &record->verdict;
  // The kernel just before is still writing the planes.
  call.options.constant_a = call.options.constant_b = false;
  return {};
}

// TypeAt makes the two kernels depend on C, so that only the files that use them compile them.
template <class C>
static Status survey_and_split(Call& call, Choice /*choice*/, void* scratch) {
  return split_operands(
      call, scratch,
      [&](unsigned blocks, auto... in) {
        return launch<Survey>(survey_kernel<TypeAt<0, Survey, C>>, blocks, call.options, in...);
      },
      [&](unsigned blocks, auto... in) {
        return launch<Split>(split_kernel<TypeAt<0, Split, C>>, blocks, call.options, in...);
      });
}

// The call's operands are the planes.
template <class C, class Types, Path Only>
static Status launch_presplit(const Call& call, Choice choice, void* scratch) {
  using OfHalves = GemmFor<C, PlaneTypes<Types, __half>>;
  using OfBfloat16s = GemmFor<C, PlaneTypes<Types, __nv_bfloat16>>;
  using Kernel = PresplitGemm<OfHalves, OfBfloat16s>;
  static_assert(OfHalves::spec.piece_cols == OfBfloat16s::spec.piece_cols);
  typename Kernel::Arguments in{first_arguments<typename OfHalves::Arguments>(call, choice, scratch),
                                first_arguments<typename OfBfloat16s::Arguments>(call, choice, scratch)};
  TILEGEMM_TRY(bind_arguments(in.halves, call, choice, scratch));
  TILEGEMM_TRY(bind_arguments(in.bfloat16s, call, choice, scratch));
  return launch_bound<1, float>(gemm_kernel<Kernel, Only>, &needs_of<Kernel>, in, in.halves, call, choice);
}

template <SplitsFirst C, class Types, Path Only = Path::none>
static constexpr Candidate candidate() {
  return {kernel_facts<C, Types>(Only != Path::none), launch_presplit<typename C::Inner, Types, Only>,
          survey_and_split<C>};
}

}  // namespace tilegemm::detail
