cmake_minimum_required(VERSION 3.24)
include(../../cmake/tilegemm-project.cmake)
project(tilegemm_bench LANGUAGES CXX CUDA)
tilegemm_take_library()

find_library(CUBLASLT cublasLt HINTS ${CMAKE_CUDA_IMPLICIT_LINK_DIRECTORIES} REQUIRED)

# The plain call is the slowest to compile, so each layout has a file to itself.
foreach(layout 0 1 2 3)
  add_library(bench_layout_${layout} OBJECT kernels.cu)
  target_compile_definitions(bench_layout_${layout} PRIVATE LAYOUT=${layout})
  target_compile_options(bench_layout_${layout} PRIVATE -O2)
  target_link_libraries(bench_layout_${layout} PRIVATE tilegemm::tilegemm)
  list(APPEND layouts bench_layout_${layout})
endforeach()

add_executable(tilegemm-bench main.cpp baseline.cpp shapes.cpp timing.cpp operands.cu)
target_compile_options(tilegemm-bench PRIVATE -O2)
target_link_libraries(tilegemm-bench PRIVATE tilegemm::tilegemm ${layouts} ${CUBLASLT})
