// A call as one value, with its types erased, so that checking, choosing and planning are ordinary code.
#pragma once

#include <utility>
#include <vector>

#include <tilegemm/catalogue/gemm_types.hpp>
#include <tilegemm/epilogue/reduce.hpp>

namespace tilegemm::detail {

enum class Use {
  input,
  elementwise_input,  // It has D's shape, and each element is read before that of D is written.
  output,             // It has D's shape.
  side_output,        // A step writes it.
  result,             // It receives the results of a reduction.
};

// A buffer as the caller gave it, with the name that messages call it by.
struct Argument {
  const char* name;
  Buffer buffer;
  Use use = Use::input;
  std::int64_t rows = buffer.view.rows, cols = buffer.view.cols;  // What the product sees of it.
  OperandFacts facts = {};

  bool is_written() const { return use == Use::output || use == Use::side_output || use == Use::result; }
};

// What messages call the buffers of one operand.
struct BufferNames {
  const char *values, *index, *second = nullptr, *side = nullptr;
};

inline void list_buffers(std::vector<Argument>& list, const OperandDesc& operand, BufferNames names,
                         Use use = Use::input) {
  const OperandFacts& facts = operand.facts;
  list.push_back({names.values, operand.values, use, operand.rows, operand.cols, facts});
  // What continues packed weights along K is a plain matrix.
  if (facts.layers > 1 || facts.continues_k)
    list.push_back({names.second, operand.second, use, operand.second_rows, operand.second_cols,
                    facts.continues_k ? OperandFacts{} : facts});
  if (facts.has_side()) list.push_back({names.side, operand.side});
  if (facts.has_side() && facts.layers > 1) list.push_back({"the up weights' scale matrix", operand.second_side});
  if (facts.is_listed()) {
    const int bytes = facts.listing == Listing::views ? sizeof(RowMajor<int>) : sizeof(int*);
    list.push_back(
        {"an array of matrices", row_major(static_cast<const int*>(operand.entries), operand.values.count, bytes / 4)});
  }
  if (facts.has_index) list.push_back({names.index, operand.index.memory(operand.index_length)});
}

struct Reduction {
  Per per;
  int state_bytes;
  Buffer results;
};

// The caller's epilogue, which outlives the call. Both are null if there is none.
struct ErasedEpilogue {
  const void* steps = nullptr;
  const void* type = nullptr;  // An address that stands for the type of `steps`.
};

struct GemmProblem {
  OperandDesc a, b;
  OperandDesc d;  // The first output. If there is none, it has D's size and no memory.
  GemmKind kind = GemmKind::single;
  std::int64_t count = 1;  // The matrices of a batch, or the groups.
  GroupList groups = {};
  int outputs = 0;
  std::vector<OperandDesc> further_outputs = {};
  std::vector<OperandDesc> side_outputs = {};  // What the steps write themselves, in their order.
  std::vector<Reduction> reductions = {};
  ErasedEpilogue epilogue = {};
  int segment = 0;                       // The width of the segments of a row that the epilogue must see whole.
  const void* function_of_a = nullptr;   // An address that stands for the type of A's steps, if it has any.
  const void* weight_format = nullptr;   // An address that stands for the format of a quantized B, if it needs one.
  std::vector<Argument> arguments = {};  // All memory that the call touches.
  Status misfit = {};          // Why the first input or side output of a step that does not fit the problem is refused.
  bool is_transposed = false;  // Relative to what the caller asked for.

  bool has_work() const { return !d.empty() && count > 0; }
  // How many of D's rows are expected to be computed.
  std::int64_t busy_rows() const {
    return kind == GemmKind::masked_rows ? smaller(smaller(groups.expected_rows, d.rows) * count, d.rows) : d.rows;
  }
  std::int64_t chunk_count() const {
    return a.rows > 0 && groups.chunks.rows > 0 ? (a.rows - 1) / groups.chunks.rows + 1 : 0;
  }
  int layers() const { return b.facts.layers; }
  std::int64_t depth() const { return a.cols + a.second_cols; }
  int steps(int tile_k) const { return static_cast<int>(ceil_div(a.cols, tile_k) + ceil_div(a.second_cols, tile_k)); }
  const OperandDesc& output(std::size_t which) const { return which == 0 ? d : further_outputs[which - 1]; }

  // D's size as a kernel sees it, with `layers` columns for each of its own.
  Coord extent(bool swapped, int layers = 1) const {
    const Coord size{static_cast<int>(d.rows), static_cast<int>(d.cols) * layers};
    return swapped ? flipped(size) : size;
  }

  void transpose() {
    b = std::exchange(a, b.transposed()).transposed();
    d = d.transposed();
    for (OperandDesc& other : further_outputs) other = other.transposed();
    is_transposed = !is_transposed;
  }
};

}  // namespace tilegemm::detail
