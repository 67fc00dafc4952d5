// The loop of promotion_loop.cu in raw PTX, in the order that ptxas serializes. The number of steps must be odd.
#pragma once

using Registers = float[Sum::size];

template <int Accumulate>
__device__ __forceinline__ void wgmma(Registers& d, std::uint64_t a, std::uint64_t b) {
  asm volatile(
      "wgmma.mma_async.sync.aligned.m64n64k16.f32.f16.f16 {%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, "
      "%14, %15, "
      "%16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31}, %32, %33, %34, 1, 1, 0, 0;"
      : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3]), "+f"(d[4]), "+f"(d[5]), "+f"(d[6]), "+f"(d[7]), "+f"(d[8]),
        "+f"(d[9]), "+f"(d[10]), "+f"(d[11]), "+f"(d[12]), "+f"(d[13]), "+f"(d[14]), "+f"(d[15]), "+f"(d[16]),
        "+f"(d[17]), "+f"(d[18]), "+f"(d[19]), "+f"(d[20]), "+f"(d[21]), "+f"(d[22]), "+f"(d[23]), "+f"(d[24]),
        "+f"(d[25]), "+f"(d[26]), "+f"(d[27]), "+f"(d[28]), "+f"(d[29]), "+f"(d[30]), "+f"(d[31])
      : "l"(a), "l"(b), "n"(Accumulate));
}

__device__ __forceinline__ void issue(Registers& d, std::uint64_t a, std::uint64_t b) {
  asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
  wgmma<0>(d, a, b);
#pragma unroll
  for (int k = 1; k < depth / 16; ++k) wgmma<1>(d, a + 2 * k, b + 2 * k);
  asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}

template <int Younger>
__device__ __forceinline__ void wait_and_add(Sum& sum, Registers& part, float scale) {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(Younger) : "memory");
#pragma unroll
  for (int i = 0; i < Sum::size; ++i) {
    asm volatile("" : "+f"(part[i])::"memory");
    sum.set(i, sum.get(i) + scale * part[i]);
  }
}

__device__ Sum sum_of_products(const tg::Stage<Ring>&, int steps) {
  // The 128-byte swizzle, with eight rows every 1024 bytes.
  const std::uint64_t address = __cvta_generic_to_shared(tg::dynamic_shared<Ring::Storage>().slots);
  const std::uint64_t a = (address >> 4 & 0x3fff) | 1ULL << 16 | 64ULL << 32 | 1ULL << 62, b = a + TileA::bytes / 16;
  Sum sum;
  Registers even{}, odd{};
  issue(even, a, b);
#pragma unroll 1
  for (int step = 0; step + 1 < steps; step += 2) {
    issue(odd, a, b);
    wait_and_add<1>(sum, even, scale_of(step));
    issue(even, a, b);
    wait_and_add<1>(sum, odd, scale_of(step + 1));
  }
  wait_and_add<0>(sum, even, scale_of(steps - 1));
  return sum;
}
