// Turns one product into tensor core instructions: a wgmma group on Hopper, and mma.sync elsewhere.
#pragma once

#include <tilegemm/arch/mma.hpp>
#include <tilegemm/arch/wgmma.hpp>
#include <tilegemm/core/std.hpp>
#include <tilegemm/tile/operands.hpp>
#include <tilegemm/tile/widen_fp8.hpp>

namespace tilegemm::detail {

// Builds wgmma's matrix descriptor for the part of a shared tile that starts at (row, col). A tile is K-major if K is
// its contiguous dimension.
template <class Tile, bool KMajor>
TILEGEMM_DEVICE std::uint64_t matrix_descriptor(SharedPlace tile, int row, int col) {
  constexpr int width = Tile::panel_width;
  constexpr std::uint32_t swizzle = width == 128 ? 1 : width == 64 ? 2 : width == 32 ? 3 : 0;
  // For an MN-major operand without a swizzle, the leading and stride byte offsets exchange their meanings.
  constexpr bool traded = !KMajor && swizzle == 0;
  constexpr std::uint32_t leading = traded ? 8 * width : KMajor ? 16 : Tile::panel_bytes;
  constexpr std::uint32_t stride = traded ? Tile::panel_bytes : 8 * width;
  const std::uint32_t start = tile.moved(matrix_offset<Tile>(0, row, col)).chunk;
  return std::uint64_t{stride >> 4 | swizzle << 30} << 32 | (start + (leading >> 4 << 16));
}

struct TensorCore {
  // Starts d = a * b, or d += a * b. On Hopper d is in flight afterwards, until a wait covers the group.
  template <bool Accumulate, class A, class B, class D>
  static TILEGEMM_DEVICE void start(D& d, Operands<A, B>& operands) {
    if constexpr (!is_register_tile<A>) arch::expect_acquired(operands.a_.place.address);
    arch::expect_acquired(operands.b_.place.address);
    if constexpr (!Multipliable<typename A::Element, typename B::Element>) {
      // ElementsRule has already reported these types, so compile nothing that could add a second error.
    } else TILEGEMM_IF (arch::hopper()) {
      issue_group<Accumulate>(d, operands.a_, operands.b_);
    } else {
      if constexpr (!Accumulate) d = D{};
      multiply_now(d, operands.a_, operands.b_);
      // mma.sync is synchronous, so the stages can be released now. That also lets a shallower ring keep up.
      [[maybe_unused]] const Operands<A, B> finished = std::move(operands);
    }
  }

  // Makes an accumulator readable, after the wait that covers its group.
  template <class D>
  static TILEGEMM_DEVICE void finish(D& d) {
    if (!arch::hopper()) return;
    auto& words = Registers::of(d);
    TILEGEMM_UNROLL
    for (int slab = 0; slab < D::rows / slab_rows; ++slab) arch::wgmma_reclaim(words[slab]);
  }

  template <class Tile>
  static TILEGEMM_DEVICE void pin(Tile& tile) {
    auto& words = Registers::of(tile);
    TILEGEMM_UNROLL
    for (int slab = 0; slab < Tile::rows / slab_rows; ++slab) arch::pin(words[slab]);
  }

 private:
  template <class Operand>
  static constexpr int depth = instruction_depth<typename Operand::Element>;

  template <bool Accumulate, class D, class A, class B>
  static TILEGEMM_DEVICE void issue_group(D& d, A& a, const B& b) {
    pin(d);
    if constexpr (is_register_tile<A>) pin(a);
    issue_columns<Accumulate, B::cols>(d, a, b);
    Registers::lend(d);
    if constexpr (is_register_tile<A>) Registers::lend(a);
  }

  template <bool Accumulate, class D, class A, class B, int MinCols>
  static TILEGEMM_DEVICE void issue_group(D& d, A& a, const Narrowed<B, MinCols>& b) {
    static_assert(Accumulate);
    pin(d);
    if constexpr (is_register_tile<A>) pin(a);
    issue_width_among<MinCols, B::cols>(d, a, b);
    Registers::lend(d);
    if constexpr (is_register_tile<A>) Registers::lend(a);
  }

  // A wgmma's width is part of the instruction, so a binary search picks among whole groups. ptxas keeps them in flight
  // only if each branch has its own fence and commit.
  template <int Narrowest, int Widest, class D, class A, class B>
  static TILEGEMM_DEVICE void issue_width_among(D& d, A& a, const B& b) {
    constexpr int middle = (Narrowest + Widest) / 16 * 8;
    if constexpr (Narrowest == Widest) issue_columns<true, Widest>(d, a, b);
    else if (b.width <= middle) issue_width_among<Narrowest, middle>(d, a, b);
    else issue_width_among<middle + 8, Widest>(d, a, b);
  }

  template <bool Accumulate, int Cols, class D, class A, class B>
  static TILEGEMM_DEVICE void issue_columns(D& d, A& a, const B& b) {
    arch::wgmma_fence();
    issue_step<Accumulate, Cols>(d, a, b, 0);
    TILEGEMM_UNROLL
    for (int k = depth<B>; k < B::rows; k += depth<B>) issue_step<true, Cols>(d, a, b, k);
    arch::wgmma_commit_group();
  }

