// What the tests of groups share.
#pragma once

#include <numeric>

#include "fused.hpp"

using Ends = std::vector<int>;

inline Ends ends_of(Ends sizes) {
  std::partial_sum(sizes.begin(), sizes.end(), sizes.begin());
  return sizes;
}

// As the documentation says that they count.
inline Ends clamped(Ends ends, std::int64_t limit) {
  int before = 0;
  for (int& end : ends) before = end = std::clamp(end, before, static_cast<int>(limit));
  return ends;
}

// Or the number of groups, for a row past the last.
inline std::int64_t group_of(const Ends& ends, std::int64_t row) {
  return std::upper_bound(ends.begin(), ends.end(), row) - ends.begin();
}

struct Case {
  Ends ends;
  std::int64_t total, n, other;  // What the groups divide, and the other two sizes.
};

inline std::vector<Case> cases() {
  std::mt19937 engine(1);
  const auto random = [&](int groups, int most, std::int64_t n, std::int64_t other) {
    Ends sizes(groups);
    for (int& size : sizes) size = engine() % 4 == 0 ? 0 : static_cast<int>(engine() % most);
    return Case{ends_of(sizes), ends_of(sizes).back(), n, other};
  };
  Ends sparse(70);
  sparse[3] = 5, sparse[40] = 2, sparse[69] = 20;
  std::vector<Case> all{{ends_of({0, 1, 0, 129, 0}), 130, 72, 40},
                        {ends_of({64, 0, 192, 0}), 260, 9, 17},
                        {ends_of(sparse), 27, 8, 8},
                        {{30, 7, INT_MIN, 45, INT_MAX, 3}, 50, 70, 16},
                        {{0, 0}, 0, 8, 8}};
  if (!emulated)
    all.insert(all.end(), {random(8, 900, 520, 24), random(100, 40, 520, 136), random(300, 12, 130, 64),
                           random(3, 9000, 260, 16)});
  return all;
}

// `count` matrices, each after the last line of the one before.
template <class V>
struct Experts : Typed<V> {
  static constexpr bool by_rows = V::order == tg::Order::row_major;
  std::int64_t count, rows, cols;

  Experts(std::int64_t count, std::int64_t rows, std::int64_t cols)
      : Typed<V>(by_rows ? count * rows : rows, by_rows ? cols : count * cols), count(count), rows(rows), cols(cols) {}
  Experts(std::int64_t count, std::int64_t rows, std::int64_t cols, std::mt19937& engine) : Experts(count, rows, cols) {
    this->fill_small_integers(engine);
  }

  tg::Batch<V> operator*() const { return tg::batched(this->template as<V>().slice(0, 0, rows, cols), count); }
  double of(std::int64_t matrix, std::int64_t i, std::int64_t j) const {
    return by_rows ? this->at(matrix * rows + i, j) : this->at(i, matrix * cols + j);
  }
  template <class Value>
  std::string difference_from(const Value& value) {
    return difference(*this, tabulated(this->view().rows, this->view().cols, [&](auto i, auto j) {
      return by_rows ? value(i / rows, i % rows, j) : value(j / cols, i, j % cols);
    }));
  }
};

// For grouped rows: term(group, row, col, k) summed over K, and nothing after the last group.
template <class Term>
Reference by_groups(const Case& with, const Term& term) {
  const Ends ends = clamped(with.ends, with.total);
  return tabulated(with.total, with.n, [&](auto i, auto j) {
    const std::int64_t group = group_of(ends, i);
    return group == std::ssize(ends) ? NAN : sum_over(0, with.other, [&](auto k) { return term(group, i, j, k); });
  });
}

template <class Term>
auto over_its_depth(const Case& with, const Term& term) {
  return [ends = clamped(with.ends, with.total), term](auto group, auto i, auto j) {
    return sum_over(group == 0 ? 0 : ends[group - 1], ends[group], [&](auto k) { return term(i, j, k); });
  };
}
