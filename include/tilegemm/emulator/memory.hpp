// The emulated half of arch/memory.hpp.
#pragma once

#include <cstring>

#include <tilegemm/core/math.hpp>
#include <tilegemm/emulator/heap.hpp>
#include <tilegemm/emulator/shadow.hpp>
#include <tilegemm/emulator/target.hpp>

namespace tilegemm::detail {
namespace emulation {

// A __shared__ object gets an address below the dynamic memory when the library first meets it.
inline std::uint32_t address_of(const void* object, std::uint32_t bytes) {
  Block& block = *self().block;
  const auto place = reinterpret_cast<std::uintptr_t>(object);
  for (const Region& region : block.regions) {
    const std::uintptr_t offset = place - reinterpret_cast<std::uintptr_t>(region.data);
    const bool dynamic = &region == &block.regions.front();
    if (dynamic ? offset < larger(region.bytes, block.named_dynamic_bytes)
                : offset < region.bytes && offset + bytes <= region.bytes)
      return region.address + offset;
  }
  if (self().fiber->owns(object)) fail(Problem::out_of_range, "uses a local variable as shared memory");
  const std::uint32_t end =
      block.regions.size() == 1 ? 1024 : block.regions.back().address + block.regions.back().bytes;
  const std::uint32_t address = round_up(end, 1024) + place % 1024;
  if (address + bytes > block.regions.front().address)
    fail(Problem::out_of_range, "uses ", bytes, " bytes that are neither dynamic shared memory nor fit beside it");
  block.regions.push_back({address, bytes, static_cast<char*>(const_cast<void*>(object))});
  return address;
}

// One lane's part in ldmatrix or stmatrix.
struct MatrixLane {
  char* line;
  std::uint16_t halves[4][2];
};

// Calls move(half of a register, its place in shared memory) for every element of the four matrices.
template <bool Transpose, class Move>
void for_matrix_elements(const std::array<MatrixLane*, 32>& lanes, const Move& move) {
  for (int lane = 0; lane < 32; ++lane)
    for (int matrix = 0; matrix < 4; ++matrix)
      for (int half = 0; half < 2; ++half) {
        const int row = lane / 4, col = lane % 4 * 2 + half;
        move(lanes[lane]->halves[matrix][half],
             lanes[8 * matrix + (Transpose ? col : row)]->line + 2 * (Transpose ? row : col));
      }
}

}  // namespace emulation

namespace arch {

// A launch on the portable path may have less shared memory than `bytes`; its ring then uses fewer stages.
inline void* dynamic_shared(std::uint32_t bytes = 0) {
  using namespace emulation;
  Block& block = *self().block;
  const std::uint32_t given = block.regions.front().bytes;
  if (bytes > given && (hopper() || given == 0))
    fail(Problem::out_of_range, "names ", bytes, " bytes of dynamic shared memory, and its launch has ", given);
  block.named_dynamic_bytes = larger(block.named_dynamic_bytes, bytes);
  return block.dynamic_shared.get();
}

template <class T>
std::uint32_t shared_address(const T* object, Site = {}) {
  return emulation::address_of(object, sizeof(T));
}

inline std::uint32_t shared_end() {
  const emulation::Region& dynamic = emulation::self().block->regions.front();
  return dynamic.address + dynamic.bytes;
}

inline void* chunk_to_write(std::uint32_t address, Site = {}) {
  return emulation::thread_access(emulation::Access::store).write(address, 16, 16);
}

template <class T>
T load_shared(std::uint32_t address, Site = {}) {
  T value;
  std::memcpy(static_cast<void*>(&value),
              emulation::thread_access(emulation::Access::load).read(address, sizeof(T), sizeof(T)), sizeof(T));
  return value;
}

template <class T>
void store_shared(std::uint32_t address, T value, Site = {}) {
  std::memcpy(emulation::thread_access(emulation::Access::store).write(address, sizeof(T), sizeof(T)), &value,
              sizeof(T));
}

template <class T>
T load_global(const T* address, Site = {}) {
  emulation::check_global("a load", address, sizeof(T), sizeof(T));
  T value;
  std::memcpy(static_cast<void*>(&value), address, sizeof(T));
  return value;
}

template <class T>
void store_global(T* address, T value, Site = {}) {
  emulation::check_global("a store", address, sizeof(T), sizeof(T));
  std::memcpy(static_cast<void*>(address), &value, sizeof(T));
}

inline void store_streaming(uint4* address, uint4 value, Site = {}) { store_global(address, value); }

inline void prefetch_global(const void* address, Site = {}) { emulation::check_global("a prefetch", address, 1, 1); }

template <bool Transpose>
uint4 ldmatrix(std::uint32_t address, Site = {}) {
  using namespace emulation;
  MatrixLane mine{thread_access(Access::ldmatrix).read(address, 16, 16), {}};
  across_full_warp("ldmatrix", mine, [](const auto& lanes) {
    for_matrix_elements<Transpose>(lanes, [](std::uint16_t& half, const char* place) { std::memcpy(&half, place, 2); });
  });
  return std::bit_cast<uint4>(mine.halves);
}

template <bool Transpose>
void stmatrix(std::uint32_t address, uint4 words, Site = {}) {
  using namespace emulation;
  if (!hopper()) fail(Problem::invalid_operation, "stmatrix is not on the portable path");
  MatrixLane mine{thread_access(Access::store).write(address, 16, 16), {}};
  std::memcpy(mine.halves, &words, sizeof words);
  across_full_warp("stmatrix", mine, [](const auto& lanes) {
    for_matrix_elements<Transpose>(lanes, [](std::uint16_t half, char* place) { std::memcpy(place, &half, 2); });
  });
}

inline void fence_proxy_async(Site = {}) {
  if (!hopper() || emulation::omitted("fence_async_proxy")) return;
  emulation::Thread& thread = emulation::self();
  thread.clock.fenced = thread.clock.seen;
  thread.tick();
}

}  // namespace arch
}  // namespace tilegemm::detail
