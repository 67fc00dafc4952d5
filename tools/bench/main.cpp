// Times tilegemm beside cuBLASLt. docs/performance.md has the method.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <filesystem>
#include <fstream>

#include "bench.hpp"

namespace bench {
namespace {

constexpr const char* usage = R"(usage: tilegemm-bench [OPTION]... [GROUP | SHAPE]...

With no group or shape, runs the whole suite.
  GROUP            square, train, prefill, decode, awkward or unaligned; or, outside the suite, skinny,
                   gelu, add, swiglu or int4
  SHAPE            MxNxK or LAYOUT:MxNxK; the layout is nt (the default), nn, tn or tt
  --random SEED    40 random shapes
  --count COUNT    of the shapes of each later --random, in place of 40
  --llama SEED     Llama-3-8B's four linear layers, at 12 random values of M from 65 to 3000
  --kernel NAME    may be repeated: plain (the default), tuned (an autotuned plan), invariant (batch-invariant),
                   constant-b, jit (compiled at run time), chunked (with flags and counters; nt only), or the
                   128x256 tile with tma or cp-async
  --rounds COUNT   of each kernel, in place of 3
  --shared-kib KIB on the portable path, use no more shared memory for a block than this
  --csv FILE       also write the table to a new file
  --host           measure the host's time for one call, not the GPU's

tools/bench/run --portable [OPTION]... times the portable path, built for this GPU and from compute_80 PTX.
)";

constexpr double sustain_milliseconds = 120;

struct Request {
  std::vector<Shape> shapes;
  std::vector<std::string> kernels;
  std::string csv;
  int rounds = 3;
  int shared_kib = 0;
  bool host = false;
};

Request parse(const std::vector<std::string>& arguments) {
  Request request;
  int random_count = 40;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const std::string& word = arguments[i];
    const auto value = [&] {
      if (++i == arguments.size() || arguments[i].empty()) throw std::invalid_argument(word + " needs a value");
      if (arguments[i].starts_with('-'))
        throw std::invalid_argument(word + " needs a value, and '" + arguments[i] + "' looks like an option");
      return arguments[i];
    };
    const auto number = [&] {
      const std::string digits = value();
      if (digits.empty() || digits.size() > 18 || digits.find_first_not_of("0123456789") != std::string::npos)
        throw std::invalid_argument(tg::detail::text(word, " needs a number, not '", digits, "'"));
      return std::stoull(digits);
    };
    if (word == "--kernel") {
      request.kernels.push_back(value());
      if (!kernels().contains(request.kernels.back()))
        throw std::invalid_argument("there is no kernel '" + request.kernels.back() + "'");
    } else if (word == "--random") {
      for (const Shape& shape : random_shapes(number(), random_count)) request.shapes.push_back(shape);
    } else if (word == "--count") {
      random_count = static_cast<int>(std::min<std::uint64_t>(number(), 100000));
      if (random_count == 0) throw std::invalid_argument("--count needs at least 1");
    } else if (word == "--llama") {
      for (const Shape& shape : llama_shapes(number())) request.shapes.push_back(shape);
    } else if (word == "--rounds") {
      request.rounds = static_cast<int>(std::min<std::uint64_t>(number(), 1000));
      if (request.rounds == 0) throw std::invalid_argument("--rounds needs at least 1");
    } else if (word == "--shared-kib") {
      request.shared_kib = static_cast<int>(std::min<std::uint64_t>(number(), 1024));
      if (request.shared_kib < 99) throw std::invalid_argument("--shared-kib needs at least 99, which every GPU has");
    } else if (word == "--csv") {
      request.csv = value();
      if (std::filesystem::exists(request.csv)) throw std::invalid_argument(request.csv + " exists already");
    } else if (word == "--host") {
      request.host = true;
    } else {
      const std::size_t before = request.shapes.size();
      for (const auto& shapes : {suite(), further_shapes()})
        for (const Shape& shape : shapes)
          if (shape.group == word) request.shapes.push_back(shape);
      if (request.shapes.size() == before) request.shapes.push_back(parse_shape(word));
    }
  }
  if (request.shapes.empty()) request.shapes = suite();
  if (request.kernels.empty()) request.kernels = {"plain"};
  for (const Shape& shape : request.shapes)
    for (const std::string& kernel : request.kernels)
      if (shape.job != Job::product && !kernels()[kernel].contains(shape.group))
        throw std::invalid_argument("the group " + shape.group + " has no kernel '" + kernel + "'");
      else if (shape.job == Job::product && !kernels()[kernel].contains(shape.layout))
        throw std::invalid_argument("the layout " + shape.layout + " has no kernel '" + kernel + "'");
  return request;
}

std::vector<Launch> cublas_candidates(const Operands& in) {
  const Job job = in.job();
  const std::int64_t elements = in.d().rows * in.d().cols;
  const DeviceMemory gate = allocate(job == Job::swiglu ? 2 * elements : 1);
  std::vector<Launch> candidates;
  for (const Product& multiply : cublas_products(in.a(0), in.b(0), in.d(), job == Job::gelu ? in.c().data : nullptr))
    candidates.emplace_back([=, &in](int copy, cudaStream_t stream) {
      void* result = const_cast<void*>(in.d().data);
      if (job != Job::swiglu)
        return multiply(in.a(copy).data, in.b(copy).data, job == Job::add ? in.c().data : nullptr, result, stream);
      multiply(in.a(copy).data, in.b(copy).data, nullptr, gate.get(), stream);
      multiply(in.a(copy).data, in.up(copy).data, nullptr, result, stream);
      pointwise_swiglu(gate.get(), result, result, elements, stream);
    });
  return candidates;
}

