cmake_minimum_required(VERSION 3.24)
include(../cmake/tilegemm-project.cmake)
project(tilegemm_examples LANGUAGES CXX CUDA)
tilegemm_take_library()

file(GLOB examples RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS *.cu)
list(TRANSFORM examples REPLACE [.]cu$ "")
add_custom_target(emulated_examples)
foreach(example ${examples})
  add_executable(${example} ${example}.cu)
  target_compile_options(${example} PRIVATE -O2)
  target_link_libraries(${example} PRIVATE tilegemm::tilegemm)

  add_executable(${example}_emulated)
  target_compile_options(${example}_emulated PRIVATE -O1 -DTILEGEMM_QUICK_BUILD)
  tilegemm_emulate(${example}_emulated ${example}.cu)
  add_dependencies(emulated_examples ${example}_emulated)
endforeach()

# This one needs no nvcc.
add_executable(jit jit.cpp)
add_executable(jit_emulated jit.cpp)
target_link_libraries(jit PRIVATE tilegemm::jit)
target_link_libraries(jit_emulated PRIVATE tilegemm::jit tilegemm::emulator)
add_dependencies(emulated_examples jit_emulated)

# Serialized on purpose, so only built when asked for.
add_executable(promotion_loop_raw EXCLUDE_FROM_ALL promotion_loop.cu)
set_target_properties(promotion_loop_raw PROPERTIES CUDA_ARCHITECTURES 90a-real)
target_compile_definitions(promotion_loop_raw PRIVATE RAW_PTX)
target_link_libraries(promotion_loop_raw PRIVATE tilegemm::tilegemm)
