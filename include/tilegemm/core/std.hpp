// The parts of the standard library that device code uses. NVRTC has no host headers, so there `std` is CCCL's,
// and placement new and memcpy are built in.
#pragma once

#include <tilegemm/core/macros.hpp>

#ifdef __CUDACC_RTC__
#include <cuda/std/climits>
#include <cuda/std/cstddef>
#include <cuda/std/cstdint>
// The whole of <cuda/std/type_traits> and <cuda/std/utility> would add almost a second to each compilation.
#include <cuda/std/__type_traits/conditional.h>
#include <cuda/std/__type_traits/conjunction.h>
#include <cuda/std/__type_traits/decay.h>
#include <cuda/std/__type_traits/enable_if.h>
#include <cuda/std/__type_traits/integral_constant.h>
#include <cuda/std/__type_traits/is_arithmetic.h>
#include <cuda/std/__type_traits/is_base_of.h>
#include <cuda/std/__type_traits/is_class.h>
#include <cuda/std/__type_traits/is_const.h>
#include <cuda/std/__type_traits/is_convertible.h>
#include <cuda/std/__type_traits/is_pointer.h>
#include <cuda/std/__type_traits/is_reference.h>
#include <cuda/std/__type_traits/is_same.h>
#include <cuda/std/__type_traits/is_signed.h>
#include <cuda/std/__type_traits/is_trivially_copyable.h>
#include <cuda/std/__type_traits/is_void.h>
#include <cuda/std/__type_traits/remove_const.h>
#include <cuda/std/__type_traits/remove_cv.h>
#include <cuda/std/__type_traits/remove_cvref.h>
#include <cuda/std/__type_traits/remove_pointer.h>
#include <cuda/std/__type_traits/type_identity.h>
#include <cuda/std/__utility/declval.h>
#include <cuda/std/__utility/forward.h>
#include <cuda/std/__utility/integer_sequence.h>
#include <cuda/std/__utility/move.h>

namespace tilegemm {
namespace std = ::cuda::std;
}  // namespace tilegemm
#else
#include <climits>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <new>
#include <type_traits>
#include <utility>
#endif

namespace tilegemm::detail {

// Takes the place of INFINITY. NVRTC lacks that macro, and in CUDA 12.6 its numeric_limits::infinity() is not
// constexpr.
#ifdef __CUDACC_RTC__
inline constexpr float infinity = __builtin_bit_cast(float, 0x7f800000);
#else
inline constexpr float infinity = std::numeric_limits<float>::infinity();
#endif

}  // namespace tilegemm::detail
