// The built-in steps, made with map() as a user's would be. Host and device code may make them.
#pragma once

#include <tilegemm/arch/math.hpp>
#include <tilegemm/epilogue/map.hpp>

namespace tilegemm {
namespace detail {

struct Pure : BuiltIn {
  static constexpr bool pure = true;
};

struct Scale : Pure {
  TILEGEMM_DEVICE float operator()(float x, float alpha) const { return alpha == 0 ? 0 : alpha * x; }
};

struct Times : Pure {
  TILEGEMM_DEVICE float operator()(float x, float factor) const { return x * factor; }
};

struct Plus : Pure {
  TILEGEMM_DEVICE float operator()(float x, float term) const { return x + term; }
};

struct PlusScaled : Pure {
  TILEGEMM_DEVICE float operator()(float x, float beta, float term) const { return fmaf(beta, term, x); }
};

// Comparisons let NaN pass through, where fminf and fmaxf would drop it.
struct Clamp : Pure {
  TILEGEMM_DEVICE float operator()(float x, float low, float high) const { return x < low ? low : x > high ? high : x; }
};

struct Relu : Pure {
  TILEGEMM_DEVICE float operator()(float x) const { return x < 0 ? 0 : x; }
};

struct Gelu : Pure {
  TILEGEMM_DEVICE float operator()(float x) const { return 0.5F * x * (1 + erff(0.70710678F * x)); }
};

struct GeluTanh : Pure {
  TILEGEMM_DEVICE float operator()(float x) const {
    const float half = 0.5F * x;
    return fmaf(half, fast_tanh(x * fmaf(0.79788456F * 0.044715F, x * x, 0.79788456F)), half);
  }
};

struct Silu : Pure {
  TILEGEMM_DEVICE float operator()(float x) const { return __fdividef(x, 1 + fast_exp2(-1.44269504F * x)); }
};

template <class Activation>
struct Gate : Pure {
  TILEGEMM_DEVICE float operator()(float gate, float up) const { return Activation{}(gate)*up; }
};

// Applies Function(value, input) separately to each of an element's values, such as the two from gated weights.
template <class Function>
struct EachValue : Pure {
  template <class... Floats>
    requires(sizeof...(Floats) >= 2 && (std::is_arithmetic_v<Floats> && ...))
  TILEGEMM_DEVICE auto operator()(Floats... values_and_input) const {
    const float all[]{static_cast<float>(values_and_input)...};
    return apply(all, std::make_integer_sequence<int, sizeof...(Floats) - 1>{});
  }

 private:
  template <int... Layer>
  static TILEGEMM_DEVICE Values<sizeof...(Layer)> apply(const float* all, std::integer_sequence<int, Layer...>) {
    return {Function{}(all[Layer], all[sizeof...(Layer)])...};
  }
};

// The step for x + beta * C. It is not a plain Map, because C must not be read when beta is zero.
template <class C>
struct Add {
  static constexpr bool is_epilogue = true, reduces = false;
  static constexpr int bytes_per_element = Reader<InputFor<C>>::bytes_per_element;

  Scalar beta;
  C c;

  TILEGEMM_HOST_DEVICE auto stageable() const {
    if constexpr (Stageable<C>) return beta.is_on_device || beta.value == 0 ? C{} : c;
    else return Nothing{};
  }

