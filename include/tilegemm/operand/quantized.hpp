// Quantized weights, as an operand: bulk copies bring their blocks into a stage, and they are dequantized into
// registers.
#pragma once

#include <tilegemm/mma/int4_as_fp8.hpp>
#include <tilegemm/operand/pair.hpp>

namespace tilegemm::detail {

// One block of the packing for each slab of 64 rows, as it lies in global memory. The blocks are `Spacing` apart.
template <class Format, int Rows, int Spacing = 1>
struct QuantizedTile {
  using Element = typename Format::Element;
  using Block = QuantizedBlock<Format>;
  static constexpr int rows = Rows, cols = Block::depth;
  static constexpr int footprint = round_up(Rows / slab_rows * Spacing * Block::bytes, 1024);

  static TILEGEMM_HOST_DEVICE constexpr std::uint32_t row_offset(int row) {
    return row / slab_rows * Spacing * Block::bytes;
  }
};

// Gate and up take the slabs in turn, so that each warpgroup has both for its rows.
template <class Format, int Rows, Axis Next>
struct HalfTile<QuantizedTile<Format, Rows>, Next> : QuantizedTile<Format, Rows / 2, 2> {
  static constexpr int second = QuantizedBlock<Format>::bytes;
};

// The weights, or a batch of them, as a kernel's A. Slabs past their last row are not loaded, and keep stale values.
template <class Weights, class Filled>
struct QuantizedSource {
  using Tile = Filled;
  using Element = typename Weights::Element;
  using Block = typename Tile::Block;
  static constexpr Order order = Order::row_major;

  Weights weights;
  bool read_once = false;

  TILEGEMM_DEVICE int slabs_from(int row) const {
    return smaller(ceil_div(larger(size_of(weights).row - row, 0), slab_rows), Tile::rows / slab_rows);
  }
  TILEGEMM_DEVICE unsigned steps() const { return (size_of(weights).col + Block::depth - 1U) / Block::depth; }
  TILEGEMM_DEVICE const char* block(Position origin, int slab) const {
    const std::uint64_t above = static_cast<unsigned>(origin.row) / slab_rows + slab;
    return static_cast<const char*>(matrix_of(weights, origin.matrix).data) +
           (above * steps() + static_cast<unsigned>(origin.col) / Block::depth) * Block::bytes;
  }
};

template <class Weights, class Tile>
inline constexpr bool is_tma<QuantizedSource<Weights, Tile>> = true;

template <class Weights, class Tile>
class TmaIssuer<QuantizedSource<Weights, Tile>> {
  using Source = QuantizedSource<Weights, Tile>;
  static constexpr int block_bytes = Tile::Block::bytes;

 public:
  // The addresses are worked out once for the tile, since a short step would wait for them.
  TILEGEMM_DEVICE TmaIssuer(const Source& source, Position origin)
      : first_(source.block({origin.row, 0, origin.matrix}, 0)),
        source_(source),
        slabs_(source.slabs_from(origin.row)) {}

  TILEGEMM_DEVICE int bytes() const { return slabs_ * block_bytes; }

  TILEGEMM_DEVICE void load(std::uint32_t to, std::uint32_t barrier, Position origin) const {
    TILEGEMM_UNROLL
    for (int slab = 0; slab < Tile::rows / slab_rows; ++slab) {
      const std::uint64_t block = static_cast<unsigned>(origin.col) / Tile::cols + slab * source_.steps();
      if (slab < slabs_)
        arch::cp_async_bulk(to + Tile::row_offset(slab * slab_rows), first_ + block * block_bytes, block_bytes, barrier,
                            arch::createpolicy(source_.read_once));
    }
  }

