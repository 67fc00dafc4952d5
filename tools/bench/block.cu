// One of the fusions of block.py, as the C function ENTRY. FUSION says which. Beside each is its peer's pointwise
// kernel.
#include <tilegemm/gemm.hpp>

#include "jobs.hpp"

namespace tg = tilegemm;

namespace bench {

// In the peers' kernels, 16 lanes take 128 columns of one row, with 16-byte loads. In an unnamed namespace, nvcc would
// warn of an unused member in the fusion that has no such kernel.
struct Peer : tg::Block<256> {
  static constexpr bool waits_for_previous_grid = true;

  static unsigned grid(const Tensors& in) { return static_cast<unsigned>(tg::ceil_div(in.m * in.n / 8, threads)); }

  static __device__ tg::Coord place(std::int64_t n) {
    const unsigned index = blockIdx.x * threads + threadIdx.x, across = n / 8;
    return {static_cast<int>(index / across), static_cast<int>(index % across * 8)};
  }
};

// What the fusions take beside a Tensors. As in block.py.
struct More {
  __nv_bfloat16 *k_cache, *v_cache;
  const __nv_bfloat16* gains;  // Q's, and then K's; or the vector along K.
  const float* cos_sin;
  const std::int64_t *positions, *slots;
  float* d_scales;
  const __nv_bfloat16* sums;  // What the peer's GEMM wrote. It is null for our call.
};

}  // namespace bench

namespace {

using bench::More;
using bench::Peer;
using bench::Tensors;
using bf16 = __nv_bfloat16;
using fp8 = __nv_fp8_e4m3;

enum class Kind { qkv, mlp, scaled_a };

constexpr int head = 128, q_cols = 32 * head, kv_cols = 8 * head, table_rows = 8192;
constexpr float epsilon = 1e-6F;

template <class T>
struct alignas(8 * sizeof(T) < 16 ? 8 : 16) Eight {
  T each[8];

  static __device__ Eight at(const T* first) { return *reinterpret_cast<const Eight*>(first); }
  __device__ float operator[](int i) const { return tg::to_float(each[i]); }
};

[[maybe_unused]] __global__ void __launch_bounds__(Peer::threads) finish_qkv(Tensors in, More more) {
  const auto [row, col] = Peer::place(q_cols + 2 * kv_cols);
  tg::wait_for_previous_grid();
  if (row >= in.m) return;
  auto values = Eight<bf16>::at(more.sums + row * in.n + col);
  const std::int64_t slot = more.slots[row];
  if (col < q_cols + kv_cols) {
    const float* const turn = more.cos_sin + more.positions[row] * head + col % (head / 2);
    const auto cosines = Eight<float>::at(turn), sines = Eight<float>::at(turn + head / 2);
    const auto gains = Eight<bf16>::at(more.gains + (col < q_cols ? 0 : head) + col % head);
    float squares = 0;
    for (int i = 0; i < 8; ++i) squares += values[i] * values[i];
    for (int distance = 1; distance < 16; distance *= 2) squares += __shfl_xor_sync(~0U, squares, distance);
    const float factor = rsqrtf(squares / head + epsilon), sign = col % head < head / 2 ? -1 : 1;
    for (int i = 0; i < 8; ++i) {
      const float x = values[i] * factor * gains[i];
      values.each[i] = tg::from_float<bf16>(x * cosines[i] + sign * __shfl_xor_sync(~0U, x, 8) * sines[i]);
    }
  }
  bf16* const to = col < q_cols
                       ? static_cast<bf16*>(in.d) + std::int64_t{row} * q_cols + col
                       : (col < q_cols + kv_cols ? more.k_cache : more.v_cache) + slot * kv_cols + col % kv_cols;
  *reinterpret_cast<Eight<bf16>*>(to) = values;
}

[[maybe_unused]] __global__ void __launch_bounds__(Peer::threads) finish_mlp(Tensors in, More more) {
  const auto [row, col] = Peer::place(in.n);
  tg::wait_for_previous_grid();
  if (row >= in.m) return;
  const bf16* const sums = more.sums + row * in.n * 2 + col;
  const auto gate = Eight<bf16>::at(sums), up = Eight<bf16>::at(sums + in.n);
  float values[8], largest = 0;
  for (int i = 0; i < 8; ++i) {
    values[i] = __fdividef(gate[i], 1 + __expf(-gate[i])) * up[i];
    largest = fmaxf(largest, fabsf(values[i]));
  }
  for (int distance = 1; distance < 16; distance *= 2)
    largest = fmaxf(largest, __shfl_xor_sync(~0U, largest, distance));
  const float scale = fmaxf(largest / 448, 0x1p-126F), factor = 1 / scale;
  Eight<fp8> result;
  for (int i = 0; i < 8; ++i) result.each[i] = tg::from_float<fp8>(values[i] * factor);
  *reinterpret_cast<Eight<fp8>*>(static_cast<fp8*>(in.d) + row * in.n + col) = result;
  if (col % 128 == 0) more.d_scales[col / 128 * in.m + row] = scale;
}

template <Kind Which>
tg::Status run(const Tensors& in, const More& more) {
  using T = std::conditional_t<Which == Kind::mlp, fp8, bf16>;
  const tg::Options options{.stream = in.stream};
  const std::int64_t m = in.m, n = in.n, k = in.k;
  const auto a = tg::row_major(static_cast<const T*>(in.a), m, k);
  const auto b = [&](int which) { return tg::col_major(static_cast<const T*>(in.b) + which * n * k, k, n); };
  auto* const d = static_cast<T*>(in.d);
  if constexpr (Which == Kind::qkv) {
    if (more.sums != nullptr) return tg::launch<Peer>(finish_qkv, Peer::grid(in), options, in, more);
    const auto rope =
        tg::rope<head>(tg::indexed_rows(tg::row_major(more.cos_sin, table_rows, head), more.positions, m));
    const auto cached = [&](bf16* cache) { return tg::indexed_rows(tg::row_major(cache, m, kv_cols), more.slots, m); };
    return tg::gemm(
        a, b(0),
        tg::split_cols(tg::part(tg::row_major(d, m, q_cols), tg::rms_norm<head>(more.gains, epsilon) | rope),
                       tg::part(cached(more.k_cache), tg::rms_norm<head>(more.gains + head, epsilon) | rope),
                       cached(more.v_cache)),
        options);
  } else if constexpr (Which == Kind::mlp) {
    if (more.sums != nullptr) return tg::launch<Peer>(finish_mlp, Peer::grid(in), options, in, more);
    const auto weights = [&](int which) {
      return tg::block_scaled<128, 128>(b(which),
                                        tg::col_major(in.b_scales + which * (k / 128) * (n / 128), k / 128, n / 128));
    };
    return tg::gemm(tg::block_scaled<1, 128>(a, tg::col_major(in.a_scales, m, k / 128)),
                    tg::gated(weights(0), weights(1)),
                    tg::block_scaled<1, 128>(tg::row_major(d, m, n), tg::col_major(more.d_scales, m, n / 128)),
                    tg::swiglu, options);
  } else {
    return tg::gemm(tg::transformed(a, tg::scale_cols(more.gains)), b(0), tg::row_major(d, m, n), options);
  }
}

}  // namespace

extern "C" bool ENTRY(const Tensors* in, const More* more) {
  return bench::succeeds([&] { run<Kind::FUSION>(*in, *more).check(); });
}
