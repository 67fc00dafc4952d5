// The one GEMM kernel body: a Pipeline, a Scheduler and a TileWriter.
#pragma once

#include <tilegemm/core/path.hpp>
#include <tilegemm/kernel/chunk_signals.hpp>
#include <tilegemm/kernel/gemm_spec.hpp>
#include <tilegemm/kernel/input_staging.hpp>
#include <tilegemm/schedule/scheduler.hpp>

namespace tilegemm::detail {

// Plain data, which the host fills. Kernels that take the same type share the host code that fills it.
template <class End, class TileScheduler, class SourceA, class SourceB, class Target, class Staging>
struct GemmArguments {
  End epilogue;
  TileScheduler scheduler;
  SourceA a = {};
  SourceB b = {};
  Target d = {};
  Staging input = {};
  bool constant_a = false, constant_b = false;
};

// The kernel for one Config, two operands, a BoundEpilogue and a scheduler. It is also the kernel's launch shape.
template <class C, class A, class B, class BoundEnd, Scheduler TileScheduler>
struct Gemm {
  using End = BoundEnd;
  using Full = std::conditional_t<ConfigRule<C>::value,
                                  WithDefaults<C, Tma, Producer, Reserve<staging_reserve(spec_of<C, A, B>())>,
                                               CropsTiles<sets_widths<TileScheduler>>>,
                                  C>;
  using Pipe = Pipeline<Full, A, B>;
  using Multiplier = typename Pipe::Multiplier;
  using Result = typename Pipe::Result;
  using Sum = SumOf<typename B::Element>;
  using WorkTile = typename TileScheduler::WorkTile;
  static constexpr GemmSpec spec = resolve_gemm(spec_of<Checked<Full, A, B>, A, B>(), End::facts);
  using Target =
      std::conditional_t<spec.has_launch_width(), TiledTarget<typename End::First>, StoreTarget<typename End::First>>;
  using Writer = TileWriter<End, Target, spec.storing, spec.store_rows, spec.store_cols, spec.store_buffers,
                            spec.epilogue_registers, TileScheduler::is_ragged>;
  using Signals = ChunkSignals<TileScheduler, Pipe, spec.config.has_producer, spec.config.is_ping_pong>;
  using Input = decltype(std::declval<End>().stageable());
  // A warpgroup that skips a tile would have to release the input's stages too.
  using Staging =
      StagingFor<Pipe, Input,
                 Stageable<Input> && spec.config.uses_tma && spec.can_stage_input() && !TileScheduler::is_ragged>;
  static_assert(spec.config.spread.parts == 1 || std::is_base_of_v<Schedule, TileScheduler> ||
                    (spec.config.spread.cluster_size() == 1 && !spec.has_width()),
                "tilegemm: batches and groups split K over several blocks only with no cluster and no tg::MinWidth");
  static_assert(!has_chunks<TileScheduler> || spec.config.spread.slices() == 1,
                "tilegemm: tg::chunked_rows takes no split of K");
  static_assert(!spec.has_width() || ((std::is_base_of_v<Schedule, TileScheduler> || has_chunks<TileScheduler> ||
                                       sets_widths<TileScheduler>) &&
                                      !decltype(End::steps)::reduces),
                "tilegemm: tg::MinWidth is for one product, or for groups of rows with tg::Swap, and for no reduction");

  using Arguments = GemmArguments<End, TileScheduler, typename Pipe::SourceA, typename Pipe::SourceB, Target, Staging>;

  struct Storage {
    typename Pipe::Storage pipe;
    typename Writer::Storage writers[Pipe::warpgroups];
  };

  static constexpr int threads = Pipe::threads;
  static constexpr int blocks_per_sm = spec.blocks_per_sm;
  static constexpr int shared_bytes = spec.config.is_portable ? Pipe::shared_bytes : sizeof(Storage);
  static constexpr int least_shared_bytes = Pipe::least_shared_bytes;
  static constexpr bool waits_for_previous_grid = true;

  static TILEGEMM_DEVICE void run(const Arguments& in) {
    prefetch_tensor_maps(in);
    auto& shared = dynamic_shared<Storage>();
    Pipe pipe(shared.pipe, WholeKernel{});
    const Work first = in.scheduler.first();
    if (threadIdx.x == warp_size) prefetch_constant_operands(in, first);

    // Producer and consumers each wait for the previous kernel as late as they can.
    pipe.split(
        [&](typename Pipe::Loader loader) TILEGEMM_INLINE {
          in.scheduler.for_each(first_after_split(in, first), [&](const WorkTile& work) TILEGEMM_INLINE {
            // Load.
            loader.load(
                a_of(in, work), b_of(in, work), work.origin, work.steps,
                [&]() TILEGEMM_INLINE {
                  Signals::wait_for_previous_grid();
                  Signals::before_loading(in.scheduler, work);
                },
                crop_of(in, work));
            // The epilogue's inputs come last, or the operands would push them out of L2 again. Beside TMA's loads of
            // a staged one, the prefetches pay only for a second matrix.
            if (threadIdx.x < warp_size && (!in.input.is_on || has_large_inputs))
              in.epilogue.prefetch(work.origin, {Pipe::tile_m, Pipe::tile_n}, extent_of(in, work));
            in.input.load(loader, work.origin);
          });
          Signals::after_loading();
        },
        [&](Multiplier multiplier) TILEGEMM_INLINE {
          Writer writer(shared.writers[multiplier.warpgroup()], in.epilogue, in.d);
          Signals signals;
          Signals::wait_for_previous_grid();
          in.scheduler.for_each(first_after_split(in, first), [&](const WorkTile& work) TILEGEMM_INLINE {
            if (!multiplier.take_turn(a_of(in, work), work.steps) || skips(in, multiplier, work)) return;
            signals.before_product(in.scheduler, work, multiplier, writer);
            // Multiply, and store the previous tile meanwhile.
            Result product = multiplier.multiply(
                a_of(in, work), b_of(in, work), work.origin, work.steps,
                [&]() TILEGEMM_INLINE {
                  writer.advance();
                  signals.under_product(in.scheduler, writer);
                },
                crop_of(in, work));
            product.extent = extent_of(in, work);
            writer.catch_up();
            signals.after_product(in.scheduler, writer);
            // Reduce, and finish.
            if (in.scheduler.reduce(multiplier, product))
              writer.finish(std::move(product), in.input.acquire(multiplier).place());
            signals.after_finishing(in.scheduler, work, writer);
          });
          signals.settle(in.scheduler, writer);
        });
  }