  template <bool Accumulate, int Cols, class D, class A, class B>
  static TILEGEMM_DEVICE void issue_step(D& d, A& a, const B& b, int k) {
    constexpr bool b_k_major = B::Tile::order == Order::col_major;
    const std::uint64_t b_descriptor = matrix_descriptor<typename B::Tile, b_k_major>(b.place, k, 0);
    TILEGEMM_UNROLL
    for (int slab = 0; slab < D::rows / slab_rows; ++slab) {
      auto& sums = reinterpret_cast<typename D::Element(&)[Cols / 2]>(Registers::of(d)[slab]);
      if constexpr (is_register_tile<A>) {
        using Form = arch::WgmmaForm<typename A::Element, typename B::Element, false, !b_k_major, Accumulate>;
        arch::wgmma<Form>(sums, &Registers::of(a)[slab][k / depth<A> * 4], b_descriptor);
      } else {
        constexpr bool a_k_major = A::Tile::order == Order::row_major;
        using Form = arch::WgmmaForm<typename A::Element, typename B::Element, !a_k_major, !b_k_major, Accumulate>;
        const std::uint64_t a_descriptor = matrix_descriptor<typename A::Tile, a_k_major>(a.place, slab * slab_rows, k);
        arch::wgmma<Form>(sums, a_descriptor, b_descriptor);
      }
    }
  }

  template <class A>
  static TILEGEMM_DEVICE uint4 a_fragment(A& a, int slab, int k) {
    if constexpr (is_register_tile<A>) {
      const std::uint32_t* words = &Registers::of(a)[slab][k / depth<A> * 4];
      return {words[0], words[1], words[2], words[3]};
    } else {
      return load_a_fragment<typename A::Tile>(a.place.address, slab, k);
    }
  }

  // A fragment as the tensor core should see it. It would truncate floats, which cp.async has left as they were.
  template <class T>
  static TILEGEMM_DEVICE uint4 rounded(uint4 words) {
    if constexpr (!std::is_same_v<T, Tf32>) return words;
    else return {round_to_tf32(words.x), round_to_tf32(words.y), round_to_tf32(words.z), round_to_tf32(words.w)};
  }

  // Where the tensor core has no FP8 mma.sync, FP8 runs as two f16 instructions. That permutes K, which is
  // harmless because A and B are permuted alike.
  template <class A, class B>
  static TILEGEMM_DEVICE void mma(SumOf<A>* d, uint4 a, uint2 b) {
    if constexpr (!Float8<A>) {
      arch::mma<A, B>(d, a, b);
    } else TILEGEMM_IF (arch::has_native_fp8_mma()) {
      arch::mma<A, B>(d, a, b);
    } else {
      TILEGEMM_UNROLL
      for (int half = 0; half < 2; ++half)
        arch::mma<__half, __half>(d,
                                  {widen_fp8_pair<A>(a.x, half), widen_fp8_pair<A>(a.y, half),
                                   widen_fp8_pair<A>(a.z, half), widen_fp8_pair<A>(a.w, half)},
                                  {widen_fp8_pair<B>(b.x, half), widen_fp8_pair<B>(b.y, half)});
    }
  }

  // An operand that is shallower than a panel may start inside one. wgmma swizzles that start, and so must this.
  template <class B>
  static TILEGEMM_DEVICE std::uint32_t address_in(const B& b, std::uint32_t offset) {
    using Tile = typename B::Tile;
    if constexpr (Tile::order == Order::row_major || B::rows * sizeof(typename B::Element) >= Tile::panel_width) {
      return b.place.address + offset;
    } else {
      const std::uint32_t inside = b.place.address % Tile::panel_width;
      return b.place.address - inside + (offset ^ inside);
    }
  }

  template <class D, class A, class B>
  static TILEGEMM_DEVICE void multiply_now(D& d, A& a, const B& b) {
    using Tile = typename B::Tile;
    constexpr int slabs = D::rows / slab_rows;
    auto& words = Registers::of(d);
    TILEGEMM_UNROLL
    for (int k = 0; k < B::rows; k += depth<B>) {
      uint4 rows[slabs];
      TILEGEMM_UNROLL
      for (int slab = 0; slab < slabs; ++slab) rows[slab] = rounded<typename A::Element>(a_fragment(a, slab, k));
      TILEGEMM_UNROLL
      for (int col = 0; col < B::cols; col += 16) {
        // Where only 8 columns are left, the upper lanes repeat the lower ones rather than read past the tile.
        const bool both = col + 16 <= B::cols;
        const std::uint32_t offset = matrix_offset<Tile>(matrix_lane_offset<Tile>(both ? lane() : lane() % 16), k, col);
        const uint4 cols =
            rounded<typename B::Element>(arch::ldmatrix < Tile::order == Order::row_major > (address_in(b, offset)));
        TILEGEMM_UNROLL
        for (int slab = 0; slab < slabs; ++slab) {
          mma<typename A::Element, typename B::Element>(&words[slab][col / 2], rows[slab], {cols.x, cols.y});
          if (both)
            mma<typename A::Element, typename B::Element>(&words[slab][col / 2 + 4], rows[slab], {cols.z, cols.w});
        }
      }
    }
  }
};

}  // namespace tilegemm::detail
