// NVRTC compiles a kernel of each family, with no GPU. The binaries go to $TILEGEMM_CUBINS, for the inspector.
#include <doctest/doctest.h>

#include <tilegemm/jit.hpp>

#include "scratch_folder.hpp"

namespace {

namespace tg = tilegemm;
namespace jit = tg::jit;
using namespace tg::detail;
using tg::Type;

jit::Matrix rows(Type type = Type::bf16) {
  return tg::AnyView(static_cast<void*>(nullptr), type, tg::Order::row_major, 0, 0, 0);
}
jit::Matrix cols(Type type = Type::bf16) {
  return tg::AnyView(static_cast<void*>(nullptr), type, tg::Order::col_major, 0, 0, 0);
}

const jit::Vector floats(static_cast<float*>(nullptr));
const int* const ints = nullptr;

struct Compiling : ScratchFolder {
  jit::Settings before = jit::settings();
  std::vector<std::string> warnings;
  std::mutex mutex;

  Compiling() {
    jit::settings().cache = folder;
    jit::settings().warn = [this](const std::string& said) {
      const std::lock_guard lock(mutex);
      warnings.push_back(said);
    };
  }
  ~Compiling() { jit::settings() = before; }

  // Compiles the first kernel of the catalogue that is wanted.
  static tg::Status compile(const Binary*& binary, const jit::Call& call, int capability,
                            bool (*is_wanted)(const KernelFacts&) = nullptr) {
    const CallSource source(call, capability);
    TILEGEMM_TRY(source.fault());
    TILEGEMM_TRY(binary_for(binary, source.of_call()));
    CallManifest manifest;
    TILEGEMM_TRY(read_manifest(manifest, *binary));
    for (int index = 0; index < manifest.kernel_count; ++index)
      if (is_wanted == nullptr || is_wanted(manifest.kernels[index]))
        return binary_for(binary, source.of_route(index, manifest.kernels[index]));
    return refuse(tg::Code::unsupported, "the catalogue has no such kernel");
  }

  static tg::Status compile(const jit::Step& steps) {
    const Binary* binary = nullptr;
    return compile(binary, {rows(), cols(), rows(), steps}, 90);
  }
};

// Whether the host's twins are as large as what NVRTC has in their places.
tg::Status check_twins(const Binary& binary) {
  RouteManifest manifest;
  TILEGEMM_TRY(read_manifest(manifest, binary));
  const GemmLayout& gemm = manifest.gemm;
  const auto nothing = [](auto /*twin*/) { return tg::Status{}; };
  for (const Member& source : {gemm.a, gemm.b}) TILEGEMM_TRY(with_twin(SourceTwins{}, source, nothing));
  TILEGEMM_TRY(with_twin(TargetTwins{}, gemm.d, nothing));
  TILEGEMM_TRY(with_twin(OutputTwins{}, gemm.epilogue.outputs[0], nothing));
  return with_twin(SchedulerTwins{}, gemm.scheduler, nothing);
}

}  // namespace

