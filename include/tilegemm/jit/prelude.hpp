// What comes before the source of a user's definition.
#pragma once

#include <tilegemm/core/std.hpp>

namespace tg = tilegemm;

// NVRTC has CUDA's math functions, but not the macros of <math.h>.
#ifndef INFINITY
#define INFINITY (::tilegemm::detail::infinity)
#endif
#ifndef NAN
#define NAN (__builtin_bit_cast(float, 0x7fc00000))
#endif
#ifndef M_PI
#define M_PI 3.14159265358979323846
#endif

// The declaration makes a missing struct one sentence, even where a function has its name.
#define TILEGEMM_EXPECT_STRUCT(name) \
  struct name;                       \
  static_assert(tg::detail::Complete<struct name>, "tilegemm: the source defines no struct named " #name)

namespace tilegemm::detail {

template <class T>
concept Complete = requires { sizeof(T); };

}  // namespace tilegemm::detail
