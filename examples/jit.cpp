// D = activation(A * B + bias), with the types and the activation chosen on the command line. Plain g++ builds it, and
// the one kernel that it needs is compiled when it runs.
//
//   jit [INPUT [OUTPUT [ACTIVATION]]]      such as: jit bf16 f32 mish
#include <chrono>
#include <map>
#include <string>

#include <tilegemm/jit.hpp>

#include "example.hpp"

namespace {

// An element type, with what the host needs to make inputs and to check results.
struct Element {
  tg::Type type;
  std::size_t bytes;
  double rounding;
  void (*store)(void* to, float value);
  float (*load)(const void* from);
};

template <class T>
Element element(double rounding) {
  return {tg::type_of<T>, sizeof(T), rounding,
          [](void* to, float value) { *static_cast<T*>(to) = tg::from_float<T>(value); },
          [](const void* from) { return tg::to_float(*static_cast<const T*>(from)); }};
}

struct Activation {
  tg::jit::Step step;
  double (*on_host)(double);
};

const tg::jit::Definition mish{"Mish", R"(
struct Mish {
  float operator()(float x) const { return x * tanhf(log1pf(expf(x))); }
};)"};

template <class Choice>
Choice pick(const std::map<std::string, Choice>& choices, const std::string& name) {
  std::string names;
  for (const auto& [known, choice] : choices) names += " " + known;
  if (!choices.contains(name)) throw std::invalid_argument("'" + name + "' is not one of" + names);
  return choices.at(name);
}

std::vector<char> random_elements(const Element& element, std::size_t count, double spread) {
  std::vector<char> bytes(count * element.bytes);
  const std::vector<float> values = random_values<float>(count, spread);
  for (std::size_t i = 0; i < count; ++i) element.store(&bytes[i * element.bytes], values[i]);
  return bytes;
}

}  // namespace

int main(int count, char** words) try {
  if (count > 4) throw std::invalid_argument("usage: jit [INPUT [OUTPUT [ACTIVATION]]]");
  const std::map<std::string, Element> elements{{"f16", element<__half>(0x1p-11)},
                                                {"bf16", element<__nv_bfloat16>(0x1p-8)},
                                                {"f32", element<float>(0)},
                                                {"e4m3", element<__nv_fp8_e4m3>(0x1p-4)}};
  const std::map<std::string, Activation> activations{
      {"none", {{}, [](double x) { return x; }}},
      {"relu", {tg::jit::relu(), [](double x) { return std::fmax(x, 0); }}},
      {"silu", {tg::jit::silu(), [](double x) { return x / (1 + std::exp(-x)); }}},
      {"mish", {tg::jit::map(mish), [](double x) { return x * std::tanh(std::log1p(std::exp(x))); }}}};
  const Element input = pick(elements, count > 1 ? words[1] : "bf16"),
                output = pick(elements, count > 2 ? words[2] : "bf16");
  const Activation activation = pick(activations, count > 3 ? words[3] : "mish");

  const std::int64_t m = emulated ? 70 : 1024, n = emulated ? 80 : 4096, k = emulated ? 128 : 4096;
  const std::vector<char> host_a = random_elements(input, m * k, 1),
                          host_b = random_elements(input, n * k, 1 / std::sqrt(k));
  const std::vector<float> host_bias = random_values<float>(n);
  const DeviceArray<char> a(host_a), b(host_b), d(m * n * output.bytes);
  const DeviceArray<float> bias(host_bias);

  const tg::jit::Call call{tg::AnyView(a.data(), input.type, tg::Order::row_major, m, k, k),
                           tg::AnyView(b.data(), input.type, tg::Order::col_major, k, n, k),
                           tg::AnyView(d.data(), output.type, tg::Order::row_major, m, n, n),
                           tg::jit::bias(bias.data()) | activation.step};
  for (const char* which : {"first", "second"}) {
    const auto start = std::chrono::steady_clock::now();
    tg::jit::gemm(call).check();
    check(cudaDeviceSynchronize());
    std::printf("The %s result took %.2f ms.\n", which,
                std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count());
  }

  const std::vector<char> result = d.to_host();
  double worst = 0;
  for (std::int64_t at = 0; at < m * n; at += emulated ? 1 : 4099) {
    double sum = host_bias[at % n];
    for (std::int64_t i = 0; i < k; ++i)
      sum += double{input.load(&host_a[(at / n * k + i) * input.bytes])} *
             input.load(&host_b[(at % n * k + i) * input.bytes]);
    const double expected = activation.on_host(sum);
    worst = worse(worst, (output.load(&result[at * output.bytes]) - expected) / (1 + std::fabs(expected)));
  }
  return report("a GEMM compiled at run time", worst, output.rounding + 2e-3);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
