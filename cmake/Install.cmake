# Installs a tree that can be moved. Its components are base, which needs no CUDA, cuda and bench;
# and for a wheel, python.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(plugin_folder ${CMAKE_INSTALL_LIBDIR}/plinalg)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/plinalg)
file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})

# Installs those of the targets that exist, with a search path for plinalg's own libraries and the
# folders in which the build found CUDA and OpenBLAS. The build tree uses that same path: to leave
# room for another, CMake would pad it with empty entries, which stand for the working directory.
function(plinalg_install component folder)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "TARGETS;SEARCH;OPTIONS")
  list(REMOVE_DUPLICATES arg_SEARCH)
  foreach(target IN LISTS arg_TARGETS)
    if(TARGET ${target})
      set_target_properties(${target} PROPERTIES
        INSTALL_RPATH "${arg_SEARCH}" INSTALL_RPATH_USE_LINK_PATH ON BUILD_WITH_INSTALL_RPATH ON)
      install(TARGETS ${target} ${arg_OPTIONS} DESTINATION ${folder} COMPONENT ${component})
    endif()
  endforeach()
endfunction()

set(from_bin $ORIGIN/${bin_to_lib} $ORIGIN/../lib)
plinalg_install(base ${CMAKE_INSTALL_LIBDIR} TARGETS plinalg OPTIONS EXPORT plinalg)
plinalg_install(base ${CMAKE_INSTALL_LIBDIR} TARGETS plinalg_io plinalg_verify plinalg_c SEARCH $ORIGIN
  OPTIONS EXPORT plinalg)
plinalg_install(base ${CMAKE_INSTALL_BINDIR} TARGETS plinalg_cli SEARCH ${from_bin}
  OPTIONS EXPORT plinalg)
plinalg_install(base ${plugin_folder} TARGETS plinalg_backend_cpu plinalg_backend_cpu-kernels)
plinalg_install(base ${plugin_folder} TARGETS plinalg_dropin plinalg_offload
  SEARCH $ORIGIN $ORIGIN/..)
if(SKBUILD)
  plinalg_install(python . TARGETS plinalg_python SEARCH $ORIGIN/${CMAKE_INSTALL_LIBDIR})
  # Where pip puts NVIDIA's libraries. A copy that PyTorch has already loaded comes first.
  set(nvidia_wheels $ORIGIN/../../../nvidia/cu${CUDAToolkit_VERSION_MAJOR}/lib)
  if(CUDAToolkit_VERSION_MAJOR EQUAL 12)
    set(nvidia_wheels cublas cusolver cusparse nvjitlink)
    list(TRANSFORM nvidia_wheels REPLACE "^.+$" "$ORIGIN/../../../nvidia/\\0/lib")
  endif()
endif()
plinalg_install(cuda ${plugin_folder} SEARCH $ORIGIN ${nvidia_wheels} TARGETS
  plinalg_cuda_device plinalg_backend_cuda plinalg_backend_cuda_vendor plinalg_backend_cuda-kernels)
plinalg_install(bench ${CMAKE_INSTALL_BINDIR} TARGETS plinalg_bench SEARCH ${from_bin})

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME base)
install(DIRECTORY core/include/plinalg TYPE INCLUDE)
install(FILES bindings/c/include/plinalg.h TYPE INCLUDE)
install(DIRECTORY docs/ DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/plinalg)
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/plinalg RENAME copyright)

set_target_properties(plinalg_all PROPERTIES EXPORT_NAME plinalg)
set_target_properties(plinalg PROPERTIES EXPORT_NAME core)
foreach(name headers io verify c)
  set_target_properties(plinalg_${name} PROPERTIES EXPORT_NAME ${name})
endforeach()
if(TARGET plinalg_cli)
  set_target_properties(plinalg_cli PROPERTIES EXPORT_NAME command)
endif()
install(TARGETS plinalg_all EXPORT plinalg)
install(TARGETS plinalg_headers EXPORT plinalg INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT plinalg NAMESPACE plinalg:: FILE plinalgTargets.cmake DESTINATION ${package_folder})
set(generated ${PROJECT_BINARY_DIR}/for-install)
configure_package_config_file(cmake/plinalgConfig.cmake.in ${generated}/plinalgConfig.cmake
  INSTALL_DESTINATION ${package_folder} PATH_VARS plugin_folder)
write_basic_package_version_file(${generated}/plinalgConfigVersion.cmake
  COMPATIBILITY SameMajorVersion)
install(FILES ${generated}/plinalgConfig.cmake ${generated}/plinalgConfigVersion.cmake
  cmake/AddBackend.cmake cmake/plugin.map DESTINATION ${package_folder})

file(RELATIVE_PATH lib_to_include ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/plinalg.pc.in ${generated}/plinalg.pc @ONLY)
install(FILES ${generated}/plinalg.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
