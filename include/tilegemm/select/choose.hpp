// Lists the ways that a catalogue can run a call, and picks the one that the cost model likes best.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <span>
#include <vector>

#include <tilegemm/pipeline/split_sum.hpp>
#include <tilegemm/select/correction.hpp>
#include <tilegemm/select/portable_cost_model.hpp>

namespace tilegemm::detail {

inline Estimate named_terms(const Call& call, Choice choice, const Workload& work) {
  Estimate terms = call.path == Path::hopper ? HopperCostModel(call, choice, work, Rates{}).terms()
                                             : PortableCostModel(call, choice, work).terms();
  // The allocation counts even with a workspace, so that passing one never changes the kernel or the result's bits.
  const Passes passes = choice.kernel->passes;
  if (choice.spread.parts > 1 || passes.any()) terms.finish += unfitted::allocation;
  if (passes.before) terms.copy += pass_time(call, {.before = true});
  if (passes.splits) terms.copy = presplit_time(call);
  if (passes.after) terms.finish += pass_time(call, {.after = true});
  return terms;
}

inline Estimate estimate(const Call& call, Choice choice) {
  const Workload work(call, choice);
  Estimate terms = named_terms(call, choice, work);
  if (is_in_training_range(call) && !choice.kernel->config.realigns)
    terms.correction = trust_in_bursts(terms) * correction_for(features_of(call, choice, work, terms));
  return terms;
}

// Why a choice cannot run, or null if it can.
inline const char* obstacle(const Call& call, Choice choice) {
  const Candidate& kernel = *choice.kernel;
  const Spread spread = choice.spread;
  if (spread.slices() > 1 && !kernel.splits_k) return "has too large a tile to split K";
  if (spread.slices() > 1 && call.options.batch_invariant && kernel.is_flexible)
    return "splits K, which is not batch-invariant";
  if (kernel.passes.splits && call.options.batch_invariant && kernel.is_flexible)
    return "picks its split of floats from all of A's rows, which is not batch-invariant";
  if (spread.parts > 1 && !kernel.leaves_parts) return "splits K over clusters, which this kernel cannot";
  if (spread.down * spread.across > 1 && !kernel.config.uses_tma) return "shares loads that TMA does not make";
  if (call.residency->clusters[kernel.blocks_per_sm][spread.cluster_size()] == 0)
    return "has larger clusters than this GPU";
  if (spread.deep > 1 && split_sum_bytes(kernel.m, choice.width, kernel.warpgroups, spread.deep) >
                             1LL * kernel.stages * kernel.stage_bytes)
    return "has no room for its partial sums";
  if (kernel.passes.any() && kernel.is_flexible) {
    const Passes allowed = call.can_have_scratch() ? allowed_passes(call) : needed_passes(call);
    if ((kernel.passes.before && !allowed.before) || (kernel.passes.after && !allowed.after) ||
        (kernel.passes.splits && !allowed.splits))
      return "needs more scratch memory than the call may take";
  }
  return obstacle_to_chunks(call, choice);
}

// A cluster starts only when one GPC has room for all of it, and under a cap the free SMs may be scattered. Blocks that
// can share an SM then do not start even in clusters of two.
inline int largest_cluster_for(const Call& call, const Candidate& kernel) {
  return !call.is_capped() ? largest_cluster : kernel.blocks_per_sm == 1 ? 2 : 1;
}

// Whether a choice that was made for another cap, or for none, keeps to this call's max_sms.
inline bool keeps_to_cap(const Call& call, Choice choice) {
  const auto& [kernel, spread, width] = choice;
  if (!call.is_capped() || !kernel->is_flexible) return true;
  if (spread.cluster_size() > smaller(largest_cluster_for(call, *kernel), call.options.max_sms)) return false;
  // The blocks of a split are not persistent, so all of them are launched.
  return spread.slices() == 1 ||
         most_patches(call, choice) * spread.cluster_size() * spread.parts <= call.options.max_sms;
}

// Calls visit(Choice) for each possible split of K over one shape of patch, no split included.
template <class Visit>
void for_each_split(const Call& call, Choice choice, const Visit& visit) {
  const auto patches = static_cast<int>(smaller(most_patches(call, choice), 1 << 20));
  const Candidate& kernel = *choice.kernel;
  // On a GPU with no memory pools, only a caller's workspace can take partial sums.
  const std::size_t room = kernel.leaves_parts && call.can_have_scratch() ? most_partial_bytes(call) : 0;
  const int steps = call.steps(kernel.k);
  for (Spread& spread = choice.spread; spread.cluster_size() <= largest_cluster_for(call, kernel); ++spread.deep) {
    // Larger clusters do not spread evenly over SMs that hold two blocks.
    const int most_per_sm = spread.cluster_size() > 2 ? 1 : kernel.blocks_per_sm_on(call.device);
    const int resident = call.resident(most_per_sm, spread.cluster_size());
    // With a split K each block takes one work tile, so all of them must fit in one wave.
    const auto offer = [&](int parts) {
      spread.parts = parts;
      const bool fits = spread.slices() == 1 ? resident > 0 : patches * parts <= resident && spread.slices() <= steps;
      if (fits && obstacle(call, choice) == nullptr) visit(choice);
    };
    offer(1);
    if (patches > resident) return;
    // Also offer as many parts as give each SM one block, or two. A cluster that also splits K must be small.
    for (int per_sm = 1, last = 1;
         per_sm <= most_per_sm && room > 0 && (spread.deep == 1 || spread.cluster_size() <= 2); ++per_sm) {
      const std::size_t each = partial_bytes(call, {&kernel, {.parts = 2}, choice.width}) / 2;
      const auto affordable = static_cast<std::int64_t>(smaller(room / each, max_parts));
      const auto parts = static_cast<int>(smaller(call.resident(per_sm, spread.cluster_size()) / patches, affordable));
      if (parts > last) offer(last = parts);
    }
  }
}

// A width is worth trying if it is the narrowest for its number of tiles, or if it keeps the tiles better aligned.
inline bool is_worth_trying(const Candidate& kernel, int width, int cols) {
  const int step = smaller(width & -width, 64);
  return width - step < kernel.min_n || ceil_div(cols, width - step) > ceil_div(cols, width);
}

// The shapes of cluster over which blocks may share their loads, the most useful first.
constexpr std::array<Coord, 12> all_patches() {
  return {{{1, 1}, {2, 1}, {1, 2}, {2, 2}, {4, 1}, {1, 4}, {3, 1}, {1, 3}, {4, 2}, {2, 4}, {8, 1}, {1, 8}}};
}

// How many of them a kernel tries.
inline std::size_t patches_to_try(const Candidate& kernel) {
  // Only TMA's loads can be shared, and they do not set the pace where threads split floats.
  if (!kernel.config.uses_tma || (kernel.b.uses_threads && (kernel.a.uses_threads || kernel.b.planes > 1))) return 1;
  // Packed weights are not multicast, and only a pair of blocks gains by sharing the activations.
  if (kernel.a.is_packed()) return 2;
  // The rates of the later patches, of 3 and 8, are known only for the kernels that take a width.
  return kernel.has_width() ? all_patches().size() : 6;
}

// Calls visit(Choice) for each way that is possible and could be sensible.
template <class Visit>
void for_each_choice(const Call& call, const Catalogue& catalogue, const Visit& visit) {
  constexpr auto patches = all_patches();
  for (const Candidate& kernel : catalogue) {
    const Coord extent = kernel.extent(call);
    if (kernel.is_flexible && kernel.config.realigns && has_aligned_lines((kernel.swapped ? call.b : call.a).values))
      continue;
    for (int width = kernel.min_n; width <= kernel.n; width += 8) {
      // A swapped tile's width must divide a chunk's rows, so every width is tried.
      const bool cuts_chunks = call.kind == GemmKind::chunked && kernel.swapped;
      if (kernel.has_launch_width() ? !cuts_chunks && !is_worth_trying(kernel, width, extent.col) : width < kernel.n)
        continue;
      if (!kernel.is_flexible) {
        const Choice own{&kernel, own_spread(kernel, call.path), width};
        if (obstacle_to_chunks(call, own) == nullptr) visit(own);
        continue;
      }
      const std::int64_t rows = ceil_div(extent.row, kernel.m), cols = ceil_div(extent.col, width);
      for (const Coord patch : std::span(patches).first(patches_to_try(kernel)))
        if (patch.row <= rows && patch.col <= cols)
          for_each_split(call, {&kernel, {patch.row, patch.col}, width}, visit);
    }
  }
}

struct Trial {
  Choice choice;
  double nanoseconds;
};

// Keeps the `most` fastest trials in order. <algorithm> would cost every user more time to compile than all of this
// header does.
inline void rank(std::vector<Trial>& ranking, Trial trial, std::size_t most) {
  auto place = ranking.end();
  while (place != ranking.begin() && trial.nanoseconds < place[-1].nanoseconds) --place;
  ranking.insert(place, trial);
  if (ranking.size() > most) ranking.pop_back();
}

// The best choices by their named terms, in the order of their corrected estimates, which take longer to work out.
inline std::vector<Trial> shortlist(const Call& call, const Catalogue& catalogue, std::size_t most) {
  std::vector<Trial> by_terms, corrected;
  for_each_choice(call, catalogue, [&](Choice choice) {
    const Workload work(call, choice);
    if (call.path != Path::hopper || by_terms.size() < most || least_nanoseconds(work) < by_terms.back().nanoseconds)
      rank(by_terms, {choice, named_terms(call, choice, work).total()}, most);
  });
  for (const Trial& trial : by_terms) rank(corrected, {trial.choice, estimate(call, trial.choice).total()}, most);
  return corrected;
}

// How many of the best choices the correction, or autotuning, picks among.
inline constexpr std::size_t finalists = 32;

inline Choice choose_afresh(const Call& call, const Catalogue& catalogue) {
  const std::vector<Trial> trials = shortlist(call, catalogue, is_in_training_range(call) ? finalists : 1);
  if (!trials.empty()) return trials.front().choice;
  // No choice can run the call's chunks. Running this one is refused, with the reason.
  return {catalogue.first, own_spread(*catalogue.first, call.path), catalogue.first->n};
}

// Remembers its latest answers, since going through the catalogue takes longer than a launch.
template <int Instance = 0>
static Choice choose(const Call& call, const Catalogue& catalogue) {
  struct Question {
    const Candidate* catalogue = nullptr;
    unsigned long long context = 0;
    std::int64_t m = 0, n = 0, k = 0, depth = 0, count = 0, busy_rows = 0, chunk_rows = 0;
    int max_sms = 0;
    bool batch_invariant = false, is_a_aligned = false, is_b_aligned = false, can_have_scratch = false;
    bool operator==(const Question&) const = default;
  };
  struct Entry {
    Question question;
    Choice answer;
  };
  thread_local Entry memory[256];
  const Question question{catalogue.first,
                          call.device.context,
                          call.d.rows,
                          call.d.cols,
                          call.a.cols,
                          call.depth(),
                          call.count,
                          call.busy_rows(),
                          call.groups.chunks.rows,
                          call.options.max_sms,
                          call.options.batch_invariant,
                          has_aligned_lines(call.a.values),
                          has_aligned_lines(call.b.values),
                          call.can_have_scratch()};
  std::uint64_t hash = reinterpret_cast<std::uintptr_t>(catalogue.first);
  for (const std::int64_t size : {question.m, question.n, question.k}) hash = (hash ^ size) * 0x9e3779b97f4a7c15;
  Entry& entry = memory[hash >> 56];
  if (!(entry.question == question)) entry = {question, choose_afresh(call, catalogue)};
  return entry.answer;
}

}  // namespace tilegemm::detail
