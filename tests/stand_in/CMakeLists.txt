cmake_minimum_required(VERSION 3.18)
project(stand_in LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
set(CMAKE_LINK_DEPENDS_NO_SHARED ON)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
add_compile_options(-Wall -Wextra -Werror -ffp-contract=off -fno-plt)

# Fibres jump between stacks, which a shadow stack would forbid.
add_library(stand_in_device SHARED device/block.cpp device/grid.cpp device/rounding.cpp)
target_compile_options(stand_in_device PRIVATE -O2 -fcf-protection=none -frounding-math -fno-semantic-interposition)
target_link_libraries(stand_in_device PRIVATE ${CMAKE_DL_LIBS})

find_package(Threads REQUIRED)
add_library(stand_in_driver SHARED driver/capture.cpp driver/code.cpp driver/contexts.cpp driver/copies.cpp
                                   driver/devices.cpp driver/entry.cpp driver/kernels.cpp driver/memory.cpp
                                   driver/pointers.cpp driver/streams.cpp)
set_target_properties(stand_in_driver PROPERTIES OUTPUT_NAME cuda SUFFIX .so.1)
target_compile_options(stand_in_driver PRIVATE -O1)
target_include_directories(stand_in_driver INTERFACE driver)
target_link_options(stand_in_driver PRIVATE LINKER:-z,nodelete LINKER:-z,defs)
target_link_libraries(stand_in_driver PRIVATE stand_in_device Threads::Threads ${CMAKE_DL_LIBS})

# Compiles one kernel for the host, with every load and store checked by device/grid.cpp. Further arguments
# are macros.
function(add_host_kernel name source)
  set(target stand_in_kernel_${name})
  add_library(${target} MODULE "${stand_in_SOURCE_DIR}/shim/module.cpp")
  set_target_properties(${target} PROPERTIES PREFIX "" OUTPUT_NAME ${name} CXX_VISIBILITY_PRESET hidden
                                             LIBRARY_OUTPUT_DIRECTORY "${stand_in_BINARY_DIR}/kernels")
  target_include_directories(${target} PRIVATE "${stand_in_SOURCE_DIR}/shim" "${kernels}")
  target_compile_definitions(${target} PRIVATE KERNEL_SOURCE="${source}" ${ARGN})
  target_compile_options(${target} PRIVATE -O1 -g1 -fno-exceptions -fno-extern-tls-init -fno-strict-aliasing
                         -Wno-unknown-pragmas -fsanitize=kernel-address,alignment -fno-sanitize-recover=alignment)
  target_link_options(${target} PRIVATE LINKER:-z,defs)
  target_link_libraries(${target} PRIVATE stand_in_device)
endfunction()

get_filename_component(kernels "${CMAKE_CURRENT_SOURCE_DIR}/../../kernels" ABSOLUTE)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${kernels}/kernels.txt")
file(STRINGS "${kernels}/kernels.txt" lines REGEX "^[a-z]")
foreach(line IN LISTS lines)
  string(REPLACE " " ";" macros "${line}")
  list(POP_FRONT macros name source)
  add_host_kernel(${name} "${kernels}/${source}" ${macros})
  add_dependencies(stand_in_driver stand_in_kernel_${name})
endforeach()

enable_testing()
add_subdirectory(self_test)
