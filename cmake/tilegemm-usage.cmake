# Completes tilegemm::tilegemm for this CMake and this CUDA Toolkit, and defines tilegemm::dynamic,
# tilegemm::jit, tilegemm::emulator, tilegemm_emulate() and tilegemm_verify().

# The user's project may ask for older policies. These last only to the end of this file, and in its functions.
cmake_policy(VERSION 3.20...3.24)
include(${CMAKE_CURRENT_LIST_DIR}/tilegemm-architectures.cmake)

function(_tilegemm_define_usage)
  get_target_property(library tilegemm::tilegemm ALIASED_TARGET)
  if(NOT library)
    set(library tilegemm::tilegemm)
  endif()

  # Plain C++ needs the toolkit's headers too, and FindCUDAToolkit would insist on its libraries.
  find_program(TILEGEMM_NVCC NAMES ${CMAKE_CUDA_COMPILER} nvcc HINTS ${CUDAToolkit_ROOT} ENV CUDA_PATH PATHS /usr/local/cuda PATH_SUFFIXES bin)
  file(REAL_PATH "${TILEGEMM_NVCC}" nvcc)
  find_path(TILEGEMM_CUDA_INCLUDE_DIR cuda_runtime.h HINTS ${CUDAToolkit_ROOT} ${nvcc}/../.. ENV CUDA_PATH
            PATH_SUFFIXES include targets/x86_64-linux/include targets/sbsa-linux/include)

  add_library(tilegemm::cuda_headers INTERFACE IMPORTED GLOBAL)
  foreach(directory ${TILEGEMM_CUDA_INCLUDE_DIR} ${TILEGEMM_CUDA_INCLUDE_DIR}/cccl)
    if(IS_DIRECTORY ${directory})
      target_include_directories(tilegemm::cuda_headers INTERFACE $<$<COMPILE_LANGUAGE:CXX>:${directory}>)
    endif()
  endforeach()

  # For files that only include <tilegemm/dynamic.hpp>. A feature of a language that is not enabled is an error.
  add_library(tilegemm::dynamic INTERFACE IMPORTED GLOBAL)
  get_target_property(headers ${library} INTERFACE_INCLUDE_DIRECTORIES)
  set_target_properties(tilegemm::dynamic PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "${headers}")
  target_compile_features(tilegemm::dynamic INTERFACE $<$<BOOL:$<CXX_COMPILER_ID>>:cxx_std_17>)
  target_link_libraries(tilegemm::dynamic INTERFACE tilegemm::cuda_headers)

  # CMake only learned nvcc's C++20 flag in 3.25.2.
  add_library(tilegemm::cxx20 INTERFACE IMPORTED GLOBAL)
  target_compile_features(tilegemm::cxx20 INTERFACE $<$<BOOL:$<CXX_COMPILER_ID>>:cxx_std_20>)
  if(CMAKE_VERSION VERSION_LESS 3.25.2)
    target_compile_options(tilegemm::cxx20 INTERFACE $<$<COMPILE_LANGUAGE:CUDA>:-std=c++20>)
  else()
    target_compile_features(tilegemm::cxx20 INTERFACE $<$<BOOL:$<CUDA_COMPILER_ID>>:cuda_std_20>)
  endif()
  target_link_libraries(${library} INTERFACE $<BUILD_INTERFACE:tilegemm::cuda_headers> $<BUILD_INTERFACE:tilegemm::cxx20>)

  # The assembler builds the headers into the program, and does not search the folders of -isystem.
  add_library(tilegemm::jit INTERFACE IMPORTED GLOBAL)
  set(assembler "$<IF:$<COMPILE_LANGUAGE:CUDA>,-Xcompiler=-Xassembler$<COMMA>-I,-Wa$<COMMA>-I>")
  list(GET headers 0 own_headers)
  target_compile_options(tilegemm::jit INTERFACE "${assembler}${own_headers}")
  find_library(TILEGEMM_CUDART cudart_static HINTS ${TILEGEMM_CUDA_INCLUDE_DIR}/.. PATH_SUFFIXES lib64 lib)
  # In the emulator a kernel is a shared library, which needs the program's symbols.
  set(is_emulated "$<IN_LIST:TILEGEMM_EMULATE,$<TARGET_PROPERTY:COMPILE_DEFINITIONS>>")
  target_link_options(tilegemm::jit INTERFACE $<${is_emulated}:-rdynamic>)
  target_link_libraries(tilegemm::jit INTERFACE tilegemm::tilegemm $<$<BOOL:${TILEGEMM_CUDART}>:${TILEGEMM_CUDART}> dl rt pthread)

  add_library(tilegemm::emulator INTERFACE IMPORTED GLOBAL)
  target_compile_definitions(tilegemm::emulator INTERFACE TILEGEMM_EMULATE)
  target_link_libraries(tilegemm::emulator INTERFACE tilegemm::tilegemm -pthread)
endfunction()

_tilegemm_define_usage()

# Makes `target` run on the CPU, and adds .cu files to it as plain C++. Each is included by a file of its own, since the
# LANGUAGE property would also take it from nvcc in the directory's other targets.
function(tilegemm_emulate target)
  foreach(source ${ARGN})
    cmake_path(ABSOLUTE_PATH source NORMALIZE)
    cmake_path(GET source FILENAME name)
    string(MD5 folder ${source})
    set(wrapper ${CMAKE_CURRENT_BINARY_DIR}/tilegemm-emulated/${folder}/${name}.cpp)
    file(CONFIGURE OUTPUT ${wrapper} CONTENT "#include \"@source@\"\n" @ONLY)
    target_sources(${target} PRIVATE ${wrapper})
  endforeach()
  target_link_libraries(${target} PRIVATE tilegemm::emulator)
endfunction()

# Makes a serialized wgmma, a register hazard or, without ALLOW_SPILLS, a spill in any kernel of `target` fail its build.
function(tilegemm_verify target)
  if(ARGN STREQUAL ALLOW_SPILLS)
    set(allowance --allow-spills)
  elseif(ARGC GREATER 1)
    message(FATAL_ERROR "tilegemm_verify(${target}): it takes one target and ALLOW_SPILLS, not '${ARGN}'")
  else()
    set(allowance "")
  endif()
  get_target_property(type ${target} TYPE)
  if(NOT type MATCHES "^(EXECUTABLE|(STATIC|SHARED|MODULE)_LIBRARY)$")
    message(FATAL_ERROR "tilegemm_verify(${target}): it makes no file of its own; verify a target that links it")
  endif()
  # Line information changes no instruction, and lets a finding name its source line.
  target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:-lineinfo>)
  add_custom_command(TARGET ${target} POST_BUILD COMMAND ${TILEGEMM_INSPECT} --check ${allowance} $<TARGET_FILE:${target}> VERBATIM)
endfunction()