  template <bool Transposed, class Piece, class Staged = Nothing>
  TILEGEMM_DEVICE Product<slab_rows, Piece::cols> run(Piece piece, Staged staged = {}) const {
    const float factor = beta.get(piece.origin.matrix);
    if (factor == 0) return piece.layer(0);
    return map(PlusScaled{}, factor, c).template run<Transposed>(std::move(piece), staged);
  }
  template <bool Transposed>
  TILEGEMM_DEVICE void prefetch(Position origin, Coord end) const {
    if (beta.get(origin.matrix) != 0) Reader<C>::template prefetch<Transposed>(c, origin, end);
  }
  template <class Visit>
  TILEGEMM_HOST void for_each_part(const Visit& visit) {
    visit(beta);
    if (beta.is_on_device || beta.value != 0) visit(c);
  }
};

}  // namespace detail

/// The epilogue step `alpha * x`. It scales each of an element's values, such as both from gated weights.
/// @param alpha A number, on_device() or per_matrix(). If it is zero the result is zero, even from NaN.
TILEGEMM_HOST_DEVICE constexpr auto scale(Scalar alpha) { return map(detail::EachValue<detail::Scale>{}, alpha); }

/// The epilogue step `x + beta * C`.
/// @param beta A number, on_device() or per_matrix(). If it is zero, C is not read.
/// @param c An M x N view or batch, which may be D itself. Its data may be null if beta is the number zero.
template <class C>
TILEGEMM_HOST_DEVICE constexpr auto add([[maybe_unused]] Scalar beta, [[maybe_unused]] C c) {
  constexpr bool is_matrix = detail::is_view<C> || detail::has_many<C>;
  static_assert(is_matrix, "tilegemm: add() takes a view or a batch, of D's size");
  if constexpr (!is_matrix) return detail::Identity{};
  else return detail::Add<detail::ReadOnly<C>>{beta, c};
}

/// The epilogue step `x + C`.
/// @param c An M x N view or batch, which may be D itself.
template <class C>
TILEGEMM_HOST_DEVICE constexpr auto add(C c) {
  return tilegemm::add(1, c);
}

/// The epilogue step `x + values[column]`.
/// @param values A device pointer to N values.
/// @param stride Elements from one matrix's or group's values to the next one's. With 0 they all share the same.
template <class Pointer>
TILEGEMM_HOST_DEVICE constexpr auto bias(Pointer values, std::int64_t stride = 0) {
  return map(detail::Plus{}, per_col(values, stride));
}

/// The epilogue step `x * values[row]`. It scales each of an element's values, such as both from gated weights.
/// @param values A device pointer to M values.
/// @param stride Elements from one matrix's or group's values to the next one's. With 0 they all share the same.
template <class Pointer>
TILEGEMM_HOST_DEVICE constexpr auto scale_rows(Pointer values, std::int64_t stride = 0) {
  return map(detail::EachValue<detail::Times>{}, per_row(values, stride));
}

/// The epilogue step `x * values[column]`.
/// @param values A device pointer to N values.
/// @param stride Elements from one matrix's or group's values to the next one's. With 0 they all share the same.
template <class Pointer>
TILEGEMM_HOST_DEVICE constexpr auto scale_cols(Pointer values, std::int64_t stride = 0) {
  return map(detail::Times{}, per_col(values, stride));
}

/// The epilogue step that keeps x within a range. NaN passes through.
/// @param low, high The limits: numbers, on_device() or per_matrix().
TILEGEMM_HOST_DEVICE constexpr auto clamp(Scalar low, Scalar high) { return map(detail::Clamp{}, low, high); }

/// The epilogue step `max(x, 0)`. NaN passes through.
TILEGEMM_CONSTANT detail::Map<detail::Relu> relu{};
/// The epilogue step GELU, computed with erf.
TILEGEMM_CONSTANT detail::Map<detail::Gelu> gelu{};
/// The epilogue step GELU, by the tanh approximation and fast_tanh().
TILEGEMM_CONSTANT detail::Map<detail::GeluTanh> gelu_tanh{};
/// The epilogue step `x * sigmoid(x)`.
TILEGEMM_CONSTANT detail::Map<detail::Silu> silu{};

/// The epilogue step `silu(gate) * up`, which makes one value of the two from gated weights.
TILEGEMM_CONSTANT detail::Map<detail::Gate<detail::Silu>> swiglu{};
/// The epilogue step `gelu(gate) * up`, which makes one value of the two from gated weights.
TILEGEMM_CONSTANT detail::Map<detail::Gate<detail::Gelu>> geglu{};
/// The epilogue step `gelu_tanh(gate) * up`, which makes one value of the two from gated weights.
TILEGEMM_CONSTANT detail::Map<detail::Gate<detail::GeluTanh>> geglu_tanh{};
/// The epilogue step `relu(gate) * up`, which makes one value of the two from gated weights.
TILEGEMM_CONSTANT detail::Map<detail::Gate<detail::Relu>> reglu{};

}  // namespace tilegemm
