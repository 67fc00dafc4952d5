// Trains the network that corrects the cost model, on the bursts of a survey.
#pragma once

#include <random>
#include <sstream>
#include <valarray>

#include "timings.hpp"

namespace bench::correction {

using tg::detail::feature_count;
using tg::detail::Features;
using Numbers = std::valarray<float>;

inline constexpr int unit_count = 64, epochs = 150, shapes_per_step = 4;

struct Example {
  Numbers inputs;  // The features, and a one for the bias.
  double burst;    // What the named terms say.
};

inline Example example_of(const TimedShape& timed, Choice choice) {
  const tg::detail::Workload work(timed.call, choice);
  const tg::detail::Estimate terms = tg::detail::named_terms(timed.call, choice, work);
  const Features features = tg::detail::features_of(timed.call, choice, work, terms);
  Numbers inputs(1, feature_count + 1);
  std::ranges::copy(features, std::begin(inputs));
  // The survey gives a workspace.
  return {inputs, terms.burst() - (choice.spread.parts > 1 ? tg::detail::unfitted::allocation : 0)};
}

// Each unit's weights. Even units add, and odd ones subtract.
struct Network {
  std::vector<Numbers> units = std::vector<Numbers>(unit_count, Numbers(feature_count + 1));

  static int sign_of(int unit) { return unit % 2 == 0 ? 1 : -1; }
  float activation(int unit, const Numbers& inputs) const { return (units[unit] * inputs).sum(); }
  float operator()(const Numbers& inputs) const {
    float sum = 0;
    for (int unit = 0; unit < unit_count; ++unit)
      sum += static_cast<float>(sign_of(unit)) * std::max(activation(unit, inputs), 0.0F);
    return sum;
  }
};

// One shape's timed choices.
struct Lesson {
  std::vector<Numbers> inputs;
  Numbers missed;   // The logarithm of the time over the terms' estimate.
  Numbers weights;  // Slow choices matter little, unless they look fast.

  explicit Lesson(const TimedShape& timed) : missed(timed.timings.size()), weights(timed.timings.size()) {
    for (const Timing& timing : timed.timings) {
      const Example example = example_of(timed, timing.choice);
      missed[inputs.size()] = static_cast<float>(std::log(timing.nanoseconds / example.burst));
      weights[inputs.size()] = static_cast<float>(std::pow(timed.fastest / timing.nanoseconds, 6));
      inputs.push_back(example.inputs);
    }
  }

  // The loss is Huber's. Only the order of the choices matters, so the error that they all share weighs little.
  void add_gradient(Network& gradient, const Network& network) const {
    Numbers errors(inputs.size());
    for (std::size_t i = 0; i < inputs.size(); ++i) errors[i] = network(inputs[i]) - missed[i];
    const float shared = (errors * weights).sum() / weights.sum();
    for (std::size_t i = 0; i < inputs.size(); ++i)
      errors[i] = std::clamp(errors[i] - shared, -0.03F, 0.03F) * (errors[i] < shared ? 1 : weights[i]);
    errors += weights * (0.1F * shared - errors.sum() / weights.sum());
    for (std::size_t i = 0; i < inputs.size(); ++i)
      for (int unit = 0; unit < unit_count; ++unit)
        if (network.activation(unit, inputs[i]) > 0)
          gradient.units[unit] += static_cast<float>(Network::sign_of(unit)) * errors[i] * inputs[i];
  }
};

// By AdamW.
inline Network descend(const std::vector<Lesson>& lessons) {
  std::mt19937 engine(1);
  std::normal_distribution<float> start(0, 0.003F);
  Network network, mean, square;
  for (Numbers& unit : network.units) std::ranges::generate(unit, [&] { return start(engine); });
  const std::size_t steps = epochs * lessons.size() / shapes_per_step;
  for (std::size_t step = 0; step < steps; ++step) {
    Network gradient;
    for (int i = 0; i < shapes_per_step; ++i) lessons[engine() % lessons.size()].add_gradient(gradient, network);
    const float rate = 2e-4F * static_cast<float>(steps - step) / static_cast<float>(steps);
    for (int unit = 0; unit < unit_count; ++unit) {
      const Numbers& slope = gradient.units[unit];
      mean.units[unit] += 0.1F * (slope - mean.units[unit]);
      square.units[unit] += 0.003F * (slope * slope - square.units[unit]);
      network.units[unit] -=
          rate * (mean.units[unit] / (std::sqrt(square.units[unit]) + 1e-8F) + 0.5F * network.units[unit]);
    }
  }
  return network;
}

// Training needs inputs of mean 0 and variance 1. The result takes them as they are, with weights in whole steps.
inline Network train(const std::vector<TimedShape>& shapes) {
  std::vector<Lesson> lessons;
  for (const TimedShape& timed : shapes)
    if (!timed.is_sustained) lessons.emplace_back(timed);
  if (lessons.size() < 1000)
    throw std::runtime_error("there are too few shapes; the correction needs 1250 with bursts");
  Numbers mean(feature_count + 1), square(feature_count + 1);
  float count = 0;
  for (const Lesson& lesson : lessons)
    for (const Numbers& inputs : lesson.inputs) mean += inputs, square += inputs * inputs, ++count;
  mean /= count;
  mean[feature_count] = 0;
  const Numbers deviation = std::sqrt(square / count - mean * mean + 1e-3F);
  for (Lesson& lesson : lessons)
    for (Numbers& inputs : lesson.inputs) inputs = (inputs - mean) / deviation;

  Network network = descend(lessons);
  const auto in_steps = [](float x) {
    return static_cast<float>(std::round(x / tg::detail::unit_step) * tg::detail::unit_step);
  };
  for (Numbers& unit : network.units) {
    unit = Numbers(unit / deviation).apply(in_steps);
    unit[feature_count] = in_steps(unit[feature_count] - (unit * mean).sum());
  }
  return network;
}

// Returns the header with the new units in it.
inline std::string refit(const std::string& header, const Survey& survey) {
  std::ostringstream old;
  old << std::ifstream(header).rdbuf();
  const std::string text = old.str(), opening = "correction_units[]{\n";
  const std::size_t begin = text.find(opening), end = text.rfind("};");
  if (begin == std::string::npos) throw std::runtime_error(header + " does not define correction_units");

  const Network network = train(survey.fitted);
  const auto with = [](const Network& units) {
    return [units](const TimedShape& timed, Choice choice) {
      const Example example = example_of(timed, choice);
      return example.burst * std::exp(units(example.inputs));
    };
  };
  report("Uncorrected, held out", survey.held_out, with({}));
  report("Corrected, held out", survey.held_out, with(network));
  report("Corrected, fitted", survey.fitted, with(network));

  std::ostringstream table;
  for (int unit = 0; unit < unit_count; ++unit) {
    const auto steps = [&](int i) { return std::lround(network.units[unit][i] / tg::detail::unit_step); };
    table << "    {" << Network::sign_of(unit) << ", " << steps(feature_count) << ", {";
    for (int i = 0; i < feature_count; ++i) table << steps(i) << (i + 1 < feature_count ? "," : "}},\n");
  }
  return text.substr(0, begin) + opening + table.str() + text.substr(end);
}

}  // namespace bench::correction
