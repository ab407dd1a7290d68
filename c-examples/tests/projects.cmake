# The examples that are projects of their own. Each is built against the installed package, as a user would build it.
set(flags "-Wall -Wextra -Werror")

# add_project(NAME [VARIABLE...]): it is skipped, with its tests, unless every variable is true.
macro(add_project name)
  set(${name}_needs ${ARGN})
  add_test_needing(example_${name}_builds package NEEDS ${ARGN}
    COMMAND ${CMAKE_CTEST_COMMAND} --build-and-test ${PROJECT_SOURCE_DIR}/c-examples/${name} ${name}
            --build-generator ${CMAKE_GENERATOR} --build-options --no-warn-unused-cli -DCMAKE_PREFIX_PATH=${installed}
            -DCMAKE_CXX_FLAGS=${flags} -DCMAKE_CUDA_FLAGS=--Werror=all-warnings
            -DCMAKE_CUDA_COMPILER=${CMAKE_CUDA_COMPILER} -DOpenCV_DIR=${OpenCV_DIR})
  set_tests_properties(example_${name}_builds PROPERTIES FIXTURES_REQUIRED installed FIXTURES_SETUP ${name})
endmacro()

# add_project_test(PROJECT NAME LABEL SCRIPT [VARIABLE...]): the script must print expected/PROJECT_NAME.txt.
function(add_project_test project name label script)
  set(environment ${on_${label}})
  foreach(need IN LISTS ${project}_needs ARGN)
    if(NOT ${need})
      set(environment ${skipped})
    endif()
  endforeach()
  add_output_test(example_${project}_${name} ${label} ${project}_${name} "${environment};LC_ALL=C"
    bash -o pipefail -c "${script}")
  set_tests_properties(example_${project}_${name} PROPERTIES FIXTURES_REQUIRED ${project})
endfunction()

add_project(opencv OpenCV_FOUND)
foreach(kind grey colour alpha 16-bit)
  add_project_test(opencv takes_${kind} cpu "opencv/compare images/${kind}.png")
endforeach()
add_project_test(opencv names_a_missing_file cpu "opencv/compare missing.png")
add_project_test(opencv names_a_folder cpu "opencv/compare images")
add_project_test(opencv refuses_text cpu "echo words >words.png && opencv/compare words.png")
add_project_test(opencv refuses_half_an_image cpu
  "head -c 80 images/grey.png >cut.png && opencv/compare cut.png 2>&1 | tail -n 1") # libpng speaks first
add_project_test(opencv reports_results_that_are_lost cpu "opencv/compare images/grey.png >/dev/full")
set(on_tiffs "'${PYTHON}' '${CMAKE_CURRENT_SOURCE_DIR}/tiffs.py'")
add_project_test(opencv takes_every_depth cpu "${on_tiffs} depths opencv/compare" PYTHON)
add_project_test(opencv explains_nans_and_overflows cpu "${on_tiffs} oddities opencv/compare" PYTHON)

add_project(inference CMAKE_CUDA_COMPILER)
add_project_test(inference replays_its_graph gpu inference/step)

add_project(python)
add_project_test(python takes_a_numpy_array cpu "'${PYTHON}' python/row_maxima.py" NumPy_FOUND)
add_project_test(python names_the_ops_on_squares cpu "'${PYTHON}' python/row_spreads.py" NumPy_FOUND)
add_project_test(python takes_a_gpu_tensor gpu "'${PYTHON}' python/row_maxima.py --gpu" PyTorch_FOUND)
