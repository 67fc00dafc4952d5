// GEMMs that one file of a program compiles and any other calls. This header is light, and plain C++17 can include it.
#pragma once

#include <tilegemm/core/hide_macros.hpp>
// What follows sees none of the program's clashing macros.
#include <tilegemm/core/options.hpp>
#include <tilegemm/core/status.hpp>
#include <tilegemm/format/all.hpp>
#include <tilegemm/matrix/all.hpp>

namespace tilegemm {

/// A call with fixed types, which a header declares as `extern const` and one .cu file defines with define_gemm().
/// Any host thread may call it.
/// @tparam A, B, D The types of the matrices, as gemm() takes them.
/// @tparam Inputs What the definition builds its epilogue from, such as a pointer to a bias.
template <class A, class B, class D, class... Inputs>
class DeclaredGemm {
 public:
  using Run = Status (*)(const A&, const B&, const D&, const Inputs&..., const Options&);
  using Measure = std::size_t (*)(const A&, const B&, const D&, const Inputs&...);

  /// Only define_gemm() calls this.
  /// @param run, measure The two functions that it compiled.
  constexpr DeclaredGemm(Run run, Measure measure) : run_(run), measure_(measure) {}

  /// Computes d = epilogue(a * b) in stream order, as gemm() does.
  /// @param a, b, d The matrices.
  /// @param inputs What the epilogue is built from.
  /// @param options The stream, the workspace and so on.
  Status operator()(const A& a, const B& b, const D& d, const Inputs&... inputs, const Options& options = {}) const {
    return run_(a, b, d, inputs..., options);
  }

  /// The most scratch memory that such a call needs, on any GPU.
  /// @param a, b, d, inputs The call's arguments.
  std::size_t workspace_bytes(const A& a, const B& b, const D& d, const Inputs&... inputs) const {
    return measure_(a, b, d, inputs...);
  }

 private:
  Run run_;
  Measure measure_;
};

/// Computes d = a * b in stream order, for types and orders that are chosen at run time. One .cu file of the program
/// must define it with TILEGEMM_DEFINE_DYNAMIC_GEMM. A combination that is not listed there is Code::unsupported.
/// @param a, b, d The M x K, K x N and M x N matrices, in device memory.
/// @param options The stream, the workspace and so on.
Status dynamic_gemm(const AnyView& a, const AnyView& b, const AnyView& d, const Options& options = {});

/// The most scratch memory that dynamic_gemm() needs, on any GPU.
/// @param a, b, d The call's matrices.
std::size_t dynamic_workspace_bytes(const AnyView& a, const AnyView& b, const AnyView& d);

}  // namespace tilegemm

#include <tilegemm/core/restore_macros.hpp>
