# Passes if CASE of mistakes.cu fails to compile, with exactly one error, which matches MESSAGE.

set(flags -std=c++20)
if(CASE MATCHES "^strict_")
  list(APPEND flags -DTILEGEMM_STRICT)
elseif(CASE STREQUAL "older_standard")
  set(flags -std=c++17)
endif()

execute_process(COMMAND ${NVCC} ${flags} -gencode arch=compute_90a,code=sm_90a -cubin -o ${CASE}.cubin -isystem ${ROOT}/include
                        -D${CASE}=1 ${CMAKE_CURRENT_LIST_DIR}/mistakes.cu
                RESULT_VARIABLE status OUTPUT_VARIABLE output ERROR_VARIABLE output)
# nvcc says it twice when device code calls a host function.
string(REGEX REPLACE "error: identifier [^\n]* is undefined in device code" "" output "${output}")
string(REGEX MATCHALL "error *:" errors "${output}")
list(LENGTH errors count)
if(status EQUAL 0 OR NOT count EQUAL 1 OR NOT output MATCHES "${MESSAGE}")
  message(FATAL_ERROR "Expected one error that matches '${MESSAGE}', and got ${count}:\n${output}")
endif()
