#include <fstream>
#include <nlohmann/json.hpp>
#include <plinalg/error.hpp>

#include "report.hpp"

namespace plinalg::bench {
namespace {

using Json = nlohmann::ordered_json;

Json number_or_null(std::optional<double> value) { return value ? Json(*value) : Json(); }

std::optional<double> optional_number(const Json& value) {
  return value.is_null() ? std::nullopt : std::optional(value.get<double>());
}

}  // namespace

// The first is what an unknown word is read as.
NLOHMANN_JSON_SERIALIZE_ENUM(Verdict, {{Verdict::failed, "failed"},
                                       {Verdict::ok, "ok"},
                                       {Verdict::wrong, "wrong"},
                                       {Verdict::unavailable, "unavailable"}})

void to_json(Json& json, const Route& route) {
  json = {{"name", route.name},
          {"ms", number_or_null(route.ms)},
          {"note", route.note},
          {"estimated", route.estimated}};
}

void from_json(const Json& json, Route& route) {
  route = {json.at("name"), optional_number(json.at("ms")), json.at("note"), json.at("estimated")};
}

void to_json(Json& json, const Outcome& outcome) {
  json = {{"case", outcome.name},
          {"ms", number_or_null(outcome.ms)},
          {"peer", outcome.peer},
          {"peer_ms", number_or_null(outcome.peer_ms)},
          {"floor_ms", number_or_null(outcome.floor_ms)},
          {"first_ms", number_or_null(outcome.first_ms)},
          {"ratio", number_or_null(outcome.ratio())},
          {"conversion_ms", number_or_null(outcome.conversion_ms)},
          {"repaid_after", number_or_null(outcome.repaid_after())},
          {"error", number_or_null(outcome.error)},
          {"peer_error", number_or_null(outcome.peer_error)},
          {"must", outcome.must},
          {"goal", outcome.goal},
          {"status", outcome.verdict},
          {"reason", outcome.reason},
          {"work", outcome.work},
          {"hardware", outcome.hardware},
          {"routes", outcome.routes}};
}

void from_json(const Json& json, Outcome& outcome) {
  outcome = {.name = json.at("case"),
             .work = json.at("work"),
             .must = json.at("must"),
             .goal = json.at("goal"),
             .hardware = json.at("hardware"),
             .verdict = json.at("status"),
             .reason = json.at("reason"),
             .ms = optional_number(json.at("ms")),
             .first_ms = optional_number(json.at("first_ms")),
             .floor_ms = optional_number(json.at("floor_ms")),
             .peer = json.at("peer"),
             .peer_ms = optional_number(json.at("peer_ms")),
             .routes = json.at("routes"),
             .conversion_ms = optional_number(json.value("conversion_ms", Json())),
             .error = optional_number(json.value("error", Json())),
             .peer_error = optional_number(json.value("peer_error", Json()))};
}

std::string to_json_text(const std::vector<Outcome>& outcomes) {
  return Json(outcomes).dump(2) + '\n';
}

std::vector<Outcome> read_json(const std::filesystem::path& path) {
  std::ifstream file(path);
  if (!file) throw FileError(path.string() + ": cannot be opened");
  try {
    return Json::parse(file).get<std::vector<Outcome>>();
  } catch (const std::exception& error) {
    throw FileError(path.string() + ": is not the output of --json: " + error.what());
  }
}

}  // namespace plinalg::bench
