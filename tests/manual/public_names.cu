// A program that uses all of docs/reference.md, and only has to compile. Add to it, but change nothing: whatever breaks
// a line here breaks somebody's program.
#include <concepts>
#include <span>

#include <tilegemm/gemm.hpp>

namespace tg = tilegemm;

// Most parameters are only asked for their types.
#pragma GCC diagnostic ignored "-Wunused-parameter"

static_assert(TILEGEMM_VERSION >= 10000);

#define RETURNS(expression, ...) static_assert(std::is_same_v<decltype(expression), __VA_ARGS__>)

using A = tg::RowMajor<const __half>;
using B = tg::ColMajor<const __half>;
using D = tg::View<float, tg::Order::row_major>;
using Fp8 = tg::RowMajor<const __nv_fp8_e4m3>;
using Small = tg::Config<tg::Tile<64, 16, 32>, tg::Stages<2>>;

template <class Enum, Enum... Listed>
constexpr bool count_from_zero() {
  int next = 0;
  return ((static_cast<int>(Listed) == next++) && ...);
}

void matrices(__half* data, D d) {
  constexpr A a{.data = nullptr, .rows = 2, .cols = 3, .ld = 4};
  static_assert(a.lines() == 2 && a.line_length() == 3 && a.contains({1, 2}) && a.transposed().rows == 3);
  static_assert(A::order == tg::Order::row_major && B::order == tg::Order::col_major &&
                std::is_same_v<A::Element, __half>);
  static_assert(std::is_convertible_v<decltype(tg::row_major(data, 1, 1)), A>);
  RETURNS(tg::row_major(data, 1, 1, 1), tg::RowMajor<__half>);
  RETURNS(tg::col_major(data, 1, 1), decltype(tg::col_major(data, 1, 1, 1)));
  d(0, 0) = d.slice(0, 0, 1, 1)[tg::Coord{.row = 0, .col = 0}];
  static_assert(tg::Coord{1, 2} + tg::Coord{3, 4} == tg::Coord{4, 6} && tg::Position{1, 2, 3}.matrix == 3);
  static_assert(tg::max_extent >= (1LL << 31) - 4096 && tg::ceil_div(5, 2) == 3);
}

void element_types(Fp8& values, D& d, std::span<std::byte> packed, tg::RowMajor<std::uint8_t>& nibbles, A& scales) {
  static_assert(tg::InputElement<tg::Tf32> && tg::OutputElement<int> && tg::int4_format == 1);
  RETURNS(tg::to_float(tg::from_float<__nv_fp8_e5m2>(1)), float);
  RETURNS(tg::tf32(d), tg::RowMajor<const tg::Tf32>);
  RETURNS((tg::block_scaled<1, 128>(values, d)), tg::BlockScaled<Fp8, 1, 128>);
  static_assert(tg::int4_bytes<128>(128, 64) == 4352);
  RETURNS(tg::pack_int4<32>(packed, nibbles, scales), decltype(tg::pack_int4<32>(packed, nibbles, scales, nibbles)));
  RETURNS((tg::int4_weights<__half, 64>(packed.data(), 128, 64).transposed().transposed()), tg::Int4<__half, 64>);
}

