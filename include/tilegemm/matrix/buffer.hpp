// A piece of device memory that a call reads or writes.
#pragma once

#include <tilegemm/matrix/any_view.hpp>
#include <tilegemm/matrix/batch.hpp>

namespace tilegemm::detail {

// A view or a batch, with its element type and its order as values.
struct Buffer {
  AnyView view;  // The view, or a batch's first matrix.
  std::int64_t count = 1;
  std::int64_t stride = 0;  // Elements from one matrix to the next, or 0 if they are all the first.
  bool is_batch = false;

  Buffer() = default;
  // NOLINTBEGIN(google-explicit-constructor)
  TILEGEMM_HOST_DEVICE Buffer(const AnyView& view) : view(view) {}
  template <class T, Order StorageOrder>
  TILEGEMM_HOST_DEVICE Buffer(const View<T, StorageOrder>& view) : view(view) {}
  template <class V>
  TILEGEMM_HOST_DEVICE Buffer(const Batch<V>& batch) : Buffer(batch.first, batch.count, batch.stride) {}
  // NOLINTEND(google-explicit-constructor)
  TILEGEMM_HOST_DEVICE Buffer(const AnyView& first, std::int64_t count, std::int64_t stride)
      : view(first), count(count), stride(count > 1 ? stride : 0), is_batch(true) {}

  // How many different matrices lie in memory.
  TILEGEMM_HOST_DEVICE std::int64_t distinct() const {
    return view.empty() ? 0 : stride == 0 ? smaller(count, 1) : count;
  }

  TILEGEMM_HOST_DEVICE Buffer transposed() const {
    Buffer other = *this;
    other.view = view.transposed();
    return other;
  }
};

}  // namespace tilegemm::detail
