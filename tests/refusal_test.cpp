// Bad input gets a Status that names the argument and the numbers, and changes nothing.
#include <cuda_runtime.h>
#include <doctest/doctest.h>

#include "support/subject.hpp"

namespace {

struct Call {
  Matrix a_matrix{tg::Type::bf16, tg::Order::row_major, 32, 64};
  Matrix b_matrix{tg::Type::bf16, tg::Order::col_major, 64, 48};
  Matrix d_matrix{tg::Type::bf16, tg::Order::row_major, 32, 48};
  tg::AnyView a = a_matrix.view(), b = b_matrix.view(), d = d_matrix.view();
  tg::Options options;

  void refused(tg::Code code, const std::string& words) {
    const tg::Status status = tg::dynamic_gemm(a, b, d, options);
    INFO(status.message());
    CHECK(status.code() == code);
    CHECK(status.message().find(words) != std::string::npos);
    CHECK_THROWS_WITH_AS(status.check(), status.message().c_str(), tg::Error);
    CHECK(cudaGetLastError() == cudaSuccess);
    d_matrix.download();
    CHECK(d_matrix.untouched());
  }
};

const void* moved(const void* pointer, int bytes) { return static_cast<const char*>(pointer) + bytes; }

}  // namespace

TEST_CASE_FIXTURE(Call, "refuses bad sizes") {
  SUBCASE("K differs") { b.rows = 63, refused(tg::Code::invalid_shape, "A is 32 x 64, B is 63 x 48 and D is 32 x 48"); }
  SUBCASE("M differs") { d.rows = 31, refused(tg::Code::invalid_shape, "D is 31 x 48"); }
  SUBCASE("N differs, though D is empty") { d.cols = 0, refused(tg::Code::invalid_shape, "D is 32 x 0"); }
  SUBCASE("negative") { a.cols = b.rows = -1, refused(tg::Code::invalid_shape, "A is 32 x -1"); }
  SUBCASE("past the limit") {
    b.cols = d.cols = tg::max_extent + 1, refused(tg::Code::invalid_shape, "from 0 to 2147479552");
  }
  SUBCASE("a negative cap") { options.max_sms = -1, refused(tg::Code::invalid_value, "max_sms is -1"); }
}

TEST_CASE_FIXTURE(Call, "refuses bad pointers") {
  std::vector<bf16> host(64 * 48);
  SUBCASE("null") { a.data = nullptr, refused(tg::Code::invalid_pointer, "A is 32 x 64 but its pointer is null"); }
  SUBCASE("odd") {
    b.data = moved(b.data, 1), refused(tg::Code::invalid_pointer, "B's pointer is 1 past a multiple of its 2-byte");
  }
  SUBCASE("on the host") {
    if (can_test_host_memory())
      b.data = host.data(), refused(tg::Code::invalid_pointer, "B points to ordinary host memory");
  }
  SUBCASE("const") { d.writable = false, refused(tg::Code::invalid_pointer, "D was made from a pointer to const"); }
}

TEST_CASE_FIXTURE(Call, "refuses bad strides") {
  SUBCASE("short") {
    a.ld = 63, refused(tg::Code::invalid_stride, "A's leading dimension is 63 but its rows are 64 long");
  }
  SUBCASE("negative") {
    b.ld = -64, refused(tg::Code::invalid_stride, "B's leading dimension is -64 but its columns are 64");
  }
  SUBCASE("zero") { d.ld = 0, refused(tg::Code::invalid_stride, "D's leading dimension is 0"); }
  SUBCASE("huge") { d.ld = INT64_MAX, refused(tg::Code::invalid_stride, "the most it can be is 549755813880"); }
}

TEST_CASE_FIXTURE(Call, "refuses a D that overlaps an input") {
  SUBCASE("the same start") {
    a.data = d.data, refused(tg::Code::overlap, "D overlaps A, which starts 0 bytes from it");
  }
  SUBCASE("one element") { b.data = moved(d.data, (32 * 48 - 1) * 2), refused(tg::Code::overlap, "D overlaps B"); }
}

