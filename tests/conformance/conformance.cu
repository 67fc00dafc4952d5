// Runs each instruction that the emulator has on fixed inputs, and digests the bits that come out.
// Hardware and emulator must both give digests.txt. `conformance FILE` compares; with no argument it prints them.
// A portable build runs the probes of its own path against the same record.
//
// --dump=DIRECTORY also writes the raw results of each probe that differs from FILE, or of all if there is no FILE. To
// find a mismatch, dump it on the GPU, dump everything in the emulator, and diff the two.
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <random>
#include <set>
#include <vector>

#include <tilegemm/gemm.hpp>

#include "intrinsics.hpp"

namespace {

namespace tg = tilegemm;
namespace arch = tg::detail::arch;
using bf16 = __nv_bfloat16;
using Word = std::uint32_t;

constexpr int tile_bytes = 32768, words = 32768;

struct Storage {
  std::uint64_t barrier;
  alignas(1024) Word tile[tile_bytes / 4];
};

// Two blocks of three warpgroups. The first warpgroup of each does the work.
struct Shape : tg::Block<384, sizeof(Storage)> {
  static constexpr dim3 cluster = dim3(2);
  static constexpr bool waits_for_previous_grid = true;
};

struct Input {
  tg::detail::TensorMap map;
  const Word* in;
  Word* out;
  int numbers[4];
  int matrix;
};

struct Context {
  const Input& input;
  std::uint32_t barrier, tile;
  int thread;
  Word* out;

