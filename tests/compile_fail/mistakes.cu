// Mistakes that must not compile, each beside its mended twin. CMakeLists.txt says how they become tests.
// clang-format off
#include <tilegemm/gemm.hpp>

#if !older_standard
namespace tg = tilegemm;
using bf16 = __nv_bfloat16;
using Input = tg::RowMajor<const bf16>;
using Output = tg::RowMajor<float>;
using Crew = tg::Crew<tg::Config<tg::Warpgroups<1>>>;
using Square = tg::SharedTile<bf16, 64, 64, tg::Order::row_major>;
using Ring = tg::Ring<Crew, 2, Square, Square>;
using Sum = tg::Accumulator<64, 64>;
using Small = tg::Config<tg::Tile<64, 8, 16>>;

template <class... Descriptors>
inline constexpr int threads = tg::Pipeline<tg::Config<Descriptors...>, Input, Input>::threads;

#define KERNEL(name) __global__ void __launch_bounds__(128) name##_kernel(Output out, [[maybe_unused]] int steps)
#define RING Ring ring(tg::dynamic_shared<Ring::Storage>(), Crew{})
#define NEXT tg::operands(ring.acquire())
#endif

// The text of a twin, and that of its mistake. Parentheses keep their commas together.
#define UNWRAP(...) __VA_ARGS__
#if TWINS
#define EITHER(right, wrong) UNWRAP right
#else
#define EITHER(right, wrong) UNWRAP wrong
#endif

// The README shows this one.
#if TWINS || read_in_flight  // still in flight
KERNEL(read_in_flight) {
  RING;
  auto product = tg::issue(tg::fresh, tg::operands(ring.acquire()));
#if TWINS
  float first = std::move(product).wait().get(0);
#else
  float first = product.get(0);
#endif
  out(0, 0) = first;
}
#endif

#if TWINS || write_in_flight  // still in flight
KERNEL(write_in_flight) {
  RING;
  auto pending = tg::issue(tg::fresh, NEXT);
  EITHER((std::move(pending).wait()), (pending)).set(0, out(0, 0));
}
#endif

#if TWINS || visit_in_flight  // still in flight
KERNEL(visit_in_flight) {
  RING;
  auto pending = tg::issue(tg::fresh, NEXT);
  EITHER((std::move(pending).wait()), (pending)).for_each([&](tg::Coord at, float value) { out[at] = value; });
}
#endif

#if TWINS || transform_in_flight  // still in flight
KERNEL(transform_in_flight) {
  RING;
  auto pending = tg::issue(tg::fresh, NEXT);
  EITHER((std::move(pending).wait()), (pending)).transform([&](tg::Coord at, float) { return out[at]; });
}
#endif

#if TWINS || convert_in_flight  // still in flight
KERNEL(convert_in_flight) {
  RING;
  auto pending = tg::issue(tg::fresh, NEXT);
  tg::store(EITHER((std::move(pending).wait()), (pending)).convert<bf16>(), out, {});
}
#endif

#if TWINS || store_in_flight  // still in flight
KERNEL(store_in_flight) {
  RING;
  auto pending = tg::issue(tg::fresh, NEXT);
  tg::store(EITHER((std::move(pending).wait()), (pending)), out, {});
}
#endif

#if TWINS || clone_in_flight  // still in flight
KERNEL(clone_in_flight) {
  RING;
  auto pending = tg::issue(tg::fresh, NEXT);
  tg::store(EITHER((std::move(pending).wait()), (pending)).clone(), out, {});
}
#endif

#if TWINS || copy_in_flight  // in flight cannot be copied
KERNEL(copy_in_flight) {
  RING;
  auto pending = tg::issue(tg::fresh, NEXT);
  auto other = EITHER((std::move(pending)), (pending));
  tg::store(std::move(other).wait(), out, {});
}
#endif

#if TWINS || read_the_younger_group  // still in flight
KERNEL(read_the_younger_group) {
  RING;
  auto [older, rest] = tg::issue(tg::fresh, NEXT).issue(tg::fresh, NEXT).wait();
  out(0, 0) = EITHER((older), (rest)).get(0);
}
#endif

#if TWINS || read_after_a_chain  // still in flight
KERNEL(read_after_a_chain) {
  RING;
  auto rest = tg::issue(tg::fresh, NEXT).chain(NEXT).wait();
  out(0, 0) = EITHER((std::move(rest).wait()), (rest)).get(0);
}
#endif

#if TWINS || wait_by_name  // this consumes the pending groups
KERNEL(wait_by_name) {
  RING;
  auto pending = tg::issue(tg::fresh, NEXT);
  tg::store(EITHER((std::move(pending)), (pending)).wait(), out, {});
}
#endif

#if TWINS || keep_the_accumulator  // a register tile has one owner
KERNEL(keep_the_accumulator) {
  RING;
  Sum sum;
  tg::store(tg::issue(EITHER((std::move(sum)), (sum)), NEXT).wait(), out, {});
}
#endif

