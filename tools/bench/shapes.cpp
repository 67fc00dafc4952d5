// Which problems are measured.
#include <algorithm>
#include <cmath>
#include <random>
#include <regex>

#include "bench.hpp"

namespace bench {

std::vector<Shape> suite() {
  return {
      {"square", "nt", 512, 512, 512},       {"square", "nt", 1024, 1024, 1024},
      {"square", "nt", 2048, 2048, 2048},    {"square", "nt", 4096, 4096, 4096},
      {"square", "nn", 4096, 4096, 4096},    {"square", "nt", 8192, 8192, 8192},
      {"train", "nt", 8192, 6144, 4096},     {"train", "nt", 8192, 28672, 4096},
      {"train", "nt", 8192, 4096, 14336},    {"train", "nn", 8192, 14336, 4096},
      {"train", "tn", 4096, 14336, 8192},    {"train", "nt", 16384, 2304, 768},
      {"train", "nn", 16384, 768, 3072},     {"train", "tn", 768, 3072, 16384},
      {"prefill", "nt", 128, 6144, 4096},    {"prefill", "nt", 256, 4096, 14336},
      {"prefill", "nt", 384, 28672, 4096},   {"prefill", "nt", 512, 6144, 4096},
      {"prefill", "nt", 1000, 4096, 4096},   {"prefill", "nt", 1536, 7168, 2048},
      {"prefill", "nt", 2304, 4096, 4096},   {"decode", "nt", 1, 4096, 4096},
      {"decode", "nt", 8, 6144, 4096},       {"decode", "nt", 16, 28672, 4096},
      {"decode", "nt", 16, 1280, 8192},      {"decode", "nt", 32, 4096, 14336},
      {"decode", "nt", 64, 4096, 4096},      {"decode", "nt", 64, 7168, 2048},
      {"awkward", "nt", 3000, 3000, 3000},   {"awkward", "nt", 4097, 4104, 4104},
      {"awkward", "tn", 256, 256, 65536},    {"awkward", "nt", 65536, 256, 256},
      {"awkward", "nt", 8192, 8192, 128},    {"unaligned", "nt", 4096, 50257, 768},
      {"unaligned", "nn", 4096, 768, 50257}, {"unaligned", "nt", 4095, 4095, 4095},
      {"unaligned", "nt", 2048, 2048, 2050}, {"unaligned", "nn", 1001, 1003, 1005},
  };
}

std::vector<Shape> further_shapes() {
  std::vector<Shape> shapes{{"skinny", "nn", 16, 50257, 768},  {"skinny", "nn", 1, 4099, 4096},
                            {"skinny", "nn", 4, 14337, 4096},  {"skinny", "nt", 8, 8192, 4099},
                            {"skinny", "nt", 16, 28672, 4095}, {"int4", "nt", 16, 28672, 4096, Job::int4}};
  for (const auto& [group, job] : {std::pair{"gelu", Job::gelu}, {"add", Job::add}, {"swiglu", Job::swiglu}})
    shapes.insert(shapes.end(), {{group, "nt", 8192, 14336, 4096, job},
                                 {group, "nt", 512, 14336, 4096, job},
                                 {group, "nt", 16384, 3072, 768, job}});
  return shapes;
}

// Log-uniform up to 16384: M from 1, N and K from 256, and all but an M below 8 rounded to multiples of 8.
std::vector<Shape> random_shapes(std::uint64_t seed, int count) {
  std::mt19937_64 engine(seed);
  const auto draw = [&](double least) {
    const double fraction = std::ldexp(static_cast<double>(engine() >> 11), -53);
    const std::int64_t size = std::llround(least * std::pow(16384 / least, fraction));
    return size < 8 ? size : (size + 4) / 8 * 8;
  };
  std::vector<Shape> shapes;
  for (int i = 0; i < count; ++i) {
    Shape shape{"random", {"nt"[i / 2 % 2], "nt"[i % 2]}, draw(1), draw(256), draw(256)};
    // A column-major A's lines are M long, and this group is about aligned problems.
    if (shape.layout[0] == 't') shape.m = std::max<std::int64_t>(shape.m, 8);
    shapes.push_back(shape);
  }
  return shapes;
}

// The four linear layers of Llama-3-8B, at 12 values of M that are log-uniform from 65 to 3000.
std::vector<Shape> llama_shapes(std::uint64_t seed) {
  std::mt19937_64 engine(seed);
  std::vector<Shape> shapes;
  for (int i = 0; i < 12; ++i) {
    const std::int64_t m =
        std::llround(65 * std::pow(3000.0 / 65, std::ldexp(static_cast<double>(engine() >> 11), -53)));
    for (const auto& [n, k] : {std::pair{6144, 4096}, {4096, 4096}, {28672, 4096}, {4096, 14336}})
      shapes.push_back({"llama", "nt", m, n, k});
  }
  return shapes;
}

std::string name_of(const Shape& shape) {
  return tg::detail::text(shape.layout, ":", shape.m, "x", shape.n, "x", shape.k);
}

Shape parse_shape(const std::string& text) {
  static const std::regex form(R"((?:([nt][nt]):)?([1-9]\d{0,8})x([1-9]\d{0,8})x([1-9]\d{0,8}))");
  std::smatch parts;
  if (!std::regex_match(text, parts, form))
    throw std::invalid_argument("'" + text + "' is not a group or a shape such as 4096x4096x4096 or nn:8192x768x3072");
  return {"given", parts[1].matched ? parts[1].str() : "nt", std::stoll(parts[2]), std::stoll(parts[3]),
          std::stoll(parts[4])};
}

}  // namespace bench
