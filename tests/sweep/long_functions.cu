// Functions too long for nvcc to inline by choice, in every place where a user can put one beside a mainloop. All of
// these kernels must stay pipelined, and none may spill. They are compiled and inspected, and never run.
#include <tilegemm/gemm.hpp>

namespace {

namespace tg = tilegemm;
using A = tg::RowMajor<const __nv_bfloat16>;
using B = tg::ColMajor<const __nv_bfloat16>;
using D = tg::RowMajor<__nv_bfloat16>;

struct Mish {
  __device__ float operator()(float x) const { return x * tanhf(log1pf(expf(x))); }
};

struct Blend {
  __device__ float operator()(float x, float c, float row, float col) const { return erff(x * row) + expm1f(c) * col; }
};

struct Combine {
  __device__ float operator()(float x, float c, float e, float row, float col) const { return x * row + c * e + col; }
};

// This file is compiled with warnings as errors, so it fails if nvcc calls `pure` unused.
struct Softplus {
  static constexpr bool pure = true;

  __device__ float operator()(float x) const { return log1pf(expf(x)); }
};

__host__ __device__ auto long_epilogue(const float* vector, A matrix) {
  return tg::bias(vector) | tg::map(Mish{}) | tg::map(Blend{}, matrix, tg::per_row(vector), tg::per_col(vector)) |
         tg::scale_rows(vector) | tg::gelu | tg::add(matrix) | tg::map(Mish{}) | tg::map(Softplus{});
}

using Pipe = tg::Pipeline<tg::Config<tg::Tile<128, 128, 64>, tg::Stages<3>, tg::Tma, tg::Producer>, A, B>;
using Store = tg::StagedStore<tg::StoreTarget<D>, Pipe::Result::rows, Pipe::Result::cols, 1>;

struct Storage {
  Pipe::Storage pipe;
  Store::Storage stores[Pipe::warpgroups];
};

struct Arguments {
  Pipe::SourceA a;
  Pipe::SourceB b;
  tg::StoreTarget<D> d;
  tg::Schedule schedule;
  const float* vector;
  A matrix;
};

using Crew = tg::Crew<tg::Config<tg::Warpgroups<1>, tg::Producer>>;
using Ring =
    tg::Ring<Crew, 2, tg::SharedTile<A::Element, 64, 64, A::order>, tg::SharedTile<B::Element, 64, 32, B::order>>;

}  // namespace

tg::Status library_kernel(A a, B b, D d, const float* vector) {
  return tg::gemm<tg::Config<tg::Tile<128, 256, 64>, tg::Cluster<2, 1>>>(a, b, d, tg::bias(vector) | tg::map(Mish{}));
}

tg::Status function_on_a(A a, B b, D d) {
  return tg::gemm<tg::Config<tg::Tile<128, 192, 64>>>(tg::transformed(a, tg::map(Mish{})), b, d);
}

// With fewer inputs, two blocks of this tile share an SM. With these, that would spill.
tg::Status many_inputs_on_a(A a, B b, tg::RowMajor<float> d, const float* vector) {
  const auto steps = tg::map(Combine{}, a, d, tg::per_row(vector), tg::per_col(vector)) | tg::map(Mish{});
  return tg::gemm<tg::Config<tg::Tile<64, 64, 64>, tg::SplitK<1>, tg::Stages<6>>>(tg::transformed(a, steps), b, d);
}

tg::Status two_matrices_beside_a_row_major_b(A a, D d) {
  using Wide = tg::Config<tg::Tile<128, 256, 64>, tg::Cluster<1, 1>, tg::MinWidth<200>>;
  return tg::gemm<Wide>(a, a, d, tg::map(Combine{}, a, a, 1.0F, 2.0F));
}

// These two leave an epilogue the fewest registers.
tg::Status largest_tile(A a, B b, D d, const float* vector) {
  return tg::gemm<tg::Config<tg::Tile<256, 192, 64>>>(a, b, d, tg::bias(vector) | tg::gelu);
}

tg::Status floats_in_and_out(A a, B b, tg::RowMajor<float> d) {
  return tg::gemm<tg::Config<tg::Tile<128, 256, 64>, tg::Cluster<1, 1>>>(a, b, d, tg::scale(2) | tg::add(3, d));
}

__global__ void __launch_bounds__(Pipe::threads, 1) epilogue_in_split(const __grid_constant__ Arguments in) {
  Pipe pipe;
  pipe.split([&](auto loader) { loader.load(in.a, in.b, {}); },
             [&](auto multiplier) {
               tg::store(multiplier.multiply(in.a, in.b, {}), in.d.view, long_epilogue(in.vector, in.matrix));
             });
}

__global__ void __launch_bounds__(Pipe::threads, 1) many_products_in_a_schedule(const __grid_constant__ Arguments in) {
  auto& shared = tg::dynamic_shared<Storage>();
  Pipe pipe(shared.pipe);
  const tg::Work first = in.schedule.first();
  pipe.split(
      [&](auto loader) {
        in.schedule.for_each(first, [&](tg::Work work) {
          for (int i = 0; i < 4; ++i) loader.load(in.a, in.b, work.origin, work.steps);
        });
      },
      [&](auto multiplier) {
        Store store(shared.stores[multiplier.warpgroup()], in.d);
        const auto take = [&](Pipe::Result product) {
          product.transform(Mish{});
          store.take(product);
        };
        const auto advance = [&] { store.advance(); };
        in.schedule.for_each(first, [&](tg::Work work) {
          take(multiplier.multiply(in.a, in.b, work.origin, work.steps, advance));
          take(multiplier.multiply(in.a, in.b, work.origin, work.steps, advance));
          take(multiplier.multiply_add(multiplier.multiply(in.a, in.b, work.origin, work.steps), in.a, in.b,
                                       work.steps));
        });
      });
}

__global__ void __launch_bounds__(Crew::threads, 1) epilogue_in_a_crew(A a, B b, D d, const float* vector, int steps) {
  const Crew crew;
  Ring ring(tg::dynamic_shared<Ring::Storage>(), crew);
  crew.split(
      [&] {
        for (int k = 0; k < 64 * steps; k += 64) ring.load(tg::tile_at(a, {0, k}), tg::tile_at(b, {k, 0}));
      },
      [&] {
        auto sum = tg::accumulate(tg::fresh, steps, [&](int) { return tg::operands(ring.acquire()); });
        tg::store(tg::Product<64, 32>{std::move(sum), {}, {64, 32}}, d, long_epilogue(vector, a));
      });
}