#if TWINS || reference_to_an_element  // must be an lvalue
KERNEL(reference_to_an_element) {
  RING;
  Sum sum;
  EITHER((float), (float&)) element = sum.get(0);
  out(0, 0) = element;
}
#endif

#if TWINS || keep_a_register_a  // reads a register A until its group retires
KERNEL(keep_a_register_a) {
  RING;
  auto stage = ring.acquire();
  auto a = stage.load();
  auto pending = tg::issue(tg::fresh, tg::operands(EITHER((std::move(a)), (a)), std::move(stage)));
  tg::store(std::move(pending).wait(), out, {});
}
#endif

#if TWINS || strict_touch_a_pending_register_a  // a_register_tile_is_used_after_its_move
KERNEL(strict_touch_a_pending_register_a) {
  RING;
  auto stage = ring.acquire();
  auto a = stage.load();
  EITHER((a.set(0, bf16{});), ())
  auto pending = tg::issue(tg::fresh, tg::operands(std::move(a), std::move(stage)));
  EITHER((), (a.set(0, bf16{});))
  tg::store(std::move(pending).wait(), out, {});
}
#endif

#if TWINS || strict_wait_twice  // is_used_after_its_move
KERNEL(strict_wait_twice) {
  RING;
  auto pending = tg::issue(tg::fresh, NEXT).chain(NEXT);
  tg::store(std::move(pending).wait().wait(), out, {});
  EITHER((), (static_cast<void>(std::move(pending).wait());))
}
#endif

#if TWINS || copy_a_stage  // a stage is released once
KERNEL(copy_a_stage) {
  RING;
  auto stage = ring.acquire();
  tg::store(tg::issue(tg::fresh, tg::operands(EITHER((std::move(stage)), (stage)))).wait(), out, {});
}
#endif

#if TWINS || own_loop  // cross a loop of your own
KERNEL(own_loop) {
  RING;
  auto pending = tg::issue(tg::fresh, NEXT);
  EITHER((tg::pipelined(steps, std::move(pending), [&](auto last, int) { return std::move(last).chain(NEXT).wait(); },
                        [&](auto last) { tg::store(std::move(last).wait(), out, {}); });),
         (for (int i = 0; i < steps; ++i) pending = std::move(pending).chain(NEXT).wait();))
}
#endif

#if TWINS || serialized_loop  // ptxas serializes .C7514.
KERNEL(serialized_loop) {
  RING;
  const auto step = [&](auto pending, int) {
    EITHER((auto part = std::move(pending).wait(); auto rest = tg::issue(tg::fresh, NEXT);),
           (auto [part, rest] = std::move(pending).issue(tg::fresh, NEXT).wait();))
    tg::store(part, out, {});
    return std::move(rest);
  };
  tg::pipelined(steps, tg::issue(tg::fresh, NEXT), step, [&](auto last) { tg::store(std::move(last).wait(), out, {}); });
}
#endif

#if TWINS || growing_queue  // must leave the same groups pending
KERNEL(growing_queue) {
  RING;
  tg::pipelined(steps, tg::issue(tg::fresh, NEXT), [&](auto pending, int) { return std::move(pending).chain(NEXT) EITHER((.wait()), ()); },
                [&](auto pending) { tg::store(std::move(pending).wait(), out, {}); });
}
#endif

#if TWINS || more_groups_than_stages  // hold more stages than their ring has.*Held=3, Stages=2
KERNEL(more_groups_than_stages) {
  RING;
  auto pending = tg::issue(tg::fresh, NEXT).chain(NEXT) EITHER((.wait()), ()).chain(NEXT);
  out(0, 0) = pending.groups;
}
#endif

#if TWINS || accumulator_of_another_shape  // adds to an Accumulator of its own shape
KERNEL(accumulator_of_another_shape) {
  RING;
  tg::store(tg::issue(tg::Accumulator<64, EITHER((64), (32))>{}, NEXT).wait(), out, {});
}
#endif

#if TWINS || too_many_stages  // do not fit in shared memory.*Asked=5, Bytes=245760L*, Fit=4
static_assert(threads<EITHER((tg::Tile<128, 256, 64>, tg::Stages<4>), (tg::Tile<128, 256, 64>, tg::Stages<5>))> > 0);
#endif

#if TWINS || huge_stage  // not even two stages
static_assert(threads<EITHER((tg::Tile<128, 256, 128>), (tg::Tile<128, 256, 256>))> > 0);
#endif

#if TWINS || too_few_stages  // too few stages
static_assert(threads<EITHER((tg::Stages<2>), (tg::Stages<1>))> > 0);
#endif

#if TWINS || too_many_accumulators  // accumulators do not fit in registers.*PerThread=256
static_assert(threads<EITHER((tg::Tile<256, 128, 64>), (tg::Tile<256, 256, 64>))> > 0);
#endif

