add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-O2>)

add_suite(gpu_tests tilegemm::tilegemm PARTS ${all_parts} SOURCES ${suite_sources} gpu/host_program_test.cu gpu/hazard_test.cu)
add_test(NAME gpu COMMAND gpu_tests)

add_executable(conformance ../conformance/conformance.cu)
target_link_libraries(conformance PRIVATE tilegemm::tilegemm)
add_test(NAME gpu_conformance COMMAND conformance ${tests_dir}/conformance/digests.txt)

set_tests_properties(gpu gpu_conformance PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 600)
