find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(plinalg_cli ${sources})
set_target_properties(plinalg_cli PROPERTIES OUTPUT_NAME plinalg)
target_compile_definitions(plinalg_cli PRIVATE PLINALG_VERSION="${PROJECT_VERSION}")
target_link_libraries(plinalg_cli
  PRIVATE plinalg::plinalg CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
# The work is done in the library, and optimizing this harder only doubles its compile time.
target_compile_options(plinalg_cli PRIVATE $<$<NOT:$<CONFIG:Debug>>:-O1>)
target_precompile_headers(plinalg_cli PRIVATE <fmt/core.h> <plinalg/io.hpp> <plinalg/plinalg.hpp>)
set_source_files_properties(arguments.cpp PROPERTIES COMPILE_OPTIONS -O0 SKIP_PRECOMPILE_HEADERS ON)
plinalg_compile_together(plinalg_cli .)

# The command and the plugins that it loads, without the tests and the benchmarks: with the reference
# backend alone, with all that runs on the CPU, and with the GPU's too.
add_custom_target(reference_command DEPENDS plinalg_cli plinalg_backend_cpu)
add_custom_target(cpu_command DEPENDS reference_command plinalg_backend_cpu-kernels)
add_custom_target(command DEPENDS cpu_command)
foreach(name cuda cuda-kernels)
  if(TARGET plinalg_backend_${name})
    add_dependencies(command plinalg_backend_${name})
  endif()
endforeach()
