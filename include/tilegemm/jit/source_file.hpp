// What the source of every binary has: the library, the user's definitions, some kernels and a manifest.
#pragma once

#include <tilegemm/arch/compiler.hpp>
#include <tilegemm/arch/embedded_headers.hpp>
#include <tilegemm/jit/spelling.hpp>

namespace tilegemm::detail {

class SourceFile {
 public:
  SourceFile(const char* header, const std::vector<jit::Definition>& definitions, int capability)
      : capability_(capability), start_(text("#include <tilegemm/jit/", header, ">\n")) {
    // Each definition is a file of its own, so an error in it has the user's own line.
    for (const jit::Definition& definition : definitions) {
      if (fault_.ok()) fault_ = check_definition(definition);
      if (definition.source.empty()) continue;
      for (const jit::Definition& other : definitions)
        if (other.name == definition.name && !other.source.empty() && other.source != definition.source)
          fault_ = refuse(Code::invalid_value, "the call has two different definitions of ", definition.name);
      // NVRTC does not take the byte order mark with which some editors start a file.
      const std::string source = definition.source.substr(definition.source.starts_with("\uFEFF") ? 3 : 0);
      const auto is_same = [&](const auto& file) { return file.second == source; };
      if (std::none_of(files_.begin(), files_.end(), is_same))
        start_ += text("#include \"", files_.emplace_back(definition.name + ".cu", source).first, "\"\n");
      start_ += text("TILEGEMM_EXPECT_STRUCT(", definition.name, ");\n");
    }
  }

  const Status& fault() const { return fault_; }
  Path path() const { return arch::compiled_path(capability_); }

  // `declarations` come before the other two, which are C++ expressions. The job refers to this object's texts.
  CompileJob job(const std::string& declarations, const char* manifest, const std::vector<std::string>& kernels) const {
    CompileJob made{
        start_ + "namespace tilegemm::detail::call {\n" + declarations, embedded_headers(), {}, capability_};
    for (const auto& [name, source] : files_) made.headers.push_back({name.c_str(), source.c_str()});
    // NVRTC reads a kernel's name in the global namespace, where the user's names could clash with the library's.
    for (const std::string& kernel : kernels) {
      made.source += text("constexpr auto kernel_", made.kernels.size(), " = ", kernel, ";\n");
      made.kernels.push_back(text("tilegemm::detail::call::kernel_", made.kernels.size()));
    }
    made.source += text("extern \"C\" __device__ constexpr auto tilegemm_manifest = Signed<decltype(", manifest, ")>{",
                        manifest, "};\n}\n");
    return made;
  }

 private:
  int capability_;
  std::string start_;
  Status fault_;
  std::vector<std::pair<std::string, std::string>> files_;
};

}  // namespace tilegemm::detail
