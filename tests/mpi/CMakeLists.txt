add_compile_options(${test_optimization})
plinalg_add_backend(names_its_gpu DIRECTORY ${CMAKE_CURRENT_BINARY_DIR} SOURCES names_its_gpu.cpp)

# The tests keep the ranks on this machine with Open MPI's own settings.
set(launcher "")
set(solver "")
find_program(PLINALG_OMPI_INFO ompi_info)
find_library(PLINALG_SCALAPACK scalapack-openmpi)
get_target_property(pulsar_libraries pulsar-likelihood LINK_LIBRARIES)
if(MPI::MPI_CXX IN_LIST pulsar_libraries AND PLINALG_OMPI_INFO AND MPIEXEC_EXECUTABLE)
  set(launcher ${MPIEXEC_EXECUTABLE})
endif()
if(PLINALG_SCALAPACK)
  add_executable(scalapack_solve scalapack_solve.cpp)
  target_link_libraries(scalapack_solve PRIVATE ${PLINALG_SCALAPACK})
  set(solver $<TARGET_FILE:scalapack_solve>)
endif()

add_test_folder(mpi SOURCES mpi_test.cpp LIBRARIES plinalg::plinalg
  NEEDS command pulsar-likelihood plinalg_backend_names_its_gpu)
target_compile_definitions(mpi_tests PRIVATE MPI_LAUNCHER="${launcher}" SCALAPACK_SOLVE="${solver}"
  NAMES_ITS_GPU="$<TARGET_FILE:plinalg_backend_names_its_gpu>")
if(PLINALG_SCALAPACK)
  add_dependencies(mpi_tests scalapack_solve)
endif()
