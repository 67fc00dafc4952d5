// The result of every host call.
#pragma once

#include <driver_types.h>

#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>

#include <tilegemm/core/macros.hpp>

namespace tilegemm {

/// Why a call failed. The numbers are stable: new codes are only added at the end.
enum class Code {
  ok = 0,
  invalid_shape = 1,     ///< A negative size, sizes that do not match, or one past max_extent.
  invalid_pointer = 2,   ///< Null, misaligned for its element, or not reachable from the GPU.
  invalid_stride = 3,    ///< A leading dimension too small or too large, or no contiguous dimension.
  overlap = 4,           ///< An output shares memory with another argument.
  workspace = 5,         ///< The caller's workspace is too small.
  unsupported = 6,       ///< Valid, but not possible with this kernel, build or GPU.
  no_device = 7,         ///< No driver, or no GPU.
  no_kernel_image = 8,   ///< Not compiled for this GPU.
  portable_refused = 9,  ///< A Hopper GPU would run the portable path, and the options forbid that.
  cuda_error = 10,       ///< The CUDA runtime failed: see cuda_error().
  emulator_report = 11,  ///< The emulator caught a bug in the kernel.
  invalid_value = 12,    ///< An option out of its range, or an element that its format cannot hold.
  no_compiler = 13,      ///< Compiling at run time needs a part of the CUDA Toolkit that this machine lacks.
  compile_error = 14,    ///< The source of a call that is compiled at run time has an error.
};

/// The result of a host call. After a refusal nothing has been launched.
class [[nodiscard]] Status {
 public:
  /// Success.
  Status() = default;
  /// @param code What kind of failure it is.
  /// @param message A sentence for a person.
  /// @param error The CUDA runtime's own error, if it had one.
  Status(Code code, std::string message, cudaError_t error = cudaSuccess)
      : code_(code), error_(error), message_(std::move(message)) {}

  Status(const Status&) = default;
  Status(Status&&) = default;

  // Returns nothing, or nvcc would warn that every assignment discards a Status.
  void operator=(Status from) {  // NOLINT(misc-unconventional-assign-operator)
    code_ = from.code_;
    error_ = from.error_;
    message_ = std::move(from.message_);
  }

  /// Whether the call succeeded.
  bool ok() const { return code_ == Code::ok; }
  /// What kind of failure it was, or Code::ok.
  Code code() const { return code_; }
  /// The CUDA runtime's error, or cudaSuccess if the runtime did not fail.
  cudaError_t cuda_error() const { return error_; }
  /// A sentence that names the argument and the numbers, or "ok".
  const std::string& message() const { return message_; }

  /// Throws Error unless ok().
  void check() const;

 private:
  Code code_ = Code::ok;
  cudaError_t error_ = cudaSuccess;
  std::string message_ = "ok";
};

/// What Status::check() throws. Its what() is the status's message.
class Error : public std::runtime_error {
 public:
  /// @param status The failure.
  explicit Error(Status status) : std::runtime_error(status.message()), status_(std::move(status)) {}
  /// The failure that was thrown.
  const Status& status() const { return status_; }

 private:
  Status status_;
};

inline void Status::check() const {
  if (!ok()) throw Error(*this);
}

namespace detail {

template <class Part>
void append_part(std::string& joined, const Part& part) {
  if constexpr (std::is_arithmetic_v<Part>) joined += std::to_string(part);
  else joined += part;
}

// Joins words and numbers. <sstream> would cost every user a third of a second to compile. The parts are taken by
// value, since by reference each length of string literal would make an instantiation of its own.
template <class... Parts>
std::string text(Parts... parts) {
  std::string joined;
  (append_part(joined, parts), ...);
  return joined;
}

template <class... Parts>
Status refuse(Code code, Parts... parts) {
  return {code, text("tilegemm: ", parts...)};
}

}  // namespace detail
}  // namespace tilegemm

/// Returns from the enclosing function unless `call` gives an ok Status.
#define TILEGEMM_TRY(...)                                                                    \
  do {                                                                                       \
    if (auto tilegemm_status = (__VA_ARGS__); !tilegemm_status.ok()) return tilegemm_status; \
  } while (false)
