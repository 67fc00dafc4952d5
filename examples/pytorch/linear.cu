// One C function, ENTRY, that does JOB on matrices of TYPE. It needs nothing of PyTorch's but pointers and a stream.
#include <cmath>
#include <string>

#include <tilegemm/gemm.hpp>

namespace {

namespace tg = tilegemm;

enum class Type { float16, bfloat16 };
// The products' letters are for A and B: n is row-major and t column-major. The others are nt, with a bias.
// One set of kernels serves for ReLU and for no activation, with a floor of zero or of minus infinity.
enum class Job { product_nt, product_nn, product_tn, floored, gelu };

constexpr Type type = Type::TYPE;
constexpr Job job = Job::JOB;

using T = std::conditional_t<type == Type::float16, __half, __nv_bfloat16>;
using A = tg::View<const T, job == Job::product_tn ? tg::Order::col_major : tg::Order::row_major>;
using B =
    tg::View<const T, job == Job::product_nn || job == Job::product_tn ? tg::Order::row_major : tg::Order::col_major>;

template <Job Which>
tg::Status run(A a, B b, tg::RowMajor<T> d, [[maybe_unused]] const T* bias, [[maybe_unused]] float floor,
               const tg::Options& options) {
  if constexpr (Which == Job::floored) return tg::gemm(a, b, d, tg::bias(bias) | tg::clamp(floor, INFINITY), options);
  else if constexpr (Which == Job::gelu) return tg::gemm(a, b, d, tg::bias(bias) | tg::gelu, options);
  else return tg::gemm(a, b, d, options);
}

}  // namespace

// Returns null, or a message that lasts until this thread's next call.
extern "C" const char* ENTRY(const void* a, std::int64_t a_ld, const void* b, std::int64_t b_ld, const void* bias,
                             float floor, void* d, std::int64_t m, std::int64_t n, std::int64_t k,
                             cudaStream_t stream) {
  thread_local std::string message;
  const tg::Status status =
      run<job>({static_cast<const T*>(a), m, k, a_ld}, {static_cast<const T*>(b), k, n, b_ld},
               tg::row_major(static_cast<T*>(d), m, n), static_cast<const T*>(bias), floor, {.stream = stream});
  if (status.ok()) return nullptr;
  message = status.message();
  return message.c_str();
}

#ifdef TILEGEMM_EMULATE
extern "C" __attribute__((weak)) void emulated() {}
#endif
