// What an epilogue's function can take beside the product: scalars, vectors and matrices.
#pragma once

#include <tilegemm/copy/load.hpp>
#include <tilegemm/copy/load_index.hpp>
#include <tilegemm/core/std.hpp>
#include <tilegemm/matrix/list.hpp>
#include <tilegemm/tile/product.hpp>
#include <tilegemm/tile/staged_input.hpp>

namespace tilegemm {

/// A float for an epilogue: a plain number, or one that on_device() or per_matrix() reads each time the kernel runs.
struct Scalar {
  float value = 0;
  const float* pointer = nullptr;
  bool is_on_device = false, is_per_matrix = false;

  /// Converts from a number.
  /// @param number The value, which is fixed when the epilogue is made.
  TILEGEMM_HOST_DEVICE constexpr Scalar(float number) : value(number) {}  // NOLINT(google-explicit-constructor)
  /// Only explains that a pointer needs on_device().
  template <class T>
  TILEGEMM_HOST_DEVICE constexpr Scalar(T* /*mistake*/) {  // NOLINT(google-explicit-constructor)
    static_assert(detail::never<T>, "tilegemm: a scalar is a number, or tg::on_device(pointer) for one on the device");
  }

  /// Reads the value, in device code.
  /// @param matrix The matrix of the batch, or the group. Only per_matrix() values depend on it.
  TILEGEMM_DEVICE float get(int matrix = 0) const {
    return is_on_device ? detail::arch::load_global(pointer + (is_per_matrix ? matrix : 0)) : value;
  }
};

/// Makes a scalar that is read from device memory each time the kernel runs. Host and device code may call it.
/// @param pointer One float in device memory.
TILEGEMM_HOST_DEVICE constexpr Scalar on_device(const float* pointer) {
  Scalar scalar(0);
  scalar.pointer = pointer;
  scalar.is_on_device = true;
  return scalar;
}

/// Makes a scalar with a value for each matrix of a batch, or for each group. Host and device code may call it.
/// @param values One float for each of them, in device memory.
TILEGEMM_HOST_DEVICE constexpr Scalar per_matrix(const float* values) {
  Scalar scalar = on_device(values);
  scalar.is_per_matrix = true;
  return scalar;
}

namespace detail {

template <class T>
concept EpilogueElement = Float16<T> || std::is_same_v<T, float> || std::is_same_v<T, int>;

template <class Input, class T = typename Input::Element>
concept ReadableInput = EpilogueElement<T> || Float8<T> || (is_wide_index<T> && !is_view<Input> && !has_many<Input>);

// A vector that is broadcast to D's shape. A row-major one is a single row, so it has a value for each column; a
// column-major one has a value for each row.
template <class T, Order StorageOrder>
struct Vector {
  using Element = T;

  const T* data;
  std::int64_t stride;  // Elements from one matrix's vector to the next one's.
};

template <Order StorageOrder, class Pointer>
TILEGEMM_HOST_DEVICE constexpr auto vector_at([[maybe_unused]] Pointer values, std::int64_t stride) {
  static_assert(std::is_pointer_v<Pointer>, "tilegemm: a vector is given by a pointer to its values on the device");
  if constexpr (!std::is_pointer_v<Pointer>) return Vector<float, StorageOrder>{nullptr, stride};
  else return Vector<std::remove_const_t<std::remove_pointer_t<Pointer>>, StorageOrder>{values, stride};
}

// The width of the segments of a row that a step or an input must see whole, or 0 if single elements will do.
template <class T>
inline constexpr int segment_of = 0;
template <class T>
  requires(T::segment > 0)
inline constexpr int segment_of<T> = T::segment;

template <class... All>
TILEGEMM_HOST_DEVICE constexpr int common_segment() {
  int segment = 0;
  ((segment = common_multiple(segment, segment_of<All>)), ...);
  return segment;
}

// Reads one kind of input. An int is loaded as the bits of a float, and converted back by get().
template <class Input>
struct Reader;

template <>
struct Reader<Scalar> {
  using Value = float;
  static constexpr int bytes_per_element = 0;

  template <bool Transposed, int Cols>
  static TILEGEMM_DEVICE float fetch(Scalar scalar, Position origin, Coord /*extent*/) {
    return scalar.get(origin.matrix);
  }
  template <bool Transposed>
  static TILEGEMM_DEVICE void prefetch(Scalar, Position /*origin*/, Coord /*end*/) {}
  static TILEGEMM_DEVICE float get(float value, int /*index*/) { return value; }
};

template <class T, Order StorageOrder, bool Repeats>
struct ArrayReader {
  using Value = std::conditional_t<std::is_same_v<T, int>, int, float>;
  using Stored = std::conditional_t<sizeof(T) == 4, float, T>;
  // A vector takes half the registers of a matrix, because a thread's two rows share its values.
  static constexpr int bytes_per_element = (sizeof(T) == 2 ? 2 : 4) / (Repeats ? 2 : 1);

