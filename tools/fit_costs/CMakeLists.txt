find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)

add_executable(fit-costs EXCLUDE_FROM_ALL calls.cpp fitting.cpp main.cpp
  ${PROJECT_SOURCE_DIR}/apps/bench/sweep.cpp
  ${PROJECT_SOURCE_DIR}/backends/cpu/cost_plan.cpp
  ${PROJECT_SOURCE_DIR}/core/src/routing/transfer_cost.cpp)
target_include_directories(fit-costs PRIVATE
  ${PROJECT_SOURCE_DIR}/apps ${PROJECT_SOURCE_DIR}/backends ${PROJECT_SOURCE_DIR}/core/src)
target_link_libraries(fit-costs PRIVATE plinalg_headers fmt::fmt nlohmann_json::nlohmann_json)
