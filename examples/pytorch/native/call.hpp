// One call of the library on tensors. It checks only what the library cannot see, such as the length of a vector.
#pragma once

#include <exception>
#include <utility>

#include "tensor.hpp"

namespace [[gnu::visibility("hidden")]] binding {

namespace jit = tg::jit;

#ifdef TILEGEMM_EMULATE
inline constexpr bool emulated = true;
#else
inline constexpr bool emulated = false;
#endif

// The type and size of one matrix of quantized weights.
struct Packing {
  jit::Format format;
  std::int64_t k, n;
  std::size_t bytes = 0;

  Packing(const jit::Format& format, std::int64_t k, std::int64_t n) : format(format), k(k), n(n) {
    jit::quantized_bytes(bytes, format, k, n).check();
  }
};

// Makes a GPU current while it lives.
class OnDevice {
 public:
  explicit OnDevice(int device) {
    int current = 0;
    if (cudaGetDevice(&current) == cudaSuccess && current != device && cudaSetDevice(device) == cudaSuccess)
      previous_ = current;
  }
  OnDevice(const OnDevice&) = delete;
  OnDevice& operator=(const OnDevice&) = delete;
  ~OnDevice() {
    if (previous_) cudaSetDevice(*previous_);
  }

 private:
  std::optional<int> previous_;
};

// It keeps the copies that it makes, and its scratch memory, until the launch is in the stream.
class Call {
 public:
  // `out` is the tensor that is written.
  explicit Call(nb::handle out) : Call(Tensor(out, "out")) {
    if (!out_.object.is(out)) out_.refuse("not be a negated view");
  }

  explicit Call(Tensor out) : out_(std::move(out)) {
    if ((out_.device < 0) != emulated)
      throw nb::value_error(emulated ? "this build runs CPU tensors in the emulator" : "the tensors must be on a GPU");
  }

  nb::object out() const { return out_.object; }

  jit::Matrix operand(const Tensor& tensor, Reading reading, tg::Order usual) {
    hold(tensor);
    const std::optional view = view_of(tensor, reading, usual);
    return matrix_of(view ? *view : *view_of(keep(tensor.contiguous()), reading, usual));
  }

  // A tensor of a checkpoint, or None.
  tg::CheckpointTensor stored(nb::handle given, const char* name) {
    if (given.is_none()) return {};
    const Tensor tensor = keep(take(given, name).contiguous());
    return *view_of(tensor, tensor.rank() > 2 ? Reading::batch : Reading::rows, tg::Order::row_major);
  }

  std::span<const int> on_host(std::vector<int> values) { return host_values_ = std::move(values); }

  // A matrix, or with a second dimension a batch.
  jit::Matrix quantized(const Packing& packing, nb::handle given) {
    const Tensor tensor = take(given, "the packed tensor");
    const std::vector<Dimension>& sizes = tensor.dimensions;
    if (!tensor.dtype.is(torch->types[static_cast<int>(tg::Type::u8)]) || tensor.rank() < 1 || tensor.rank() > 2 ||
        std::cmp_not_equal(sizes.back().size, packing.bytes) || (packing.bytes > 0 && sizes.back().stride != 1))
      tensor.refuse(text("have ", packing.bytes, " contiguous uint8 for each matrix"));
    const jit::Matrix first = jit::quantized_weights(packing.format, tensor.data, packing.k, packing.n);
    return tensor.rank() == 1 ? first : jit::batched(first, sizes[0].size, sizes[0].stride);
  }

  jit::Vector per_col(nb::handle given, const char* name) {
    const Tensor tensor = take(given, name);
    const std::int64_t n = out_.rank() > 0 ? out_.dimensions.back().size : 1;
    if (tensor.rank() != 1) tensor.refuse(text("be (", n, ",)"));
    return {values_of(tensor, n), type_of(tensor.dtype, name)};
  }

  jit::Vector per_row(nb::handle given, const char* name) {
    const Tensor tensor = take(given, name);
    return {values_of(tensor, written(out_, false).view.rows), type_of(tensor.dtype, name)};
  }

  tg::Scalar scalar(nb::handle given, const char* name) {
    const Tensor tensor = take(given, name);
    if (type_of(tensor.dtype, name) != tg::Type::f32) throw nb::type_error(text(name, " must be float32").c_str());
    return tg::on_device(static_cast<const float*>(values_of(tensor, 1)));
  }