#if TWINS || too_wide_for_four_warpgroups  // one wgmma this wide
static_assert(threads<EITHER((tg::Tile<192, 192, 64>, tg::Tma, tg::Producer), (tg::Tile<192, 208, 64>, tg::Tma, tg::Producer))> > 0);
#endif

#if TWINS || illegal_width  // N must be a multiple of 8.*N=100
static_assert(threads<EITHER((tg::Tile<128, 104, 64>), (tg::Tile<128, 100, 64>))> > 0);
#endif

#if TWINS || illegal_depth  // a multiple of 32 bytes
static_assert(threads<EITHER((tg::Tile<128, 128, 32>), (tg::Tile<128, 128, 24>))> > 0);
#endif

#if TWINS || illegal_rows  // 64 or 128 for each warpgroup
static_assert(threads<EITHER((tg::Tile<128, 64, 64>, tg::Warpgroups<2>), (tg::Tile<128, 64, 64>, tg::Warpgroups<3>))> > 0);
#endif

#if TWINS || four_warpgroups  // 1, 2 or 3 warpgroups
static_assert(threads<EITHER((tg::Warpgroups<3>), (tg::Warpgroups<4>))> > 0);
#endif

#if TWINS || huge_cluster  // from 1 to 8 blocks
static_assert(threads<EITHER((tg::Tma, tg::Cluster<4, 2>), (tg::Tma, tg::Cluster<4, 4>))> > 0);
#endif

#if TWINS || cluster_without_tma  // shares its loads by tg::Tma
static_assert(threads<EITHER((tg::Tma, tg::Cluster<2, 1>), (tg::CpAsync, tg::Cluster<2, 1>))> > 0);
#endif

#if TWINS || no_room_for_partial_sums  // this tile's sums do not fit there
static_assert(threads<tg::Tile<128, 256, 64>, tg::SplitK<2>, tg::Stages<EITHER((3), (2))>> > 0);
#endif

#if TWINS || too_many_parts  // split over 1 to 128 clusters
static_assert(threads<tg::SplitK<2, EITHER((128), (129))>> > 0);
#endif

#if TWINS || repeated_descriptor  // two descriptors of one kind
static_assert(threads<EITHER((tg::Stages<3>), (tg::Stages<3>, tg::Stages<4>))> > 0);
#endif

#if TWINS || two_loaders  // two descriptors of one kind
static_assert(threads<EITHER((tg::Tma), (tg::Tma, tg::CpAsync))> > 0);
#endif

#if TWINS || unknown_descriptor  // this is not a descriptor.*Descriptor=int
static_assert(threads<EITHER((tg::Tma), (int))> > 0);
#endif

#if TWINS || too_many_stages_for_gemm  // do not fit in shared memory
tg::Status call_with_too_many_stages_for_gemm(Input a, Input b, Output d) { return tg::gemm<tg::Config<tg::Tile<64, 8, 256>, tg::Stages<EITHER((2), (9))>>>(a, b, d); }
#endif

#if TWINS || descriptor_for_config  // is described by a tg::Config
tg::Status call_with_descriptor_for_config(Input a, Input b, Output d) { return tg::gemm<EITHER((Small), (tg::Tile<64, 8, 16>))>(a, b, d); }
#endif

#if TWINS || activations_of_another_type  // the 16-bit type that their format decodes to
tg::Status call_with_other_activations(tg::RowMajor<EITHER((bf16), (__half))> a, tg::Quantized<tg::Int4Format<bf16, 128>> b, Output d) {
  return tg::gemm<tg::Config<tg::Tile<64, 16, 128>>>(a, b, d);
}
#endif

#if TWINS || mixed_types  // must both be __half, both
tg::Status call_with_mixed_types(Input a, tg::RowMajor<EITHER((bf16), (__half))> b, Output d) { return tg::gemm<Small>(a, b, d); }
#endif

#if TWINS || const_output  // and not const
tg::Status call_with_const_output(Input a, Input b, tg::RowMajor<EITHER((float), (const float))> d) { return tg::gemm<Small>(a, b, d); }
#endif

#if TWINS || copy_a_tma_source  // calling a __host__ function.*TensorMap
__global__ void copies(const __grid_constant__ tg::TmaSource<Square> source) {
  const auto EITHER((&), ()) mine = source;
  mine.prefetch();
}
#endif

#if TWINS || host_only_functor  // calling a __host__ function
struct Negate {
  EITHER((__device__), ()) float operator()(tg::Coord, float value) const { return -value; }
};
KERNEL(host_only_functor) {
  Sum sum;
  sum.transform(Negate{});
  tg::store(sum, out, {});
}
#endif

#if TWINS || producer_without_split  // multiplies inside split
__global__ void multiplies(Input a, Output out) {
  tg::Pipeline<tg::Config<tg::Tile<64, 8, 16>, EITHER((tg::NoProducer), (tg::Producer))>, Input, Input> pipe;
  tg::store(pipe.multiply(a, a, {}), out);
}
#endif

