// One call that combines a choice from each of seven lists of features, and its exact result. run.py draws them.
#pragma once

#include <optional>

#include "../support/groups.hpp"
#include "../support/quantized.hpp"

namespace combination {

using tg::Order;
using tg::detail::TypeAt;

enum class Types { half, fp8, scaled, int8, tf32, fp32, quantized, fp8_quantized };
enum class Left { plain, gathered, transformed };
enum class Right { plain, gated, stacked };
enum class Problems { single, batch, pointers, views, row_groups, masked, col_groups, chunked };
enum class Step { none, inputs, row_sums, col_sums, segments };
enum class Output { plain, scattered, several, split, scaled };
enum class Schedule { chosen, multicast, swapped, split_in_cluster, split_in_memory, ping_pong, self_loading };

enum class Form { view, batch, pointers, views };

// Some matrices of one size, which a call can take in any form.
template <class V>
struct Stack : Experts<V> {
  using Experts<V>::Experts;
  std::optional<OnDevice<decltype(V::data)>> pointers;
  std::optional<OnDevice<V>> views;

  template <Form How>
  auto as() {
    const tg::Batch<V> batch = **this;
    std::vector<decltype(V::data)> starts;
    std::vector<V> each;
    for (int i = 0; i < this->count; ++i) each.push_back(batch[i]), starts.push_back(batch[i].data);
    if constexpr (How == Form::view) return batch.first;
    else if constexpr (How == Form::batch) return batch;
    else if constexpr (How == Form::pointers)
      return tg::pointer_batch(batch.first, pointers.emplace(starts).data(), this->count);
    else return tg::view_list(views.emplace(each).data(), this->count, this->rows, this->cols);
  }
};

template <class V>
Stack<V> powers_of_two(int count, int rows, int cols, std::mt19937& engine) {
  Stack<V> scales(count, rows, cols);
  scales.fill([&](auto...) { return (1 << engine() % 3) / 2.0; });
  return scales;
}

struct Difference {
  __device__ float operator()(float x, float y) const { return x - 2 * y; }
};

struct WithNegative {
  __device__ tg::Values<2> operator()(float x) const { return {x, 1 - x}; }
};

// The bits of `Variant` pick the orders and D's type.
template <Types T, Left L, Right R, Problems P, Step S, Output O, Schedule How, int Variant>
class Combination {
  static constexpr bool is_quantized = T == Types::quantized || T == Types::fp8_quantized;
  static constexpr bool is_list = P == Problems::pointers || P == Problems::views;
  static constexpr bool is_batch = P == Problems::batch || is_list;
  static constexpr bool cuts_rows = P == Problems::row_groups || P == Problems::masked;
  // Lists and chunks are never copied, and a Config's gated weights are wider if they are row-major.
  static constexpr bool is_k_major = is_list || P == Problems::chunked;
  static constexpr auto order_of(int bit, Order usual, bool is_fixed) {
    return is_fixed || (Variant >> bit & 1) == 0 ? usual : tg::detail::opposite(usual);
  }

  using Input = TypeAt<static_cast<int>(T), bf16, e4m3, e4m3, std::int8_t, tg::Tf32, float, bf16, e4m3>;
  using Weight = std::conditional_t<is_quantized, bf16, Input>;
  using Format = TypeAt<Variant % 2, tg::Int4Format<bf16, 128>, tg::Mxfp4Format<bf16>>;
  using A = tg::View<Input, order_of(1, Order::row_major, is_k_major)>;
  using B = tg::View<Weight, order_of(2, Order::col_major, is_k_major || R == Right::gated)>;
  using D = tg::View<std::conditional_t<O == Output::scaled, e4m3, TypeAt<(Variant >> 3 & 1), float, bf16>>,
                     order_of(4, Order::row_major, false)>;
  using Floats = tg::RowMajor<float>;

  static constexpr Form form = !is_batch ? Form::view : P == Problems::views ? Form::views : Form::batch;
  static constexpr Form a_form = L == Left::gathered && form == Form::batch ? Form::view : form;
  static constexpr Form b_form = cuts_rows ? Form::batch : P == Problems::pointers ? Form::pointers : form;
  static constexpr Form d_form = P == Problems::col_groups ? Form::batch
                                 : P == Problems::pointers ? Form::pointers
                                                           : form;
  static constexpr Form side_form(Form values) { return values == Form::view ? values : Form::batch; }

