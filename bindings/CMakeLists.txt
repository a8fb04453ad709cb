add_library(plinalg_functions OBJECT functions/functions.cpp)
target_include_directories(plinalg_functions PUBLIC .)
target_link_libraries(plinalg_functions PUBLIC plinalg)

add_library(plinalg_c SHARED c/arrays.cpp c/calls.cpp c/functions.cpp)
add_library(plinalg::c ALIAS plinalg_c)
target_include_directories(plinalg_c PUBLIC
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/c/include> $<INSTALL_INTERFACE:include>)
target_link_libraries(plinalg_c PRIVATE plinalg_functions plinalg)
set_target_properties(plinalg_c PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})

if(PLINALG_PYTHON)
  add_subdirectory(python)
endif()
