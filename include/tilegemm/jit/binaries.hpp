// Gets a binary from memory, or else from disk, or else from the compiler.
#pragma once

#include <tilegemm/arch/compiler.hpp>
#include <tilegemm/core/cached.hpp>
#include <tilegemm/jit/disk_cache.hpp>
#include <tilegemm/jit/manifest.hpp>
#include <tilegemm/jit/once.hpp>
#include <tilegemm/jit/settings.hpp>

namespace tilegemm::detail {

// All that the binary depends on. The headers are long, so they count by their hashes.
inline std::string key_of(const CompileJob& job, const Toolkit& toolkit) {
  std::string key = text(arch::compiler_identity(toolkit, job.capability), "\n", job.source);
  for (const Header& header : job.headers) key += text(std::hash<std::string_view>{}(header.text), " ");
  return key;
}

// A broken rule of the library's is one sentence, as in any other call. Anything else is the compiler's own message.
inline Status explained(const Status& failure) {
  if (failure.code() != Code::compile_error) return failure;
  const std::string& log = failure.message();
  const std::size_t error = log.find("error"), sentence = log.find("tilegemm: ", error), end = log.find('\n', error);
  if (sentence < end)
    return {Code::compile_error, log.substr(sentence, log.find_first_of("\"\n", sentence) - sentence)};
  return refuse(Code::compile_error, "the call does not compile:\n", log);
}

inline Status binary_for(const Binary*& binary, const CompileJob& job) {
  const jit::Settings& settings = jit::settings();
  Toolkit toolkit;
  TILEGEMM_TRY(find_toolkit(toolkit, settings.toolkit));
  const std::string key = key_of(job, toolkit);
  return made_once<Binary>(key).get(binary, [&](Binary& made) {
    {
      const CacheEntry entry(settings.cache, key);
      if (std::optional<Binary> stored = entry.read()) {
        made = std::move(*stored);
      } else {
        TILEGEMM_TRY(explained(arch::compile(made, toolkit, job)));
        entry.write(made, settings.cache_bytes);
      }
    }
    if (!made.warnings.empty() && settings.warn) settings.warn(made.warnings);
    return Status{};
  });
}

template <class Manifest>
Status read_manifest(Manifest& manifest, const Binary& binary) {
  const Signature signature;
  const std::size_t at = binary.image.find(signature.bytes, sizeof manifest, sizeof signature.bytes);
  if (at == std::string::npos) return refuse(Code::no_compiler, "the compiler left the manifest out of a binary");
  std::memcpy(static_cast<void*>(&manifest), &binary.image[at - sizeof manifest], sizeof manifest);
  return {};
}

}  // namespace tilegemm::detail