  static constexpr bool swaps = How == Schedule::swapped || is_quantized;
  using Tile =
      tg::Tile<R == Right::gated && swaps ? 128 : 64, swaps ? 16 : 32, is_quantized ? 128 : 128 / sizeof(Weight)>;
  template <class... More>
  using Config = tg::Config<Tile, tg::Stages<2>, More...>;
  using One = tg::Warpgroups<1>;
  using Kernel =
      TypeAt<static_cast<int>(How), Way<D>, Way<D, Config<One, tg::Cluster<2, 1>>>, Way<D, Config<One, tg::Swap>>,
             Way<D, Config<One, tg::SplitK<2>>>, Way<D, Config<One, tg::SplitK<1, 2>>>, Way<D, Config<tg::PingPong>>,
             Way<D, Config<One, tg::CpAsync, tg::NoProducer>>>;

  static constexpr int count = 3, rank = 24, first_part = 64, segment = 32;
  std::mt19937 engine_;
  int draw(int most) { return static_cast<int>(engine_() % most); }
  const int scale_ = emulated ? 1 : 1 + draw(5);
  const int m_ = count * (1 + draw(50 * scale_)), n_ = first_part + 1 + draw(80 * scale_), k_ = 1 + draw(300 * scale_);
  const int a_count_ = a_form == Form::view ? 1 : count, b_count_ = b_form == Form::view ? 1 : count,
            d_count_ = d_form == Form::view ? 1 : count;

  Stack<A> a_{a_count_, m_, k_, engine_}, second_a_{a_count_, m_, rank, engine_};
  Stack<B> b_{b_count_, k_, n_, engine_}, up_{b_count_, k_, n_, engine_}, second_b_{b_count_, rank, n_, engine_};
  Stack<Floats> a_scales_ = powers_of_two<Floats>(a_count_, m_, blocks_in(k_), engine_),
                b_scales_ = powers_of_two<Floats>(b_count_, blocks_in(k_), blocks_in(n_), engine_),
                factors_ = powers_of_two<Floats>(1, 1, k_, engine_);
  const PlainWeights<Format> codes_{b_count_, k_, n_, engine_}, up_codes_{b_count_, k_, n_, engine_};
  std::vector<PackedBatch<Format>> packed_;
  const Typed<tg::RowMajor<bf16>> bias_{1, n_, engine_}, c_{m_, n_, engine_};
  const Ends ends_ = draw_ends(), sources_ = draw_rows(), places_ = draw_rows();
  const Ints device_ends_{ends_}, device_sources_{sources_}, device_places_{places_};
  const int d_cols_ = O == Output::split ? first_part : n_;
  Stack<D> d_{d_count_, m_, d_cols_};
  // The second output, the second part, or the scales.
  Stack<Floats> other_{d_count_, m_, O == Output::split ? n_ - first_part : O == Output::scaled ? blocks_in(n_) : n_};
  const int result_sets_ = S == Step::col_sums && cuts_rows ? count : d_count_;
  Typed<Floats> results_{result_sets_, S == Step::col_sums ? n_ : m_, packed};

  Ends draw_ends() {
    const int share = (P == Problems::col_groups ? k_ : m_) / count + 1;
    const Ends sizes{draw(share), draw(share), draw(share)};
    return P == Problems::masked ? sizes : ends_of(sizes);
  }

  // A permutation, with one index that is outside the matrix.
  Ends draw_rows() {
    Ends rows(m_);
    std::iota(rows.begin(), rows.end(), -1);
    std::shuffle(rows.begin(), rows.end(), engine_);
    return rows;
  }

