// An Ampere-style cuda::pipeline loop that feeds wgmma. The copies are the usual ones. The ring says where each chunk
// goes, and takes the place of the loop's __syncthreads().
#include <cuda/pipeline>

#include "example.hpp"

using Copies = cuda::pipeline<cuda::thread_scope_thread>;

// Copies from a view whose lines are multiples of 16 bytes.
template <class View>
struct Copied {
  using Element = __half;
  static constexpr tg::Order order = View::order;

  View view;
  Copies* copies;

  template <class Slot>
  __device__ void fill(Slot slot, tg::Coord origin) const {
    slot.for_each_chunk([&](tg::Coord at, __half* chunk) {
      if (view.contains(origin + at))
        cuda::memcpy_async(chunk, &view[origin + at], cuda::aligned_size_t<16>(16), *copies);
      else *reinterpret_cast<uint4*>(chunk) = {};
    });
  }
};

using A = tg::RowMajor<const __half>;
using B = tg::ColMajor<const __half>;
using Crew = tg::Crew<tg::Config<tg::Warpgroups<2>>>;
constexpr int tile_m = 128, tile_n = 128, tile_k = 64, stages = 3;
using Ring = tg::Ring<Crew, stages, tg::SharedTile<__half, tile_m, tile_k, A::order>,
                      tg::SharedTile<__half, tile_k, tile_n, B::order>>;

__global__ void __launch_bounds__(Crew::threads, 1) multiply(A a, B b, tg::RowMajor<float> d) {
  const Crew crew;
  Ring ring(tg::dynamic_shared<Ring::Storage>(), crew);
  const tg::Coord origin{static_cast<int>(blockIdx.x) * tile_m, static_cast<int>(blockIdx.y) * tile_n};
  const int steps = tg::ceil_div(static_cast<int>(a.cols), tile_k);

  Copies copies = cuda::make_pipeline();
  const Copied<A> from_a{a, &copies};
  const Copied<B> from_b{b, &copies};
  const auto fetch = [&](int step) {
    if (step >= steps) return;
    copies.producer_acquire();
    ring.load(tg::tile_at(from_a, {origin.row, step * tile_k}), tg::tile_at(from_b, {step * tile_k, origin.col}));
    copies.producer_commit();
  };
  const auto next = [&](int /*step*/) {
    copies.consumer_wait();
    copies.consumer_release();
    return tg::operands(ring.acquire());
  };

  for (int step = 0; step < stages - 1; ++step) fetch(step);
  const auto sum = tg::accumulate(tg::fresh, steps, next, [&](int step) { fetch(step + stages - 1); });
  tg::store(sum, d, origin + tg::Coord{crew.warpgroup() * sum.rows, 0});
}

int main() try {
  constexpr std::int64_t m = emulated ? 150 : 700, n = emulated ? 70 : 500, k = emulated ? 328 : 1000;
  const auto a = random_values<__half>(m * k), b = random_values<__half>(k * n);
  const DeviceArray<__half> on_a(a), on_b(b);
  const DeviceArray<float> on_d(std::vector<float>(m * n, NAN));
  tg::launch<tg::Block<Crew::threads, sizeof(Ring::Storage)>>(
      multiply, dim3(tg::ceil_div(m, tile_m), tg::ceil_div(n, tile_n)), nullptr, tg::row_major(on_a.data(), m, k),
      tg::col_major(on_b.data(), k, n), tg::row_major(on_d.data(), m, n))
      .check();

  const std::vector<float> d = on_d.to_host();
  double worst = 0;
  for (std::int64_t row = 0; row < m; ++row)
    for (std::int64_t col = 0; col < n; ++col) {
      double sum = 0;
      for (std::int64_t i = 0; i < k; ++i) sum += double{tg::to_float(a[row * k + i])} * tg::to_float(b[col * k + i]);
      worst = worse(worst, sum - d[row * n + col]);
    }
  return report("cuda_pipeline", worst, 2e-3);
} catch (const tg::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
