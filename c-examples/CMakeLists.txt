set(CMAKE_C_STANDARD 99)
add_compile_options(-O2 "$<$<COMPILE_LANGUAGE:C>:-Wall;-Wextra;-Wpedantic;-Werror>"
  "$<$<COMPILE_LANGUAGE:CUDA>:--Werror=all-warnings>")
link_libraries(matreduce::matreduce)

add_executable(global_max global_max.c)
add_executable(global_mean global_mean.c)
add_executable(row_max row_max.c)
add_executable(window_max window_max.c)
if(CMAKE_CUDA_COMPILER)
  add_executable(cuda_memory cuda_memory.cu)
endif()

add_executable(find_gpu demo/find_gpu.c)
add_executable(large_matrix demo/large_matrix.c demo/jobs.c)
find_path(STB_INCLUDE_DIR stb_image_write.h PATH_SUFFIXES stb)
if(STB_INCLUDE_DIR)
  add_executable(photograph demo/photograph.c demo/jobs.c demo/stb.c)
  target_include_directories(photograph SYSTEM PRIVATE ${STB_INCLUDE_DIR})
  target_link_libraries(photograph PRIVATE m)
  set_source_files_properties(demo/stb.c PROPERTIES COMPILE_OPTIONS -w) # not our code
endif()

if(MATREDUCE_TESTS)
  add_subdirectory(tests)
endif()
