// The attention example at width 128, as a C function for attention.py.
#include <cstdio>

#include "../../examples/attention.hpp"

using bf16 = __nv_bfloat16;

extern "C" bool attend(bf16* q, bf16* k, bf16* v, bf16* out, int heads, int length, bool causal, int sms,
                       cudaStream_t stream) {
  const auto view = [&](bf16* data) { return tg::row_major(data, std::int64_t{heads} * length, 128); };
  const auto run = causal ? attention<Attention<bf16, 128, true>, bf16> : attention<Attention<bf16, 128, false>, bf16>;
  const tg::Status status = run(view(q), view(k), view(v), view(out), heads, sms, stream);
  if (!status.ok()) std::fprintf(stderr, "%s\n", status.message().c_str());
  return status.ok();
}