TEST_CASE_FIXTURE(Compiling, "a kernel of each family compiles without a warning") {
  struct Family {
    const char* name;
    jit::Call call;
    int capability = 90;
    bool (*is_wanted)(const KernelFacts&) = nullptr;
  };
  const jit::Matrix scaled = jit::block_scaled({128, 128}, cols(Type::e4m3), rows(Type::f32));
  const jit::Matrix experts = jit::batched(jit::quantized_weights(jit::mxfp4_format(Type::bf16), ints, 0, 0), 0);
  const std::vector<Family> families{
      {"plain", {rows(), cols(), rows()}},
      {"split",
       {rows(), cols(), rows()},
       90,
       [](const KernelFacts& kernel) { return kernel.swapped && kernel.leaves_parts; }},
      {"portable", {cols(Type::f16), rows(Type::f16), cols(Type::f32), jit::bias(floats) | jit::gelu()}, 80},
      {"chunked", {jit::chunked_rows(rows(), {}), cols(), rows()}},
      {"added",
       {jit::batched(rows(), 0), cols(), jit::batched(rows(), 0),
        jit::add(jit::batched(rows(), 0)) | jit::reduce_all({"AbsMax"}, floats)}},
      {"scaled",
       {jit::masked_rows(jit::block_scaled({1, 128}, rows(Type::e4m3), cols(Type::f32)), ints, 1),
        jit::batched(jit::gated(scaled, scaled), 0), rows(), jit::swiglu()}},
      {"experts",
       {jit::group_rows(jit::indexed_rows(rows(), ints, 0), ints), experts, jit::indexed_rows(rows(), ints, 0)}},
      {"heads",
       {rows(), cols(), rows(), jit::rms_norm(128, floats, 0) | jit::rope(128, rows(Type::f32))},
       90,
       [](const KernelFacts& kernel) { return kernel.passes.after; }},
      {"floats", {rows(Type::f32), cols(Type::f32), rows(Type::f32)}, 90, [](const KernelFacts& kernel) {
         return kernel.passes.splits;
       }}};
  std::vector<const Binary*> binaries(families.size());
  std::vector<tg::Status> results(families.size());
  in_parallel(std::ssize(families), [&](std::int64_t i) {
    results[i] = compile(binaries[i], families[i].call, families[i].capability, families[i].is_wanted);
  });
  for (std::size_t i = 0; i < families.size(); ++i) {
    const std::string name = families[i].name;
    CAPTURE(name);
    REQUIRE(results[i].message() == "ok");
    CHECK(check_twins(*binaries[i]).message() == "ok");
    if (const char* cubins = std::getenv("TILEGEMM_CUBINS"))  // NOLINT(concurrency-mt-unsafe)
      CHECK((std::ofstream(std::filesystem::path(cubins) / (name + ".cubin"), std::ios::binary)
             << binaries[i]->image << std::flush)
                .good());
  }
  for (const std::string& warning : warnings) CHECK(warning == "");
}

TEST_CASE_FIXTURE(Compiling, "every other step, pair and format has a catalogue") {
  const jit::Input term = 1.0F;
  const jit::Definition sum{"Sum", "struct Sum { float operator()(float x, float y) const { return x + y; } };"};
  const jit::Definition table{"Table", R"(struct Table : tg::WeightFormat<__nv_bfloat16, 4, 64, float> {
    static __nv_bfloat162 dequantize(tg::CodePair<4> codes, float) { return codes.as_e2m1<__nv_bfloat16>(); } };)"};
  const auto weights = [](const jit::Format& format) { return jit::quantized_weights(format, ints, 0, 0); };
  const jit::Matrix fp8 = weights(jit::fp8_format(Type::bf16));
  const std::vector<jit::Call> calls{
      {jit::side_by_side(rows(), rows()), jit::stacked(cols(), cols()), rows(),
       jit::scale_rows(floats) | jit::scale_cols(floats) | jit::relu()},
      {rows(), jit::gated(fp8, fp8), rows(), jit::geglu() | jit::map(sum, {term})},
      {rows(), jit::gated(cols(), cols()), rows(), jit::geglu_tanh()},
      {rows(), jit::gated(cols(), cols()), rows(), jit::reglu()},
      {rows(), weights(jit::int8_format(Type::bf16, 64)), rows(), jit::rope_interleaved(64, rows())},
      {rows(), weights(jit::fp8_channel_format(Type::bf16)), rows(), jit::gelu_tanh()},
      {rows(), weights(table), rows()},
      {.a = rows(Type::e4m3), .b = cols(Type::e5m2), .d = rows(), .fast_accumulation = true}};
  for (const jit::Call& call : calls) {
    const Binary* binary = nullptr;
    CallManifest manifest;
    REQUIRE(binary_for(binary, CallSource(call, 90).of_call()).message() == "ok");
    read_manifest(manifest, *binary).check();
    CHECK(manifest.kernel_count > 1);
    CHECK(!manifest.kernels[0].mma.promotes);
  }
}

TEST_CASE_FIXTURE(Compiling, "the packer compiles, for a format whose size needs no GPU") {
  const jit::Format format = jit::int4_format(Type::f16, 128);
  std::size_t bytes = 0;
  REQUIRE(jit::quantized_bytes(bytes, format, 129, 64).message() == "ok");
  CHECK(bytes == tg::quantized_bytes<tg::Int4Format<__half, 128>>(129, 64));
  PackManifest manifest;
  const Binary* binary = nullptr;
  const Spelling weights = jit::quantized_weights(format, ints, 0, 0).spelling;
  REQUIRE(compile_packing(manifest, binary, weights, 90, {"pack_kernel<Parts::Format, Parts::Reader<1, GptqTensors>>"})
              .message() == "ok");
  CHECK(manifest.format.group == 128);
  CHECK(warnings.empty());
}

