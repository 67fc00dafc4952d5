// What every example needs and none is about: device arrays, random inputs and a clock.
#pragma once

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <vector>

#if defined(__CUDACC__) || defined(TILEGEMM_EMULATE)
#include <tilegemm/gemm.hpp>
#else
#include <tilegemm/jit.hpp>
#endif

namespace tg = tilegemm;

#ifdef TILEGEMM_EMULATE
inline constexpr bool emulated = true;
#else
inline constexpr bool emulated = false;
#endif

inline void check(cudaError_t error) {
  if (error == cudaSuccess) return;
  std::fprintf(stderr, "CUDA: %s\n", cudaGetErrorString(error));
  std::exit(1);
}

template <class T>
class DeviceArray {
 public:
  explicit DeviceArray(std::size_t size) : size_(size) { check(cudaMalloc(&data_, size_ * sizeof(T))); }
  explicit DeviceArray(const std::vector<T>& values) : DeviceArray(values.size()) {
    check(cudaMemcpy(data_, values.data(), size_ * sizeof(T), cudaMemcpyHostToDevice));
  }
  DeviceArray(const DeviceArray&) = delete;
  DeviceArray& operator=(const DeviceArray&) = delete;
  ~DeviceArray() { cudaFree(data_); }

  T* data() const { return data_; }

  std::vector<T> to_host() const {
    std::vector<T> values(size_);
    check(cudaMemcpy(values.data(), data_, size_ * sizeof(T), cudaMemcpyDeviceToHost));
    return values;
  }

 private:
  T* data_ = nullptr;
  std::size_t size_;
};

// Drawn from normal(0, spread), the same on every run.
template <class T>
std::vector<T> random_values(std::size_t count, double spread = 1) {
  static std::mt19937 engine;
  std::normal_distribution<float> normal;
  std::vector<T> values(count);
  for (T& value : values) value = tg::from_float<T>(static_cast<float>(spread) * normal(engine));
  return values;
}

// The larger magnitude, or NaN once either is.
inline double worse(double worst, double error) {
  return std::isnan(worst) || std::fabs(error) <= worst ? worst : std::fabs(error);
}

// Prints the verdict, and returns the program's exit status.
inline int report(const char* what, double worst_error, double tolerance) {
  std::printf("%s: %s, at most %.2g from fp64\n", what, worst_error <= tolerance ? "correct" : "WRONG", worst_error);
  return worst_error <= tolerance ? 0 : 1;
}

// The mean seconds that one call of `work` keeps the GPU busy.
template <class Work>
double seconds_of(int repeats, const Work& work) {
  cudaEvent_t start = nullptr, end = nullptr;
  check(cudaEventCreate(&start));
  check(cudaEventCreate(&end));
  check(cudaEventRecord(start));
  for (int i = 0; i < repeats; ++i) work();
  check(cudaEventRecord(end));
  check(cudaEventSynchronize(end));
  float milliseconds = 0;
  check(cudaEventElapsedTime(&milliseconds, start, end));
  check(cudaEventDestroy(start));
  check(cudaEventDestroy(end));
  return milliseconds / 1e3 / repeats;
}
