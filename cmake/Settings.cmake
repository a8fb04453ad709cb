# What the whole tree and a plugin built on its own have in common.
include_guard(GLOBAL)
cmake_path(GET CMAKE_CURRENT_LIST_DIR PARENT_PATH PLINALG_SOURCE_ROOT)

option(PLINALG_WERROR "Treat compiler warnings as errors" OFF)
if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build" FORCE)
endif()

find_program(PLINALG_CCACHE ccache)
foreach(language CXX CUDA)
  if(PLINALG_CCACHE AND PROJECT_IS_TOP_LEVEL AND NOT DEFINED CMAKE_${language}_COMPILER_LAUNCHER)
    # Without this setting it passes over every file that uses a precompiled header.
    set(CMAKE_${language}_COMPILER_LAUNCHER
      env CCACHE_SLOPPINESS=pch_defines,time_macros ${PLINALG_CCACHE})
  endif()
endforeach()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_CUDA_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)

# The core finds its plugins by name and by their place beside it, so neither may follow the
# settings of a project around this one. A generator with several configurations gets a tree each.
set(plinalg_tree ${PROJECT_BINARY_DIR})
get_property(plinalg_multi_config GLOBAL PROPERTY GENERATOR_IS_MULTI_CONFIG)
if(plinalg_multi_config)
  string(APPEND plinalg_tree /$<CONFIG>)
endif()
foreach(config IN LISTS CMAKE_BUILD_TYPE CMAKE_CONFIGURATION_TYPES)
  string(TOUPPER ${config} config)
  set(CMAKE_${config}_POSTFIX "")
  unset(CMAKE_RUNTIME_OUTPUT_DIRECTORY_${config})
  unset(CMAKE_LIBRARY_OUTPUT_DIRECTORY_${config})
endforeach()
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${plinalg_tree}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${plinalg_tree}/lib)
set(PLINALG_PLUGIN_DIRECTORY ${plinalg_tree}/lib/plinalg)
set_property(GLOBAL PROPERTY PLINALG_PLUGIN_DIRECTORY ${PLINALG_PLUGIN_DIRECTORY})

# Operations are aggregates whose optional operands are simply left out.
set(plinalg_warnings -Wall -Wextra -Wpedantic -Wshadow -Wno-missing-field-initializers)
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:${plinalg_warnings}>")
set(CMAKE_COMPILE_WARNING_AS_ERROR ${PLINALG_WERROR})

add_library(plinalg_headers INTERFACE)
add_library(plinalg::headers ALIAS plinalg_headers)
target_include_directories(plinalg_headers INTERFACE
  $<BUILD_INTERFACE:${PLINALG_SOURCE_ROOT}/core/include>)
# The warnings that another project turns on are for its own code.
if(NOT PROJECT_IS_TOP_LEVEL)
  set_target_properties(plinalg_headers PROPERTIES SYSTEM ON)
endif()
target_compile_features(plinalg_headers INTERFACE cxx_std_20)

include(${CMAKE_CURRENT_LIST_DIR}/AddBackend.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/CompileTogether.cmake)