 private:
  const char* first_;
  const Source& source_;
  int slabs_;
};

template <class Tile, int Threads, class Weights>
TILEGEMM_DEVICE void load_tile([[maybe_unused]] Destination<Tile, Threads> to,
                               [[maybe_unused]] const QuantizedSource<Weights, Tile>& source,
                               [[maybe_unused]] Position origin) {
  TILEGEMM_IF (!arch::hopper()) {
    for (int slab = 0; slab < source.slabs_from(origin.row); ++slab)
      for (int byte = to.thread * chunk_bytes; byte < Tile::Block::bytes; byte += Threads * chunk_bytes)
        arch::cp_async_16(to.address + slab * Tile::row_offset(slab_rows) + byte, source.block(origin, slab) + byte,
                          chunk_bytes);
  }
}

template <bool IsInPlace>
struct QuantizedCallRule : std::bool_constant<IsInPlace> {
  static_assert(IsInPlace, "tilegemm: quantized weights take the place of B, and are not transposed");
};

template <bool IsInPlace>
struct QuantizedPipelineRule : std::bool_constant<IsInPlace> {
  static_assert(IsInPlace, "tilegemm: in a Pipeline, quantized weights are A; multiply the transposed problem");
};

// The memory of K x N weights, as a line of bytes for each block.
TILEGEMM_HOST_DEVICE AnyView packed_blocks(const void* data, std::int64_t k, std::int64_t n, int block_bytes) {
  return row_major(static_cast<const std::uint8_t*>(data), quantized_blocks(k, n), block_bytes);
}

// What one matrix and a batch have in common.
template <class X, class Format>
struct QuantizedTraits : OperandDefaults<X> {
  static constexpr OperandFacts facts{.order = X::order,
                                      .element_bytes = sizeof(typename Format::Element),
                                      .packed_bytes = QuantizedBlock<Format>::bytes,
                                      .decoding = Format::instructions,
                                      .is_batch = is_batch<X>};

  template <int Rows, int Cols>
  using Tile = QuantizedTile<Format, Rows>;
  template <class Tile, class Loading>
  using Source = QuantizedSource<X, Tile>;
  using Mma = typename MmaOfFormat<Format>::type;

  template <class A, class B>
  using CallRule = QuantizedCallRule<X::order == Order::col_major && !TraitsOf<A>::facts.is_packed()>;
  template <class A, class B>
  using PipelineRule = QuantizedPipelineRule<X::order == Order::row_major && !TraitsOf<B>::facts.is_packed()>;
};

template <class Format, Order StorageOrder>
struct OperandTraits<Quantized<Format, StorageOrder>> : QuantizedTraits<Quantized<Format, StorageOrder>, Format> {
  using X = Quantized<Format, StorageOrder>;

  static TILEGEMM_HOST_DEVICE OperandDesc describe(const X& weights) {
    AnyView blocks = packed_blocks(weights.data, inner_of(StorageOrder, weights.rows, weights.cols),
                                   outer_of(StorageOrder, weights.rows, weights.cols), QuantizedBlock<Format>::bytes);
    blocks.writable = weights.writable;
    return {facts_of<X>(), weights.rows, weights.cols, blocks};
  }
  static TILEGEMM_HOST_DEVICE void bind(X& weights, const OperandDesc& desc) {
    weights = {desc.values.view.data, desc.rows, desc.cols};
  }
};

template <class Format, Order StorageOrder>
struct OperandTraits<Batch<Quantized<Format, StorageOrder>>>
    : QuantizedTraits<Batch<Quantized<Format, StorageOrder>>, Format> {
  using X = Batch<Quantized<Format, StorageOrder>>;
  using Each = OperandTraits<Quantized<Format, StorageOrder>>;

  static TILEGEMM_HOST_DEVICE constexpr Coord size(const X& batch) { return size_of(batch.first); }

  static TILEGEMM_HOST_DEVICE OperandDesc describe(const X& batch) {
    return {facts_of<X>(), batch.first.rows, batch.first.cols,
            Buffer(Each::describe(batch.first).values.view, batch.count, batch.stride)};
  }
  static TILEGEMM_HOST_DEVICE void bind(X& batch, const OperandDesc& desc) {
    Each::bind(batch.first, desc);
    batch.count = desc.values.count, batch.stride = desc.values.stride;
  }
};

template <class Weights, class Tile>
struct OperandTraits<QuantizedSource<Weights, Tile>> : OperandDefaults<QuantizedSource<Weights, Tile>> {
  using X = QuantizedSource<Weights, Tile>;
  using Mma = typename OperandTraits<Weights>::Mma;
  static constexpr OperandFacts facts = OperandTraits<Weights>::facts;

  template <class Operand>
  static constexpr bool can_hold = std::is_same_v<Operand, Weights>;

  static TILEGEMM_HOST_DEVICE constexpr Coord size(const X& source) { return size_of(source.weights); }

  template <Axis Side, int Extent>
  static TILEGEMM_DEVICE void audit(int origin) {
    arch::expect_on_grid("quantized weights", origin, slab_rows);
  }

  static TILEGEMM_HOST_DEVICE void bind(X& source, const OperandDesc& desc) {
    OperandTraits<Weights>::bind(source.weights, desc);
    source.read_once = desc.is_read_once;
  }
};

}  // namespace tilegemm::detail
