// All calls into NVRTC. It is loaded when it is first needed, so a program starts on a machine that lacks it.
#pragma once

#include <tilegemm/core/path.hpp>
#include <tilegemm/core/toolkit.hpp>

#ifdef TILEGEMM_EMULATE
#include <tilegemm/emulator/compiler.hpp>
#else

#include <dlfcn.h>
#include <nvrtc.h>

#include <memory>
#include <utility>

#include <tilegemm/core/cached.hpp>

namespace tilegemm::detail::arch {

// clang-format off
#define TILEGEMM_NVRTC_FUNCTIONS(X)                                                                             \
  X(nvrtcVersion) X(nvrtcCreateProgram) X(nvrtcDestroyProgram) X(nvrtcAddNameExpression) X(nvrtcCompileProgram) \
  X(nvrtcGetProgramLogSize) X(nvrtcGetProgramLog) X(nvrtcGetCUBINSize) X(nvrtcGetCUBIN) X(nvrtcGetLoweredName)  \
  X(nvrtcGetErrorString)
// clang-format on

struct Nvrtc {
#define TILEGEMM_DECLARE(name) decltype(&::name) name = nullptr;
  TILEGEMM_NVRTC_FUNCTIONS(TILEGEMM_DECLARE)
#undef TILEGEMM_DECLARE
  std::pair<int, int> version;
};

inline Status load_nvrtc(const Nvrtc*& nvrtc, const std::filesystem::path& file) {
  return cached(nvrtc, file, [&](Nvrtc& found) {
    // NOLINTNEXTLINE(concurrency-mt-unsafe): each thread has its own error
    const auto failure = [] { return refuse(Code::no_compiler, "cannot load NVRTC: ", dlerror()); };
    void* const library = dlopen(file.c_str(), RTLD_NOW);
    if (library == nullptr) return failure();
#define TILEGEMM_FIND(name) \
  if ((found.name = reinterpret_cast<decltype(found.name)>(dlsym(library, #name))) == nullptr) return failure();
    TILEGEMM_NVRTC_FUNCTIONS(TILEGEMM_FIND)
#undef TILEGEMM_FIND
    // NVRTC asks for this library by its name alone, which finds it only if it is on the search path or loaded already.
    auto& [major, minor] = found.version;
    found.nvrtcVersion(&major, &minor);
    const auto builtins = file.parent_path() / text("libnvrtc-builtins.so.", major, ".", minor);
    return dlopen(builtins.c_str(), RTLD_NOW) != nullptr ? Status{} : failure();
  });
}
#undef TILEGEMM_NVRTC_FUNCTIONS

inline Path compiled_path(int capability) { return capability == 90 ? Path::hopper : Path::portable; }

// Only machine code for sm_90a has Hopper's own instructions. -default-device spares users' functions a __device__.
// The current folder is not searched for headers, since the cache would not notice a change there.
inline std::vector<std::string> compiler_flags(const Toolkit& toolkit, int capability) {
  return {"-std=c++20",
          text("-arch=sm_", capability, capability == 90 ? "a" : ""),
          "-default-device",
          "--no-source-include",
          "--ptxas-options=--warn-on-spills",
          text("-I", toolkit.include.string()),
          text("-I", (toolkit.include / "cccl").string())};
}

// Changes whenever the same source could give another binary.
inline std::string compiler_identity(const Toolkit& toolkit, int capability) {
  std::string identity = text(stamp_of(toolkit.nvrtc), "\n", stamp_of(toolkit.include / "cuda_bf16.h"), "\n");
  for (const std::string& flag : compiler_flags(toolkit, capability)) identity += flag + " ";
  return identity;
}

// NVRTC gives an error's column only as a caret, under a copy of the line that it indents by two spaces.
inline std::string with_columns(std::string log) {
  const std::string after_line = "): error";
  for (std::size_t at = log.find(after_line); at != log.npos; at = log.find(after_line, log.find('\n', at)))
    if (const std::size_t caret = log.find("^\n", at); caret != log.npos)
      log.insert(at, text(":", caret - log.rfind('\n', caret) - 2));
  return log;
}

// If the source has an error, the Status is Code::compile_error, and its message is the compiler's.
inline Status compile(Binary& binary, const Toolkit& toolkit, const CompileJob& job) {
  const Nvrtc* nvrtc = nullptr;
  TILEGEMM_TRY(load_nvrtc(nvrtc, toolkit.nvrtc));
  const auto check = [&](nvrtcResult result) {
    return result == NVRTC_SUCCESS
               ? Status{}
               : refuse(Code::no_compiler, "NVRTC failed: ", nvrtc->nvrtcGetErrorString(result), " ", binary.warnings);
  };
  std::vector<const char*> names, texts, flags;
  for (const Header& header : job.headers) names.push_back(header.name), texts.push_back(header.text);
  const std::vector<std::string> words = compiler_flags(toolkit, job.capability);
  flags.reserve(words.size());
  for (const std::string& word : words) flags.push_back(word.c_str());
  // A hit in NVRTC's own cache would lose ptxas's warnings.
  if (nvrtc->version >= std::pair{12, 9}) flags.push_back("--no-cache");

  nvrtcProgram program = nullptr;
  TILEGEMM_TRY(check(nvrtc->nvrtcCreateProgram(&program, job.source.c_str(), "tilegemm-call.cu",
                                               static_cast<int>(names.size()), texts.data(), names.data())));
  const std::unique_ptr<nvrtcProgram, decltype(nvrtc->nvrtcDestroyProgram)> owner(&program, nvrtc->nvrtcDestroyProgram);
  for (const std::string& kernel : job.kernels)
    TILEGEMM_TRY(check(nvrtc->nvrtcAddNameExpression(program, kernel.c_str())));
  const nvrtcResult result = nvrtc->nvrtcCompileProgram(program, static_cast<int>(flags.size()), flags.data());

  const auto read = [&](std::string& bytes, auto get_size, auto get) {
    std::size_t size = 0;
    TILEGEMM_TRY(check(get_size(program, &size)));
    bytes.resize(size);
    return check(get(program, bytes.data()));
  };
  TILEGEMM_TRY(read(binary.warnings, nvrtc->nvrtcGetProgramLogSize, nvrtc->nvrtcGetProgramLog));
  binary.warnings.erase(binary.warnings.find_last_not_of(std::string("\n\0", 2)) + 1);
  if (result == NVRTC_ERROR_COMPILATION) return {Code::compile_error, with_columns(binary.warnings)};
  TILEGEMM_TRY(check(result));
  for (const std::string& kernel : job.kernels) {
    const char* symbol = nullptr;
    TILEGEMM_TRY(check(nvrtc->nvrtcGetLoweredName(program, kernel.c_str(), &symbol)));
    binary.symbols.emplace_back(symbol);
  }
  return read(binary.image, nvrtc->nvrtcGetCUBINSize, nvrtc->nvrtcGetCUBIN);
}

}  // namespace tilegemm::detail::arch
#endif
