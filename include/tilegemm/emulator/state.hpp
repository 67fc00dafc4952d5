// The state of one running cluster. Clusters run one after another, so none can count on another being resident.
#pragma once

#include <cuda_runtime.h>

#include <array>
#include <cstdint>
#include <cstdlib>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <vector>

#include <tilegemm/core/view.hpp>
#include <tilegemm/emulator/clock.hpp>
#include <tilegemm/emulator/fiber.hpp>
#include <tilegemm/emulator/settings.hpp>

namespace tilegemm::detail::emulation {

using emulator::Location;
using emulator::Problem;

struct Thread;
struct Block;

// SplitMix64: the same sequence with every standard library.
class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(seed) {}

  std::uint64_t next() {
    std::uint64_t bits = state_ += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
  }
  std::size_t below(std::size_t limit) { return (next() >> 32) * limit >> 32; }
  bool one_in(std::size_t count) { return below(count) == 0; }

  // Removes one element and returns it.
  template <class T>
  T draw(std::vector<T>& from) {
    std::swap(from[below(from.size())], from.back());
    T drawn = std::move(from.back());
    from.pop_back();
    return drawn;
  }

 private:
  std::uint64_t state_;
};

// One entry in a thread's stack of known calls.
struct Frame {
  Location location;
  const Frame* outer;
  std::uint64_t serial;  // Counts the thread's calls from 1.
};

using WaitList = std::vector<Thread*>;

// Where threads meet: a named barrier, or an instruction that a warp executes together.
struct Rendezvous {
  struct Visitor {
    Thread* thread;
    void* payload;
    bool* done;
  };
  const char* instruction = nullptr;
  std::vector<Visitor> visitors;
  WaitList waiting;
};

// One use of the cluster's barrier.
struct ClusterPhase {
  int missing = 0;
  Clock released;
  WaitList waiting;
};

// One use of shared memory, or a batch of them that end together.
struct Access {
  enum Kind { none, load, ldmatrix, store, cp_async, tma_load, tma_store, wgmma, remote_store } kind = none;
  const Thread* thread = nullptr;
  Location location;
  Epoch done;  // The access is over for any clock that has this epoch; for wgmma, in the next three actors too.
};

// For each two bytes of shared memory: the last write, and a list of the reads since. Neighbours share their lists.
struct Shadow {
  struct Cell {
    int write = 0;
    int reads = 0;
  };
  struct Read {
    int access;
    int next;
  };
  static constexpr std::uint32_t cell_bytes = 2;
};

// A stretch of a block's shared memory: the dynamic part, or a __shared__ object that the library was given.
struct Region {
  std::uint32_t address;
  std::uint32_t bytes;
  char* data;
  std::vector<Shadow::Cell> cells = std::vector<Shadow::Cell>(bytes / Shadow::cell_bytes + 1);
};

struct Mbarrier {
  bool live = false;
  int actor = 0;
  Epoch initialized;
  int arrivals = 0;
  int pending = 0;
  int bytes = 0;
  int parity = 0;  // The current phase's parity.
  int phases = 0;  // Phases completed at this address, including by earlier barriers.
  Clock arriving;
  Clock released;
  Times users;
  WaitList waiting;

  // The end of the current phase.
  Epoch completion() const { return {actor, phases + 1}; }
};

// An instruction that all threads of a warpgroup must execute with the same operands. The first to reach it records it.
struct SharedInstruction {
  const char* name;
  std::array<std::uint64_t, 3> operands;
  Location location;
  std::array<int, 4> arrived{};  // How many lanes of each warp have reached it.
  std::uint32_t accumulator = 0;
  std::vector<int> writes = {};  // The writes whose data this wgmma reads.
  std::vector<float> register_a = {};
  std::function<void()> execute = {};

  bool is_issued() const { return arrived == std::array{32, 32, 32, 32}; }
};

// An accumulator while the tensor core has it.
struct Flight {
  std::vector<float> values;
  std::size_t last_instruction = 0;
  int holders = 128;
};

struct Warpgroup {
  std::deque<SharedInstruction> program;
  std::size_t executed = 0;
  std::size_t ends_at = SIZE_MAX;  // The program position at which the first thread exited.
  std::map<std::uint32_t, Flight> flights;
  WaitList waiting;
};