TEST_CASE_FIXTURE(Call, "refuses a workspace that will not do") {
  a.cols = b.rows = a.ld = 63;
  const std::size_t needed = tg::dynamic_workspace_bytes(a, b, d);
  REQUIRE(needed == 32 * 64 * 2);
  const auto memory = device_memory(needed + 16);
  std::vector<float4> host(needed / 16);
  SUBCASE("small") {
    options.workspace = {memory.get(), needed - 1},
    refused(tg::Code::workspace, "has 4095 bytes and this call needs 4096");
  }
  SUBCASE("null") { options.workspace = {nullptr, needed}, refused(tg::Code::invalid_pointer, "the workspace"); }
  SUBCASE("misaligned") {
    options.workspace = {static_cast<char*>(memory.get()) + 8, needed}, refused(tg::Code::invalid_pointer, "16-byte");
  }
  SUBCASE("on the host") {
    if (can_test_host_memory())
      options.workspace = {host.data(), needed}, refused(tg::Code::invalid_pointer, "the workspace points to");
  }
  SUBCASE("an input") {
    options.workspace = {const_cast<void*>(b.data), needed}, refused(tg::Code::overlap, "the workspace overlaps");
  }
}

TEST_CASE_FIXTURE(Call, "asks an allocator for scratch memory only if it needs some") {
  struct Pool {
    std::shared_ptr<void> memory = device_memory(4096);
    std::vector<std::size_t> asked = {};
  } pool;
  const auto allocate = [](void* context, std::size_t bytes) {
    Pool& given = *static_cast<Pool*>(context);
    return given.asked.push_back(bytes), given.memory.get();
  };
  options.allocator = {allocate, &pool};
  SUBCASE("that has it") {
    REQUIRE(tg::dynamic_gemm(a, b, d, options).message() == "ok");
    CHECK(pool.asked.empty());
    a.cols = b.rows = a.ld = 63;
    REQUIRE(tg::dynamic_gemm(a, b, d, options).message() == "ok");
    CHECK(pool.asked == std::vector<std::size_t>{4096});
  }
  SUBCASE("that has none") {
    a.cols = b.rows = a.ld = 63;
    pool.memory = nullptr;
    refused(tg::Code::workspace, "the allocator did not give 4096 bytes");
  }
}

TEST_CASE_FIXTURE(Call, "refuses a combination that was not compiled") {
  d.type = tg::Type::f16;
  refused(tg::Code::unsupported, "add Combination<RowMajor<__nv_bfloat16>, ColMajor<__nv_bfloat16>, RowMajor<__half>>");
}

TEST_CASE("slices side by side in one buffer do not overlap") {
  std::mt19937 engine(1);
  Matrix both(tg::Type::bf16, tg::Order::row_major, 20, 64 + 24), b(tg::Type::bf16, tg::Order::col_major, 64, 24);
  both.fill_small_integers(engine);
  b.fill_small_integers(engine);
  const Reference expected = product_of(both, b, {}, 0, 64);
  const auto whole = both.as<tg::RowMajor<bf16>>();
  CHECK(tg::dynamic_gemm(whole.slice(0, 0, 20, 64), b.view(), whole.slice(0, 63, 20, 24)).code() == tg::Code::overlap);
  REQUIRE(tg::dynamic_gemm(whole.slice(0, 0, 20, 64), b.view(), whole.slice(0, 64, 20, 24)).message() == "ok");
  both.download();
  int wrong = 0;
  for (int i = 0; i < 20 * 24; ++i) wrong += both.at(i / 24, 64 + i % 24) != expected[i];
  CHECK(wrong == 0);
}

TEST_CASE("an error of the caller's stays pending") {
  REQUIRE(cudaSetDevice(1 << 20) == cudaErrorInvalidDevice);
  CHECK(failure(subjects()[0], {9, 9, 9, packed, packed, packed}) == "");
  CHECK(cudaGetLastError() == cudaErrorInvalidDevice);
}
