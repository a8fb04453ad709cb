# A project of its own, since libFuzzer needs Clang and the readers need little of the core.
cmake_minimum_required(VERSION 3.25)
project(plinalg_fuzz LANGUAGES CXX)
include(../../cmake/Settings.cmake)
include(../../cmake/FileLibraries.cmake)
find_package(fmt REQUIRED)

set(core ${PLINALG_SOURCE_ROOT}/core)
set(sanitize -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
file(GLOB sources CONFIGURE_DEPENDS ${core}/io/*.cpp)
list(FILTER sources EXCLUDE REGEX sparse_from_file)
add_library(readers OBJECT ${sources} ${core}/src/view.cpp ${core}/src/sparse/structure.cpp)
target_include_directories(readers PRIVATE ${core} ${core}/src)
target_compile_options(readers PUBLIC -O1 -g1 ${sanitize})
target_link_options(readers PUBLIC ${sanitize})
target_link_libraries(readers PUBLIC plinalg_headers fmt::fmt)
plinalg_use_file_libraries(readers)

# The seeds of txt are Octave's.
foreach(extension mtx npy npz csv txt rb mat tar)
  add_executable(fuzz-${extension} fuzz_reader.cpp)
  target_compile_definitions(fuzz-${extension} PRIVATE PLINALG_EXTENSION="${extension}")
  target_link_libraries(fuzz-${extension} PRIVATE readers)
endforeach()
