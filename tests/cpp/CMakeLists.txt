# The C++ headers: what they do, what they refuse to compile, and that no header draws a warning.
set(CMAKE_CXX_STANDARD 17)
set(here ${CMAKE_CURRENT_SOURCE_DIR})
set(include ${PROJECT_SOURCE_DIR}/include)
set(warnings -Wall -Wextra -Wpedantic -Wconversion -Wsign-conversion -Wshadow -Wcast-qual -Wundef -Werror)

# add_program(NAME [LIBRARY...]): NAME.cpp and its scenarios.
function(add_program name)
  add_executable(cpp_${name} ${name}.cpp ../embedding/harness/scenario.cpp)
  set_source_files_properties(${name}.cpp PROPERTIES COMPILE_OPTIONS "${warnings}")
  target_link_libraries(cpp_${name} PRIVATE matreduce::matreduce ${ARGN})
endfunction()

foreach(name views statistics accumulators holes borders)
  add_program(${name})
  target_compile_options(cpp_${name} PRIVATE -fsanitize=address,undefined -fno-sanitize-recover=all)
  target_link_options(cpp_${name} PRIVATE -fsanitize=address,undefined)
  add_scenarios(cpu cpp_${name} ${name}.cpp)
endforeach()

# The first release's headers and its tests of them, as they were, against today's library. They never change.
add_executable(cpp_first_release first_release/views.cpp ../embedding/harness/scenario.cpp)
target_include_directories(cpp_first_release PRIVATE first_release ${here}) # the second for the harness
target_link_libraries(cpp_first_release PRIVATE $<LINK_ONLY:matreduce::matreduce>)
add_scenarios(first-release cpp_first_release first_release/views.cpp)

add_program(device_buffer)
add_scenarios(gpu cpp_device_buffer device_buffer.cpp)
if(TARGET stand_in_driver)
  add_scenarios(stand-in "env;LD_LIBRARY_PATH=$<TARGET_FILE_DIR:stand_in_driver>;$<TARGET_FILE:cpp_device_buffer>"
    device_buffer.cpp)
endif()

if(OpenCV_FOUND)
  add_program(opencv opencv_core opencv_imgproc)
  add_scenarios(cpu cpp_opencv opencv.cpp)
else()
  add_test_needing(cpu.views_of_opencv_images cpu NEEDS OpenCV_FOUND)
endif()
if(Eigen3_FOUND)
  add_program(eigen Eigen3::Eigen)
  add_scenarios(cpu cpp_eigen eigen.cpp)
else()
  add_test_needing(cpu.views_of_eigen_matrices cpu NEEDS Eigen3_FOUND)
endif()
if(dlpack_FOUND)
  add_library(cpp_dlpack MODULE dlpack.cpp)
  target_compile_options(cpp_dlpack PRIVATE ${warnings})
  target_link_libraries(cpp_dlpack PRIVATE matreduce::matreduce dlpack::dlpack)
endif()
add_test_needing(cpu.views_of_numpys_dlpack_tensors cpu NEEDS dlpack_FOUND NumPy_FOUND
  COMMAND ${PYTHON} ${here}/dlpack_from_numpy.py $<TARGET_FILE:cpp_dlpack>)

function(add_misuse name message)
  add_test_needing(headers.explain_${name} package
    COMMAND ${CMAKE_CXX_COMPILER} -std=c++17 -fsyntax-only -I${include} -D${name} ${here}/misuse.cpp)
  set_tests_properties(headers.explain_${name} PROPERTIES PASS_REGULAR_EXPRESSION "error: [^\n]*${message}")
endfunction()
add_misuse(row_pointers "is no matrix")
add_misuse(nested_vectors "is no matrix")
add_misuse(an_unknown_result_type "name the result's type")
add_misuse(too_few_outputs "one output for each op")
add_misuse(too_many_ops "1 to 16 ops")
add_misuse(a_mask_of_floats "a mask has bytes")
add_misuse(results_of_bool "a bool holds no result")
add_misuse(another_librarys_border "pass them through border_of")

# Templates warn only where they are used, so the compilers are given the tests.
set(folders ${OpenCV_INCLUDE_DIRS} ${EIGEN3_INCLUDE_DIRS})
list(TRANSFORM folders PREPEND "-isystem;")
set(mpi_folders ${MPI_C_INCLUDE_DIRS})
list(TRANSFORM mpi_folders PREPEND "-isystem;")
set(host_sources ${here}/views.cpp ${here}/statistics.cpp ${here}/accumulators.cpp ${here}/holes.cpp
  ${here}/borders.cpp)
set(sources ${host_sources} ${here}/device_buffer.cpp ${here}/opencv.cpp ${here}/eigen.cpp ${here}/dlpack.cpp)
set(libraries OpenCV_FOUND Eigen3_FOUND dlpack_FOUND)
foreach(compiler GCC CLANG)
  string(TOLOWER ${compiler} name)
  set(check ${${compiler}} -fsyntax-only -I${include} ${warnings})
  add_test_needing(headers.are_clean_c99_under_${name} package NEEDS ${compiler}
    COMMAND ${check} -std=c99 -Wstrict-prototypes -xc ${include}/matreduce.h)
  add_test_needing(headers.are_clean_cpp17_under_${name} package NEEDS ${compiler} ${libraries}
    COMMAND ${check} -std=c++17 -Wold-style-cast -Wzero-as-null-pointer-constant ${folders} ${sources})
  # Some warnings need the optimiser, and so a call.
  set(build ${${compiler}} -O2 -c -o /dev/null -I${include} ${warnings} ${mpi_folders} ${without_mpi_cxx})
  add_test_needing(headers.mpi_is_clean_c99_under_${name} package NEEDS ${compiler} mpiexec
    COMMAND ${build} -std=c99 -Wstrict-prototypes -xc ${here}/mpi_call.c)
  add_test_needing(headers.mpi_is_clean_cpp17_under_${name} package NEEDS ${compiler} mpiexec
    COMMAND ${build} -std=c++17 -Wold-style-cast -Wzero-as-null-pointer-constant -xc++ ${here}/mpi_call.c)
endforeach()
add_test_needing(headers.mpi_is_clean_cpp17_under_nvcc package NEEDS CMAKE_CUDA_COMPILER mpiexec
  COMMAND ${CMAKE_CUDA_COMPILER} -std=c++17 -x cu --compile --Werror all-warnings -Xcompiler -Wall,-Wextra,-Werror
          -I${include} ${mpi_folders} ${without_mpi_cxx} ${here}/mpi_call.c)
add_test_needing(headers.are_clean_cpp20_under_gcc package NEEDS GCC
  COMMAND ${GCC} -fsyntax-only -I${include} ${warnings} -std=c++20 ${host_sources})
add_test_needing(headers.are_clean_cpp17_under_nvcc package NEEDS CMAKE_CUDA_COMPILER ${libraries}
  COMMAND ${CMAKE_CUDA_COMPILER} -std=c++17 -x cu --compile --Werror all-warnings -Xcompiler -Wall,-Wextra,-Werror
          --diag-suppress 20012 # which Eigen 3.4 itself draws
          -I${include} ${folders} ${sources} ${here}/cuda_types.cu)
