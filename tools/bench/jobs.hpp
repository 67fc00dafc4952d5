// What jobs.py passes to each job. Everything is packed, A and D are row-major, and B is column-major.
#pragma once

#include <cuda_runtime.h>

#include <cstdint>
#include <cstdio>
#include <exception>

namespace bench {

struct Tensors {
  const void *a, *b;  // For a batch by pointers, these and `d` are the arrays.
  void* d;
  const float *a_scales, *b_scales;
  const int* ends;
  std::int64_t m, n, k, count;
  std::int64_t expected_count;  // Of masked rows, whose counts take the place of `ends`.
  cudaStream_t stream;
};

// No exception may reach Python.
template <class Work>
bool succeeds(const Work& work) {
  try {
    work();
    return true;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return false;
  }
}

}  // namespace bench