void quantized_weights(void* packed, const tg::CheckpointTensor& tensor) {
  using Format = tg::Int8Format<__half, 32>;
  static_assert(std::is_base_of_v<tg::WeightFormat<__half, 8, 32, tg::ScaleAndZero<__half>>, Format>);
  static_assert(tg::quantized_bytes<Format>(128, 64) == 9216 && tg::CodePair<4>{.word = 1}.word == 1);
  RETURNS(tg::from_floats<__half>(1, 2), __half2);
  const tg::Quantized<Format> weights = tg::quantized_weights<Format>(packed, 1, 1);
  const auto pack = [&]<class Each>(Each, const auto& tensors) {
    tg::pack_weights(tg::quantized_weights<Each>(packed, 1, 1), tensors).check();
  };
  pack(tg::Int4Format<__half, 32>{}, tg::AwqTensors{.qweight = tensor, .qzeros = {}, .scales = {}, .group_size = 32});
  pack(Format{},
       tg::GptqTensors{.qweight = {}, .qzeros = {}, .scales = {}, .g_idx = {}, .group_size = 32, .version = 1});
  pack(Format{}, tg::IntTensors{.weight = {},
                                .weight_scale = {},
                                .weight_zero_point = {},
                                .weight_g_idx = {},
                                .group_size = 32,
                                .num_bits = 8});
  pack(tg::Fp8Format<__half>{}, tg::Fp8Tensors{.weight = {}, .weight_scale = {}});
  static_assert(tg::Fp8ChannelFormat<__half>::number == 6);
  pack(tg::Mxfp4Format<__half>{}, tg::Mxfp4Tensors{.blocks = {}, .scales = {}});
  pack(tg::Nvfp4Format<__half>{},
       tg::Nvfp4Tensors{.weight = {}, .weight_scale = {}, .weight_scale_2 = {}, .weight_global_scale = {}});
  const tg::PackedIntTensors both{
      .weight_packed = {}, .weight_scale = {}, .weight_zero_point = {}, .weight_g_idx = {}, .group_size = 32};
  tg::pack_weights(tg::gated(weights, weights), both, tg::GateUp::interleaved, {}).check();
}

void wrappers(A a, B& b, D& d, const int* list) {
  const tg::Batch<A> batch{.first = a, .count = 2, .stride = 0};
  RETURNS(batch.transposed()[0], B);
  RETURNS(tg::batched(a, 2, 0), tg::Batch<A>);
  RETURNS(tg::gemm(tg::group_rows(a, list), tg::batched(b, 2), d), tg::Status);
  RETURNS(tg::gemm(tg::group_cols(a, list), b, tg::batched(d, 2)), tg::Status);
  RETURNS(tg::indexed_rows(a, list, 2), tg::IndexedRows<A>);
  RETURNS(tg::group_rows(a, list), tg::GroupedRows<A>);
  RETURNS(tg::masked_rows(a, list, 1), tg::MaskedRows<A>);
  const tg::Chunks chunks{.rows = 128, .first = 0, .ready = nullptr, .completed = nullptr, .tile_counts = nullptr};
  RETURNS(tg::chunked_rows(a, chunks), tg::ChunkedRows<A>);
  RETURNS(tg::group_cols(a, list), tg::GroupedCols<A>);
  RETURNS(tg::gated(b, b), tg::Gated<B>);
  RETURNS(tg::side_by_side(a, a), tg::SideBySide<A>);
  RETURNS(tg::stacked(b, b), tg::Stacked<B>);
}

tg::Status calls(A a, B b, D d, tg::Plan& plan) try {
  const tg::Options options{.stream = nullptr,
                            .workspace = tg::Workspace{.data = nullptr, .bytes = 0},
                            .on_portable = tg::OnPortable::warn_once,
                            .dependent_launch = true,
                            .max_sms = 0,
                            .batch_invariant = false,
                            .constant_a = false,
                            .constant_b = false,
                            .allocator = tg::Allocator{.allocate = nullptr, .context = nullptr}};
  static_assert(tg::OnPortable::allow != tg::OnPortable::refuse && tg::Path::hopper != tg::Path::portable);
  RETURNS(tg::gemm(a, b, d, options), decltype(tg::gemm<Small>(a, b, d, tg::relu, options)));
  RETURNS(tg::gemm<tg::FastAccumulation>(a, b, d), tg::Status);
  RETURNS(tg::workspace_bytes(a, b, d), decltype(tg::workspace_bytes<Small>(a, b, d, tg::relu)));
  RETURNS(tg::make_plan(plan, a, b, d), decltype(tg::make_plan<Small>(plan, a, b, d, options)));
  RETURNS(plan.workspace_bytes(), std::size_t);
  RETURNS(plan.estimate(), std::string);
  TILEGEMM_TRY(plan.pin(plan.description()));
  TILEGEMM_TRY(plan.autotune(a, b, d, options));
  plan.run(a, b, d, options).check();
  TILEGEMM_TRY(tg::make_plan<Small>(plan, a, b, d, tg::relu, options));
  TILEGEMM_TRY(plan.tune(a, b, d, tg::relu, options));
  TILEGEMM_TRY(plan.gemm(a, b, d, tg::relu, options));
  constexpr auto declared = tg::define_gemm<tg::DeclaredGemm<A, B, D>, Small>();
  TILEGEMM_TRY(declared(a, b, d, options));
  RETURNS(declared.workspace_bytes(a, b, d), std::size_t);
  return tg::current_path() == tg::Path::none ? tg::Status(tg::Code::no_device, "") : tg::Status();
} catch (const tg::Error& error) {
  using enum tg::Code;
  static_assert(
      count_from_zero<tg::Code, ok, invalid_shape, invalid_pointer, invalid_stride, overlap, workspace, unsupported,
                      no_device, no_kernel_image, portable_refused, cuda_error, emulator_report, invalid_value>());
  static_assert(std::derived_from<tg::Error, std::runtime_error>);
  const tg::Status& status = error.status();
  return status.ok() ? status : tg::Status(status.code(), status.message(), status.cuda_error());
}

