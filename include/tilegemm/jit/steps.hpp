// The epilogue of a call that is described by values. Each function is named after the typed one whose step it makes.
#pragma once

#include <tilegemm/epilogue/reduce.hpp>
#include <tilegemm/jit/matrix.hpp>

namespace tilegemm {
namespace detail {

// What goes into one slot of the epilogue.
struct StepInput {
  enum class Kind {
    scalar,
    per_row,
    per_col,
    matrix,
    added,     // The matrix of add(), whose beta is in the slot before.
    repeated,  // A row for each of D's.
    shared,    // One repeated row for all of them.
    results,
  };

  Kind kind;
  Scalar scalar = 0;
  OperandDesc desc = {};
  int segment = 0;  // The width of what is repeated.
  Per per = {};     // What a reduction has a result for.
  bool is_stageable = true;
};

// In the text, `$` stands for the next slot, and `#` for the same one again.
struct SpelledInputs {
  Spelling spelling = {};
  std::vector<StepInput> inputs = {};

  template <class Part>
  SpelledInputs& operator+=(const Part& part) {
    if constexpr (std::is_base_of_v<SpelledInputs, Part>) {
      spelling += part.spelling;
      inputs.insert(inputs.end(), part.inputs.begin(), part.inputs.end());
    } else if constexpr (std::is_same_v<Part, StepInput>) {
      inputs.push_back(part);
    } else if constexpr (std::is_convertible_v<Part, const char*> || !requires { part.begin(); }) {
      spelling += part;
    } else {
      for (const SpelledInputs& argument : part) *this += ", ", *this += argument;
    }
    return *this;
  }
};

template <class... Parts>
SpelledInputs spell_inputs(const Parts&... parts) {
  SpelledInputs spelled;
  (spelled += ... += parts);
  return spelled;
}

}  // namespace detail

namespace jit {

/// Values that lie side by side on the device, with their type as a value.
struct Vector {
  const void* data;
  Type type;
  std::int64_t stride;
  bool writable;  ///< Whether it was made from a pointer that is not const, as a reduction's results must be.

  /// @param data, type Where the values are, and what they are.
  /// @param stride Elements from one matrix's or group's values to the next one's. With 0 they all share the same. Only
  ///   the functions whose typed forms take a stride accept one.
  template <class T>
  Vector(T* data, Type type, std::int64_t stride = 0)
      : data(data), type(type), stride(stride), writable(!std::is_const_v<T>) {}
  /// @param values A typed pointer.
  /// @param stride As above.
  template <class T>
  Vector(T* values, std::int64_t stride = 0)  // NOLINT(google-explicit-constructor)
      : Vector(values, type_of<std::remove_const_t<T>>, stride) {}
};

/// What a step reads beside the product: a number, a Scalar, a matrix, or what per_row() and the like make.
struct Input : detail::SpelledInputs {
  // NOLINTBEGIN(google-explicit-constructor)
  /// @param scalar A number, on_device() or per_matrix().
  Input(Scalar scalar) : SpelledInputs{{"$.as<tg::Scalar>()"}, {{detail::StepInput::Kind::scalar, scalar}}} {}
  /// @param number The same for every element.
  Input(float number) : Input(Scalar(number)) {}
  /// @param matrix An M x N view or batch.
  template <std::convertible_to<Matrix> Given>
  Input(const Given& matrix) : Input(matrix, detail::StepInput::Kind::matrix) {}
  // NOLINTEND(google-explicit-constructor)

