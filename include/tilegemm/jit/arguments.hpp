// Fills the bytes of a kernel's arguments, through their twins.
#pragma once

#include <tilegemm/jit/describe.hpp>
#include <tilegemm/jit/slots.hpp>
#include <tilegemm/jit/twins.hpp>

namespace tilegemm::detail {

struct ArgumentBytes {
  alignas(128) char bytes[most_argument_bytes];
};

// Returns use(twin), where `twin` is a new object at `place` whose type is the one that `member` names.
template <class... Twins, class Use>
Status with_twin(TypeList<Twins...> /*list*/, const Member& member, const Use& use) {
  constexpr int sizes[]{sizeof(Twins)...};
  static constexpr Status (*uses[])(const Use&){[](const Use& given) { return given(std::type_identity<Twins>{}); }...};
  if (sizes[member.twin] != member.bytes)
    return refuse(Code::no_compiler,
                  "this program and the run-time compiler disagree on the size of an argument; use the CUDA Toolkit "
                  "that it was built with");
  return uses[member.twin](use);
}

// These two stand in for the members of a GemmArguments.
struct ErasedSource {
  char* arguments;
  const Member& member;
};

struct ErasedTarget : ErasedSource {};

inline Status bind(ErasedSource& source, const OperandDesc& operand, const Device& device,
                   const dim3* cluster = nullptr) {
  return with_twin(SourceTwins{}, source.member, [&]<class Source>(std::type_identity<Source>) {
    return bind(*new (source.arguments + source.member.offset) Source{}, operand, device, cluster, source.member.box);
  });
}

inline Status bind(ErasedTarget& target, const OperandDesc& d, const Device& device) {
  return with_twin(TargetTwins{}, target.member, [&]<class Target>(std::type_identity<Target>) {
    return bind(*new (target.arguments + target.member.offset) Target{}, d, device, target.member.box);
  });
}

struct ScheduledGrid {
  dim3 blocks;
  unsigned pieces = 0;  // The blocks of the kernel that adds up the parts of K.
};

inline Status place_scheduler(ScheduledGrid& grid, char* arguments, const Member& member, const SchedulerSetup& setup) {
  return with_twin(SchedulerTwins{}, member, [&]<class TileScheduler>(std::type_identity<TileScheduler>) {
    const TileScheduler& scheduler = *new (arguments + member.offset) TileScheduler(setup);
    grid.blocks = scheduler.grid();
    if constexpr (LeavesPartialSums<TileScheduler>)
      if (scheduler.partial_sums().parts > 1) grid.pieces = static_cast<unsigned>(scheduler.partial_sums().pieces());
    return Status{};
  });
}

// Calls visit(reduction, place) on each of the problem's, whose states follow each other from `states` on.
template <class Visit>
Status for_each_reduction(const GemmProblem& problem, Coord slot, char* states, const Visit& visit) {
  for (const Reduction& reduction : problem.reductions) {
    TILEGEMM_TRY(visit(reduction, ReductionPlace{const_cast<void*>(reduction.results.view.data), states,
                                                 layout_of(reduction.per, problem, slot)}));
    states += reduction_bytes(reduction, problem, slot);
  }
  return {};
}

inline void fill_slot(void* slot, const StepInput& input) {
  using Kind = StepInput::Kind;
  const Buffer& values = input.desc.values;
  if (input.kind == Kind::scalar) new (slot) Scalar(input.scalar);
  else if (input.kind == Kind::per_row || input.kind == Kind::per_col || input.kind == Kind::shared)
    new (slot) Vector<char, Order::row_major>{static_cast<const char*>(values.view.data), values.stride};
  else if (input.desc.facts.has_index) new (slot) auto(restored<SomeIndexed>(input.desc));
  // A batch starts with its first view.
  else new (slot) auto(restored<Batch<SomeView>>(input.desc));
}

// `outputs` are as the kernel sees them. The reductions' states start at `states`.
inline Status place_epilogue(char* place, const EpilogueLayout& layout, const Call& call, Choice choice, bool swapped,
                             char* states) {
  for (int which = 0; which < most_outputs && layout.outputs[which].twin >= 0; ++which)
    TILEGEMM_TRY(with_twin(OutputTwins{}, layout.outputs[which], [&]<class D>(std::type_identity<D>) {
      new (place + layout.outputs[which].offset) D(restored<D>(output_for(call, which, swapped)));
      return Status{};
    }));
  if (!layout.has_slots) return {};
  const std::vector<StepInput>& inputs = inputs_of(call);
  for (std::size_t i = 0; i < inputs.size(); ++i) fill_slot(place + i * sizeof(Slot), inputs[i]);
  std::size_t next = 0;
  return for_each_reduction(call, reduction_slot(call, choice), states,
                            [&](const Reduction&, const ReductionPlace& where) {
                              while (inputs[next].kind != StepInput::Kind::results) ++next;
                              new (place + next++ * sizeof(Slot)) ReductionPlace(where);
                              return Status{};
                            });
}

// What the steps' stageable() gives: their first 16-bit matrix, or an empty one if that is not sure to be read.
inline OperandDesc staged_input(const Call& call, bool swapped) {
  for (const StepInput& input : inputs_of(call)) {
    const bool is_added = input.kind == StepInput::Kind::added;
    const bool is_matrix = is_added || input.kind == StepInput::Kind::matrix;
    if (!is_matrix || !input.is_stageable || input.desc.values.view.element_bytes() != 2) continue;
    if (const Scalar* beta = is_added ? &(&input)[-1].scalar : nullptr;
        is_added && (beta->is_on_device || beta->value == 0))
      break;
    return swapped != call.is_transposed ? input.desc.transposed() : input.desc;
  }
  return {};
}

}  // namespace tilegemm::detail
