// An operand as plain values, so that checking, repacking and choosing a kernel are ordinary code.
#pragma once

#include <tilegemm/matrix/buffer.hpp>
#include <tilegemm/matrix/index_pointer.hpp>

namespace tilegemm::detail {

// What an array on the device has for each matrix of a batch, if there is such an array.
enum class Listing { none, pointers, views };

// What an operand's type says about it. Templates and run-time code make their decisions from the same facts.
struct OperandFacts {
  Order order = Order::row_major;
  int element_bytes = 2;     // The size of an element as the tensor core multiplies it.
  bool is_fp32 = false;      // Its elements are floats, which are multiplied in full.
  int planes = 1;            // How many tiles of such elements a stage holds for it.
  int packed_bytes = 0;      // The size of 64 lines by 128 of K if the format is packed, or else 0.
  float decoding = 0;        // The instructions that two of its elements then take to decode.
  int layers = 1;            // How many products it gives for each element of D.
  bool continues_k = false;  // A second matrix continues the first along K.
  bool is_batch = false;
  Listing listing = Listing::none;
  bool uses_threads = false;       // TMA cannot move its values.
  bool has_index = false;          // An index picks its rows or columns, which may lie anywhere.
  Axis index_axis = Axis::row;     // Which of the two it picks.
  bool has_whole_lines = true;     // Neighbours along a line are neighbours in memory.
  bool transposes_freely = false;  // It can be transposed, and swapped between A and B, at no cost.
  bool can_cut_k = false;          // It can be loaded through a Window.
  bool is_realigned = false;       // A stage holds its lines as they lie, however they are aligned.
  bool has_function = false;       // Its elements pass through steps before they are multiplied.
  Coord side_block = {};           // What one float of its side matrix covers, or nothing if it has none.

  TILEGEMM_HOST_DEVICE constexpr bool is_packed() const { return packed_bytes > 0; }
  TILEGEMM_HOST_DEVICE constexpr bool picks(Axis axis) const { return has_index && index_axis == axis; }
  TILEGEMM_HOST_DEVICE constexpr bool is_listed() const { return listing != Listing::none; }
  TILEGEMM_HOST_DEVICE constexpr bool has_side() const { return side_block.row > 0; }

  TILEGEMM_HOST_DEVICE constexpr OperandFacts transposed() const {
    OperandFacts other = *this;
    other.order = opposite(order);
    other.side_block = flipped(side_block);
    if (has_index) other.index_axis = opposite(index_axis);
    return other;
  }

  // Returns these facts with one changed. A wrapper derives its own facts from its operand's this way.
  template <class T>
  TILEGEMM_HOST_DEVICE constexpr OperandFacts with(T OperandFacts::* fact, NonDeduced<T> value) const {
    OperandFacts other = *this;
    other.*fact = value;
    return other;
  }

  bool operator==(const OperandFacts&) const = default;
};

TILEGEMM_HOST_DEVICE constexpr OperandFacts facts_of_view(Order order, int element_bytes, bool is_fp32) {
  return {
      .order = order, .element_bytes = element_bytes, .is_fp32 = is_fp32, .transposes_freely = true, .can_cut_k = true};
}

// An operand or an output. The buffers that it does not have are empty.
struct OperandDesc {
  OperandFacts facts;
  std::int64_t rows = 0, cols = 0;  // What the product sees of `values`.
  Buffer values;
  Buffer second = {};  // The second matrix of a pair.
  std::int64_t second_rows = 0, second_cols = 0;
  Buffer side = {}, second_side = {};
  IndexPointer index = {};
  std::int64_t index_length = 0;
  const void* entries = nullptr;  // The array that lists the matrices. `values` then has their shape, and no memory.
  Order entry_order = Order::row_major;  // That of the views in it.
  const void* function = nullptr;        // The caller's steps, which outlive the call.
  bool is_read_once = false;             // Each tile goes to one cluster only, so L2 need not keep it.
  int tile_width = 0;                    // The tile's width, for a kernel that takes it at launch.

  TILEGEMM_HOST_DEVICE bool empty() const { return rows == 0 || cols == 0 || values.count == 0; }

  TILEGEMM_HOST_DEVICE OperandDesc transposed() const {
    OperandDesc other = *this;
    other.facts = facts.transposed();
    other.rows = cols, other.cols = rows;
    other.second_rows = second_cols, other.second_cols = second_rows;
    other.values = values.transposed(), other.second = second.transposed();
    other.side = side.transposed(), other.second_side = second_side.transposed();
    return other;
  }
};

TILEGEMM_HOST_DEVICE OperandDesc describe(const AnyView& view) {
  return {facts_of_view(view.order, view.element_bytes(), view.type == Type::f32), view.rows, view.cols, view};
}

}  // namespace tilegemm::detail