TILEGEMM_DEFINE_DYNAMIC_GEMM(tg::Combination<A, B, D, Small>)

bool run_time_types(const tg::AnyView& any) {
  using enum tg::Type;
  static_assert(count_from_zero<tg::Type, f16, bf16, f32, e4m3, e5m2, s8, u8, s32, tf32>() &&
                tg::type_of<float> == f32);
  static_assert(std::is_class_v<tg::Combination<A, B, D>> && std::is_convertible_v<A, tg::AnyView>);
  const tg::AnyView same(any.data, any.type, any.order, any.rows, any.cols, any.ld);
  RETURNS(tg::dynamic_gemm(any, same.transposed(), any), decltype(tg::dynamic_gemm(any, any, any, {})));
  RETURNS(tg::dynamic_workspace_bytes(any, any, any), std::size_t);
  return same.writable && !same.empty() && same.lines() * same.line_length() * same.element_bytes() > 0;
}

struct Halves {
  static constexpr bool pure = true;
  __device__ tg::Values<2> operator()(tg::Position, float x, float y, float z) const { return tg::Values{x + y, z}; }
};

void epilogues(D d, float* v) {
  const tg::Scalar number = 1;
  const tg::Epilogue auto steps = tg::scale(number) | tg::add(tg::on_device(v), d) | tg::clamp(0, tg::per_matrix(v)) |
                                  tg::add(d) | tg::bias(v) | tg::bias(v, 1) | tg::scale_rows(v, 1) |
                                  tg::scale_cols(v, 1) | tg::relu | tg::gelu | tg::gelu_tanh | tg::silu |
                                  tg::map(Halves{}, tg::per_row(v), tg::per_col(v, 1));
  static_assert(tg::Epilogue<decltype(steps | tg::swiglu)> && tg::Epilogue<decltype(steps | tg::geglu)>);
  static_assert(tg::Epilogue<decltype(steps | tg::geglu_tanh)> && tg::Epilogue<decltype(steps | tg::reglu)>);
  static_assert(tg::Epilogue<decltype(tg::reduce_rows<tg::Sum>(v) | tg::reduce_cols<tg::Max>(v) |
                                      tg::reduce_all<tg::AbsMax>(v))>);
  RETURNS(tg::outputs(d, d), tg::Outputs<D, D>);
  RETURNS(tg::no_output, const tg::Outputs<>);
}

struct Zeros {
  using Element = __half;
  static constexpr tg::Order order = tg::Order::row_major;
  int rows, cols;
  __device__ const __half* chunk(tg::Coord) const { return nullptr; }
};
static_assert(tg::Gather<Zeros>);

struct Ones {
  using Element = __half;
  static constexpr tg::Order order = tg::Order::row_major;

