cmake_minimum_required(VERSION 3.24)
project(tilegemm VERSION 1.1.0 LANGUAGES NONE)

# A build has one tilegemm, which every directory sees: the first that is brought in.
if(TARGET tilegemm::tilegemm)
  get_property(present GLOBAL PROPERTY TILEGEMM_VERSION)
  if(NOT present OR present VERSION_LESS PROJECT_VERSION)
    message(FATAL_ERROR "This build already has a tilegemm older than ${PROJECT_VERSION}. Bring in the newer one first.")
  endif()
  message(STATUS "This build already has tilegemm ${present}, so ${PROJECT_SOURCE_DIR} is not used")
  return()
endif()
set_property(GLOBAL PROPERTY TILEGEMM_VERSION ${PROJECT_VERSION})

include(CMakePackageConfigHelpers)

add_library(tilegemm INTERFACE)
add_library(tilegemm::tilegemm ALIAS tilegemm)
target_include_directories(tilegemm INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)

# What depends on the user's own CMake and toolkit is set up here, and again by find_package.
set(TILEGEMM_INSPECT ${PROJECT_SOURCE_DIR}/tools/inspect/tilegemm-inspect CACHE INTERNAL "")
include(cmake/tilegemm-usage.cmake)

option(TILEGEMM_INSTALL "Install tilegemm" ${PROJECT_IS_TOP_LEVEL})
if(TILEGEMM_INSTALL)
  set(package_dir share/cmake/tilegemm)
  write_basic_package_version_file(tilegemm-config-version.cmake COMPATIBILITY AnyNewerVersion ARCH_INDEPENDENT)
  install(DIRECTORY include/tilegemm DESTINATION include)
  install(FILES cmake/tilegemm-config.cmake cmake/tilegemm-usage.cmake cmake/tilegemm-architectures.cmake
                ${PROJECT_BINARY_DIR}/tilegemm-config-version.cmake
          DESTINATION ${package_dir})
  install(PROGRAMS tools/inspect/tilegemm-inspect DESTINATION bin)
  install(DIRECTORY tools/inspect/tilegemm_inspect DESTINATION share/tilegemm FILES_MATCHING PATTERN *.py PATTERN __pycache__ EXCLUDE)
  install(FILES LICENSE DESTINATION share/doc/tilegemm)
  install(TARGETS tilegemm EXPORT tilegemm-targets)
  install(EXPORT tilegemm-targets NAMESPACE tilegemm:: DESTINATION ${package_dir})
endif()
