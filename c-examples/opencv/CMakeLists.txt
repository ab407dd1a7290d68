cmake_minimum_required(VERSION 3.24)
set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build")
project(opencv_example LANGUAGES CXX)

find_package(matreduce 0.2 REQUIRED)
find_package(OpenCV 4 REQUIRED COMPONENTS core imgcodecs imgproc)

add_executable(compare compare.cpp)
target_compile_features(compare PRIVATE cxx_std_17)
target_link_libraries(compare PRIVATE matreduce::matreduce ${OpenCV_LIBS})
