// GEMMs that are described by values, and whose kernels NVRTC compiles when they are first needed. Plain C++20 can
// include this header.
#pragma once

#if __cplusplus < 202002L
#error "tilegemm needs C++20: compile with -std=c++20"
#else
#include <tilegemm/core/hide_macros.hpp>
// What follows sees none of the program's clashing macros.
#include <tilegemm/jit/gemm.hpp>
#include <tilegemm/jit/pack_weights.hpp>
// The program gets them back.
#include <tilegemm/core/restore_macros.hpp>
#endif