  template <class Tile, int Threads>
  __device__ void fill(tg::TileSlot<Tile, Threads> slot, tg::Coord) const {
    using Slot = decltype(slot);
    static_assert(Slot::rows * Slot::cols * Slot::threads * Slot::chunk_size > 0);
    RETURNS(slot.chunk({slot.thread(), 0}), typename Slot::Element*);
    slot.for_each_chunk([&](tg::Coord at, __half*) { slot.set(at, __half{}); });
  }
};
static_assert(tg::Filler<Ones>);

using Guest =
    tg::Pipeline<tg::Config<tg::Tile<64, 16, 32>, tg::CpAsync, tg::NoProducer, tg::Guest, tg::Reserve<1024>>, Zeros, B>;
static_assert(Guest::tile_m == 64 && Guest::tile_n == 16 && Guest::tile_k == 32 && Guest::warpgroups == 1 &&
              Guest::threads == 128 && Guest::stages >= 2 && Guest::spare_registers > 0 &&
              Guest::least_shared_bytes <= Guest::shared_bytes);

__global__ void __launch_bounds__(Guest::threads, 1) simple_form(Zeros a, B b, D d) {
  Guest pipe(tg::dynamic_shared<Guest::Storage>(), tg::Seat{.first_warpgroup = 0, .barrier = 1});
  tg::Product<64, 16, 1, float> product = pipe.multiply(a, b, {}, tg::Steps{.begin = 0, .end = 1, .backwards = false});
  product = pipe.multiply_add(std::move(product), a, b);
  static_assert(Guest::Result::rows == 64 && Guest::Result::cols == 16 && Guest::Result::layers == 1);
  Guest::Result::PerRow<float> rows;
  product.fold_rows(rows, [](float sum, tg::Coord, float x) { return sum + x; });
  product.transform([](tg::Coord, float x) { return tg::fast_exp2(tg::fast_tanh(x)); });
  product.for_each([&](tg::Coord at, float x) { d[at] = x; });
  product.fold_rows(rows, [](float sum, float x) { return sum + x; });
  product.for_each([&](float x) { d(0, 0) = x; });
  if (product.contains(product.origin + product.extent)) tg::store(product.layer(0), d);
  tg::store(product.values, d, {});
  tg::store(std::move(product), d, tg::relu);
}

using Split = tg::Pipeline<tg::Config<tg::Tile<64, 64, 32>, tg::Warpgroups<1>, tg::Tma, tg::Producer, tg::Cluster<2>,
                                      tg::SplitK<2, 1>, tg::Swap>,
                           A, B>;
using Target = tg::StoreTarget<D>;
static_assert(Split::least_registers == 0 && Split::cluster.x == 2 && Split::cluster.z == 2);

__global__ void __launch_bounds__(Split::threads, 1)
    general_form(const __grid_constant__ Split::SourceA a, const __grid_constant__ Split::SourceB b,
                 const __grid_constant__ Target d, tg::Schedule schedule) {
  using Store = tg::StagedStore<Target, 64, 64, 1>;
  __shared__ Store::Storage buffers;
  Split pipe(tg::dynamic_shared<Split::Storage>(), tg::WholeKernel{});
  const tg::Work first = schedule.first();
  d.prefetch();
  pipe.split(
      [&](Split::Loader loader) { loader.load(a, b, first.origin, first.steps, [] { tg::wait_for_previous_grid(); }); },
      [&](Split::Multiplier multiplier) {
        Store store(buffers, d);
        if (!multiplier.take_turn(a, first.steps)) return;
        if (schedule.part() + multiplier.warpgroup() + multiplier.first_row() >= schedule.spread().parts)
          multiplier.skip(a, b, first.steps);
        schedule.for_each(first, [&](tg::Work work) {
          auto sum = multiplier.multiply(a, b, work.origin, work.steps, [&] { store.advance(); });
          sum = multiplier.multiply_add(std::move(sum), a, b, {});
          store.catch_up();
          if (multiplier.add_up(sum)) store.take(sum);
          store.flush();
        });
      });
}

