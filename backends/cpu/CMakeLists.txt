cmake_minimum_required(VERSION 3.25)
if(NOT PROJECT_NAME)
  project(plinalg_cpu LANGUAGES CXX)
  include(../../cmake/Settings.cmake)
endif()

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(OpenBLAS REQUIRED IMPORTED_TARGET openblas)
pkg_check_modules(LAPACKE REQUIRED IMPORTED_TARGET lapacke)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
plinalg_add_backend(cpu SOURCES ${sources})
# OpenBLAS comes first, so that LAPACKE's calls reach it whichever LAPACK is the system's default.
target_link_libraries(plinalg_backend_cpu PRIVATE
  PkgConfig::OpenBLAS PkgConfig::LAPACKE Threads::Threads)
