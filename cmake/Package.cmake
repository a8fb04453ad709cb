# A Debian package for each component of Install.cmake.
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_VENDOR "the plinalg authors")
set(CPACK_PACKAGE_CONTACT ${CPACK_PACKAGE_VENDOR})
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packages)
set(CPACK_STRIP_FILES ON)
set(CPACK_SOURCE_GENERATOR TGZ)
set(CPACK_SOURCE_IGNORE_FILES "/[.]git(/|$);${PROJECT_SOURCE_DIR}/build;${PROJECT_BINARY_DIR}/")
set(CPACK_VERBATIM_VARIABLES ON)
# Or the folders would follow the umask of whoever builds the package.
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
  OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)

set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION math)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS_PRIVATE_DIRS ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})

set(CPACK_COMPONENTS_ALL base)
set(CPACK_DEBIAN_BASE_PACKAGE_NAME plinalg)
set(CPACK_DEBIAN_BASE_DESCRIPTION "The library, its headers, the CPU backends and the command.")
# dpkg-shlibdeps does not see what is opened at run time. libNAME.so.N is in the package libNAMEN.
get_property(opened GLOBAL PROPERTY PLINALG_OPENED_LIBRARIES)
list(TRANSFORM opened REPLACE "[.]so[.]" "")
list(JOIN opened ", " CPACK_DEBIAN_BASE_PACKAGE_DEPENDS)

function(plinalg_add_package component description)
  string(TOUPPER ${component} key)
  list(JOIN ARGN ", " dependencies)
  set(CPACK_COMPONENTS_ALL ${CPACK_COMPONENTS_ALL} ${component} PARENT_SCOPE)
  set(CPACK_DEBIAN_${key}_DESCRIPTION ${description} PARENT_SCOPE)
  set(CPACK_DEBIAN_${key}_PACKAGE_DEPENDS ${dependencies} PARENT_SCOPE)
  install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/plinalg-${component}
    RENAME copyright COMPONENT ${component})
endfunction()

set(needs "plinalg (= ${PROJECT_VERSION})")
if(PLINALG_HAS_CUDA)
  # NVIDIA's names. dpkg-shlibdeps cannot know them if the toolkit did not come as packages.
  set(nvidia_packages cuda-cudart libcublas libcusolver libcusparse libnvjitlink)
  list(TRANSFORM nvidia_packages APPEND -${CUDAToolkit_VERSION_MAJOR}-${CUDAToolkit_VERSION_MINOR})
  plinalg_add_package(cuda "The cuda and cuda-kernels backends." ${needs} ${nvidia_packages})
  list(APPEND needs "plinalg-cuda (= ${PROJECT_VERSION})")
endif()
if(TARGET plinalg_bench)
  plinalg_add_package(bench "The benchmarks that `plinalg bench` runs." ${needs})
endif()

include(CPack)
