// Quantized weights whose K is continued by a 16-bit matrix, such as a LoRA adapter's.
#pragma once

#include <tilegemm/matrix/quantized.hpp>

namespace tilegemm {
namespace detail {

template <class Weights, class Adapter>
struct Adapted {
  using Element = typename Weights::Element;
  static constexpr Order order = Weights::order;

  Weights weights;
  Adapter adapter;

  TILEGEMM_HOST_DEVICE constexpr auto transposed() const {
    return Adapted<Transposed<Weights>, Transposed<Adapter>>{weights.transposed(), adapter.transposed()};
  }
};

template <class Weights, class Adapter>
struct FormatOf<Adapted<Weights, Adapter>> : FormatOf<Weights> {};

template <class Weights, class Adapter>
TILEGEMM_HOST_DEVICE constexpr auto make_adapted(Weights weights, [[maybe_unused]] Adapter adapter) {
  using Matrix = View<const typename Weights::Element, Adapter::order>;
  using Wanted = std::conditional_t<is_batch<Weights>, Batch<Matrix>, Matrix>;
  static_assert(std::is_same_v<ReadOnly<Adapter>, Wanted>,
                "tilegemm: below quantized weights goes a view of the type that they decode to, and below a batch of "
                "them a batch");
  if constexpr (std::is_same_v<ReadOnly<Adapter>, Wanted>) return Adapted<Weights, Wanted>{weights, adapter};
  else return Adapted<Weights, Wanted>{weights, {}};
}

}  // namespace detail

/// Makes the B that goes with side_by_side(), of quantized weights and a 16-bit matrix.
/// @param top The K x N weights.
/// @param bottom A view with N columns, of the type that the weights decode to. A column-major one is the fast one.
template <class Format, class Second>
TILEGEMM_HOST_DEVICE constexpr auto stacked(Quantized<Format> top, Second bottom) {
  return detail::make_adapted(top, bottom);
}

/// The same for a batch.
/// @param top, bottom A batch of quantized weights, and a batch of views.
template <class Format, class Second>
TILEGEMM_HOST_DEVICE constexpr auto stacked(Batch<Quantized<Format>> top, Second bottom) {
  return detail::make_adapted(top, bottom);
}

/// Makes a batch of each of the two, with no gaps between the matrices.
/// @param first What stacked() made of quantized weights and a view.
/// @param count How many there are.
template <class Weights, class Adapter>
TILEGEMM_HOST_DEVICE constexpr auto batched(const detail::Adapted<Weights, Adapter>& first, std::int64_t count) {
  return detail::make_adapted(tilegemm::batched(first.weights, count), tilegemm::batched(first.adapter, count));
}

}  // namespace tilegemm
