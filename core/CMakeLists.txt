find_package(Boost 1.74 REQUIRED CONFIG)
find_package(fmt REQUIRED)
include(${PLINALG_SOURCE_ROOT}/cmake/FileLibraries.cmake)

# Builds the sources in `folder`. Each library sees its own private headers alone.
function(plinalg_add_library target folder include_root)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_library(${target} SHARED ${sources})
  target_include_directories(${target} PRIVATE ${include_root})
  target_link_libraries(${target} PRIVATE fmt::fmt)
  target_precompile_headers(${target} PRIVATE <fmt/core.h> ${ARGN})
  set_target_properties(${target} PROPERTIES
    VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
endfunction()

plinalg_add_library(plinalg src src <map> <mutex> <plinalg/plinalg.hpp>)
target_compile_definitions(plinalg PRIVATE BOOST_DLL_USE_STD_FS ${plinalg_backend_names}
  PLINALG_VERIFY_LIBRARY="$<TARGET_SONAME_FILE_NAME:plinalg_verify>")
target_link_libraries(plinalg PUBLIC plinalg_headers PRIVATE Boost::headers ${CMAKE_DL_LIBS})
plinalg_compile_together(plinalg
  src/calls src/drivers src/layers src/memory src/routing src/shapes src/sparse)

plinalg_add_library(plinalg_io io . <plinalg/io.hpp>)
target_link_libraries(plinalg_io PUBLIC plinalg)
plinalg_use_file_libraries(plinalg_io)
plinalg_compile_together(plinalg_io io)

plinalg_add_library(plinalg_verify verify verify <plinalg/plinalg.hpp>)
target_link_libraries(plinalg_verify PUBLIC plinalg_io)

add_library(plinalg_all INTERFACE)
add_library(plinalg::plinalg ALIAS plinalg_all)
target_link_libraries(plinalg_all INTERFACE plinalg_verify plinalg_io plinalg)

# Most of the conformance suite only describes cases; its loops are in these few files. GCC 13
# refuses a header that was precompiled at another level.
set(is_optimized $<CONFIG:Release,RelWithDebInfo>)
target_compile_options(plinalg_verify PRIVATE $<${is_optimized}:-O1>)
set(loops arena checks dense matrices particular problem)
list(TRANSFORM loops REPLACE "(.+)" verify/conformance/\\1.cpp)
set_source_files_properties(${loops} PROPERTIES COMPILE_OPTIONS $<${is_optimized}:-O3>)
if(NOT CMAKE_BUILD_TYPE STREQUAL Debug)
  set_source_files_properties(${loops} PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
endif()
