// Times the most promising choices for a call, on memory of its own.
#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include <tilegemm/host/choose.hpp>
#include <tilegemm/host/run.hpp>

namespace tilegemm::detail {

struct Trial {
  Choice choice;
  double nanoseconds;
};

inline std::vector<Trial> shortlist(const Call& call, const Catalogue& catalogue, std::size_t most) {
  std::vector<Trial> trials;
  for_each_choice(call, catalogue, [&](Choice choice) {
    trials.push_back({choice, estimate_nanoseconds(call, *choice.kernel, choice.spread)});
  });
  std::stable_sort(trials.begin(), trials.end(),
                   [](const Trial& a, const Trial& b) { return a.nanoseconds < b.nanoseconds; });
  trials.resize(std::min(trials.size(), most));
  return trials;
}

// Stands in for a call's three matrices: a D that is not the user's, and enough copies of A and B that L2 never has
// the one whose turn it is. Inputs that are too large for L2 anyway are used as they are.
class Rehearsal {
 public:
  Rehearsal(const Call& call, std::size_t cold_bytes) : call_(call), d_(compact(call.d.stored)) {
    const std::size_t inputs = room_for(call.a.matrix.stored) + room_for(call.b.matrix.stored);
    copies_ = inputs >= cold_bytes ? 0 : static_cast<int>(smaller(ceil_div(cold_bytes, inputs), 64));
    workspace_bytes_ = round_up(repack_bytes(call), 256) + most_partial_bytes(call);
    filler_bytes_ = cold_bytes;
  }

  std::size_t bytes() const {
    return filler_bytes_ + room_for(d_) +
           copies_ * (room_for(call_.a.matrix.stored) + room_for(call_.b.matrix.stored)) + workspace_bytes_;
  }

  Status place(void* memory) {
    filler_ = next_ = static_cast<char*>(memory);
    next_ += filler_bytes_;
    call_.d = take(d_);
    calls_.assign(larger(copies_, 1), call_);
    for (int copy = 0; copy < copies_; ++copy)
      for (AnyView* input : {&calls_[copy].a.matrix.stored, &calls_[copy].b.matrix.stored}) {
        const AnyView original = std::exchange(*input, take(*input));
        TILEGEMM_TRY(
            arch::copy(const_cast<void*>(input->data), original.data, span_of(original), call_.options.stream));
      }
    for (Call& call : calls_) call.options.workspace = {workspace_bytes_ > 0 ? next_ : nullptr, workspace_bytes_};
    return {};
  }

  Status time(Trial& trial, const Catalogue& catalogue, int launches) {
    // Empties L2, and keeps the GPU busy while the launches queue up behind it.
    for (int i = 0; i <= launches / 8; ++i) TILEGEMM_TRY(arch::clear(filler_, filler_bytes_, call_.options.stream));
    TILEGEMM_TRY(catalogue.execute(calls_.back(), trial.choice));
    float milliseconds = 0;
    TILEGEMM_TRY(arch::time(milliseconds, call_.options.stream, [&] {
      for (int i = 0; i < launches; ++i) TILEGEMM_TRY(catalogue.execute(calls_[i % calls_.size()], trial.choice));
      return Status{};
    }));
    trial.nanoseconds = milliseconds * 1e6 / launches;
    return {};
  }

 private:
  static std::size_t span_of(const AnyView& view) {
    return view.empty() ? 0 : footprint(view).end() - footprint(view).start;
  }
  static std::size_t room_for(const AnyView& view) { return round_up(span_of(view) + 256, 256); }

  // With less padding, but lines that are aligned as they were.
  static AnyView compact(AnyView view) {
    if (view.lines() > 1) view.ld = view.line_length() + (view.ld - view.line_length()) % 128;
    return view;
  }

  AnyView take(AnyView view) {
    view.data = next_ + reinterpret_cast<std::uintptr_t>(view.data) % 256;
    next_ += room_for(view);
    return view;
  }

  Call call_;
  AnyView d_;
  int copies_;
  std::size_t workspace_bytes_, filler_bytes_;
  char *filler_ = nullptr, *next_ = nullptr;
  std::vector<Call> calls_;
};

// Rounds of halving: each times what is left for longer, and keeps the faster half.
inline Status autotune(Choice& best, const Call& call, const Catalogue& catalogue) {
  if (arch::is_capturing(call.options.stream))
    return refuse(Code::unsupported, "autotuning waits for the stream, so it cannot be captured in a graph");
  std::vector<Trial> trials = shortlist(call, catalogue, 24);
  Rehearsal rehearsal(call, 3 * static_cast<std::size_t>(call.device.l2_bytes));
  TILEGEMM_TRY(with_scratch(rehearsal.bytes(), call.device, {.stream = call.options.stream}, [&](void* memory) {
    TILEGEMM_TRY(rehearsal.place(memory));
    for (double nanoseconds = 5e5; trials.size() > 1; nanoseconds *= 3) {
      const auto launches = static_cast<int>(std::clamp(nanoseconds / trials[0].nanoseconds, 1.0, 64.0));
      for (Trial& trial : trials) TILEGEMM_TRY(rehearsal.time(trial, catalogue, launches));
      std::stable_sort(trials.begin(), trials.end(),
                       [](const Trial& a, const Trial& b) { return a.nanoseconds < b.nanoseconds; });
      trials.resize(trials.size() / 2);
    }
    return Status{};
  }));
  best = trials[0].choice;
  return {};
}

}  // namespace tilegemm::detail
