# What some tests need beyond a compiler. Without it, they are listed as skipped.
find_package(dlpack QUIET)
find_package(Eigen3 3.4 QUIET NO_MODULE)
find_package(OpenCV 4 QUIET COMPONENTS core imgcodecs imgproc)
find_package(PkgConfig QUIET)
find_package(Git QUIET)
find_program(CLANG clang)
find_program(GCC gcc)
find_program(PYTHON python3 NO_CACHE)
set(has_module "import importlib.util, sys; print(bool(importlib.util.find_spec(sys.argv[1])), end='')")
execute_process(COMMAND ${PYTHON} -c "${has_module}" numpy OUTPUT_VARIABLE NumPy_FOUND)
execute_process(COMMAND ${PYTHON} -c "${has_module}" torch OUTPUT_VARIABLE PyTorch_FOUND)

find_package(MPI QUIET COMPONENTS C)
if(MPI_FOUND AND MPIEXEC_EXECUTABLE)
  set(mpiexec ${PROJECT_SOURCE_DIR}/tests/mpi/launch ${MPIEXEC_EXECUTABLE}) # the number of ranks comes next
  set(without_mpi_cxx -DMPICH_SKIP_MPICXX -DOMPI_SKIP_MPICXX) # MPI's C++ classes, which need a library of their own
endif()

# add_test_needing(NAME LABEL [NEEDS VARIABLE...] COMMAND ...): the test is skipped unless every variable is true.
# It fails if it runs a CMake that warns.
function(add_test_needing name label)
  cmake_parse_arguments(PARSE_ARGV 2 test "" "" "NEEDS;COMMAND")
  foreach(need IN LISTS test_NEEDS)
    if(NOT ${need})
      set(test_COMMAND sh -c "echo 'skipped: ${need} is not set' && exit 77")
    endif()
  endforeach()
  add_test(NAME ${name} COMMAND ${test_COMMAND})
  set_tests_properties(${name} PROPERTIES LABELS ${label} SKIP_RETURN_CODE 77 TIMEOUT 900
                                          FAIL_REGULAR_EXPRESSION "C(Make|Pack) [A-Za-z ]*Warning"
                                          ENVIRONMENT_MODIFICATION "MATREDUCE_LOG=unset:;MATREDUCE_BACKEND=unset:")
endfunction()
