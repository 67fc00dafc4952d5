// A call's types in one context: its catalogue, and those of its kernels that have been needed so far.
#pragma once

#include <deque>
#include <memory>
#include <tuple>

#include <tilegemm/arch/module.hpp>
#include <tilegemm/execute/execute.hpp>
#include <tilegemm/execute/presplit.hpp>
#include <tilegemm/jit/binaries.hpp>
#include <tilegemm/jit/source.hpp>

namespace tilegemm::detail {

// A loaded kernel of the library's, all of which wait for the previous grid.
struct Launcher {
  arch::ModuleKernel kernel = {};
  arch::LaunchParameters parameters = {};

  Launcher() = default;
  Launcher(arch::ModuleKernel kernel, int threads, int shared_bytes, const Device& device)
      : kernel(kernel),
        parameters{{}, threads, smaller(shared_bytes, device.shared_bytes), {}, device.capability >= 90} {}

  // `arguments` has the address of each.
  Status operator()(dim3 grid, const Options& options, std::initializer_list<const void*> arguments,
                    dim3 cluster = {}) const {
    arch::LaunchParameters launch = parameters;
    launch.grid = grid, launch.cluster = cluster, launch.stream = options.stream;
    launch.dependent = launch.dependent && options.dependent_launch;
    return grid.x == 0 ? Status{} : arch::launch(kernel, launch, arguments.begin());
  }
};

// The kernels that one choice launches. Unused launchers are empty.
struct LoadedRoute {
  RouteManifest manifest;
  Launcher gemm, sum_parts, before, after, survey, split;
};

struct Program {
  std::shared_ptr<const CallSource> source;
  CallManifest manifest;
  Residency residency;
  Launcher repack_a, repack_b;
  std::vector<Launcher> merges;
  std::vector<Candidate> candidates;
  std::deque<Once<LoadedRoute>> routes;

  int index_of(const Candidate& kernel) const { return static_cast<int>(&kernel - candidates.data()); }

  // Any thread may call it, since it needs no context.
  Status compile(const Binary*& binary, int index) const {
    return binary_for(binary, source->of_route(index, candidates[index]));
  }

  Status load(const LoadedRoute*& route, int index, const Device& device) const {
    return routes[index].get(route, [&](LoadedRoute& made) {
      const Binary* binary = nullptr;
      std::vector<arch::ModuleKernel> kernels;
      TILEGEMM_TRY(compile(binary, index));
      TILEGEMM_TRY(read_manifest(made.manifest, *binary));
      TILEGEMM_TRY(arch::load_module(kernels, *binary));
      const RouteManifest& layouts = made.manifest;
      const KernelFacts& facts = candidates[index];
      auto next = kernels.begin();
      const auto take = [&](int threads, int shared_bytes = 0) {
        return Launcher(*next++, threads, shared_bytes, device);
      };
      made.gemm = take(layouts.threads, layouts.shared_bytes);
      if (facts.leaves_parts) made.sum_parts = take(SumParts::threads);
      if (facts.passes.before) made.before = take(layouts.before.threads, layouts.before.shared_bytes);
      if (facts.passes.after) made.after = take(layouts.after.threads, layouts.after.shared_bytes);
      if (facts.passes.splits) {
        made.survey = take(Survey::threads, Survey::shared_bytes);
        made.split = take(Split::threads, Split::shared_bytes);
      }
      for (const Launcher* each : {&made.gemm, &made.before, &made.after})
        if (each->parameters.shared_bytes > 0)
          TILEGEMM_TRY(arch::allow_shared_bytes(each->kernel, each->parameters.shared_bytes));
      return Status{};
    });
  }
};

// candidate_of() gives a kernel its launchers.
inline Status find_program(const Program*& program, const jit::Call& call,
                           Candidate (*candidate_of)(const KernelFacts&)) {
  const Device* device = nullptr;
  TILEGEMM_TRY(known_device(device));
  Spelling types = spell_types(call);
  // The hash comes first, so that unequal keys compare quickly.
  const std::tuple key{std::hash<std::string>{}(types.text), device->context, std::move(types.text),
                       std::move(types.definitions)};
  return made_once<Program>(key).get(program, [&](Program& made) {
    TILEGEMM_TRY(check_capability(*device));
    made.source = std::make_shared<CallSource>(call, device->capability);
    TILEGEMM_TRY(made.source->fault());
    const Binary* binary = nullptr;
    std::vector<arch::ModuleKernel> kernels;
    TILEGEMM_TRY(binary_for(binary, made.source->of_call()));
    TILEGEMM_TRY(read_manifest(made.manifest, *binary));
    TILEGEMM_TRY(arch::load_module(kernels, *binary));
    made.repack_a = {kernels[1], Repack::threads, 0, *device};
    made.repack_b = {kernels[2], Repack::threads, 0, *device};
    for (std::size_t i = 3; i < kernels.size(); ++i) made.merges.emplace_back(kernels[i], Merge::threads, 0, *device);
    for (int i = 0; i < made.manifest.kernel_count; ++i) {
      made.candidates.push_back(candidate_of(made.manifest.kernels[i]));
      made.routes.emplace_back();
    }
    made.residency.has_dependent_launch = device->capability >= 90;
    return count_clusters(made.residency, kernels[0], made.source->path(), *device);
  });
}

}  // namespace tilegemm::detail
