// Times the most promising choices for a call.
#pragma once

#include <cstddef>
#include <vector>

#include <tilegemm/execute/rehearsal.hpp>
#include <tilegemm/select/choose.hpp>

namespace tilegemm::detail {

// Each round times the remaining choices for longer than the last, and keeps the faster half.
inline Status autotune(Choice& best, const Call& call, const Catalogue& catalogue) {
  if (arch::is_capturing(call.options.stream))
    return refuse(Code::unsupported, "autotuning waits for the stream, so it cannot be captured in a graph");
  for (const Argument& argument : call.arguments)
    if (argument.facts.is_listed() && argument.is_written())
      return refuse(Code::unsupported,
                    "autotuning writes a copy of D, so it cannot take a D that is listed on the device");
  std::vector<Trial> trials = shortlist(call, catalogue, finalists);
  if (trials.empty()) return refuse(Code::unsupported, "no kernel of this plan can run the call");
  std::size_t workspace_bytes = 0;
  for (const Trial& trial : trials) workspace_bytes = larger(workspace_bytes, scratch_bytes(call, trial.choice));
  Rehearsal rehearsal(call, 3 * static_cast<std::size_t>(call.device.l2_bytes), workspace_bytes);
  const Options without_workspace{.stream = call.options.stream, .allocator = call.options.allocator};
  TILEGEMM_TRY(with_scratch(rehearsal.bytes(), call.device, without_workspace, [&](void* memory) {
    TILEGEMM_TRY(rehearsal.place(memory));
    for (double nanoseconds = 5e5; trials.size() > 1; nanoseconds *= 3) {
      const auto launches = static_cast<int>(smaller(larger(nanoseconds / trials[0].nanoseconds, 1), 64));
      std::vector<Trial> faster;
      for (Trial trial : trials) {
        TILEGEMM_TRY(rehearsal.time(trial.nanoseconds, catalogue, trial.choice, launches));
        rank(faster, trial, trials.size() / 2);
      }
      trials = std::move(faster);
    }
    return Status{};
  }));
  best = trials[0].choice;
  return {};
}

}  // namespace tilegemm::detail