  __device__ void sync() const { arch::barrier_sync(1, 128); }
  __device__ void dump() const {
    for (int i = thread; i < tile_bytes / 4; i += 128) out[i] = arch::load_shared<Word>(tile + 4 * i);
  }
};

template <class Probe>
__global__ void __launch_bounds__(Shape::threads, 1) probe(const __grid_constant__ Input input) {
  const std::uint32_t base = arch::shared_address(&tg::dynamic_shared<Storage>());
  tg::wait_for_previous_grid();
  if (threadIdx.x == 0) arch::mbarrier_init(base, Probe::arrivals());
  for (unsigned i = threadIdx.x; i < tile_bytes / 4; i += Shape::threads)
    arch::store_shared(base + 1024 + 4 * i, input.in[i]);
  arch::fence_proxy_async();
  __syncthreads();
  arch::fence_mbarrier_init();
  arch::barrier_cluster_arrive(false);
  arch::barrier_cluster_wait();
  if (threadIdx.x >= 128) return arch::setmaxnreg_dec<152>();
  arch::setmaxnreg_inc<200>();
  Probe::run(
      {input, base, base + 1024, static_cast<int>(threadIdx.x), input.out + static_cast<int>(blockIdx.x) * words / 2});
}

struct Probe {
  static __device__ int arrivals() { return 1; }
};

template <class T, bool TransposeA, bool TransposeB, bool RegisterA, int Width, class U = T>
struct Wgmma : Probe {
  static __device__ void run(Context c) {
    const auto [mode, leading, stride, start] = c.input.numbers;
    const std::uint64_t layout =
        std::uint64_t(mode) << 62 | std::uint64_t(stride >> 4) << 32 | std::uint64_t(leading >> 4) << 16;
    const std::uint64_t a = layout | ((c.tile + start) >> 4 & 0x3fff), b = a + 8192 / 16;
    using Sum = tg::detail::SumOf<T>;
    Sum d[Width / 2]{};
    Word registers[4];
    for (int i = 0; i < 4; ++i) registers[i] = c.input.in[4 * c.thread + i];
    for (int i = 0; i < Width / 2; ++i) d[i] = static_cast<Sum>(c.thread + i);
    const auto multiply = [&]<class Form>(Form) {
      if constexpr (RegisterA) arch::wgmma<Form>(d, registers, b);
      else arch::wgmma<Form>(d, a, b);
    };
    arch::pin(d);
    arch::pin(registers);
    arch::wgmma_fence();
    multiply(arch::WgmmaForm<T, U, TransposeA, TransposeB, (TransposeA == TransposeB)>{});
    multiply(arch::WgmmaForm<T, U, TransposeA, TransposeB, true>{});
    arch::wgmma_commit_group();
    arch::wgmma_wait_group<0>();
    arch::wgmma_reclaim(d);
    for (int i = 0; i < Width / 2; ++i) c.out[i * 128 + c.thread] = tg::detail::reinterpret_bits<Word>(d[i] + Sum{});
  }
};

template <class T, class U = T>
struct Mma : Probe {
  static __device__ void run(Context c) {
    const Word* in = c.input.in + 6 * c.thread;
    using Sum = tg::detail::SumOf<T>;
    Sum d[]{1, 2, 3, static_cast<Sum>(c.thread)};
    TILEGEMM_IF (!tg::detail::Float8<T> || arch::has_fp8_mma())
      arch::mma<T, U>(d, {in[0], in[1], in[2], in[3]}, {in[4], in[5]});
    for (int i = 0; i < 4; ++i) c.out[4 * c.thread + i] = tg::detail::reinterpret_bits<Word>(d[i] + Sum{});
  }
};

template <bool Transpose>
struct LoadMatrices : Probe {
  static __device__ void run(Context c) {
    reinterpret_cast<uint4*>(c.out)[c.thread] = arch::ldmatrix<Transpose>(c.tile + c.thread * 37 % 128 * 48);
  }
};

template <bool Transpose>
struct StoreMatrices : Probe {
  static __device__ void run(Context c) {
    arch::stmatrix<Transpose>(c.tile + c.thread * 37 % 128 * 48,
                              reinterpret_cast<const uint4*>(c.input.in)[c.thread + 999]);
    c.sync();
    c.dump();
  }
};

struct CpAsync {
  static __device__ int arrivals() { return arch::cp_async_arrive_is_counted() ? 2 * 128 : 128; }
  static __device__ void run(Context c) {
    arch::prefetch_global(c.input.in + 4 * (c.thread + 3000) + 1);
    arch::cp_async_16(c.tile + 32 * c.thread, c.input.in + 4 * (c.thread + 3000), c.thread % 17);
    arch::cp_async_4(c.tile + 32 * c.thread + 20, c.input.in + c.thread + 5000);
    arch::cp_async_mbarrier_arrive(c.barrier);
    arch::mbarrier_arrive_if(true, c.barrier);
    arch::mbarrier_wait(c.barrier, 0, "the copies");
    c.dump();
  }
};

// The first group is read while the second may still be in flight.
struct CommitGroups : Probe {
  static __device__ void run(Context c) {
    for (int group = 0; group < 2; ++group) {
      arch::cp_async_16(c.tile + 2048 * group + 16 * c.thread, c.input.in + 4 * (c.thread + 3000 + 128 * group), 16);
      arch::cp_async_commit_group();
    }
    arch::cp_async_wait_group<1>();
    arch::store_shared(c.tile + 4096 + 16 * c.thread, arch::load_shared<uint4>(c.tile + 16 * c.thread));
    arch::cp_async_wait_group<0>();
    c.sync();
    c.dump();
  }
};

// Each block also arrives on its peer's barrier, so that neither exits early.
template <bool Multicast>
struct TmaLoad {
  static __device__ int arrivals() { return 2; }
  static __device__ void run(Context c) {
    const auto [inner, outer, bytes, offset] = c.input.numbers;
    const arch::BoxCoord at{inner, outer, c.input.matrix};
    if (c.thread < 32 && arch::elect_sync()) {
      const int rank = static_cast<int>(arch::cluster_place().rank);
      arch::prefetch_tensormap(c.input.map.encoded);
      arch::cp_async_bulk_prefetch_tensor(c.input.map.encoded, at);
      if constexpr (Multicast)
        arch::cp_async_bulk_tensor_multicast(c.tile + 4096 * rank, c.input.map.encoded,
                                             {inner, outer + rank, at.matrix}, c.barrier, 3,
                                             arch::createpolicy(rank == 0));
      else
        arch::cp_async_bulk_tensor_load(c.tile + offset, c.input.map.encoded, at, c.barrier,
                                        arch::createpolicy(offset != 0));
      arch::mbarrier_arrive_expect_tx_if(true, c.barrier, Multicast ? 2 * bytes : bytes);
      arch::mbarrier_arrive_cluster_if(true, c.barrier, 1 - rank);
    }
    arch::mbarrier_wait(c.barrier, 0, "the box");
    c.dump();
  }
};

struct BulkLoad : Probe {
  static __device__ void run(Context c) {
    if (c.thread == 0) {
      arch::cp_async_bulk(c.tile + 48, c.input.in + 9004, 4368, c.barrier, arch::createpolicy(true));
      arch::mbarrier_arrive_expect_tx_if(true, c.barrier, 4368);
    }
    arch::mbarrier_wait(c.barrier, 0, "the bytes");
    c.dump();
  }
};

struct SendToRank : Probe {
  static __device__ void run(Context c) {
    const arch::ClusterPlace place = arch::cluster_place();
    const auto where =
        static_cast<float>(place.shape.x + 10 * place.shape.z + 100 * place.block.x + 1000 * place.cluster.x);
    arch::mbarrier_arrive_expect_tx_if(c.thread == 0, c.barrier, 128 * 16);
    arch::st_async(c.tile + 48 * c.thread, {where, static_cast<float>(c.thread), 2, 3}, c.barrier,
                   1 - static_cast<int>(place.rank));
    arch::mbarrier_wait(c.barrier, 0, "the peer's values");
    c.dump();
  }
};

struct TmaStore : Probe {
  static __device__ void run(Context c) {
    if (c.thread != 0 || static_cast<int>(arch::cluster_place().rank) != 0) return;
    arch::cp_async_bulk_tensor_store(c.input.map.encoded, {c.input.numbers[0], c.input.numbers[1], c.input.matrix},
                                     c.tile, arch::createpolicy(c.input.numbers[0] == 8));
    arch::cp_async_bulk_commit_group();
    arch::cp_async_bulk_wait_group_read<0>();
  }
};

// Records which parities count as over after each of seven arrivals, and again after a new start.
struct Phases {
  static __device__ int arrivals() { return 3; }
  static __device__ void run(Context c) {
    if (c.thread != 0) return;
    for (int i = 0; i < 14; ++i) {
      if (i == 7) arch::mbarrier_inval(c.barrier), arch::mbarrier_init(c.barrier, 2);
      c.out[i] = arch::mbarrier_try_wait_parity(c.barrier, 0) + 2 * arch::mbarrier_try_wait_parity(c.barrier, 1);
      arch::mbarrier_arrive_if(true, c.barrier);
    }
  }
};

struct WarpOperations : Probe {
  static __device__ void run(Context c) {
    const Word mine = c.input.in[c.thread];
    const Word results[]{__shfl_sync(~0U, mine, c.thread * 5, 8),
                         __shfl_up_sync(~0U, mine, 3, 16),
                         __shfl_down_sync(~0U, mine, 5),
                         __shfl_xor_sync(~0U, mine, 6),
                         __ballot_sync(~0U, mine >> 31),
                         Word(__any_sync(~0U, c.thread == 40)),
                         Word(__all_sync(~0U, c.thread < 70)),
                         Word(arch::unhoisted(arch::warp_uniform(c.thread / 32))),
                         Word(arch::elect_sync()),
                         __funnelshift_r(mine, ~mine, c.thread),
                         arch::lop3_and_or(mine, 0x0ff0f00f, c.thread)};
    for (int i = 0; i < 11; ++i) c.out[i * 128 + c.thread] = results[i];
    arch::sync_warp();
    Word* cells = c.out + 2000;
    atomicAdd(cells, mine), atomicSub(cells + 1, mine), atomicMin(cells + 2, mine), atomicXor(cells + 3, mine);
    atomicAnd(cells + 4, mine | 0x0f0f0f0f);
    if (c.thread == 0)
      atomicExch(cells + 5, 0), atomicOr(cells + 5, mine), atomicMax(cells + 5, 9), atomicCAS(cells + 6, ~0U, 7);
  }
};

// The emulator's bits are better than the hardware's, so this records exact cases, and whether the rest keep their
// bounds.
struct Approximations : Probe {
  static __device__ void run(Context c) {
    int astray = 0;
    for (int i = 0; i < 256; ++i) {
      const float x = static_cast<float>(c.thread * 256 + i - 16384) / 131, y = x / 12;
      astray += fabs(tg::fast_exp2(x) / exp2(double{x}) - 1) > 0x1p-22;
      astray += fabs(tg::fast_tanh(y) - tanh(double{y})) > 0x1p-11 * fabs(tanh(double{y}));
    }
    const float limit = c.thread % 2 == 0 ? INFINITY : -INFINITY, zero = 1 / limit;
    const float results[]{
        static_cast<float>(astray),
        tg::fast_exp2(static_cast<float>(3 * c.thread - 190)),
        tg::fast_exp2(limit),
        tg::fast_tanh(limit),
        tg::fast_tanh(zero),
        static_cast<float>(std::isnan(tg::fast_exp2(zero * limit)) + std::isnan(tg::fast_tanh(zero * limit)))};
    for (int i = 0; i < 6; ++i) c.out[i * 128 + c.thread] = __float_as_uint(results[i]);
  }
};

void must(cudaError_t error) {
  if (error != cudaSuccess) throw std::runtime_error(cudaGetErrorString(error));
}

// What one probe gave.
struct Outcome {
  std::string name;
  std::vector<Word> results;
  std::vector<int> source_lines;  // For a probe of intrinsics, that of each row.

