// A view whose K is cut to one group's, which need not start or end on a step. Threads load it, and fill the rest of a
// step with zeros.
#pragma once

#include <tilegemm/operand/view.hpp>

namespace tilegemm::detail {

template <class V>
struct Window {
  using Element = typename V::Element;
  static constexpr Order order = V::order;

  V view;
  Coord start = {};  // What lies before this counts as outside the view too.

  TILEGEMM_HOST_DEVICE Window<Transposed<V>> transposed() const { return {view.transposed(), flipped(start)}; }
};

template <class V>
struct OperandTraits<Window<V>> : OperandDefaults<Window<V>> {
  static constexpr OperandFacts facts = OperandTraits<V>::facts.with(&OperandFacts::uses_threads, true);

  static TILEGEMM_HOST_DEVICE constexpr Coord size(const Window<V>& window) { return size_of(window.view); }
  static TILEGEMM_DEVICE Coord start(const Window<V>& window) { return window.start; }

  template <Axis Side, class WorkTile>
  static TILEGEMM_DEVICE Window<V> cut_k(Window<V> window, const WorkTile& work) {
    (Side == Axis::row ? window.start.col : window.start.row) = work.begin;
    (Side == Axis::row ? window.view.cols : window.view.rows) = work.end;
    return window;
  }

  static TILEGEMM_HOST_DEVICE void bind(Window<V>& window, const OperandDesc& desc) {
    OperandTraits<V>::bind(window.view, desc);
  }
};

template <class Tile, int Threads, class V>
TILEGEMM_DEVICE void load_tile(Destination<Tile, Threads> to, const Window<V>& window, Coord origin) {
  load_tile(to, window.view, origin,
            {larger(window.start.row - origin.row, 0), larger(window.start.col - origin.col, 0)});
}

}  // namespace tilegemm::detail
