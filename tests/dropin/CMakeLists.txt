find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
pkg_check_modules(OpenBLAS REQUIRED IMPORTED_TARGET openblas)
add_compile_options(${test_optimization})

add_executable(dropin_caller caller.cpp)
target_link_libraries(dropin_caller PRIVATE PkgConfig::OpenBLAS Threads::Threads)
set_target_properties(dropin_caller PROPERTIES ENABLE_EXPORTS ON)
target_compile_options(dropin_caller PRIVATE -O1)

foreach(name wide_blas wide_lapack)
  add_library(${name} MODULE ${name}.cpp)
  set_target_properties(${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
endforeach()

plinalg_add_backend(failing_gpu DIRECTORY ${CMAKE_CURRENT_BINARY_DIR} SOURCES failing_gpu.cpp)
target_include_directories(plinalg_backend_failing_gpu PRIVATE ..)
target_compile_definitions(plinalg_backend_failing_gpu PRIVATE
  PLINALG_CPU_PLUGIN="$<TARGET_FILE:plinalg_backend_cpu>")

plinalg_add_backend(blas DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/blas SOURCES blas_plugin.cpp)
target_link_libraries(plinalg_backend_blas PRIVATE PkgConfig::OpenBLAS)

add_test_folder(dropin SOURCES run_test.cpp LIBRARIES plinalg
  NEEDS command dropin_caller wide_blas wide_lapack plinalg_backend_failing_gpu
  plinalg_backend_blas pulsar-likelihood)
target_compile_definitions(dropin_tests PRIVATE CALLER="$<TARGET_FILE:dropin_caller>"
  WIDE_BLAS="$<TARGET_FILE:wide_blas>" WIDE_LAPACK="$<TARGET_FILE:wide_lapack>"
  DROPIN_PLUGIN_DIR="${CMAKE_CURRENT_BINARY_DIR}")

# With Netlib's own sizes this tester would make 800000 calls for each type.
set(svd_sizes 0 1 10 30)
foreach(suite blas cblas lin sep svd)
  foreach(type s d c z)
    set(name dropin.netlib.${suite}.${type})
    add_test(NAME ${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/netlib.sh
      $<TARGET_FILE:plinalg_cli> cpu ${suite} ${type} ${${suite}_sizes})
    set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77)
  endforeach()
endforeach()
