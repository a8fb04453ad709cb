#include <fmt/core.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "commands.hpp"
#include "coverage.hpp"
#include "json.hpp"

namespace plinalg::cli {
namespace {

using conformance::CaseResult;
using conformance::Outcome;
using conformance::Report;

std::vector<std::string> backends_to_verify(const std::string& named) {
  if (named != "auto") return {named};
  std::vector<std::string> names;
  for (const BackendInfo& backend : list_backends()) {
    if (backend.available) {
      names.push_back(backend.name);
    } else {
      tell(fmt::format("{}: unavailable: {}", backend.name, backend.description));
    }
  }
  if (names.empty()) throw BackendError("verify: no backend is available");
  return names;
}

/// Failures are told as they happen, since a faulty plugin may go on to crash the process.
Report verify_aloud(conformance::Options suite, std::size_t total, bool plain_output) {
  ProgressLine progress;
  std::size_t done = 0;
  suite.on_result = [&](const CaseResult& result) {
    if (result.outcome == Outcome::failed) {
      ProgressLine::clear();
      std::FILE* out = plain_output ? stdout : stderr;
      fmt::print(out, "FAILED {}: {}\n  repeat: {}\n", result.name, result.detail, result.repeat);
      std::fflush(out);
    }
    progress.show("{}: {}/{}", suite.backend, ++done, total);
  };
  return conformance::verify(suite);
}

std::string summary_of(const Report& report) {
  if (!report.unavailable.empty()) {
    return fmt::format("{}: unavailable: {}", report.backend, report.unavailable);
  }
  std::string text;
  for (const CaseResult& result : report.cases) {
    if (result.outcome == Outcome::unavailable) {
      text += fmt::format("unavailable {}: {}\n", result.name, result.detail);
    }
  }
  return text + fmt::format("{}: {} passed, {} failed, {} unsupported, {} unavailable in {:.1f} s",
                            report.backend, report.count(Outcome::passed),
                            report.count(Outcome::failed), report.count(Outcome::unsupported),
                            report.count(Outcome::unavailable), report.seconds);
}

Exit status_of(const std::vector<Report>& reports) {
  const auto any = [&](Outcome outcome) {
    return std::ranges::any_of(reports, [=](const Report& r) { return r.count(outcome) > 0; });
  };
  if (any(Outcome::failed)) return Exit::failed;
  if (any(Outcome::passed)) return Exit::done;
  throw BackendError("verify: no case ran");
}

}  // namespace

Exit run_backends(bool json) {
  const std::vector<BackendInfo> backends = list_backends();
  if (json) {
    print(json_of(backends));
    return Exit::done;
  }
  for (const BackendInfo& backend : backends) {
    print(fmt::format("{:<13} {:<12} {}\n", backend.name,
                      backend.available ? "available" : "unavailable", backend.description));
    if (!backend.advice.empty()) print(fmt::format("{:<26} {}\n", "", backend.advice));
  }
  return Exit::done;
}

Exit run_verify(const VerifyOptions& options) {
  conformance::Options suite = options.suite;
  suite.coverage = own_coverage;
  const std::vector<std::string> cases = conformance::case_names(suite);
  if (cases.empty()) warn(fmt::format("no case matches '{}'; --list names them", suite.filter));
  if (options.list) {
    for (const std::string& name : cases) print(name + '\n');
    return Exit::done;
  }
  // The jobs fill the cores already. Two threads still put a CPU backend's threaded code to the
  // test.
  if (suite.jobs != 1) ::setenv("OMP_NUM_THREADS", "2", 0);
  const bool plain_output = !options.json && !options.table;
  std::vector<Report> reports;
  for (const std::string& backend : backends_to_verify(options.suite.backend)) {
    suite.backend = backend;
    reports.push_back(verify_aloud(suite, cases.size(), plain_output));
    const std::string summary = summary_of(reports.back());
    if (plain_output && reports.back().unavailable.empty()) {
      print(summary + '\n');
    } else {
      tell(summary);
    }
  }
  if (!plain_output) print(options.json ? json_of(reports) : conformance::support_table(reports));
  return status_of(reports);
}

}  // namespace plinalg::cli
