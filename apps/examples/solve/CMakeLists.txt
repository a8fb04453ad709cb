cmake_minimum_required(VERSION 3.25)
project(solve LANGUAGES CXX)

find_package(plinalg 0.1 REQUIRED)

add_executable(solve solve.cpp)
target_link_libraries(solve PRIVATE plinalg::plinalg)
