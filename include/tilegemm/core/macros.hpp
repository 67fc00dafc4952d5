// The version, and the few spellings that differ between nvcc and a host compiler.
#pragma once

/// 10000 * major + 100 * minor + patch.
#define TILEGEMM_VERSION 10100

#if defined(__CUDACC__) && defined(TILEGEMM_EMULATE)
#error "tilegemm: the emulator is plain C++; compile with the host compiler (g++ -x c++), or drop -DTILEGEMM_EMULATE"
#endif

// Every later `namespace tilegemm` reopens this one, so each symbol carries the release's number, and shared libraries
// that were built on different releases never bind to each other's code or data.
#define TILEGEMM_PASTE(first, second) first##second
#define TILEGEMM_NAMESPACE_OF(version) TILEGEMM_PASTE(tilegemm_v, version)
inline namespace TILEGEMM_NAMESPACE_OF(TILEGEMM_VERSION) {
namespace tilegemm {}
}  // namespace TILEGEMM_NAMESPACE_OF(TILEGEMM_VERSION)

#ifdef __CUDACC__
#define TILEGEMM_DEVICE __device__ __forceinline__
#define TILEGEMM_HOST_DEVICE __host__ __device__ __forceinline__
/// Write it after a lambda's parameters. It is to a lambda what __forceinline__ is to a function.
#define TILEGEMM_INLINE __attribute__((always_inline))
/// `#pragma unroll`, without a warning in the emulator.
#define TILEGEMM_UNROLL _Pragma("unroll")
/// `#pragma unroll 1`, without a warning in the emulator.
#define TILEGEMM_NO_UNROLL _Pragma("unroll 1")
#define TILEGEMM_UNROLL_FOUR _Pragma("unroll 4")
#else
#define TILEGEMM_DEVICE inline
#define TILEGEMM_HOST_DEVICE inline
#define TILEGEMM_INLINE
#define TILEGEMM_UNROLL
#define TILEGEMM_NO_UNROLL
#define TILEGEMM_UNROLL_FOUR
#endif

// Marks a template of a device header that only the host instantiates. NVRTC refuses even to parse a host function.
#ifdef __CUDACC_RTC__
#define TILEGEMM_HOST __device__
#else
#define TILEGEMM_HOST
#endif

// A constant that both host and device code may take by reference.
#ifdef __CUDA_ARCH__
#define TILEGEMM_CONSTANT static __device__ constexpr
#else
#define TILEGEMM_CONSTANT inline constexpr
#endif
