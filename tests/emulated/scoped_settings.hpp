// Puts the emulator's settings back when a test ends.
#pragma once

#include <tilegemm/gemm.hpp>

struct ScopedSettings {
  tilegemm::emulator::Settings& settings = tilegemm::emulator::settings();
  const tilegemm::emulator::Settings before = settings;

  ScopedSettings() = default;
  ScopedSettings(const ScopedSettings&) = delete;
  ScopedSettings& operator=(const ScopedSettings&) = delete;
  ~ScopedSettings() { settings = before; }
};
