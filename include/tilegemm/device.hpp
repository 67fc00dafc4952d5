// All that a kernel needs, and none of the host's half. nvcc, NVRTC and the emulator can compile it.
#pragma once

#include <tilegemm/core/macros.hpp>

// After an #error, nothing more should be said.
#if __cplusplus < 202002L
#error "tilegemm needs C++20: compile with -std=c++20"
#elif !defined(__CUDACC__) && !defined(TILEGEMM_EMULATE)
#error "tilegemm: compile this file with nvcc, or define TILEGEMM_EMULATE; plain C++ can include <tilegemm/dynamic.hpp>"
#elif defined(__clang__) && defined(__CUDA__) && !defined(__NVCC__) && !defined(__CUDACC_RTC__)
#error "tilegemm: Clang cannot compile its inline PTX; compile with nvcc, whose host compiler may be Clang (-ccbin)"
#else
#define TILEGEMM_CAN_COMPILE_KERNELS
#include <tilegemm/core/hide_macros.hpp>
// What follows sees none of the program's clashing macros.
#include <tilegemm/epilogue/find_scales.hpp>
#include <tilegemm/epilogue/heads.hpp>
#include <tilegemm/epilogue/split_cols.hpp>
#include <tilegemm/format/all.hpp>
#include <tilegemm/kernel/gemm_kernel.hpp>
#include <tilegemm/kernel/pointwise_kernel.hpp>
#include <tilegemm/kernel/sum_parts_kernel.hpp>
#include <tilegemm/operand/all.hpp>
#include <tilegemm/schedule/grouped_split_k.hpp>
#include <tilegemm/schedule/persistent.hpp>
#include <tilegemm/schedule/split_k.hpp>
// The program gets them back.
#include <tilegemm/core/restore_macros.hpp>
#endif
