// A D whose columns go to several matrices, each after steps of its own.
#pragma once

#include <tilegemm/epilogue/bound_epilogue.hpp>

namespace tilegemm {
namespace detail {

// The step that stores a part, straight from registers.
template <class D>
struct StorePart : Identity {
  D matrix;

  template <bool Transposed, class Piece>
  TILEGEMM_DEVICE Piece run(Piece piece) const {
    if constexpr (has_view_for_each_value<Piece::layers, 1>()) store_piece(piece, matrix);
    return piece;
  }

  template <class Visit>
  TILEGEMM_HOST void for_each_part(const Visit& visit) {
    visit(*this);
  }
};

// Gives the first `cols` columns to `steps`, and the others to `rest`, a further Parts or Nothing. Both
// count their columns from their own first one.
template <class Steps, class Rest>
struct Parts {
  static constexpr bool is_last = std::is_same_v<Rest, Nothing>;
  static constexpr int segment = common_segment<Steps, Rest>();

  Steps steps;
  int cols;
  Rest rest;

  template <class Piece>
  TILEGEMM_DEVICE void store(Piece piece) const {
    if (is_last || piece.origin.col < cols) {
      piece.extent.col = smaller(piece.extent.col, cols);
      static_cast<void>(run_step<false>(steps, std::move(piece), Nothing{}));
    } else if constexpr (!is_last) {
      piece.origin.col -= cols, piece.extent.col -= cols;
      rest.store(std::move(piece));
    }
  }

  TILEGEMM_DEVICE void prefetch(Position origin, Coord end) const {
    if (origin.col < cols && end.col > 0)
      steps.template prefetch<false>({origin.row, larger(origin.col, 0), origin.matrix},
                                     {end.row, smaller(end.col, cols)});
    if constexpr (!is_last) rest.prefetch(origin + Coord{0, -cols}, end + Coord{0, -cols});
  }
};

template <class AllParts>
struct SplitCols : Identity {
  // No piece may reach into two parts. With no other demand, they are as wide as store_chunks() needs.
  static constexpr int segment = AllParts::segment > 0 ? AllParts::segment : 32;

  AllParts parts;

  template <bool Transposed, class Piece>
  TILEGEMM_DEVICE Piece run(Piece piece) const {
    parts.store(Piece{piece.values.clone(), piece.origin, piece.extent});
    return piece;
  }

  template <bool Transposed>
  TILEGEMM_DEVICE void prefetch(Position origin, Coord end) const {
    parts.prefetch(origin, end);
  }

  template <class Visit>
  TILEGEMM_HOST void for_each_part(const Visit& visit) {
    visit(parts);
  }
};

template <class AllParts>
struct SplitOutput {
  AllParts parts;
};

template <class AllParts>
struct OutputForm<SplitOutput<AllParts>> {
  static TILEGEMM_HOST_DEVICE SplitCols<AllParts> last_step(const SplitOutput<AllParts>& d) { return {{}, d.parts}; }
  static TILEGEMM_HOST_DEVICE Outputs<> stored(const SplitOutput<AllParts>& /*d*/) { return {}; }
};

template <class D, class Step>
struct Part {
  D matrix;
  Step steps;
};

template <class Given>
TILEGEMM_HOST_DEVICE Part<Given, Identity> as_part(const Given& matrix) {
  return {matrix, {}};
}

template <class D, class Step>
TILEGEMM_HOST_DEVICE Part<D, Step> as_part(const Part<D, Step>& part) {
  return part;
}

template <class D>
concept PartMatrix = Storable<D> && TraitsOf<D>::is_writable && !TraitsOf<D>::facts.is_listed() &&
                     !std::is_same_v<typename D::Element, int>;

// Inside join_parts(), a failure would make nvcc add that it cannot deduce the return type.
template <bool IsValid>
struct PartRule : std::bool_constant<IsValid> {
  static_assert(IsValid,
                "tilegemm: a part of tg::split_cols is one writable matrix or strided batch, not of ints, and its "
                "steps have no reduction");
};

TILEGEMM_HOST_DEVICE Nothing join_parts() { return {}; }

template <class D, class Step, class... Others>
TILEGEMM_HOST_DEVICE auto join_parts(const Part<D, Step>& first, const Others&... others) {
  const auto end = bind_epilogue(first.steps, first.matrix);
  using End = decltype(end);
  using Stored = typename End::First;
  constexpr bool is_valid = PartRule<(End::outputs == 1 && PartMatrix<Stored> && !Step::reduces)>::value;
  auto rest = join_parts(others...);
  if constexpr (is_valid) {
    const Stored& matrix = detail::get<0>(end.views);
    using Steps = Chain<typename End::Steps, StorePart<Stored>>;
    return Parts<Steps, decltype(rest)>{{end.steps, {{}, matrix}}, size_of(matrix).col, rest};
  } else {
    return Parts<Identity, decltype(rest)>{{}, 0, rest};
  }
}

}  // namespace detail

/// Gives one matrix of split_cols() steps of its own. Host and device code may call it.
/// @param matrix Where those columns go.
/// @param steps They run after the call's epilogue. Their coordinates and inputs count columns from the part's first.
template <class D, Epilogue Step>
TILEGEMM_HOST_DEVICE detail::Part<D, Step> part(const D& matrix, const Step& steps) {
  return {matrix, steps};
}

/// Makes a D whose columns are dealt out to several matrices, from left to right. Host and device code may call it.
/// @param first, others For each part, a matrix of M rows that gemm() would take as D, or what part() made of one.
///   Their columns add up to N. Each but the last has a whole number of the epilogue's segments, which are 32 columns
///   if no part's steps have any.
template <class First, class... Others>
TILEGEMM_HOST_DEVICE auto split_cols(const First& first, const Others&... others) {
  auto parts = detail::join_parts(detail::as_part(first), detail::as_part(others)...);
  return detail::SplitOutput<decltype(parts)>{parts};
}

}  // namespace tilegemm
