// Describes a buffer to TMA.
#pragma once

#include <cstdint>

#include <tilegemm/arch/runtime.hpp>
#include <tilegemm/copy/chunk.hpp>
#include <tilegemm/matrix/buffer.hpp>

namespace tilegemm::detail {

// Whether every line of every matrix starts on a 16-byte boundary, as cp.async and TMA demand.
inline bool has_aligned_lines(const Buffer& buffer) {
  const AnyView& view = buffer.view;
  const std::int64_t strides = (view.lines() > 1 ? view.ld : 0) | buffer.stride;
  return is_aligned(view.data, chunk_bytes) && strides * view.element_bytes() % chunk_bytes == 0;
}

// A map of the first `length` elements of each line, moved in boxes of `box_lines` by `box_bytes`.
inline Status encode_tensor_map(CUtensorMap& map, const Buffer& buffer, std::int64_t length, int box_lines,
                                int box_bytes) {
  const AnyView& view = buffer.view;
  const int bytes = view.element_bytes();
  const std::int64_t stride = view.lines() == 1 ? round_up(length * bytes, chunk_bytes) : view.ld * bytes;
  const cuuint64_t extents[]{static_cast<cuuint64_t>(length), static_cast<cuuint64_t>(view.lines()),
                             static_cast<cuuint64_t>(buffer.distinct())};
  // cuda.h describes strides that grow, but an interleaved batch's second is the smaller. The driver accepts that.
  const cuuint64_t strides[]{static_cast<cuuint64_t>(stride),
                             static_cast<cuuint64_t>(buffer.stride == 0 ? stride : buffer.stride * bytes)};
  const cuuint32_t box[]{static_cast<cuuint32_t>(box_bytes / bytes), static_cast<cuuint32_t>(box_lines), 1},
      steps[]{1, 1, 1};
  const CUtensorMapDataType type = view.type == Type::tf32 ? CU_TENSOR_MAP_DATA_TYPE_TFLOAT32
                                   : bytes == 1            ? CU_TENSOR_MAP_DATA_TYPE_UINT8
                                   : bytes == 2            ? CU_TENSOR_MAP_DATA_TYPE_UINT16
                                                           : CU_TENSOR_MAP_DATA_TYPE_UINT32;
  const CUtensorMapSwizzle swizzle = box_bytes == 128  ? CU_TENSOR_MAP_SWIZZLE_128B
                                     : box_bytes == 64 ? CU_TENSOR_MAP_SWIZZLE_64B
                                     : box_bytes == 32 ? CU_TENSOR_MAP_SWIZZLE_32B
                                                       : CU_TENSOR_MAP_SWIZZLE_NONE;
  const arch::Driver* driver = nullptr;
  TILEGEMM_TRY(arch::find_driver(driver));
  return arch::driver_status(
      "cuTensorMapEncodeTiled",
      driver->encode_tensor_map(&map, type, 3, const_cast<void*>(view.data), extents, strides, box, steps,
                                CU_TENSOR_MAP_INTERLEAVE_NONE, swizzle, CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
                                CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE));
}

}  // namespace tilegemm::detail
