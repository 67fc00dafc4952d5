// The emulated half of arch/tma.hpp.
#pragma once

#include <cstring>
#include <utility>

#include <tilegemm/core/numeric.hpp>
#include <tilegemm/emulator/mbarrier.hpp>
#include <tilegemm/emulator/tensor_map.hpp>

namespace tilegemm::detail {
namespace emulation {

inline TensorDescription describe(const CUtensorMap& map) {
  TensorDescription tensor{};
  std::memcpy(&tensor, &map, sizeof tensor);
  if (tensor.signature != TensorDescription::valid)
    fail(Problem::invalid_operation, "uses a tensor map that was never prepared");
  return tensor;
}

// One box on its way between global and shared memory.
class Box {
 public:
  Box(const CUtensorMap& map, arch::BoxCoord corner, std::uint32_t address, bool store)
      : outer_(corner.outer), address_(address) {
    const auto [inner, outer, matrix] = corner;
    if (!arch::hopper()) fail(Problem::invalid_operation, "TMA is not on the portable path");
    tensor_ = describe(map);
    first_byte_ = std::int64_t{inner} * tensor_.element_bytes;
    if (first_byte_ % 16 != 0)
      fail(Problem::misaligned, "a TMA box starts at element ", inner, " of its lines, not on 16 bytes");
    if (address % 128 != 0)
      fail(Problem::misaligned, "a TMA box is at shared address ", address, ", not a multiple of 128");
    if (store && (inner < 0 || outer < 0 || matrix < 0))
      fail(Problem::out_of_range, "a TMA store starts at a negative coordinate");
    if (matrix < 0 || matrix >= tensor_.matrices) tensor_.lines = 0;
    else tensor_.data += matrix * tensor_.matrix_stride;
    // The hardware clips a store only to whole chunks.
    if (store) tensor_.line_bytes = round_up(tensor_.line_bytes, 16);
    check_lines();
  }

  int bytes() const { return tensor_.box_bytes * tensor_.box_lines; }

  bool rounds_to_tf32() const { return tensor_.rounds_to_tf32; }

  // Calls move(shared offset, global address, bytes inside the tensor) for each 16-byte chunk.
  template <class Move>
  void for_each_chunk(const Move& move) const {
    for (int line = 0; line < tensor_.box_lines; ++line)
      for (int byte = 0; byte < tensor_.box_bytes; byte += 16) {
        const std::int64_t row = outer_ + line, start = first_byte_ + byte;
        const bool inside = row >= 0 && row < tensor_.lines && start >= 0 && start < tensor_.line_bytes;
        move(swizzle(address_ + line * tensor_.box_bytes + byte, tensor_.swizzle_width) - address_,
             inside ? tensor_.data + row * tensor_.stride + start : nullptr,
             inside ? static_cast<std::size_t>(smaller(tensor_.line_bytes - start, 16)) : 0);
      }
  }

 private:
  void check_lines() const {
    const std::int64_t start = larger(first_byte_, 0),
                       end = smaller(first_byte_ + tensor_.box_bytes, tensor_.line_bytes);
    const std::int64_t first = larger(outer_, 0), last = smaller(outer_ + tensor_.box_lines, tensor_.lines) - 1;
    if (start >= end || first > last) return;
    for (const std::int64_t row : {first, last})
      check_global("TMA", tensor_.data + row * tensor_.stride + start, end - start, 16);
  }

  TensorDescription tensor_{};
  std::int64_t first_byte_ = 0;
  std::int64_t outer_;
  std::uint32_t address_;
};

inline void load_box(const Box& box, int rank, std::uint32_t to, std::uint32_t barrier) {
  deliver(Access::tma_load, rank, to, box.bytes(), barrier, [box](char* shared) {
    box.for_each_chunk([&](std::uint32_t offset, const char* global, std::size_t bytes) {
      std::uint32_t words[4]{};
      if (bytes > 0) std::memcpy(words, global, bytes);
      if (box.rounds_to_tf32())
        for (std::uint32_t& word : words) word = round_to_tf32(word);
      std::memcpy(shared + offset, words, sizeof words);
    });
  });
}

}  // namespace emulation

namespace arch {

inline void prefetch_tensormap(const TensorMapData&) {}

inline void cp_async_bulk_prefetch_tensor(const TensorMapData& map, BoxCoord, Site = {}) {
  if (hopper()) emulation::describe(map);
}

inline std::uint64_t createpolicy(bool) { return 0; }

inline void cp_async_bulk_tensor_load(std::uint32_t to, const TensorMapData& map, BoxCoord at, std::uint32_t barrier,
                                      std::uint64_t /*policy*/, Site = {}) {
  using namespace emulation;
  load_box(Box(map, at, to, false), self().block->rank, to, barrier);
  self().tick();
}

inline void cp_async_bulk(std::uint32_t to, const void* from, int bytes, std::uint32_t barrier,
                          std::uint64_t /*policy*/, Site = {}) {
  using namespace emulation;
  if (!hopper()) fail(Problem::invalid_operation, "TMA is not on the portable path");
  if (bytes % 16 != 0) fail(Problem::misaligned, "a bulk copy has ", bytes, " bytes, not a multiple of 16");
  check_global("TMA", from, bytes, 16);
  deliver(Access::tma_load, self().block->rank, to, bytes, barrier,
          [=](char* shared) { std::memcpy(shared, from, bytes); });
  self().tick();
}

inline void cp_async_bulk_tensor_multicast(std::uint32_t to, const TensorMapData& map, BoxCoord at,
                                           std::uint32_t barrier, std::uint16_t ranks, std::uint64_t /*policy*/,
                                           Site = {}) {
  using namespace emulation;
  const Box box(map, at, to, false);
  for (int rank = 0; rank < 16; ++rank)
    if ((ranks >> rank & 1) != 0) load_box(box, rank, to, barrier);
  self().tick();
}

inline void cp_async_bulk_tensor_store(const TensorMapData& map, BoxCoord at, std::uint32_t from,
                                       std::uint64_t /*policy*/, Site = {}) {
  using namespace emulation;
  const Box box(map, at, from, true);
  const int access = new_access(Access::tma_store);
  const char* shared = Tracker(*self().block, access).read(from, box.bytes(), 128);
  const auto copy = [box, shared] {
    box.for_each_chunk([&](std::uint32_t offset, char* global, std::size_t bytes) {
      if (bytes > 0) std::memcpy(global, shared + offset, bytes);
    });
  };
  self().open_stores.accesses.push_back(access);
  if (lands_at_once()) copy();
  else self().open_stores.copies.emplace_back(copy);
}

inline void cp_async_bulk_commit_group(Site = {}) {
  if (emulation::omitted("commit_stores")) return;
  emulation::Thread& thread = emulation::self();
  thread.store_groups.push_back(std::exchange(thread.open_stores, {}));
}

template <int Newest>
void cp_async_bulk_wait_group_read(Site = {}) {
  using namespace emulation;
  if (omitted("wait_for_store_reads")) return;
  Thread& thread = self();
  for (; thread.store_groups.size() > Newest; thread.store_groups.pop_front()) {
    for (const auto& copy : thread.store_groups.front().copies) copy();
    for (const int access : thread.store_groups.front().accesses) cluster().accesses[access].done = thread.now();
  }
}

// An emulated store writes as it reads.
inline void cp_async_bulk_wait_group(Site = {}) { cp_async_bulk_wait_group_read<0>(); }

}  // namespace arch
}  // namespace tilegemm::detail
