// A compiled GEMM kernel with its types erased, so that choosing and planning are ordinary code.
#pragma once

#include <cstddef>
#include <cstdint>

#include <tilegemm/host/check.hpp>
#include <tilegemm/host/image.hpp>
#include <tilegemm/kernel/sum_parts_kernel.hpp>
#include <tilegemm/schedule/many.hpp>

namespace tilegemm::detail {

// A call that has passed its checks. Where A and B are plain, a column-major D has become the transposed problem.
struct Call : Matrices {
  Options options;
  const Extras* extras = &no_extras;
  Device device = {};
  Path path = Path::none;
  const Residency* residency = nullptr;

  std::int64_t depth() const { return a.matrix.cols + a.second.cols; }
  int steps(int tile_k) const {
    return static_cast<int>(ceil_div(a.matrix.cols, tile_k) + ceil_div(a.second.cols, tile_k));
  }
  int layers() const { return extras->gated ? 2 : 1; }

  // Of D as a kernel sees it, with `layers` columns for each.
  Coord extent(bool swapped, int layers = 1) const {
    const int rows = static_cast<int>(d.rows), cols = static_cast<int>(d.cols) * layers;
    return swapped ? Coord{cols, rows} : Coord{rows, cols};
  }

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
  int element_bytes, packed_bytes;
  Adding adding;
  int a_panel_width, b_panel_width;
  Order a_order, b_order;
  bool swapped, defers_store, splits_k;
  bool is_flexible;  // It takes any Spread, and not only its own.
  Spread own_spread;
  std::size_t (*epilogue_bytes)(const Call&, Spread);
  Status (*launch)(const Call&, Spread, void* scratch);

  // What the tiles must cover.
  Coord extent(const Call& call) const { return call.extent(swapped, call.layers()); }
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
inline std::size_t partial_bytes(const Call& call, bool swapped, int parts) {
  return PartialSums{nullptr, call.extent(swapped), parts}.bytes(call.layers());
}

// The most of that which the plain call ever takes. More sums than this cost more to move than they save.
inline std::size_t most_partial_bytes(const Call& call) {
  const std::int64_t m = call.d.rows, n = call.d.cols * call.layers();
  const std::int64_t limit = smaller(smaller(call.depth(), 1 << 24) * (m + n), 32 << 20);
  return call.extras->many != Many::no || call.depth() < 1024 || m * n > limit / 8 ? 0 : limit;
}

}  // namespace tilegemm::detail
