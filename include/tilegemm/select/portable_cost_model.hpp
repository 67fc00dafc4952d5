// Estimates how long a choice will take on the portable path. That serves GPUs whose speeds differ tenfold, so it
// counts an SM's cycles and takes the clock, the SMs, the memory's speed and the shared memory from the device.
#pragma once

#include <tilegemm/select/estimate.hpp>

namespace tilegemm::detail {

// What mma.sync does in a cycle of one SM, in operations on 16-bit elements with fp32 sums.
constexpr double mma_operations_per_cycle(int capability) {
  switch (capability) {
    case 86:
    case 89:
    case 120:
    case 121: return 512;  // The GeForce cards' rate. Some workstation cards have twice that.
    case 90: return 2600;
    default: return 2048;
  }
}

// What does not differ much between those GPUs.
namespace portable_rates {
// Bytes in a cycle of one SM.
inline constexpr double shared = 128, l2 = 40, store = 16;
// Cycles of one SM.
inline constexpr double step = 120;    // For a warp to wait for a stage, read its first fragments and release it.
inline constexpr double loading = 10;  // For a warp to issue the copies of 512 bytes.
// Nanoseconds.
inline constexpr double latency = 900, dependent_launch = 1700, launch = 2600, second_kernel = 900, per_part = 20;
inline constexpr double of_peak_memory = 0.9;
}  // namespace portable_rates

class PortableCostModel {
 public:
  PortableCostModel(const Call& call, Choice choice, const Workload& work)
      : call_(call), kernel_(*choice.kernel), parts_(choice.spread.parts), work_(work) {}

  Estimate terms() const {
    return {.copy = copying_time(call_, kernel_),
            .start = launch(),
            .sm = sm(),
            .l2 = l2(),
            .memory = memory(),
            .finish = finish()};
  }

 private:
  double nanoseconds(double cycles) const { return cycles / call_.device.gigahertz; }
  double launch() const {
    return call_.residency->has_dependent_launch ? portable_rates::dependent_launch : portable_rates::launch;
  }
  double step_bytes() const { return 2 * work_.k * (work_.m * work_.density + work_.n); }

  // FP8 is widened to f16, unless the tensor core has mma.sync for it.
  double tensor_cycles() const {
    const int capability = call_.device.capability;
    const Type type = call_.b.values.view.type;
    const bool widens = (type == Type::e4m3 || type == Type::e5m2) && capability != 89 && capability < 120;
    const double products = work_.step_flops() / mma_operations_per_cycle(capability) * (widens ? 2 : 1);
    return products + (kernel_.mma.transforms_a ? work_.m * work_.k / 32 : 0);
  }

  // Each warp reads its own rows of A, and all of B.
  double shared_cycles() const {
    return (2 * step_bytes() + 2 * work_.k * work_.n * (4 * kernel_.warpgroups - 1)) / portable_rates::shared;
  }

  // One block's step, beside the others on its SM. Where a warp is alone on its scheduler, nothing hides its waits.
  double step() const {
    const double blocks = work_.tiles_per_sm / work_.waves;
    const double loading = step_bytes() / 512 / 4 * portable_rates::loading;
    const double own = portable_rates::step + (kernel_.config.has_producer ? 0 : loading);
    const double busy =
        smooth_maximum<2>({tensor_cycles(), shared_cycles(), loading}) + own / (blocks * kernel_.warpgroups);
    const double in_flight = blocks * (kernel_.stages_on(call_.device) - 1);
    return smooth_maximum<2>({nanoseconds(busy), portable_rates::latency / in_flight});
  }

  double store() const {
    const double bytes = parts_ > 1 ? 2 : work_.output_bytes * (kernel_.swapped ? 2 : 1);
    return nanoseconds(smaller(work_.m, work_.rows) * smaller(work_.n, work_.cols) * bytes / portable_rates::store);
  }

  // With no producer, a tile's first loads start only when the tile before it has been stored.
  double sm() const {
    const double restart = kernel_.config.has_producer ? 0 : portable_rates::latency;
    return work_.tiles_per_sm * work_.steps * step() + (work_.waves - 1) * (store() + restart);
  }

  double l2() const {
    const double lines =
        work_.loaded_rows * work_.density * work_.patches_across + work_.loaded_cols * work_.patches_down;
    return nanoseconds(work_.problems * lines * 2 * work_.depth / (portable_rates::l2 * call_.device.sms));
  }

  double memory_time(double bytes) const {
    return bytes / (portable_rates::of_peak_memory * call_.device.memory_bytes_per_nanosecond);
  }

  double memory() const {
    return memory_time(work_.problems * 2 * work_.depth * (work_.rows * work_.density + work_.cols) + work_.d_bytes());
  }

  double finish() const {
    if (parts_ == 1) return store();
    const double sums = 4 * work_.problems * work_.rows * work_.cols;
    return store() + portable_rates::second_kernel + parts_ * (portable_rates::per_part + memory_time(sums));
  }

  const Call& call_;
  const Candidate& kernel_;
  int parts_;
  const Workload& work_;
};

}  // namespace tilegemm::detail
