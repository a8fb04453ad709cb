cmake_minimum_required(VERSION 3.25)
project(simple_backend LANGUAGES CXX)

find_package(plinalg 0.1 REQUIRED)
plinalg_add_backend(simple SOURCES simple.cpp)

enable_testing()
add_test(NAME conformance
  COMMAND plinalg::command verify --backend $<TARGET_FILE:plinalg_backend_simple>)
