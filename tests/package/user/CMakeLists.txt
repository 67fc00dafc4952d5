cmake_minimum_required(VERSION 3.24)
project(app LANGUAGES CXX CUDA)
set(CMAKE_CUDA_ARCHITECTURES 90a-real 80-virtual)

if(WAY STREQUAL find_package)
  set(CMAKE_PREFIX_PATH ${LIBRARY})
  find_package(tilegemm 999 QUIET)
  if(tilegemm_FOUND)
    message(FATAL_ERROR "The version file accepts a version from the future")
  endif()
  find_package(tilegemm 1.0 REQUIRED)
elseif(WAY STREQUAL add_subdirectory)
  add_subdirectory(${LIBRARY} tilegemm)
else()
  include(FetchContent)
  FetchContent_Declare(tilegemm GIT_REPOSITORY ${LIBRARY} GIT_TAG main)
  FetchContent_MakeAvailable(tilegemm)
endif()

add_executable(app main.cpp kernels.cu)
target_link_libraries(app PRIVATE tilegemm::tilegemm)

add_executable(app_on_cpu main.cpp)
tilegemm_emulate(app_on_cpu kernels.cu)

# An installed include folder is a system one, which the assembler has to be told of.
if(WAY STREQUAL find_package)
  add_executable(server server.cpp)
  target_link_libraries(server PRIVATE tilegemm::jit)
endif()

add_library(callers OBJECT main.cpp)
target_link_libraries(callers PRIVATE tilegemm::dynamic)
set_target_properties(callers PROPERTIES CXX_STANDARD 17 CXX_EXTENSIONS OFF)
