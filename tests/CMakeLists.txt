cmake_minimum_required(VERSION 3.24)
# The tests ask for machine code alone, which halves their compile time. gpu/run builds them for other targets.
set(CMAKE_CUDA_ARCHITECTURES 90a-real CACHE STRING "")
option(TILEGEMM_LONG_TESTS "Add the long sweeps" OFF)
find_program(CCACHE ccache)
if(CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE} CACHE STRING "")
  set(CMAKE_CUDA_COMPILER_LAUNCHER ${CCACHE} CACHE STRING "")
endif()
include(../cmake/tilegemm-project.cmake)
project(tilegemm_tests LANGUAGES CXX CUDA)
tilegemm_take_library()
include(support/doctest.cmake)
enable_testing()

set(tests_dir ${CMAKE_CURRENT_SOURCE_DIR})
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/bin)

# What every suite has, compiled once for the GPU and once for the emulator.
function(add_support name library)
  add_library(${name} STATIC EXCLUDE_FROM_ALL ${tests_dir}/support/main.cpp ${tests_dir}/support/matrix.cpp ${tests_dir}/support/subject.cpp)
  target_link_libraries(${name} PUBLIC ${library} doctest)
endfunction()

# The suite, on one of those libraries. Each of PARTS is twelve kernels.
function(add_suite name support)
  cmake_parse_arguments(PARSE_ARGV 2 suite "" "" "PARTS;SOURCES")
  list(TRANSFORM suite_SOURCES PREPEND ${tests_dir}/)
  if(NOT support STREQUAL gpu_support)
    set_source_files_properties(${suite_SOURCES} ${tests_dir}/configured_kernels.cu PROPERTIES LANGUAGE CXX)
  endif()
  add_executable(${name} ${suite_SOURCES})
  target_link_libraries(${name} PRIVATE ${support})
  if(suite_PARTS STREQUAL all_parts)
    target_sources(${name} PRIVATE ${tests_dir}/coverage_test.cpp)
  endif()
  foreach(part ${suite_PARTS})
    add_library(${name}_part_${part} OBJECT EXCLUDE_FROM_ALL ${tests_dir}/configured_kernels.cu)
    target_compile_definitions(${name}_part_${part} PRIVATE PART=${part})
    target_link_libraries(${name}_part_${part} PRIVATE ${support})
    target_link_libraries(${name} PRIVATE ${name}_part_${part})
  endforeach()
endfunction()

set(all_parts 0 1 2 3 4 5)
# The quick run leaves these out: they go through many kernels each.
set(long_sources views_test.cpp plan_kinds_test.cu realign_test.cu width_test.cu group_test.cu ping_pong_test.cu
                 staged_input_test.cu filler_test.cu quantized_test.cu checkpoint_test.cu produced/produced_test.cu
                 index_test.cu grouped_reduction_test.cu eight_bit_test.cu segment_test.cu transformed_test.cu
                 quantized_fusion_test.cu manual/fusions_test.cu fp32_test.cu list_test.cu chunk_test.cu)
set(suite_sources ${long_sources} plain_kernels.cu gemm_test.cpp refusal_test.cpp pipeline_test.cu ownership_test.cu plan_test.cu
                  epilogue_test.cu pair_test.cu typed_kernels.cu types_test.cu batch_test.cu recipes_test.cu format_test.cu
                  catalogue_test.cu manual/kernels_test.cu manual/calls_test.cu manual/layers.cu manual/declared_test.cpp)

add_subdirectory(gpu)
add_subdirectory(emulated)
add_subdirectory(jit)
add_subdirectory(compile_fail)
add_subdirectory(package)

add_test(NAME nvrtc COMMAND ${tests_dir}/nvrtc/run)
set(nvrtc_tests nvrtc)
if(TILEGEMM_LONG_TESTS)
  add_test(NAME nvrtc_gemm COMMAND ${tests_dir}/nvrtc/run gemm_kernels.cu)
  list(APPEND nvrtc_tests nvrtc_gemm)
endif()
set_tests_properties(${nvrtc_tests} PROPERTIES SKIP_REGULAR_EXPRESSION SKIPPED ENVIRONMENT NVCC=${CMAKE_CUDA_COMPILER})

find_program(PYTHON python3)
# A test called `name`, which runs test_<name>.py in `folder`.
function(add_python_test folder name)
  if(PYTHON)
    add_test(NAME ${name} COMMAND ${PYTHON} ${tests_dir}/${folder}/test_${name}.py)
  else()
    add_test(NAME ${name} COMMAND ${CMAKE_COMMAND} -E echo "There is no python3, so test_${name}.py was SKIPPED.")
  endif()
  set_tests_properties(${name} PROPERTIES SKIP_REGULAR_EXPRESSION SKIPPED
                       ENVIRONMENT "NVCC=${CMAKE_CUDA_COMPILER};TILEGEMM_LONG_TESTS=${TILEGEMM_LONG_TESTS}")
endfunction()

foreach(subject inspect layout manual)
  add_python_test(${subject} ${subject})
endforeach()
add_python_test(bench chart)

if(TILEGEMM_LONG_TESTS)
  add_library(public_names OBJECT manual/public_names.cu)
  target_link_libraries(public_names PRIVATE tilegemm::tilegemm)

  add_test(NAME sweep_configs COMMAND ${tests_dir}/sweep/run 24 1)
  add_test(NAME sweep_long_functions COMMAND ${tests_dir}/sweep/long_functions)
  set_tests_properties(sweep_configs sweep_long_functions PROPERTIES ENVIRONMENT NVCC=${CMAKE_CUDA_COMPILER})

  if(PYTHON)
    add_test(NAME combinations COMMAND ${PYTHON} ${tests_dir}/combinations/run.py ${CMAKE_BINARY_DIR})
  endif()
  add_python_test(neighbour neighbour)
  add_python_test(inspect against_ptxas)
  if(CMAKE_VERSION VERSION_LESS 3.25)
    add_test(NAME real_builds COMMAND ${CMAKE_COMMAND} -E echo "test_real_builds.py needs CMake 3.25, so it was SKIPPED.")
    set_tests_properties(real_builds PROPERTIES SKIP_REGULAR_EXPRESSION SKIPPED)
  else()
    add_python_test(inspect real_builds)
  endif()
  # The slowest start first, so that no core waits for one at the end.
  set_tests_properties(sweep_configs sweep_long_functions against_ptxas PROPERTIES COST 200)
endif()
