// Views that have broken other libraries.
#include <cuda_runtime.h>
#include <doctest/doctest.h>

#include <algorithm>

#include "support/subject.hpp"

namespace {

// The plain calls, and with each of the output types, one kernel for each loader.
std::vector<Subject> representatives() {
  std::vector<Subject> chosen;
  std::vector<std::string> seen;
  for (const Subject& subject : subjects()) {
    const std::string kind =
        subject.name.substr(0, subject.name.find(',')) + (subject.output == tg::Type::f32 ? "4" : "2");
    if (!subject.is_plain() && std::find(seen.begin(), seen.end(), kind) != seen.end()) continue;
    seen.push_back(kind);
    chosen.push_back(subject);
  }
  return chosen;
}

constexpr auto rows = tg::Order::row_major, cols = tg::Order::col_major;

}  // namespace

TEST_CASE("slice and transposed address the same elements") {
  float values[6 * 10]{};
  const auto view = tg::row_major(values, 6, 8, 10);
  CHECK(&view(2, 3) == values + 23);
  CHECK(&view.transposed()(3, 2) == values + 23);
  CHECK(&view.slice(1, 2, 3, 3)(1, 1) == values + 23);
  CHECK(view.slice(4, 6, 5, 5).rows == 2);
  CHECK(view.slice(4, 6, 5, 5).cols == 2);
  CHECK(view.slice(7, 0, 1, 1).rows == 0);
  CHECK(view.slice(-1, 0, 1, 1).rows < 0);
  CHECK(tg::col_major(values, 6, 8).ld == 6);
}

TEST_CASE("a store stops at D's last column, inside a wider buffer") {
  for (const Subject& subject : representatives())
    for (const int n : {466, 470}) CHECK(failure(subject, {.m = 32, .n = n, .k = 64, .d = {0, 512 - n}}) == "");
}

TEST_CASE("any one pointer may be misaligned") {
  for (const Subject& subject : representatives())
    for (const int offset : {1, 2, 4}) {
      const int size = emulated ? 72 : 128;
      CHECK(failure(subject, {.m = size, .n = size, .k = size, .a = {offset}}) == "");
      CHECK(failure(subject, {.m = size, .n = size, .k = size, .b = {offset}}) == "");
      CHECK(failure(subject, {.m = size, .n = size, .k = size, .d = {offset}}) == "");
    }
}

TEST_CASE("each leading dimension is its own") {
  for (const Subject& subject : representatives()) {
    CHECK(failure(subject, {.m = 72, .n = 88, .k = 104, .a = {0, 512}}) == "");
    CHECK(failure(subject, {.m = 72, .n = 88, .k = 104, .b = {0, 512}}) == "");
    CHECK(failure(subject, {.m = 72, .n = 88, .k = 104, .d = {0, 512}}) == "");
    CHECK(failure(subject, {9, 1733, 21, packed, packed, packed}) == "");
  }
}

TEST_CASE("empty sizes follow the BLAS rules") {
  const auto* none = static_cast<const bf16*>(nullptr);
  Matrix input(tg::Type::bf16, rows, 128, 128), d(tg::Type::bf16, rows, 128, 128);
  const auto square = input.as<tg::RowMajor<const bf16>>();
  CHECK(tg::dynamic_gemm(tg::row_major(none, 0, 128), square.transposed(), tg::row_major<bf16>(nullptr, 0, 128)).ok());
  CHECK(tg::dynamic_gemm(square, tg::col_major(none, 128, 0), d.as<tg::RowMajor<bf16>>().slice(0, 0, 128, 0)).ok());
  d.download();
  CHECK(d.untouched());
  CHECK(tg::dynamic_gemm(tg::row_major(none, 128, 0, -7), tg::col_major(none, 0, 128), d.view()).message() == "ok");
  CHECK(difference(d, Reference(128 * 128)) == "");
  CHECK(cudaGetLastError() == cudaSuccess);
}

TEST_CASE("the leading dimension of a single line may be anything") {
  std::mt19937 engine(1);
  for (const std::int64_t ld : {std::int64_t{0}, std::int64_t{1}, std::int64_t{-3}, INT64_MAX}) {
    Matrix a(tg::Type::bf16, rows, 1, 100), b(tg::Type::bf16, cols, 100, 1), d(tg::Type::bf16, rows, 1, 1);
    a.fill_small_integers(engine);
    b.fill_small_integers(engine);
    tg::AnyView views[]{a.view(), b.view(), d.view()};
    for (tg::AnyView& view : views) view.ld = ld;
    CHECK(tg::dynamic_gemm(views[0], views[1], views[2]).message() == "ok");
    CHECK(difference(d, product_of(a, b)) == "");
  }
}

TEST_CASE("offsets past 2^31 and 2^32 elements") {
  constexpr std::int64_t lines = 6, size = 64;
  // One operand at a time has six lines, 2^30 elements apart. Only those lines are ever touched.
  const auto memory = device_memory(((lines - 1) * ((std::int64_t{1} << 30) + 1) + size) * 4);
  std::mt19937 engine(1);
  for (const Subject& subject : representatives())
    for (const std::int64_t ld : {std::int64_t{1} << 30, (std::int64_t{1} << 30) + 1})
      for (int far = 0; far < 3; ++far) {
        const bool by_rows = (far == 0 ? subject.a : far == 1 ? subject.b : subject.d) == rows;
        const std::int64_t m = by_rows && far != 1 ? lines : size, n = !by_rows && far != 0 ? lines : size;
        const std::int64_t k = m == size && n == size ? lines : size;
        Matrix matrices[]{
            {subject.input, subject.a, m, k}, {subject.weights, subject.b, k, n}, {subject.output, subject.d, m, n}};
        for (int i = 0; i < 2; ++i) matrices[i].fill_small_integers(engine);
        tg::AnyView views[]{matrices[0].view(), matrices[1].view(), matrices[2].view()};
        const tg::AnyView near = views[far];
        views[far].data = memory.get();
        views[far].ld = ld;
        const auto copy_lines = [&](const tg::AnyView& to, const tg::AnyView& from) {
          for (std::int64_t line = 0; line < lines; ++line)
            must(cudaMemcpy(static_cast<char*>(const_cast<void*>(to.data)) + line * to.ld * to.element_bytes(),
                            static_cast<const char*>(from.data) + line * from.ld * from.element_bytes(),
                            size * to.element_bytes(), cudaMemcpyDefault));
        };
        copy_lines(views[far], near);
        INFO(subject.name, ", operand ", far, ", leading dimension ", ld);
        CHECK(subject.gemm(views[0], views[1], views[2], {.on_portable = tg::OnPortable::allow}).message() == "ok");
        copy_lines(near, views[far]);
        CHECK(difference(matrices[2], product_of(matrices[0], matrices[1])) == "");
      }
}

TEST_CASE("any cap on the SMs") {
  for (const Subject& subject : representatives())
    for (const int cap : {1, 2, 7, 1000})
      CHECK(failure(subject, {.m = 200, .n = 264, .k = 40, .options = {.max_sms = cap}}) == "");
}

TEST_CASE("a block stores tile after tile of an unaligned D, with enough steps of K for the pieces or too few") {
  for (const Subject& subject : representatives())
    for (const int k : {130, 520})
      CHECK(failure(subject, {.m = 100, .n = 777, .k = k, .d = {1}, .options = {.max_sms = 1}}) == "");
}
