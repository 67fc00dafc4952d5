// Runs an epilogue over a product, a piece at a time, and stores what comes out.
#pragma once

#include <tilegemm/arch/audit.hpp>
#include <tilegemm/arch/thread.hpp>
#include <tilegemm/epilogue/output_form.hpp>
#include <tilegemm/epilogue/store.hpp>

namespace tilegemm {

namespace detail {

// The registers that an epilogue takes in a user's kernel, whose needs it cannot know.
inline constexpr int usual_spare_registers = 24;

// What an epilogue's type says about the registers that it needs.
struct EpilogueFacts {
  bool is_identity;
  int outputs;
  int output_bytes;       // The size of the first output's elements.
  int bytes_per_element;  // The register space that the inputs and further outputs take for each element.
  int segment;            // The width of the segments of a row that it must see whole, or 0.

  // An epilogue runs on pieces of a product: the widest equal parts of `cols` that fit in the spare registers.
  TILEGEMM_HOST_DEVICE constexpr int piece_cols(int cols, int spare_registers) const {
    if (segment > 0) return smaller(segment, cols);
    int width = cols;
    while (width > 8 && (cols % width != 0 || width / 2 * bytes_per_element > 4 * spare_registers)) width -= 8;
    return width;
  }
};

// An epilogue and its outputs. If the kernel computes the `Transposed` problem, the views are transposed already.
template <class Step, bool Transposed, class... Views>
struct BoundEpilogue {
  static_assert(segment_of<Step> <= 256,
                "tilegemm: the segments of one epilogue must have a common multiple of at most 256 columns");
  static constexpr bool is_identity = std::is_same_v<Step, Identity>;
  static constexpr int outputs = sizeof...(Views);
  static constexpr bool has_batch = (has_many<Views> || ...);
  using Steps = Step;
  using First = TypeAt<0, Views..., RowMajor<float>>;
  // The same for the transposed problem. Identity uses no coordinates, so one kernel serves it both ways.
  using Flipped = BoundEpilogue<Step, !Transposed && !is_identity, detail::Transposed<Views>...>;

  Step steps;
  Tuple<Views...> views;

  static constexpr EpilogueFacts facts{is_identity, outputs, sizeof(typename First::Element),
                                       Step::bytes_per_element + 4 * larger(outputs - 1, 0), segment_of<Step>};

  // The input that the ring may bring in, as the kernel sees it, or Nothing.
  TILEGEMM_HOST_DEVICE auto stageable() const {
    if constexpr (!HasStageable<Step>) return Nothing{};
    else if constexpr (Transposed) return steps.stageable().transposed();
    else return steps.stageable();
  }

  TILEGEMM_DEVICE void prefetch(Position origin, Coord size, Coord extent) const {
    const Coord end = origin + size;
    steps.template prefetch<Transposed>(origin, {smaller(end.row, extent.row), smaller(end.col, extent.col)});
  }

  // Returns what belongs in the first output, and stores the others. `staged` is the product's InputPlace, or Nothing.
  template <int SpareRegisters, int Rows, int Cols, int Layers, class Sum, class Staged = Nothing>
  TILEGEMM_DEVICE auto run(Product<Rows, Cols, Layers, Sum> product, [[maybe_unused]] Staged staged = {}) const {
    if constexpr (is_identity && Layers == 1 && outputs == 1) {
      return product;
    } else {
      constexpr int width = facts.piece_cols(Cols, SpareRegisters), across = Cols / width;
      Product<Rows, Cols> first{{}, product.origin, product.extent};
      TILEGEMM_UNROLL
      for (int index = 0; index < Rows / slab_rows * across; ++index) {
        // A transposed kernel reads its inputs across their lines, with an address for each column.
        constexpr bool is_apart = Transposed && Step::bytes_per_element > 0 && width < Cols;
        const auto piece =
            run_step<Transposed>(steps, piece_of<width, is_apart>(product, index / across, index % across),
                                 moved(staged, {index / across * slab_rows, index % across * width}));
        if constexpr (has_view_for_each_value<decltype(piece)::layers, outputs>()) {
          TILEGEMM_UNROLL
          for (int i = 0; i < width / 2; ++i) first.values.set(index * width / 2 + i, piece.values.get(i));
          store_from<1>(piece);
        }
      }
      return first;
    }
  }

  // As run(), but hands each 64 rows by `Width` columns to take() as soon as they are done, so that the results need no
  // registers beside the rest of the product.
  template <int SpareRegisters, int Width, int Rows, int Cols, int Layers, class Sum, class Staged, class Take>
  TILEGEMM_DEVICE void run_in_parts(const Product<Rows, Cols, Layers, Sum>& product, Staged staged,
                                    const Take& take) const {
    TILEGEMM_UNROLL
    for (int index = 0; index < Rows / slab_rows * (Cols / Width); ++index) {
      const int slab = index / (Cols / Width), part = index % (Cols / Width);
      take(run<SpareRegisters>(piece_of<Width, true>(product, slab, part),
                               moved(staged, {slab * slab_rows, part * Width})));
    }
  }

