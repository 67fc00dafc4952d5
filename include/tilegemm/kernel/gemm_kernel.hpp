// The one GEMM kernel body. It uses nothing that a user's kernel cannot.
#pragma once

#include <tilegemm/epilogue/staged_store.hpp>
#include <tilegemm/kernel/dependent_launch.hpp>
#include <tilegemm/kernel/pipeline.hpp>
#include <tilegemm/schedule/persistent.hpp>

namespace tilegemm::detail {

// The types and sizes of the kernel for one Config and three kinds of view. It is also the kernel's launch shape.
template <class C, class A, class B, class D>
struct Gemm {
  static constexpr int staging_bytes = Geometry<C>::warpgroups * staging_bytes_per_warpgroup;
  using Pipe =
      Pipeline<std::conditional_t<ConfigRule<C>::value, WithDefaults<C, Tma, Producer, Reserve<staging_bytes>>, C>, A,
               B>;

  static constexpr int warpgroup_rows = Pipe::tile_m / Pipe::warpgroups;
  static constexpr int store_buffers = Pipe::shared_bytes + 2 * staging_bytes <= max_shared_bytes ? 2 : 1;
  using Target = StoreTarget<typename D::Element, D::order>;
  using Store = StagedStore<Target, warpgroup_rows, Pipe::tile_n, store_buffers>;
  using Schedule = PersistentSchedule<Pipe::tile_m, Pipe::tile_n, typename Pipe::ClusterShape>;

  // Where a finished tile fits beside the next one's accumulators, it is stored under that one's first steps.
  static constexpr int finished_registers =
      warpgroup_rows * Pipe::tile_n * sizeof(typename D::Element) / 4 / warpgroup_size;
  static constexpr bool defers_store = finished_registers + 8 <= Pipe::spare_registers;

  struct Arguments {
    typename Pipe::SourceA a;
    typename Pipe::SourceB b;
    Target d;
    Schedule schedule;
  };

  struct Storage {
    typename Pipe::Storage pipe;
    typename Store::Storage store[Pipe::warpgroups];
  };

  static constexpr int threads = Pipe::threads;
  static constexpr int cluster_size = Pipe::cluster_size;
  static constexpr int shared_bytes = sizeof(Storage);
  static constexpr int least_shared_bytes = Pipe::least_shared_bytes;
  static constexpr bool waits_for_previous_grid = true;
};

// Static, like everything that leads to it, so that each file launches the image that it was compiled for.
template <class Kernel>
static __global__ void __launch_bounds__(Kernel::threads, 1)
    gemm_kernel(const __grid_constant__ typename Kernel::Arguments in) {
  using Pipe = typename Kernel::Pipe;
  if (threadIdx.x == warp_size) {
    if constexpr (tma_bytes<typename Pipe::SourceA> != 0) in.a.prefetch(), in.b.prefetch();
    in.d.prefetch();
  }
  auto& shared = dynamic_shared<typename Kernel::Storage>();
  Pipe pipe(shared.pipe);
  wait_for_previous_grid();

  pipe.split(
      [&](auto loader) { in.schedule.for_each([&](Work work) { loader.load(in.a, in.b, work.origin, work.steps); }); },
      [&](auto multiplier) {
        typename Kernel::Store store(shared.store[multiplier.warpgroup()], in.d);
        in.schedule.for_each([&](Work work) {
          store.take(multiplier.multiply(in.a, in.b, work.origin, work.steps, [&] {
            if constexpr (Kernel::defers_store) store.advance();
          }));
          if constexpr (!Kernel::defers_store) store.flush();
        });
      });
}

}  // namespace tilegemm::detail
