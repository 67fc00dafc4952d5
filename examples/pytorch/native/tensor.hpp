// Reads a torch.Tensor through its Python methods, so that one build serves every release of PyTorch.
#pragma once

#include <nanobind/nanobind.h>

#include <optional>
#include <span>
#include <utility>

#include <tilegemm/jit.hpp>

namespace [[gnu::visibility("hidden")]] binding {

namespace nb = nanobind;
namespace tg = tilegemm;
using tg::detail::text;

// What is looked up once, and kept for as long as the process lives.
struct Torch {
  static nb::handle interned(const char* name) { return PyUnicode_InternFromString(name); }
  static nb::handle member(const char* name) { return nb::getattr(nb::module_::import_("torch"), name).release(); }

  nb::handle data_ptr = interned("data_ptr"), shape = interned("shape"), stride = interned("stride"),
             dtype = interned("dtype"), get_device = interned("get_device"), is_neg = interned("is_neg"),
             new_empty = interned("new_empty");
  // In the order of tg::Type.
  nb::handle types[8]{member("float16"),     member("bfloat16"), member("float32"), member("float8_e4m3fn"),
                      member("float8_e5m2"), member("int8"),     member("uint8"),   member("int32")};
  nb::handle int64 = member("int64");
};

inline const Torch* torch = nullptr;

inline std::string shown(const nb::object& object) { return nb::str(nb::handle(object)).c_str(); }

inline tg::Type type_of(nb::handle dtype, const char* name) {
  for (std::size_t i = 0; i < std::size(torch->types); ++i)
    if (dtype.is(torch->types[i])) return static_cast<tg::Type>(i);
  throw nb::type_error(text(name, " is ", shown(nb::borrow(dtype)), ", which tilegemm has no type for").c_str());
}

struct Dimension {
  std::int64_t size = 1, stride = 0;
};

// Several dimensions as one, if one stride steps through them all.
inline std::optional<Dimension> merged(std::span<const Dimension> dimensions) {
  Dimension all;
  bool is_regular = true;
  for (const auto [size, stride] : dimensions) {
    if (size == 1) continue;
    is_regular = is_regular && (all.size == 1 || all.stride == size * stride);
    all = {all.size * size, stride};
  }
  return is_regular || all.size == 0 ? std::optional(all) : std::nullopt;
}

struct Tensor {
  const char* name;
  nb::object object, dtype;
  void* data;
  int device;  // It is -1 on the CPU.
  std::vector<Dimension> dimensions;

  // PyTorch may negate a view lazily, by a flag, so such a view is made real first.
  Tensor(nb::handle given, const char* name)
      : name(name),
        object(nb::cast<bool>(given.attr(torch->is_neg)()) ? given.attr("resolve_neg")() : nb::borrow(given)),
        dtype(object.attr(torch->dtype)),
        data(PyLong_AsVoidPtr(object.attr(torch->data_ptr)().ptr())),
        device(nb::cast<int>(object.attr(torch->get_device)())) {
    const nb::tuple sizes = nb::borrow<nb::tuple>(object.attr(torch->shape)),
                    strides = nb::borrow<nb::tuple>(object.attr(torch->stride)());
    dimensions.resize(sizes.size());
    for (std::size_t i = 0; i < dimensions.size(); ++i)
      dimensions[i] = {nb::cast<std::int64_t>(sizes[i]), nb::cast<std::int64_t>(strides[i])};
  }

  // A new tensor of the same type and sizes, but with `cols` as its last.
  Tensor with_cols(std::int64_t cols) const {
    Tensor made = *this;
    nb::list sizes;
    made.dimensions.back().size = cols;
    for (const Dimension& each : made.dimensions) sizes.append(each.size);
    std::int64_t stride = 1;
    for (auto each = made.dimensions.rbegin(); each != made.dimensions.rend(); ++each)
      each->stride = std::exchange(stride, stride * each->size);
    made.object = object.attr(torch->new_empty)(sizes);
    made.data = PyLong_AsVoidPtr(made.object.attr(torch->data_ptr)().ptr());
    return made;
  }

  int rank() const { return static_cast<int>(dimensions.size()); }
  Tensor contiguous() const { return {object.attr("contiguous")(), name}; }

  // `wanted` completes "... and must ".
  [[noreturn]] void refuse(const std::string& wanted) const {
    throw nb::value_error(
        text(name, " is ", shown(nb::tuple(object.attr(torch->shape))), " and must ", wanted).c_str());
  }
};

// How a tensor is read as a matrix.
enum class Reading {
  rows,    // Its last dimension is the columns, and all the others are the rows.
  matrix,  // It has two dimensions.
  weight,  // The same, transposed.
  batch,   // Its last two dimensions are a matrix, and all the others count the matrices.
};

// A view of the tensor, or a batch, unless its strides allow none. A single line is given the `usual` order, so that it
// needs no kernels of its own.
inline std::optional<tg::CheckpointTensor> view_of(const Tensor& tensor, Reading reading, tg::Order usual) {
  const std::span all(tensor.dimensions);
  if (reading == Reading::rows ? all.empty() : reading == Reading::batch ? all.size() < 3 : all.size() != 2)
    tensor.refuse(reading == Reading::rows    ? "have a dimension"
                  : reading == Reading::batch ? "have three dimensions or more"
                                              : "have two dimensions");
  const std::size_t leading = reading == Reading::batch ? all.size() - 2 : 0;
  const std::optional count = merged(all.first(leading)), down = merged(all.subspan(leading, all.size() - 1 - leading));
  if (!count || !down) return {};
  const auto [rows, cols] = reading == Reading::weight ? std::pair(all.back(), *down) : std::pair(*down, all.back());
  const bool is_empty = count->size == 0 || rows.size == 0 || cols.size == 0;
  for (const tg::Order order : {usual, tg::detail::opposite(usual)}) {
    const auto [lines, along] = order == tg::Order::row_major ? std::pair(rows, cols) : std::pair(cols, rows);
    const std::int64_t ld = lines.size > 1 && !is_empty ? lines.stride : along.size;
    if (!is_empty && ((along.size > 1 && along.stride != 1) || ld < along.size)) continue;
    const tg::AnyView view(tensor.data, type_of(tensor.dtype, tensor.name), order, rows.size, cols.size, ld);
    return reading == Reading::batch ? tg::CheckpointTensor(view, count->size, count->stride) : view;
  }
  return {};
}

}  // namespace binding
