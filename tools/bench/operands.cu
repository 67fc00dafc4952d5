// Makes the inputs, and checks a result against fp64.
#include <algorithm>

#include "bench.hpp"

namespace bench {
namespace {

using bf16 = __nv_bfloat16;

__global__ void fill_normal(bf16* values, std::size_t count) {
  for (std::size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) {
    std::uint64_t bits = (i + 1) * 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    const float radius = sqrtf(-2 * logf(((bits >> 40) + 1) * 0x1p-24F));
    values[i] = __float2bfloat16(radius * cospif((bits >> 8 & 0xffffff) * 0x1p-23F));
  }
}

__global__ void round_to_int4(bf16* values, std::size_t count) {
  for (std::size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x)
    values[i] = __float2bfloat16(int4_scale * fminf(fmaxf(rintf(__bfloat162float(values[i]) / int4_scale), -8), 7));
}

__device__ double element(const tg::AnyView& view, std::int64_t row, std::int64_t col) {
  if (row >= view.rows || col >= view.cols) return 0;
  return __bfloat162float(static_cast<const bf16*>(
      view.data)[view.order == tg::Order::row_major ? row * view.ld + col : col * view.ld + row]);
}

// Each block takes 64 x 64 of the product, and each of its threads 4 x 4.
__global__ void multiply_in_fp64(tg::AnyView a, tg::AnyView b, float* product) {
  __shared__ double left[16][64], right[16][64];
  const std::int64_t across = (b.cols + 63) / 64, row = blockIdx.x / across * 64, col = blockIdx.x % across * 64;
  const int y = threadIdx.x / 16, x = threadIdx.x % 16;
  double sums[4][4]{};
  for (std::int64_t k = 0; k < a.cols; k += 16) {
    for (int i = x; i < 64; i += 16) left[y][i] = element(a, row + i, k + y), right[y][i] = element(b, k + y, col + i);
    __syncthreads();
    for (int step = 0; step < 16; ++step)
      for (int i = 0; i < 4; ++i)
        for (int j = 0; j < 4; ++j) sums[i][j] += left[step][y + 16 * i] * right[step][x + 16 * j];
    __syncthreads();
  }
  for (int i = 0; i < 4; ++i)
    for (int j = 0; j < 4; ++j)
      if (row + y + 16 * i < a.rows && col + x + 16 * j < b.cols)
        product[(row + y + 16 * i) * b.cols + col + x + 16 * j] = static_cast<float>(sums[i][j]);
}

// `product` is followed by the second one, if the job has two.
__global__ void count_wrong(Job job, const bf16* result, const float* product, const bf16* c, std::size_t count,
                            std::size_t cols, float slack, unsigned long long* wrong) {
  for (std::size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) {
    double x = product[i], allowed = slack;
    if (job == Job::add) {
      x += __bfloat162float(c[i]);
    } else if (job == Job::gelu) {
      x += __bfloat162float(c[i % cols]);
      x *= (1 + tanh(0.7978845608028654 * (x + 0.044715 * x * x * x))) / 2;
      allowed = 2 * slack + 2e-3;
    } else if (job == Job::swiglu) {
      // The baseline rounds both products to bf16 first.
      const double gate = x, up = product[count + i];
      x = gate / (1 + exp(-gate)) * up;
      allowed = 2 * slack * (fabs(gate) + fabs(up)) + 0x1p-8 * (3 * fabs(x) + fabs(up));
    }
    if (!(fabs(__bfloat162float(result[i]) - x) <= 0x1p-8 * fabs(x) + allowed)) atomicAdd(wrong, 1);
  }
}

struct alignas(16) Eight {
  bf16 each[8];
};

__global__ void swiglu_kernel(const Eight* gates, const Eight* ups, Eight* d, std::int64_t count) {
  const std::int64_t i = std::int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i >= count) return;
  Eight gate = gates[i];
  const Eight up = ups[i];
  for (int j = 0; j < 8; ++j) {
    const float x = __bfloat162float(gate.each[j]);
    gate.each[j] = __float2bfloat16(__fdividef(x, 1 + __expf(-x)) * __bfloat162float(up.each[j]));
  }
  d[i] = gate;
}

int products_in(const Shape& shape) { return shape.job == Job::swiglu ? 2 : 1; }

std::size_t padded_bytes(std::int64_t elements) { return (elements * sizeof(bf16) + 1023) / 1024 * 1024; }

tg::AnyView packed(const void* data, char letter, std::int64_t rows, std::int64_t cols) {
  return {data, tg::Type::bf16, letter == 'n' ? tg::Order::row_major : tg::Order::col_major,
          rows, cols,           letter == 'n' ? cols : rows};
}

}  // namespace

