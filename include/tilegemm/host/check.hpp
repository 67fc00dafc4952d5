// Refuses bad arguments before anything is launched, naming the argument and the numbers.
#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <vector>

#include <tilegemm/arch/runtime.hpp>
#include <tilegemm/core/any_view.hpp>

namespace tilegemm::detail {

// TMA's limit on a leading dimension, which holds on every path so that none is a special case.
inline constexpr std::int64_t max_stride_bytes = (std::int64_t{1} << 40) - 16;
inline constexpr std::int64_t max_span_bytes = std::int64_t{1} << 56;

struct Argument {
  const char* name;
  AnyView view;
  bool is_matrix = false;  // It must have D's shape.
};

// What a call has beside A, B and D.
struct Extras {
  AnyView a2, b2;  // The second of each pair.
  bool gated = false, joined = false;
  std::vector<Argument> inputs;   // The epilogue's.
  std::vector<Argument> outputs;  // Unless D is the only one.
  std::vector<Argument> results;  // Of reductions.
  bool has_d = true;
  const void* epilogue = nullptr;

  std::array<const std::vector<Argument>*, 3> lists() const { return {&inputs, &outputs, &results}; }
};

inline const Extras no_extras;

inline std::array<Argument, 3> arguments_of(const AnyView& a, const AnyView& b, const AnyView& d) {
  return {{{"A", a}, {"B", b}, {"D", d}}};
}

inline std::string kind_of(const AnyView& view) {
  const char* type = view.type == Type::f16    ? "__half"
                     : view.type == Type::bf16 ? "__nv_bfloat16"
                     : view.type == Type::f32  ? "float"
                                               : "?";
  return text(view.order == Order::row_major ? "RowMajor<" : "ColMajor<", type, ">");
}

// The bytes that an argument covers: `count` runs of `length`, each `stride` after the last.
struct Footprint {
  std::int64_t start, count, length, stride;

