// Registers the call that is compiled at run time, for each layout and fused job. Each launch describes it anew.
#include <tilegemm/jit.hpp>

#include "bench.hpp"

namespace {

namespace jit = tilegemm::jit;
using bench::Job;

jit::Call call_of(const bench::Operands& in, int copy) {
  switch (in.job()) {
    case Job::gelu: return {in.a(copy), in.b(copy), in.d(), jit::bias({in.c().data, in.c().type}) | jit::gelu_tanh()};
    case Job::add: return {in.a(copy), in.b(copy), in.d(), jit::add(in.c())};
    case Job::swiglu: return {in.a(copy), jit::gated(in.b(copy), in.up(copy)), in.d(), jit::swiglu()};
    default: return {in.a(copy), in.b(copy), in.d()};
  }
}

bench::Contender compiled_at_run_time(const bench::Operands& in) {
  jit::Plan plan;
  jit::make_plan(plan, call_of(in, 0)).check();
  return {[&in](int copy, cudaStream_t stream) { jit::gemm(call_of(in, copy), {.stream = stream}).check(); },
          plan.description()};
}

[[maybe_unused]] const bool added = [] {
  for (const char* problem : {"nn", "nt", "tn", "tt", "gelu", "add", "swiglu"})
    bench::kernels()["jit"][problem] = compiled_at_run_time;
  return true;
}();

}  // namespace