#if TWINS || guest_without_a_seat  // must be told its Seat
__global__ void visits() {
  using Pipe = tg::Pipeline<tg::Config<tg::Tile<64, 8, 16>, tg::Guest>, Input, Input>;
  const Pipe pipe(tg::dynamic_shared<Pipe::Storage>() EITHER((, {1, 1}), ()));
}
#endif

#if TWINS || older_standard  // needs C..20
#endif

#if !older_standard
struct Twice {
  __device__ float operator()(float x) const { return 2 * x; }
};
struct Both {
  __device__ tg::Values<2> operator()(float x) const { return {x, -x}; }
};
#define FUSED(name) tg::Status name##_call(Input in, Output out, [[maybe_unused]] float* values)
#endif

#if TWINS || epilogue_arguments  // function takes a tg::Coord if it likes
FUSED(epilogue_arguments) { return tg::gemm<Small>(in, in, out, tg::map(Twice{} EITHER((), (, tg::per_col(values))))); }
#endif

#if TWINS || epilogue_result  // returns a float, or tg::Values
struct Silent {
  __device__ EITHER((float), (void)) operator()(float x) const { return EITHER((x), (static_cast<void>(x))); }
};
FUSED(epilogue_result) { return tg::gemm<Small>(in, in, out, tg::map(Silent{})); }
#endif

#if TWINS || epilogue_on_host  // calling a __host__ function
struct OnHost {
  EITHER((__device__), ()) float operator()(float x) const { return x; }
};
FUSED(epilogue_on_host) { return tg::gemm<Small>(in, in, out, tg::map(OnHost{})); }
#endif

#if TWINS || epilogue_outputs  // one value for each output view
FUSED(epilogue_outputs) { return tg::gemm<Small>(in, in, EITHER((tg::outputs(out, out)), (out)), tg::map(Both{})); }
#endif

#if TWINS || epilogue_element  // input holds __half
FUSED(epilogue_element) { return tg::gemm<Small>(in, in, out, tg::bias(reinterpret_cast<EITHER((bf16), (double))*>(values))); }
#endif

#if TWINS || epilogue_input  // input is a number, a view
struct Shift {
  __device__ float operator()(float x, float y) const { return x + y; }
};
FUSED(epilogue_input) { return tg::gemm<Small>(in, in, out, tg::map(Shift{}, EITHER((tg::per_row(values)), (values)))); }
#endif

#if TWINS || reduction_state  // state needs merge
struct Count {
  int count = 0;
  __device__ void add(float EITHER((), (, float))) { ++count; }
  __device__ void merge(const Count& other) { count += other.count; }
  __device__ int result() const { return count; }
};
FUSED(reduction_state) { return tg::gemm<Small>(in, in, out, tg::reduce_all<Count>(values)); }
#endif

#if TWINS || segment_width  // a segment is a multiple of 16 columns
auto segment_width_step() { return tg::reduce_segments<EITHER((48), (40)), tg::Sum>(); }
#endif

#if TWINS || segment_state  // the state of a segment has at most 32 bytes
struct Wide : tg::Sum {
  float more[EITHER((7), (8))];
};
auto segment_state_step() { return tg::reduce_segments<32, Wide>(); }
#endif

#if TWINS || unlike_segments  // a common multiple of at most 256
FUSED(unlike_segments) { return tg::gemm<Small>(in, in, out, tg::rope<EITHER((64), (96))>(in) | tg::rope<128>(in)); }
#endif

#if TWINS || pair_distance  // the columns of a pair are 1 apart
struct Keep {};
auto pair_distance_step() { return tg::map_pairs<EITHER((8), (4))>(Keep{}); }
#endif

#if TWINS || pair_result  // a function of pairs takes
struct Exchange {
  __device__ auto operator()(float x, float y) const { return EITHER((tg::Values{y, x}), (x + y)); }
};
FUSED(pair_result) { return tg::gemm<Small>(in, in, out, tg::map_pairs<1>(Exchange{})); }
#endif

#if TWINS || repeated_columns  // tg::repeated takes a pointer
auto repeated_columns_input(Input in) { return tg::repeated<32>(EITHER((in), (in.transposed()))); }
#endif

#if TWINS || listed_parts  // one writable matrix or strided batch
auto split_into_lists(Output out, float* const* pointers) {
  const auto each = EITHER((tg::batched(out, 2)), (tg::pointer_batch(out, pointers, 2)));
  return static_cast<void>(pointers), tg::split_cols(each, each);
}
#endif

#if TWINS || gathered_side_by_side  // the two matrices of one operand are views or batches
tg::Status gather_side_by_side(Input in, Output out, [[maybe_unused]] const int* rows) {
  return tg::gemm<Small>(tg::side_by_side(EITHER((in), (tg::indexed_rows(in, rows, 8))), in), tg::stacked(in, in), out);
}
#endif

#if TWINS || const_part  // a part of tg::split_cols is one writable matrix
auto const_part_output([[maybe_unused]] Input in, Output out) { return tg::split_cols(out, EITHER((out), (in))); }
#endif

