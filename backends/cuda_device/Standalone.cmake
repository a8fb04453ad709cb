# What a CUDA plugin needs when it is the top-level project.
include(${CMAKE_CURRENT_LIST_DIR}/../../cmake/Settings.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/../../cmake/Cuda.cmake)
if(NOT PLINALG_HAS_CUDA)
  message(FATAL_ERROR "${PROJECT_NAME} needs the CUDA toolkit, 12.4 or newer")
endif()
add_subdirectory(${CMAKE_CURRENT_LIST_DIR} cuda_device)
