cmake_minimum_required(VERSION 3.25)
if(NOT PROJECT_NAME)
  project(plinalg_cpu LANGUAGES CXX)
  include(../../cmake/Settings.cmake)
endif()

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(OpenBLAS REQUIRED openblas)
pkg_check_modules(LAPACKE REQUIRED lapacke)

# The plugin holds its own copy of both libraries, and exports none of their symbols. So it shares
# neither routines nor threads with whatever BLAS the program has.
find_library(PLINALG_OPENBLAS_ARCHIVE REQUIRED NAMES libopenblasp.a libopenblas.a
  HINTS /usr/lib/${CMAKE_LIBRARY_ARCHITECTURE}/openblas-pthread ${OpenBLAS_LIBDIR})
find_library(PLINALG_LAPACKE_ARCHIVE REQUIRED NAMES liblapacke.a HINTS ${LAPACKE_LIBDIR})
find_library(PLINALG_FORTRAN_RUNTIME REQUIRED NAMES libgfortran.so.5 gfortran)
set(libraries
  ${PLINALG_LAPACKE_ARCHIVE} ${PLINALG_OPENBLAS_ARCHIVE} ${PLINALG_FORTRAN_RUNTIME} Threads::Threads)

# A serial OpenBLAS lacks the first function, and one for a single CPU the second. One on OpenMP
# does not link without that runtime, whose thread count is the program's.
include(CheckCXXSourceCompiles)
block()
  set(CMAKE_REQUIRED_LIBRARIES ${libraries})
  check_cxx_source_compiles([[
    extern "C" int blas_thread_init();
    extern "C" void gotoblas_dynamic_init();
    int main() { blas_thread_init(); gotoblas_dynamic_init(); }]] PLINALG_OPENBLAS_FITS)
endblock()
if(NOT PLINALG_OPENBLAS_FITS)
  unset(PLINALG_OPENBLAS_FITS CACHE)
  message(FATAL_ERROR "${PLINALG_OPENBLAS_ARCHIVE} is not an OpenBLAS with POSIX threads and "
    "DYNAMIC_ARCH. Install libopenblas-pthread-dev, or set PLINALG_OPENBLAS_ARCHIVE to one that is.")
endif()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
plinalg_add_backend(cpu SOURCES ${sources})
target_include_directories(plinalg_backend_cpu SYSTEM PRIVATE
  ${OpenBLAS_INCLUDE_DIRS} ${LAPACKE_INCLUDE_DIRS})
target_link_libraries(plinalg_backend_cpu PRIVATE ${libraries})
target_precompile_headers(plinalg_backend_cpu PRIVATE <plinalg/backend/typed_backend.hpp>)
plinalg_compile_together(plinalg_backend_cpu .)

# OpenBLAS's calls of each NAME go to the plugin's __wrap_NAME, where a comment says why.
foreach(name IN ITEMS
    gotoblas_dynamic_init getenv blas_thread_init blas_thread_shutdown_ pthread_create # openblas.cpp
    blas_memory_alloc blas_memory_free # threads.cpp
    malloc # buffers.cpp
    sgetf2_k dgetf2_k cgetf2_k zgetf2_k) # lu_panel.cpp
  target_link_options(plinalg_backend_cpu PRIVATE LINKER:--wrap=${name})
endforeach()
