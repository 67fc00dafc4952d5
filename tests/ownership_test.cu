// The ownership model's own operations, on rings that the kernel builds itself.
#include <doctest/doctest.h>

#include <tilegemm/gemm.hpp>

#include "support/subject.hpp"

namespace {

using A = tg::RowMajor<const __half>;
using B = tg::ColMajor<const __half>;
using D = tg::RowMajor<float>;

constexpr int rows = 128, cols = 64, depth = 64;
using Crew = tg::Crew<tg::Config<tg::Warpgroups<2>, tg::Producer>>;
using Ring =
    tg::Ring<Crew, 3, tg::SharedTile<__half, rows, depth, A::order>, tg::SharedTile<__half, depth, cols, B::order>>;
using Sum = tg::Accumulator<64, cols>;

// Every pattern returns the product of the steps that it keeps().
struct Pattern {
  static bool keeps(int) { return true; }
};

__device__ void add(Sum& sum, const Sum& part) {
  TILEGEMM_UNROLL
  for (int i = 0; i < Sum::size; ++i) sum.set(i, sum.get(i) + part.get(i));
}

// One warpgroup dawdles, so that a stage released early would be overwritten under it.
struct RegisterA : Pattern {
  static __device__ Sum consume(Ring& ring, int steps) {
    return tg::accumulate(tg::fresh, steps, [&](int) {
      if (threadIdx.x >= 256) __nanosleep(2000);
      auto stage = ring.acquire();
      auto a = stage.load<0>();
      return tg::operands(std::move(a), std::move(stage));
    });
  }
};

// The older result is read while the younger group runs.
struct PartialWait : Pattern {
  static __device__ Sum consume(Ring& ring, int steps) {
    Sum sum;
    for (int pair = 0; pair < steps / 2; ++pair) {
      auto both = tg::issue(tg::fresh, tg::operands(ring.acquire())).issue(tg::fresh, tg::operands(ring.acquire()));
      auto [older, rest] = std::move(both).wait();
      add(sum, older);
      tg::keep_order(sum);
      add(sum, std::move(rest).wait());
    }
    return tg::accumulate(std::move(sum), steps % 2, [&](int) { return tg::operands(ring.acquire()); });
  }
};

// nvcc is apt to evaluate the arguments of a later call in a chain first.
struct Chained : Pattern {
  static __device__ Sum consume(Ring& ring, int steps) {
    Sum sum;
    bool in_order = true;
    for (int triple = 0; triple < steps / 3; ++triple) {
      int taken = 0;
      const auto next = [&](int place) {
        in_order &= place == taken++;
        return tg::operands(ring.acquire());
      };
      auto [older, rest] = tg::issue(tg::fresh, next(0)).chain(next(1)).wait().issue(tg::fresh, next(2)).wait();
      add(sum, older);
      add(sum, std::move(rest).wait());
    }
    if (!in_order) sum.set(0, NAN);
    return tg::accumulate(std::move(sum), steps % 3, [&](int) { return tg::operands(ring.acquire()); });
  }
};

// Wait, issue, then use: the loop that ptxas keeps asynchronous.
struct Promotion : Pattern {
  static __device__ Sum consume(Ring& ring, int steps) {
    Sum sum;
    tg::pipelined(
        steps - 1, tg::issue(tg::fresh, tg::operands(ring.acquire())),
        [&](auto pending, int) {
          auto next = tg::operands(ring.acquire());
          auto part = std::move(pending).wait();
          auto busy = tg::issue(tg::fresh, std::move(next));
          add(sum, part);
          tg::keep_order(sum);
          return busy;
        },
        [&](auto pending) { add(sum, std::move(pending).wait()); });
    return sum;
  }
};

struct Borrowed : Pattern {
  static __device__ Sum consume(Ring& ring, int steps) {
    Sum sum;
    for (int step = 0; step < steps; ++step) {
      const auto stage = ring.acquire();
      sum = tg::issue(std::move(sum), tg::operands(stage, stage)).wait();
    }
    return sum;
  }
};

// Each element of A is doubled and halved again on its way through the registers.
struct Converted : Pattern {
  static __device__ Sum consume(Ring& ring, int steps) {
    return tg::accumulate(Sum{}, steps, [&](int) {
      auto stage = ring.acquire();
      auto wide = stage.load().convert<float>();
      wide.transform([](tg::Coord, float value) { return 2 * value; });
      auto a = wide.clone().convert<__half>();
      a.transform([](tg::Coord, __half value) { return tg::from_float<__half>(tg::to_float(value) / 2); });
      return tg::operands(std::move(a), std::move(stage));
    });
  }
};

// A dropped stage releases itself, and a dropped group waits and then does.
struct Dropped {
  static bool keeps(int step) { return step % 3 == 0; }

  static __device__ Sum consume(Ring& ring, int steps) {
    Sum sum;
    for (int step = 0; step < steps; ++step) {
      auto stage = ring.acquire();
      if (step % 3 == 0) sum = tg::issue(std::move(sum), tg::operands(std::move(stage))).wait();
      else if (step % 3 == 1) static_cast<void>(tg::issue(tg::fresh, tg::operands(std::move(stage))));
    }
    return sum;
  }
};

template <class Consumer>
__global__ void __launch_bounds__(Crew::threads, 1) run_pattern(A a, B b, D d, int steps) {
  const Crew crew;
  Ring ring(tg::dynamic_shared<Ring::Storage>(), crew);
  crew.split(
      [&] {
        for (int step = 0; step < steps; ++step)
          ring.load(tg::tile_at(a, {0, step * depth}), tg::tile_at(b, {step * depth, 0}));
      },
      [&] { tg::store(Consumer::consume(ring, steps), d, {64 * crew.warpgroup(), 0}); });
}

}  // namespace

TEST_CASE_TEMPLATE("ownership patterns give the exact product", Consumer, RegisterA, PartialWait, Chained, Promotion,
                   Borrowed, Converted, Dropped) {
  std::mt19937 engine(1);
  for (const int steps : {1, 2, 3, 4, emulated ? 7 : 64}) {
    Matrix a = Matrix::of<A>(rows, std::int64_t{steps} * depth), b = Matrix::of<B>(std::int64_t{steps} * depth, cols),
           d = Matrix::of<D>(rows, cols);
    a.fill_small_integers(engine);
    b.fill_small_integers(engine);
    Reference expected;
    for (std::int64_t step = 0; step < steps; ++step)
      if (Consumer::keeps(static_cast<int>(step)))
        expected = product_of(a, b, expected, step * depth, (step + 1) * depth);
    CAPTURE(steps);
    CHECK(tg::launch<tg::Block<Crew::threads, sizeof(Ring::Storage)>>(
              run_pattern<Consumer>, 1, {.on_portable = tg::OnPortable::allow}, a.as<A>(), b.as<B>(), d.as<D>(), steps)
              .message() == "ok");
    CHECK(difference(d, expected) == "");
  }
}