#if TWINS || split_among_outputs  // is the whole of D
FUSED(split_among_outputs) {
  return tg::gemm<Small>(in, in, EITHER((tg::split_cols(out, out)), (tg::outputs(tg::split_cols(out, out)))));
}
#endif

#if TWINS || narrow_for_segments  // the tile must hold whole ones
__global__ void narrow_for_segments_kernel(Input in, Output out) {
  tg::Pipeline<tg::Config<tg::Tile<64, EITHER((32), (16)), 16>>, Input, Input> pipe;
  tg::store(pipe.multiply(in, in, {}), out, tg::rope<32>(in));
}
#endif

#if TWINS || transformed_b  // tg::transformed takes the place of A
FUSED(transformed_b) { return tg::gemm<Small>(EITHER((tg::transformed(in, tg::relu), in), (in, tg::transformed(in, tg::relu))), out); }
#endif

#if TWINS || transformed_groups  // tg::group_rows goes around it
auto transformed_groups_of(Input in, const int* ends) {
  return EITHER((tg::group_rows(tg::transformed(in, tg::relu), ends)), (tg::transformed(tg::group_rows(in, ends), tg::relu)));
}
#endif

#if TWINS || transformed_by_segments  // see one element at a time
auto transformed_by_segments_of(Input in) { return tg::transformed(in, EITHER((tg::relu), (tg::rope<32>(in)))); }
#endif

#if TWINS || float_adapter  // below quantized weights goes a view
auto float_adapter_of([[maybe_unused]] Input in, Output out) { return tg::stacked(tg::int4_weights<bf16, 128>(out.data, 128, 8), EITHER((in), (out))); }
#endif

#if TWINS || gated_without_gate  // one value for each output view
FUSED(gated_without_gate) {
  return tg::gemm<tg::Config<tg::Tile<64, 16, 16>>>(in, tg::gated(in.transposed(), in.transposed()), out EITHER((, tg::swiglu), ()));
}
#endif

#if TWINS || unlike_pair  // same element type and order
FUSED(unlike_pair) { return tg::gemm<Small>(tg::side_by_side(in, in EITHER((), (.transposed()))), tg::stacked(in, in), out); }
#endif

#if TWINS || lone_pair  // go together
FUSED(lone_pair) { return tg::gemm<Small>(tg::side_by_side(in, in), EITHER((tg::stacked(in, in)), (in)), out); }
#endif

#if TWINS || bias_on_two_values  // takes another number of values than it is given
FUSED(bias_on_two_values) { return tg::gemm<Small>(in, in, out, tg::map(EITHER((Twice), (Both)){}) | tg::bias(values)); }
#endif

#if !older_standard
using Fp8 = tg::RowMajor<const __nv_fp8_e4m3>;
using Bytes = tg::RowMajor<const std::int8_t>;
using Deep = tg::Config<tg::Tile<64, 8, 128>>;
#define TYPED(name, In) \
  tg::Status name##_call(In in, [[maybe_unused]] Output out, [[maybe_unused]] tg::RowMajor<int> ints)
#endif

#if TWINS || float_beside_tf32  // floats go beside floats
TYPED(float_beside_tf32, Output) { return tg::gemm<Small>(in, EITHER((in), (tg::tf32(in))), out); }
#endif

#if TWINS || lone_view_list  // tg::view_list is for A, B and one D together
tg::Status lone_view_list_call(const Input* in, const Output* out) {
  const auto list = tg::view_list(in, 2, 8, 8);
  return tg::gemm<Small>(list, list, EITHER((tg::view_list(out, 2, 8, 8)), (tg::batched(*out, 2))));
}
#endif

#if TWINS || exact_with_epilogue  // takes no epilogue
TYPED(exact_with_epilogue, Bytes) { return tg::gemm<Deep>(in, in, EITHER((out), (ints)), tg::scale(2)); }
#endif

#if TWINS || integer_width  // 8, 24 or a multiple of 16
static_assert(tg::Pipeline<tg::Config<tg::Tile<64, EITHER((48), (40)), 32>>, Bytes, Bytes>::threads > 0);
#endif

#if TWINS || shallow_fp8  // 128 where FP8 sums are promoted
static_assert(tg::Pipeline<tg::Config<tg::Tile<64, 8, 64> EITHER((, tg::FastAccumulation), ())>, Fp8, Fp8>::threads > 0);
#endif

#if TWINS || lone_scales  // have block scales together
TYPED(lone_scales, Fp8) { return tg::gemm<Deep>(tg::block_scaled<1, 128>(in, out), EITHER((tg::block_scaled<128, 128>(in, out)), (in)), out); }
#endif

#if TWINS || int4_as_a  // quantized weights take the place of B
TYPED(int4_as_a, Input) {
  const auto weights = tg::int4_weights<bf16, 128>(ints.data, 128, 128);
  return tg::gemm<Deep>(EITHER((in, weights), (weights, in)), out);
}
#endif

