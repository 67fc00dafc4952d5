// Packs 4-bit weights on the host.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

#include <tilegemm/format/integer.hpp>
#include <tilegemm/problem/check.hpp>

namespace tilegemm {
namespace detail {

template <class V>
Status check_nibbles(const char* name, V view) {
  for (std::int64_t line = 0; line < view.lines(); ++line)
    for (std::int64_t place = 0; place < view.line_length(); ++place)
      if (const int value = view.data[line * view.ld + place]; value > 15)
        return refuse(Code::invalid_value, name, "(", outer_of(V::order, line, place), ", ",
                      inner_of(V::order, line, place), ") is ", value, "; 4 bits hold 0 to 15");
  return {};
}

}  // namespace detail

/// Packs the K x N weights (values - zeros) * scales on the host, in format int4_format. All views are of host memory.
/// @tparam Group How many weights of a column share a scale and a zero point: 16, 32, 64 or 128.
/// @param packed Receives int4_bytes<Group>(K, N) bytes. It is left alone if the arguments are refused.
/// @param values A uint8_t from 0 to 15 for each weight.
/// @param scales A __half or __nv_bfloat16 for each group.
/// @param zeros A uint8_t from 0 to 15 for each group. If it is left out, all are 8.
template <int Group, class Values, class Scales, class Zeros = RowMajor<const std::uint8_t>>
  requires(detail::is_view<Values> && detail::is_view<Scales> && detail::is_view<Zeros>)
Status pack_int4(std::span<std::byte> packed, Values values, Scales scales, Zeros zeros = {}) {
  using namespace detail;
  using Block = QuantizedBlock<Int4Format<__half, Group>>;
  static_assert(std::is_same_v<typename Values::Element, std::uint8_t> &&
                    std::is_same_v<typename Zeros::Element, std::uint8_t> && Float16<typename Scales::Element>,
                "tilegemm: int4 values and zero points are given as uint8_t, and scales as __half or __nv_bfloat16");
  const Argument inputs[]{{"values", values}, {"scales", scales}, {"zeros", zeros}};
  const bool has_zeros = zeros.data != nullptr || zeros.rows != 0 || zeros.cols != 0;
  for (const Argument& input : inputs) {
    TILEGEMM_TRY(check_size(input));
    TILEGEMM_TRY(check_layout(input));
  }
  TILEGEMM_TRY(check_scales("values", values, {Group, 1}, scales));
  if (has_zeros && (zeros.rows != scales.rows || zeros.cols != scales.cols))
    return refuse(Code::invalid_shape, "zeros is ", zeros.rows, " x ", zeros.cols, " and scales is ", scales.rows,
                  " x ", scales.cols);
  const std::size_t bytes = int4_bytes<Group>(values.rows, values.cols);
  if (packed.size() < bytes)
    return refuse(Code::invalid_shape, "the packed weights have room for ", packed.size(), " bytes and need ", bytes);
  TILEGEMM_TRY(
      check_apart("the packed weights' memory", {footprint(packed.data(), static_cast<std::int64_t>(bytes))}, inputs));
  TILEGEMM_TRY(check_nibbles("values", values));
  TILEGEMM_TRY(check_nibbles("zeros", zeros));

  std::byte* block = packed.data();
  for (std::int64_t first_col = 0; first_col < values.cols; first_col += Block::cols)
    for (std::int64_t first_k = 0; first_k < values.rows; first_k += Block::depth, block += Block::bytes) {
      std::memset(block, 0, Block::bytes);
      const auto part = values.slice(first_k, first_col, Block::depth, Block::cols);
      for (int col = 0; col < part.cols; ++col)
        for (int k = 0; k < part.rows; ++k) {
          const int bit = Block::code_bit(k, col);
          block[bit / 8] |= static_cast<std::byte>(part(k, col) << bit % 8);
          if (k % Group != 0) continue;
          const std::int64_t group = (first_k + k) / Group;
          std::memcpy(block + Block::scale_byte(k, col), &scales(group, first_col + col), 2);
          block[Block::scale_byte(k, col) + 2] = static_cast<std::byte>(has_zeros ? zeros(group, first_col + col) : 8);
        }
    }
  return {};
}

}  // namespace tilegemm