  // Runs the steps, and stores every output straight from registers.
  template <class Whole>
  TILEGEMM_DEVICE void store(Whole product) const {
    [[maybe_unused]] const auto first = run<usual_spare_registers>(std::move(product));
    if constexpr (outputs > 0) tilegemm::store(first, detail::get<0>(views));
  }

 private:
  // Stores the piece's values from number `Layer` on, each to its own output.
  template <int Layer, class Piece>
  TILEGEMM_DEVICE void store_from([[maybe_unused]] const Piece& piece) const {
    if constexpr (Layer < outputs) {
      store_piece(piece.layer(Layer), detail::get<Layer>(views));
      store_from<Layer + 1>(piece);
    }
  }

  // One piece of a product, as floats even if the sums are ints. Pieces share rows and columns, and unless they are
  // kept `Apart`, the compiler holds the addresses that they share in registers.
  template <int Width, bool Apart, int Rows, int Cols, int Layers, class Sum>
  static TILEGEMM_DEVICE Product<slab_rows, Width, Layers> piece_of(const Product<Rows, Cols, Layers, Sum>& product,
                                                                    int slab, int part) {
    Product<slab_rows, Width, Layers> piece{{}, product.origin + Coord{slab * slab_rows, part * Width}, product.extent};
    if constexpr (Apart)
      piece.origin.row = arch::unhoisted(piece.origin.row), piece.origin.col = arch::unhoisted(piece.origin.col);
    TILEGEMM_UNROLL
    for (int i = 0; i < piece.values.size; ++i) {
      const int layer = i / (Width / 2), first = ((slab * Layers + layer) * Cols + part * Width) / 2;
      piece.values.set(i, to_float(product.values.get(first + i % (Width / 2))));
    }
    return piece;
  }
};

template <class Step, class... Views>
TILEGEMM_HOST_DEVICE constexpr BoundEpilogue<Step, false, Views...> bind_outputs(const Step& steps,
                                                                                 const Outputs<Views...>& to) {
  return {steps, to.views};
}

template <class Step, class D>
TILEGEMM_HOST_DEVICE constexpr auto bind_epilogue(const Step& steps, const D& to) {
  if constexpr (EndsEpilogue<D>) return bind_outputs(steps | OutputForm<D>::last_step(to), OutputForm<D>::stored(to));
  else if constexpr (is_outputs<D>) return bind_outputs(steps, to);
  else return bind_outputs(steps, outputs(to));
}

template <class End>
TILEGEMM_HOST_DEVICE constexpr bool suits_min_width() {
  constexpr bool suits = !End::Steps::reduces && End::facts.segment == 0;
  static_assert(suits,
                "tilegemm: in a kernel of your own, tg::MinWidth goes with no reduction and no step on segments");
  return suits;
}

}  // namespace detail

/// Runs an epilogue on a product, and writes the result to its place in D. The whole warpgroup calls it.
/// @param product What a Pipeline returned.
/// @param d Anything that gemm() takes as D, such as a view, outputs() or no_output.
/// @param epilogue Its steps. If it has reductions, it must be the one that with_epilogue() handed out.
template <int Rows, int Cols, int Layers, class Sum, class D, Epilogue Step>
TILEGEMM_DEVICE void store(Product<Rows, Cols, Layers, Sum> product, const D& d, const Step& epilogue,
                           detail::arch::Site = {}) {
  constexpr int segment = detail::larger(decltype(detail::bind_epilogue(epilogue, d))::facts.segment, 1);
  static_assert(Cols % segment == 0,
                "tilegemm: this epilogue sees segments of a row, and the tile must hold whole ones");
  detail::arch::expect(product.origin.col % segment == 0, "runs an epilogue on a tile that starts inside a segment");
  if constexpr (Cols % segment == 0)
    detail::arch::inline_late([&]() TILEGEMM_INLINE { detail::bind_epilogue(epilogue, d).store(std::move(product)); });
}

/// The same, for the product of a Pipeline with MinWidth, whose tiles may start and end anywhere in a row.
/// @param product, d, epilogue As above, with no reduction and no step on segments.
template <class Whole, class D, Epilogue Step>
TILEGEMM_DEVICE void store(detail::NarrowedProduct<Whole> product, const D& d, const Step& epilogue,
                           detail::arch::Site = {}) {
  if constexpr (detail::suits_min_width<decltype(detail::bind_epilogue(epilogue, d))>())
    tilegemm::store(static_cast<Whole&&>(product), d, epilogue);
}

}  // namespace tilegemm
