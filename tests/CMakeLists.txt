find_package(GTest REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)

set(test_plugin_directory ${PROJECT_BINARY_DIR}/test-plugins)
# Compiling the tests takes far longer than running them.
set(test_optimization -O0)

# Every plugins/NAME.cpp is a backend of its own.
file(GLOB plugin_sources CONFIGURE_DEPENDS plugins/*.cpp)
foreach(source IN LISTS plugin_sources)
  cmake_path(GET source STEM name)
  plinalg_add_backend(${name} DIRECTORY ${test_plugin_directory} SOURCES ${source})
  target_compile_options(plinalg_backend_${name} PRIVATE ${test_optimization})
  target_compile_definitions(plinalg_backend_${name} PRIVATE
    PLINALG_CPU_PLUGIN="$<TARGET_FILE:plinalg_backend_cpu>")
  list(APPEND plugins plinalg_backend_${name})
endforeach()
foreach(name cpu cpu-kernels cuda cuda-kernels)
  if(TARGET plinalg_backend_${name})
    list(APPEND product_plugins plinalg_backend_${name})
  endif()
endforeach()
list(APPEND plugins ${product_plugins})

# Gives every test program its main(), its settings and one precompiled GoogleTest.
add_library(test_support OBJECT support/main.cpp)
target_include_directories(test_support PUBLIC .)
target_link_libraries(test_support PUBLIC plinalg_headers GTest::gmock fmt::fmt)
target_compile_options(test_support PUBLIC ${test_optimization})
target_compile_definitions(test_support PUBLIC
  PLINALG_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
  PLINALG_PLUGIN_DIR="${PLINALG_PLUGIN_DIRECTORY}"
  PLINALG_TEST_PLUGIN_DIR="${test_plugin_directory}"
  PLINALG_COMMAND="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/plinalg")
target_precompile_headers(test_support PRIVATE
  <gmock/gmock.h> <gtest/gtest.h> <complex> <filesystem> <fstream> <random> <plinalg/plinalg.hpp>)
# A precompiled header serves only files compiled alike, and CMake would mix -fPIC and -fPIE.
set_target_properties(test_support PROPERTIES POSITION_INDEPENDENT_CODE OFF)

# Makes the program <folder>_tests from the sources in <folder> and SOURCES, if there are any.
function(add_test_folder folder)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;INCLUDES;LIBRARIES;NEEDS")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  if(NOT sources AND NOT arg_SOURCES)
    return()
  endif()
  set(target ${folder}_tests)
  add_executable(${target} ${sources} ${arg_SOURCES})
  target_include_directories(${target} PRIVATE ${arg_INCLUDES})
  target_link_libraries(${target} PRIVATE test_support ${arg_LIBRARIES})
  target_precompile_headers(${target} REUSE_FROM test_support)
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE OFF)
  if(arg_NEEDS)
    add_dependencies(${target} ${arg_NEEDS})
  endif()
  add_test(NAME ${folder} COMMAND ${target} --gtest_brief=1)
endfunction()

add_test_folder(io LIBRARIES plinalg::plinalg)
add_test_folder(unit LIBRARIES plinalg::plinalg NEEDS ${plugins})
add_test_folder(faults LIBRARIES plinalg::plinalg nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS}
  NEEDS ${plugins})
# The host's share of a GPU copy is here, so that ThreadSanitizer sees it.
set(backends ${PROJECT_SOURCE_DIR}/backends)
add_test_folder(threads INCLUDES ${backends} ${PROJECT_SOURCE_DIR}/core/src
  SOURCES ${backends}/cuda_device/chunks.cpp ${backends}/cuda_device/staged_copy.cpp
  ${PROJECT_SOURCE_DIR}/core/src/routing/thread_limit.cpp
  LIBRARIES plinalg::plinalg NEEDS ${product_plugins})
if(PLINALG_HAS_CUDA)
  add_test_folder(gpu LIBRARIES plinalg::plinalg plinalg_cuda_device NEEDS ${product_plugins})
endif()
add_test_folder(conformance INCLUDES ${PROJECT_SOURCE_DIR}/apps LIBRARIES plinalg::plinalg NEEDS ${plugins})
add_test_folder(c LIBRARIES plinalg::c NEEDS ${plugins})
add_test_folder(sparse LIBRARIES plinalg::plinalg NEEDS ${plugins})
add_test_folder(properties LIBRARIES plinalg::plinalg NEEDS ${plugins})
# fuzz/ is a project of its own. This keeps its source compiling, and linted.
add_library(fuzz_reader OBJECT fuzz/fuzz_reader.cpp)
target_link_libraries(fuzz_reader PRIVATE plinalg_headers)
target_compile_definitions(fuzz_reader PRIVATE PLINALG_EXTENSION="csv")
target_compile_options(fuzz_reader PRIVATE ${test_optimization})
if(TARGET plinalg_cli)
  add_test_folder(cli LIBRARIES plinalg::plinalg NEEDS plinalg_cli ${plugins})
  add_test_folder(examples LIBRARIES pulsar jobs NEEDS examples ${plugins})
  set(bench ${PROJECT_SOURCE_DIR}/apps/bench)
  add_test_folder(bench SOURCES ${bench}/check.cpp ${bench}/contest.cpp ${bench}/fresh.cpp
    ${bench}/host_list.cpp ${bench}/value_sweep.cpp INCLUDES ${bench}
    LIBRARIES plinalg::plinalg NEEDS plinalg_bench ${plugins})
  # A sanitizer's runtime must be the first library of a process, and so cannot follow the drop-in.
  # Nor does it work under a limit on address space.
  if(NOT CMAKE_CXX_FLAGS MATCHES -fsanitize)
    add_subdirectory(dropin)
    add_subdirectory(mpi)
    add_subdirectory(guest)
  endif()
endif()

foreach(folder IN ITEMS cli faults unit)
  if(TARGET ${folder}_tests)
    plinalg_compile_together(${folder}_tests ${folder})
  endif()
endforeach()

# The backends' planning is plain host code, so it is tested with or without CUDA.
file(GLOB_RECURSE planners CONFIGURE_DEPENDS ${backends}/*_plan.cpp)
add_test_folder(planning
  INCLUDES ${backends} ${PROJECT_SOURCE_DIR}/core/src ${PROJECT_SOURCE_DIR}/core/verify
  SOURCES ${planners} ${PROJECT_SOURCE_DIR}/core/src/routing/transfer_cost.cpp
  ${PROJECT_SOURCE_DIR}/core/src/routing/unusable_gpu.cpp ${backends}/cuda_kernels/buckets.cpp
  ${backends}/cuda/vendor/emulation/moduli.cpp
  LIBRARIES ${CMAKE_DL_LIBS} NEEDS plinalg_backend_cpu-kernels)

find_package(Eigen3 NO_MODULE QUIET)
find_path(PLINALG_DLPACK_INCLUDE_DIR dlpack/dlpack.h)
if(Eigen3_VERSION VERSION_GREATER_EQUAL 3.4 AND PLINALG_DLPACK_INCLUDE_DIR)
  add_test_folder(interop INCLUDES ${PLINALG_DLPACK_INCLUDE_DIR} LIBRARIES plinalg::plinalg Eigen3::Eigen
    NEEDS ${plugins})
  if(PLINALG_HAS_CUDA)
    list(GET CUDAToolkit_INCLUDE_DIRS 0 toolkit_headers)
    target_include_directories(interop_tests SYSTEM PRIVATE ${toolkit_headers} ${toolkit_headers}/cccl)
  endif()
endif()

include(Scripts.cmake)
