// Fills what a kernel loads from and stores to, from descriptions that have passed their checks.
#pragma once

#include <tilegemm/catalogue/box_shape.hpp>
#include <tilegemm/runtime/device.hpp>
#include <tilegemm/runtime/tensor_map.hpp>

namespace tilegemm::detail {

// Deals the tile's lines out to the blocks that share it, and encodes the maps for one such share.
template <class Tile, MulticastAlong Along, class ClusterShape, Trim Side, int MinCols>
Status encode_maps(TmaOperand<Tile, Along, ClusterShape, Side, MinCols>& source, const Buffer& buffer,
                   const Device& device, const dim3* given, BoxShape box) {
  const AnyView& view = buffer.view;
  const dim3 cluster = given != nullptr ? *given : dim3(ClusterShape::m, ClusterShape::n);
  if (buffer.distinct() > 0 && !has_aligned_lines(buffer))
    return refuse(Code::unsupported, "TMA needs every line on a 16-byte boundary, but the pointer is ",
                  reinterpret_cast<std::uintptr_t>(view.data) % chunk_bytes, " past one and the leading dimension is ",
                  view.ld, buffer.stride != 0 ? text(", with matrices ", buffer.stride, " apart") : "",
                  "; tg::CpAsync takes any view");
  const int sharers = static_cast<int>(box.along == MulticastAlong::x   ? cluster.x
                                       : box.along == MulticastAlong::y ? cluster.y
                                                                        : 1);
  const int rank_step = box.along == MulticastAlong::y ? static_cast<int>(cluster.x) : 1;
  std::int64_t edge_lines = view.lines();
  int last_share_lines = 0;
  source.share_lines = box.lines % (8 * sharers) == 0 ? box.lines / sharers : box.lines;
  if constexpr (MinCols > 0)
    if (box.trims_lines) {
      source.share_lines = round_up(ceil_div(source.width.cols, sharers), 8);
      last_share_lines = source.width.cols % source.share_lines;
      source.width.has_last_share = buffer.distinct() > 0 && last_share_lines > 0;
      edge_lines = source.width.edge_cols;
    }
  const auto left_over = static_cast<int>(edge_lines % source.share_lines);
  source.has_edge = box.trims_lines && buffer.distinct() > 0 && left_over > 0;
  for (int rank = 0; auto& share : source.shares) {
    const int place = rank / rank_step % sharers;
    share = {place * source.share_lines};
    for (int i = 0; i < sharers && sharers > 1; ++i) share.ranks |= 1U << (rank + (i - place) * rank_step);
    ++rank;
  }
  if (buffer.distinct() == 0 || device.capability < 90) return {};
  const auto encode = [&](CUtensorMap& map, int box_lines) {
    return box_lines == 0 ? Status{} : encode_tensor_map(map, buffer, view.line_length(), box_lines, box.bytes);
  };
  if (source.has_edge) TILEGEMM_TRY(encode(source.edge, left_over));
  if constexpr (MinCols > 0) TILEGEMM_TRY(encode(source.width.last_share, last_share_lines));
  return encode(source.map.encoded, source.share_lines);
}

// `cluster` is null for the one that the source's type names.
template <class Source>
Status bind(Source& source, const OperandDesc& operand, [[maybe_unused]] const Device& device,
            [[maybe_unused]] const dim3* cluster = nullptr, [[maybe_unused]] BoxShape box = box_shape_of<Source>()) {
  using Traits = TraitsOf<Source>;
  Traits::bind(source, operand);
  if constexpr (Traits::tma_operands > 0)
    for (int which = 0; which < Traits::tma_operands; ++which)
      TILEGEMM_TRY(encode_maps(Traits::tma_operand(source, which), which == 0 ? operand.values : operand.second, device,
                               cluster, box));
  return {};
}

template <class D>
Status bind(StoreTarget<D>& target, const OperandDesc& d, const Device& device,
            BoxShape box = box_shape_of<StoreTarget<D>>()) {
  const int bytes = d.values.view.element_bytes(), per_chunk = chunk_bytes / bytes;
  TraitsOf<D>::bind(target.view, d);
  const bool uses_tma = device.capability >= 90 && !d.empty() && !d.facts.uses_threads && has_aligned_lines(d.values);
  target.outgrows_l2 = 1.0 * d.values.count * d.rows * d.cols * bytes > device.l2_bytes;
  target.mapped_length = uses_tma ? static_cast<int>(d.values.view.line_length() / per_chunk * per_chunk) : 0;
  if (target.mapped_length == 0) return {};
  return encode_tensor_map(target.map.encoded, d.values, target.mapped_length, box.lines, box.bytes);
}

template <class D>
Status bind(TiledTarget<D>& target, const OperandDesc& d, const Device& device,
            BoxShape box = box_shape_of<StoreTarget<D>>()) {
  TILEGEMM_TRY(bind(static_cast<StoreTarget<D>&>(target), d, device, box));
  target.width = FastDivisor(d.tile_width);
  const bool by_rows = d.facts.order == Order::row_major;
  if (by_rows && d.tile_width * d.values.view.element_bytes() % chunk_bytes != 0) target.mapped_length = 0;
  if (target.mapped_length == 0 || d.cols < d.tile_width) return {};
  Buffer tiles(d.values.view, d.cols / d.tile_width, d.tile_width * (by_rows ? 1 : d.values.view.ld));
  tiles.view.cols = d.tile_width;
  return encode_tensor_map(target.tiles.encoded, tiles, by_rows ? d.tile_width : target.mapped_length, box.lines,
                           box.bytes);
}

}  // namespace tilegemm::detail