  auto left() {
    const auto stored = [&] {
      if constexpr (T == Types::scaled)
        return tg::block_scaled<1, 128>(a_.template as<a_form>(), a_scales_.template as<side_form(a_form)>());
      else return a_.template as<a_form>();
    }();
    const auto wrapped = [&] {
      if constexpr (L == Left::gathered) return tg::indexed_rows(stored, device_sources_.data(), m_);
      else if constexpr (L == Left::transformed) return tg::transformed(stored, tg::scale_cols(factors_.data()));
      else return stored;
    }();
    const auto a = [&] {
      if constexpr (R == Right::stacked) return tg::side_by_side(wrapped, second_a_.template as<a_form>());
      else return wrapped;
    }();
    if constexpr (P == Problems::row_groups) return tg::group_rows(a, device_ends_.data());
    else if constexpr (P == Problems::masked) return tg::masked_rows(a, device_ends_.data(), 8);
    else if constexpr (P == Problems::col_groups) return tg::group_cols(a, device_ends_.data());
    else if constexpr (P == Problems::chunked) return tg::chunked_rows(a, {.rows = 128, .first = (m_ - 1) / 128});
    else return a;
  }

  auto weights([[maybe_unused]] Stack<B>& values, [[maybe_unused]] const PlainWeights<Format>& codes) {
    if constexpr (is_quantized && b_form == Form::view) return packed_.emplace_back(codes.pack()).batch.first;
    else if constexpr (is_quantized) return packed_.emplace_back(codes.pack()).batch;
    else if constexpr (T == Types::scaled)
      return tg::block_scaled<128, 128>(values.template as<b_form>(), b_scales_.template as<side_form(b_form)>());
    else return values.template as<b_form>();
  }

  auto right() {
    if constexpr (R == Right::gated) return tg::gated(weights(b_, codes_), weights(up_, up_codes_));
    else if constexpr (R == Right::stacked)
      return tg::stacked(weights(b_, codes_), second_b_.template as<is_quantized ? side_form(b_form) : b_form>());
    else return weights(b_, codes_);
  }

  auto output() {
    const auto d = d_.template as<d_form>();
    if constexpr (O == Output::scattered) return tg::indexed_rows(d, device_places_.data(), m_);
    else if constexpr (O == Output::several) return tg::outputs(d, other_.template as<d_form>());
    else if constexpr (O == Output::split) return tg::split_cols(d, other_.template as<d_form>());
    else if constexpr (O == Output::scaled)
      return tg::power_of_two_scales(tg::block_scaled<1, 128>(d, other_.template as<side_form(d_form)>()));
    else return d;
  }

  auto epilogue() {
    const auto before = [] {
      if constexpr (R == Right::gated) return tg::map(Difference{});
      else return tg::detail::Identity{};
    }();
    const auto steps = [&] {
      if constexpr (S == Step::inputs) return before | tg::bias(bias_.data()) | tg::add(*c_);
      else if constexpr (S == Step::row_sums) return before | tg::reduce_rows<tg::Sum>(results_.data());
      else if constexpr (S == Step::col_sums) return before | tg::reduce_cols<tg::Sum>(results_.data());
      else if constexpr (S == Step::segments)
        return before | tg::reduce_segments<segment, tg::Sum>() | tg::map(Difference{});
      else return before;
    }();
    if constexpr (O == Output::several) return steps | tg::map(WithNegative{});
    else return steps;
  }

  // Which of B's matrices multiplies a row, or `count` if none does.
  int weights_for(int matrix, int row) const {
    const int capacity = m_ / count;
    if (P == Problems::masked) return row % capacity < ends_[row / capacity] ? row / capacity : count;
    return P == Problems::row_groups ? static_cast<int>(group_of(ends_, row)) : matrix % b_count_;
  }

