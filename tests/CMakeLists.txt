cmake_minimum_required(VERSION 3.24)
# The tests ask for machine code alone, which halves their compile time. gpu/run builds them for other targets.
set(CMAKE_CUDA_ARCHITECTURES 90a-real CACHE STRING "")
include(../cmake/tilegemm-project.cmake)
project(tilegemm_tests LANGUAGES CXX CUDA)
tilegemm_take_library()
include(support/doctest.cmake)
enable_testing()

set(tests_dir ${CMAKE_CURRENT_SOURCE_DIR})
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/bin)

# The suite, for `library`: tilegemm::tilegemm or tilegemm::emulator. Each of PARTS is twelve kernels.
function(add_suite name library)
  cmake_parse_arguments(PARSE_ARGV 2 suite "" "" "PARTS;SOURCES")
  list(TRANSFORM suite_SOURCES PREPEND ${tests_dir}/)
  if(library STREQUAL tilegemm::emulator)
    set_source_files_properties(${suite_SOURCES} ${tests_dir}/configured_kernels.cu PROPERTIES LANGUAGE CXX)
  endif()
  add_executable(${name} ${suite_SOURCES} ${tests_dir}/support/main.cpp ${tests_dir}/support/matrix.cpp ${tests_dir}/support/subject.cpp)
  target_link_libraries(${name} PRIVATE ${library} doctest)
  foreach(part ${suite_PARTS})
    add_library(${name}_part_${part} OBJECT EXCLUDE_FROM_ALL ${tests_dir}/configured_kernels.cu)
    target_compile_definitions(${name}_part_${part} PRIVATE PART=${part})
    target_link_libraries(${name}_part_${part} PRIVATE ${library})
    target_link_libraries(${name} PRIVATE ${name}_part_${part})
  endforeach()
endfunction()

set(all_parts 0 1 2 3 4 5)
set(suite_sources plain_kernels.cu gemm_test.cpp views_test.cpp refusal_test.cpp pipeline_test.cu ownership_test.cu plan_test.cu
                  epilogue_test.cu pair_test.cu typed_kernels.cu types_test.cu batch_test.cu group_test.cu
                  catalogue_test.cu manual/kernels_test.cu manual/calls_test.cu)

add_subdirectory(gpu)
add_subdirectory(emulated)
add_subdirectory(compile_fail)
add_subdirectory(package)

add_library(public_names OBJECT manual/public_names.cu)
target_link_libraries(public_names PRIVATE tilegemm::tilegemm)

find_program(PYTHON python3)
foreach(subject inspect layout manual)
  if(PYTHON)
    add_test(NAME ${subject} COMMAND ${PYTHON} ${tests_dir}/${subject}/test_${subject}.py)
  else()
    add_test(NAME ${subject} COMMAND ${CMAKE_COMMAND} -E echo "There is no python3, so test_${subject}.py was SKIPPED.")
  endif()
  set_tests_properties(${subject} PROPERTIES ENVIRONMENT NVCC=${CMAKE_CUDA_COMPILER} SKIP_REGULAR_EXPRESSION SKIPPED)
endforeach()
