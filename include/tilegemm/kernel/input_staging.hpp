// Brings an epilogue's first 16-bit matrix in through the ring, in the GEMM kernels that have room for it.
#pragma once

#include <tilegemm/kernel/pipeline.hpp>

namespace tilegemm::detail {

// A member of the kernel's arguments. This primary template leaves the epilogue to read global memory.
template <class Pipe, class Input, bool IsPossible>
struct InputStaging {
  static constexpr bool is_possible = false;

  struct Held {
    static TILEGEMM_DEVICE Nothing place() { return {}; }
  };

  static TILEGEMM_DEVICE void load(const typename Pipe::Loader& /*loader*/, Position /*origin*/) {}
  static TILEGEMM_DEVICE Held acquire(const typename Pipe::Multiplier& /*multiplier*/) { return {}; }
};

template <class Pipe, class Input>
struct InputStaging<Pipe, Input, true> {
  static constexpr bool is_possible = true;

  typename Pipe::template SourceOfInput<Input> source;
  bool is_on = false;  // It is off for an input that TMA cannot load, and where a split K needs the stages' memory.

  TILEGEMM_DEVICE void load(const typename Pipe::Loader& loader, Position origin) const {
    if (arch::hopper() && is_on) loader.load_input(source, origin);
  }
  TILEGEMM_DEVICE auto acquire(const typename Pipe::Multiplier& multiplier) const {
    return arch::hopper() && is_on ? multiplier.acquire_input(source) : decltype(multiplier.acquire_input(source))();
  }
};

}  // namespace tilegemm::detail
