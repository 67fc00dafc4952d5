// A list of matrices, as an operand or an output. No tensor map can describe it, so threads load and store.
#pragma once

#include <tilegemm/matrix/list.hpp>
#include <tilegemm/operand/view.hpp>

namespace tilegemm::detail {

template <class V, class Entry>
struct OperandTraits<MatrixList<V, Entry>> : OperandDefaults<MatrixList<V, Entry>> {
  using X = MatrixList<V, Entry>;
  static constexpr OperandFacts facts =
      OperandTraits<Batch<V>>::facts.with(&OperandFacts::listing, is_view<Entry> ? Listing::views : Listing::pointers)
          .with(&OperandFacts::uses_threads, true);
  static constexpr bool is_output = true, is_writable = OperandTraits<V>::is_writable;

  static TILEGEMM_HOST_DEVICE constexpr Coord size(const X& list) { return size_of(list.shape); }

  static TILEGEMM_HOST_DEVICE OperandDesc describe(const X& list) {
    OperandDesc desc{facts_of<X>(), list.shape.rows, list.shape.cols, Buffer(list.shape, list.count, 0)};
    desc.values.view.data = nullptr;
    desc.entries = list.entries;
    if constexpr (is_view<Entry>) desc.entry_order = Entry::order;
    return desc;
  }

  static TILEGEMM_HOST_DEVICE void bind(X& list, const OperandDesc& desc) {
    list = {static_cast<const Entry*>(desc.entries), desc.values.count, as<V>(desc.values.view)};
  }
};

template <class Tile, int Threads, class V, class Entry>
TILEGEMM_DEVICE void load_tile(Destination<Tile, Threads> to, const MatrixList<V, Entry>& list, Position origin) {
  load_tile(to, list[origin.matrix], origin);
}

}  // namespace tilegemm::detail
