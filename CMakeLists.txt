cmake_minimum_required(VERSION 3.24)
project(matreduce LANGUAGES C)

set(MATREDUCE_PREBUILT "" CACHE FILEPATH "A libmatreduce.so built elsewhere, to use instead of running cargo")

if(MATREDUCE_PREBUILT)
  set(built ${MATREDUCE_PREBUILT})
  set(build_it "")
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
set(library ${PROJECT_BINARY_DIR}/libmatreduce.so.0)
add_custom_target(matreduce_build ALL
  ${build_it}
  COMMAND ${CMAKE_COMMAND} -E copy_if_different ${built} ${library}
  BYPRODUCTS ${library}
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
  USES_TERMINAL VERBATIM)

add_library(matreduce::matreduce SHARED IMPORTED GLOBAL)
set_target_properties(matreduce::matreduce PROPERTIES
  IMPORTED_LOCATION ${library}
  IMPORTED_SONAME libmatreduce.so.0
  INTERFACE_INCLUDE_DIRECTORIES ${PROJECT_SOURCE_DIR}/include)
add_dependencies(matreduce::matreduce matreduce_build)

if(NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()

option(MATREDUCE_TESTS "Build the tests, and the examples that need nvcc" ON)
option(MATREDUCE_STAND_IN "Among the tests, build those that run on the stand-in CUDA driver" ON)
if(MATREDUCE_TESTS)
  enable_testing()
  include(CheckLanguage)
  check_language(CUDA)
  if(CMAKE_CUDA_COMPILER)
    enable_language(CUDA)
  endif()
  if(MATREDUCE_STAND_IN)
    add_subdirectory(tests/stand_in)
  endif()
  add_subdirectory(tests/embedding)
endif()
add_subdirectory(c-examples)