  std::string line() const {
    std::uint64_t digest = 0;
    for (const Word word : results) digest = (digest ^ digest >> 29 ^ word) * 0x9e3779b97f4a7c15 + 1;
    return name + ": " + std::to_string(digest);
  }

  void dump(const std::filesystem::path& directory) const {
    std::filesystem::create_directories(directory);
    std::ofstream file(directory / (name + ".txt"));
    for (std::size_t first = 0; first < results.size(); first += 16) {
      const std::size_t row = first / 2 / intrinsics::samples, sample = first / 2 % intrinsics::samples;
      if (source_lines.empty()) file << "word " << first << ":" << std::hex;
      else file << "line " << source_lines[row] << ", row " << row << ", sample " << sample << ":" << std::hex;
      for (std::size_t i = first; i < first + 16; i += 2)
        if (source_lines.empty()) file << " " << results[i] << " " << results[i + 1];
        else file << " " << (std::uint64_t{results[i + 1]} << 32 | results[i]);
      file << std::dec << "\n";
    }
    if (!file.flush()) throw std::runtime_error("cannot write to " + directory.string());
  }
};

class Bench {
 public:
  Bench() {
    must(cudaMalloc(&in_, words * sizeof(Word)));
    must(cudaMalloc(&out_, words * sizeof(Word)));
    must(cudaMalloc(&rows_, sizeof *rows_));
  }
  Bench(const Bench&) = delete;
  Bench& operator=(const Bench&) = delete;
  ~Bench() { cudaFree(in_), cudaFree(out_), cudaFree(rows_); }

