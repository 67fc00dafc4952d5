// Fits the cost model's rates to the timings that survey.cu wrote.
#include <algorithm>
#include <array>
#include <bit>
#include <fstream>
#include <iostream>
#include <numeric>
#include <regex>
#include <sstream>

#include "model.hpp"

namespace bench {
namespace {

constexpr const char* usage = R"(usage: tilegemm-fit RATES_HEADER TIMINGS...

Fits the cost model to files from tilegemm-survey, starting from the rates that it was compiled with. It prints
RATES_HEADER (include/tilegemm/select/rates.hpp) with the new numbers, and says on stderr how well they choose.
)";

using tg::detail::Rates;

// The fit works on the rates' logarithms, which keeps them positive.
constexpr std::size_t rate_count = sizeof(Rates) / sizeof(double);
using Point = std::array<double, rate_count>;

Rates rates_at(Point point) {
  for (double& x : point) x = std::exp(x);
  return std::bit_cast<Rates>(point);
}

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
void read_timings(const std::string& file, std::vector<TimedShape>& shapes) {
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

// Bursts do not reach the power cap.
double predicted(const TimedShape& timed, Choice choice, const Rates& rates) {
  const tg::detail::Workload work(timed.call, choice);
  tg::detail::Estimate estimate = tg::detail::HopperCostModel(timed.call, choice, work, rates).terms();
  if (!timed.is_sustained) estimate.power = 0;
  return estimate.total();
}

// Errors in the logarithm of time. Only the order of a shape's faster choices matters, so slow ones weigh little, and
// so does the error that all of them share.
std::vector<double> residuals(const std::vector<TimedShape>& shapes, const Point& point) {
  const Rates rates = rates_at(point);
  std::vector<double> all, errors;
  for (const TimedShape& timed : shapes) {
    const auto weight = [&](const Timing& timing) { return std::pow(timed.fastest / timing.nanoseconds, 2); };
    // Sustained timings are few, and are what users see.
    const double importance = timed.is_sustained ? 2 : 1;
    double shared = 0, weights = 0;
    errors.clear();
    for (const Timing& timing : timed.timings) {
      errors.push_back(std::log(predicted(timed, timing.choice, rates) / timing.nanoseconds));
      shared += weight(timing) * errors.back();
      weights += weight(timing);
    }
    for (std::size_t i = 0; i < errors.size(); ++i) {
      const double own = errors[i] - shared / weights;
      // A slow choice that looks fast would be taken, so that error counts in full.
      all.push_back(importance * own * (own < 0 ? 1 : weight(timed.timings[i])));
    }
    all.push_back(2 * importance * shared / weights);
  }
  // A rate that the timings say little about stays near its old value.
  const auto old = std::bit_cast<Point>(Rates{});
  for (std::size_t i = 0; i < rate_count; ++i) all.push_back(0.4 * (point[i] - std::log(old[i])));
  return all;
}

double dot(const std::vector<double>& x, const std::vector<double>& y) {
  return std::inner_product(x.begin(), x.end(), y.begin(), 0.0);
}

// By Gauss-Jordan elimination, which needs no pivoting for a positive definite matrix.
Point solve(std::array<Point, rate_count> matrix, Point right) {
  for (std::size_t pivot = 0; pivot < rate_count; ++pivot)
    for (std::size_t row = 0; row < rate_count; ++row) {
      const double factor = row == pivot ? 0 : matrix[row][pivot] / matrix[pivot][pivot];
      for (std::size_t col = 0; col < rate_count; ++col) matrix[row][col] -= factor * matrix[pivot][col];
      right[row] -= factor * right[pivot];
    }
  for (std::size_t row = 0; row < rate_count; ++row) right[row] /= matrix[row][row];
  return right;
}

// By the Levenberg-Marquardt method.
Point fit(const std::vector<TimedShape>& shapes, Point point) {
  constexpr double nudge = 1e-4;
  double damping = 1;
  for (int iteration = 0; iteration < 15; ++iteration) {
    const std::vector<double> here = residuals(shapes, point);
    std::vector<std::vector<double>> slopes;
    for (std::size_t i = 0; i < rate_count; ++i) {
      Point nudged = point;
      nudged[i] += nudge;
      slopes.push_back(residuals(shapes, nudged));
      for (std::size_t j = 0; j < here.size(); ++j) slopes[i][j] = (slopes[i][j] - here[j]) / nudge;
    }
    std::array<Point, rate_count> normal{};
    Point gradient{};
    for (std::size_t i = 0; i < rate_count; ++i) {
      for (std::size_t j = 0; j < rate_count; ++j) normal[i][j] = dot(slopes[i], slopes[j]) + (i == j ? damping : 0);
      gradient[i] = dot(slopes[i], here);
    }
    Point next = solve(normal, gradient);
    for (std::size_t i = 0; i < rate_count; ++i) next[i] = point[i] - next[i];
    const std::vector<double> there = residuals(shapes, next);
    const bool is_better = dot(there, there) < dot(here, here);
    if (is_better) point = next;
    damping = is_better ? std::max(damping / 3, 0.1) : damping * 5;
  }
  return point;
}

// How much slower the model's pick among the timed choices is than the fastest of them.
void report(const char* what, const std::vector<TimedShape>& shapes, const Point& point) {
  const Rates rates = rates_at(point);
  std::vector<double> losses;
  for (const TimedShape& timed : shapes) {
    const auto time = [&](const Timing& timing) { return predicted(timed, timing.choice, rates); };
    losses.push_back(100 * (std::ranges::min(timed.timings, {}, time).nanoseconds / timed.fastest - 1));
  }
  std::ranges::sort(losses);
  std::fprintf(stderr,
               "%s, on %zu shapes: %.2f%% slower than the fastest choice; 1 in 20 over %.1f%%; at worst %.1f%%\n", what,
               losses.size(), std::accumulate(losses.begin(), losses.end(), 0.0) / static_cast<double>(losses.size()),
               losses[losses.size() * 19 / 20], losses.back());
}

// To three digits, which is more than the timings support.
double rounded(double rate) {
  const double unit = std::pow(10, std::floor(std::log10(rate)) - 2);
  return std::round(rate / unit) * unit;
}

// The header declares the rates in order, one on each line that starts with `  double`.
std::string with_rates(const std::string& file, const Point& point) {
  std::ifstream in(file);
  std::ostringstream out;
  const std::regex form(R"((  double \w+ = )[^;]+(;.*))");
  std::size_t count = 0;
  std::smatch parts;
  for (std::string line; std::getline(in, line); out << '\n') {
    if (std::regex_match(line, parts, form) && count++ < rate_count)
      out << parts[1] << rounded(std::exp(point[count - 1])) << parts[2];
    else out << line;
  }
  if (count != rate_count) throw std::runtime_error(file + " does not declare the rates that this was compiled with");
  return out.str();
}

void run(const std::vector<std::string>& files) {
  auto start = std::bit_cast<Point>(Rates{});
  for (double& x : start) x = std::log(x);
  with_rates(files[0], start);
  std::vector<TimedShape> all, fitted, held_out;
  for (std::size_t i = 1; i < files.size(); ++i) read_timings(files[i], all);
  if (all.size() < 100) throw std::runtime_error("there are too few shapes; the fit needs at least 100");
  for (std::size_t i = 0; i < all.size(); ++i) (i % 5 == 0 ? held_out : fitted).push_back(all[i]);
  const Point end = fit(fitted, start);
  report("Before, held out", held_out, start);
  report("After, held out", held_out, end);
  report("After, fitted", fitted, end);
  std::cout << with_rates(files[0], end);
}

}  // namespace
}  // namespace bench

int main(int count, char** words) try {
  if (count < 3) {
    std::cerr << bench::usage;
    return 2;
  }
  bench::run({words + 1, words + count});
} catch (const std::exception& error) {
  std::cerr << "tilegemm-fit: " << error.what() << '\n';
  return 1;
}
