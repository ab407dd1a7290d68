add_example_tests(sauvola sauvola images/page.png /dev/null)

foreach(name finds_the_writing_in_light_and_shade follows_the_window_and_k takes_colour_alpha_and_16_bits
             never_overwrites_its_input names_what_is_wrong)
  if(TARGET sauvola)
    add_output_test(sauvola_${name} cpu sauvola_${name} "${on_cpu};LC_ALL=C"
      ${CMAKE_CURRENT_SOURCE_DIR}/pages ${name} $<TARGET_FILE:sauvola> $<TARGET_FILE:draw>)
  else()
    add_output_test(sauvola_${name} cpu sauvola_${name} "${skipped}")
  endif()
endforeach()
