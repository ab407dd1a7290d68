# Each example must print expected/NAME.txt: on the CPU, under valgrind, on the stand-in driver and on a real GPU.
find_program(VALGRIND valgrind)
file(COPY images DESTINATION .)
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/counting.u8 3456789012)

# add_output_test(NAME LABEL EXPECTED ENVIRONMENT COMMAND...)
function(add_output_test name label expected environment)
  add_test(NAME ${name} COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/expect
    ${CMAKE_CURRENT_SOURCE_DIR}/expected/${expected}.txt ${ARGN})
  set_tests_properties(${name} PROPERTIES LABELS ${label} ENVIRONMENT "${environment}" SKIP_RETURN_CODE 77 TIMEOUT 120)
endfunction()

set(on_cpu MATREDUCE_BACKEND=cpu CUDA_VISIBLE_DEVICES=-1)
set(on_gpu MATREDUCE_BACKEND=cuda ONLY_IF=$<TARGET_FILE:find_gpu>)
set(skipped ONLY_IF=false)

function(add_example_tests name program)
  if(NOT TARGET ${program})
    add_output_test(example_${name} cpu ${name} "${skipped}")
    return()
  endif()
  set(command $<TARGET_FILE:${program}> ${ARGN})
  add_output_test(example_${name} cpu ${name} "${on_cpu}" ${command})
  add_output_test(example_${name}_on_the_gpu gpu ${name} "${on_gpu}" ${command})
  if(VALGRIND)
    add_output_test(example_${name}_under_valgrind cpu ${name} "${on_cpu}"
      ${VALGRIND} --quiet --leak-check=full --show-leak-kinds=definite ${command})
  else()
    add_output_test(example_${name}_under_valgrind cpu ${name} "${skipped}")
  endif()
  if(TARGET stand_in_driver)
    add_output_test(example_${name}_on_the_stand_in stand-in ${name}
      "MATREDUCE_BACKEND=cuda;LD_LIBRARY_PATH=$<TARGET_FILE_DIR:stand_in_driver>" ${command})
  endif()
endfunction()

foreach(program global_max global_mean row_max window_max)
  add_example_tests(${program} ${program})
endforeach()
add_example_tests(large_matrix large_matrix 513)
add_example_tests(photograph photograph images/grey.png /dev/null)
add_example_tests(raw_file raw_file counting.u8 u8 2 5)

if(TARGET cuda_memory)
  add_output_test(example_cuda_memory gpu cuda_memory "${on_gpu}" $<TARGET_FILE:cuda_memory>)
else()
  add_output_test(example_cuda_memory gpu cuda_memory "${skipped}")
endif()

# Each script runs the photograph program, as $0, on a kind of file.
function(add_file_test name script)
  if(TARGET photograph)
    add_output_test(photograph_${name} cpu ${name} "${on_cpu};LC_ALL=C" bash -c "${script}" $<TARGET_FILE:photograph>)
  else()
    add_output_test(photograph_${name} cpu ${name} "${skipped}")
  endif()
endfunction()

add_file_test(takes_colour_as_grey "$0 images/colour.png /dev/null")
add_file_test(ignores_alpha "$0 images/alpha.png /dev/null")
add_file_test(keeps_16_bits "$0 images/16-bit.png /dev/null")
add_file_test(writes_the_window_maxima "$0 images/grey.png pooled.png >/dev/null && $0 pooled.png /dev/null")
add_file_test(names_a_missing_file "$0 missing.png /dev/null")
add_file_test(names_a_folder "$0 images /dev/null")
add_file_test(refuses_text "echo words >text.png && $0 text.png /dev/null")
add_file_test(refuses_half_an_image "head -c 80 images/grey.png >half.png && $0 half.png /dev/null")
add_file_test(never_overwrites_its_input "cp images/grey.png own.png && $0 own.png ./own.png")
add_file_test(never_overwrites_another_kind_of_file
  "echo words >second.jpg && ($0 images/grey.png second.jpg || cat second.jpg)")
add_file_test(reports_results_that_are_lost "$0 images/grey.png /dev/null >/dev/full")
add_file_test(reports_a_full_disk "$0 images/grey.png /dev/full >/dev/null")

if(TARGET picture)
  add_executable(draw draw.c)
  target_link_libraries(draw PRIVATE picture)
endif()

foreach(name takes_more_than_fits_in_memory reads_each_type skips_nans_on_request shows_progress_on_a_terminal
             names_what_is_wrong keeps_every_digit_of_integers keeps_every_digit_of_deviations)
  add_output_test(raw_file_${name} cpu raw_file_${name} "${on_cpu};LC_ALL=C"
    ${CMAKE_CURRENT_SOURCE_DIR}/raw_files ${name} $<TARGET_FILE:raw_file>)
endforeach()

include(elevation.cmake)
include(mpi_field.cmake)
include(projects.cmake)
include(sauvola.cmake)