#if TWINS || indexed_batched  // tg::batched takes a view, quantized weights
TYPED(indexed_batched, Input) {
  const auto picked = tg::indexed_rows(in, ints.data, 2);
  return tg::gemm<Deep>(EITHER((picked), (tg::batched(picked, 2))), in, tg::batched(out, 2));
}
#endif

#if TWINS || gated_quantized_tile  // 128 rows for each warpgroup
TYPED(gated_quantized_tile, Input) {
  const auto weights = tg::int4_weights<bf16, 128>(ints.data, 128, 128);
  return tg::gemm<tg::Config<tg::Tile<EITHER((256), (128)), 8, 128>>>(in, tg::gated(weights, weights), out, tg::swiglu);
}
#endif

#if TWINS || other_format  // these tensors hold another format
TYPED(other_format, Input) {
  return tg::pack_weights(tg::quantized_weights<tg::Mxfp4Format<bf16>>(ints.data, in.rows, 8), EITHER((tg::Mxfp4Tensors{}), (tg::AwqTensors{})));
}
#endif

#if TWINS || no_gate_order  // if and only if it is given a tg::GateUp
TYPED(no_gate_order, Input) {
  const auto weights = tg::quantized_weights<tg::Mxfp4Format<bf16>>(ints.data, in.rows, 8);
  return tg::pack_weights(tg::gated(weights, weights), EITHER((tg::Mxfp4Tensors{}, tg::GateUp::halves), (tg::Mxfp4Tensors{})));
}
#endif

#if TWINS || group_too_long  // a format's group is 16, 32, 64 or 128
static_assert(tg::Int8Format<bf16, EITHER((128), (256))>::bits == 8);
#endif

#if TWINS || scaled_output  // any scales are for blocks of 1 x 128
TYPED(scaled_output, Fp8) { return tg::gemm<Deep>(in, in, EITHER((out), (tg::block_scaled<128, 128>(in, out)))); }
#endif

#if TWINS || indexed_b  // an index picks the rows of A or D
TYPED(indexed_b, Input) {
  const auto picked = tg::indexed_rows(in, ints.data, 8);
  return tg::gemm<Small>(EITHER((in, picked), (in, picked.transposed())), out);
}
#endif

#if TWINS || indexed_groups  // tg::indexed_rows takes one view
auto indexed_groups_of(Input in, const int* list) {
  return EITHER((tg::group_rows(tg::indexed_rows(in, list, 8), list)), (tg::indexed_rows(tg::group_rows(in, list), list, 8)));
}
#endif

#if TWINS || grouped_twice  // cut into groups once
auto grouped_twice_of(Input in, const int* list) { return tg::group_rows(EITHER((in), (tg::group_cols(in, list))), list); }
#endif

#if TWINS || one_stride_for_scales  // each need a stride of their own
auto one_stride_of(Fp8 in, Output scales) { return tg::batched(tg::block_scaled<1, 128>(in, scales), 2 EITHER((), (, 64))); }
#endif

#if TWINS || definition_without_input  // define_gemm takes a lambda
using Scaling = tg::DeclaredGemm<Input, Input, Output, float>;
extern const Scaling scaling = tg::define_gemm<Scaling, Small>(EITHER(([](float alpha) { return tg::scale(alpha); }), ()));
#endif

#if TWINS || ping_pong_without_a_producer  // tg::PingPong needs two warpgroups
static_assert(threads<tg::PingPong, tg::Tile<64, 64, 64> EITHER((, tg::Producer), ())> > 0);
#endif

#if TWINS || second_product_in_a_turn  // a turn of tg::PingPong is one product
using Alternating = tg::Pipeline<tg::Config<tg::Tile<64, 8, 16>, tg::Producer EITHER((), (, tg::PingPong))>, Input, Input>;
__device__ auto add_in_turn(Alternating::Multiplier multiplier, Alternating::Result sum, Input in) { return multiplier.multiply_add(std::move(sum), in, in); }
#endif

#if TWINS || filler_of_another_order  // a filler must have the element type and the order
struct Filled {
  using Element = __half;
  static constexpr tg::Order order = EITHER((tg::Order::row_major), (tg::Order::col_major));
  template <class Slot>
  __device__ void fill(Slot, tg::Coord) const {}
};
using FilledRing = tg::Ring<tg::Crew<tg::Config<>>, 2, tg::SharedTile<__half, 128, 16, tg::Order::row_major>>;
__device__ void fill(FilledRing& ring) { ring.load(tg::tile_at(Filled{}, {})); }
#endif

#if TWINS || more_than_was_staged  // this is more than the warpgroup's part
using Narrow = tg::Pipeline<tg::Config<tg::Tile<64, 8, 64>, tg::Producer>, Input, Input>;
__device__ void read(Narrow::Multiplier multiplier, Input c) { (void)multiplier.acquire_input(c).load<EITHER((64), (128)), 8>(); }
#endif

