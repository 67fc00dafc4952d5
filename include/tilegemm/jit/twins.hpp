// The host fills a kernel's arguments without knowing their types. Each argument has a twin: one of a few types with
// the same layout, which the host does know, and which the library's usual code fills.
#pragma once

#include <tilegemm/catalogue/float_kernels.hpp>
#include <tilegemm/format/all.hpp>
#include <tilegemm/operand/all.hpp>

namespace tilegemm::detail {

template <class... Types, class... Others>
TypeList<Types..., Others...> operator+(TypeList<Types...>, TypeList<Others...>);

// No layout depends on an element type, an order or a tile.
using SomeView = RowMajor<__half>;
using SomeWeights = Quantized<Int4Format<__half, 128>, Order::row_major>;
using SomeIndexed = IndexedRows<SomeView>;
template <class Weights>
using SomePacked = QuantizedSource<Weights, QuantizedTile<Int4Format<__half, 128>, slab_rows>>;
template <bool IsShared, bool HasWidth>
using SomeMapped =
    TmaOperand<SharedTile<__half, 64, 64, Order::row_major>, IsShared ? MulticastAlong::x : MulticastAlong::none,
               Cluster<1, 1>, Trim::none, HasWidth ? 8 : 0>;
template <class Part>
using SomePair = Pair<Pairing::gated, Axis::col, Part>;
template <class Values>
using SomeScaled = BlockScaled<Values, 1, 128>;

// A scheduler is its own twin.
template <class X>
struct Twin {
  using type = X;
};

template <class X>
using TwinOf = typename Twin<X>::type;

template <class T, Order StorageOrder>
struct Twin<View<T, StorageOrder>> {
  using type = SomeView;
};
template <class Format, Order StorageOrder>
struct Twin<Quantized<Format, StorageOrder>> {
  using type = SomeWeights;
};
template <class Weights, class Tile>
struct Twin<QuantizedSource<Weights, Tile>> {
  using type = SomePacked<TwinOf<Weights>>;
};
template <class Tile, MulticastAlong Along, class ClusterShape, Trim Side, int MinCols>
struct Twin<TmaOperand<Tile, Along, ClusterShape, Side, MinCols>> {
  using type = SomeMapped<Along != MulticastAlong::none, (MinCols > 0)>;
};
template <class V, Axis Picked>
struct Twin<Indexed<V, Picked>> {
  using type = SomeIndexed;
};
template <Pairing How, Axis Next, class Part>
struct Twin<Pair<How, Next, Part>> {
  using type = SomePair<TwinOf<Part>>;
};
template <class Values, int BlockRows, int BlockCols>
struct Twin<BlockScaled<Values, BlockRows, BlockCols>> {
  using type = SomeScaled<TwinOf<Values>>;
};
template <template <class> class Wrap, class Inner>
struct Twin<Wrap<Inner>> {
  using type = Wrap<TwinOf<Inner>>;
};
template <GemmKind Kind, bool Swapped, bool SplitsK>
struct Twin<GroupedScheduler<Kind, Swapped, SplitsK, true>> {
  using type = GroupedScheduler<Kind, Swapped, SplitsK, false>;
};

using OutputTwins = TypeList<SomeView, Batch<SomeView>, SomeIndexed>;
using TargetTwins = decltype(OutputTwins::Wrapped<StoreTarget>{} + OutputTwins::Wrapped<TiledTarget>{});

using MappedTwins =
    TypeList<SomeMapped<false, false>, SomeMapped<true, false>, SomeMapped<false, true>, SomeMapped<true, true>>;
using ScalableTwins = decltype(MappedTwins{} + OutputTwins{} + TypeList<Window<SomeView>, Window<SomeIndexed>>{});
using PackedTwins = TypeList<SomePacked<SomeWeights>, SomePacked<Batch<SomeWeights>>>;
using PairedTwins = decltype(MappedTwins{} + TypeList<SomeView, Batch<SomeView>>{})::Wrapped<SomePair>;
using SourceTwins = decltype(ScalableTwins{} + PairedTwins{} + ScalableTwins::Wrapped<SomeScaled>{} +
                             PairedTwins::Wrapped<SomeScaled>{} + PackedTwins{} + PackedTwins::Wrapped<SomePair>{} +
                             MappedTwins::Wrapped<Presplit>{});

template <GemmKind Kind, bool Swapped>
using GroupedTwins = TypeList<GroupedScheduler<Kind, Swapped, false, false>,
                              GroupedScheduler<Kind, Swapped, true, false>, GroupedSplitKScheduler<Kind, Swapped>>;
template <GemmKind... Kinds>
using SchedulerTwinsFor =
    decltype((TypeList<PersistentScheduler, SplitKScheduler, ChunkedScheduler<false>, ChunkedScheduler<true>>{} + ... +
              (GroupedTwins<Kinds, false>{} + GroupedTwins<Kinds, true>{})));
using SchedulerTwins =
    SchedulerTwinsFor<GemmKind::batch, GemmKind::row_groups, GemmKind::depth_groups, GemmKind::masked_rows>;

}  // namespace tilegemm::detail
