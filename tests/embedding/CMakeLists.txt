# The library inside someone else's process. Each scenario is a test, and a process, of its own.
#   cpu/       needs no GPU (label cpu)
#   cuda/      runs on the stand-in driver (label stand-in) and on a real GPU (label gpu)
#   stand_in/  needs a driver that fails on demand, or two GPUs (label stand-in)
#   gpu/       the host program on a real GPU, and PyTorch (label gpu)
#   rust/      the library as a Rust dependency, which cargo test runs
enable_language(CXX)
find_package(Threads REQUIRED)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CUDA_STANDARD 17)
add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:-Wall;-Wextra;-Werror>"
                    "$<$<COMPILE_LANGUAGE:CUDA>:--Werror=all-warnings>")
set(library $<TARGET_FILE:matreduce::matreduce>)

function(add_labelled_test label name)
  add_test(NAME ${label}.${name} COMMAND ${ARGN})
  set_tests_properties(${label}.${name} PROPERTIES LABELS ${label} SKIP_RETURN_CODE 77 TIMEOUT 120
                       ENVIRONMENT_MODIFICATION "MATREDUCE_LOG=unset:;MATREDUCE_BACKEND=unset:")
  if(label STREQUAL "gpu")
    set_tests_properties(${label}.${name} PROPERTIES TIMEOUT 60)
  elseif(NOT label STREQUAL "mpi" AND NOT name MATCHES "^memory_stays_flat")
    # Tests are silent unless they fail, so each also shows that the library prints nothing.
    set_tests_properties(${label}.${name} PROPERTIES FAIL_REGULAR_EXPRESSION ".")
  endif()
endfunction()

# Adds a test for each SCENARIO in the sources. It runs the command, with the scenario's name.
function(add_scenarios label command)
  foreach(source IN LISTS ARGN)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${source})
    file(STRINGS ${source} lines REGEX "^SCENARIO")
    string(REGEX MATCHALL "SCENARIO.[a-z0-9_]+" names "${lines}")
    list(TRANSFORM names REPLACE "SCENARIO." "")
    foreach(name IN LISTS names)
      add_labelled_test(${label} ${name} ${command} ${name})
    endforeach()
  endforeach()
endfunction()

add_library(embedding_harness OBJECT harness/accumulation.cpp harness/job.cpp harness/scenario.cpp harness/trial.cpp)
target_compile_options(embedding_harness PRIVATE -O1)
target_link_libraries(embedding_harness PUBLIC matreduce::matreduce Threads::Threads ${CMAKE_DL_LIBS})

set(cpu_sources cpu/floating_point.cpp cpu/lifetime.cpp cpu/no_driver.cpp cpu/scarcity.cpp cpu/threads.cpp)
add_executable(embedding_cpu harness/scarcity.cpp ${cpu_sources})
target_link_libraries(embedding_cpu PRIVATE embedding_harness)
add_scenarios(cpu embedding_cpu ${cpu_sources})

foreach(name loading loading_under_quota loading_without_memory)
  add_executable(embedding_${name} ${name}.c)
  target_link_libraries(embedding_${name} PRIVATE ${CMAKE_DL_LIBS})
  target_include_directories(embedding_${name}
                             PRIVATE $<TARGET_PROPERTY:matreduce::matreduce,INTERFACE_INCLUDE_DIRECTORIES>)
endforeach()
add_labelled_test(cpu a_loaded_library_reports_a_failure_without_memory embedding_loading_without_memory ${library})
add_labelled_test(cpu the_default_threads_keep_within_a_quota embedding_loading_under_quota ${library})
add_labelled_test(cpu the_library_can_be_closed_and_loaded_again embedding_loading ${library})

set(cuda_sources cuda/contexts.cpp cuda/endurance.cpp cuda/graphs.cpp cuda/green_contexts.cpp cuda/memory.cpp
                 cuda/streams.cpp cuda/workspace.cpp)
add_library(embedding_cuda OBJECT ${cuda_sources})
target_link_libraries(embedding_cuda PRIVATE embedding_harness)

