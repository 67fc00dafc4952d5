cmake_minimum_required(VERSION 3.24)
include(../../cmake/tilegemm-project.cmake)
project(tilegemm_bench LANGUAGES CXX CUDA)
tilegemm_take_library()

find_library(CUBLASLT cublasLt HINTS ${CMAKE_CUDA_IMPLICIT_LINK_DIRECTORIES} REQUIRED)

# The plain call is the slowest to compile, so each layout and each fused job has a file to itself.
foreach(part "kernels;LAYOUT=0" "kernels;LAYOUT=1" "kernels;LAYOUT=2" "kernels;LAYOUT=3" "fused;JOB=gelu" "fused;JOB=add" "fused;JOB=swiglu" "int4;JOB=int4")
  list(GET part 0 source)
  list(GET part 1 definition)
  string(MAKE_C_IDENTIFIER bench_${definition} name)
  add_library(${name} OBJECT ${source}.cu)
  target_compile_definitions(${name} PRIVATE ${definition})
  target_compile_options(${name} PRIVATE -O2)
  target_link_libraries(${name} PRIVATE tilegemm::tilegemm)
  list(APPEND parts ${name})
endforeach()

# What attention.py loads.
add_library(tilegemm-attention MODULE attention.cu)
target_link_libraries(tilegemm-attention PRIVATE tilegemm::tilegemm)

# What jobs.py loads.
add_library(tilegemm-jobs MODULE job_helpers.cu baseline.cpp)
target_link_libraries(tilegemm-jobs PRIVATE tilegemm::tilegemm ${CUBLASLT})
foreach(job fp8_tensor fp8_row fp8_block int8 tf32 int4 bf16_product grouped batched)
  add_library(job_${job} OBJECT jobs.cu)
  set_target_properties(job_${job} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_compile_definitions(job_${job} PRIVATE KIND=${job} ENTRY=run_${job})
  target_link_libraries(job_${job} PRIVATE tilegemm::tilegemm)
  target_link_libraries(tilegemm-jobs PRIVATE job_${job})
endforeach()

add_library(harness OBJECT baseline.cpp shapes.cpp timing.cpp operands.cu device.cu)
add_executable(tilegemm-bench main.cpp)
add_executable(tilegemm-survey survey.cu)
# It needs no GPU.
add_executable(tilegemm-fit fit.cu)
foreach(target harness tilegemm-bench tilegemm-survey tilegemm-fit)
  target_compile_options(${target} PRIVATE -O2)
  target_link_libraries(${target} PRIVATE tilegemm::tilegemm)
endforeach()
foreach(target tilegemm-bench tilegemm-survey)
  target_link_libraries(${target} PRIVATE harness ${parts} ${CUBLASLT})
endforeach()
