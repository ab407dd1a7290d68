# 17 digits tell any two doubles apart, so equal output means equal bits.
function(add_field_test name label environment)
  if(mpiexec)
    add_output_test(example_mpi_field_${name} ${label} mpi_field "${environment}"
      ${CMAKE_CURRENT_SOURCE_DIR}/on_any_ranks ${mpiexec} $<TARGET_FILE:mpi_field> ${ARGN})
  else()
    add_output_test(example_mpi_field_${name} ${label} mpi_field "${skipped}")
  endif()
endfunction()

add_field_test(has_the_same_bits_on_any_ranks mpi "${on_cpu}")
add_field_test(has_the_same_bits_on_the_gpu gpu "${on_gpu}" --gpu)
if(TARGET stand_in_driver)
  add_field_test(has_the_same_bits_on_the_stand_in stand-in LD_LIBRARY_PATH=$<TARGET_FILE_DIR:stand_in_driver> --gpu)
endif()