  // Integers from -4 to 4, on which sums are exact whatever their order.
  template <class T>
  void fill() {
    fill_with<T>([](Word bits) { return tg::from_float<T>(static_cast<float>(bits % 9) - 4); });
  }

  template <class T, class Make>
  void fill_with(const Make& make) {
    std::mt19937 engine(1);
    std::vector<T> values(words * sizeof(Word) / sizeof(T));
    for (T& value : values) value = make(static_cast<Word>(engine()));
    must(cudaMemcpy(in_, values.data(), words * sizeof(Word), cudaMemcpyHostToDevice));
  }

  // Two matrices of 20 lines of 100 elements, 128 apart, in the input or the output.
  void map(bool output, int box_bytes, tg::Type type = tg::Type::bf16) {
    const tg::detail::Buffer matrices(tg::AnyView(output ? out_ : in_, type, tg::Order::row_major, 20, 100, 128), 2,
                                      4096);
    tg::detail::encode_tensor_map(input_.map.encoded, matrices, 100, 16, box_bytes).check();
  }

  template <class P>
  void run(const std::string& name, int first = 0, int second = 0, int third = 0, int fourth = 0) {
    input_ = {input_.map, in_, out_, {first, second, third, fourth}, matrix};
    must(cudaMemset(out_, 0xff, words * sizeof(Word)));
    tg::launch<Shape>(probe<P>, 2, {.on_portable = tg::OnPortable::allow}, input_).check();
    std::vector<Word> result(words);
    must(cudaMemcpy(result.data(), out_, words * sizeof(Word), cudaMemcpyDeviceToHost));
    outcomes.push_back({tg::detail::text(name, " ", first, " ", second, " ", third, " ", fourth), result, {}});
  }

