// The parts of the benchmark. Every problem is D[m, n] = job(A[m, k] * B[k, n]) in bf16, packed, with a row-major D.
#pragma once

#include <cuda_runtime.h>

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include <tilegemm/dynamic.hpp>

namespace tilegemm {
class Plan;
}  // namespace tilegemm

namespace bench {

namespace tg = tilegemm;

inline void check(cudaError_t error) {
  if (error != cudaSuccess) throw std::runtime_error(std::string("CUDA: ") + cudaGetErrorString(error));
}

using DeviceMemory = std::shared_ptr<void>;

inline DeviceMemory allocate(std::size_t bytes) {
  void* data = nullptr;
  check(cudaMalloc(&data, bytes));
  return {data, cudaFree};
}

enum class Job {
  product,
  gelu,    // With a bias, and by the tanh formula.
  add,     // Plus C.
  swiglu,  // With a second B.
  int4,    // With B packed.
};

// For Job::int4, B holds multiples of this from -8 to 7.
inline constexpr float int4_scale = 0.375F;

// Reading this much leaves nothing older in L2.
inline constexpr std::size_t cold_bytes = 200 << 20;

struct Shape {
  std::string group;
  std::string layout;  // A letter each for A and B: n is row-major, t column-major.
  std::int64_t m, n, k;
  Job job = Job::product;

  // The least time that the current GPU's tensor cores and memory allow.
  double floor_us() const;
  bool operator==(const Shape&) const = default;
};

std::vector<Shape> suite();
std::vector<Shape> further_shapes();
std::vector<Shape> random_shapes(std::uint64_t seed, int count);
std::vector<Shape> llama_shapes(std::uint64_t seed);
std::string name_of(const Shape& shape);
Shape parse_shape(const std::string& text);

// Makes the portable path choose and launch as on a GPU that has only this much shared memory for a block.
void limit_shared_memory(int bytes);

// Normal(0, 1) inputs, in enough copies that taking them in turn finds L2 cold.
class Operands {
 public:
  explicit Operands(const Shape& shape);

  int copies() const { return copies_; }
  tg::AnyView a(int copy) const;
  tg::AnyView b(int copy) const;
  tg::AnyView d() const;
  Job job() const { return shape_.job; }
  tg::AnyView up(int copy) const;
  // The bias is its first row.
  tg::AnyView c() const;

  void poison_result() const;
  // How many elements of D are further from the fp64 product of the first copies than rounding explains.
  std::int64_t wrong_elements() const;

 private:
  Shape shape_;
  std::size_t a_bytes_, b_bytes_;
  int copies_;
  DeviceMemory inputs_, c_, result_, reference_;
};

// Starts one multiplication of the given copy of the operands.
using Launch = std::function<void(int copy, cudaStream_t)>;

// d = silu(gate) * up, for a multiple of 8 elements.
void pointwise_swiglu(const void* gate, const void* up, void* d, std::int64_t count, cudaStream_t stream);

// d = a * b, plus c unless that is null.
using Product = std::function<void(const void* a, const void* b, const void* c, void* d, cudaStream_t)>;

// cuBLASLt's best candidates for matrices like these, its first choice first. With a bias, they add it and take GELU.
std::vector<Product> cublas_products(const tg::AnyView& a, const tg::AnyView& b, const tg::AnyView& d,
                                     const void* bias = nullptr);

// A CUDA graph that goes through the copies.
class Replay {
 public:
  Replay(const Launch& launch, int copies, double expected_us);

  // A graph of the launches 0 to `launches` - 1, which has not run yet.
  Replay(const Launch& launch, int launches);

  // The mean time of one launch, over about this long.
  double microseconds(double milliseconds);

 private:
  friend std::vector<double> burst_microseconds(const std::vector<Replay>& replays, int rounds);
  double run(int times) const;

  std::shared_ptr<CUgraphExec_st> graph_;
  int launches_;
  double graph_milliseconds_ = 0;
};

// The median of the rounds, each `milliseconds` untimed and as long again timed. The card runs at its power cap and its
// clock follows a kernel slowly, so shorter bursts measure the previous kernel's appetite. The clock also swings by up
// to a tenth for some seconds after a load begins, so the order is random: a fixed one gives each dip to the same
// kernel.
std::vector<double> sustained_microseconds(std::vector<Replay>& replays, double milliseconds, int rounds);

// The least time of one launch of each, over rounds in which each graph runs once, straight after the one before.
std::vector<double> burst_microseconds(const std::vector<Replay>& replays, int rounds);

// The host's time for one launch, outside a graph.
double host_microseconds(const Launch& launch);

// Our kernels, by name, and then by layout or fused group.
struct Contender {
  Launch launch;
  std::string description;
};
using Gemm = std::function<Contender(const Operands&)>;

inline std::map<std::string, std::map<std::string, Gemm>>& kernels() {
  static std::map<std::string, std::map<std::string, Gemm>> all;
  return all;
}

// What makes a plan of the plain call, by layout.
inline std::map<std::string, tg::Plan (*)(const Operands&)>& planners() {
  static std::map<std::string, tg::Plan (*)(const Operands&)> all;
  return all;
}

}  // namespace bench
