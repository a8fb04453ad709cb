# plinalg_compile_together(<target> <folder>...)
#
# Compiles each folder's sources ten at a time, which reads their headers once and saves a third of
# the time or more. So a folder must not use one private name twice.
#
# CUDA sources join in only with PLINALG_CUDA_TOGETHER, since the driver loads a file's kernels as
# one module. A linter needs a command for each file, and gets that with CMAKE_UNITY_BUILD=OFF.
include_guard(GLOBAL)
option(PLINALG_CUDA_TOGETHER "Compile several CUDA sources at a time, for a build that will not run" OFF)
mark_as_advanced(PLINALG_CUDA_TOGETHER)

function(plinalg_compile_together target)
  if(DEFINED CMAKE_UNITY_BUILD AND NOT CMAKE_UNITY_BUILD)
    return()
  endif()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  foreach(folder IN LISTS ARGN)
    string(MAKE_C_IDENTIFIER ${folder} name)
    file(GLOB sources ${folder}/*.cpp)
    set(count 0)
    foreach(source IN LISTS sources)
      math(EXPR group "${count} / 10")
      math(EXPR count "${count} + 1")
      set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${name}_${group})
    endforeach()

    # CMake has no unity builds for CUDA before 3.31.
    file(GLOB sources ${folder}/*.cu)
    if(PLINALG_CUDA_TOGETHER AND sources)
      set_source_files_properties(${sources} PROPERTIES HEADER_FILE_ONLY ON)
      list(TRANSFORM sources REPLACE "^.+$" "#include \"\\0\"\n")
      string(JOIN "" includes ${sources})
      file(CONFIGURE OUTPUT CMakeFiles/together_${name}.cu CONTENT "${includes}" @ONLY)
      target_sources(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/together_${name}.cu)
    endif()
  endforeach()
endfunction()
