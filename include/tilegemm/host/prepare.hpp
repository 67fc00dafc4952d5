// Describes views to TMA.
#pragma once

#include <cstdint>

#include <tilegemm/epilogue/staged_store.hpp>
#include <tilegemm/host/check.hpp>
#include <tilegemm/host/device.hpp>
#include <tilegemm/pipeline/pair_source.hpp>

namespace tilegemm {
namespace detail {

// A map of the first `length` elements of each line, moved in boxes of `box_lines` by `box_bytes`.
inline Status encode(CUtensorMap& map, const AnyView& view, std::int64_t length, int box_lines, int box_bytes) {
  const int bytes = view.element_bytes();
  const std::int64_t stride = view.lines() == 1 ? round_up(length * bytes, chunk_bytes) : view.ld * bytes;
  const cuuint64_t extents[]{static_cast<cuuint64_t>(length), static_cast<cuuint64_t>(view.lines())};
  const cuuint64_t strides[]{static_cast<cuuint64_t>(stride)};
  const cuuint32_t box[]{static_cast<cuuint32_t>(box_bytes / bytes), static_cast<cuuint32_t>(box_lines)}, steps[]{1, 1};
  const CUtensorMapSwizzle swizzle = box_bytes == 128  ? CU_TENSOR_MAP_SWIZZLE_128B
                                     : box_bytes == 64 ? CU_TENSOR_MAP_SWIZZLE_64B
                                     : box_bytes == 32 ? CU_TENSOR_MAP_SWIZZLE_32B
                                                       : CU_TENSOR_MAP_SWIZZLE_NONE;
  const CUresult result = arch::driver().encode_tensor_map(
      &map, bytes == 2 ? CU_TENSOR_MAP_DATA_TYPE_UINT16 : CU_TENSOR_MAP_DATA_TYPE_UINT32, 2,
      const_cast<void*>(view.data), extents, strides, box, steps, CU_TENSOR_MAP_INTERLEAVE_NONE, swizzle,
      CU_TENSOR_MAP_L2_PROMOTION_L2_128B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  return result == CUDA_SUCCESS ? Status{}
                                : refuse(Code::cuda_error, "cuTensorMapEncodeTiled failed with ", int{result});
}

// Each bind() takes a view that has been checked.

template <class T, Order StorageOrder>
Status bind(View<const T, StorageOrder>& source, std::type_identity_t<View<const T, StorageOrder>> view, const Device&,
            dim3 /*cluster*/ = {}) {
  source = view;
  return {};
}

template <class Tile, SharedAlong Along, class ClusterShape, Trim Side>
Status bind(TmaSource<Tile, Along, ClusterShape, Side>& source, decltype(source.view) view, const Device& device,
            dim3 cluster = dim3(ClusterShape::m, ClusterShape::n)) {
  const bool empty = view.rows == 0 || view.cols == 0;
  if (!empty && !has_aligned_lines(view))
    return refuse(Code::unsupported, "TMA needs every line on a 16-byte boundary, but the pointer is ",
                  reinterpret_cast<std::uintptr_t>(view.data) % chunk_bytes, " past one and the leading dimension is ",
                  view.ld, "; tg::CpAsync takes any view");
  const int sharers = static_cast<int>(Along == SharedAlong::x ? cluster.x : Along == SharedAlong::y ? cluster.y : 1);
  const int rank_step = Along == SharedAlong::y ? static_cast<int>(cluster.x) : 1;
  source.view = view;
  source.share_lines = source.box_lines % (8 * sharers) == 0 ? source.box_lines / sharers : source.box_lines;
  const auto left_over = static_cast<int>(view.lines() % source.share_lines);
  source.has_edge = source.trims_lines && !empty && left_over > 0;
  for (int rank = 0; auto& share : source.shares) {
    const int place = rank / rank_step % sharers;
    share = {place * source.share_lines};
    for (int i = 0; i < sharers && sharers > 1; ++i) share.ranks |= 1U << (rank + (i - place) * rank_step);
    ++rank;
  }
  if (empty || device.capability < 90) return {};
  if (source.has_edge) TILEGEMM_TRY(encode(source.edge, view, view.line_length(), left_over, Tile::panel_width));
  return encode(source.map.encoded, view, view.line_length(), source.share_lines, Tile::panel_width);
}

template <class T, Order StorageOrder>
Status bind(StoreTarget<T, StorageOrder>& target, decltype(target.view) view, const Device& device) {
  using Piece = typename StoreTarget<T, StorageOrder>::Piece;
  constexpr int per_chunk = chunk_bytes / sizeof(T);
  const bool mappable = device.capability >= 90 && view.lines() > 0 && has_aligned_lines(view);
  target.view = view;
  target.mapped_length = mappable ? static_cast<int>(view.line_length() / per_chunk * per_chunk) : 0;
  return target.mapped_length == 0
             ? Status{}
             : encode(target.map.encoded, view, target.mapped_length, Piece::lines, Piece::panel_width);
}

}  // namespace detail

// Checks a view, and makes it the contents of a Pipeline's SourceA or SourceB, a TmaSource or a StoreTarget.
template <class Prepared, class T, Order StorageOrder>
Status prepare(Prepared& prepared, View<T, StorageOrder> view, cudaStream_t stream = nullptr) {
  detail::Device device;
  TILEGEMM_TRY(detail::current_device(device));
  TILEGEMM_TRY(check(view, stream));
  return detail::bind(prepared, view, device);
}

template <class Prepared, detail::Pairing How, detail::Along Where, class V>
Status prepare(Prepared& prepared, detail::Pair<How, Where, V> views, cudaStream_t stream = nullptr) {
  TILEGEMM_TRY(prepare(prepared.first, views.first, stream));
  return prepare(prepared.second, views.second, stream);
}

}  // namespace tilegemm
