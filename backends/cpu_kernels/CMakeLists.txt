cmake_minimum_required(VERSION 3.25)
if(NOT PROJECT_NAME)
  project(plinalg_cpu_kernels LANGUAGES CXX)
  include(../../cmake/Settings.cmake)
endif()

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(Highway REQUIRED IMPORTED_TARGET libhwy>=1.0.3)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
plinalg_add_backend(cpu-kernels SOURCES ${sources})
set(target plinalg_backend_cpu-kernels)
target_include_directories(${target} PRIVATE ..)
target_link_libraries(${target} PRIVATE PkgConfig::Highway Threads::Threads)
# Every 64-bit Arm has NEON, so this turns off Highway's choice at run time. For that it would mark
# its functions as needing AES, and GCC could not inline them into implicit constructors.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
  target_compile_definitions(${target} PRIVATE TOOLCHAIN_MISS_SYS_AUXV_H)
endif()
# A vector's lanes are also read and written one by one.
target_compile_options(${target} PRIVATE -fno-strict-aliasing)
# These flags unroll the loops over lanes as -O3 does, in a quarter of its compile time.
list(FILTER sources EXCLUDE REGEX "(elementwise|by_columns).cpp$")
set_source_files_properties(${sources} PROPERTIES COMPILE_OPTIONS
  "$<$<AND:$<CXX_COMPILER_ID:GNU>,$<NOT:$<CONFIG:Debug>>>:-O2;-fpeel-loops;-fno-tree-vectorize>")
