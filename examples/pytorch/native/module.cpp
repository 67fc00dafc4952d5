// <tilegemm/jit.hpp> for Python, under the same names. _native.pyi has the signatures.
#include <dlfcn.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "call.hpp"

namespace [[gnu::visibility("hidden")]] binding {
namespace {

using Stored = tg::CheckpointTensor;
using HostInts = std::span<const int>;

nb::handle error, argument_error, compile_error;

nb::handle add_exception(nb::module_& module, const char* name, nb::handle bases, const char* meaning) {
  const nb::handle type =
      PyErr_NewExceptionWithDoc(text("tilegemm_torch.", name).c_str(), meaning, bases.ptr(), nullptr);
  module.attr(name) = type;
  return type;
}

void bind_errors(nb::module_& module) {
  error = add_exception(module, "Error", PyExc_RuntimeError, "The library refused a call, or CUDA failed.");
  argument_error = add_exception(module, "ArgumentError", nb::make_tuple(error, nb::handle(PyExc_ValueError)),
                                 "The sizes, strides or values of a call do not fit together.");
  compile_error = add_exception(module, "CompileError", nb::make_tuple(error, nb::handle(PyExc_TypeError)),
                                "No kernel multiplies these types, or an epilogue's source has an error.");
  nb::register_exception_translator([](const std::exception_ptr& thrown, void* /*payload*/) {
    try {
      std::rethrow_exception(thrown);
    } catch (const tg::Error& refusal) {
      using enum tg::Code;
      const tg::Code code = refusal.status().code();
      const bool is_argument =
          code == invalid_shape || code == invalid_stride || code == invalid_value || code == overlap;
      PyErr_SetString((is_argument                       ? argument_error
                       : code == tg::Code::compile_error ? binding::compile_error
                                                         : error)
                          .ptr(),
                      refusal.what());
    }
  });
}

void bind_operands(nb::module_& module) {
  // Python only passes these on.
  const nb::class_<jit::Matrix> matrix(module, "Matrix");
  const nb::class_<tg::detail::IndexPointer> indices(module, "Indices");
  const nb::class_<jit::Format> format(module, "Format");
  module.def("gated", jit::gated).def("group_rows", jit::group_rows).def("group_cols", jit::group_cols);
  module.def("masked_rows", jit::masked_rows).def("side_by_side", jit::side_by_side).def("stacked", jit::stacked);
  module.def("block_scaled", [](int rows, int cols, const jit::Matrix& values, const jit::Matrix& scales) {
    return jit::block_scaled({rows, cols}, values, scales);
  });

  const auto add_format = [&]<class... Group>(const char* name, jit::Format (*make)(tg::Type, Group...)) {
    module.def(name, [make](nb::handle dtype, Group... group) { return make(type_of(dtype, "dtype"), group...); });
  };
  add_format("int4_format", jit::int4_format);
  add_format("int8_format", jit::int8_format);
  add_format("fp8_format", jit::fp8_format);
  add_format("fp8_channel_format", jit::fp8_channel_format);
  add_format("mxfp4_format", jit::mxfp4_format);
  add_format("nvfp4_format", jit::nvfp4_format);
  nb::class_<Packing>(module, "Packing")
      .def(nb::init<const jit::Format&, std::int64_t, std::int64_t>(), nb::call_guard<nb::gil_scoped_release>())
      .def_ro("bytes", &Packing::bytes);
}

void bind_steps(nb::module_& module) {
  const nb::class_<jit::Vector> vector(module, "Vector");
  const nb::class_<tg::Scalar> scalar(module, "Scalar");
  nb::class_<jit::Input>(module, "Input").def(nb::init<tg::Scalar>()).def(nb::init<const jit::Matrix&>());
  nb::class_<jit::Step>(module, "Step")
      .def(nb::init<>())
      .def("__or__", [](const jit::Step& first, const jit::Step& second) { return first | second; });
  module.def("per_row", jit::per_row).def("per_col", jit::per_col).def("bias", jit::bias).def("scale", jit::scale);
  module.def("scale_rows", jit::scale_rows).def("scale_cols", jit::scale_cols);
  module.def("relu", jit::relu).def("gelu", jit::gelu).def("gelu_tanh", jit::gelu_tanh).def("silu", jit::silu);
  module.def("swiglu", jit::swiglu)
      .def("geglu", jit::geglu)
      .def("geglu_tanh", jit::geglu_tanh)
      .def("reglu", jit::reglu);
  module.def("map", [](const std::string& name, const std::string& source, const std::vector<jit::Input>& inputs) {
    return jit::map({name, source}, inputs);
  });
}

template <class Tensors, class... Members>
void bind_checkpoint(nb::module_& module, nb::class_<Call>& call, const char* name) {
  nb::class_<Tensors>(module, name).def(nb::init<Members...>());
  call.def("pack", &Call::pack<Tensors>);
}

// A model makes this call most often, and composing it in Python would add a third to its time. With `given_up` the
// weights are gated. It returns None unless x and the weight have one 16-bit type.
nb::object linear(nb::handle given_x, nb::handle given_weight, nb::handle bias, const jit::Step& activation,
                  nb::handle given_up) {
  const Tensor x(given_x, "x"), weight(given_weight, given_up.is_none() ? "weight" : "gate");
  if (x.rank() == 0 || weight.rank() == 0 || !x.dtype.is(weight.dtype) ||
      tg::detail::facts_of(type_of(x.dtype, x.name)).bytes != 2)
    return nb::none();
  Call call(x.with_cols(weight.dimensions[0].size));
  jit::Matrix b = call.operand(weight, Reading::weight, tg::Order::col_major);
  if (!given_up.is_none())
    b = jit::gated(std::move(b), call.operand({given_up, "up"}, Reading::weight, tg::Order::col_major));
  call.gemm(call.operand(x, Reading::rows, tg::Order::row_major), std::move(b),
            bias.is_none() ? activation : jit::bias(call.per_col(bias, "bias")) | activation, false);
  return call.out();
}

void bind_call(nb::module_& module) {
  const nb::class_<Stored> stored(module, "CheckpointTensor");
  const nb::class_<HostInts> host_ints(module, "HostInts");
  nb::class_<Call> call(module, "Call");
  const auto add_reading = [&](const char* method, Reading reading, tg::Order usual) {
    call.def(method, [=](Call& self, nb::handle tensor, const char* name) {
      return self.operand({tensor, name}, reading, usual);
    });
  };
  add_reading("rows", Reading::rows, tg::Order::row_major);
  add_reading("matrix", Reading::matrix, tg::Order::col_major);
  add_reading("weight", Reading::weight, tg::Order::col_major);
  add_reading("batch", Reading::batch, tg::Order::row_major);
  call.def(nb::init<nb::handle>()).def("quantized", &Call::quantized).def("indices", &Call::indices);
  call.def("per_row", &Call::per_row).def("per_col", &Call::per_col).def("scalar", &Call::scalar);
  call.def("stored", &Call::stored, nb::arg().none(), nb::arg()).def("on_host", &Call::on_host);
  call.def("gemm", &Call::gemm, nb::arg("a"), nb::arg("b"), nb::arg("epilogue") = jit::Step{},
           nb::arg("is_batch") = false);
  call.def("also_write", &Call::also_write);
  module.def("linear", linear, nb::arg(), nb::arg(), nb::arg().none(), nb::arg(), nb::arg().none());
  bind_checkpoint<tg::GptqTensors, Stored, Stored, Stored, HostInts, int, int>(module, call, "GptqTensors");
  bind_checkpoint<tg::AwqTensors, Stored, Stored, Stored, int>(module, call, "AwqTensors");
  bind_checkpoint<tg::PackedIntTensors, Stored, Stored, Stored, HostInts, int>(module, call, "PackedIntTensors");
  bind_checkpoint<tg::IntTensors, Stored, Stored, Stored, HostInts, int, int>(module, call, "IntTensors");
  bind_checkpoint<tg::Fp8Tensors, Stored, Stored>(module, call, "Fp8Tensors");
  bind_checkpoint<tg::Mxfp4Tensors, Stored, Stored>(module, call, "Mxfp4Tensors");
  bind_checkpoint<tg::Nvfp4Tensors, Stored, Stored, Stored, Stored>(module, call, "Nvfp4Tensors");
}

}  // namespace
}  // namespace binding

NB_MODULE(_native, module) {
  using namespace binding;
  torch = new Torch;
  // The package keeps some steps and packings until the process ends.
  nb::set_leak_warnings(false);
  module.attr("emulated") = emulated;
  // Python loads a module with its symbols hidden from other libraries, and an emulated kernel needs them.
  if (Dl_info self; emulated && dladdr(&torch, &self) != 0)
    dlopen(self.dli_fname, RTLD_NOW | RTLD_NOLOAD | RTLD_GLOBAL);
  bind_errors(module);
  bind_operands(module);
  bind_steps(module);
  bind_call(module);
}
