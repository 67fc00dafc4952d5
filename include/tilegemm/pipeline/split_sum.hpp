// Adds up the products of the blocks that shared a tile's K, through distributed shared memory.
#pragma once

#include <cstdint>

#include <tilegemm/pipeline/ring.hpp>
#include <tilegemm/tile/product.hpp>

namespace tilegemm::detail {

// The sum is dealt out to the blocks in pieces of one slab by this many columns of each layer.
TILEGEMM_HOST_DEVICE constexpr int split_piece_cols(int cols, int layers) {
  return layers == 1 && cols >= 64 && cols % 16 == 0 ? 16 : 8;
}

// The most that a block receives: every block's part of each piece that it owns.
constexpr long long split_sum_bytes(int m, int n, int warpgroups, int blocks) {
  const int widest_pieces = ceil_div(m / larger(warpgroups, 1) / slab_rows * n, 16);
  return 4LL * round_up(widest_pieces, larger(blocks, 1)) * warpgroups * slab_rows * 16;
}

struct SplitSum {
  // Every block sends each piece to its owner, which adds them in the order of the senders. No block waits for one
  // outside its cluster, and the result is the same on every run.
  template <class Ring, int Rows, int Cols, int Layers, class Finish>
  static TILEGEMM_DEVICE void run(Ring& ring, Product<Rows, Cols, Layers> partial, const Finish& finish) {
    TILEGEMM_IF (!arch::hopper()) {
      finish(std::move(partial));
    } else {
      using Layout = Inbox<Ring::warpgroups, Rows, Cols, Layers>;
      const arch::ClusterPlace place = arch::cluster_place();
      const int blocks = static_cast<int>(place.shape.z), me = static_cast<int>(place.block.z);
      const int rank_step = static_cast<int>(place.shape.x * place.shape.y),
                first_rank = static_cast<int>(place.rank) - me * rank_step;
      const int thread = ring.crew_.warpgroup() * warpgroup_size + static_cast<int>(threadIdx.x % warpgroup_size);
      const std::uint32_t inbox = ring.tiles(0) + 16 * thread;

      const int owned = ceil_div(Layout::pieces - me, blocks);
      arch::barrier_arrive_expecting_if(thread == 0, ring.delivered(), owned * (blocks - 1) * Layout::piece_bytes);
      arch::barrier_arrive_at_rank_if(lane() < blocks, ring.vacated(), first_rank + lane() * rank_step);
      arch::barrier_wait(ring.vacated(), 0, "the blocks that share its K to finish multiplying");

      const auto& words = Registers::of(partial.values);
      int owner = 0, slot = me;
      TILEGEMM_UNROLL
      for (int piece = 0; piece < Layout::pieces; ++piece) {
        TILEGEMM_UNROLL
        for (int quad = 0; quad < Layout::quads; ++quad) {
          const float* values = &words[piece / Layout::across][Layout::first_word(piece, quad)];
          const float4 part{values[0], values[1], values[2], values[3]};
          // st.async is only for other blocks. A thread reads back just what it stored, so this needs no barrier.
          if (owner == me) arch::store_shared(inbox + Layout::offset(slot, quad), part);
          else
            arch::send_to_rank(inbox + Layout::offset(slot, quad), part, ring.delivered(),
                               first_rank + owner * rank_step);
        }
        if (++owner == blocks) owner = 0, slot += blocks;
      }

      arch::barrier_wait(ring.delivered(), 0, "the partial sums of the blocks that share its K");
      TILEGEMM_NO_UNROLL
      for (int first = 0; first + me < Layout::pieces; first += blocks) {
        const Coord at{(first + me) / Layout::across * slab_rows, (first + me) % Layout::across * Layout::cols};
        finish(Product<slab_rows, Layout::cols, Layers>{Layout::sum(inbox, first, blocks), partial.origin + at,
                                                        partial.extent});
      }
    }
  }

 private:
  // A slot holds one block's part of one piece, as 16 bytes for each thread and each 8 columns.
  template <int Warpgroups, int Rows, int Cols, int Layers>
  struct Inbox {
    static constexpr int cols = split_piece_cols(Cols, Layers), quads = cols / 8 * Layers;
    static constexpr int across = Cols / cols, pieces = Rows / slab_rows * across;
    static constexpr int quad_bytes = 16 * Warpgroups * warpgroup_size, piece_bytes = quads * quad_bytes;

    static TILEGEMM_DEVICE std::uint32_t offset(int slot, int quad) { return slot * piece_bytes + quad * quad_bytes; }

    static TILEGEMM_DEVICE int first_word(int piece, int quad) {
      return (8 * quad / cols * Cols + piece % across * cols + 8 * quad % cols) / 2;
    }

    static TILEGEMM_DEVICE Accumulator<slab_rows, cols * Layers> sum(std::uint32_t inbox, int first_slot, int slots) {
      Accumulator<slab_rows, cols * Layers> total;
      auto& words = Registers::of(total)[0];
      TILEGEMM_NO_UNROLL
      for (int slot = first_slot; slot < first_slot + slots; ++slot) {
        TILEGEMM_UNROLL
        for (int quad = 0; quad < quads; ++quad) {
          const auto part = arch::load_shared<float4>(inbox + offset(slot, quad));
          words[4 * quad] += part.x;
          words[4 * quad + 1] += part.y;
          words[4 * quad + 2] += part.z;
          words[4 * quad + 3] += part.w;
        }
      }
      return total;
    }
  };
};

}  // namespace tilegemm::detail