if(TARGET stand_in_driver)
  set(stand_in_sources stand_in/bad_drivers.cpp stand_in/failures.cpp stand_in/managed.cpp stand_in/preparing.cpp
                       stand_in/routing.cpp stand_in/scarcity.cpp stand_in/two_gpus.cpp)
  add_executable(embedding_stand_in harness/scarcity.cpp stand_in/host.cpp ${stand_in_sources})
  target_link_libraries(embedding_stand_in PRIVATE embedding_cuda embedding_harness stand_in_driver)
  # An RPATH, unlike a RUNPATH, comes before a real driver on LD_LIBRARY_PATH.
  target_link_options(embedding_stand_in PRIVATE LINKER:--disable-new-dtags)
  add_scenarios(stand-in embedding_stand_in ${cuda_sources} ${stand_in_sources})

  set(name host_input_loads_no_driver_and_one_loaded_later_is_noticed)
  add_labelled_test(stand-in ${name} embedding_loading ${library} $<TARGET_FILE:stand_in_driver>)
  set_tests_properties(stand-in.${name} PROPERTIES ENVIRONMENT LD_LIBRARY_PATH=$<TARGET_FILE_DIR:stand_in_driver>)
endif()

if(CMAKE_CUDA_COMPILER)
  add_library(embedding_gpu_host OBJECT gpu/convergence.cu gpu/host.cpp gpu/kernels.cu)
  # PTX for the oldest GPU that both CUDA 12 and 13 compile for.
  set_target_properties(embedding_gpu_host PROPERTIES CUDA_ARCHITECTURES 75-virtual)
  target_include_directories(embedding_gpu_host SYSTEM PRIVATE ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES})
  target_link_libraries(embedding_gpu_host PRIVATE embedding_harness)
  set(runtime_folders ${CMAKE_CUDA_HOST_IMPLICIT_LINK_DIRECTORIES})
  list(FILTER runtime_folders EXCLUDE REGEX "/stubs$")
  foreach(runtime static shared)
    add_executable(embedding_gpu_${runtime} $<TARGET_OBJECTS:embedding_gpu_host>)
    target_link_libraries(embedding_gpu_${runtime} PRIVATE embedding_cuda embedding_harness)
    set_target_properties(embedding_gpu_${runtime} PROPERTIES CUDA_RUNTIME_LIBRARY ${runtime} CUDA_ARCHITECTURES OFF
                                                              BUILD_RPATH "${runtime_folders}")
  endforeach()
  set(static_runtime embedding_gpu_static)
  set(shared_runtime embedding_gpu_shared)
else()
  set(static_runtime sh -c "echo 'skipped: nvcc was not found' && exit 77")
  set(shared_runtime ${static_runtime})
endif()
add_scenarios(gpu "${static_runtime}" ${cuda_sources} gpu/convergence.cu)
foreach(name every_kind_of_memory_serves_as_input_and_output calls_work_after_a_device_reset
             calls_during_exit_succeed_or_say_why_not)
  add_labelled_test(gpu shared_runtime.${name} ${shared_runtime} ${name})
endforeach()
# These fill the GPU's memory, measure it, or fault.
set_tests_properties(gpu.a_full_gpu_gives_a_result_or_out_of_memory_and_recovers
                     gpu.host_input_may_be_larger_than_the_free_gpu_memory
                     gpu.memory_stays_flat_while_threads_and_streams_come_and_go
                     gpu.a_poisoned_context_is_reported_with_the_remedy PROPERTIES RUN_SERIAL ON)

set(pytorch env PYTHONPATH=${PROJECT_SOURCE_DIR}/c-examples/python
            sh -c "command -v python3 >/dev/null || exit 77 && exec python3 \"$0\" \"$1\""
            ${CMAKE_CURRENT_SOURCE_DIR}/gpu/pytorch.py ${library})
add_labelled_test(gpu pytorch_tensors_work_on_its_streams_and_in_its_graphs ${pytorch})
add_labelled_test(gpu pytorch_tensors_work_in_expandable_segments ${pytorch})
set_tests_properties(gpu.pytorch_tensors_work_in_expandable_segments
                     PROPERTIES ENVIRONMENT PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True)
