// Compiles a GEMM and adds it to subjects().
#pragma once

#include <tilegemm/gemm.hpp>

#include "subject.hpp"

template <class A, class B, class D, class... Config>
static void add_one(Subject subject) {
  subject.input = tg::type_of<typename A::Element>;
  subject.output = tg::type_of<typename D::Element>;
  subject.a = A::order;
  subject.b = B::order;
  subject.d = D::order;
  subject.gemm = tg::detail::dispatch<tg::Combination<A, B, D, Config...>>;
  subject.name += tg::detail::text(" for ", tg::detail::kind_of(A{}), " * ", tg::detail::kind_of(B{}), " = ",
                                   tg::detail::kind_of(D{}));
  subjects().push_back(subject);
}

// With a row-major D, and as the transposed problem, which is the same kernel.
template <class A, class B, class Output, class... Config>
static void add_subject(const std::string& name) {
  Subject subject{};
  subject.name = name;
  if constexpr (sizeof...(Config) == 1) {
    using Pipe = typename tg::detail::Gemm<Config..., A, B, tg::RowMajor<Output>>::Pipe;
    subject.tile_m = Pipe::tile_m;
    subject.tile_n = Pipe::tile_n;
    subject.tile_k = Pipe::tile_k;
    subject.cluster_m = Pipe::ClusterShape::m;
    subject.cluster_n = Pipe::ClusterShape::n;
    subject.stages = Pipe::stages;
    subject.name +=
        tg::detail::text(" ", Pipe::tile_m, "x", Pipe::tile_n, "x", Pipe::tile_k, ", ", Pipe::warpgroups,
                         " warpgroups, ", Pipe::stages, " stages, cluster ", subject.cluster_m, "x", subject.cluster_n);
  }
  add_one<A, B, tg::RowMajor<Output>, Config...>(subject);
  std::swap(subject.tile_m, subject.tile_n);
  std::swap(subject.cluster_m, subject.cluster_n);
  add_one<decltype(B{}.transposed()), decltype(A{}.transposed()), tg::ColMajor<Output>, Config...>(subject);
}
