// tilegemm: the one header to include.
#pragma once

#include <tilegemm/device.hpp>

#ifdef TILEGEMM_CAN_COMPILE_KERNELS
#include <tilegemm/core/hide_macros.hpp>
// What follows sees none of the program's clashing macros.
#include <tilegemm/api/define_gemm.hpp>
#include <tilegemm/api/dispatch.hpp>
#include <tilegemm/api/gemm.hpp>
#include <tilegemm/api/mistakes.hpp>
#include <tilegemm/api/pack_int4.hpp>
#include <tilegemm/api/pack_weights.hpp>
#include <tilegemm/api/plan.hpp>
#include <tilegemm/api/prepare.hpp>
#include <tilegemm/api/with_epilogue.hpp>
// The program gets them back.
#include <tilegemm/core/restore_macros.hpp>
#endif
