# It rewrites the backends' weights, and so compiles the code that uses them. It is not installed.
add_executable(fit-costs EXCLUDE_FROM_ALL calls.cpp fitting.cpp main.cpp ../sweep.cpp
  ${PROJECT_SOURCE_DIR}/backends/cpu/cost_plan.cpp
  ${PROJECT_SOURCE_DIR}/core/src/routing/transfer_cost.cpp)
target_include_directories(fit-costs PRIVATE
  .. ${PROJECT_SOURCE_DIR}/backends ${PROJECT_SOURCE_DIR}/core/src)
target_link_libraries(fit-costs PRIVATE plinalg_headers fmt::fmt nlohmann_json::nlohmann_json)
