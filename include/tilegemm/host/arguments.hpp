// A call's arguments with their types erased, so that checking and choosing are ordinary code.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include <tilegemm/core/block_scaled.hpp>
#include <tilegemm/core/groups.hpp>
#include <tilegemm/core/pair.hpp>

namespace tilegemm::detail {

struct Argument {
  const char* name;
  AnyMatrix matrix;
  bool is_like_d = false;  // It must have D's shape.
};

// Empty unless the matrix has one.
inline Argument index_of(const char* name, const AnyMatrix& matrix) {
  return {name, row_major(matrix.index, 1, matrix.picked)};
}

// A or B.
struct Factor {
  AnyMatrix matrix;
  AnyMatrix second = {};  // Of a pair.
  AnyMatrix scales = {};
  Coord block = {};  // What one scale covers, if there are any.

  Factor transposed() const {
    return {matrix.transposed(), second.transposed(), scales.transposed(), {block.col, block.row}};
  }
};

template <class Operand>
Factor factor_of(const Operand& operand) {
  if constexpr (is_pair<Operand>) return {operand.first, operand.second};
  else if constexpr (is_scaled<Operand>)
    return {operand.values, {}, operand.scales, {Operand::block_rows, Operand::block_cols}};
  else return {operand};
}

struct Matrices {
  Factor a, b;
  AnyMatrix d;

  std::array<Argument, 6> operands() const {
    return {{{"A", a.matrix},
             {"B", b.matrix},
             {"the second A", a.second},
             {"the second B", b.second},
             {"A's scale matrix", a.scales},
             {"B's scale matrix", b.scales}}};
  }
};

// What a call has beside its matrices.
struct Extras {
  bool gated = false, joined = false;
  Many many = Many::no;
  std::int64_t count = 1;  // Of problems.
  const int* ends = nullptr;
  std::vector<Argument> inputs;   // The epilogue's, and indices and offsets.
  std::vector<Argument> outputs;  // Unless D is the only one.
  std::vector<Argument> results;  // Of reductions.
  bool has_d = true;
  const void* epilogue = nullptr;

  std::array<const std::vector<Argument>*, 3> lists() const { return {&inputs, &outputs, &results}; }
};

inline const Extras no_extras;

// Whether a tile of A may start at any of its rows.
constexpr bool rows_are_loose(bool is_indexed, Many many) { return is_indexed || many == Many::row_groups; }

// wgmma transposes only 16-bit elements, and loose rows must be whole lines.
constexpr bool needs_k_along_lines(int element_bytes, bool has_loose_rows = false) {
  return element_bytes != 2 || has_loose_rows;
}

}  // namespace tilegemm::detail