  // The rest is for the library.
  explicit Input(SpelledInputs spelled) : SpelledInputs(std::move(spelled)) {}
  Input(const Matrix& matrix, detail::StepInput::Kind kind, int segment = 0)
      : SpelledInputs{detail::spell("$.as<decltype(", matrix.spelling, ")>()"), {{kind, 0, matrix.desc, segment}}} {}
};

/// An epilogue: one step, several that `|` has joined, or by default none.
struct Step {
  detail::SpelledInputs spelled = {};
  std::vector<std::pair<detail::Spelling, detail::Spelling>> reductions = {};  // Each one's state and merging kernel.
};

/// Joins two epilogues.
/// @param first, second They run in this order.
inline Step operator|(Step first, const Step& second) {
  if (!first.spelled.spelling.text.empty() && !second.spelled.spelling.text.empty()) first.spelled += " | ";
  first.spelled += second.spelled;
  first.reductions.insert(first.reductions.end(), second.reductions.begin(), second.reductions.end());
  return first;
}

}  // namespace jit

namespace detail {

// `cols` is 0 where it depends on the problem.
inline StepInput input_of(const jit::Vector& vector, StepInput::Kind kind, int cols = 0) {
  StepInput input{kind, 0, describe(AnyView(vector.data, vector.type, Order::row_major, 1, cols, cols)), cols};
  input.desc.values.view.writable = vector.writable;
  input.desc.values.stride = vector.stride;
  return input;
}

// The arguments of a typed function that takes a pointer and a stride.
inline SpelledInputs pointer_and_stride(jit::Vector vector, StepInput::Kind kind) {
  return spell_inputs("$.as<AnyVector<", vector.type, ">>().data, #.as<AnyVector<", vector.type, ">>().stride",
                      input_of(vector, kind));
}

inline jit::Input shared_row(jit::Vector values, int cols) {
  return jit::Input(
      spell_inputs("$.as<AnyVector<", values.type, ">>().data", input_of(values, StepInput::Kind::shared, cols)));
}

// The ring stages only the matrices of map() and add().
inline std::vector<jit::Input> unstaged(std::vector<jit::Input> arguments) {
  for (jit::Input& argument : arguments)
    for (StepInput& input : argument.inputs) input.is_stageable = false;
  return arguments;
}

template <class... Parts>
jit::Step step_of(const Parts&... parts) {
  return {spell_inputs(parts...)};
}

inline jit::Step reducing(Per each, const jit::Definition& state, jit::Vector results,
                          const std::vector<jit::Input>& inputs) {
  StepInput place = input_of(results, StepInput::Kind::results);
  place.per = each;
  const Spelling arguments = spell("<tg::detail::Per(", static_cast<int>(each), "), ", state, ", ", results.type, ">");
  return {spell_inputs("reduction", arguments, "($", place, unstaged(inputs), ")"),
          {{spell(state), spell("tg::detail::merge_kernel", arguments)}}};
}

}  // namespace detail

namespace jit {

/// Makes an input with a value for each row of D.
/// @param values M values.
inline Input per_row(Vector values) {
  return Input(
      detail::spell_inputs("tg::per_row(", detail::pointer_and_stride(values, detail::StepInput::Kind::per_row), ")"));
}

/// Makes an input with a value for each column of D.
/// @param values N values.
inline Input per_col(Vector values) {
  return Input(
      detail::spell_inputs("tg::per_col(", detail::pointer_and_stride(values, detail::StepInput::Kind::per_col), ")"));
}

/// Makes an input that is one segment wide, and serves every segment of every row.
/// @param cols The width of a segment.
/// @param values That many values.
inline Input repeated(int cols, Vector values) {
  return Input(detail::spell_inputs("tg::repeated<", cols, ">(", detail::shared_row(values, cols), ")"));
}

/// The same, with values for each row.
/// @param cols The width of a segment.
/// @param rows A row-major M x cols view, or the rows that an index picks.
inline Input repeated(int cols, const Matrix& rows) {
  return Input(
      detail::spell_inputs("tg::repeated<", cols, ">(", Input(rows, detail::StepInput::Kind::repeated, cols), ")"));
}

/// Makes a step that replaces each element with a function's result.
/// @param function A struct with a const operator(), as the typed map() takes it.
/// @param inputs What it takes after the element's values.
inline Step map(const Definition& function, const std::vector<Input>& inputs = {}) {
  return detail::step_of("tg::map(", function, "{}", inputs, ")");
}

/// Makes a step that calls a function on each two columns that lie some distance apart.
/// @param distance 1 for neighbours, or half of a segment.
/// @param function, inputs As the typed map_pairs() takes them.
inline Step map_pairs(int distance, const Definition& function, const std::vector<Input>& inputs = {}) {
  return detail::step_of("tg::map_pairs<", distance, ">(", function, "{}", detail::unstaged(inputs), ")");
}

/// Makes a step that reduces each segment of a row, and gives every element the result as one more value.
/// @param cols The width of a segment.
/// @param state, inputs As for reduce_rows().
inline Step reduce_segments(int cols, const Definition& state, const std::vector<Input>& inputs = {}) {
  return detail::step_of("segment_reduction<", cols, ", ", state, ">(Nothing{}", detail::unstaged(inputs), ")");
}

/// The step `alpha * x`.
/// @param alpha A number, on_device() or per_matrix().
inline Step scale(Scalar alpha) { return detail::step_of("tg::scale(", Input(alpha), ")"); }

/// The step `x + beta * C`.
/// @param beta A number, on_device() or per_matrix(). If it is zero, C is not read.
/// @param c An M x N view or batch, which may be D itself.
inline Step add(Scalar beta, const Matrix& c) {
  return detail::step_of("tg::add(", Input(beta), ", ", Input(c, detail::StepInput::Kind::added), ")");
}

/// The step `x + C`.
/// @param c As above.
inline Step add(const Matrix& c) { return add(1, c); }

/// The step `x + values[column]`.
/// @param values N values.
inline Step bias(Vector values) {
  return detail::step_of("tg::bias(", detail::pointer_and_stride(values, detail::StepInput::Kind::per_col), ")");
}

/// The step `x * values[row]`.
/// @param values M values.
inline Step scale_rows(Vector values) {
  return detail::step_of("tg::scale_rows(", detail::pointer_and_stride(values, detail::StepInput::Kind::per_row), ")");
}

/// The step `x * values[column]`.
/// @param values N values.
inline Step scale_cols(Vector values) {
  return detail::step_of("tg::scale_cols(", detail::pointer_and_stride(values, detail::StepInput::Kind::per_col), ")");
}

/// The step that keeps x within a range.
/// @param low, high Numbers, on_device() or per_matrix().
inline Step clamp(Scalar low, Scalar high) { return detail::step_of("tg::clamp(", Input(low), ", ", Input(high), ")"); }

/// The step `max(x, 0)`.
inline Step relu() { return detail::step_of("tg::relu"); }
/// The step GELU, computed with erf.
inline Step gelu() { return detail::step_of("tg::gelu"); }
/// The step GELU, by the tanh approximation.
inline Step gelu_tanh() { return detail::step_of("tg::gelu_tanh"); }
/// The step `x * sigmoid(x)`.
inline Step silu() { return detail::step_of("tg::silu"); }
/// The step `silu(gate) * up`, for gated weights.
inline Step swiglu() { return detail::step_of("tg::swiglu"); }
/// The step `gelu(gate) * up`, for gated weights.
inline Step geglu() { return detail::step_of("tg::geglu"); }
/// The step `gelu_tanh(gate) * up`, for gated weights.
inline Step geglu_tanh() { return detail::step_of("tg::geglu_tanh"); }
/// The step `relu(gate) * up`, for gated weights.
inline Step reglu() { return detail::step_of("tg::reglu"); }

/// The step that normalizes each head.
/// @param cols The columns of a head.
/// @param gains That many values, which all heads share.
/// @param epsilon A number, on_device() or per_matrix().
inline Step rms_norm(int cols, Vector gains, Scalar epsilon) {
  return detail::step_of("tg::rms_norm<", cols, ">(", detail::shared_row(gains, cols), ", ", Input(epsilon), ")");
}

/// Rotary position embedding, which rotates column i of each head with column i + cols / 2.
/// @param cols The columns of a head.
/// @param cos_sin A row-major M x cols view, or the rows that an index picks. A row has the cosines, and then the
/// sines.
inline Step rope(int cols, const Matrix& cos_sin) {
  return detail::step_of("tg::rope<", cols, ">(", Input(cos_sin, detail::StepInput::Kind::repeated, cols), ")");
}

/// The same as rope(), but it turns neighbouring columns together.
/// @param cols, cos_sin As for rope(), but each cosine is followed by its sine.
inline Step rope_interleaved(int cols, const Matrix& cos_sin) {
  return detail::step_of("tg::rope_interleaved<", cols, ">(", Input(cos_sin, detail::StepInput::Kind::repeated, cols),
                         ")");
}

/// Makes a step that reduces each row of D, and passes the values on.
/// @param state {"Sum"}, {"SumOfSquares"}, {"Max"}, {"AbsMax"} or a state of your own.
/// @param results Where the M results go, for each matrix of D.
/// @param inputs What the state's add() takes after the element's values.
inline Step reduce_rows(const Definition& state, Vector results, const std::vector<Input>& inputs = {}) {
  return detail::reducing(detail::Per::row, state, results, inputs);
}

/// Makes a step that reduces each column of D, and passes the values on.
/// @param state, results, inputs As for reduce_rows(), with N results for each matrix or group.
inline Step reduce_cols(const Definition& state, Vector results, const std::vector<Input>& inputs = {}) {
  return detail::reducing(detail::Per::col, state, results, inputs);
}

/// Makes a step that reduces all of D, and passes the values on.
/// @param state, result, inputs As for reduce_rows(), with one result for each matrix or group.
inline Step reduce_all(const Definition& state, Vector result, const std::vector<Input>& inputs = {}) {
  return detail::reducing(detail::Per::matrix, state, result, inputs);
}

}  // namespace jit
}  // namespace tilegemm
