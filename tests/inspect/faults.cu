// Kernels in raw PTX, each with one fault, which -DMENDED takes out. They are compiled and never run.
// clang-format off
#include <cstdint>
#include <cstdio>

#ifdef MENDED
constexpr bool mended = true;
#else
constexpr bool mended = false;
#endif

#define INLINE __device__ __forceinline__
#define KERNEL(name, ...) __global__ void __launch_bounds__(__VA_ARGS__) name(volatile float* out, std::uint64_t tile, int count)
#define ROLLED _Pragma("unroll 1")

struct Sum {
  float d[4] = {};

  INLINE void pin() { asm volatile("" : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])::"memory"); }
  INLINE void add(std::uint64_t tile) {
    asm volatile("wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%0, %1, %2, %3}, %4, %4, 1, 1, 1, 0, 0;"
                 : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3]) : "l"(tile));
  }
  INLINE void add(uint4 a, std::uint64_t tile) {
    asm volatile("wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%0, %1, %2, %3}, {%4, %5, %6, %7}, %8, 1, 1, 1, 0;"
                 : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3]) : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "l"(tile));
  }
  template <int Wgmmas = 2, class... A>
  INLINE void issue(std::uint64_t tile, A... a) {
    pin();
    asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
    for (int i = 0; i < Wgmmas; ++i) add(a..., tile + 2 * i);
    asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
  }
  INLINE void store(volatile float* out) {
    pin();
    for (int i = 0; i < 4; ++i) out[4 * threadIdx.x + i] = d[i];
  }
};

template <int Newest>
INLINE void wait() { asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(Newest) : "memory"); }

KERNEL(prints, 128) {
  Sum sum;
  sum.issue(tile), wait<0>(), sum.store(out);
  if (!mended && count) printf("done");  // the call
}

KERNEL(reads_early, 128) {
  Sum sum;
  sum.issue(tile), wait<mended ? 0 : 1>();
  out[count] = sum.d[0];
  wait<0>(), sum.store(out);
}

KERNEL(waits_on_purpose, 128) {
  Sum sum;
  ROLLED for (int i = 0; i < count; ++i) sum.issue<1>(tile + i), wait<0>(), sum.store(out), sum.issue<1>(tile), wait<0>(), sum.store(out);
}

KERNEL(reloads_a, 128) {
  __shared__ volatile unsigned words[1024];
  const auto load = [&](int i) { return uint4{words[i], words[i + 1], words[i + 2], words[i + 3]}; };  // the reload
  Sum sum;
  sum.issue(tile, load(0));
  if (mended) wait<0>();
  ROLLED for (int i = 1; i < count; ++i) sum.issue(tile, load(i)), wait<mended ? 0 : 1>();
  wait<0>(), sum.store(out);
}

namespace deep {
#include "include/tilegemm/gather.hpp"

template <class T>
KERNEL(hoards, mended ? 256 : 1024) {
  T values[90];
  gather(values, out);  // the spill
  for (int i = 0; i < 90; ++i) out[i + threadIdx.x] = values[89 - i];
}
template __global__ void hoards<float>(volatile float*, std::uint64_t, int);
}  // namespace deep

KERNEL(indexes, 128) {
  float values[40];
  for (int i = 0; i < 40; ++i) values[i] = out[i];
  ROLLED for (int i = 0; i < count; ++i) values[mended ? 7 : int(out[i])] += out[1];
  for (int i = 0; i < 40; ++i) out[i] = values[i];
}

#ifdef MENDED
KERNEL(trades_registers, 384, 1) {
#else
KERNEL(trades_registers, 384) {
#endif
  if (threadIdx.x < 128) asm volatile("setmaxnreg.dec.sync.aligned.u32 24;");
  else { asm volatile("setmaxnreg.inc.sync.aligned.u32 240;"); out[threadIdx.x] = 1; }
}
