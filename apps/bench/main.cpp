#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <fstream>
#include <set>

#include "report.hpp"
#include "runner.hpp"

namespace plinalg::bench {
namespace {

enum ExitStatus { done = 0, wrong_result = 1, bad_usage = 2, backend_failure = 3 };

constexpr auto epilogue = R"(Examples:
  plinalg bench --list
  plinalg bench base
  plinalg bench ragged.gemm ragged.lu.64 --routes
  plinalg bench ragged --json > ragged.json
  plinalg bench --from ragged.json --markdown --chart ragged.svg

A ratio is the peer's time over ours. Its must and goal are for an H100, and do not affect the
exit status: 0 done; 1 a case failed its checks; 2 bad usage or a bad file; 3 a backend failed,
or a case that was named is unavailable.)";

struct Options {
  std::vector<std::string> selectors;
  bool list = false;
  bool json = false;
  bool markdown = false;
  bool routes = false;
  bool no_peer = false;
  std::string from;
  std::string chart;
  unsigned seed = 1;

  [[nodiscard]] bool table() const { return !json && !markdown; }
};

void declare(CLI::App& app, Options& options) {
  app.footer(epilogue);
  app.add_option(
      "cases", options.selectors,
      "Suites (fresh, job, value, host, cpu, sides, base, dense, ragged, spectral, "
      "steps, sparse, start, large, auto), cases or their leading words; all by default");
  auto* json = app.add_flag("--json", options.json, "Print JSON");
  auto* markdown =
      app.add_flag("--markdown", options.markdown, "Print a Markdown table")->excludes(json);
  app.add_flag("--routes", options.routes, "Show every route of the peer in the table");
  auto* no_peer = app.add_flag("--no-peer", options.no_peer, "Time and check plinalg alone");
  auto* from =
      app.add_option("--from", options.from, "Take the results from a file written by --json")
          ->check(CLI::ExistingFile)
          ->excludes(no_peer);
  auto* chart = app.add_option("--chart", options.chart, "Draw the ratios as SVG")
                    ->type_name("FILE")
                    ->excludes(no_peer);
  app.add_option("--seed", options.seed, "Draw other cases for value and auto (default: 1)")
      ->excludes(from);
  app.add_flag("--list", options.list, "List the cases without running them")
      ->excludes(json, markdown, from, chart);
}

/// Those of `all`, which are cases or outcomes, that the selectors ask for.
template <class Named>
std::vector<Named> chosen(std::vector<Named> all, const std::vector<std::string>& selectors) {
  for (const std::string& selector : selectors) {
    if (std::ranges::none_of(all, [&](const Named& x) { return selects(selector, x.name); })) {
      throw ArgumentError("there is no suite or case '" + selector + "'; --list shows them");
    }
  }
  std::erase_if(all, [&](const Named& x) {
    return !selectors.empty() &&
           std::ranges::none_of(selectors, [&](const auto& word) { return selects(word, x.name); });
  });
  return all;
}

void list(const std::vector<Case>& cases) {
  constexpr auto columns = "{:<21}{:>6.3}{:>6.3}  {:<14}{}\n";
  fmt::print(columns, "case", "must", "goal", "backend", "work");
  for (const Case& one : cases) {
    fmt::print(columns, one.name, one.must, one.goal, one.backend, describe(one));
  }
}

/// The table grows as cases finish. Beside another format it is progress, on standard error.
std::vector<Outcome> measure(const std::vector<Case>& cases, const Options& options) {
  std::FILE* out = options.table() ? stdout : stderr;
  fmt::print(out, "{}", table_header());
  Runner runner(!options.no_peer);
  std::vector<Outcome> outcomes;
  for (const Case& one : cases) {
    fmt::print(out, "{}", table_row(outcomes.emplace_back(runner.measure(one)), options.routes));
    std::fflush(out);
  }
  std::set<std::string> shown{""};
  for (const Outcome& outcome : outcomes) {
    if (shown.insert(outcome.hardware).second) fmt::print(stderr, "On {}\n", outcome.hardware);
  }
  return outcomes;
}

std::vector<Outcome> recall(const Options& options) {
  std::vector<Outcome> outcomes = chosen(read_json(options.from), options.selectors);
  if (options.table()) {
    fmt::print("{}", table_header());
    for (const Outcome& outcome : outcomes) fmt::print("{}", table_row(outcome, options.routes));
  }
  return outcomes;
}

void save(const std::string& path, const std::string& contents) {
  std::ofstream file(path);
  if (!(file << contents << std::flush)) throw FileError(path + ": cannot be written");
}

ExitStatus status_of(const std::vector<Outcome>& outcomes, bool named) {
  ExitStatus status = done;
  for (const Outcome& outcome : outcomes) {
    if (outcome.verdict == Verdict::wrong) return wrong_result;
    if (outcome.verdict == Verdict::failed || (named && outcome.verdict == Verdict::unavailable)) {
      status = backend_failure;
    }
  }
  return status;
}

ExitStatus run(const Options& options) {
  if (options.list) {
    list(chosen(catalog(options.seed), options.selectors));
    return done;
  }
  const bool fresh = options.from.empty();
  const std::vector<Outcome> outcomes =
      fresh ? measure(chosen(catalog(options.seed), options.selectors), options) : recall(options);
  fmt::print(options.table() ? stdout : stderr, "{}", sweep_summary(outcomes));
  if (options.json) fmt::print("{}", to_json_text(outcomes));
  if (options.markdown) fmt::print("{}", markdown(outcomes));
  if (!options.chart.empty()) save(options.chart, chart(outcomes));
  return fresh ? status_of(outcomes, !options.selectors.empty()) : done;
}

}  // namespace
}  // namespace plinalg::bench

int main(int argc, char** argv) {
  namespace bench = plinalg::bench;
  CLI::App app("Times plinalg against cuBLAS, cuSOLVER, OpenBLAS and Eigen.", "plinalg bench");
  bench::Options options;
  bench::declare(app, options);
  try {
    app.parse(argc, argv);
    return bench::run(options);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? bench::done : bench::bad_usage;
  } catch (const std::exception& error) {
    fmt::print(stderr, "plinalg bench: {}\n", error.what());
    return bench::bad_usage;
  }
}