  tg::detail::IndexPointer indices(nb::handle given, const char* name, std::int64_t count) {
    const Tensor tensor = take(given, name);
    if (tensor.dtype.is(torch->int64)) return static_cast<const std::int64_t*>(values_of(tensor, count));
    if (tensor.dtype.is(torch->types[static_cast<int>(tg::Type::s32)]))
      return static_cast<const int*>(values_of(tensor, count));
    throw nb::type_error(text(name, " must be int32 or int64").c_str());
  }

  // Adds an output, for an epilogue that gives each element one more value.
  void also_write(nb::handle given) { further_outputs_.push_back(matrix_of(written(take(given, "out"), false))); }

  void gemm(jit::Matrix a, jit::Matrix b, jit::Step epilogue, bool is_batch) {
    jit::Call call{std::move(a), std::move(b), matrix_of(written(out_, is_batch)), std::move(epilogue)};
    if (!further_outputs_.empty()) {
      further_outputs_.insert(further_outputs_.begin(), call.d);
      call.d = jit::outputs(further_outputs_);
    }
    run([&](const tg::Options& options) { return jit::gemm(call, options); });
  }

  template <class Tensors>
  void pack(const Packing& packing, const Tensors& tensors) {
    const jit::Matrix weights = quantized(packing, out_.object);
    run([&](const tg::Options& options) { return jit::pack_weights(weights, tensors, options); });
  }

 private:
  static jit::Matrix matrix_of(const tg::CheckpointTensor& buffer) {
    return buffer.is_batch ? jit::batched(buffer.view, buffer.count, buffer.stride) : jit::Matrix(buffer.view);
  }

  static tg::CheckpointTensor written(const Tensor& out, bool is_batch) {
    const std::optional view = view_of(out, is_batch ? Reading::batch : Reading::rows, tg::Order::row_major);
    if (!view) out.refuse("have the strides of a row-major or a column-major matrix");
    return *view;
  }

  void hold(const Tensor& tensor) {
    if (tensor.device != out_.device)
      throw nb::value_error(text(tensor.name, " is on ", shown(tensor.object.attr("device")), " and the result on ",
                                 shown(out_.object.attr("device")))
                                .c_str());
    kept_.push_back(tensor.object);
  }

  Tensor take(nb::handle given, const char* name) {
    Tensor tensor(given, name);
    hold(tensor);
    return tensor;
  }

  Tensor keep(Tensor tensor) {
    kept_.push_back(tensor.object);
    return tensor;
  }

  // `count` values that lie side by side.
  const void* values_of(const Tensor& tensor, std::int64_t count) {
    std::optional all = merged(tensor.dimensions);
    if (!all || (all->size > 1 && all->stride != 1)) return values_of(keep(tensor.contiguous()), count);
    if (all->size != count) tensor.refuse(text("have ", count, count == 1 ? " value" : " values"));
    return tensor.data;
  }

  // Compiling takes seconds, so other Python threads run meanwhile.
  template <class Launch>
  void run(const Launch& launch) {
    static const nb::handle current_stream =
        emulated ? nb::handle() : nb::getattr(Torch::member("_C"), "_cuda_getCurrentRawStream").release();
    const auto stream =
        static_cast<cudaStream_t>(emulated ? nullptr : PyLong_AsVoidPtr(current_stream(out_.device).ptr()));
    const tg::Status status = [&] {
      const nb::gil_scoped_release others_run;
      const OnDevice current(std::max(out_.device, 0));
      return launch({.stream = stream, .allocator = {allocate, this}});
    }();
    if (failure_) std::rethrow_exception(failure_);
    status.check();
  }

  static void* allocate(void* self, std::size_t bytes) {
    const nb::gil_scoped_acquire python;
    Call& call = *static_cast<Call*>(self);
    try {
      const nb::handle uint8 = torch->types[static_cast<int>(tg::Type::u8)];
      return call.keep({call.out_.object.attr(torch->new_empty)(bytes, nb::arg("dtype") = uint8), "scratch"}).data;
    } catch (const nb::python_error&) {
      call.failure_ = std::current_exception();
      return nullptr;
    }
  }

  Tensor out_;
  std::vector<jit::Matrix> further_outputs_;
  std::vector<nb::object> kept_;
  std::vector<int> host_values_;
  std::exception_ptr failure_;  // What PyTorch's allocator raised.
};

}  // namespace binding
