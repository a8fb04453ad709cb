cmake_minimum_required(VERSION 3.25)
project(solve LANGUAGES CXX)
enable_testing()

# Settings that are common in projects, and that must not come between plinalg and its plugins.
set(CMAKE_DEBUG_POSTFIX _d)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY_DEBUG ${PROJECT_BINARY_DIR}/libraries)

include(FetchContent)
FetchContent_Declare(plinalg GIT_REPOSITORY ${plinalg_url} GIT_TAG main)
FetchContent_MakeAvailable(plinalg)

add_executable(solve solve.cpp)
target_link_libraries(solve PRIVATE plinalg::plinalg)

# Only to make this test quick.
target_precompile_headers(plinalg PRIVATE <algorithm> <complex> <filesystem> <functional> <map>
  <memory> <optional> <random> <span> <vector> <fmt/format.h>)
