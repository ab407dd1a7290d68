# Someone else's project. WAY says how it gets the library, and FROM from where.
cmake_minimum_required(VERSION 3.24)
project(consumer LANGUAGES C)

if(WAY STREQUAL "find_package")
  find_package(matreduce ${WANTED} REQUIRED)
  find_package(matreduce ${WANTED} REQUIRED) # as when a dependency asks for it too
elseif(WAY STREQUAL "FetchContent")
  include(FetchContent)
  FetchContent_Declare(matreduce GIT_REPOSITORY ${FROM} GIT_TAG main)
  FetchContent_MakeAvailable(matreduce)
elseif(WAY STREQUAL "add_subdirectory")
  add_subdirectory(${FROM} matreduce)
endif()

enable_testing()
add_executable(consumer consumer.c)
target_link_libraries(consumer PRIVATE matreduce::matreduce)
