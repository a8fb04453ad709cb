cmake_minimum_required(VERSION 3.25)
if(NOT PROJECT_NAME)
  project(plinalg_cuda_kernels LANGUAGES CXX)
  include(../cuda_device/Standalone.cmake)
endif()

# The products move registers between warps, which needs sm_90a. That runs on every sm_90 GPU.
file(GLOB product_kernels CONFIGURE_DEPENDS products/*.cu)
list(TRANSFORM CMAKE_CUDA_ARCHITECTURES REPLACE "^90-real$" 90a-real OUTPUT_VARIABLE architectures)
list(TRANSFORM architectures REPLACE "^90$" "90a-real;90-virtual")
add_library(plinalg_product_kernels OBJECT ${product_kernels})
set_target_properties(plinalg_product_kernels PROPERTIES CUDA_ARCHITECTURES "${architectures}")
target_link_libraries(plinalg_product_kernels PRIVATE plinalg_cuda_device)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp *.cu)
list(FILTER sources EXCLUDE REGEX /CMakeFiles/)
list(REMOVE_ITEM sources ${product_kernels})
plinalg_add_backend(cuda-kernels SOURCES ${sources})
plinalg_compile_together(plinalg_backend_cuda-kernels
  divide drivers orthogonal panels reflectors solvers tiny)
target_link_libraries(plinalg_backend_cuda-kernels PRIVATE plinalg_cuda_device plinalg_product_kernels)
set_target_properties(plinalg_backend_cuda-kernels PROPERTIES CUDA_RUNTIME_LIBRARY None)
