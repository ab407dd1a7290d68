add_example_tests(elevation elevation images/hill.asc /dev/null)

foreach(name closes_small_holes_and_keeps_large_ones takes_each_type_of_cell reads_an_srtm_tile
             reads_a_grid_however_it_was_saved never_overwrites_its_input names_what_is_wrong)
  if(TARGET elevation)
    add_output_test(elevation_${name} cpu elevation_${name} "${on_cpu};LC_ALL=C"
      ${CMAKE_CURRENT_SOURCE_DIR}/maps ${name} $<TARGET_FILE:elevation> $<TARGET_FILE:draw>)
  else()
    add_output_test(elevation_${name} cpu elevation_${name} "${skipped}")
  endif()
endforeach()
