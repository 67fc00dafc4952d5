// The emulated half of arch/wgmma.hpp.
//
// On a CPU a moved accumulator changes its address. So a wgmma takes the values away and leaves a ticket in every
// register, a signalling NaN that no arithmetic produces. wgmma_reclaim trades the tickets for the result.
#pragma once

#include <cstring>

#include <tilegemm/emulator/mma.hpp>
#include <tilegemm/emulator/shadow.hpp>
#include <tilegemm/emulator/warpgroup.hpp>

namespace tilegemm::detail {
namespace emulation {

// An operand in shared memory as its matrix descriptor lays it out: `extent` rows of A or columns of B, by 32 bytes of
// K.
struct SharedOperand {
  std::uint64_t descriptor;
  bool transposed;
  int extent;
  Format format;

  // Calls visit(address, index, k) for each 16-byte chunk, which runs along K, or along the index if transposed.
  // Only 16-bit elements can be transposed.
  template <class Visit>
  void for_each_chunk(const Visit& visit) const {
    const auto field = [&](int first_bit) { return static_cast<std::uint32_t>(descriptor >> first_bit & 0x3fff) << 4; };
    const std::uint32_t start = field(0), leading = field(16), stride = field(32), mode = descriptor >> 62;
    const std::uint32_t width = mode == 0 ? 16 : 256 >> mode;
    for (int index = 0; index < extent; index += transposed ? 8 : 1)
      for (int k = 0; k < 16; k += transposed ? 1 : 8) {
        std::uint32_t offset = 0;
        if (!transposed) offset = index / 8 * stride + index % 8 * width + k / 8 * (mode == 0 ? leading : 16);
        else if (mode == 0) offset = index / 8 * stride + k / 8 * leading + k % 8 * 16;
        else offset = 2 * index / width * leading + 2 * index % width + k / 8 * stride + k % 8 * width;
        visit(swizzle(start + offset, width), index, 2 * k / format.bytes);
      }
  }

  void track(Tracker& tracker, std::vector<int>& writes) const {
    if ((descriptor >> 49 & 7) != 0)
      fail(Problem::invalid_operation, "the emulator has no matrix descriptors with a base offset");
    for_each_chunk([&](std::uint32_t address, int, int) { tracker.read(address, 16, 16, &writes); });
  }

