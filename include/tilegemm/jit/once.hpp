// A value that takes long to make, and that many threads may ask for at once.
#pragma once

#include <atomic>
#include <mutex>

#include <tilegemm/core/cached.hpp>

namespace tilegemm::detail {

// The first thread makes it, and the others wait. A failure is tried again, unless it is an error in the source.
template <class T>
class Once {
 public:
  template <class Make>
  Status get(const T*& value, const Make& make) const {
    value = &value_;
    if (is_made_) return {};
    const std::lock_guard lock(mutex_);
    if (is_made_ || status_.code() == Code::compile_error) return status_;
    value_ = T();
    status_ = make(value_);
    is_made_ = status_.ok();
    return status_;
  }

 private:
  mutable std::atomic<bool> is_made_ = false;
  mutable std::mutex mutex_;
  mutable Status status_;
  mutable T value_ = {};
};

// The one that the whole program shares for this key. Different keys are made side by side.
template <class T, class Key>
const Once<T>& made_once(const Key& key) {
  const Once<T>* const* once = nullptr;
  static_cast<void>(cached(once, key, [](const Once<T>*& made) { return made = new Once<T>, Status{}; }));
  return **once;
}

}  // namespace tilegemm::detail
