// Builds the headers that the run-time compiler needs into the program, which then runs where they are not on disk.
#pragma once

#include <cstring>

#include <tilegemm/core/toolkit.hpp>

// The assembler reads the files, from the compiler's -I folders or from those of -Wa,-I. Each becomes its name and its
// text, both ended by a zero. The linker keeps one copy for the whole program, and .ifndef one for a unit that
// link-time optimization has joined. tests/layout checks that the list is what jit/*_parts.hpp include.
#ifdef TILEGEMM_EMULATE
#define TILEGEMM_HEADERS "tilegemm_emulated_headers"
#else
#define TILEGEMM_HEADERS "tilegemm_headers"
#endif
// clang-format off
__asm__(".ifndef " TILEGEMM_HEADERS "\n"
    ".macro tilegemm_embed_one folder, name\n"
    "  .asciz \"\\folder/\\name\\().hpp\"\n"
    "  .incbin \"\\folder/\\name\\().hpp\"\n"
    "  .byte 0\n"
    ".endm\n"
    ".macro tilegemm_embed folder, names:vararg\n"
    "  .irp name, \\names\n"
    "    tilegemm_embed_one \\folder, \\name\n"
    "  .endr\n"
    ".endm\n"
    ".pushsection .rodata." TILEGEMM_HEADERS ", \"aG\", %progbits, " TILEGEMM_HEADERS ", comdat\n"
    ".weak " TILEGEMM_HEADERS "\n"
    ".hidden " TILEGEMM_HEADERS "\n"
    TILEGEMM_HEADERS ":\n"
    "tilegemm_embed tilegemm, device\n"
    "tilegemm_embed tilegemm/arch, audit convert cp_async declarations inlining math mbarrier memory mma move_check\n"
    "tilegemm_embed tilegemm/arch, flags spelling target thread tma wait_limit wgmma wgmma_operands\n"
    "tilegemm_embed tilegemm/catalogue, box_shape configurations float_kernels gemm_types hopper_kernels listed\n"
    "tilegemm_embed tilegemm/catalogue, operands portable_kernels route segment_kernels types_rule\n"
    "tilegemm_embed tilegemm/checkpoint, all awq compressed_tensors floats gptq tensor\n"
    "tilegemm_embed tilegemm/copy, chunk load load_index splitting_loader tma_operand unaligned_tile view_loader\n"
    "tilegemm_embed tilegemm/core, descriptors element hide_macros macros math meta misuse numeric path\n"
    "tilegemm_embed tilegemm/core, restore_macros std steps view\n"
    "tilegemm_embed tilegemm/epilogue, bound_epilogue copy_out find_scales heads inputs map map_pairs operations\n"
    "tilegemm_embed tilegemm/epilogue, output_form reduce reduce_segments repeated split_cols staged_store store\n"
    "tilegemm_embed tilegemm/epilogue, tile_writer warp_exchange\n"
    "tilegemm_embed tilegemm/format, all fp8 integer mxfp4 nvfp4\n"
    "tilegemm_embed tilegemm/jit, element gemm_parts manifest pack_parts prelude slots twins\n"
    "tilegemm_embed tilegemm/kernel, config_rules gemm_kernel gemm_spec input_staging mainloop merge_kernel\n"
    "tilegemm_embed tilegemm/kernel, pack_kernel pipeline pointwise_kernel presplit_gemm repack_kernel spec\n"
    "tilegemm_embed tilegemm/kernel, chunk_signals split_kernel sum_parts_kernel survey_kernel\n"
    "tilegemm_embed tilegemm/matrix, adapted any_view batch block_scaled buffer groups index_pointer indexed_rows\n"
    "tilegemm_embed tilegemm/matrix, chunks list outputs pair quantized transformed\n"
    "tilegemm_embed tilegemm/mma, dequantize direct int4_as_fp8 mma promoted register_a split_products\n"
    "tilegemm_embed tilegemm/operand, adapted all block_scaled description filler fp32 gather indexed_rows list\n"
    "tilegemm_embed tilegemm/operand, pair presplit quantized realigned traits transformed view window\n"
    "tilegemm_embed tilegemm/pipeline, crew dependent_launch ring split_sum turns\n"
    "tilegemm_embed tilegemm/schedule, grouped grouped_split_k partial_sums persistent raster schedule scheduler\n"
    "tilegemm_embed tilegemm/schedule, chunked split_k spread\n"
    "tilegemm_embed tilegemm/tile, byte_operand code_layout code_pair deal_pairs lanes loop operands pending planes\n"
    "tilegemm_embed tilegemm/tile, product register_tile row_values shared_tile stage staged_input tensor_core\n"
    "tilegemm_embed tilegemm/tile, widen_fp8\n"
#ifdef TILEGEMM_EMULATE
    "tilegemm_embed tilegemm/core, options status\n"
    "tilegemm_embed tilegemm/emulator, audit builtins clock cp_async diagnose entry fiber heap intrinsic\n"
    "tilegemm_embed tilegemm/emulator, intrinsics_atomic intrinsics_cache intrinsics_half intrinsics_integer\n"
    "tilegemm_embed tilegemm/emulator, intrinsics_math intrinsics_rounding intrinsics_sync mbarrier memory mma\n"
    "tilegemm_embed tilegemm/emulator, move_check report settings shadow site special_functions state target\n"
    "tilegemm_embed tilegemm/emulator, flags tensor_map thread tma waiting warpgroup wgmma\n"
#endif
    ".byte 0\n"
    ".popsection\n"
    ".endif");
// clang-format on

namespace tilegemm::detail {

[[gnu::visibility("hidden")]] extern const char header_bytes[] __asm__(TILEGEMM_HEADERS);
#undef TILEGEMM_HEADERS

inline std::vector<Header> embedded_headers() {
  std::vector<Header> headers;
  for (const char* next = header_bytes; *next != 0; next = std::strchr(headers.back().text, 0) + 1)
    headers.push_back({next, std::strchr(next, 0) + 1});
  return headers;
}

}  // namespace tilegemm::detail
