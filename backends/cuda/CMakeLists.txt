cmake_minimum_required(VERSION 3.25)
if(NOT PROJECT_NAME)
  project(plinalg_cuda LANGUAGES CXX)
  include(../cuda_device/Standalone.cmake)
endif()

find_package(Boost 1.74 REQUIRED CONFIG)

# A plugin too, but named so that the core passes it over.
file(GLOB_RECURSE vendor_sources CONFIGURE_DEPENDS vendor/*.cpp vendor/*.cu)
plinalg_add_backend(cuda_vendor SOURCES ${vendor_sources})
plinalg_compile_together(plinalg_backend_cuda_vendor vendor)
target_link_libraries(plinalg_backend_cuda_vendor PRIVATE
  plinalg_cuda_device CUDA::cublas CUDA::cusolver CUDA::cusparse)
set_target_properties(plinalg_backend_cuda_vendor PROPERTIES
  OUTPUT_NAME libplinalg_cuda_vendor CUDA_RUNTIME_LIBRARY None)

plinalg_add_backend(cuda SOURCES plugin.cpp)
target_compile_definitions(plinalg_backend_cuda PRIVATE BOOST_DLL_USE_STD_FS)
target_link_libraries(plinalg_backend_cuda PRIVATE
  plinalg_cuda_device Boost::headers ${CMAKE_DL_LIBS})
add_dependencies(plinalg_backend_cuda plinalg_backend_cuda_vendor)
