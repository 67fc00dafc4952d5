// Whatever can stand for a matrix in a call, with its type erased.
#pragma once

#include <cstdint>

#include <tilegemm/core/any_view.hpp>
#include <tilegemm/core/batch.hpp>
#include <tilegemm/core/indexed.hpp>
#include <tilegemm/core/int4.hpp>

namespace tilegemm::detail {

struct AnyMatrix {
  AnyView stored;         // What lies in memory; of a batch, the first.
  std::int64_t rows = 0;  // What the product sees, which differs for indexed rows and packed weights.
  std::int64_t cols = 0;
  std::int64_t count = 1;
  std::int64_t stride = 0;
  const int* index = nullptr;
  std::int64_t picked = 0;  // Its length.
  bool is_batch = false, is_indexed = false, is_packed = false;

  AnyMatrix() = default;
  // NOLINTBEGIN(google-explicit-constructor)
  AnyMatrix(const AnyView& view) : stored(view), rows(view.rows), cols(view.cols) {}

  template <class T, Order StorageOrder>
  AnyMatrix(const View<T, StorageOrder>& view) : AnyMatrix(AnyView(view)) {}

  template <class V>
  AnyMatrix(const Batch<V>& batch) : AnyMatrix(batch.first) {
    count = batch.count, stride = batch.count > 1 ? batch.stride : 0, is_batch = true;
  }

  template <class V, Along Where>
  AnyMatrix(const Indexed<V, Where>& indexed) : AnyMatrix(indexed.view) {
    rows = indexed.rows, cols = indexed.cols, is_indexed = true;
    index = indexed.index, picked = Where == Along::down ? rows : cols;
  }

  // A line for each block.
  template <class T, int Group, Order StorageOrder>
  AnyMatrix(const Int4<T, Group, StorageOrder>& weights) : rows(weights.rows), cols(weights.cols), is_packed(true) {
    constexpr int block = Int4Block<Group>::bytes;
    const std::size_t bytes = int4_bytes<Group>(inner_of(StorageOrder, rows, cols), outer_of(StorageOrder, rows, cols));
    stored = row_major(static_cast<const std::uint8_t*>(weights.data), static_cast<std::int64_t>(bytes / block), block);
  }
  // NOLINTEND(google-explicit-constructor)

  bool empty() const { return rows == 0 || cols == 0 || count == 0; }
  // How many different matrices lie in memory.
  std::int64_t distinct() const { return stored.empty() ? 0 : stride == 0 ? smaller(count, 1) : count; }

  AnyMatrix transposed() const {
    AnyMatrix other = *this;
    other.stored = stored.transposed();
    other.rows = cols;
    other.cols = rows;
    return other;
  }
};

}  // namespace tilegemm::detail