bool is_right(const Launch& launch, const Operands& operands) {
  operands.poison_result();
  launch(0, nullptr);
  return operands.wrong_elements() == 0;
}

// cuBLASLt's first choice, and the fastest of its others in a short trial.
std::vector<Replay> baseline_replays(const Shape& shape, const Operands& operands,
                                     const std::vector<Launch>& candidates) {
  std::vector<Replay> replays;
  double fastest = INFINITY;
  for (const Launch& candidate : candidates) {
    if (!is_right(candidate, operands)) continue;
    Replay replay(candidate, operands.copies(), shape.floor_us());
    if (replays.empty()) {
      replays.push_back(replay);
    } else if (const double time = replay.microseconds(10); time < fastest) {
      fastest = time;
      replays.erase(replays.begin() + 1, replays.end());
      replays.push_back(replay);
    }
  }
  if (replays.empty()) throw std::runtime_error("none of cuBLASLt's results is right");
  return replays;
}

// Microseconds: the baseline's, then each kernel's.
std::vector<double> measure(const Shape& shape, const Request& request, std::vector<std::string>& descriptions) {
  const Operands operands(shape);
  std::vector<Launch> ours;
  for (const std::string& name : request.kernels) {
    const Contender contender = kernels()[name][shape.job == Job::product ? shape.layout : shape.group](operands);
    ours.push_back(contender.launch);
    descriptions.push_back(contender.description);
    if (!is_right(ours.back(), operands)) throw std::runtime_error("the result of kernel '" + name + "' is wrong");
  }
  // Their memory must outlive the graphs.
  const std::vector<Launch> theirs = cublas_candidates(operands);
  if (request.host) {
    std::vector<double> times{host_microseconds(theirs[0])};
    for (const Launch& launch : ours) times.push_back(host_microseconds(launch));
    return times;
  }
  std::vector<Replay> replays = baseline_replays(shape, operands, theirs);
  const bool two_baselines = replays.size() == 2;
  for (const Launch& launch : ours) replays.emplace_back(launch, operands.copies(), shape.floor_us());
  std::vector<double> times = sustained_microseconds(replays, sustain_milliseconds, request.rounds);
  if (two_baselines) times.erase(times[0] < times[1] ? times.begin() + 1 : times.begin());
  return times;
}

void print_means(const std::map<std::string, std::vector<double>>& ratios) {
  std::printf("\n%-22s %14s %6s\n", "", "geometric mean", "worst");
  for (const auto& [name, values] : ratios) {
    double logs = 0;
    for (const double ratio : values) logs += std::log(ratio);
    std::printf("%-22s %14.3f %6.3f\n", name.c_str(), std::exp(logs / static_cast<double>(values.size())),
                *std::min_element(values.begin(), values.end()));
  }
}

void run(const Request& request) {
  cudaDeviceProp device{};
  check(cudaGetDeviceProperties(&device, 0));
  if (request.shared_kib > 0) limit_shared_memory(1024 * request.shared_kib);
  std::ofstream csv;
  if (!request.csv.empty()) {
    csv.open(request.csv);
    if (!csv) throw std::runtime_error("cannot write " + request.csv);
    csv << "group,layout,m,n,k,kernel,baseline_us,tilegemm_us,ratio,floor_us\n";
  }
  std::printf("%s\n%-9s %-9s %-21s %-10s %11s %11s %6s %8s\n", device.name, "", "group", "shape", "kernel",
              "cuBLASLt us", "tilegemm us", "ratio", "of floor");

  std::map<std::string, std::vector<double>> ratios;
  for (std::size_t index = 0; index < request.shapes.size(); ++index) {
    const Shape& shape = request.shapes[index];
    std::vector<std::string> descriptions;
    const std::vector<double> times = measure(shape, request, descriptions);
    for (std::size_t i = 0; i < request.kernels.size(); ++i) {
      const std::string& kernel = request.kernels[i];
      const double time = times[i + 1], ratio = times[0] / time;
      const std::string name = name_of(shape);
      std::printf("[%3zu/%3zu] %-9s %-21s %-10s %11.2f %11.2f %6.3f", index + 1, request.shapes.size(),
                  shape.group.c_str(), name.c_str(), kernel.c_str(), times[0], time, ratio);
      request.host ? std::printf("\n")
                   : std::printf(" %7.0f%%  %s\n", 100 * shape.floor_us() / time, descriptions[i].c_str());
      csv << shape.group << ',' << shape.layout << ',' << shape.m << ',' << shape.n << ',' << shape.k << ',' << kernel
          << ',' << times[0] << ',' << time << ',' << ratio << ',' << shape.floor_us() << std::endl;
      ratios[kernel + ", " + shape.group].push_back(ratio);
    }
    std::fflush(stdout);
  }
  print_means(ratios);
}

}  // namespace
}  // namespace bench

int main(int count, char** words) try {
  const std::vector<std::string> arguments(words + 1, words + count);
  if (std::find(arguments.begin(), arguments.end(), "--help") != arguments.end())
    return std::fputs(bench::usage, stdout) < 0;
  bench::run(bench::parse(arguments));
} catch (const std::invalid_argument& error) {
  std::fprintf(stderr, "tilegemm-bench: %s; --help explains the arguments\n", error.what());
  return 2;
} catch (const std::exception& error) {
  std::fprintf(stderr, "tilegemm-bench: %s\n", error.what());
  return 1;
}
