// Reads the timings that survey.cu wrote, and says how well a model chooses among them.
#pragma once

#include <algorithm>
#include <fstream>
#include <numeric>
#include <regex>

#include "model.hpp"

namespace bench {

struct Timing {
  Choice choice;
  double nanoseconds;
};

struct TimedShape {
  Shape shape;
  std::shared_ptr<Gpu> gpu;
  Call call;
  bool is_sustained;
  std::vector<Timing> timings = {};
  double fastest = INFINITY;
};

// Choices that the catalogue no longer has are left out.
inline void read_timings(const std::string& file, std::vector<TimedShape>& shapes) {
  std::ifstream in(file);
  const auto gpu = std::make_shared<Gpu>();
  gpu->for_each_number([&](auto& number) { in >> number; });
  std::string line;
  if (!(in >> line) || line != timings_header) throw std::runtime_error(file + " is not a file from tilegemm-survey");
  const std::regex form(
      R"(([nt][nt]);([1-9]\d{0,8});([1-9]\d{0,8});([1-9]\d{0,8});([^;]+);([1-9]\d{0,11});(burst|sustained)\s*)");
  for (std::smatch parts; std::getline(in >> std::ws, line);) {
    if (!std::regex_match(line, parts, form))
      throw std::runtime_error(tg::detail::text(file, " has a line that is no timing: ", line));
    const Shape shape{"random", parts[1], std::stoll(parts[2]), std::stoll(parts[3]), std::stoll(parts[4])};
    const Timing timing{tg::detail::choice_described_by(parts[5], catalogue_for(shape), tg::Path::hopper),
                        std::stod(parts[6])};
    if (timing.choice.kernel == nullptr) continue;
    if (shapes.empty() || shapes.back().shape != shape)
      shapes.push_back({shape, gpu, call_for(shape, *gpu), parts[7] == "sustained"});
    shapes.back().timings.push_back(timing);
    shapes.back().fastest = std::min(shapes.back().fastest, timing.nanoseconds);
  }
}

// A fit sees four fifths of the shapes, and is judged on the rest.
struct Survey {
  std::vector<TimedShape> fitted, held_out;

  explicit Survey(std::span<const std::string> files) {
    std::vector<TimedShape> all;
    for (const std::string& file : files) read_timings(file, all);
    if (all.size() < 100) throw std::runtime_error("there are too few shapes; the fit needs at least 100");
    for (std::size_t i = 0; i < all.size(); ++i) (i % 5 == 0 ? held_out : fitted).push_back(all[i]);
  }
};

// How much slower a model's pick among the timed choices is than the fastest of them. predict(shape, choice) is the
// model's time.
template <class Predict>
void report(const char* what, const std::vector<TimedShape>& shapes, const Predict& predict) {
  std::vector<double> losses;
  for (const TimedShape& timed : shapes) {
    const auto time = [&](const Timing& timing) { return predict(timed, timing.choice); };
    losses.push_back(100 * (std::ranges::min(timed.timings, {}, time).nanoseconds / timed.fastest - 1));
  }
  std::ranges::sort(losses);
  std::fprintf(stderr,
               "%s, on %zu shapes: %.2f%% slower than the fastest choice; 1 in 20 over %.1f%%; at worst %.1f%%\n", what,
               losses.size(), std::accumulate(losses.begin(), losses.end(), 0.0) / static_cast<double>(losses.size()),
               losses[losses.size() * 19 / 20], losses.back());
}

}  // namespace bench
