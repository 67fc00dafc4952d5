// Chooses the Config for a plain call.
#pragma once

#include <tilegemm/host/run.hpp>

namespace tilegemm::detail {

struct Automatic {};

template <class C, class A, class B, class D>
static Status choose_and_run(A a, B b, D d, const Device& device, const Options& options) {
  if constexpr (!std::is_same_v<C, Automatic>) {
    return run<C>(a, b, d, device, options);
  } else {
    Path path = Path::none;
    TILEGEMM_TRY(loaded_path(path, device));
    if (path == Path::portable) return run<Config<Tile<256, 128, 64>, CpAsync, NoProducer>>(a, b, d, device, options);
    return run<Config<Tile<128, 256, 64>, Cluster<2, 1>>>(a, b, d, device, options);
  }
}

}  // namespace tilegemm::detail
