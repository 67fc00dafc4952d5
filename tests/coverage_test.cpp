// With all of its parts, the suite has every kind of kernel.
#include <doctest/doctest.h>

#include <set>

#include "support/subject.hpp"

TEST_CASE("the subjects cover every type, layout and width") {
  std::set<std::string> kinds;
  std::set<int> widths, heights;
  for (const Subject& subject : subjects()) {
    if (subject.is_plain()) continue;
    kinds.insert(subject.name.substr(0, subject.name.find(',')) + subject.name.substr(subject.name.find(" for ")));
    if (subject.d == tg::Order::row_major && !subject.name.starts_with("swapped") &&
        !subject.name.starts_with("realigning"))
      widths.insert(subject.tile_n), heights.insert(subject.tile_m);
  }
  CHECK(kinds.size() >= 3 * 2 * 3 * 8);
  CHECK(widths.size() == 32);
  CHECK(heights == std::set{64, 128, 192, 256, 384});
}
