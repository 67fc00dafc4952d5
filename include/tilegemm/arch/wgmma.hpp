// Hopper's asynchronous tensor core instruction, for every width and type, from two asm statements.
#pragma once

#include <tilegemm/arch/spelling.hpp>
#include <tilegemm/arch/target.hpp>
#include <tilegemm/core/std.hpp>

namespace tilegemm::detail::arch {

// The types and immediate operands of one wgmma. An operand is transposed if it is MN-major rather than K-major.
template <InputElement ElementA, InputElement ElementB, bool TransposeA, bool TransposeB, bool Accumulate>
struct WgmmaForm {
  using A = ElementA;
  using B = ElementB;
  static constexpr bool transpose_a = TransposeA, transpose_b = TransposeB, accumulate = Accumulate;
};

}  // namespace tilegemm::detail::arch

#ifdef TILEGEMM_EMULATE
#include <tilegemm/emulator/wgmma.hpp>
#else

#include <tilegemm/arch/wgmma_operands.hpp>

namespace tilegemm::detail::arch {

template <class Form, int Width, bool RegisterA>
struct WgmmaSpelling {
#ifdef __CUDACC_DEBUG__
  // -G keeps variables in local memory, so each wgmma must complete before its asm statement ends.
  static constexpr const char* before = "wgmma.fence.sync.aligned; ";
  static constexpr const char* after = "; wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0";
#else
  static constexpr const char* before = "";
  static constexpr const char* after = "";
#endif
  using A = typename Form::A;
  // The integer forms have no operands for negating A and B, and only the 16-bit forms have those for transposing.
  static constexpr const char* signs = Int8<A> ? "" : ", 1, 1";
  static constexpr const char* transpose_a = RegisterA || !Float16<A> ? "" : Form::transpose_a ? ", 1" : ", 0";
  static constexpr const char* transpose_b = !Float16<A> ? "" : Form::transpose_b ? ", 1" : ", 0";

  using Head = AsmString<AsmText{} + before + "wgmma.mma_async.sync.aligned.m64n" + Width + "k" + instruction_depth<A> +
                         ptx_type<SumOf<A> > + ptx_type<A> + ptx_type<typename Form::B> >;
  using Tail = AsmString<AsmText{} + int{Form::accumulate} + signs + transpose_a + transpose_b + after>;
};

#if TILEGEMM_HOPPER

// clang-format off
#define TILEGEMM_NAME(index) ", %" #index
#define TILEGEMM_BIND_float(index) , "+f"(d[index])
#define TILEGEMM_BIND_int(index) , "+r"(d[index])
#define TILEGEMM_FROM_SHARED(Sum, constraint, size, head, tail, b_index, a0)                                          \
  template <class Form>                                                                                               \
  TILEGEMM_DEVICE void wgmma(Sum (&d)[size], std::uint64_t a, std::uint64_t b) {                                      \
    using Spelling = WgmmaSpelling<Form, 2 * size, false>;                                                            \
    asm volatile("%" #head " {%0" TILEGEMM_AFTER_FIRST_##size(TILEGEMM_NAME) "}, %" #a0 ", %" #b_index ", %" #tail ";" \
                 : constraint(d[0]) TILEGEMM_AFTER_FIRST_##size(TILEGEMM_BIND_##Sum)                                  \
                 : "C"(Spelling::Head::value), "C"(Spelling::Tail::value), "l"(b), "l"(a));                           \
  }
#define TILEGEMM_FROM_REGISTERS(Sum, constraint, size, head, tail, b_index, a0, a1, a2, a3)                           \
  template <class Form>                                                                                               \
  TILEGEMM_DEVICE void wgmma(Sum (&d)[size], const std::uint32_t* a, std::uint64_t b) {                               \
    using Spelling = WgmmaSpelling<Form, 2 * size, true>;                                                             \
    asm volatile("%" #head " {%0" TILEGEMM_AFTER_FIRST_##size(TILEGEMM_NAME) "}, "                                    \
                 "{%" #a0 ", %" #a1 ", %" #a2 ", %" #a3 "}, %" #b_index ", %" #tail ";"                               \
                 : constraint(d[0]) TILEGEMM_AFTER_FIRST_##size(TILEGEMM_BIND_##Sum)                                  \
                 : "C"(Spelling::Head::value), "C"(Spelling::Tail::value), "l"(b),                                    \
                   "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]));                                                       \
  }
#define TILEGEMM_WGMMA(size, head, tail, b_index, a0, a1, a2, a3)                                                     \
  TILEGEMM_FROM_SHARED(float, "+f", size, head, tail, b_index, a0)                                                    \
  TILEGEMM_FROM_SHARED(int, "+r", size, head, tail, b_index, a0)                                                      \
  TILEGEMM_FROM_REGISTERS(float, "+f", size, head, tail, b_index, a0, a1, a2, a3)                                     \
  TILEGEMM_FROM_REGISTERS(int, "+r", size, head, tail, b_index, a0, a1, a2, a3)
// clang-format on

// Defines wgmma() for each accumulator size. A is a matrix descriptor or four registers, and B a matrix descriptor.
TILEGEMM_ACCUMULATOR_SIZES(TILEGEMM_WGMMA)

#undef TILEGEMM_WGMMA
#undef TILEGEMM_FROM_REGISTERS
#undef TILEGEMM_FROM_SHARED
#undef TILEGEMM_BIND_int
#undef TILEGEMM_BIND_float
#undef TILEGEMM_NAME

#else

template <class Form, class Sum, int Size, class A>
TILEGEMM_DEVICE void wgmma(Sum (&)[Size], A, std::uint64_t) {}

#endif

TILEGEMM_DEVICE void wgmma_fence() { TILEGEMM_ON_HOPPER(asm volatile("wgmma.fence.sync.aligned;" :: : "memory");) }

TILEGEMM_DEVICE void wgmma_commit_group() {
  TILEGEMM_ON_HOPPER(asm volatile("wgmma.commit_group.sync.aligned;" :: : "memory");)
}

// Waits until at most the `Newest` most recent groups are still in flight.
template <int Newest>
TILEGEMM_DEVICE void wgmma_wait_group() {
  TILEGEMM_ON_HOPPER(asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(Newest) : "memory");)
}

// Stops the compiler from moving a definition or a use of these registers across this point. Emits nothing.
template <class Word, int Size>
TILEGEMM_DEVICE void pin([[maybe_unused]] Word (&words)[Size]) {
#if TILEGEMM_HOPPER
  TILEGEMM_UNROLL
  for (int i = 0; i < Size; ++i) {
    if constexpr (std::is_same_v<Word, float>) asm volatile("" : "+f"(words[i])::"memory");
    else asm volatile("" : "+r"(words[i])::"memory");
  }
#endif
}

// Call this after the wait that covers an accumulator. It keeps the compiler from reading the registers before that
// wait.
template <class Sum, int Size>
TILEGEMM_DEVICE void wgmma_reclaim(Sum (&d)[Size]) {
  pin(d);
}

// Limits ptxas's reordering. pmevent is the only cheap instruction that it does not move a wgmma wait across.
TILEGEMM_DEVICE void scheduling_barrier() { TILEGEMM_ON_HOPPER(asm volatile("pmevent 0;" :: : "memory");) }

}  // namespace tilegemm::detail::arch
#endif
