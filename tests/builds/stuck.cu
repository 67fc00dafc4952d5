// Waits for a stage that nobody fills. With TILEGEMM_WAIT_LIMIT_MS, that is a message and an error instead of a hang.
#include <cstdio>

#include <tilegemm/gemm.hpp>

namespace tg = tilegemm;
using Crew = tg::Crew<tg::Config<tg::Warpgroups<1>>>;
using Ring = tg::Ring<Crew, 2, tg::SharedTile<__half, 64, 64, tg::Order::row_major>>;

__global__ void stuck() {
  Ring ring(tg::dynamic_shared<Ring::Storage>(), Crew{});
  static_cast<void>(ring.acquire());
}

int main() {
  const tg::Status status = tg::launch<tg::Block<Crew::threads, sizeof(Ring::Storage)>>(stuck, 1, nullptr);
  std::puts(status.ok() ? cudaGetErrorString(cudaDeviceSynchronize()) : status.message().c_str());
}