  // Returns the input as a view that ends at `end`, transposed if the kernel computes the transposed problem.
  template <bool Transposed, class Input>
  static TILEGEMM_DEVICE auto view(const Input& input, int matrix, Coord end) {
    const auto one = matrix_of(input, matrix);
    View<const Stored, Transposed ? opposite(StorageOrder) : StorageOrder> seen{
        reinterpret_cast<const Stored*>(one.data), end.row, end.col};
    if constexpr (Repeats) seen.data += matrix * one.stride;
    else seen.ld = one.ld;
    // The host has checked the size of any other input.
    if constexpr (has_many<Input> && !is_batch<Input>) {
      seen.rows = smaller(seen.rows, Transposed ? one.cols : one.rows);
      seen.cols = smaller(seen.cols, Transposed ? one.rows : one.cols);
    }
    return seen;
  }

  // For a vector, `Mask` maps all elements with the same value to one index. The others are never read, so the compiler
  // drops their loads.
  template <int Cols, int Mask>
  struct Fetched {
    RegisterTile<Stored, slab_rows, Cols> tile;
  };

  template <bool Transposed, int Cols, class Input>
  static TILEGEMM_DEVICE auto fetch(const Input& input, Position origin, Coord extent) {
    const auto seen = view<Transposed>(input, origin.matrix, extent);
    constexpr int mask = !Repeats ? ~0 : decltype(seen)::order == Order::row_major ? ~2 : 2;
    return Fetched<Cols, mask>{load_from<slab_rows, Cols, Repeats>(seen, origin)};
  }

  template <bool Transposed, int Cols, class Input, class Tile>
  static TILEGEMM_DEVICE auto fetch(const Input& input, Position origin, Coord extent, InputPlace<Tile> staged) {
    if (staged.address == 0) return fetch<Transposed, Cols>(input, origin, extent);
    return Fetched<Cols, ~0>{staged.template load<slab_rows, Cols>()};
  }

  // Prefetches the input from `origin` to `end` into L2, with one request for each 128 bytes. One warp calls it.
  template <bool Transposed, class Input>
  static TILEGEMM_DEVICE void prefetch(const Input& input, Position origin, Coord end) {
    constexpr int per_request = 128 / sizeof(T), lines_at_once = warp_size / 4;
    const auto part = view<Transposed>(input, origin.matrix, end).slice(origin.row, origin.col, end.row, end.col);
    const int length = static_cast<int>(part.line_length());
    const int lines = Repeats ? smaller(static_cast<int>(part.lines()), 1) : static_cast<int>(part.lines());
    TILEGEMM_NO_UNROLL
    for (int line = lane() / 4; line < lines; line += lines_at_once) {
      TILEGEMM_NO_UNROLL
      for (int i = lane() % 4 * per_request; i < length; i += 4 * per_request)
        arch::prefetch_global(part.data + line * part.ld + i);
    }
  }

  template <int Cols, int Mask>
  static TILEGEMM_DEVICE Value get(const Fetched<Cols, Mask>& fetched, int index) {
    const auto& words = Registers::of(fetched.tile)[0];
    if constexpr (Float16<T>) return widen_half<T>(words[(index & Mask) / 2], (index & Mask) % 2);
    else return reinterpret_bits<Value>(words[index & Mask]);
  }
};

// Reads FP8 and 64-bit ints element by element, into a register each.
template <class T, Order StorageOrder, bool Repeats>
struct ConvertingReader : ArrayReader<T, StorageOrder, Repeats> {
  using Value = std::conditional_t<is_wide_index<T>, int, float>;

  template <bool Transposed, int Cols, class Input>
  static TILEGEMM_DEVICE auto fetch(const Input& input, Position origin, Coord extent) {
    const auto seen = ConvertingReader::template view<Transposed>(input, origin.matrix, extent);
    RegisterTile<Value, slab_rows, Cols> tile;
    TILEGEMM_UNROLL
    for (int i = 0; i < tile.size; ++i) {
      Coord at = origin + tile.coord(i);
      if constexpr (Repeats) (seen.order == Order::row_major ? at.row : at.col) = 0;
      if (at.row >= seen.rows || at.col >= seen.cols) continue;
      if constexpr (is_wide_index<T>) tile.set(i, load_index(&seen[at], 0));
      else tile.set(i, to_float(arch::load_global(&seen[at])));
    }
    return tile;
  }

