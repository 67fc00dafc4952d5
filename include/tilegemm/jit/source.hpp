// Writes the source of a call's binaries.
#pragma once

#include <tilegemm/jit/manifest.hpp>
#include <tilegemm/jit/source_file.hpp>
#include <tilegemm/jit/steps.hpp>

namespace tilegemm {
namespace jit {

/// A whole call, d = epilogue(a * b), as gemm() would be given it.
struct Call {
  Matrix a, b, d;
  Step epilogue = {};
  bool fast_accumulation = false;  ///< As the descriptor FastAccumulation.
};

}  // namespace jit

namespace detail {

// The members of the call's Recipe that say what its types are. Calls with the same text share their kernels.
inline Spelling spell_types(const jit::Call& call) {
  const SpelledInputs& steps = call.epilogue.spelled;
  const bool has_steps = !steps.spelling.text.empty();
  Spelling types{};
  types.text.reserve(1024);
  const auto add = [&](const auto&... parts) { (types += ... += parts); };
  add("static auto a() { return ", call.a.spelling, "; }\nstatic auto b() { return ", call.b.spelling,
      "; }\nstatic auto d() { return ", call.d.spelling,
      "; }\nstatic auto steps([[maybe_unused]] const Slot* in) { return ", steps.spelling,
      has_steps ? "" : "Identity{}", "; }\nstatic constexpr int slots = ", static_cast<int>(steps.inputs.size()),
      ";\nstatic constexpr bool has_steps = ", int{has_steps}, ", is_fast = ", int{call.fast_accumulation},
      ";\nstatic constexpr void measure_states([[maybe_unused]] int* bytes) {");
  for (const auto& [state, kernel] : call.epilogue.reductions) add(" *bytes++ = sizeof(", state, ");");
  add(" }\n");
  return types;
}

class CallSource : public SourceFile {
 public:
  CallSource(const jit::Call& call, int capability) : CallSource(call, spell_types(call), capability) {}

  // The CallManifest, and these kernels: the idle one, those that repack A and B, and one that merges each reduction.
  CompileJob of_call() const {
    std::vector<std::string> kernels{"idle_kernel<0>",
                                     "repack_kernel<Bits<Types::a.element_bytes>, may_transpose<Types>>",
                                     "repack_kernel<Bits<Types::b.element_bytes>, may_transpose<Types>>"};
    kernels.insert(kernels.end(), merge_kernels_.begin(), merge_kernels_.end());
    return job(recipe_, "Compiled::manifest(Compiled::Listed{})", kernels);
  }

  // The RouteManifest of one kernel of the catalogue. The GEMM kernel comes first, and then those that `facts` calls
  // for, in the order below.
  CompileJob of_route(int index, const KernelFacts& facts) const {
    std::vector<std::string> kernels{"gemm_kernel<Route::Kernel, Recipe::path>"};
    if (facts.leaves_parts)
      kernels.emplace_back(
          "sum_parts_kernel<Route::Gemm::End, Route::Gemm::layers, Route::Gemm::Sum, Route::Gemm::TileScheduler>");
    if (facts.passes.before)
      kernels.emplace_back(
          "pointwise_kernel<Route::Widening, PointwiseSource<Compiled::OfA::Stored, 1>, "
          "PointwiseScheduler<Types::kind>>");
    if (facts.passes.after)
      kernels.emplace_back("pointwise_kernel<Types::End, Compiled::Sums, PointwiseScheduler<Types::kind>>");
    if (facts.passes.splits) kernels.insert(kernels.end(), {"survey_kernel<Survey>", "split_kernel<Split>"});
    return job(text(recipe_, "using Route = Compiled::Route<", index, ">;\n"), "Route::manifest()", kernels);
  }

 private:
  CallSource(const jit::Call& call, const Spelling& types, int capability)
      : SourceFile("gemm_parts.hpp", types.definitions, capability),
        recipe_(text("struct Recipe {\n", with_slots_numbered(types.text), "static constexpr auto path = Path(",
                     static_cast<int>(path()),
                     ");\n};\n"
                     "using Compiled = CompiledRecipe<Recipe>;\nusing Types = Compiled::Types;\n")) {
    for (const auto& [state, kernel] : call.epilogue.reductions) merge_kernels_.push_back(kernel.text);
  }

  static std::string with_slots_numbered(const std::string& words) {
    std::string numbered;
    int slot = -1;
    for (const char character : words) {
      slot += int{character == '$'};
      numbered += character == '$' || character == '#' ? text("in[", slot, "]") : std::string(1, character);
    }
    return numbered;
  }

  std::string recipe_;
  std::vector<std::string> merge_kernels_;
};

}  // namespace detail
}  // namespace tilegemm