  // Element (index, k) goes to index * index_step + k * k_step.
  std::vector<float> gather(Block& block, int index_step, int k_step) const {
    std::vector<float> values(static_cast<std::size_t>(format.depth()) * extent);
    for_each_chunk([&](std::uint32_t address, int index, int k) {
      const char* chunk = shared_bytes(block, address, 16, 16);
      float* value = &values[index * index_step + k * k_step];
      for (int byte = 0, i = 0; byte < 16; byte += format.bytes, i += transposed ? index_step : k_step)
        value[i] = format.decode(chunk + byte);
    });
    return values;
  }
};

// An accumulator's registers are only ever copied, so they may be floats or ints.
using AnyRegister = std::uint32_t __attribute__((may_alias));

struct Wgmma {
  AnyRegister* d;
  int width;
  const std::uint32_t* register_a;
  SharedOperand a, b;
  bool accumulate, integers;
};

inline constexpr std::uint32_t first_ticket = 0x7f800001, ticket_count = 0x3fffff;

// Returns the ticket that all of these registers hold, or 0 if they hold values.
inline std::uint32_t ticket_in(const AnyRegister* registers, int count) {
  std::uint32_t ticket = 0;
  for (int i = 0; i < count; ++i) {
    std::uint32_t bits = registers[i];
    if (bits - first_ticket >= ticket_count) bits = 0;
    if (i > 0 && bits != ticket)
      fail(Problem::register_in_flight, "finds that register ", i, " of an accumulator was touched in flight");
    ticket = bits;
  }
  if (ticket != 0 && !warpgroup_of(self()).flights.contains(ticket))
    fail(Problem::register_in_flight, "uses a copy of an accumulator that was made while it was in flight");
  return ticket;
}

// Runs the wgmmas before position `end`, in order, as far as all threads have issued them.
inline bool execute_until(Warpgroup& group, std::size_t end) {
  for (; group.executed < end; ++group.executed) {
    SharedInstruction& instruction = group.program[group.executed];
    if (!instruction.is_issued()) return false;
    if (instruction.execute) std::exchange(instruction.execute, {})();
  }
  return true;
}

// Sets up a wgmma. Only the first thread to reach it calls this.
inline void open(SharedInstruction& instruction, const Wgmma& wgmma, std::uint32_t ticket) {
  Thread& thread = self();
  instruction.accumulator = ticket != 0 ? ticket : first_ticket + thread.position % ticket_count;
  Flight& flight = warpgroup_of(thread).flights[instruction.accumulator];
  if (ticket == 0) flight = {std::vector<float>(std::size_t{64} * wgmma.width)};
  if (flight.values.size() != std::size_t{64} * wgmma.width)
    fail(Problem::register_in_flight, "chains wgmmas of different widths");
  flight.last_instruction = thread.position;
  if (wgmma.register_a != nullptr) instruction.register_a.resize(std::size_t{64} * wgmma.a.format.depth());

  const Epoch retired{thread.block->first_warp_actor + thread.index / 128 * 4, static_cast<int>(thread.position)};
  Tracker tracker(*thread.block, new_access(Access::wgmma, retired));
  if (wgmma.register_a == nullptr) wgmma.a.track(tracker, instruction.writes);
  wgmma.b.track(tracker, instruction.writes);

  instruction.execute = [&instruction, &flight, &block = *thread.block, wgmma] {
    const int depth = wgmma.a.format.depth();
    const std::vector<float> a =
        wgmma.register_a != nullptr ? std::move(instruction.register_a) : wgmma.a.gather(block, depth, 1);
    const std::vector<float> b = wgmma.b.gather(block, 1, wgmma.width);
    multiply_add(flight.values.data(), a.data(), b.data(), 64, wgmma.width, depth, wgmma.integers);
  };
}

inline void issue(const Wgmma& wgmma) {
  Thread& thread = self();
  Warpgroup& group = warpgroup_of(thread);
  const int size = wgmma.width / 2, place = thread.index % 128;
  const std::uint32_t ticket = wgmma.accumulate ? ticket_in(wgmma.d, size) : 0;
  if (!arch::hopper()) fail(Problem::invalid_operation, "wgmma is not on the portable path");
  if (!thread.registers_fenced && (ticket == 0 || wgmma.register_a != nullptr))
    fail(Problem::missing_wgmma_fence, "a wgmma uses registers with no wgmma.fence after they were last touched");

  bool first = false;
  const std::uint64_t form = std::uint64_t{ticket} << 32 | wgmma.width << 3 | wgmma.a.transposed << 2 |
                             wgmma.b.transposed << 1 | wgmma.accumulate;
  SharedInstruction& instruction = reach("wgmma", {wgmma.a.descriptor, wgmma.b.descriptor, form}, first);
  if (first) open(instruction, wgmma, ticket);
  for (const int write : instruction.writes) check_after_write(write, Access::wgmma);
  thread.last_wgmma = thread.position;

  if (wgmma.register_a != nullptr) spread_a(wgmma.a.format, wgmma.register_a, place, instruction.register_a.data());
  if (ticket == 0) {
    ++thread.accumulators_in_flight;
    std::vector<float>& values = group.flights[instruction.accumulator].values;
    for (int i = 0; i < size; ++i) {
      if (wgmma.accumulate)
        std::memcpy(&values[fragment_row(place, i) * wgmma.width + fragment_col(place, i)], wgmma.d + i, sizeof(float));
      wgmma.d[i] = instruction.accumulator;
    }
  }
  if (instruction.is_issued() && lands_at_once()) execute_until(group, thread.position);
}

inline void wait_for_wgmma(std::size_t newest) {
  if (!arch::hopper() || omitted("wgmma_wait")) return;
  Thread& thread = self();
  Warpgroup& group = warpgroup_of(thread);
  const int warp = thread.index / 32;
  const SharedInstruction& wait = reach("wgmma.wait_group", newest);
  std::size_t end = thread.retired;
  for (; thread.wgmma_groups.size() > newest; thread.wgmma_groups.pop_front()) end = thread.wgmma_groups.front();
  wait_until(group.waiting, {"the rest of its warpgroup at a wgmma", 0, true},
             [&] { return wait.arrived[warp % 4] == 32 && execute_until(group, end); });
  thread.retired = end;
  thread.clock.seen.raise({thread.block->first_warp_actor + warp, static_cast<int>(end)});
  std::erase_if(thread.lent, [&](const auto& tile) { return tile.second <= end; });
}

// The wgmma may have been narrower than these registers.
inline void reclaim(AnyRegister* d) {
  Thread& thread = self();
  thread.registers_fenced = false;
  const std::uint32_t ticket = ticket_in(d, 1);
  // An empty group leaves the registers alone.
  if (ticket == 0 && thread.accumulators_in_flight == 0) return;
  if (ticket == 0) fail(Problem::register_in_flight, "finds that an accumulator was overwritten in flight");
  Flight& flight = warpgroup_of(thread).flights[ticket];
  const int size = static_cast<int>(flight.values.size()) / 128;
  ticket_in(d, size);
  if (flight.last_instruction > thread.retired)
    fail(Problem::register_in_flight, "reads an accumulator that no wait has covered");
  const int place = thread.index % 128;
  for (int i = 0; i < size; ++i)
    std::memcpy(d + i, &flight.values[fragment_row(place, i) * 2 * size + fragment_col(place, i)], sizeof(float));
  --thread.accumulators_in_flight;
  if (--flight.holders == 0) warpgroup_of(thread).flights.erase(ticket);
}

template <class Form, class Sum, int Size>
void issue(Sum (&d)[Size], const std::uint32_t* register_a, std::uint64_t a, std::uint64_t b) {
  issue({reinterpret_cast<AnyRegister*>(d),
         2 * Size,
         register_a,
         {a, Form::transpose_a, 64, format_of<typename Form::A>},
         {b, Form::transpose_b, 2 * Size, format_of<typename Form::B>},
         Form::accumulate,
         std::is_same_v<Sum, int>});
}

}  // namespace emulation

namespace arch {

template <class Form, class Sum, int Size>
void wgmma(Sum (&d)[Size], std::uint64_t a, std::uint64_t b, Site = {}) {
  emulation::issue<Form>(d, nullptr, a, b);
}

template <class Form, class Sum, int Size>
void wgmma(Sum (&d)[Size], const std::uint32_t* a, std::uint64_t b, Site = {}) {
  emulation::issue<Form>(d, a, 0, b);
}

inline void wgmma_fence(Site = {}) {
  if (emulation::omitted("wgmma_fence")) return;
  emulation::reach("wgmma.fence");
  emulation::self().registers_fenced = true;
}

inline void wgmma_commit_group(Site = {}) {
  if (emulation::omitted("wgmma_commit")) return;
  emulation::reach("wgmma.commit_group");
  emulation::self().wgmma_groups.push_back(emulation::self().last_wgmma);
}

template <int Newest>
void wgmma_wait_group(Site = {}) {
  emulation::wait_for_wgmma(Newest);
}

// On a GPU the compiler may delay writing the registers until this point, so a wgmma that uses them needs a later
// fence.
template <class Word, int Size>
void pin(Word (&)[Size]) {
  emulation::self().registers_fenced = false;
}

template <class Sum, int Size>
void wgmma_reclaim(Sum (&d)[Size], Site = {}) {
  emulation::reclaim(reinterpret_cast<emulation::AnyRegister*>(d));
}

inline void scheduling_barrier() {}

}  // namespace arch
}  // namespace tilegemm::detail
