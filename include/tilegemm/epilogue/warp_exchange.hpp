// How the warps of the pointwise kernel, which each hold 8 columns of one segment, see each other's values.
#pragma once

#include <tilegemm/arch/memory.hpp>
#include <tilegemm/arch/thread.hpp>
#include <tilegemm/tile/register_tile.hpp>

namespace tilegemm::detail {

// The dynamic shared memory that each thread needs.
inline constexpr int exchange_bytes = 32;

// All of the block's threads construct it together. A value can be read until the next exchange.
template <class T>
class WarpExchange {
  static constexpr int words = ceil_div<int>(sizeof(T), 4);

 public:
  TILEGEMM_DEVICE explicit WarpExchange(const T& mine)
      : first_(arch::shared_address(static_cast<char*>(arch::dynamic_shared(exchange_bytes * blockDim.x))) +
               4 * threadIdx.x) {
    std::uint32_t each[words]{};
    memcpy(each, static_cast<const void*>(&mine), sizeof(T));
    arch::barrier_sync(0, static_cast<int>(blockDim.x));
    TILEGEMM_UNROLL
    for (int i = 0; i < words; ++i) arch::store_shared(first_ + 4 * i * blockDim.x, each[i]);
    arch::barrier_sync(0, static_cast<int>(blockDim.x));
  }

  // The value of the thread that holds the same places, this many columns to the right.
  TILEGEMM_DEVICE T at(int cols) const {
    std::uint32_t each[words];
    TILEGEMM_UNROLL
    for (int i = 0; i < words; ++i)
      each[i] = arch::load_shared<std::uint32_t>(first_ + 4 * (i * blockDim.x + cols / 8 * warp_size));
    T value;
    memcpy(static_cast<void*>(&value), each, sizeof(T));
    return value;
  }

 private:
  std::uint32_t first_;
};

}  // namespace tilegemm::detail
