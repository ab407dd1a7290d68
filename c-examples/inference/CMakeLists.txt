cmake_minimum_required(VERSION 3.24)
project(inference_example LANGUAGES CUDA)

find_package(matreduce 0.2 REQUIRED)

add_executable(step step.cu)
target_compile_features(step PRIVATE cuda_std_17)
target_link_libraries(step PRIVATE matreduce::matreduce)
