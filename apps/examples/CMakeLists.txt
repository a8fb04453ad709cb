find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(Threads REQUIRED)

add_executable(first-program first_program.cpp)
target_link_libraries(first-program PRIVATE plinalg::plinalg)

# The benchmark and the tests use the likelihood too.
add_library(pulsar STATIC pulsar/likelihood.cpp pulsar/model.cpp pulsar/sources.cpp)
target_include_directories(pulsar INTERFACE .)
target_link_libraries(pulsar PUBLIC plinalg::plinalg PRIVATE Threads::Threads)

add_executable(pulsar-likelihood pulsar/main.cpp pulsar/ranks.cpp pulsar/shards.cpp)
target_link_libraries(pulsar-likelihood PRIVATE pulsar CLI11::CLI11 fmt::fmt)
# It only parses and prints, and optimizing the parser doubles its compile time.
target_compile_options(pulsar-likelihood PRIVATE -O0)
set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI QUIET COMPONENTS CXX)
if(MPI_FOUND)
  target_link_libraries(pulsar-likelihood PRIVATE MPI::MPI_CXX)
  set_source_files_properties(pulsar/ranks.cpp PROPERTIES COMPILE_DEFINITIONS PULSAR_MPI)
endif()

add_library(jobs STATIC
  jobs/groups.cpp jobs/kalman.cpp jobs/plain.cpp jobs/tebd.cpp jobs/vecchia.cpp)
target_include_directories(jobs INTERFACE .)
target_link_libraries(jobs PUBLIC plinalg::plinalg)
target_precompile_headers(jobs PRIVATE <random> <plinalg/plinalg.hpp>)

add_executable(whole-jobs jobs/main.cpp)
target_link_libraries(whole-jobs PRIVATE jobs CLI11::CLI11 fmt::fmt)
target_compile_options(whole-jobs PRIVATE -O0)

add_custom_target(examples DEPENDS first-program pulsar-likelihood whole-jobs)
if(PLINALG_HAS_CUDA)
  add_executable(own-kernel own_kernel.cu)
  target_link_libraries(own-kernel PRIVATE plinalg::plinalg CUDA::cudart)
  add_executable(own-stream own_stream.cu)
  target_link_libraries(own-stream PRIVATE plinalg::plinalg CUDA::cudart)
  add_dependencies(examples own-kernel own-stream)
endif()

# These two are projects of their own, which tests/install builds. Here the linters can find them.
add_library(outside_examples OBJECT EXCLUDE_FROM_ALL solve/solve.cpp backend/simple.cpp)
target_link_libraries(outside_examples PRIVATE plinalg::headers)
