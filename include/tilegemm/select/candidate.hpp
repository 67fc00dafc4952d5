// A compiled GEMM kernel as a value, and a way to launch it.
#pragma once

#include <cstddef>
#include <cstdint>

#include <tilegemm/schedule/partial_sums.hpp>
#include <tilegemm/select/call.hpp>
#include <tilegemm/select/passes.hpp>

namespace tilegemm::detail {

struct Choice;

struct Candidate : KernelFacts {
  // Starts the GEMM kernel, and those that add up its parts and merge its reductions.
  Status (*launch)(const Call&, Choice, void* scratch) = nullptr;
  // Where there is such a pass, these start it. The first fills `scratch`, and points the call's operands there. The
  // second runs the call's epilogue on the outputs of `product`.
  Status (*before)(Call&, Choice, void* scratch) = nullptr;
  Status (*after)(const Call&, const Call& product, Choice, char* states) = nullptr;

  // What the tiles must cover.
  Coord extent(const GemmProblem& call) const { return call.extent(swapped, call.layers()); }

  // Whether it takes the call's A (Axis::row) or B (Axis::col) with lines that start anywhere.
  bool realigns(Axis side) const { return config.realigns && swapped == (side == Axis::col); }

  // On the portable path, a GPU with less shared memory runs it with fewer stages and blocks.
  int stages_on(const Device& device) const {
    return smaller(stages, (device.shared_bytes - ring_bytes(0, 0)) / stage_bytes);
  }
  int blocks_per_sm_on(const Device& device) const {
    return 2 * shared_bytes() + 1024 <= device.shared_bytes ? blocks_per_sm : 1;
  }
};

struct Choice {
  const Candidate* kernel = nullptr;
  Spread spread;
  int width = 0;  // The tile's width, from the kernel's min_n to its n.

  // What a tile covers of D.
  Coord tile() const { return {kernel->m / kernel->a.layers, width / kernel->b.layers}; }
};

// The spread that a kernel's Config asks for. The portable path has no clusters.
inline Spread own_spread(const Candidate& kernel, Path path) {
  return path == Path::hopper ? kernel.config.spread : Spread{.parts = kernel.config.spread.parts};
}

// How many patches cover D. Groups of rows may each end in a partly empty row of them, so for those it is a bound.
inline double most_patches(const GemmProblem& call, Choice choice) {
  const Candidate& kernel = *choice.kernel;
  const Coord extent = kernel.extent(call);
  const auto count = static_cast<double>(call.count);
  double down = ceil_div(extent.row, kernel.m * choice.spread.down),
         across = ceil_div(extent.col, choice.width * choice.spread.across);
  if (cuts_rows(call.kind)) (kernel.swapped ? across : down) += count - 1;
  else down *= count;
  return down * across;
}

// Why a choice cannot run a call's chunks, or null if it can, or if there are none.
inline const char* obstacle_to_chunks(const GemmProblem& call, Choice choice) {
  if (call.kind != GemmKind::chunked) return nullptr;
  if (choice.kernel->passes.any()) return "needs a second kernel, which cannot go chunk by chunk";
  const int patch_rows =
      choice.kernel->swapped ? choice.tile().col * choice.spread.across : choice.tile().row * choice.spread.down;
  return call.groups.chunks.rows % patch_rows == 0 ? nullptr
                                                   : "has tiles or clusters that do not divide a chunk's rows";
}

// The kernels that a call may choose from, and how to run one, all from one source file.
struct Catalogue {
  const Candidate* first = nullptr;
  int count = 0;
  Status (*execute)(const Call&, Choice) = nullptr;

  const Candidate* begin() const { return first; }
  const Candidate* end() const { return first + count; }
};

// The scratch memory for the sums of several clusters. A batch or groups leave whole tiles.
inline std::size_t partial_bytes(const GemmProblem& problem, Choice choice) {
  if (choice.spread.parts == 1) return 0;
  const bool is_single = problem.kind == GemmKind::single;
  const PartialSums sums{nullptr, is_single ? problem.extent(choice.kernel->swapped) : choice.tile(),
                         choice.spread.parts};
  return sums.bytes(problem.layers()) * (is_single ? 1 : static_cast<std::size_t>(most_patches(problem, choice)));
}

// The most scratch memory that the plain call takes for partial sums. More would cost more time than it saves.
inline std::size_t most_partial_bytes(const GemmProblem& problem) {
  const std::int64_t m = problem.d.rows, n = problem.d.cols * problem.layers();
  const std::int64_t lines = smaller(m * problem.a.values.count + n * problem.b.values.count, 1 << 24);
  const std::int64_t limit = smaller(smaller(problem.depth(), 1 << 24) * lines, 32 << 20);
  return problem.depth() < 1024 || m * n > limit / 8 / larger(problem.d.values.count, 1) ? 0 : limit;
}

}  // namespace tilegemm::detail