#if TWINS || staged_floats  // a staged input holds __half or __nv_bfloat16
using Staging = tg::Pipeline<tg::Config<tg::Tile<64, 8, 64>, tg::Producer>, Input, Input>;
__device__ void stage(Staging::Loader loader, tg::RowMajor<EITHER((__half), (float))> c) { loader.load_input(c, {}); }
#endif

#if TWINS || staged_input_without_a_spare_stage  // a staged input needs a Producer
using Shallow = tg::Pipeline<tg::Config<tg::Tile<128, 8, 64>, tg::Producer, tg::Stages<EITHER((3), (2))>>, Input, Input>;
__device__ void stage(Shallow::Loader loader, Input c) { loader.load_input(c, {}); }
#endif

#if TWINS || realigning_bytes  // tg::Realign needs
using Realigned = EITHER((__half), (std::int8_t));
static_assert(tg::Pipeline<tg::Config<tg::Realign>, tg::RowMajor<Realigned>, tg::ColMajor<Realigned>>::threads > 0);
#endif

#if TWINS || batch_split_over_clusters  // split K over several blocks only with no cluster
TYPED(batch_split_over_clusters, Input) {
  return tg::gemm<tg::Config<tg::Tile<64, 8, 64>, tg::SplitK<2, EITHER((1), (2))>>>(tg::batched(in, 2), in, tg::batched(out, 2));
}
#endif

#if TWINS || width_without_tma  // tg::MinWidth needs a B
static_assert(threads<tg::Tile<64, 64, 64>, tg::MinWidth<32> EITHER((, tg::Tma), ())> > 0);
#endif

#if TWINS || width_past_the_tile  // from 8 to the tile's N
static_assert(threads<tg::Tile<64, 64, 64>, tg::MinWidth<EITHER((64), (72))>, tg::Tma> > 0);
#endif

#if TWINS || width_with_a_reduction  // and for no reduction
TYPED(width_with_a_reduction, Input) {
  return tg::gemm<tg::Config<tg::Tile<64, 16, 16> EITHER((), (, tg::MinWidth<8>))>>(in, in, out, tg::reduce_all<tg::Sum>(out.data));
}
#endif

#if TWINS || width_left_out  // takes a tg::Width
using Narrowing = tg::Pipeline<tg::Config<tg::Tile<64, 64, 64>, tg::MinWidth<32>, tg::Tma>, Input, Input>;
tg::Status width_left_out_of(Narrowing::SourceB& source, Input in) { return tg::prepare(source, in EITHER((, tg::Width{40}), ())); }
#endif

#if TWINS || width_in_a_whole_store  // a fifth argument of true
using NarrowPipe = tg::Pipeline<tg::Config<tg::Tile<64, 64, 64>, tg::MinWidth<32>, tg::Tma>, Input, Input>;
using NarrowStore = tg::StagedStore<tg::StoreTarget<Output>, 64, 64, 1 EITHER((, true), ())>;
__device__ void store_narrow(NarrowStore& store, const NarrowPipe::Result& product) { store.take(product); }
#endif

#if TWINS || width_with_segments  // and no step on segments
using SegmentPipe = tg::Pipeline<tg::Config<tg::Tile<64, 64, 64>, tg::Tma EITHER((), (, tg::MinWidth<32>))>, Input, Input>;
__device__ void store_split(SegmentPipe::Result product, Output out) {
  tg::store(std::move(product), tg::split_cols(out, out), tg::scale(2));
}
#endif

#if TWINS || batch_into_one  // every output must be one
TYPED(batch_into_one, Input) { return tg::gemm<Small>(tg::batched(in, 2), in, EITHER((tg::batched(out, 2)), (out))); }
#endif

#if TWINS || groups_of_one_b  // a batch of B
TYPED(groups_of_one_b, Input) { return tg::gemm<Small>(tg::group_rows(in, ints.data), EITHER((tg::batched(in, 2)), (in)), out); }
#endif

#if TWINS || chunks_of_a_batch  // is for one product
TYPED(chunks_of_a_batch, Input) { return tg::gemm<Small>(tg::chunked_rows(in, {}), EITHER((in), (tg::batched(in, 2))), out); }
#endif

#if TWINS || chunks_with_a_split  // takes no split of K
TYPED(chunks_with_a_split, Input) { return tg::gemm<tg::Config<tg::Tile<64, 8, 16>, tg::SplitK<EITHER((1), (2))>>>(tg::chunked_rows(in, {}), in, out); }
#endif

#if TWINS || bare_descriptors  // is described by a tg::Config
FUSED(bare_descriptors) { return tg::gemm<EITHER((Small), (tg::Tile<64, 8, 16>, tg::Stages<2>))>(in, in, out); }
#endif

#if TWINS || bare_pointers  // starts with the matrices A, B and D
FUSED(bare_pointers) { return tg::gemm<Small>(EITHER((in, in, out), (in.data, in.data, out.data, 64, 64, 64))); }
#endif

