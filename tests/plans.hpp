// Plans from plain_kernels.cu, so that its catalogues are compiled only once.
#pragma once

#include <string>
#include <vector>

#include <tilegemm/gemm.hpp>

// For RowMajor * ColMajor = RowMajor in bf16, and for ColMajor * RowMajor in f16 into a RowMajor of float.
tilegemm::Status plan_of(tilegemm::Plan& plan, const tilegemm::AnyView& a, const tilegemm::AnyView& b,
                         const tilegemm::AnyView& d, const tilegemm::Options& options = {});

// How each description of a kernel of the current path begins.
std::vector<std::string> catalogue_tiles();
