# plinalg_add_backend(<name> [DIRECTORY <folder>] SOURCES <file>...)
#
# Adds the target plinalg_backend_<name>, which builds plinalg_backend_<name>.so: the file in which
# the core looks for the backend <name>. A plugin needs plinalg's headers but not its library.
function(plinalg_add_backend name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" DIRECTORY SOURCES)
  if(NOT arg_DIRECTORY)
    set(arg_DIRECTORY ${PLINALG_PLUGIN_DIRECTORY})
  endif()
  set(target plinalg_backend_${name})
  set(exports ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/plugin.map)
  add_library(${target} MODULE ${arg_SOURCES})
  target_link_libraries(${target} PRIVATE plinalg_headers)
  target_link_options(${target} PRIVATE LINKER:--version-script=${exports})
  set_target_properties(${target} PROPERTIES
    PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${arg_DIRECTORY} LINK_DEPENDS ${exports})
endfunction()