void launches(A& a, B b, D d, Split::SourceA& source, Target& target, cudaStream_t stream) {
  const tg::Schedule schedule(tg::Tiling{.extent = {64, 64},
                                         .tile = {64, 64},
                                         .steps = 1,
                                         .resident = 1,
                                         .spread = tg::Spread{.down = 2, .across = 1, .deep = 2, .parts = 1},
                                         .snakes = false,
                                         .layers = {1, 1}});
  const auto start = [](const auto&) { return tg::Status(); };
  tg::launch<Guest>(simple_form, schedule.grid(), stream, {}, b, d).check();
  tg::launch<tg::Block<128, 1024>>(simple_form, 1, tg::Options{}, {}, b, d).check();
  static_assert(tg::Block<128>::threads == 128 && tg::Block<128>::shared_bytes == 0);
  RETURNS(tg::check_view(a), decltype(tg::check_view(a, stream)));
  using Alternating = tg::Pipeline<tg::Config<tg::PingPong, tg::Producer>, A, B>;
  using Realigning = tg::Pipeline<tg::Config<tg::Realign, tg::Producer>, A, B>;
  static_assert(Alternating::warpgroups == 2 && Realigning::tile_n == 128);
  using Narrow = tg::Pipeline<tg::Config<tg::Tile<64, 16, 64>, tg::MinWidth<8>, tg::Tma>, A, B>;
  RETURNS(tg::prepare(std::declval<Narrow::SourceB&>(), B{}, tg::Width{Narrow::min_tile_n}, stream), tg::Status);
  RETURNS(tg::prepare(source, a), decltype(tg::prepare(target, d, stream)));
  RETURNS(tg::with_epilogue<Guest>(d, tg::relu, 1, 1, {}, start), tg::Status);
}

using Staging = tg::Pipeline<tg::Config<tg::Tile<64, 8, 64>, tg::Producer>, A, B>;

__device__ void staged_input(Staging::Loader loader, Staging::Multiplier multiplier, Staging::InputSource<A> c) {
  loader.load_input(c, {});
  const tg::StagedInput staged = multiplier.acquire_input(c);
  RETURNS((staged.load<64, 8>({})), tg::RegisterTile<__half, 64, 8>);
}

using Crew = tg::Crew<tg::Config<tg::Warpgroups<1>>>;
using Square = tg::SharedTile<__half, 64, 64, tg::Order::row_major>;
using Ring = tg::Ring<Crew, 2, Square, Square>;
static_assert(Square::rows == Square::cols && Square::order == A::order && std::is_same_v<Square::Element, __half>);
static_assert(Crew::least_registers == 0 && Crew::threads == 128 && Crew::warpgroups == 1 && Ring::stages == 2 &&
              Ring::least_bytes > 0);

__global__ void __launch_bounds__(Crew::threads, 1)
    rings(const __grid_constant__ tg::TmaSource<Square> source, A a, D d) {
  const Crew crew;
  Ring ring(tg::dynamic_shared<Ring::Storage>(), crew);
  if (crew.thread() + crew.warpgroup() == 0) source.prefetch(), source.prefetch({0, 0});
  crew.sync();
  const tg::TileAt<A> first = tg::tile_at(a, {});
  crew.split([] {}, [&] { ring.load(first, tg::tile_at(source, {})); });
  const tg::Stage<Ring> stage = ring.acquire();

  const auto next = [&](int) { return tg::operands<0, 1>(stage, stage); };
  tg::Operands from_registers = tg::operands(stage.load<0>(), stage);
  const tg::Fresh nothing = tg::fresh;
  tg::Pending pending = tg::issue(nothing, std::move(from_registers)).chain(next(0)).wait().issue(tg::fresh, next(0));
  static_assert(decltype(pending)::groups == 2);
  tg::Retired both = std::move(pending).wait();
  tg::keep_order(both.result);
  tg::Accumulator<64, 64> sum = tg::pipelined(
      ring.depth(), std::move(both.rest), [&](auto last, int i) { return std::move(last).chain(next(i)).wait(); },
      [](auto last) { return std::move(last).wait(); });
  tg::store(tg::accumulate(std::move(sum), 2, next, [](int) {}), d, {});
}