void pointwise_swiglu(const void* gate, const void* up, void* d, std::int64_t count, cudaStream_t stream) {
  swiglu_kernel<<<(count / 8 + 255) / 256, 256, 0, stream>>>(
      static_cast<const Eight*>(gate), static_cast<const Eight*>(up), static_cast<Eight*>(d), count / 8);
  check(cudaGetLastError());
}

Operands::Operands(const Shape& shape)
    : shape_(shape),
      a_bytes_(padded_bytes(shape.m * shape.k)),
      b_bytes_(products_in(shape) * padded_bytes(shape.k * shape.n)),
      copies_(static_cast<int>(std::min<std::size_t>(cold_bytes / (a_bytes_ + b_bytes_) + 1, 2000))),
      inputs_(allocate(copies_ * (a_bytes_ + b_bytes_))),
      c_(allocate(shape.job == Job::product ? 1 : shape.m * shape.n * sizeof(bf16))),
      result_(allocate(shape.m * shape.n * sizeof(bf16))),
      reference_(allocate(products_in(shape) * shape.m * shape.n * sizeof(float))) {
  fill_normal<<<1024, 256>>>(static_cast<bf16*>(inputs_.get()), copies_ * (a_bytes_ + b_bytes_) / sizeof(bf16));
  for (int copy = 0; copy < copies_ && shape.job == Job::int4; ++copy)
    round_to_int4<<<1024, 256>>>(static_cast<bf16*>(const_cast<void*>(b(copy).data)), shape.k * shape.n);
  if (shape.job != Job::product) fill_normal<<<1024, 256>>>(static_cast<bf16*>(c_.get()), shape.m * shape.n);
  for (int i = 0; i < products_in(shape); ++i)
    multiply_in_fp64<<<(shape.m + 63) / 64 * ((shape.n + 63) / 64), 256>>>(
        a(0), i == 0 ? b(0) : up(0), static_cast<float*>(reference_.get()) + i * shape.m * shape.n);
  check(cudaGetLastError());
  check(cudaDeviceSynchronize());
}

tg::AnyView Operands::a(int copy) const {
  return packed(static_cast<char*>(inputs_.get()) + copy * (a_bytes_ + b_bytes_), shape_.layout[0], shape_.m, shape_.k);
}

tg::AnyView Operands::b(int copy) const {
  return packed(static_cast<const char*>(a(copy).data) + a_bytes_, shape_.layout[1], shape_.k, shape_.n);
}

tg::AnyView Operands::up(int copy) const {
  return packed(static_cast<const char*>(b(copy).data) + b_bytes_ / 2, shape_.layout[1], shape_.k, shape_.n);
}

tg::AnyView Operands::c() const { return tg::row_major(static_cast<bf16*>(c_.get()), shape_.m, shape_.n); }

tg::AnyView Operands::d() const { return tg::row_major(static_cast<bf16*>(result_.get()), shape_.m, shape_.n); }

void Operands::poison_result() const { check(cudaMemset(result_.get(), 0xff, shape_.m * shape_.n * sizeof(bf16))); }

std::int64_t Operands::wrong_elements() const {
  const DeviceMemory counter = allocate(sizeof(unsigned long long));
  check(cudaMemset(counter.get(), 0, sizeof(unsigned long long)));
  // Tensor cores truncate as they add, so their error grows with both the sum's size and its length.
  const auto depth = static_cast<float>(shape_.k);
  count_wrong<<<1024, 256>>>(shape_.job, static_cast<const bf16*>(result_.get()),
                             static_cast<const float*>(reference_.get()), static_cast<const bf16*>(c_.get()),
                             shape_.m * shape_.n, shape_.n, sqrtf(depth) * (1e-5F + 1e-8F * depth),
                             static_cast<unsigned long long*>(counter.get()));
  unsigned long long wrong = 0;
  check(cudaMemcpy(&wrong, counter.get(), sizeof wrong, cudaMemcpyDeviceToHost));
  return static_cast<std::int64_t>(wrong);
}

}  // namespace bench
