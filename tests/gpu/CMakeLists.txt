execute_process(COMMAND nvidia-smi -L OUTPUT_VARIABLE gpus ERROR_QUIET)
string(REGEX MATCH "^GPU" has_gpu "${gpus}")

# The host's reference results take most of a run.
add_compile_options(-O2)
# The manual's many plain calls need no whole catalogue each, and with an f32 D a few of those kernels spill.
set_source_files_properties(../manual/calls_test.cu PROPERTIES COMPILE_DEFINITIONS TILEGEMM_QUICK_BUILD)
add_suite(gpu_tests tilegemm::tilegemm PARTS ${all_parts} SOURCES ${suite_sources} gpu/host_program_test.cu gpu/hazard_test.cu)

add_executable(conformance ../conformance/conformance.cu)
target_link_libraries(conformance PRIVATE tilegemm::tilegemm)
add_test(NAME gpu_conformance COMMAND conformance ${tests_dir}/conformance/digests.txt)

if(has_gpu)
  add_test(NAME gpu COMMAND gpu_tests)
else()
  # It takes minutes to compile, so with nowhere to run it is only built when asked for. Only nvcc can read one file.
  set_target_properties(gpu_tests PROPERTIES EXCLUDE_FROM_ALL ON)
  add_library(gpu_only_tests OBJECT hazard_test.cu)
  target_link_libraries(gpu_only_tests PRIVATE tilegemm::tilegemm doctest)
  add_test(NAME gpu COMMAND sh -c "echo There is no GPU, so the suite was SKIPPED there. && exit 77")
endif()
set_tests_properties(gpu gpu_conformance PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 900)
