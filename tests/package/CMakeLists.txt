# The library as others receive it: its packages, its binary interface, and the programs in its manual.
set(here ${CMAKE_CURRENT_SOURCE_DIR})

if(NOT MATREDUCE_TEST_CMAKES)
  set(MATREDUCE_TEST_CMAKES ${CMAKE_COMMAND})
endif()
find_program(NINJA ninja)

# add_way(NAME [VARIABLE...]): a test for each CMake, which is skipped unless every variable is true.
function(add_way name)
  foreach(cmake IN LISTS MATREDUCE_TEST_CMAKES)
    execute_process(COMMAND ${cmake} --version OUTPUT_VARIABLE release COMMAND_ERROR_IS_FATAL ANY)
    string(REGEX MATCH "[0-9]+[0-9.]*" release "${release}")
    add_test_needing(package.${name}.cmake_${release} package NEEDS ${ARGN}
      COMMAND ${here}/ways ${name} ${cmake} ${library} ${PROJECT_VERSION} ${MATREDUCE_CARGO_DIR})
  endforeach()
endfunction()
add_way(the_tests_and_examples_configure)
add_way(the_opencv_example_configures OpenCV_FOUND)
add_way(ninja_takes_up_a_changed_library NINJA)
add_way(the_default_generator_takes_up_a_changed_library)
add_way(find_package_works_from_a_moved_prefix)
add_way(find_package_refuses_an_older_library)
add_way(pkg_config_works_from_a_moved_prefix_with_other_folders PKG_CONFIG_FOUND)
add_way(add_subdirectory_gives_the_target_alone CARGO)
add_way(the_static_library_links_beside_other_rust_code CARGO PKG_CONFIG_FOUND)
add_way(fetch_content_gives_the_target_alone GIT_FOUND)
add_way(the_tarball_needs_neither_rust_nor_cuda PKG_CONFIG_FOUND)
add_way(the_deb_needs_neither_rust_nor_cuda PKG_CONFIG_FOUND DPKG_SHLIBDEPS)

foreach(name exports_the_recorded_functions_and_nothing_else needs_only_the_c_runtime
             is_at_most_8_mb_or_25_with_machine_code)
  add_test_needing(package.the_library_${name} package COMMAND ${here}/binary the_library_${name} ${library})
endforeach()
add_test_needing(package.the_abi_is_the_recorded_one package NEEDS PYTHON COMMAND ${PYTHON} ${here}/abi.py)

# The manual's programs, and the examples that are projects of their own, are built against this.
add_test(NAME package.install COMMAND ${CMAKE_COMMAND} --install ${PROJECT_BINARY_DIR} --prefix ${installed})
set_tests_properties(package.install PROPERTIES LABELS package FIXTURES_SETUP installed)

file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/docs/*.md)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${pages})
foreach(page IN LISTS pages)
  file(STRINGS ${page} programs REGEX "int main\\(")
  if(programs)
    cmake_path(GET page STEM name)
    set(name manual.the_programs_in_${name}_print_what_it_says)
    add_test_needing(${name} package NEEDS PYTHON PKG_CONFIG_FOUND
      COMMAND ${PYTHON} ${here}/programs.py ${page} ${installed})
    set_tests_properties(${name} PROPERTIES FIXTURES_REQUIRED installed)
    if(TARGET stand_in_driver) # for the programs that use a GPU
      set_tests_properties(${name} PROPERTIES ENVIRONMENT LD_LIBRARY_PATH=$<TARGET_FILE_DIR:stand_in_driver>)
    endif()
  endif()
endforeach()
