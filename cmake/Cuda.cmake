# Enables CUDA if there is a toolkit, and sets PLINALG_HAS_CUDA.
include_guard(GLOBAL)
include(CheckLanguage)

option(PLINALG_CUDA "Build the CUDA plugins if a toolkit is found" ON)
set(PLINALG_HAS_CUDA OFF)
if(PLINALG_CUDA)
  check_language(CUDA)
endif()
if(NOT PLINALG_CUDA OR NOT CMAKE_CUDA_COMPILER)
  message(STATUS "plinalg: building without CUDA, so there are only the CPU backends")
  return()
endif()

# Machine code for Hopper, and portable PTX that the driver compiles for any other GPU.
set(default_architectures 75-virtual 90-real)
if(PROJECT_IS_TOP_LEVEL AND NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  set(CMAKE_CUDA_ARCHITECTURES "${default_architectures}" CACHE STRING "The GPUs to compile for")
endif()
set(CMAKE_CUDA_RUNTIME_LIBRARY Shared)
enable_language(CUDA)
if(CMAKE_CUDA_COMPILER_VERSION VERSION_LESS 13.0)
  message(STATUS "plinalg: CUDA ${CMAKE_CUDA_COMPILER_VERSION} is older than 13.0, so there are only the CPU backends")
  return()
endif()
# A project around this one keeps its own list, which by default would leave out our tuned kernels.
if(NOT PROJECT_IS_TOP_LEVEL)
  set(PLINALG_CUDA_ARCHITECTURES "${default_architectures}" CACHE STRING "The GPUs for plinalg")
  set(CMAKE_CUDA_ARCHITECTURES ${PLINALG_CUDA_ARCHITECTURES})
endif()
find_package(CUDAToolkit REQUIRED)
set(PLINALG_HAS_CUDA ON)

# CMake 3.25 does not know nvcc's C++20 flag.
set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
set(CMAKE_CUDA_STANDARD 20)
add_compile_options("$<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr;-Xcompiler=-Wall>")
