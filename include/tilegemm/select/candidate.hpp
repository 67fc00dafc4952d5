// A compiled GEMM kernel as a value, and a way to launch it.
#pragma once

#include <cstddef>
#include <cstdint>

#include <tilegemm/kernel/gemm_spec.hpp>
#include <tilegemm/schedule/split_k.hpp>
#include <tilegemm/select/call.hpp>

namespace tilegemm::detail {

struct Choice;

struct Candidate : GemmSpec {
  bool swapped;      // It computes the transposed product, so its M counts D's columns.
  bool splits_k;     // Its scheduler can split K.
  bool is_flexible;  // It takes any Spread, and not only that of its Config.
  Status (*launch)(const Call&, Choice, void* scratch);

  // What the tiles must cover.
  Coord extent(const Call& call) const { return call.extent(swapped, call.layers()); }
};

struct Choice {
  const Candidate* kernel = nullptr;
  Spread spread;
  int width = 0;  // The tile's width, from the kernel's min_n to its n.
};

// How many patches cover D. Groups of rows may each end in a partly empty row of them, so for those it is a bound.
inline double most_patches(const Call& call, Choice choice) {
  const Candidate& kernel = *choice.kernel;
  const Coord extent = kernel.extent(call);
  const auto count = static_cast<double>(call.count);
  double down = ceil_div(extent.row, kernel.m * choice.spread.down),
         across = ceil_div(extent.col, choice.width * choice.spread.across);
  if (call.kind == GemmKind::row_groups) (kernel.swapped ? across : down) += count - 1;
  else down *= count;
  return down * across;
}

// The kernels that a call may choose from, and how to run one, all from one source file.
struct Catalogue {
  const Candidate* first = nullptr;
  int count = 0;
  Status (*execute)(const Call&, Choice) = nullptr;

  const Candidate* begin() const { return first; }
  const Candidate* end() const { return first + count; }
};

// The scratch memory for the sums of several clusters.
inline std::size_t partial_bytes(const GemmProblem& problem, bool swapped, int parts) {
  return PartialSums{nullptr, problem.extent(swapped), parts}.bytes(problem.layers());
}

// The most scratch memory that the plain call takes for partial sums. More would cost more time than it saves.
inline std::size_t most_partial_bytes(const GemmProblem& problem) {
  const std::int64_t m = problem.d.rows, n = problem.d.cols * problem.layers();
  const std::int64_t limit = smaller(smaller(problem.depth(), 1 << 24) * (m + n), 32 << 20);
  return problem.kind != GemmKind::single || problem.depth() < 1024 || m * n > limit / 8 ? 0 : limit;
}

}  // namespace tilegemm::detail
