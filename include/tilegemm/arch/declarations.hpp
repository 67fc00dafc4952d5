// Lets a host compiler parse device code, whose types and constants the run-time compiler's host half shares. Nothing
// here is defined, since no device function is ever called.
#pragma once

#include <cuda_runtime.h>

#include <cmath>
#include <cstddef>

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): the names are CUDA's
#ifndef __launch_bounds__
#define __launch_bounds__(...)
#endif

namespace tilegemm {

extern const uint3 threadIdx, blockIdx;
extern const dim3 blockDim, gridDim;

std::size_t __cvta_generic_to_shared(const void* pointer);
void* __cvta_shared_to_generic(std::size_t address);
void __syncwarp();
void __syncthreads();
unsigned __ballot_sync(unsigned mask, int predicate);
template <class T>
T __shfl_sync(unsigned mask, T value, int lane, int width = 32);
template <class T>
T __shfl_up_sync(unsigned mask, T value, unsigned distance);
template <class T>
T __shfl_xor_sync(unsigned mask, T value, int bits);
void __stcs(uint4* address, uint4 value);
unsigned __byte_perm(unsigned low, unsigned high, unsigned selector);
unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift);
unsigned __funnelshift_l(unsigned low, unsigned high, unsigned shift);
unsigned __vabsdiffu4(unsigned a, unsigned b);
int __popc(unsigned bits);
float __fdividef(float a, float b);
float __frcp_rn(float x);
float rsqrtf(float x);

}  // namespace tilegemm
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
