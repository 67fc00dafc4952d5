// A compiled GEMM kernel with its types erased, so that choosing and planning are ordinary code.
#pragma once

#include <cstddef>
#include <cstdint>

#include <tilegemm/core/any_view.hpp>
#include <tilegemm/host/image.hpp>
#include <tilegemm/kernel/reduce_kernel.hpp>
#include <tilegemm/schedule/schedule.hpp>

namespace tilegemm::detail {

// A call that has passed its checks. D is row-major: a column-major one has become the transposed problem.
struct Call {
  AnyView a, b, d;
  Options options;
  Device device = {};
  Path path = Path::none;
  const Residency* residency = nullptr;

  // How many clusters may run at once.
  int resident(int blocks_per_sm, int cluster_size) const {
    const int all = residency->clusters[blocks_per_sm][cluster_size];
    return is_capped() ? smaller(all, options.max_sms / cluster_size) : all;
  }
  bool is_capped() const { return options.max_sms > 0 && options.max_sms < device.sms; }
};

struct Candidate {
  int tile_m, tile_n, tile_k;  // If it is swapped, M counts D's columns.
  int warpgroups, stages, stage_bytes, blocks_per_sm;
  int a_panel_width, b_panel_width;
  bool swapped, defers_store;
  bool is_flexible;  // It takes any Spread, and not only its own.
  Spread own_spread;
  Status (*launch)(const Call&, Spread, float* partial);

  // D, as the kernel sees it.
  Coord extent(const Call& call) const {
    const AnyView d = swapped ? call.d.transposed() : call.d;
    return {static_cast<int>(d.rows), static_cast<int>(d.cols)};
  }
  int steps(const Call& call) const { return static_cast<int>(ceil_div(call.a.cols, tile_k)); }
};

struct Choice {
  const Candidate* kernel = nullptr;
  Spread spread;
};

// The kernels that a call may choose from, and how to run one, all from one source file.
struct Catalogue {
  const Candidate* first = nullptr;
  int count = 0;
  Status (*execute)(Call, Choice) = nullptr;

  const Candidate* begin() const { return first; }
  const Candidate* end() const { return first + count; }
};

// The scratch memory for the sums of several clusters.
inline std::size_t partial_bytes(const AnyView& row_major_d, int parts) {
  return parts > 1 ? sizeof(float) * parts * row_major_d.rows * Reduce::padded(row_major_d.cols) : 0;
}

// The most of that which the plain call ever takes. More sums than this cost more to move than they save.
inline std::size_t most_partial_bytes(const AnyView& row_major_d, std::int64_t k) {
  const std::int64_t inputs = 2 * smaller(k, 1 << 24) * (row_major_d.rows + row_major_d.cols);
  const std::int64_t limit = smaller(inputs / 2, 32 << 20),
                     one = 4 * smaller(row_major_d.rows * Reduce::padded(row_major_d.cols), limit);
  return k < 1024 || one == 0 ? 0 : partial_bytes(row_major_d, static_cast<int>(smaller(limit / one, 128)));
}

}  // namespace tilegemm::detail
