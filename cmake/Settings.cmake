# What the whole tree and a plugin built on its own have in common.
include_guard(GLOBAL)
cmake_path(GET CMAKE_CURRENT_LIST_DIR PARENT_PATH PLINALG_SOURCE_ROOT)

option(PLINALG_WERROR "Treat compiler warnings as errors" OFF)
if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build" FORCE)
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_CUDA_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(PLINALG_PLUGIN_DIRECTORY ${PROJECT_BINARY_DIR}/lib/plinalg)

# Operations are aggregates whose optional operands are simply left out.
set(plinalg_warnings -Wall -Wextra -Wpedantic -Wshadow -Wno-missing-field-initializers)
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:${plinalg_warnings}>")
set(CMAKE_COMPILE_WARNING_AS_ERROR ${PLINALG_WERROR})

add_library(plinalg_headers INTERFACE)
target_include_directories(plinalg_headers INTERFACE ${PLINALG_SOURCE_ROOT}/core/include)
target_compile_features(plinalg_headers INTERFACE cxx_std_20)

include(${CMAKE_CURRENT_LIST_DIR}/AddBackend.cmake)
