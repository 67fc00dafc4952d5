// The text that names a choice. Users store these, so every form that was ever written must still be read.
#pragma once

#include <cstdio>
#include <string>

#include <tilegemm/select/candidate.hpp>

namespace tilegemm::detail {

inline std::string tile_of(const Candidate& kernel, int width) {
  return text("tile ", kernel.m, "x", width, "x", kernel.k, kernel.swapped ? " swapped" : "",
              kernel.config.is_ping_pong ? " ping-pong" : "", kernel.config.realigns ? " realigned" : "",
              kernel.passes.splits ? " presplit" : "");
}

inline std::string description_of(Choice choice) {
  const Spread& spread = choice.spread;
  return text(tile_of(*choice.kernel, choice.width), ", cluster ", spread.down, "x", spread.across, ", split K ",
              spread.deep, "x", spread.parts);
}

// The choice that has this description, whose kernel is null if there is none. A kernel that is not flexible takes only
// its own spread, or on the portable path also the one without a split, which 1.0.0 described.
inline Choice choice_described_by(const std::string& description, const Catalogue& catalogue, Path path) {
  int width = 0;
  Spread spread;
  // NOLINTNEXTLINE(cert-err34-c): the numbers are written back and compared
  if (std::sscanf(description.c_str(), "tile %*3dx%3d%*[^,], cluster %1dx%1d, split K %1dx%3d", &width, &spread.down,
                  &spread.across, &spread.deep, &spread.parts) != 5)
    return {};
  const bool legal = spread.down >= 1 && spread.across >= 1 && spread.deep >= 1 && spread.parts >= 1 &&
                     spread.cluster_size() <= largest_cluster && spread.parts <= max_parts;
  const auto takes_spread = [&](const Candidate& kernel) {
    return kernel.is_flexible ? legal
                              : spread == own_spread(kernel, path) || (path == Path::portable && spread == Spread{});
  };
  for (const Candidate& kernel : catalogue)
    if (const Choice choice{&kernel, spread, width}; width >= kernel.min_n && width <= kernel.n && width % 8 == 0 &&
                                                     takes_spread(kernel) && description_of(choice) == description)
      return choice;
  return {};
}

}  // namespace tilegemm::detail
