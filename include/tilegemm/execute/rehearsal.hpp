// Repeats a call on memory of its own, to time it.
#pragma once

#include <cstddef>
#include <vector>

#include <tilegemm/execute/execute.hpp>

namespace tilegemm::detail {

// Replaces everything that a call writes, and makes enough copies of A and B that L2 never holds the next one. Operands
// that are too large for L2 anyway are used as they are, and so are indices and the epilogue's inputs. Chunks are
// neither awaited nor reported.
class Rehearsal {
 public:
  // `cold_bytes` is how much traffic empties L2.
  Rehearsal(Call call, std::size_t cold_bytes, std::size_t workspace_bytes)
      : call_(std::move(call)), filler_bytes_(cold_bytes), workspace_bytes_(workspace_bytes) {
    call_.groups.chunks = {call_.groups.chunks.rows, call_.groups.chunks.first};
    for_each_operand(call_, [&](const Buffer& operand) { operand_bytes_ += room_for(operand); });
    if (operand_bytes_ > 0 && operand_bytes_ < cold_bytes) copies_ = smaller(ceil_div(cold_bytes, operand_bytes_), 64);
    for_each_output([&](Buffer& output) {
      compact(output);
      output_bytes_ += room_for(output);
    });
  }

  std::size_t bytes() const { return filler_bytes_ + output_bytes_ + copies_ * operand_bytes_ + workspace_bytes_; }

  Status place(void* memory) {
    filler_ = static_cast<char*>(memory);
    next_ = filler_ + filler_bytes_;
    for_each_output([&](Buffer& output) { move_to_own_memory(output); });
    call_.options.workspace = {workspace_bytes_ > 0 ? next_ + copies_ * operand_bytes_ : nullptr, workspace_bytes_};
    calls_ = std::vector<Call>(larger(copies_, 1), call_);
    Status status;
    for (std::size_t copy = 0; copy < copies_; ++copy)
      for_each_operand(calls_[copy], [&](Buffer& operand) {
        const void* original = operand.view.data;
        if (status.ok())
          status = arch::copy(move_to_own_memory(operand), original, span_of(operand), call_.options.stream);
      });
    return status;
  }

  // The mean time of a launch.
  Status time(double& nanoseconds, const Catalogue& catalogue, Choice choice, int launches) {
    // This empties L2, and keeps the GPU busy while the launches queue up behind it.
    for (int i = 0; i <= launches / 8; ++i) TILEGEMM_TRY(arch::clear(filler_, filler_bytes_, call_.options.stream));
    TILEGEMM_TRY(catalogue.execute(calls_.back(), choice));
    float milliseconds = 0;
    TILEGEMM_TRY(arch::time(milliseconds, call_.options.stream, [&] {
      for (int i = 0; i < launches; ++i) TILEGEMM_TRY(catalogue.execute(calls_[i % calls_.size()], choice));
      return Status{};
    }));
    nanoseconds = milliseconds * 1e6 / launches;
    return {};
  }

 private:
  template <class Visit>
  static void for_each_operand(Call& call, const Visit& visit) {
    for (Buffer* buffer : {&call.a.values, &call.a.second, &call.a.side, &call.b.values, &call.b.second, &call.b.side,
                           &call.b.second_side})
      if (buffer->distinct() > 0 && buffer->view.data != nullptr) visit(*buffer);
  }

  template <class Visit>
  void for_each_output(const Visit& visit) {
    if (call_.outputs > 0) visit(call_.d.values);
    for (OperandDesc& output : call_.further_outputs) visit(output.values);
    for (OperandDesc& output : call_.side_outputs) visit(output.values);
    for (Reduction& reduction : call_.reductions) visit(reduction.results);
  }

  static std::size_t span_of(const Buffer& buffer) {
    const Footprints all = footprints(buffer);
    return all.count == 0 ? 0 : all[all.count - 1].end() - all.first.start;
  }
  static std::size_t room_for(const Buffer& buffer) { return round_up(span_of(buffer) + 256, 256); }

  // Drops most of the padding between a single matrix's lines, but keeps their alignment.
  static void compact(Buffer& buffer) {
    AnyView& view = buffer.view;
    if (!buffer.is_batch && view.lines() > 1) view.ld = view.line_length() + (view.ld - view.line_length()) % 128;
  }

  // The new place is aligned as the old one was.
  void* move_to_own_memory(Buffer& buffer) {
    char* const place = next_ + reinterpret_cast<std::uintptr_t>(buffer.view.data) % 256;
    next_ += room_for(buffer);
    buffer.view.data = place;
    return place;
  }

  Call call_;
  std::size_t filler_bytes_, workspace_bytes_, operand_bytes_ = 0, output_bytes_ = 0, copies_ = 0;
  char *filler_ = nullptr, *next_ = nullptr;
  std::vector<Call> calls_;
};

}  // namespace tilegemm::detail
