// Stands for library code: a spill in here must be blamed on the line that called it.
#pragma once

template <int Count>
__device__ __forceinline__ void gather(float (&values)[Count], const volatile float* from) {
  for (int i = 0; i < Count; ++i) values[i] = from[i + threadIdx.x];
}