  template <int Cols>
  static TILEGEMM_DEVICE Value get(const RegisterTile<Value, slab_rows, Cols>& fetched, int index) {
    return fetched.get(index);
  }
};

template <class T, Order StorageOrder, bool Repeats>
using ReaderOf = std::conditional_t<EpilogueElement<T>, ArrayReader<T, StorageOrder, Repeats>,
                                    ConvertingReader<T, StorageOrder, Repeats>>;

template <class T, Order StorageOrder>
struct Reader<Vector<T, StorageOrder>> : ReaderOf<T, StorageOrder, true> {};

template <class T, Order StorageOrder>
struct Reader<View<T, StorageOrder>> : ReaderOf<std::remove_const_t<T>, StorageOrder, false> {};

template <class V>
struct Reader<Batch<V>> : Reader<V> {};

template <class V, class Entry>
struct Reader<MatrixList<V, Entry>> : Reader<V> {};

// Converts what the user gave to an input. An invalid one becomes a scalar, so that its error is the only one.
template <class Given>
TILEGEMM_HOST_DEVICE constexpr auto as_input([[maybe_unused]] const Given& given) {
  if constexpr (std::is_convertible_v<Given, Scalar> && !std::is_pointer_v<std::decay_t<Given>>) {
    return Scalar(given);
  } else if constexpr (!requires { Reader<Given>::bytes_per_element; }) {
    static_assert(never<Given>,
                  "tilegemm: an epilogue's input is a number, a view, a batch, tg::on_device, tg::per_matrix, "
                  "tg::per_row, tg::per_col or tg::repeated");
    return Scalar(0);
  } else if constexpr (!ReadableInput<Given>) {
    static_assert(never<Given>,
                  "tilegemm: an epilogue's input holds __half, __nv_bfloat16, FP8, float or int, and a vector may also "
                  "hold int64_t");
    return Scalar(0);
  } else {
    return given;
  }
}

template <class Given>
using InputFor = decltype(as_input(std::declval<Given>()));

// What an input's Reader loads for one piece of the product.
template <class Input, bool Transposed, class Piece>
using FetchedInput =
    decltype(Reader<Input>::template fetch<Transposed, Piece::cols>(std::declval<const Input&>(), Position{}, Coord{}));

// Whether an input can come through the ring.
template <class Input>
concept Stageable = (is_view<Input> || is_batch<Input>) && Float16<std::remove_const_t<typename Input::Element>>;

// The inputs of one step of an epilogue.
template <class... Declared>
struct Inputs {
  static constexpr int bytes_per_element = (0 + ... + Reader<Declared>::bytes_per_element);
  static constexpr int segment = common_segment<Declared...>();
  // The number of the first input that can be staged, or the count of them all if none can.
  static constexpr int first_stageable = first_true({Stageable<Declared>..., true});

  Tuple<Declared...> declared;

  TILEGEMM_HOST_DEVICE auto stageable() const {
    if constexpr (first_stageable < int{sizeof...(Declared)}) return detail::get<first_stageable>(declared);
    else return Nothing{};
  }

  // Loads each input's part for `piece`, and returns use(fetched...). Reader::get() takes one element out of each.
  template <bool Transposed, class Piece, class Use, class Staged = Nothing>
  TILEGEMM_DEVICE auto fetch(const Piece& piece, const Use& use, Staged staged = {}) const {
    return fetch<Transposed>(piece, use, staged, std::make_integer_sequence<int, sizeof...(Declared)>{});
  }

  template <bool Transposed>
  TILEGEMM_DEVICE void prefetch([[maybe_unused]] Position origin, [[maybe_unused]] Coord end) const {
    detail::unpack(declared, [&](const Declared&... input) {
      (Reader<Declared>::template prefetch<Transposed>(input, origin, end), ...);
    });
  }

 private:
  template <bool Transposed, class Piece, class Use, class Staged, int... Index>
  TILEGEMM_DEVICE auto fetch([[maybe_unused]] const Piece& piece, const Use& use, [[maybe_unused]] Staged staged,
                             std::integer_sequence<int, Index...>) const {
    return use(fetch_one<Transposed, Index>(piece, staged)...);
  }

  template <bool Transposed, int Index, class Piece, class Staged>
  TILEGEMM_DEVICE auto fetch_one(const Piece& piece, [[maybe_unused]] Staged staged) const {
    using Own = Reader<TypeAt<Index, Declared...>>;
    const auto& input = detail::get<Index>(declared);
    if constexpr (Index == first_stageable && !std::is_same_v<Staged, Nothing>)
      return Own::template fetch<Transposed, Piece::cols>(input, piece.origin, piece.extent, staged);
    else return Own::template fetch<Transposed, Piece::cols>(input, piece.origin, piece.extent);
  }
};

}  // namespace detail

/// Makes an input for map() or a reduction with one value for each row of D. Host and device code may call it.
/// @param values A device pointer to M values of __half, __nv_bfloat16, FP8, float, int or int64_t.
/// @param stride Elements from one matrix's or group's values to the next one's. With 0 they all share the same.
template <class Pointer>
TILEGEMM_HOST_DEVICE constexpr auto per_row(Pointer values, std::int64_t stride = 0) {
  return detail::vector_at<Order::col_major>(values, stride);
}

/// Makes an input for map() or a reduction with one value for each column of D. Host and device code may call it.
/// @param values A device pointer to N values of __half, __nv_bfloat16, FP8, float, int or int64_t.
/// @param stride Elements from one matrix's or group's values to the next one's. With 0 they all share the same.
template <class Pointer>
TILEGEMM_HOST_DEVICE constexpr auto per_col(Pointer values, std::int64_t stride = 0) {
  return detail::vector_at<Order::row_major>(values, stride);
}

}  // namespace tilegemm
