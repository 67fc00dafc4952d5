// An A whose elements pass through steps on their way to the tensor core.
#pragma once

#include <tilegemm/core/meta.hpp>
#include <tilegemm/core/view.hpp>

namespace tilegemm::detail {

// Steps that call none of a user's functions.
template <class Steps>
inline constexpr bool are_built_in = false;

// `Values` holds elements of type `Stored`, and the results are rounded to `T`.
template <class Values, class Steps, class Stored = typename Values::Element, class T = Stored>
struct Transformed {
  using Element = T;
  static constexpr Order order = Values::order;

  // A kernel's parameter is made empty and filled later, which a lambda among the steps would not allow.
  union Slot {
    Nothing none;
    Steps steps;

    TILEGEMM_HOST_DEVICE Slot() : none() {}
    TILEGEMM_HOST_DEVICE explicit Slot(const Steps& steps) : steps(steps) {}
  };

  Values values;
  Slot slot;
};

template <class Values, class Steps, class Stored, class T, class V>
struct Rebase<Transformed<Values, Steps, Stored, T>, V> {
  using type = Transformed<Rebased<Values, V>, Steps, Stored, T>;
};

}  // namespace tilegemm::detail
