// Times many of the plain call's choices on random shapes, for fit.cu to fit the cost model to.
#include <algorithm>
#include <chrono>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <random>

#include "model.hpp"

namespace bench {
namespace {

constexpr const char* usage = R"(usage: tilegemm-survey burst|sustained SEED SECONDS FILE

Times the plain call's promising choices on random shapes for about this long, and writes them to a new file.
Bursts cover many choices quickly. Sustained runs cover a few, on longer problems, and show the power cap.
)";

// How the GPU is loaded.
struct Load {
  std::string name;
  std::size_t choices;                      // For each shape.
  double least_floor_us, longest_floor_us;  // Of the shapes.
};

const Load burst{"burst", 48, 0, 350}, sustained{"sustained", 7, 12, 2500};

// The benchmark's random shapes are mostly short, small and misaligned. Real ones often are not, so some are changed.
Shape draw_shape(const Load& load, std::mt19937_64& engine) {
  for (;;) {
    Shape shape = random_shapes(engine(), 4)[engine() % 4];
    if (engine() % 4 == 0) (engine() % 2 == 0 ? shape.n : shape.k) *= 3;
    if (engine() % 3 == 0 && shape.m > 64) shape.m = tg::detail::round_up(shape.m, 128);
    const int unit = engine() % 2 == 0 ? 128 : 512;
    if (engine() % 2 == 0) shape.n = tg::detail::round_up(shape.n, unit), shape.k = tg::detail::round_up(shape.k, unit);
    // TMA cannot store such a D, though it loads both operands.
    else if (shape.layout[1] == 't' && engine() % 6 == 0) shape.n += 1;
    // What is bound by memory does not reach the power cap.
    if (&load == &sustained && shape.m < 200) continue;
    if (shape.floor_us() < load.least_floor_us || shape.floor_us() > load.longest_floor_us) continue;
    if (shape.m > 64 || engine() % 2 == 0) return shape;
  }
}

// The best by the model after its estimates are blurred: some by a little, and the rest by enough to find its errors.
std::vector<std::string> sample_choices(const Shape& shape, const Gpu& gpu, std::size_t count,
                                        std::mt19937_64& engine) {
  const Call call = call_for(shape, gpu);
  std::vector<tg::detail::Trial> trials = tg::detail::shortlist(call, catalogue_for(shape), 3 * tg::detail::finalists);
  std::vector<std::string> descriptions;
  while (!trials.empty() && descriptions.size() < count) {
    std::lognormal_distribution<double> blur(0, descriptions.size() % 2 == 0 ? 0.03 : 0.1);
    std::vector<double> blurred;
    blurred.reserve(trials.size());
    for (const auto& trial : trials) blurred.push_back(trial.nanoseconds * blur(engine));
    const auto best = trials.begin() + (std::min_element(blurred.begin(), blurred.end()) - blurred.begin());
    descriptions.push_back(tg::detail::description_of(best->choice));
    trials.erase(best);
  }
  return descriptions;
}

void time_shape(const Load& load, const Shape& shape, const std::vector<std::string>& choices,
                const tg::Workspace& workspace, std::ostream& out) {
  const Operands in(shape);
  tg::Plan plan = planners()[shape.layout](in);
  const int launches = static_cast<int>(std::clamp(200 / (shape.floor_us() + 4), 3.0, 24.0));
  std::vector<Replay> replays;
  for (const std::string& choice : choices) {
    plan.pin(choice).check();
    const auto launch = [&](int copy, cudaStream_t stream) {
      plan.run(in.a(copy), in.b(copy), in.d(), {.stream = stream, .workspace = workspace}).check();
    };
    in.poison_result();
    launch(0, nullptr);
    if (in.wrong_elements() > 0) throw std::runtime_error(name_of(shape) + " is wrong with " + choice);
    // In a burst each choice takes the next copies of the operands, so that it finds L2 cold.
    const int first = static_cast<int>(replays.size()) * launches;
    if (&load == &sustained) replays.emplace_back(launch, in.copies(), shape.floor_us());
    else replays.emplace_back([&](int i, cudaStream_t stream) { launch((first + i) % in.copies(), stream); }, launches);
  }
  const std::vector<double> times =
      &load == &sustained ? sustained_microseconds(replays, 50, 2) : burst_microseconds(replays, 3);
  for (std::size_t i = 0; i < choices.size(); ++i)
    out << shape.layout << ';' << shape.m << ';' << shape.n << ';' << shape.k << ';' << choices[i] << ';'
        << std::lround(1e3 * times[i]) << ';' << load.name << '\n';
  out.flush();
}

void survey(const Load& load, std::uint64_t seed, std::chrono::seconds duration, const std::string& file) {
  if (std::filesystem::exists(file)) throw std::invalid_argument(file + " exists already");
  Gpu gpu;
  const tg::detail::Residency* residency = nullptr;
  tg::detail::current_device(gpu.device).check();
  if (tg::current_path() != tg::Path::hopper) throw std::runtime_error("the survey needs a Hopper GPU and sm_90a code");
  tg::detail::residency_of(residency, tg::Path::hopper, gpu.device).check();
  gpu.residency = *residency;

  std::ofstream out(file);
  gpu.for_each_number([&](auto number) { out << number << ' '; });
  out << '\n' << timings_header << '\n';
  constexpr std::size_t workspace_bytes = 64 << 20;
  const DeviceMemory workspace = allocate(workspace_bytes);
  std::mt19937_64 engine(seed);
  for (const auto end = std::chrono::steady_clock::now() + duration; out && std::chrono::steady_clock::now() < end;) {
    const Shape shape = draw_shape(load, engine);
    time_shape(load, shape, sample_choices(shape, gpu, load.choices, engine), {workspace.get(), workspace_bytes}, out);
  }
  if (!out) throw std::runtime_error("cannot write " + file);
}

}  // namespace
}  // namespace bench

int main(int count, char** words) try {
  const std::vector<std::string> arguments(words + 1, words + count);
  const auto is_number = [](const std::string& word) {
    return !word.empty() && word.size() < 10 && word.find_first_not_of("0123456789") == std::string::npos;
  };
  if (arguments.size() != 4 || (arguments[0] != bench::burst.name && arguments[0] != bench::sustained.name) ||
      !is_number(arguments[1]) || !is_number(arguments[2])) {
    std::cerr << bench::usage;
    return 2;
  }
  bench::survey(arguments[0] == bench::burst.name ? bench::burst : bench::sustained, std::stoull(arguments[1]),
                std::chrono::seconds(std::stoi(arguments[2])), arguments[3]);
} catch (const std::exception& error) {
  std::cerr << "tilegemm-survey: " << error.what() << '\n';
  return 1;
}
