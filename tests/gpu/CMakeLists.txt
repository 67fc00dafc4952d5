execute_process(COMMAND nvidia-smi -L OUTPUT_VARIABLE gpus ERROR_QUIET)
string(REGEX MATCH "^GPU" has_gpu "${gpus}")

# The host's reference results take most of a run.
add_compile_options(-O2)
add_support(gpu_support tilegemm::tilegemm)
# These files' many plain calls need no whole catalogue each.
set_source_files_properties(../manual/calls_test.cu ../manual/layers.cu ../manual/fusions_test.cu ../plan_kinds_test.cu
                            ../jit/jit_test.cu ../chunk_test.cu
                            PROPERTIES COMPILE_DEFINITIONS TILEGEMM_QUICK_BUILD)
add_suite(gpu_tests gpu_support PARTS ${all_parts} SOURCES ${suite_sources} gpu/host_program_test.cu gpu/hazard_test.cu
          gpu/overlap_test.cu jit/jit_test.cu)
target_link_libraries(gpu_tests PRIVATE tilegemm::jit)

# The other element types alone, for a target whose instructions for them differ.
add_suite(typed_gpu_tests gpu_support SOURCES typed_kernels.cu types_test.cu)
set_target_properties(typed_gpu_tests PROPERTIES EXCLUDE_FROM_ALL ON)

add_executable(conformance ../conformance/conformance.cu)
target_link_libraries(conformance PRIVATE tilegemm::tilegemm)

if(has_gpu)
  add_test(NAME gpu COMMAND gpu_tests)
  add_test(NAME gpu_conformance COMMAND conformance ${tests_dir}/conformance/digests.txt)
  set_tests_properties(gpu_conformance PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 900)
else()
  # The suite takes minutes to compile, so with nowhere to run it is only built when asked for. The long run still
  # compiles what the emulator's build does not cover.
  set_target_properties(gpu_tests PROPERTIES EXCLUDE_FROM_ALL ON)
  if(TILEGEMM_LONG_TESTS)
    add_library(gpu_only_tests OBJECT hazard_test.cu)
    target_link_libraries(gpu_only_tests PRIVATE tilegemm::tilegemm doctest)
  else()
    set_target_properties(conformance PROPERTIES EXCLUDE_FROM_ALL ON)
  endif()
  add_test(NAME gpu COMMAND sh -c "echo There is no GPU, so the suite and the conformance probes were SKIPPED there. && exit 77")
endif()
set_tests_properties(gpu PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 900)
