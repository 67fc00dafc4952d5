add_compile_options(-O1)
add_support(emulated_support tilegemm::emulator)
set_source_files_properties(../epilogue_test.cu ../pair_test.cu ../typed_kernels.cu ../types_test.cu ../batch_test.cu
                            ../group_test.cu ../quantized_test.cu ../plan_kinds_test.cu ../manual/calls_test.cu ../manual/layers.cu
                            ../index_test.cu ../eight_bit_test.cu ../segment_test.cu ../transformed_test.cu
                            ../quantized_fusion_test.cu ../manual/fusions_test.cu ../fp32_test.cu ../list_test.cu
                            ../chunk_test.cu
                            PROPERTIES COMPILE_DEFINITIONS TILEGEMM_QUICK_BUILD)
# Many kernels on tiny problems.
set_source_files_properties(../manual/calls_test.cu ../manual/kernels_test.cu ../manual/layers.cu ../manual/fusions_test.cu
                            ../index_test.cu ../grouped_reduction_test.cu ../eight_bit_test.cu ../segment_test.cu
                            ../transformed_test.cu ../quantized_fusion_test.cu ../fp32_test.cu ../list_test.cu
                            ../chunk_test.cu
                            PROPERTIES COMPILE_OPTIONS -O0)

# One part has every layout and loader, and all six every type and width.
set(parts 0)
if(TILEGEMM_LONG_TESTS)
  set(parts ${all_parts})
else()
  list(REMOVE_ITEM suite_sources ${long_sources})
endif()
add_suite(emulated_tests emulated_support PARTS ${parts}
          SOURCES emulated/pipeline_mistakes_test.cpp emulated/report_test.cpp emulated/mutation_test.cpp emulated/machine_test.cpp
                  emulated/choice_test.cpp ${suite_sources})
foreach(source ${suite_sources})
  if(source MATCHES "([a-z_]+)_test\\." AND NOT source STREQUAL catalogue_test.cu)
    set(file ${CMAKE_MATCH_1})
    foreach(gpu sm_90a sm_86)
      # This one goes through every kernel, so the quick run takes it on one path only.
      if(TILEGEMM_LONG_TESTS OR NOT "${file} ${gpu}" STREQUAL "gemm sm_86")
        add_test(NAME ${file}_emulating_${gpu} COMMAND emulated_tests --gpu=${gpu} --source-file=*/${file}_test.*)
      endif()
    endforeach()
  endif()
endforeach()
foreach(file report pipeline_mistakes mutation machine choice)
  add_test(NAME emulator_${file} COMMAND emulated_tests --source-file=*/${file}_test.*)
endforeach()

if(TILEGEMM_LONG_TESTS)
  add_test(NAME coverage COMMAND emulated_tests --source-file=*/coverage_test.*)

  set_source_files_properties(../manual/public_names.cu PROPERTIES LANGUAGE CXX COMPILE_OPTIONS -O0)
  add_library(public_names_emulated OBJECT ../manual/public_names.cu)
  target_link_libraries(public_names_emulated PRIVATE tilegemm::emulator)
endif()

# Part of the suite under the sanitizers: `cmake --build . --target sanitized_tests`.
add_support(sanitized_support tilegemm::emulator)
add_suite(sanitized_tests sanitized_support SOURCES emulated/sanitized_kernels.cu pipeline_test.cu ownership_test.cu)
set_target_properties(sanitized_tests PROPERTIES EXCLUDE_FROM_ALL ON)
target_compile_options(sanitized_support PUBLIC -O0 -fsanitize=address,undefined -fno-sanitize-recover=all)
target_link_options(sanitized_tests PRIVATE -fsanitize=address,undefined)

set_source_files_properties(../conformance/conformance.cu PROPERTIES LANGUAGE CXX)
add_executable(conformance_emulated ../conformance/conformance.cu)
target_link_libraries(conformance_emulated PRIVATE tilegemm::emulator)
add_test(NAME emulator_conformance COMMAND conformance_emulated ${tests_dir}/conformance/digests.txt)
add_test(NAME emulator_conformance_portable COMMAND conformance_emulated ${tests_dir}/conformance/digests.txt --portable)

add_executable(coexistence ../conformance/coexistence.cpp)
target_link_libraries(coexistence PRIVATE tilegemm::emulator)
add_test(NAME emulator_coexistence COMMAND coexistence)

# The way that fibers switch under Clang outside x86-64.
if(TILEGEMM_LONG_TESTS)
  add_executable(conformance_ucontext ../conformance/conformance.cu)
  target_compile_definitions(conformance_ucontext PRIVATE TILEGEMM_UCONTEXT_FIBERS)
  target_link_libraries(conformance_ucontext PRIVATE tilegemm::emulator)
  add_test(NAME emulator_conformance_ucontext COMMAND conformance_ucontext ${tests_dir}/conformance/digests.txt)
endif()
