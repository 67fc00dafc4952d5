cmake_minimum_required(VERSION 3.24)
include(../cmake/tilegemm-project.cmake)
project(tilegemm_examples LANGUAGES CXX CUDA)
tilegemm_take_library()

set(examples quickstart cross_entropy nearest_centre convolution chained promotion_loop attention mixture_of_experts)
foreach(example ${examples})
  add_executable(${example} ${example}.cu)
  target_compile_options(${example} PRIVATE -O2)
  target_link_libraries(${example} PRIVATE tilegemm::tilegemm)
endforeach()

# Serialized on purpose, so only built when asked for.
add_executable(promotion_loop_raw EXCLUDE_FROM_ALL promotion_loop.cu)
set_target_properties(promotion_loop_raw PROPERTIES CUDA_ARCHITECTURES 90a-real)
target_compile_definitions(promotion_loop_raw PRIVATE RAW_PTX)
target_link_libraries(promotion_loop_raw PRIVATE tilegemm::tilegemm)

# A source file has one language in each directory, so the same files are built as plain C++ in another.
add_subdirectory(emulated)
