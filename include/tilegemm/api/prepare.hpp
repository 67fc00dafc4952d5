// The host's checks and set-up for the operands of a kernel of your own.
#pragma once

#include <tilegemm/execute/bind.hpp>
#include <tilegemm/problem/check.hpp>
#include <tilegemm/problem/describe.hpp>

namespace tilegemm {
namespace detail {

template <class Source, class Operand>
inline constexpr bool can_hold = TraitsOf<Source>::template can_hold<Operand>;

template <class D, class Operand>
inline constexpr bool can_hold<StoreTarget<D>, Operand> = std::is_same_v<D, Operand>;

// `width` counts only for a source that takes one.
template <class Prepared, class Operand>
Status prepare([[maybe_unused]] Prepared& prepared, [[maybe_unused]] const Operand& operand, [[maybe_unused]] int width,
               [[maybe_unused]] cudaStream_t stream) {
  constexpr bool fits = Describable<Operand> && can_hold<Prepared, Operand>;
  static_assert(fits, "tilegemm: this source or target was declared for another type, order or kind of matrix");
  if constexpr (fits) {
    OperandDesc desc = detail::describe(operand);
    desc.tile_width = width;
    std::vector<Argument> arguments;
    list_buffers(arguments, desc, {"the view", "the index", "the second view", "the scale matrix"});
    Device device;
    TILEGEMM_TRY(current_device(device));
    for (const Argument& argument : arguments) {
      TILEGEMM_TRY(check_alone(argument, stream));
      if (desc.values.is_batch) TILEGEMM_TRY(check_count(argument, desc.values.count));
    }
    TILEGEMM_TRY(check_side("the view", desc));
    if constexpr (facts_of<Operand>().has_function) {
      GemmProblem inputs{.a = desc, .b = {}, .d = desc, .count = desc.values.count};
      add_function_of_a(inputs, operand);
      TILEGEMM_TRY(check_sizes(inputs));
      TILEGEMM_TRY(check_arguments(inputs));
      TILEGEMM_TRY(check_reachable(inputs, stream));
    }
    return detail::bind(prepared, desc, device);
  } else {
    return {};
  }
}

template <class Prepared>
inline constexpr int min_width_of = TraitsOf<Prepared>::min_width;

template <class D>
inline constexpr int min_width_of<StoreTarget<D>> = 0;

}  // namespace detail

/// Checks a view that goes to a kernel of your own, as gemm() would: its sizes, its leading dimension, and that the
/// current GPU can reach it. The host calls it.
/// @param view Any View.
/// @param stream Matters only if it is being captured, and the view was allocated in that capture.
inline Status check_view(const AnyView& view, cudaStream_t stream = nullptr) {
  return detail::check_alone({"the view", view}, stream);
}

/// Checks a matrix, and fills a kernel's parameter from it. The host calls it, with the kernel's GPU current.
/// @param prepared A Pipeline's SourceA or SourceB, a TmaSource or a StoreTarget.
/// @param operand A matrix of the type that it was declared for. One that TMA loads needs lines on 16-byte boundaries.
/// @param stream As for check_view().
template <class Prepared, class Operand>
Status prepare(Prepared& prepared, const Operand& operand, cudaStream_t stream = nullptr) {
  static_assert(detail::min_width_of<Prepared> == 0,
                "tilegemm: the SourceB of a Pipeline with a MinWidth, and nothing else, takes a tg::Width");
  return detail::prepare(prepared, operand, 0, stream);
}

/// The width of a launch's tiles, for a Pipeline that has a MinWidth.
struct Width {
  int cols = 0;  ///< A multiple of 8, from the Pipeline's min_tile_n to its tile_n.
};

/// Checks a B, and fills the SourceB of a Pipeline that has a MinWidth. The host calls it.
/// @param prepared, operand, stream As for any other source.
/// @param width How many columns each multiply() will compute.
template <class Prepared, class Operand>
Status prepare(Prepared& prepared, const Operand& operand, Width width, cudaStream_t stream = nullptr) {
  constexpr int narrowest = detail::min_width_of<Prepared>;
  static_assert(narrowest > 0,
                "tilegemm: the SourceB of a Pipeline with a MinWidth, and nothing else, takes a tg::Width");
  if constexpr (narrowest > 0)
    if (constexpr int widest = Prepared::Tile::cols;
        width.cols < narrowest || width.cols > widest || width.cols % 8 != 0)
      return detail::refuse(Code::invalid_value, "the width is ", width.cols,
                            "; this pipeline takes multiples of 8 from ", narrowest, " to ", widest);
  return detail::prepare(prepared, operand, width.cols, stream);
}

}  // namespace tilegemm
