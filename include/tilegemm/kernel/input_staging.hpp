// Brings an epilogue's first 16-bit matrix in through the ring, in the GEMM kernels that have room for it.
#pragma once

#include <tilegemm/kernel/pipeline.hpp>

namespace tilegemm::detail {

// Leaves the epilogue to read global memory.
struct NoStaging {
  static constexpr bool is_on = false;

  struct Held {
    static TILEGEMM_DEVICE Nothing place() { return {}; }
  };

  template <class Loader>
  static TILEGEMM_DEVICE void load(const Loader& /*loader*/, Position /*origin*/) {}
  template <class Multiplier>
  static TILEGEMM_DEVICE Held acquire(const Multiplier& /*multiplier*/) {
    return {};
  }
};

template <class Pipe, class Input>
struct InputStaging {
  typename Pipe::template InputSource<Input> source;
  bool is_on = false;  // It is off for an input that TMA cannot load, and where a split K needs the stages' memory.

  TILEGEMM_DEVICE void load(const typename Pipe::Loader& loader, Position origin) const {
    if (arch::hopper() && is_on) loader.load_input(source, origin);
  }
  TILEGEMM_DEVICE auto acquire(const typename Pipe::Multiplier& multiplier) const {
    return arch::hopper() && is_on ? multiplier.acquire_input(source) : decltype(multiplier.acquire_input(source))();
  }
};

template <class Pipe, class Input, bool IsPossible>
using StagingFor = std::conditional_t<IsPossible, InputStaging<Pipe, Input>, NoStaging>;

}  // namespace tilegemm::detail
