// Registers the plain call with its rows in about eight chunks, all of which are ready.
#include <tilegemm/gemm.hpp>

#include "bench.hpp"

namespace {

namespace tg = tilegemm;
using tg::detail::as;
using Rows = tg::RowMajor<__nv_bfloat16>;

bench::Contender chunked(const bench::Operands& in) {
  constexpr int most_chunks = 8;
  const std::size_t words = std::size_t{most_chunks} * (in.copies() + 2);
  const bench::DeviceMemory memory = bench::allocate(words * sizeof(unsigned));
  bench::check(cudaMemset(memory.get(), 0, words * sizeof(unsigned)));
  const auto a_of = [&in, memory](int copy) {
    auto* const first = static_cast<unsigned*>(memory.get());
    return tg::chunked_rows(as<Rows>(in.a(copy)), {.rows = 256 * tg::ceil_div(in.d().rows, 256 * most_chunks),
                                                   .ready = first + std::size_t{most_chunks} * (2 + copy),
                                                   .completed = first,
                                                   .tile_counts = first + most_chunks});
  };
  const auto b_of = [&in](int copy) { return as<tg::ColMajor<__nv_bfloat16>>(in.b(copy)); };
  tg::Plan plan;
  tg::make_plan(plan, a_of(0), b_of(0), as<Rows>(in.d())).check();
  return {[=, &in](int copy, cudaStream_t stream) {
            // Each copy has flags of its own, so one memset serves a whole round of them. Its time counts.
            if (copy == 0)
              bench::check(
                  cudaMemsetAsync(a_of(0).list.chunks.ready, 1, sizeof(unsigned) * most_chunks * in.copies(), stream));
            plan.gemm(a_of(copy), b_of(copy), as<Rows>(in.d()), {.stream = stream}).check();
          },
          plan.description()};
}

[[maybe_unused]] const bool added = (bench::kernels()["chunked"]["nt"] = chunked, true);

}  // namespace