  template <class P>
  void run_intrinsics(const std::string& name) {
    using intrinsics::Results;
    must(cudaMemset(rows_, 0, sizeof(Results)));
    tg::launch<tg::Block<intrinsics::threads>>(intrinsics::kernel<P>, intrinsics::blocks,
                                               {.on_portable = tg::OnPortable::allow}, rows_)
        .check();
    std::vector<Results> copy(1);
    must(cudaMemcpy(copy.data(), rows_, sizeof(Results), cudaMemcpyDeviceToHost));
    const auto& [rows, lines, count, astray, scratch] = copy[0];
    if (count > intrinsics::most_rows) throw std::runtime_error(name + " has too many rows");
    std::vector<Word> result(count * sizeof rows[0] / sizeof(Word));
    std::memcpy(result.data(), rows, count * sizeof rows[0]);
    const std::string remark = astray == 0 ? "" : " with " + std::to_string(astray) + " results out of bounds";
    outcomes.push_back({name + remark, result, {lines, lines + count}});
  }

  std::vector<Outcome> outcomes;
  int matrix = 0;

 private:
  Word *in_ = nullptr, *out_ = nullptr;
  intrinsics::Results* rows_ = nullptr;
  Input input_{};
};

// Small integers, with bits below tf32's that the tensor core must ignore.
Word with_low_bits(Word bits) {
  return tg::detail::reinterpret_bits<Word>(static_cast<float>(bits % 4 + 1)) | bits >> 19;
}
Word any_bits(Word bits) { return bits; }

void run_portable_probes(Bench& bench) {
  bench.fill_with<Word>(with_low_bits);
  bench.run<Mma<tg::Tf32>>("mma tf32");
  bench.fill_with<Word>(any_bits);
  bench.run<Mma<std::uint8_t, std::int8_t>>("mma u8 s8");
  bench.fill<__half>();
  bench.run<Mma<__half>>("mma f16");
  bench.fill<bf16>();
  bench.run<Mma<bf16>>("mma bf16");
  bench.run<LoadMatrices<false>>("ldmatrix");
  bench.run<LoadMatrices<true>>("ldmatrix transposed");
  bench.run<CpAsync>("cp.async");
  bench.run<CommitGroups>("cp.async groups");
  bench.run<Phases>("mbarrier phases");
  bench.run<WarpOperations>("shuffles, votes and atomics");
  bench.run<Approximations>("exp2 and tanh");
}

void run_intrinsic_probes(Bench& bench) {
  using namespace intrinsics;
  bench.run_intrinsics<Math>("math");
  bench.run_intrinsics<FastMath>("fast math");
  bench.run_intrinsics<MinMaxAbs>("min, max and abs");
  bench.run_intrinsics<RoundedArithmetic>("arithmetic with rounding modes");
  bench.run_intrinsics<Conversions>("conversions");
  bench.run_intrinsics<Integers>("integers and bits");
  bench.run_intrinsics<HalfArithmetic<__half, __half2>>("f16 arithmetic");
  bench.run_intrinsics<HalfArithmetic<bf16, __nv_bfloat162>>("bf16 arithmetic");
  bench.run_intrinsics<HalfConversions>("16-bit conversions");
#if CUDART_VERSION >= 12080
  bench.run_intrinsics<NewerTanh>("tanh of CUDA 12.8");
#endif
  bench.run_intrinsics<Collectives>("matches, reductions and block votes");
  bench.run_intrinsics<Atomics>("atomics of every scope and type");
  bench.run_intrinsics<CacheHints>("loads and stores with cache hints");
}

void run_typed_probes(Bench& bench) {
  bench.fill<__nv_fp8_e4m3>();
  bench.run<Mma<__nv_fp8_e4m3>>("mma e4m3");
  bench.run<Wgmma<__nv_fp8_e4m3, false, false, false, 72>>("wgmma e4m3", 1, 16, 1024, 32);
  // Bytes that are 0, 2 or -2 in both formats.
  bench.fill_with<Word>([](Word bits) { return bits & 0xc0c0c0c0; });
  bench.run<Wgmma<__nv_fp8_e5m2, false, false, false, 16, __nv_fp8_e4m3>>("wgmma e5m2 e4m3", 2, 16, 512);
  bench.fill_with<Word>(with_low_bits);
  bench.run<Wgmma<tg::Tf32, false, false, false, 40>>("wgmma tf32", 1, 16, 1024, 64);
  bench.fill_with<Word>(any_bits);
  bench.run<Wgmma<std::int8_t, false, false, false, 48, std::uint8_t>>("wgmma s8 u8", 1, 16, 1024, 96);
  bench.run<BulkLoad>("bulk load");

  bench.map(false, 64, tg::Type::u8);
  for (const int matrix : {1, 2}) {
    bench.matrix = matrix;
    bench.run<TmaLoad<false>>(tg::detail::text("TMA load of bytes from matrix ", matrix), 48, 10, 1024);
  }
  bench.matrix = 1;
  bench.map(true, 128, tg::Type::u8);
  bench.run<TmaStore>("TMA store of bytes to matrix 1", 0, 10);
  bench.matrix = 0;

  // A quarter of these are ties. The second lot are subnormal, or infinite, or NaN.
  bench.map(false, 128, tg::Type::tf32);
  bench.fill_with<Word>([](Word bits) { return (bits & 0xbffff800) | 0x01000000; });
  bench.run<TmaLoad<false>>("TMA rounding to tf32", 0, 0, 2048);
  bench.fill_with<Word>([](Word bits) { return (bits & 0x80007801) | (bits % 3 == 0 ? 0x7f800000 : 0); });
  bench.run<TmaLoad<false>>("TMA rounding odd values to tf32", 0, 0, 2048);
}

void run_hopper_probes(Bench& bench) {
  run_typed_probes(bench);
  bench.fill<__half>();
  bench.run<Wgmma<__half, false, false, false, 8>>("wgmma f16", 1, 16, 1024, 32);
  bench.fill<bf16>();
  for (int mode = 0; mode < 4; ++mode) {
    const int width = mode == 0 ? 16 : 256 >> mode;
    bench.run<Wgmma<bf16, false, false, false, 72>>("wgmma", mode, mode == 0 ? 1280 : 16, 8 * width,
                                                    width > 32 ? 32 : 0);
    bench.run<Wgmma<bf16, true, true, false, 128>>("wgmma transposed", mode, mode == 0 ? 128 : 16 * width,
                                                   mode == 0 ? 256 : 8 * width);
    bench.run<Wgmma<bf16, false, true, true, 64>>("wgmma from registers", mode, 2048, 1024);

    bench.map(false, width);
    bench.run<TmaLoad<false>>("TMA load", 8, 1, 16 * width);
    bench.run<TmaLoad<false>>("TMA load over the far edges", 96, 10, 16 * width, 1024);
    bench.run<TmaLoad<false>>("TMA load over the near edges", -8, -3, 16 * width);
    bench.run<TmaLoad<false>>("TMA load off the swizzle's start", 0, 0, 16 * width, 384);
    bench.run<TmaLoad<true>>("TMA multicast", 16, 2, 16 * width);
    bench.map(true, width);
    bench.run<TmaStore>("TMA store", 8, 1);
    bench.run<TmaStore>("TMA store over the far edges", 96, 10);
  }
  bench.run<StoreMatrices<false>>("stmatrix");
  bench.run<StoreMatrices<true>>("stmatrix transposed");
  bench.run<SendToRank>("st.async");
}

}  // namespace