  std::int64_t end() const { return start + (count - 1) * stride + length; }
};

inline Footprint footprint(const void* data, std::int64_t bytes) {
  return {reinterpret_cast<std::intptr_t>(data), 1, bytes, bytes};
}

inline Footprint footprint(const AnyView& view) {
  if (view.empty()) return footprint(view.data, 0);
  const Footprint line = footprint(view.data, view.line_length() * view.element_bytes());
  return view.lines() == 1 ? line : Footprint{line.start, view.lines(), line.length, view.ld * view.element_bytes()};
}

// Exact, so that two slices side by side in one buffer do not count.
inline bool overlap(Footprint a, Footprint b) {
  if (a.count * a.length == 0 || b.count * b.length == 0 || a.end() <= b.start || b.end() <= a.start) return false;
  if (a.count > b.count) std::swap(a, b);
  const auto first_run_ending_after = [](const Footprint& runs, std::int64_t address) {
    return address < runs.start + runs.length ? 0 : (address - runs.start - runs.length) / runs.stride + 1;
  };
  const std::int64_t first = first_run_ending_after(a, b.start);
  // With equal strides, every later run meets what the second did.
  const std::int64_t last = a.stride == b.stride ? smaller(first + 2, a.count) : a.count;
  for (std::int64_t run = first; run < last; ++run) {
    const std::int64_t start = a.start + run * a.stride, other = first_run_ending_after(b, start);
    if (other < b.count && b.start + other * b.stride < start + a.length) return true;
  }
  return false;
}

inline Status check_size(const Argument& argument) {
  const char* name = argument.name;
  const AnyView& view = argument.view;
  if (view.rows < 0 || view.cols < 0 || view.rows > max_extent || view.cols > max_extent)
    return refuse(Code::invalid_shape, name, " is ", view.rows, " x ", view.cols, "; sizes go from 0 to ", max_extent);
  return {};
}

// The pointer of an empty view, and the leading dimension of a single line, may be anything.
inline Status check_layout(const Argument& argument) {
  const char* name = argument.name;
  const AnyView& view = argument.view;
  if (view.empty()) return {};
  if (view.data == nullptr)
    return refuse(Code::invalid_pointer, name, " is ", view.rows, " x ", view.cols, " but its pointer is null");
  if (const auto excess = reinterpret_cast<std::uintptr_t>(view.data) % view.element_bytes(); excess != 0)
    return refuse(Code::invalid_pointer, name, "'s pointer is ", excess, " past a multiple of its ",
                  view.element_bytes(), "-byte element");
  if (view.lines() == 1) return {};
  if (view.ld < view.line_length())
    return refuse(Code::invalid_stride, name, "'s leading dimension is ", view.ld, " but its ",
                  view.order == Order::row_major ? "rows" : "columns", " are ", view.line_length(), " long");
  const std::int64_t most = smaller(max_stride_bytes, max_span_bytes / view.lines()) / view.element_bytes();
  if (view.ld > most)
    return refuse(Code::invalid_stride, name, "'s leading dimension is ", view.ld, "; the most it can be is ", most);
  return {};
}

inline Status check_reachable(const char* name, const void* pointer, cudaStream_t stream) {
  cudaPointerAttributes attributes{};
  TILEGEMM_TRY(arch::pointer_attributes(attributes, pointer));
  const bool unknown = attributes.type == cudaMemoryTypeUnregistered;
  // What a graph allocates is unknown to the runtime until the graph runs.
  if ((!unknown && attributes.devicePointer == pointer) || (unknown && arch::is_capturing(stream))) return {};
  if (unknown)
    return refuse(Code::invalid_pointer, name, " points to ordinary host memory; allocate it with cudaMalloc");
  return refuse(Code::invalid_pointer, name, " belongs to device ", attributes.device,
                ", and the current device cannot reach it");
}

inline Status check_view(const Argument& argument, cudaStream_t stream) {
  TILEGEMM_TRY(check_size(argument));
  TILEGEMM_TRY(check_layout(argument));
  return argument.view.empty() ? Status{} : check_reachable(argument.name, argument.view.data, stream);
}

inline Status check_shapes(const AnyView& a, const AnyView& b, const AnyView& d) {
  for (const Argument& argument : arguments_of(a, b, d)) TILEGEMM_TRY(check_size(argument));
  if (a.cols != b.rows || d.rows != a.rows || d.cols != b.cols)
    return refuse(Code::invalid_shape, "A is ", a.rows, " x ", a.cols, ", B is ", b.rows, " x ", b.cols, " and D is ",
                  d.rows, " x ", d.cols, "; they must be M x K, K x N and M x N");
  return {};
}

inline Status check_apart(const char* name, Footprint written, std::initializer_list<Argument> others) {
  for (const Argument& other : others)
    if (overlap(written, footprint(other.view)))
      return refuse(Code::overlap, name, " overlaps ", other.name, ", which starts ",
                    footprint(other.view).start - written.start, " bytes from it");
  return {};
}

// An output may be the very same view as an input matrix, since each element is read before it is written.
inline Status check_written(const Argument& written, const Extras& extras, std::initializer_list<Argument> operands) {
  const AnyView& view = written.view;
  if (!view.writable) return refuse(Code::invalid_pointer, written.name, " was made from a pointer to const");
  TILEGEMM_TRY(check_apart(written.name, footprint(view), operands));
  for (const auto* list : extras.lists())
    for (const Argument& other : *list) {
      const bool in_place = list == &extras.inputs && written.is_matrix && other.is_matrix &&
                            other.view.data == view.data && other.view.element_bytes() == view.element_bytes() &&
                            other.view.order == view.order && (other.view.ld == view.ld || view.lines() == 1);
      if (&other != &written && !in_place) TILEGEMM_TRY(check_apart(written.name, footprint(view), {other}));
    }
  return {};
}

inline Status check_extras(const Extras& extras, std::int64_t m, std::int64_t n,
                           std::initializer_list<Argument> operands) {
  for (const auto* list : extras.lists())
    for (const Argument& argument : *list) {
      const AnyView& view = argument.view;
      if (argument.is_matrix && (view.rows != m || view.cols != n))
        return refuse(Code::invalid_shape, argument.name, " is ", view.rows, " x ", view.cols, " and must be M x N, ",
                      m, " x ", n);
      if (list == &extras.results || m * n > 0) TILEGEMM_TRY(check_layout(argument));
    }
  for (const auto* list : {&extras.outputs, &extras.results})
    for (const Argument& written : *list) TILEGEMM_TRY(check_written(written, extras, operands));
  return {};
}

inline Status check_extras_reachable(const Extras& extras, cudaStream_t stream) {
  for (const auto* list : extras.lists())
    for (const Argument& argument : *list)
      if (!argument.view.empty() && argument.view.data != nullptr)
        TILEGEMM_TRY(check_reachable(argument.name, argument.view.data, stream));
  return {};
}

inline Status check_second_shapes(const AnyView& a, const AnyView& b, const AnyView& d, const Extras& extras) {
  const AnyView& second_a = extras.joined ? extras.a2 : a;
  if (Status status = check_shapes(second_a, extras.b2, d); !status.ok())
    return {status.code(),
            text(status.message(), extras.joined ? " in the second product too" : " for the up weights too")};
  const std::int64_t total = extras.joined ? a.cols + second_a.cols : 2 * b.cols;
  if (total > max_extent)
    return refuse(Code::invalid_shape, "the two ", extras.joined ? "K" : "N", " add up to ", total, "; the most is ",
                  max_extent);
  return {};
}

// All that can be told of D = A * B without a GPU.
inline Status check_product(const AnyView& a, const AnyView& b, const AnyView& d, const Extras& extras = no_extras) {
  TILEGEMM_TRY(check_shapes(a, b, d));
  if (extras.gated || extras.joined) TILEGEMM_TRY(check_second_shapes(a, b, d, extras));
  if (d.empty()) return check_extras(extras, d.rows, d.cols, {});
  const std::initializer_list<Argument> operands{
      {"A", a}, {"B", b}, {"the second A", extras.a2}, {"the second B", extras.b2}};
  for (const Argument& operand : operands) TILEGEMM_TRY(check_layout(operand));
  TILEGEMM_TRY(check_extras(extras, d.rows, d.cols, operands));
  if (!extras.has_d || !extras.outputs.empty()) return {};
  TILEGEMM_TRY(check_layout({"D", d}));
  return check_written({"D", d, true}, extras, operands);
}

}  // namespace tilegemm::detail

namespace tilegemm {

// What gemm() checks of each view, for one that goes to a kernel of your own. The stream matters only if it
// is being captured, and the view was allocated in that capture.
inline Status check(const AnyView& view, cudaStream_t stream = nullptr) {
  return detail::check_view({"the view", view}, stream);
}

}  // namespace tilegemm
