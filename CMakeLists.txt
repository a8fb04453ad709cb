cmake_minimum_required(VERSION 3.25)
project(plinalg VERSION 0.1.0 LANGUAGES CXX
  DESCRIPTION "Linear algebra for C++20, on a GPU or CPU backend chosen at run time")

include(cmake/Settings.cmake)
include(cmake/Cuda.cmake)

option(PLINALG_BUILD_APPS "Build the plinalg command and the examples" ${PROJECT_IS_TOP_LEVEL})
option(PLINALG_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(PLINALG_INSTALL "Add plinalg to what `cmake --install` installs" ${PROJECT_IS_TOP_LEVEL})

# The core's sources name no backend: see routing/backend_names.hpp.
set(plinalg_backend_names
  PLINALG_REFERENCE_BACKEND="cpu" PLINALG_HOST_KERNELS_BACKEND="cpu-kernels"
  PLINALG_OPTIONAL_BACKENDS="cuda","cuda-kernels")
add_subdirectory(core)
add_subdirectory(backends/cpu)
add_subdirectory(backends/cpu_kernels)
if(PLINALG_HAS_CUDA)
  add_subdirectory(backends/cuda_device)
  add_subdirectory(backends/cuda)
  add_subdirectory(backends/cuda_kernels)
endif()
# A program that links the library gets its plugins too, even if nothing else here is built.
if(NOT PROJECT_IS_TOP_LEVEL)
  add_dependencies(plinalg plinalg_backend_cpu plinalg_backend_cpu-kernels)
  if(PLINALG_HAS_CUDA)
    add_dependencies(plinalg plinalg_backend_cuda plinalg_backend_cuda-kernels)
  endif()
endif()
if(PLINALG_BUILD_APPS)
  add_subdirectory(apps)
endif()
if(PLINALG_INSTALL)
  include(cmake/Install.cmake)
  if(PROJECT_IS_TOP_LEVEL)
    include(cmake/Package.cmake)
  endif()
endif()
if(PLINALG_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
