// Counts what a choice has to do: its tiles, steps and waves. The cost model turns these numbers into time.
#pragma once

#include <cmath>

#include <tilegemm/select/candidate.hpp>

namespace tilegemm::detail {

// How many patches of `size` cover a group of this mean length, where the lengths vary by about as much as that.
inline double expected_patches(double mean, double size) {
  const double ratio = mean / size;
  return smaller(mean, ratio < 1 ? 1 + ratio * ratio / 2 : ratio + 0.5);
}

// Rows and columns are the kernel's, so a swapped kernel's rows are D's columns. K is counted in units of two bytes, in
// which every type multiplies at the same rate.
struct Workload {
  double m, n, k;                   // The tile.
  double multiplied_cols;           // More than n if that is less than the kernel's narrowest wgmma.
  double products;                  // How many times the tensor core goes through each step.
  double density;                   // The bytes of A, as a fraction of what they are in the type that is multiplied.
  double problems;                  // The matrices of a batch, or the groups.
  double rows, cols, depth;         // The size of one matrix, or of the mean group.
  double loaded_rows, loaded_cols;  // A group's last tile also loads what follows the group, though only from L2.
  double patches_down, patches_across;
  double blocks;               // The grid's size if each block took one work tile.
  double steps;                // The steps of K in one work tile.
  double clusters_at_once;     // The clusters that fit with one block on each SM.
  double tiles_per_sm, waves;  // There are fewer waves than tiles where two blocks share an SM.
  double output_bytes;         // The bytes stored for each element of the product.

  Workload(const Call& call, Choice choice) {
    const Candidate& kernel = *choice.kernel;
    const Spread spread = choice.spread;
    const Coord extent = kernel.extent(call);
    const bool ragged_rows = cuts_rows(call.kind) && !kernel.swapped,
               ragged_cols = cuts_rows(call.kind) && kernel.swapped, ragged_depth = call.kind == GemmKind::depth_groups;
    m = kernel.m, n = choice.width, k = kernel.k * kernel.b.element_bytes / 2.0;
    problems = static_cast<double>(call.count);
    const double mean_group = static_cast<double>(call.busy_rows()) / problems;
    rows = ragged_rows ? mean_group : extent.row;
    cols = ragged_cols ? mean_group : extent.col;
    depth = static_cast<double>(call.depth()) * kernel.b.element_bytes / 2 / (ragged_depth ? problems : 1);
    patches_down = ragged_rows ? expected_patches(rows, m * spread.down) : std::ceil(rows / (m * spread.down));
    patches_across = ragged_cols ? expected_patches(cols, n * spread.across) : std::ceil(cols / (n * spread.across));
    // Such a kernel cuts each group into equal tiles, and loads some 16 columns past the end of each.
    const bool crops = kernel.has_width() && kernel.config.crops_tiles;
    if (crops) n = smaller(cols / patches_across / spread.across + 16, n);
    loaded_rows = ragged_rows ? patches_down * spread.down * m : rows;
    loaded_cols = ragged_cols ? patches_across * spread.across * n : cols;

    const double clusters = problems * patches_down * patches_across * spread.parts;
    blocks = clusters * spread.cluster_size();
    steps = ragged_depth ? depth / k + 1 : ceil_div(call.steps(kernel.k), spread.slices());
    clusters_at_once = larger(call.resident(1, spread.cluster_size()), 1);
    tiles_per_sm = std::ceil(clusters / clusters_at_once);
    waves = std::ceil(clusters / larger(call.resident(kernel.blocks_per_sm_on(call.device), spread.cluster_size()), 1));
    products = kernel.mma.products;
    // Planes that TMA loads count as that much more of K.
    if (const int planes = kernel.a.planes; planes > 1)
      k *= planes, depth = round_up(call.depth(), 64) * planes, products /= planes;
    density = kernel.a.is_packed() ? kernel.a.packed_bytes / (2 * slab_rows * k)
                                   : 1.0 * kernel.a.element_bytes / kernel.b.element_bytes;
    multiplied_cols = larger(n, kernel.min_n);
    output_bytes = kernel.passes.after ? sizeof(float) : 1.0 * call.d.facts.element_bytes / call.layers();
  }

  double step_flops() const { return 2 * m * multiplied_cols * k * products; }
  double d_bytes() const { return problems * output_bytes * rows * cols; }
};

}  // namespace tilegemm::detail
