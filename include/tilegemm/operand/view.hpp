// The plain kinds of operand: a view, a batch of views, and what TMA loads either from.
#pragma once

#include <tilegemm/operand/traits.hpp>

namespace tilegemm::detail {

template <class T, Order StorageOrder>
struct OperandTraits<View<T, StorageOrder>> : OperandDefaults<View<T, StorageOrder>> {
  using V = View<T, StorageOrder>;
  static constexpr OperandFacts facts = facts_of_view(StorageOrder, sizeof(T), std::is_same_v<const T, const float>);
  static constexpr bool is_output = true, is_writable = !std::is_const_v<T>;

  template <class Tile, class Loading>
  using Source = typename Loading::template Source<Tile, V>;

  static TILEGEMM_HOST_DEVICE OperandDesc describe(const V& view) { return detail::describe(AnyView(view)); }
  static TILEGEMM_HOST_DEVICE void bind(V& view, const OperandDesc& desc) { view = as<V>(desc.values.view); }
};

template <class T, Order StorageOrder>
TILEGEMM_DEVICE T* line_of(const View<T, StorageOrder>& view, int line) {
  return view.data + line * view.ld;
}

template <class V>
struct OperandTraits<Batch<V>> : OperandDefaults<Batch<V>> {
  static constexpr OperandFacts facts = OperandTraits<V>::facts.with(&OperandFacts::is_batch, true);
  static constexpr bool is_output = true, is_writable = OperandTraits<V>::is_writable;

  template <class Tile, class Loading>
  using Source = typename Loading::template Source<Tile, Batch<V>>;

  static TILEGEMM_HOST_DEVICE constexpr Coord size(const Batch<V>& batch) { return size_of(batch.first); }

  static TILEGEMM_HOST_DEVICE OperandDesc describe(const Batch<V>& batch) {
    return {facts_of<Batch<V>>(), batch.first.rows, batch.first.cols, batch};
  }
  static TILEGEMM_HOST_DEVICE void bind(Batch<V>& batch, const OperandDesc& desc) {
    batch = {as<V>(desc.values.view), desc.values.count, desc.values.stride};
  }
};

template <class Tile, MulticastAlong Along, class ClusterShape, Trim Side, int MinCols>
struct OperandTraits<TmaOperand<Tile, Along, ClusterShape, Side, MinCols>>
    : OperandDefaults<TmaOperand<Tile, Along, ClusterShape, Side, MinCols>> {
  using Mapped = TmaOperand<Tile, Along, ClusterShape, Side, MinCols>;
  using V = decltype(Mapped::view);
  static constexpr OperandFacts facts = OperandTraits<V>::facts;
  static constexpr int tma_operands = 1, min_width = MinCols;

  template <class Operand>
  static constexpr bool can_hold = std::is_same_v<V, ReadOnly<Operand>> || std::is_same_v<Batch<V>, ReadOnly<Operand>>;

  static TILEGEMM_HOST_DEVICE constexpr Coord size(const Mapped& source) { return size_of(source.view); }

  template <class Source>
  static TILEGEMM_HOST_DEVICE Source& tma_operand(Source& source, int /*which*/) {
    return source;
  }

  static TILEGEMM_HOST_DEVICE void bind(Mapped& source, const OperandDesc& desc) {
    source.view = as<V>(desc.values.view);
    source.stride = desc.values.stride;
    source.read_once = desc.is_read_once;
    if constexpr (Mapped::has_width) {
      source.width.cols = desc.tile_width;
      source.width.edge_cols = static_cast<int>(desc.cols % desc.tile_width);
    }
  }

  template <int Cols>
  static TILEGEMM_DEVICE int width([[maybe_unused]] const Mapped& source) {
    if constexpr (Mapped::has_width) return source.width.cols;
    else return Cols;
  }
};

}  // namespace tilegemm::detail