struct Warp {
  std::uint32_t alive = 0;
  std::map<std::uint32_t, Rendezvous> meetings;  // Keyed by the mask of lanes.
};

struct AddressRange {
  std::uint32_t begin, end;

  bool contains(std::uint64_t address) const { return address >= begin && address < end; }
};

// Which tile of a product a stage holds, and the range that its step of K starts in.
struct StageLabel {
  Position origin;
  int first_k, last_k;
};

struct StageRecord {
  std::optional<StageLabel> loaded;
  std::vector<StageLabel> expected;  // What consumers that arrived before the producer expect.
};

struct RingRecord {
  std::map<int, StageRecord> stages;  // In the order of their loads.
  int loads = 0;
  int fewest_acquires = INT_MAX;
};

struct StoreGroup {
  std::vector<int> accesses;
  std::vector<std::function<void()>> copies;
};

struct Thread {
  Block* block = nullptr;
  int index = 0;
  int actor = 0;
  Fiber* fiber = nullptr;
  Clock clock;
  const Frame* frames = nullptr;
  std::uint64_t calls = 0;
  bool exited = false;

  struct Wait {
    const char* what = nullptr;
    std::uint32_t barrier = 0;
    bool for_warpgroup = false;
  } wait;

  int registers = 0;
  bool waited_for_grid = false;
  bool fenced_barrier_init = false;
  std::size_t cluster_arrivals = 0, cluster_waits = 0;

  // A cp.async copy that has not been committed yet.
  struct Copy {
    char* to;
    const void* from;
    int bytes, size;  // The bytes read, and the bytes written.
  };
  std::vector<Copy> copies;
  int copy_access = 0;
  struct CopyGroup {
    std::vector<Copy> copies;
    int access;
  };
  std::deque<CopyGroup> copy_groups;

  std::vector<AddressRange> held_stages;
  std::uint64_t acquisitions = 0;
  std::map<std::uint32_t, int> ring_lives;  // How many rings the thread has built at each address.

  StoreGroup open_stores;
  std::deque<StoreGroup> store_groups;

  // Positions in the warpgroup's program.
  std::size_t position = 0;
  std::size_t last_wgmma = 0;
  int accumulators_in_flight = 0;
  std::size_t retired = 0;
  std::deque<std::size_t> wgmma_groups;
  bool registers_fenced = false;
  std::map<std::uint64_t, std::size_t> lent;  // Register tiles in flight, until `retired` reaches their position.

  int lane() const { return index % 32; }
  Epoch now() const { return {actor, clock.seen[actor]}; }
  void tick() { clock.seen.raise({actor, clock.seen[actor] + 1}); }
};

struct Block {
  uint3 index{};
  int rank = 0;
  int first_warp_actor = 0;
  std::deque<Thread> threads;
  std::vector<Thread*> runnable;
  int alive = 0;
  std::vector<Warp> warps;
  std::vector<Warpgroup> warpgroups;
  std::array<Rendezvous, 16> barriers;
  std::map<std::uint32_t, Mbarrier> mbarriers;
  std::map<std::pair<std::uint32_t, int>, RingRecord> rings;  // Keyed by address and by ring_lives.

  std::unique_ptr<char, void (*)(void*)> dynamic_shared{nullptr, std::free};
  std::uint32_t named_dynamic_bytes = 0;
  std::deque<Region> regions;  // The dynamic one first.

  int free_registers = 0;
  WaitList wanting_registers;

  Times visitors;  // When peers last addressed this block.
  Times known_at_exit;
};

struct RunningCluster {
  const std::function<void()>& kernel;
  const cudaLaunchConfig_t& config;
  uint3 shape;
  bool dependent;
  Random& random;
  emulator::Timing timing;
  std::vector<std::string>& warnings;
  std::deque<Block> blocks = {};
  std::deque<ClusterPhase> phases = {};
  int actors = 0;
  std::vector<std::function<void()>> in_flight = {};
  std::deque<Access> accesses = {Access{}};
  std::vector<Shadow::Read> reads = {Shadow::Read{}};
  std::optional<emulator::Report> report = {};
};

// Only one launch runs at a time, so these can be global.
inline RunningCluster* running_cluster = nullptr;
inline Thread* running_thread = nullptr;

inline RunningCluster& cluster() { return *running_cluster; }
inline Thread& self() { return *running_thread; }

}  // namespace tilegemm::detail::emulation
