# plinalg_add_backend(<name> [DIRECTORY <folder>] SOURCES <file>...)
#
# Adds the target plinalg_backend_<name>, which builds plinalg_backend_<name>.so: the file in which
# the core looks for the backend <name>. A plugin needs plinalg's headers but not its library.
# Where plinalg is part of the build, the default folder is the one that the core searches.
function(plinalg_add_backend name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" DIRECTORY SOURCES)
  if(NOT arg_SOURCES OR arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "usage: plinalg_add_backend(<name> [DIRECTORY <folder>] SOURCES <file>...)")
  endif()
  if(NOT arg_DIRECTORY)
    get_property(arg_DIRECTORY GLOBAL PROPERTY PLINALG_PLUGIN_DIRECTORY)
  endif()
  set(target plinalg_backend_${name})
  set(exports "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/plugin.map")
  add_library(${target} MODULE ${arg_SOURCES})
  target_link_libraries(${target} PRIVATE plinalg::headers)
  target_link_options(${target} PRIVATE "LINKER:--version-script=${exports}")
  # The core looks for this very name, whatever CMAKE_DEBUG_POSTFIX says.
  set_target_properties(${target} PROPERTIES PREFIX "" DEBUG_POSTFIX "" LINK_DEPENDS "${exports}")
  if(arg_DIRECTORY)
    set_target_properties(${target} PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${arg_DIRECTORY}")
  endif()
endfunction()
