cmake_minimum_required(VERSION 3.24)
include(../cmake/tilegemm-project.cmake)
project(tilegemm_examples LANGUAGES CXX CUDA)
tilegemm_take_library()

set(examples quickstart nearest_centre)
foreach(example ${examples})
  add_executable(${example} ${example}.cu)
  target_compile_options(${example} PRIVATE -O2)
  target_link_libraries(${example} PRIVATE tilegemm::tilegemm)
endforeach()

# A source file has one language in each directory, so the same files are built as plain C++ in another.
add_subdirectory(emulated)
