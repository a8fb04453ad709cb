find_package(Boost 1.74 REQUIRED CONFIG)
find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(OpenBLAS REQUIRED IMPORTED_TARGET openblas)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(plinalg_bench ${sources} cpu/batches.cpp cpu/lapack_loop.cpp)
set_target_properties(plinalg_bench PROPERTIES OUTPUT_NAME plinalg-bench)
target_include_directories(plinalg_bench PRIVATE .)
target_link_libraries(plinalg_bench PRIVATE
  plinalg::plinalg jobs Boost::headers CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json
  PkgConfig::OpenBLAS ${CMAKE_DL_LIBS})
target_precompile_headers(plinalg_bench PRIVATE <fmt/core.h> <random> <plinalg/plinalg.hpp>)
# Nothing in these is timed, and optimizing them doubles their compile time.
set_source_files_properties(chart.cpp json.cpp main.cpp report.cpp PROPERTIES
  COMPILE_OPTIONS -O0 SKIP_PRECOMPILE_HEADERS ON)

# This peer runs only on a CPU like the one that builds it, so it is not installed.
find_package(Eigen3 NO_MODULE QUIET)
if(Eigen3_VERSION VERSION_GREATER_EQUAL 3.4)
  add_library(plinalg_eigen_loop MODULE cpu/eigen_loop.cpp)
  set_target_properties(plinalg_eigen_loop PROPERTIES PREFIX "")
  target_link_libraries(plinalg_eigen_loop PRIVATE Eigen3::Eigen)
  # GCC 12 warns falsely inside Eigen's AVX-512 code.
  target_compile_options(plinalg_eigen_loop PRIVATE -march=native -Wno-maybe-uninitialized)
  add_dependencies(plinalg_bench plinalg_eigen_loop)
endif()

if(PLINALG_HAS_CUDA)
  file(GLOB gpu_sources CONFIGURE_DEPENDS gpu/*.cpp gpu/*.cu)
  target_sources(plinalg_bench PRIVATE ${gpu_sources})
  target_compile_definitions(plinalg_bench PRIVATE PLINALG_BENCH_CUDA)
  target_link_libraries(plinalg_bench PRIVATE pulsar CUDA::cudart CUDA::cublas CUDA::cusolver
    CUDA::cusparse)
endif()

add_subdirectory(fit)