  // Each matrix gets a warp of its own, so that their cache misses on the kernel's parameters overlap.
  static TILEGEMM_DEVICE void prefetch_tensor_maps(const Arguments& in) {
    switch (threadIdx.x) {
      case warp_size: return prefetch<OfA::tma_operands>(in.a);
      case 2 * warp_size: return prefetch<OfB::tma_operands>(in.b);
      case 3 * warp_size: return in.d.prefetch();
      default: return;
    }
  }

 private:
  using OfA = TraitsOf<typename Pipe::SourceA>;
  using OfB = TraitsOf<typename Pipe::SourceB>;

  // Whether the epilogue reads at least as many bytes for each element as two 16-bit matrices have.
  static constexpr bool has_large_inputs = End::Steps::bytes_per_element >= 4;

  // Beside large inputs, ptxas would spill the first work tile across setmaxnreg, so each side finds it again.
  static TILEGEMM_DEVICE Work first_after_split([[maybe_unused]] const Arguments& in, [[maybe_unused]] Work first) {
    if constexpr (has_large_inputs) return in.scheduler.first();
    else return first;
  }

  static TILEGEMM_DEVICE decltype(auto) a_of(const Arguments& in, const WorkTile& work) {
    return OfA::template cut_k<Axis::row>(in.a, work);
  }
  static TILEGEMM_DEVICE decltype(auto) b_of(const Arguments& in, const WorkTile& work) {
    return OfB::template cut_k<Axis::col>(in.b, work);
  }

  // Where the rows and columns end that a work tile may write.
  static TILEGEMM_DEVICE Coord extent_of(const Arguments& in, const WorkTile& work) {
    return Pipe::within_width(in.scheduler.extent(work), in.b, work.origin);
  }
  static TILEGEMM_DEVICE Crop crop_of(const Arguments& in, const WorkTile& work) {
    return {in.scheduler.extent(work).col};
  }

  // Skips a warpgroup whose rows lie past the end of their group. At the power cap, that lets other SMs clock higher.
  static TILEGEMM_DEVICE bool skips([[maybe_unused]] const Arguments& in, [[maybe_unused]] const Multiplier& multiplier,
                                    [[maybe_unused]] const WorkTile& work) {
    if constexpr (TileScheduler::is_ragged && spec.config.has_producer) {
      const Coord end = in.scheduler.extent(work);
      const bool is_outside = work.origin.row + multiplier.first_row() >= end.row || work.origin.col >= end.col;
      // Every warp has a part in adding up a split K.
      if (is_outside && !in.scheduler.is_split()) {
        multiplier.skip(in.a, in.b, work.steps);
        return true;
      }
    }
    return false;
  }

  // Calls prefetch(arguments...) on a source's first `Count` TmaOperands.
  template <int Count, class Source, class... Where>
  static TILEGEMM_DEVICE void prefetch([[maybe_unused]] const Source& source, [[maybe_unused]] Where... origin) {
    if constexpr (Count > 0) {
      prefetch<Count - 1>(source, origin...);
      TraitsOf<Source>::tma_operand(source, Count - 1).prefetch(origin...);
    }
  }

  // Brings the first steps of an operand into L2 before the previous kernel has ended, if the caller allows that.
  static TILEGEMM_DEVICE void prefetch_constant_operands(const Arguments& in, Work first) {
    const int end = in.constant_a || in.constant_b ? smaller(first.steps.end, first.steps.begin + Pipe::stages) : 0;
    TILEGEMM_NO_UNROLL
    for (int step = first.steps.begin; step < end; ++step) {
      const int k = step * Pipe::tile_k;
      if (in.constant_a) prefetch<smaller(OfA::tma_operands, 1)>(in.a, Position{first.origin.row, k});
      if (in.constant_b) prefetch<smaller(OfB::tma_operands, 1)>(in.b, Position{k, first.origin.col});
    }
  }
};

// This is static, like everything that leads to it, so that each file launches the image that it was compiled for.
// A kernel that is `Only` ever chosen on one path is empty on the other, which saves compiling it.
template <class Kernel, Path Only>
static __global__ void __launch_bounds__(Kernel::threads, Kernel::blocks_per_sm)
    gemm_kernel(const __grid_constant__ typename Kernel::Arguments in) {
  TILEGEMM_IF (arch::is_compiled_for(Only)) Kernel::run(in);
}

}  // namespace tilegemm::detail
