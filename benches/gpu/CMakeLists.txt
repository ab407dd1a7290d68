# The program that times the GPU cases. scripts/bench builds and runs it.
cmake_minimum_required(VERSION 3.24)
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  set(CMAKE_CUDA_ARCHITECTURES native)
endif()
project(matreduce_bench LANGUAGES CXX CUDA)

set(CCCL_INCLUDE_DIR "" CACHE PATH "A newer CUB than the toolkit's: the folder that holds cub/")
find_package(CUDAToolkit REQUIRED)

add_executable(measure main.cpp bench.cpp timing.cpp ../common/library.cpp
  check.cu fill.cu floor.cu cub_whole.cu cub_segmented.cu)
target_compile_features(measure PRIVATE cxx_std_17 cuda_std_17)
target_compile_options(measure PRIVATE -O2
  "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Werror>" "$<$<COMPILE_LANGUAGE:CUDA>:--Werror=all-warnings;--expt-relaxed-constexpr>")
target_include_directories(measure PRIVATE ../common ../../include ${CCCL_INCLUDE_DIR})
target_link_libraries(measure PRIVATE CUDA::cudart_static ${CMAKE_DL_LIBS})

if(TARGET CUDA::nppist AND TARGET CUDA::nppif AND TARGET CUDA::nppim)
  target_sources(measure PRIVATE npp.cpp)
  target_compile_definitions(measure PRIVATE WITH_NPP)
  target_link_libraries(measure PRIVATE CUDA::nppist CUDA::nppif CUDA::nppim CUDA::nppc)
endif()

# NVIDIA's Python package of cuDNN serves too. It has the versioned library only.
execute_process(COMMAND python3 -c "import nvidia.cudnn as c; print(list(c.__path__)[0], end='')"
  OUTPUT_VARIABLE cudnn_package ERROR_QUIET)
find_path(CUDNN_INCLUDE_DIR cudnn.h HINTS ${cudnn_package}/include ${CUDAToolkit_INCLUDE_DIRS})
find_library(CUDNN_LIBRARY NAMES libcudnn.so.9 cudnn NAMES_PER_DIR HINTS ${cudnn_package}/lib ${CUDAToolkit_LIBRARY_DIR})
if(CUDNN_INCLUDE_DIR AND CUDNN_LIBRARY)
  target_sources(measure PRIVATE cudnn.cpp)
  target_compile_definitions(measure PRIVATE WITH_CUDNN)
  target_include_directories(measure SYSTEM PRIVATE ${CUDNN_INCLUDE_DIR})
  target_link_libraries(measure PRIVATE ${CUDNN_LIBRARY})
endif()
