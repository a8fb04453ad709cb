execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)
find_package(fmt REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS src/*.cpp)
nanobind_add_module(plinalg_python NB_SUPPRESS_WARNINGS NB_DOMAIN plinalg ${sources})
target_compile_definitions(plinalg_python PRIVATE PLINALG_VERSION="${PROJECT_VERSION}")
target_link_libraries(plinalg_python PRIVATE plinalg_functions plinalg::plinalg fmt::fmt)
# Our warnings are for our own code.
get_directory_property(targets BUILDSYSTEM_TARGETS)
list(REMOVE_ITEM targets plinalg_python)
foreach(target IN LISTS targets)
  target_compile_options(${target} PRIVATE -w)
endforeach()

# With PYTHONPATH=build/python, the package can be imported from the build tree.
set(package ${PROJECT_BINARY_DIR}/python/plinalg)
set_target_properties(plinalg_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package})
if(NOT SKBUILD)
  file(MAKE_DIRECTORY ${package})
  file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/plinalg plinalg/*.py)
  foreach(module IN LISTS modules)
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/plinalg/${module} ${package}/${module} SYMBOLIC)
  endforeach()
  file(CREATE_LINK ${CMAKE_RUNTIME_OUTPUT_DIRECTORY} ${package}/bin SYMBOLIC)
endif()
