find_package(PkgConfig REQUIRED)
pkg_check_modules(OpenBLAS REQUIRED IMPORTED_TARGET openblas)

add_test_folder(guest SOURCES blas_test.cpp fork_test.cpp limits_test.cpp
  LIBRARIES plinalg::plinalg PkgConfig::OpenBLAS
  NEEDS plinalg_cli plinalg_backend_locks_at_start ${product_plugins})
# Its own BLAS routines must be there for a plugin to find.
target_link_options(guest_tests PRIVATE LINKER:--export-dynamic)
