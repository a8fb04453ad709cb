find_package(Boost 1.74 REQUIRED CONFIG)
find_package(fmt REQUIRED)
include(${PLINALG_SOURCE_ROOT}/cmake/FileLibraries.cmake)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)
add_library(plinalg SHARED ${sources})
add_library(plinalg::plinalg ALIAS plinalg)
target_include_directories(plinalg PRIVATE src)
target_compile_definitions(plinalg PRIVATE BOOST_DLL_USE_STD_FS)
target_link_libraries(plinalg
  PUBLIC plinalg_headers
  PRIVATE Boost::headers fmt::fmt ${CMAKE_DL_LIBS})
plinalg_use_file_libraries(plinalg)
target_precompile_headers(plinalg PRIVATE <fmt/core.h> <map> <mutex> <plinalg/plinalg.hpp>)
set_target_properties(plinalg PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})

# Most of the conformance suite only describes cases; its loops are in the few files left out here.
file(GLOB_RECURSE descriptions CONFIGURE_DEPENDS src/conformance/*.cpp)
list(FILTER descriptions EXCLUDE REGEX "/(arena|checks|dense|matrices|particular|problem)\\.cpp$")
set_source_files_properties(${descriptions} PROPERTIES
  COMPILE_OPTIONS $<$<CONFIG:Release,RelWithDebInfo>:-O1>)
# GCC 13 refuses a header that was precompiled at another level.
if(NOT CMAKE_BUILD_TYPE STREQUAL Debug)
  set_source_files_properties(${descriptions} PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
endif()
