// Adds up FP8 products. The tensor core keeps only some 14 bits of a sum, so each 128 of K starts afresh there, and is
// then added to fp32 registers, times its block scales.
#pragma once

#include <cstdint>

#include <tilegemm/pipeline/scale_tile.hpp>
#include <tilegemm/tile/loop.hpp>

namespace tilegemm::detail {

// A step has a part for each slab of each 128 of K. A stage holds A, B, and perhaps the scales of each.
template <class Ring>
class Promotion {
  using A = typename Ring::template Tile<0>;
  using B = typename Ring::template Tile<1>;
  static constexpr int rows = A::rows / Ring::warpgroups, slabs = rows / slab_rows;
  static constexpr int parts = A::cols / promotion_depth * slabs;

 public:
  using Sums = Accumulator<rows, B::cols>;

  // With one partial sum. While this warpgroup adds, the next wgmma is another warpgroup's.
  template <class Meanwhile>
  static TILEGEMM_DEVICE Sums in_turns(Ring& ring, Sums sums, int count, const Meanwhile& meanwhile) {
    TILEGEMM_NO_UNROLL
    for (int step = 0; step < count; ++step) {
      auto stage = ring.acquire();
      static_for<parts>([&](auto part) {
        constexpr int panel = decltype(part)::value / slabs, slab = decltype(part)::value % slabs;
        auto scales = read_scales(stage, panel, slab);
        auto pending = issue(fresh, part_of(stage, panel, slab));
        hold_back(scales);
        if (part.value == 0) meanwhile(step);
        const auto partial = std::move(pending).wait();
        if constexpr (decltype(part)::value == parts - 1) [[maybe_unused]]
          const auto released = std::move(stage);
        add(sums, slab, partial, scales);
      });
    }
    return sums;
  }

  // With two, so that the next wgmma is this warpgroup's own. For steps of one part.
  template <class Meanwhile>
  static TILEGEMM_DEVICE Sums overlapped(Ring& ring, Sums sums, int count, const Meanwhile& meanwhile) {
    if (count <= 0) return sums;
    decltype(read_scales(ring.acquire(), 0, 0)) scales;
    const auto start = [&] {
      auto stage = ring.acquire();
      scales = read_scales(stage, 0, 0);
      auto pending = issue(fresh, operands<0, 1>(std::move(stage)));
      hold_back(scales);
      return pending;
    };
    const auto step = [&](auto pending, int i) {
      const auto partial = std::move(pending).wait();
      const auto its_scales = scales;
      auto next = start();
      add(sums, 0, partial, its_scales);
      meanwhile(i + 1);
      return next;
    };
    auto first = start();
    meanwhile(0);
    pipelined(count - 1, std::move(first), step,
              [&](auto pending) { add(sums, 0, std::move(pending).wait(), scales); });
    return sums;
  }

 private:
  // Those of a thread's two rows, and of its columns.
  template <int Run>
  struct Scales {
    static constexpr int count = Run == 1 ? B::cols / 4 : B::cols / Run;
    float of_rows[2], of_cols[count];

    TILEGEMM_DEVICE float at(int i) const {
      return of_rows[i / 2 % 2] * of_cols[Run == 1 ? i / 4 * 2 + i % 2 : i / 4 * 8 / Run];
    }
  };

  static TILEGEMM_DEVICE auto part_of(const Stage<Ring>& stage, int panel, int slab) {
    using Left = SharedOperand<SharedTile<typename A::Element, A::rows, promotion_depth, A::order>, slab_rows, Nothing>;
    using Right =
        SharedOperand<SharedTile<typename B::Element, promotion_depth, B::cols, B::order>, promotion_depth, Nothing>;
    return Operands<Left, Right>(
        {StageAccess::rows_place<0>(stage).moved(panel * A::panel_bytes + A::row_offset(slab * slab_rows)), {}},
        {StageAccess::place<1>(stage).moved(panel * B::panel_bytes), {}});
  }

  static TILEGEMM_DEVICE auto read_scales([[maybe_unused]] const Stage<Ring>& stage, [[maybe_unused]] int panel,
                                          [[maybe_unused]] int slab) {
    if constexpr (Ring::tile_count == 2) {
      return Nothing{};
    } else {
      using Down = typename Ring::template Tile<2>;
      using Across = typename Ring::template Tile<3>;
      const std::uint32_t down = StageAccess::place<2>(stage).address + 4 * panel * Down::runs;
      const std::uint32_t across = StageAccess::place<3>(stage).address + 4 * panel * Across::runs;
      const Coord mine = Sums::coord(0);
      const unsigned row = StageAccess::warpgroup(stage) * rows + slab * slab_rows + (Down::run == 1 ? mine.row : 0);
      Scales<Across::run> scales;
      scales.of_rows[0] = arch::load_shared<float>(down + row / Down::run * 4);
      scales.of_rows[1] = Down::run == 1 ? arch::load_shared<float>(down + (row + 8) * 4) : scales.of_rows[0];
      TILEGEMM_UNROLL
      for (int i = 0; i < scales.count; i += Across::run == 1 ? 2 : 1) {
        if constexpr (Across::run == 1) {
          const auto pair = arch::load_shared<float2>(across + 4 * (mine.col + 4 * i));
          scales.of_cols[i] = pair.x, scales.of_cols[i + 1] = pair.y;
        } else {
          scales.of_cols[i] = arch::load_shared<float>(across + 4 * i);
        }
      }
      return scales;
    }
  }

  // Or ptxas would multiply them between two wgmmas, and the second would wait for their loads.
  template <class Factors>
  static TILEGEMM_DEVICE void hold_back([[maybe_unused]] Factors& scales) {
    if constexpr (!std::is_same_v<Factors, Nothing>) {
      arch::scheduling_barrier();
      arch::pin(scales.of_cols);
    }
  }

  template <class Factors>
  static TILEGEMM_DEVICE void add(Sums& sums, int slab, const Accumulator<slab_rows, B::cols>& partial,
                                  [[maybe_unused]] const Factors& scales) {
    TILEGEMM_UNROLL
    for (int i = 0; i < B::cols / 2; ++i) {
      const int index = slab * B::cols / 2 + i;
      if constexpr (std::is_same_v<Factors, Nothing>) sums.set(index, sums.get(index) + partial.get(i));
      else sums.set(index, fmaf(partial.get(i), scales.at(i), sums.get(index)));
    }
    keep_order(sums);
  }
};

}  // namespace tilegemm::detail