  // A row of D's values after the steps, or nothing if it is in no group.
  std::vector<double> exact_row(int matrix, int row) const {
    const int of_b = weights_for(matrix, row), of_a = matrix % a_count_,
              source = L == Left::gathered ? sources_[row] : row;
    if (of_b == count) return {};
    const bool cuts_k = P == Problems::col_groups;
    const int begin = cuts_k && matrix > 0 ? ends_[matrix - 1] : 0, end = source < 0 ? 0 : cuts_k ? ends_[matrix] : k_;
    std::vector<double> values(n_);
    for (int j = 0; j < n_; ++j) {
      const auto product = [&](const Stack<B>& b, const PlainWeights<Format>& codes) {
        return sum_over(begin, end, [&](auto k) {
          const double scales =
              T == Types::scaled ? a_scales_.of(of_a, source, k / 128) * b_scales_.of(of_b, k / 128, j / 128) : 1;
          return a_.of(of_a, source, k) * (L == Left::transformed ? factors_.at(0, k) : 1) * scales *
                 (is_quantized ? codes(of_b, k, j) : b.of(of_b, k, j));
        });
      };
      values[j] = product(b_, codes_) - (R == Right::gated ? 2 * product(up_, up_codes_) : 0);
      if (R == Right::stacked)
        values[j] += sum_over(0, rank, [&](auto k) { return second_a_.of(of_a, row, k) * second_b_.of(of_b, k, j); });
      if (S == Step::inputs) values[j] += bias_.at(0, j) + c_.at(row, j);
    }
    for (int first = 0; S == Step::segments && first < n_; first += segment) {
      const int last = std::min(first + segment, n_);
      const double sum = sum_over(first, last, [&](auto j) { return values[j]; });
      for (int j = first; j < last; ++j) values[j] -= 2 * sum;
    }
    return values;
  }

  static double scale_of_block(const std::vector<double>& row, std::int64_t block) {
    double largest = 448 * 0x1p-126;
    for (std::int64_t j = 128 * block; j < std::min(128 * block + 128, std::ssize(row)); ++j)
      largest = std::max(largest, std::fabs(row[j]));
    return std::exp2(std::ceil(std::log2(largest / 448)));
  }

  std::string first_difference() {
    // By the row of D that each is stored in.
    std::vector<std::vector<double>> rows(std::size_t{1} * d_count_ * m_);
    Reference sums(results_.view().rows * results_.view().cols, S == Step::col_sums ? 0 : NAN);
    for (int matrix = 0; matrix < d_count_; ++matrix)
      for (int i = 0; i < m_; ++i) {
        const std::vector<double> row = exact_row(matrix, i);
        const int place = O == Output::scattered ? places_[i] : i, set = cuts_rows ? weights_for(matrix, i) : matrix;
        if (place >= 0) rows[matrix * m_ + place] = row;
        if (S == Step::row_sums && !row.empty()) sums[matrix * m_ + i] = std::accumulate(row.begin(), row.end(), 0.0);
        for (int j = 0; S == Step::col_sums && j < std::ssize(row); ++j) sums[set * n_ + j] += row[j];
      }
    const auto expecting = [&](const auto& value) {
      return [&, value](auto matrix, auto i, auto j) {
        const std::vector<double>& row = rows[matrix * m_ + i];
        return row.empty() ? NAN : value(row, j);
      };
    };
    return d_.difference_from(expecting([](const auto& row, auto j) {
      return O == Output::scaled ? row[j] / scale_of_block(row, j / 128) : row[j];
    })) + other_.difference_from(expecting([](const auto& row, auto j) -> double {
      if (O == Output::scaled) return scale_of_block(row, j);
      return O == Output::several ? 1 - row[j] : O == Output::split ? row[first_part + j] : NAN;
    })) + difference(results_, sums);
  }

 public:
  explicit Combination(unsigned seed) : engine_(seed) {}

  // "ok", the call's refusal, or what is wrong with its result.
  std::string outcome() {
    const tg::Status status = Kernel::gemm(left(), right(), output(), epilogue(), quietly);
    const std::string wrong = status.ok() ? first_difference() : "";
    return wrong.empty() ? status.message() : tg::detail::text(m_, " x ", n_, " x ", k_, ": ", wrong);
  }
};

// Prints the first outcome that is not "ok", if there is one among a few sizes.
template <class Features>
void print_outcome(unsigned seed) {
  std::string outcome = "ok";
  for (unsigned size = 0; size < (emulated ? 2 : 6) && outcome == "ok"; ++size)
    outcome = Features(seed + size).outcome();
  std::printf("outcome: %s\n", outcome.substr(0, outcome.find('\n')).c_str());
}

}  // namespace combination