#if TWINS || bare_stream  // a stream goes in the options
FUSED(bare_stream) { return tg::gemm<Small>(in, in, out, EITHER(({.stream = cudaStreamPerThread}), (cudaStreamPerThread))); }
#endif

#if TWINS || bare_function  // tg::map.function. makes
FUSED(bare_function) { return tg::gemm<Small>(in, in, out, EITHER((tg::map(Twice{})), (Twice{})), {.max_sms = 1}); }
#endif

#if TWINS || bare_function_in_a_chain  // tg::map.function. makes
FUSED(bare_function_in_a_chain) { return tg::gemm<Small>(in, in, out, tg::relu | EITHER((tg::map(Twice{})), (Twice{}))); }
#endif

#if TWINS || steps_with_commas  // its steps joined with
FUSED(steps_with_commas) { return tg::gemm<Small>(in, in, out, tg::bias(values) EITHER((|), (,)) tg::relu); }
#endif

#if TWINS || options_first  // and then the options
FUSED(options_first) { return tg::gemm<Small>(in, in, out, EITHER((tg::relu, {.max_sms = 1}), ({.max_sms = 1}, tg::relu))); }
#endif

#if TWINS || free_function  // cannot call a function by its address
__device__ float halve(float x) { return x / 2; }
FUSED(free_function) { return tg::gemm<Small>(in, in, out, tg::map(EITHER((Twice{}), (halve)))); }
#endif

#if TWINS || mutable_function  // operator.. is const
struct Changing {
  __device__ float operator()(float x) EITHER((const), ()) { return x; }
};
FUSED(mutable_function) { return tg::gemm<Small>(in, in, out, tg::map(Changing{})); }
#endif

#if TWINS || pointer_as_scalar  // or tg::on_device.pointer. for one
FUSED(pointer_as_scalar) { return tg::gemm<Small>(in, in, out, tg::scale(EITHER((tg::on_device(values)), (values)))); }
#endif

#if TWINS || view_as_vector  // a vector is given by a pointer
FUSED(view_as_vector) { return tg::gemm<Small>(in, in, out, tg::bias(EITHER((in.data), (in)))); }
#endif

#if TWINS || pointer_as_c  // add.. takes a view or a batch
FUSED(pointer_as_c) { return tg::gemm<Small>(in, in, out, tg::add(EITHER((out), (out.data)))); }
#endif

#if TWINS || narrow_index  // signed ints of 32 or 64 bits
auto gathered(Input in, EITHER((std::int64_t), (short))* index) { return tg::indexed_rows(in, index, 1); }
#endif

#if TWINS || unsigned_ends  // signed ints of 32 or 64 bits
auto grouped(Input in, const EITHER((int), (unsigned))* ends) { return tg::group_rows(in, ends); }
#endif

#if TWINS || launch_without_a_stream  // takes a kernel, a grid, a stream or options
KERNEL(launched) { out(0, 0) = 1; }
FUSED(launch_without_a_stream) { return tg::launch<tg::Block<128>>(launched_kernel, 1, EITHER((0,), ()) out, in.rows); }
#endif

#if TWINS || store_backwards  // takes the product first
__global__ void stores(Input a, Output out) {
  tg::Pipeline<Small, Input, Input> pipe;
  const auto product = pipe.multiply(a, a, {});
  tg::store(EITHER((product, out), (out, product)));
}
#endif

#if TWINS || pipeline_of_elements  // are the types of matrices
static_assert(tg::Pipeline<Small, EITHER((Input, Input), (bf16, bf16))>::threads > 0);
#endif

#if TWINS || views_for_tma  // which tg::prepare fills
using Mapped = tg::Pipeline<tg::Config<tg::Tile<64, 8, 16>, tg::Tma>, Input, Input>;
__global__ void maps(const __grid_constant__ EITHER((Mapped::SourceA), (Input)) a, const __grid_constant__ EITHER((Mapped::SourceB), (Input)) b, Output out) {
  Mapped pipe;
  tg::store(pipe.multiply(a, b, {}), out);
}
#endif

#if TWINS || transform_in_place  // returns the new element, and cannot change it in place
KERNEL(transform_in_place) {
  Sum sum;
  sum.transform(EITHER(([](float x) { return x + 1; }), ([](float& x) { x += 1; })));
  tg::store(sum, out, {});
}
#endif

#if TWINS || transform_a_product_in_place  // returns the new element, and cannot change it in place
KERNEL(transform_a_product_in_place) {
  tg::Product<64, 8> product{};
  product.transform(EITHER(([](float x) { return x + 1; }), ([](tg::Coord, float& x) { x += 1; })));
  tg::store(product, out);
}
#endif

#if TWINS || transform_rows_in_place  // returns the new value, and cannot change it in place
KERNEL(transform_rows_in_place) {
  tg::RowValues<float, 64> rows;
  rows.transform(EITHER(([](float x) { return x + 1; }), ([](float& x) { x += 1; })));
  rows.for_each([&](int row, float x) { out(row, 0) = x; });
}
#endif