__global__ void register_tiles(A a, D d) {
  tg::RegisterTile<__half, 64, 8> tile = tg::load<64, 8>(a, {});
  using Sum = tg::Accumulator<64, 8, float>;
  static_assert(Sum::rows == 64 && Sum::cols == 8 && std::is_same_v<Sum::Element, float>);
  Sum sum = tile.convert<float>().clone();
  TILEGEMM_UNROLL
  for (int i = 0; i < Sum::size; ++i) sum.set(i, sum.get(i) + d[Sum::coord(i)]);
  tg::RowValues<float, 64> rows(1);
  TILEGEMM_NO_UNROLL
  for (int i = 0; i < a.rows; ++i) sum.fold_rows(rows, [](float total, tg::Coord, float x) { return total + x; });
  rows.merge([](float x, float y) { return x + y; });
  rows.transform([](float x, float y) { return x * y; }, rows);
  rows.for_each([&](int row, float x) { d(row, 0) = x; });
  sum.transform([](tg::Coord, float x, float y) { return x * y; }, rows);
  sum.for_each([&](tg::Coord at, float x) { d[at] = x; });
}

__global__ void inlined_lambda(D d) {
  const auto clear = [&](int row) TILEGEMM_INLINE { d(row, 0) = 0; };
  clear(0);
}

#ifdef TILEGEMM_EMULATE
std::size_t later_emulator() {
  static_assert(tg::emulator::Problem::mismatch < tg::emulator::Problem::evaluation_order);
  tg::emulator::settings() = {.addresses_pageable_memory = true,
                              .has_memory_pools = false,
                              .green_context_sms = 8,
                              .sm_megahertz = 1410,
                              .memory_gigabytes_per_second = 2039};
  return tg::emulator::last_warnings().size();
}

tg::emulator::Report emulator() {
  using enum tg::emulator::Problem;
  using enum tg::emulator::Timing;
  static_assert(count_from_zero<tg::emulator::Timing, seeded, early, late, mixed>());
  static_assert(count_from_zero<tg::emulator::Problem, register_in_flight, overwritten_in_use, copy_not_landed, race,
                                missing_proxy_fence, missing_wgmma_fence, used_after_move, divergence, misaligned,
                                out_of_range, early_exit, early_access, invalid_operation, deadlock>());
  tg::emulator::settings() = tg::emulator::Settings{.seed = 1,
                                                    .timing = seeded,
                                                    .path = tg::Path::hopper,
                                                    .capability = 90,
                                                    .sms = 1,
                                                    .shared_bytes = 0,
                                                    .host_memory_is_ok = true,
                                                    .omit = [](const char*, tg::emulator::Location) { return false; }};
  return tg::emulator::last_report().value_or(tg::emulator::Report{
      .problem = race, .block = {}, .thread = 0, .location = {.file = "", .line = 0}, .trace = {}, .message = ""});
}
#endif

struct Exchange {
  __device__ tg::Values<2> operator()(float x, float y, float, float) const { return {y, x}; }
};

auto segments(A a, B b, D d, tg::RowMajor<__nv_fp8_e4m3> bytes, const float* v, const std::int64_t* index) {
  const auto steps = tg::rms_norm<32>(v, 1) | tg::rope<32>(d) |
                     tg::rope_interleaved<32>(tg::indexed_rows(d, index, 1)) |
                     tg::map_pairs<1>(Exchange{}, tg::repeated<32>(v));
  static_assert(tg::Epilogue<decltype(tg::reduce_segments<32, tg::SumOfSquares>())>);
  const auto d_of_parts =
      tg::split_cols(tg::part(d, steps), tg::power_of_two_scales(tg::block_scaled<1, 128>(bytes, d)));
  return tg::workspace_bytes(tg::transformed(a, tg::relu), b, d_of_parts);
}

tg::PointerBatch<D> by_pointers(D shape, float* const* pointers) { return tg::pointer_batch(shape, pointers, 2); }
tg::ViewList<D> by_views(const D* views) { return tg::view_list(views, 2, 8, 8); }
