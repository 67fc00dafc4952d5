// Reads 16 bytes of a line that may start anywhere and end early, without touching anything outside the line.
#pragma once

#include <cstdint>

#include <tilegemm/arch/memory.hpp>

namespace tilegemm::detail {

inline constexpr int chunk_bytes = 16;

TILEGEMM_HOST_DEVICE bool is_aligned(const void* address, std::uintptr_t bytes) {
  return reinterpret_cast<std::uintptr_t>(address) % bytes == 0;
}

// Whether every line of the view starts on a 16-byte boundary, as cp.async and TMA demand.
template <class V>
TILEGEMM_HOST_DEVICE bool has_aligned_lines(const V& view) {
  return is_aligned(view.data, chunk_bytes) && (view.lines() <= 1 || view.ld % (chunk_bytes / sizeof(*view.data)) == 0);
}

// The first `count` 16-bit elements from `address` on, then zeros.
TILEGEMM_DEVICE uint4 load_chunk(const void* address, int count) {
  const auto* halves = static_cast<const std::uint16_t*>(address);
  const auto half = [&](int i) -> std::uint32_t { return i < count ? arch::load_global(halves + i) : 0; };
  const auto word = [&](int i) { return arch::load_global(reinterpret_cast<const std::uint32_t*>(halves + i)); };
  const auto join = [](std::uint32_t low, std::uint32_t high) { return low | high << 16; };
  if (count < 8) return {join(half(0), half(1)), join(half(2), half(3)), join(half(4), half(5)), half(6)};
  if (is_aligned(address, 4)) return {word(0), word(2), word(4), word(6)};
  const std::uint32_t first = word(1), second = word(3), third = word(5);
  return {join(half(0), first), join(first >> 16, second), join(second >> 16, third), join(third >> 16, half(7))};
}

}  // namespace tilegemm::detail
