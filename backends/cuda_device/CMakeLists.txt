file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp *.cu)
add_library(plinalg_cuda_device SHARED ${sources})
target_include_directories(plinalg_cuda_device PUBLIC ..)
plinalg_compile_together(plinalg_cuda_device .)
# Each copy of the runtime has its own last error. With copies of their own, our libraries neither
# see the program's errors nor clear them.
target_link_libraries(plinalg_cuda_device
  PUBLIC plinalg_headers CUDA::cudart_static PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(plinalg_cuda_device PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PLINALG_PLUGIN_DIRECTORY} CUDA_RUNTIME_LIBRARY None)
