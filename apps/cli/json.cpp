#include "json.hpp"

#include <cmath>
#include <nlohmann/json.hpp>

#include "sparse.hpp"

namespace plinalg::cli {
namespace {

using Json = nlohmann::ordered_json;

/// A path need not be UTF-8.
std::string text_of(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
}

/// JSON has no numbers for these three.
Json number(double value) {
  if (std::isnan(value)) return "nan";
  if (std::isinf(value)) return value > 0 ? "inf" : "-inf";
  return value;
}

Json rows_of(const AnyMatrix& matrix) {
  const Shape shape = shape_of(matrix);
  const bool complex = is_complex(type_of(matrix));
  Json rows = Json::array();
  for (Index i = 0; i < shape.rows && shape.cols > 0; ++i) {
    Json& row = rows.emplace_back(Json::array());
    for (Index j = 0; j < shape.cols; ++j) {
      const std::complex<double> z = element_of(matrix, i, j);
      row.push_back(complex ? Json::array({number(z.real()), number(z.imag())}) : number(z.real()));
    }
  }
  return rows;
}

void describe(Json& json, const Job& job, const Problem& problem) {
  json["ok"] = problem.ok();
  if (!problem.ok()) json["error"] = problem.failure;
  if (job.options.verify) json["verified"] = problem.ok() && !problem.beyond_checking;
  if (problem.rank) json["rank"] = *problem.rank;
  if (problem.sparse_format) json["sparse_format"] = name_of(*problem.sparse_format);
  if (problem.iterations) json["iterations"] = *problem.iterations;
  if (problem.discarded) json["discarded"] = number(*problem.discarded);
  if (problem.backward_error) json["backward_error"] = number(*problem.backward_error);
  if (problem.residual) json["residual"] = number(*problem.residual);
  for (const Check& check : problem.checks) {
    json["checks"].push_back({{"name", check.name},
                              {"value", number(check.value)},
                              {"bound", check.bound},
                              {"passed", check.passed()}});
  }
  if (!problem.ok()) return;
  const Shape shape = shape_of(problem.results.front());
  json["shape"] = {shape.rows, shape.cols};
  if (!job.options.wants(0)) json["result"] = rows_of(problem.results.front());
}

}  // namespace

void add_json(std::string& problems, const Job& job, const Problem& problem) {
  Json json;
  if (job.batch) json["name"] = problem.name;
  describe(json, job, problem);
  problems += (problems.empty() ? "" : ",") + text_of(json);
  problems.pop_back();
}

std::string json_of(const Job& job, bool ok, const std::string& problems) {
  Json backends = Json::array();
  for (const Usage::Share& share : job.usage.backends) backends.push_back(share.backend);
  Json json{{"command", job.operation().name},
            {"backend", backends.empty() ? Json() : backends.front()},
            {"backends", backends},
            {"dtype", name_of(job.type)},
            {"ms", job.seconds * 1e3}};
  if (job.batch) json["ok"] = ok;
  // The problems go in as text, since a million of them would take gigabytes as objects.
  std::string text = text_of(json);
  text.erase(text.rfind('}'));
  return job.batch ? text + R"(,"items":[)" + problems + "]}\n"
                   : text + ',' + problems.substr(1) + '\n';
}

std::string json_of(const std::string& file, const char* format, const FileInfo& info,
                    const std::optional<SparseInfo>& sparse) {
  Json json{{"file", file},
            {"format", format},
            {"storage", info.storage},
            {"shape", {info.shape.rows, info.shape.cols}},
            {"dtype", name_of(info.type)},
            {"sparse", info.sparse},
            {"stored", info.stored},
            {"entries", info.entries}};
  if (info.items) json["items"] = *info.items;
  if (sparse) {
    json.update({{"shortest_row", sparse->shortest_row},
                 {"longest_row", sparse->longest_row},
                 {"sparse_format", name_of(sparse->format)},
                 {"block", sparse->block},
                 {"padding", sparse->padding},
                 {"sparse_bytes", sparse->bytes},
                 {"csr_bytes", sparse->csr_bytes}});
  }
  return text_of(json);
}

std::string json_of(const std::vector<BackendInfo>& backends) {
  Json list = Json::array();
  for (const BackendInfo& backend : backends) {
    list.push_back({{"name", backend.name},
                    {"available", backend.available},
                    {"description", backend.description},
                    {"advice", backend.advice},
                    {"domain", backend.domain},
                    {"path", backend.path}});
  }
  return text_of(list);
}

std::string json_of(const std::vector<conformance::Report>& reports) {
  Json list = Json::array();
  for (const conformance::Report& report : reports) {
    Json cases = Json::array();
    for (const conformance::CaseResult& result : report.cases) {
      cases.push_back({{"name", result.name},
                       {"outcome", name_of(result.outcome)},
                       {"detail", result.detail},
                       {"repeat", result.repeat},
                       {"seconds", result.seconds}});
    }
    list.push_back({{"backend", report.backend},
                    {"unavailable", report.unavailable},
                    {"seconds", report.seconds},
                    {"cases", std::move(cases)}});
  }
  return text_of(list);
}

}  // namespace plinalg::cli
