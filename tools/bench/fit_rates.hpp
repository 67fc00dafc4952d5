// Fits the rates of the cost model's named terms.
#pragma once

#include <array>
#include <bit>
#include <sstream>

#include "timings.hpp"

namespace bench::rates {

using tg::detail::Rates;

// The fit works on the rates' logarithms, which keeps them positive.
inline constexpr std::size_t rate_count = sizeof(Rates) / sizeof(double);
using Point = std::array<double, rate_count>;

inline Rates rates_at(Point point) {
  for (double& x : point) x = std::exp(x);
  return std::bit_cast<Rates>(point);
}

// Bursts do not reach the power cap.
inline double predicted(const TimedShape& timed, Choice choice, const Rates& rates) {
  const tg::detail::Workload work(timed.call, choice);
  const tg::detail::Estimate terms = tg::detail::HopperCostModel(timed.call, choice, work, rates).terms();
  return timed.is_sustained ? terms.total() : terms.burst();
}

// Errors in the logarithm of time. Only the order of a shape's faster choices matters, so slow ones weigh little, and
// so does the error that all of them share.
inline std::vector<double> residuals(const std::vector<TimedShape>& shapes, const Point& point) {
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

inline double dot(const std::vector<double>& x, const std::vector<double>& y) {
  return std::inner_product(x.begin(), x.end(), y.begin(), 0.0);
}

// By Gauss-Jordan elimination, which needs no pivoting for a positive definite matrix.
inline Point solve(std::array<Point, rate_count> matrix, Point right) {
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
inline Point fit(const std::vector<TimedShape>& shapes, Point point) {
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

// To three digits, which is more than the timings support.
inline double rounded(double rate) {
  const double unit = std::pow(10, std::floor(std::log10(rate)) - 2);
  return std::round(rate / unit) * unit;
}

// The header declares the rates in order, one on each line that starts with `  double`.
inline std::string with_rates(const std::string& file, const Point& point) {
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

// Returns the header with the new rates in it.
inline std::string refit(const std::string& header, const Survey& survey) {
  auto start = std::bit_cast<Point>(Rates{});
  for (double& x : start) x = std::log(x);
  with_rates(header, start);
  const Point end = fit(survey.fitted, start);
  const auto with = [](const Point& point) {
    return
        [rates = rates_at(point)](const TimedShape& timed, Choice choice) { return predicted(timed, choice, rates); };
  };
  report("Before, held out", survey.held_out, with(start));
  report("After, held out", survey.held_out, with(end));
  report("After, fitted", survey.fitted, with(end));
  return with_rates(header, end);
}

}  // namespace bench::rates
