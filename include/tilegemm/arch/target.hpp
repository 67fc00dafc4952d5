// What the code is being compiled for.
#pragma once

#include <tilegemm/core/macros.hpp>
#include <tilegemm/core/path.hpp>

#ifdef TILEGEMM_EMULATE
#include <tilegemm/emulator/target.hpp>
#else

#ifndef __CUDACC_RTC__
#include <cuda_runtime.h>
#endif
#ifndef __CUDACC__
#include <tilegemm/arch/declarations.hpp>
#endif

// These macros drop an instruction that the target lacks. The host never launches an image that would need it.
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
#define TILEGEMM_HOPPER 1
#define TILEGEMM_ON_HOPPER(...) __VA_ARGS__
#else
#define TILEGEMM_HOPPER 0
#define TILEGEMM_ON_HOPPER(...)
#endif

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
#define TILEGEMM_FROM_SM90(...) __VA_ARGS__
#else
#define TILEGEMM_FROM_SM90(...)
#endif

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
#define TILEGEMM_FROM_SM80(...) __VA_ARGS__
#else
#define TILEGEMM_FROM_SM80(...)
#endif

namespace tilegemm::detail::arch {

// hopper() is a constant on the GPU and a run-time setting in the emulator. TILEGEMM_IF is `if constexpr` on the GPU
// and a plain `if` in the emulator; use it where the path not taken is costly to compile.
#define TILEGEMM_IF if constexpr
TILEGEMM_DEVICE constexpr bool hopper() { return TILEGEMM_HOPPER; }

// Whether this pass of the compiler generates code for that path, or with Path::none for either. nvcc's host pass never
// does.
TILEGEMM_DEVICE constexpr bool is_compiled_for([[maybe_unused]] Path path) {
#ifdef __CUDA_ARCH__
  return path != (hopper() ? Path::portable : Path::hopper);
#else
  return false;
#endif
}

// A defaulted last parameter of this type tells the emulator's reports where a function was called from. On the GPU it
// is an enum, not a class: given a second argument to construct, nvcc evaluates the arguments of f().g(...) before f().
enum class Site {};

}  // namespace tilegemm::detail::arch
#endif
