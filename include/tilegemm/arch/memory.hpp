// Ordinary loads and stores. Shared memory is named by its 32-bit address.
#pragma once

#include <tilegemm/arch/target.hpp>
#include <tilegemm/core/std.hpp>

#ifdef TILEGEMM_EMULATE
#include <tilegemm/emulator/memory.hpp>
#else

#include <cuda/ptx>

namespace tilegemm::detail::arch {

// Returns the start of dynamic shared memory. Only the emulator uses `bytes`, to check that the launch has that many.
TILEGEMM_DEVICE void* dynamic_shared(std::uint32_t /*bytes*/ = 0) {
  extern __shared__ __align__(1024) unsigned char tilegemm_dynamic_shared[];
  return tilegemm_dynamic_shared;
}

template <class T>
TILEGEMM_DEVICE std::uint32_t shared_address(const T* object) {
  return static_cast<std::uint32_t>(__cvta_generic_to_shared(object));
}

// Returns the address just past the block's dynamic shared memory.
TILEGEMM_DEVICE std::uint32_t shared_end() {
  std::uint32_t bytes;
  asm("mov.u32 %0, %%dynamic_smem_size;" : "=r"(bytes));
  return shared_address(dynamic_shared()) + bytes;
}

template <class T>
TILEGEMM_DEVICE T* shared_pointer(std::uint32_t address) {
  return static_cast<T*>(__cvta_shared_to_generic(address));
}

// A pointer to 16 bytes that the calling thread is about to write by means that the emulator cannot see.
TILEGEMM_DEVICE void* chunk_to_write(std::uint32_t address) { return shared_pointer<void>(address); }

template <class T>
TILEGEMM_DEVICE T load_shared(std::uint32_t address) {
  return *shared_pointer<T>(address);
}

template <class T>
TILEGEMM_DEVICE void store_shared(std::uint32_t address, T value) {
  *shared_pointer<T>(address) = value;
}

template <class T>
TILEGEMM_DEVICE T load_global(const T* address) {
  return *address;
}

template <class T>
TILEGEMM_DEVICE void store_global(T* address, T value) {
  *address = value;
}

// Stores 16 bytes that the kernel will not touch again, so that they push nothing else out of the caches.
TILEGEMM_DEVICE void store_streaming(uint4* address, uint4 value) { __stcs(address, value); }

// Prefetches the cache line at `address` into L2.
TILEGEMM_DEVICE void prefetch_global(const void* address) { asm volatile("prefetch.L2 [%0];" ::"l"(address)); }

// Loads four 8x8 matrices of 16-bit elements. Lane 8i + r gives the address of line r of matrix i.
template <bool Transpose>
TILEGEMM_DEVICE uint4 ldmatrix([[maybe_unused]] std::uint32_t address) {
  uint4 words{};
  TILEGEMM_FROM_SM80(
      if constexpr (Transpose) asm volatile(
          "ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];" : "=r"(words.x), "=r"(words.y),
          "=r"(words.z), "=r"(words.w) : "r"(address) : "memory");
      else asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];" : "=r"(words.x),
                        "=r"(words.y), "=r"(words.z), "=r"(words.w) : "r"(address) : "memory");)
  return words;
}

// Stores four 8x8 matrices, as the inverse of ldmatrix().
template <bool Transpose>
TILEGEMM_DEVICE void stmatrix([[maybe_unused]] std::uint32_t address, [[maybe_unused]] uint4 words) {
#if TILEGEMM_HOPPER
  if constexpr (Transpose)
    asm volatile("stmatrix.sync.aligned.m8n8.x4.trans.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(address), "r"(words.x),
                 "r"(words.y), "r"(words.z), "r"(words.w)
                 : "memory");
  else
    asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(address), "r"(words.x),
                 "r"(words.y), "r"(words.z), "r"(words.w)
                 : "memory");
#endif
}

// Orders earlier shared memory accesses by threads and by cp.async before later ones by wgmma and TMA, which use the
// async proxy.
TILEGEMM_DEVICE void fence_proxy_async() {
  TILEGEMM_ON_HOPPER(::cuda::ptx::fence_proxy_async(::cuda::ptx::space_shared);)
}

}  // namespace tilegemm::detail::arch
#endif
