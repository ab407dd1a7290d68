cmake_minimum_required(VERSION 3.24)

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS Cargo.toml)
file(STRINGS Cargo.toml version REGEX "^version = " LIMIT_COUNT 1)
string(REGEX MATCH "[0-9.]+" version "${version}")
project(matreduce VERSION ${version} LANGUAGES C
  DESCRIPTION "Exact max, min, mean, variance and other statistics of a matrix, on GPUs and CPUs")

set(MATREDUCE_PREBUILT "" CACHE FILEPATH "A libmatreduce.so built elsewhere, to use instead of running cargo")
option(MATREDUCE_EXAMPLES "Build the C examples" OFF)
option(MATREDUCE_TESTS "Build the tests and all examples" OFF)
option(MATREDUCE_STAND_IN "Among the tests, build those that run on the stand-in CUDA driver" ON)
set(MATREDUCE_TEST_CMAKES "" CACHE STRING "The cmake programs that the packaging tests use, instead of this one")

if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux")
  message(FATAL_ERROR "libmatreduce needs Linux, not ${CMAKE_SYSTEM_NAME}")
elseif(MATREDUCE_PREBUILT)
  set(built ${MATREDUCE_PREBUILT})
  set(build_it "")
elseif(NOT CMAKE_SYSTEM_PROCESSOR STREQUAL CMAKE_HOST_SYSTEM_PROCESSOR)
  message(FATAL_ERROR "To cross-compile, run cargo build --release --target, and set MATREDUCE_PREBUILT to its library")
else()
  find_program(CARGO cargo HINTS $ENV{HOME}/.cargo/bin)
  if(NOT CARGO)
    message(FATAL_ERROR "cargo was not found: install Rust, or set MATREDUCE_PREBUILT to a libmatreduce.so")
  endif()
  set(MATREDUCE_CARGO_DIR ${PROJECT_BINARY_DIR}/cargo CACHE PATH "Where cargo builds")
  set(built ${MATREDUCE_CARGO_DIR}/release/libmatreduce.so)
  set(build_it COMMAND ${CARGO} build --release --locked --target-dir ${MATREDUCE_CARGO_DIR})
endif()

# This always runs, since only cargo knows what is stale. The copy has the name that programs load it by.
set(soname libmatreduce.so.0) # as in build.rs
set(library ${PROJECT_BINARY_DIR}/${soname})
set(always ${PROJECT_BINARY_DIR}/always)
add_custom_command(OUTPUT ${always} COMMAND ${CMAKE_COMMAND} -E true COMMENT "")
set_source_files_properties(${always} PROPERTIES SYMBOLIC ON)
add_custom_command(OUTPUT ${library} DEPENDS ${always}
  ${build_it}
  COMMAND ${CMAKE_COMMAND} -E copy_if_different ${built} ${library}
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
  USES_TERMINAL VERBATIM)
add_custom_target(matreduce_build ALL DEPENDS ${library})

add_library(matreduce::matreduce SHARED IMPORTED GLOBAL)
set_target_properties(matreduce::matreduce PROPERTIES
  IMPORTED_LOCATION ${library}
  IMPORTED_SONAME ${soname}
  INTERFACE_INCLUDE_DIRECTORIES ${PROJECT_SOURCE_DIR}/include)
add_dependencies(matreduce::matreduce matreduce_build)

include(cmake/install.cmake)
if(NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()
include(cmake/cpack.cmake)

if(MATREDUCE_TESTS)
  enable_testing()
  enable_language(CXX)
  include(CheckLanguage)
  check_language(CUDA)
  if(CMAKE_CUDA_COMPILER)
    enable_language(CUDA)
  endif()
  include(cmake/test_dependencies.cmake)
  set(installed ${PROJECT_BINARY_DIR}/installed)
  if(MATREDUCE_STAND_IN)
    add_subdirectory(tests/stand_in)
  endif()
  add_subdirectory(tests/embedding)
  add_subdirectory(tests/cpp)
  add_subdirectory(tests/mpi)
  add_subdirectory(tests/package)
endif()
if(MATREDUCE_EXAMPLES OR MATREDUCE_TESTS)
  add_subdirectory(c-examples)
endif()
