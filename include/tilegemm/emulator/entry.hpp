// How a kernel that was compiled at run time is called with arguments whose types the caller does not know.
#pragma once

#include <utility>

#include <tilegemm/emulator/settings.hpp>

namespace tilegemm::detail::emulation {

struct Entry {
  const void* address = nullptr;
  void (*call)(const void* address, const void* const* arguments) = nullptr;
  const emulator::Settings* settings = nullptr;  // Those that the kernel's library sees.
};

template <class... Parameters>
Entry entry_of(void (*kernel)(Parameters...)) {
  const auto call = [](const void* address, const void* const* arguments) {
    [&]<std::size_t... Index>(std::index_sequence<Index...>) {
      reinterpret_cast<void (*)(Parameters...)>(const_cast<void*>(address))(
          *static_cast<const Parameters*>(arguments[Index])...);
    }(std::index_sequence_for<Parameters...>{});
  };
  return {reinterpret_cast<const void*>(kernel), call, &emulator::settings()};
}

}  // namespace tilegemm::detail::emulation
