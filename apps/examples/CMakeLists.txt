find_package(Threads REQUIRED)

# The benchmark and the tests use the likelihood too.
add_library(pulsar STATIC pulsar/likelihood.cpp pulsar/model.cpp pulsar/sources.cpp)
target_include_directories(pulsar INTERFACE .)
target_link_libraries(pulsar PUBLIC plinalg::plinalg PRIVATE Threads::Threads)
