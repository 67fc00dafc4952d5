// Registers the plain call for int4 weights, which have the values of the B that cuBLASLt multiplies.
#include <algorithm>

#include <tilegemm/gemm.hpp>

#include "bench.hpp"

namespace bench {
namespace {

using bf16 = __nv_bfloat16;
using tg::detail::as;
constexpr int group = 128;

std::vector<std::byte> packed(const tg::AnyView& b) {
  std::vector<bf16> weights(b.rows * b.cols);
  check(cudaMemcpy(weights.data(), b.data, weights.size() * sizeof(bf16), cudaMemcpyDeviceToHost));
  std::vector<std::uint8_t> values(weights.size());
  std::ranges::transform(weights, values.begin(),
                         [](bf16 x) { return static_cast<std::uint8_t>(tg::to_float(x) / int4_scale + 8); });
  const std::int64_t groups = tg::ceil_div(b.rows, group);
  const std::vector<bf16> scales(groups * b.cols, tg::from_float<bf16>(int4_scale));
  std::vector<std::byte> bytes(tg::int4_bytes<group>(b.rows, b.cols));
  tg::pack_int4<group>(bytes, tg::col_major(std::as_const(values).data(), b.rows, b.cols),
                       tg::col_major(scales.data(), groups, b.cols))
      .check();
  return bytes;
}

// The packed weights are smaller than B, so they need more copies to find L2 cold.
Contender with_int4(const Operands& in) {
  const std::vector<std::byte> bytes = packed(in.b(0));
  std::vector<DeviceMemory> copies;
  while (copies.size() * bytes.size() <= cold_bytes) {
    copies.push_back(allocate(bytes.size()));
    check(cudaMemcpy(copies.back().get(), bytes.data(), bytes.size(), cudaMemcpyHostToDevice));
  }
  const auto launch = [&in, copies, turn = std::size_t{0}](int copy, cudaStream_t stream) mutable {
    const auto weights =
        tg::int4_weights<bf16, group>(copies[turn++ % copies.size()].get(), in.b(0).rows, in.b(0).cols);
    tg::gemm(as<tg::RowMajor<bf16>>(in.a(copy)), weights, as<tg::RowMajor<bf16>>(in.d()), {.stream = stream}).check();
  };
  return {launch, ""};
}

[[maybe_unused]] const bool added = [] {
  kernels()["plain"]["int4"] = with_int4;
  return true;
}();

}  // namespace
}  // namespace bench
