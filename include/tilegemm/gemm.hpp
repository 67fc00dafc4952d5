// tilegemm: the one header to include.
#pragma once

#include <tilegemm/core/macros.hpp>

// After the #error for an older standard, nothing more should be said.
#if __cplusplus >= 202002L
#include <tilegemm/dynamic.hpp>
#include <tilegemm/epilogue/operations.hpp>
#include <tilegemm/host/dispatch.hpp>
#include <tilegemm/host/gemm.hpp>
#include <tilegemm/host/mistakes.hpp>
#include <tilegemm/host/pack_int4.hpp>
#include <tilegemm/host/plan.hpp>
#endif
