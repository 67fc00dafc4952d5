// What the benchmark knows of the GPU, and changes in what tilegemm knows of it.
#include <algorithm>

#include <tilegemm/gemm.hpp>

#include "bench.hpp"

namespace bench {

double Shape::floor_us() const {
  // On an H100, wgmma sustains 800 TFLOP/s with no loads, and memory gives 3.1 of its 3.35 TB/s.
  constexpr double hopper_sm_flops = 800e3 / 132, of_peak_memory = 0.925;
  tg::detail::Device device;
  tg::detail::current_device(device).check();
  const double sm_flops = device.capability == 90
                              ? hopper_sm_flops
                              : tg::detail::mma_operations_per_cycle(device.capability) * device.gigahertz;

  const std::int64_t products = job == Job::swiglu ? 2 : 1, matrices = job == Job::add ? 2 : 1;
  const double flops = 2.0 * static_cast<double>(products * m * n * k);
  const std::size_t b_bytes = job == Job::int4 ? tg::int4_bytes<128>(k, n) : 2 * products * k * n;
  const auto bytes = static_cast<double>(2 * (m * k + matrices * m * n) + b_bytes);
  return std::max(flops / (sm_flops * device.sms), bytes / (of_peak_memory * device.memory_bytes_per_nanosecond)) / 1e3;
}

void limit_shared_memory(int bytes) {
  if (tg::current_path() != tg::Path::portable)
    throw std::invalid_argument(
        "--shared-kib needs a build for the portable path, as tools/bench/run --portable makes");
  const tg::detail::Device* device = nullptr;
  tg::detail::known_device(device).check();
  const_cast<tg::detail::Device*>(device)->shared_bytes = std::min(device->shared_bytes, bytes);
}

}  // namespace bench
