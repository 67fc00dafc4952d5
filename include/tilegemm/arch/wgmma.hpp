// Hopper's asynchronous tensor core instruction, for every width and type, from two asm statements.
#pragma once

#include <cstdint>
#include <utility>

#include <tilegemm/arch/target.hpp>
#include <tilegemm/core/element.hpp>

namespace tilegemm::detail::arch {

// The immediates of one wgmma. An operand is transposed if M or N, not K, runs along its lines.
template <InputElement T, bool TransposeA, bool TransposeB, bool Accumulate>
struct WgmmaForm {
  using Element = T;
  static constexpr bool transpose_a = TransposeA, transpose_b = TransposeB, accumulate = Accumulate;
};

}  // namespace tilegemm::detail::arch

#ifdef TILEGEMM_EMULATE
#include <tilegemm/emulator/wgmma.hpp>
#else

#include <tilegemm/arch/wgmma_operands.hpp>

namespace tilegemm::detail::arch {

struct AsmText {
  char letters[128] = {};
  int size = 0;

  constexpr AsmText operator+(const char* more) const {
    AsmText text = *this;
    while (*more) text.letters[text.size++] = *more++;
    return text;
  }
  constexpr AsmText operator+(int number) const {
    AsmText text = number > 9 ? *this + number / 10 : *this;
    text.letters[text.size++] = static_cast<char>('0' + number % 10);
    return text;
  }
};

// The plain array that the "C" constraint wants.
template <AsmText Text, class = std::make_integer_sequence<int, Text.size> >
struct AsmString;

template <AsmText Text, int... Index>
struct AsmString<Text, std::integer_sequence<int, Index...> > {
  static constexpr const char value[] = {Text.letters[Index]..., '\0'};
};

template <class Form, int Width, bool RegisterA>
struct WgmmaSpelling {
#ifdef __CUDACC_DEBUG__
  // -G keeps variables in local memory, so each wgmma must be over when its statement ends.
  static constexpr const char* before = "wgmma.fence.sync.aligned; ";
  static constexpr const char* after = "; wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0";
#else
  static constexpr const char* before = "";
  static constexpr const char* after = "";
#endif
  static constexpr const char* types = std::is_same_v<typename Form::Element, __half> ? "f16.f16" : "bf16.bf16";
  static constexpr const char* transpose_a = RegisterA ? "" : Form::transpose_a ? ", 1" : ", 0";

  using Head = AsmString<AsmText{} + before + "wgmma.mma_async.sync.aligned.m64n" + Width + "k16.f32." + types>;
  using Tail =
      AsmString<AsmText{} + int{Form::accumulate} + ", 1, 1" + transpose_a + ", " + int{Form::transpose_b} + after>;
};

#if TILEGEMM_HOPPER

// clang-format off
#define TILEGEMM_NAME(index) ", %" #index
#define TILEGEMM_BIND(index) , "+f"(d[index])
#define TILEGEMM_WGMMA(size, head, tail, b_index, a0, a1, a2, a3)                                                     \
  template <class Form>                                                                                               \
  TILEGEMM_DEVICE void wgmma(float (&d)[size], std::uint64_t a, std::uint64_t b) {                                    \
    using Spelling = WgmmaSpelling<Form, 2 * size, false>;                                                            \
    asm volatile("%" #head " {%0" TILEGEMM_AFTER_FIRST_##size(TILEGEMM_NAME) "}, %" #a0 ", %" #b_index ", %" #tail ";" \
                 : "+f"(d[0]) TILEGEMM_AFTER_FIRST_##size(TILEGEMM_BIND)                                              \
                 : "C"(Spelling::Head::value), "C"(Spelling::Tail::value), "l"(b), "l"(a));                           \
  }                                                                                                                   \
  template <class Form>                                                                                               \
  TILEGEMM_DEVICE void wgmma(float (&d)[size], const std::uint32_t* a, std::uint64_t b) {                             \
    using Spelling = WgmmaSpelling<Form, 2 * size, true>;                                                             \
    asm volatile("%" #head " {%0" TILEGEMM_AFTER_FIRST_##size(TILEGEMM_NAME) "}, "                                    \
                 "{%" #a0 ", %" #a1 ", %" #a2 ", %" #a3 "}, %" #b_index ", %" #tail ";"                               \
                 : "+f"(d[0]) TILEGEMM_AFTER_FIRST_##size(TILEGEMM_BIND)                                              \
                 : "C"(Spelling::Head::value), "C"(Spelling::Tail::value), "l"(b),                                    \
                   "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]));                                                       \
  }
// clang-format on

// A is a matrix descriptor or four registers, and B a matrix descriptor.
TILEGEMM_ACCUMULATOR_SIZES(TILEGEMM_WGMMA)

#undef TILEGEMM_WGMMA
#undef TILEGEMM_BIND
#undef TILEGEMM_NAME

#else

template <class Form, int Size, class A>
TILEGEMM_DEVICE void wgmma(float (&)[Size], A, std::uint64_t) {}

#endif

TILEGEMM_DEVICE void wgmma_fence() { TILEGEMM_ON_HOPPER(asm volatile("wgmma.fence.sync.aligned;" ::: "memory");) }

TILEGEMM_DEVICE void wgmma_commit() {
  TILEGEMM_ON_HOPPER(asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");)
}

// Returns once all but the `Newest` groups are over.
template <int Newest>
TILEGEMM_DEVICE void wgmma_wait() {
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

// Takes an accumulator back after the wait that covers it.
template <int Size>
TILEGEMM_DEVICE void wgmma_reclaim(float (&d)[Size]) {
  pin(d);
}

// The one cheap instruction that ptxas does not schedule a wgmma wait across.
TILEGEMM_DEVICE void scheduling_barrier() { TILEGEMM_ON_HOPPER(asm volatile("pmevent 0;" ::: "memory");) }

}  // namespace tilegemm::detail::arch
#endif