int main(int count, char** arguments) try {
  std::string record, dump;
  for (const std::string& argument : std::vector<std::string>(arguments + 1, arguments + count)) {
    if (argument.starts_with("--dump=")) dump = argument.substr(7);
#ifdef TILEGEMM_EMULATE
    else if (argument == "--portable") tg::emulator::settings() = {.path = tg::Path::portable, .capability = 80};
#endif
    else if (argument.starts_with("--")) throw std::runtime_error("there is no option " + argument);
    else record = argument;
  }
  if (tg::current_path() == tg::Path::none) {
    std::puts("There is no GPU, so the hardware's side of the conformance test was SKIPPED.");
    return 77;
  }
  Bench bench;
  run_portable_probes(bench);
  if (tg::current_path() == tg::Path::hopper) run_hopper_probes(bench);
  run_intrinsic_probes(bench);

  std::set<std::string> recorded;
  std::ifstream file(record);
  for (std::string line; std::getline(file, line);) recorded.insert(line);
  int different = 0, total = 0;
  for (const Outcome& outcome : bench.outcomes) {
    const std::string line = outcome.line();
    const bool same = recorded.contains(line);
    if (record.empty()) std::puts(line.c_str());
    else if (!same) std::printf("not in the record: %s\n", line.c_str());
    if (!same && !dump.empty()) outcome.dump(dump);
    different += !record.empty() && !same;
    ++total;
  }
  if (!record.empty()) std::printf("%d of %d probes agree with the record\n", total - different, total);
  return different != 0;
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