TEST_CASE_FIXTURE(Compiling, "an error in the user's source has its own line and column, however the file was saved") {
  for (const auto& [start, end] : {std::pair{"", "\n"}, {"\xef\xbb\xbf", "\r\n"}}) {
    const tg::Status status =
        compile(jit::map({"Broken", text(start, "struct Broken {", end,
                                         "\t  float operator()(float x) const { return y; }", end, "};")}));
    CHECK(status.code() == tg::Code::compile_error);
    CHECK(status.message().starts_with(
        "tilegemm: the call does not compile:\nBroken.cu(2:45): error: identifier \"y\" is undefined"));
  }
}

TEST_CASE_FIXTURE(Compiling, "names and numbers are never read as code") {
  for (const char* name : {"", "1st", "F{}); int x = (0", "F\"\n#error", "a::b", "$", "é"})
    CHECK(compile(jit::map({name, "struct F {};"})).message().ends_with("' is not"));
  CHECK(compile(jit::map({"F", std::string("s\0t\0", 4)})).message().ends_with("save it as UTF-8"));
  CHECK(compile(jit::map({"F", "struct F {};"}) | jit::map({"F", "struct F { };"}))
            .message()
            .ends_with("two different definitions of F"));
  CHECK(compile(jit::bias({ints, static_cast<Type>(-3)})).message() == "tilegemm: this number is not a tg::Type");
}

TEST_CASE_FIXTURE(Compiling, "a source has INFINITY, NAN and M_PI, and must define its struct") {
  CHECK(compile(jit::map({"F",
                          "struct F { float operator()(float x) const { return x > 0 ? -INFINITY : x < float(M_PI) ? "
                          "NAN : x; } };"}))
            .message() == "ok");
  for (const char* source : {"float G(float x) { return x; }", "struct Other {};"})
    CHECK(compile(jit::map({"G", source})).message() == "tilegemm: the source defines no struct named G");
  CHECK(compile(jit::reduce_rows({"tg::Max"}, floats)).message().ends_with("leave out tg::"));
}

TEST_CASE_FIXTURE(Compiling, "a kernel that ptxas serializes is reported once") {
  const jit::Step noisy =
      jit::map({"Noisy", R"(struct Noisy { float operator()(float x) const { return printf("%f", x); } };)"});
  for (int i = 0; i < 2; ++i) REQUIRE(compile(noisy).message() == "ok");
  REQUIRE(warnings.size() == 1);
  CHECK(warnings[0].find("serialized") != std::string::npos);
}

TEST_CASE_FIXTURE(Compiling, "what the toolkit lacks is named") {
  Toolkit real;
  find_toolkit(real, before.toolkit).check();
  const std::filesystem::path root = jit::settings().toolkit = folder / "toolkit";
  const auto lacks = [&](const char* what) {
    const tg::Status status = compile({});
    return status.code() == tg::Code::no_compiler && status.message().find(what) != std::string::npos;
  };
  CHECK(lacks("lacks NVRTC (libnvrtc.so."));
  std::filesystem::create_directories(root / "lib");
  std::ofstream(root / "lib" / real.nvrtc.filename()) << "no library";
  CHECK(lacks("lacks CCCL's headers"));
  std::filesystem::create_directory_symlink(real.include, root / "include");
  CHECK(lacks("cannot load NVRTC: "));
}

TEST_CASE("a key changes with the source, the headers, the target and the compiler") {
  Toolkit toolkit;
  find_toolkit(toolkit, {}).check();
  const CompileJob job{"source", {{"name", "text"}}, {}, 90};
  const std::string key = key_of(job, toolkit);
  CHECK(key == key_of(job, toolkit));
  CHECK(key != key_of({"other", job.headers, {}, 90}, toolkit));
  CHECK(key != key_of({"source", {{"name", "next"}}, {}, 90}, toolkit));
  CHECK(key != key_of({"source", job.headers, {}, 89}, toolkit));
  CHECK(key != key_of(job, {toolkit.include / "cuda.h", toolkit.include}));
}
