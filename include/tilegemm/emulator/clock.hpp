// Vector clocks: what a thread can be sure has happened, however the hardware schedules it.
#pragma once

#include <algorithm>
#include <climits>
#include <cstddef>
#include <vector>

namespace tilegemm::detail::emulation {

// A moment in the life of an actor, which is a thread, a warp's wgmma queue or an mbarrier.
// The default is one that nobody will ever know of.
struct Epoch {
  int actor = 0;
  int time = INT_MAX;

  friend bool operator==(Epoch, Epoch) = default;
};

class Times {
 public:
  int operator[](int actor) const {
    const auto index = static_cast<std::size_t>(actor);
    return index / width < groups_.size() ? groups_[index / width].times[index % width] : 0;
  }
  bool covers(Epoch epoch) const { return (*this)[epoch.actor] >= epoch.time; }

  void raise(Epoch epoch) {
    const auto index = static_cast<std::size_t>(epoch.actor);
    if (index / width >= groups_.size()) groups_.resize(index / width + 1);
    if (!covers(epoch)) groups_[index / width].times[index % width] = epoch.time;
  }

  void join(const Times& other) {
    if (other.groups_.size() > groups_.size()) groups_.resize(other.groups_.size());
    Group* mine = groups_.data();
    for (const Group& theirs : other.groups_) {
      mine->times = mine->times > theirs.times ? mine->times : theirs.times;
      ++mine;
    }
  }

  // An actor whose time here is later than `known` has it, or -1.
  int first_unknown_to(const Times& known) const {
    for (int actor = 0; actor < static_cast<int>(groups_.size() * width); ++actor)
      if ((*this)[actor] > known[actor]) return actor;
    return -1;
  }

  void clear() { groups_.clear(); }

 private:
  // Joins are most of the emulator's time, so they are vectors even in a build that does not optimize.
  static constexpr std::size_t width = 4;
  struct Group {
    int times __attribute__((vector_size(width * sizeof(int))));
  };
  std::vector<Group> groups_;
};

struct Clock {
  Times seen;
  Times fenced;  // The part of `seen` that a proxy fence has followed.

  void join(const Clock& other) {
    seen.join(other.seen);
    fenced.join(other.fenced);
  }
  void clear() {
    seen.clear();
    fenced.clear();
  }
};

}  // namespace tilegemm::detail::emulation
