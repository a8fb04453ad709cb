find_package(Threads REQUIRED)

add_library(plinalg_dropin_arguments OBJECT arguments.cpp)
target_link_libraries(plinalg_dropin_arguments PRIVATE plinalg::headers)
target_compile_options(plinalg_dropin_arguments PRIVATE -fno-exceptions)
set_target_properties(plinalg_dropin_arguments PROPERTIES POSITION_INDEPENDENT_CODE ON)

file(GLOB sources CONFIGURE_DEPENDS offload/*.cpp)
add_library(plinalg_offload MODULE ${sources})
target_link_libraries(plinalg_offload PRIVATE plinalg Threads::Threads)

# Every process under `plinalg run` loads this, so it needs the C library alone.
file(GLOB sources CONFIGURE_DEPENDS preload/*.cpp)
add_library(plinalg_dropin MODULE ${sources})
target_compile_definitions(plinalg_dropin PRIVATE
  PLINALG_OFFLOAD_LIBRARY="$<TARGET_FILE_NAME:plinalg_offload>")
target_compile_options(plinalg_dropin PRIVATE -fno-exceptions)
target_link_options(plinalg_dropin PRIVATE LINKER:--as-needed)
target_link_libraries(plinalg_dropin PRIVATE plinalg::headers Threads::Threads ${CMAKE_DL_LIBS})
add_dependencies(plinalg_dropin plinalg_offload)

foreach(target plinalg_offload plinalg_dropin)
  target_include_directories(${target} PRIVATE .)
  target_link_libraries(${target} PRIVATE plinalg_dropin_arguments)
  set_target_properties(${target} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PLINALG_PLUGIN_DIRECTORY})
endforeach()
add_dependencies(cpu_command plinalg_dropin)
