// The emulated half of arch/audit.hpp.
#pragma once

#include <algorithm>
#include <climits>
#include <cstring>

#include <tilegemm/core/view.hpp>
#include <tilegemm/emulator/target.hpp>
#include <tilegemm/emulator/warpgroup.hpp>

namespace tilegemm::detail::arch {

inline void expect_on_grid(const char* what, int origin, int multiple) {
  if (origin % multiple != 0)
    emulation::fail(emulator::Problem::misaligned, "a tile of ", what, " starts at ", origin, ", not on a multiple of ",
                    multiple);
}

inline void expect(bool condition, const char* mistake) {
  if (!condition) emulation::fail(emulator::Problem::invalid_operation, mistake);
}

inline void expect_usual_depth(int a_cols, int b_rows, int end, int steps) {
  if (a_cols != b_rows)
    emulation::warn("A has ", a_cols, " columns and B has ", b_rows,
                    " rows; K is A's width, and rows that B lacks are zeros");
  // A step has at least 8 elements, so an end that was counted in elements is far past the last step.
  if (end != INT_MAX && steps > 0 && end > 4LL * steps + 4)
    emulation::warn("Steps end at ", end, " and K has only ", steps, "; they count tiles, not elements");
}

inline void note_acquired(std::uint32_t address, int bytes) {
  emulation::self().held_stages.push_back({address, address + bytes});
  ++emulation::self().acquisitions;
}

inline void note_released(std::uint32_t address) {
  using namespace emulation;
  Thread& thread = self();
  const auto stage = std::ranges::find(thread.held_stages, address, &AddressRange::begin);
  for (std::size_t position = thread.retired; position < thread.last_wgmma; ++position) {
    const SharedInstruction& instruction = warpgroup_of(thread).program[position];
    const auto reads = [&](int operand) { return stage->contains((instruction.operands[operand] & 0x3fff) << 4); };
    if (std::strcmp(instruction.name, "wgmma") == 0 && (reads(0) || reads(1)))
      fail(Problem::overwritten_in_use, "releases a stage that the wgmma of ", instruction.location,
           " may still be reading; a borrowed stage must outlive the wait for its product");
  }
  thread.held_stages.erase(stage);
}

inline void expect_acquired(std::uint32_t address) {
  using namespace emulation;
  if (std::ranges::none_of(self().held_stages, [&](AddressRange stage) { return stage.contains(address); }))
    fail(Problem::overwritten_in_use,
         "multiplies from a stage that it has released; pass the stage to operands() with std::move, or keep it alive");
}

class RingAudit {
 public:
  void count_load() { ++loads_; }
  void count_acquire(int count = 1) { acquires_ += count; }

  void will_load(std::uint32_t ring, Position origin, int first_k, int stride, int count) {
    for (int i = 0; i < count; ++i)
      enter(ring, loads_ + i).loaded = {origin, first_k + i * stride, first_k + i * stride};
    compare(ring, loads_, count);
  }

  // The order of K does not matter to a sum, so a stage may be any one of the range.
  void will_multiply(std::uint32_t ring, Position origin, int first_k, int stride, int count) {
    const int last_k = first_k + (count - 1) * stride;
    for (int i = 0; i < count; ++i)
      enter(ring, acquires_ + i).expected.push_back({origin, std::min(first_k, last_k), std::max(first_k, last_k)});
    compare(ring, acquires_, count);
  }

  void close(std::uint32_t ring, bool loads, bool acquires) {
    emulation::RingRecord& record = record_of(ring);
    if (loads) record.loads = loads_;
    if (acquires) record.fewest_acquires = std::min(record.fewest_acquires, acquires_);
    if (record.loads > record.fewest_acquires)
      emulation::fail(emulator::Problem::mismatch, "a ring ends after ", record.loads, " stages were loaded and only ",
                      record.fewest_acquires, " acquired");
  }

 private:
  // A kernel may build one ring after another on the same storage.
  emulation::RingRecord& record_of(std::uint32_t ring) {
    emulation::Thread& thread = emulation::self();
    if (life_ == 0) life_ = ++thread.ring_lives[ring];
    return thread.block->rings[{ring, life_}];
  }

  emulation::StageRecord& enter(std::uint32_t ring, int index) { return record_of(ring).stages[index]; }

  void compare(std::uint32_t ring, int first, int count) {
    for (int index = first; index < first + count; ++index) {
      auto& [loaded, expected] = enter(ring, index);
      if (!loaded) continue;
      for (const emulation::StageLabel& wanted : std::exchange(expected, {}))
        if (!(wanted.origin == loaded->origin) || wanted.origin.matrix != loaded->origin.matrix ||
            loaded->first_k < wanted.first_k || loaded->first_k > wanted.last_k)
          emulation::fail(emulator::Problem::mismatch, "the loader puts ", words_for(*loaded), " in stage ", index,
                          ", and the multiplier expects ", words_for(wanted));
    }
  }

  static std::string words_for(const emulation::StageLabel& label) {
    return text("the tile at (", label.origin.row, ", ", label.origin.col, ") of matrix ", label.origin.matrix,
                " at k = ", label.first_k, label.last_k > label.first_k ? text(" to ", label.last_k) : "");
  }

  int loads_ = 0, acquires_ = 0, life_ = 0;
};

// A call's Site lives until the end of its full expression. So if the Site of the call that made a queue is still on
// the stack, the current call is chained to it in the same expression.
class ChainAudit {
 public:
  void expect_named() const {
    using namespace emulation;
    const Location here = self().frames->location;
    for (const Frame* frame = self().frames->outer; frame != nullptr; frame = frame->outer)
      if (frame->serial == serial_ && self().acquisitions > acquisitions_ && frame->location.line <= here.line &&
          std::strcmp(frame->location.file, here.file) == 0)
        fail(Problem::evaluation_order,
             "acquires stages on both sides of `.issue(accumulator, ...)` in one expression, and nvcc evaluates the "
             "right side first; name the queue, and then write std::move(pending).issue(...)");
  }
  void forget() { serial_ = 0; }

 private:
  std::uint64_t serial_ = emulation::self().frames != nullptr ? emulation::self().frames->serial : 0;
  std::uint64_t acquisitions_ = emulation::self().acquisitions;
};

}  // namespace tilegemm::detail::arch
