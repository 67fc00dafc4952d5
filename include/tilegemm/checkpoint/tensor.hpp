// A checkpoint's tensor, and how a kernel reads its elements.
#pragma once

#ifdef __CUDACC_RTC__
#include <cuda/std/span>
#else
#include <span>
#endif

#include <tilegemm/arch/memory.hpp>
#include <tilegemm/format/mxfp4.hpp>
#include <tilegemm/matrix/buffer.hpp>

namespace tilegemm {

/// A tensor of a checkpoint, in device memory. A row-major view with the tensor's own shape and type converts to it,
/// and so does a batch of them, with a matrix for each expert. A tensor that is left out is empty.
using CheckpointTensor = detail::Buffer;

namespace detail {

// Reads one kind of checkpoint for one Format. Each built-in kind specializes it, with
//   suits               whether the Format can hold those tensors
//   code, scale, factor which the kernel calls for each weight, group and matrix
// This general form serves a user's own struct, which has the last three itself.
template <class Format, class Tensors>
struct CheckpointReader : Tensors {
  static constexpr bool suits = true;
};

TILEGEMM_HOST_DEVICE bool is_given(const CheckpointTensor& tensor) {
  return tensor.view.data != nullptr || tensor.view.rows != 0 || tensor.view.cols != 0;
}

template <class T>
TILEGEMM_DEVICE const T* row_of(const CheckpointTensor& tensor, int matrix, int row) {
  return static_cast<const T*>(tensor.view.data) + matrix * tensor.stride + row * tensor.view.ld;
}

// A tensor with one row, or one column, repeats it.
template <class T>
TILEGEMM_DEVICE T element_at(const CheckpointTensor& tensor, Position at) {
  return arch::load_global(row_of<T>(tensor, at.matrix, tensor.view.rows == 1 ? 0 : at.row) +
                           (tensor.view.cols == 1 ? 0 : at.col));
}

// Bytes are exponents, as in the microscaling formats.
TILEGEMM_DEVICE float scale_at(const CheckpointTensor& scales, Position at) {
  switch (scales.view.type) {
    case Type::f16: return to_float(element_at<__half>(scales, at));
    case Type::bf16: return to_float(element_at<__nv_bfloat16>(scales, at));
    case Type::u8: return to_float(from_e8m0(element_at<std::uint8_t>(scales, at)));
    default: return element_at<float>(scales, at);
  }
}

// The code of weight (k, n) in a tensor of T whose row n has its codes one after another, lowest bits first.
template <int Bits, class T>
TILEGEMM_DEVICE unsigned code_in_row(const CheckpointTensor& codes, Position at) {
  constexpr unsigned per_byte = 8 / Bits;
  const auto* const bytes = reinterpret_cast<const std::uint8_t*>(row_of<T>(codes, at.matrix, at.col));
  return arch::load_global(bytes + at.row / per_byte) >> at.row % per_byte * Bits;
}

// The group of weight `k`. As an unsigned number, a size of -1 is larger than any K.
TILEGEMM_DEVICE int group_of(int k, int group_size) {
  return static_cast<int>(static_cast<unsigned>(k) / static_cast<unsigned>(group_size));
}

// One of the codes in an int, counted from its low end, and around again past its high end.
template <int Bits>
TILEGEMM_DEVICE unsigned code_in_word(std::uint32_t word, unsigned index) {
  return word >> index % (32 / Bits) * Bits & ((1U << Bits) - 1);
}

}  // namespace detail
}  // namespace tilegemm
