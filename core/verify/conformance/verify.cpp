// The case list, and its runner.
#include <fmt/core.h>
#include <fnmatch.h>

#include <atomic>
#include <chrono>
#include <mutex>
#include <plinalg/conformance.hpp>
#include <sstream>
#include <thread>

#include "conformance/edge_scenarios.hpp"
#include "conformance/scenarios.hpp"

namespace plinalg::conformance {
namespace {

using Clock = std::chrono::steady_clock;

constexpr DType types[] = {DType::f32, DType::f64, DType::c64, DType::c128};

struct Case {
  std::string name;
  const Function* function;
  DType type;
  const Scenario* scenario;
};

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

bool matches(const std::string& filter, const std::string& name) {
  std::istringstream patterns(filter);
  for (std::string pattern; std::getline(patterns, pattern, ',');) {
    if (fnmatch(pattern.c_str(), name.c_str(), FNM_LEADING_DIR) == 0) return true;
  }
  return filter.empty();
}

std::vector<Case> pick_cases(const Options& options) {
  std::vector<Case> cases;
  const auto consider = [&](const Function& function, DType type, const Scenario& scenario) {
    // The other value functions launch no kernel of their own.
    const bool is_fused = may_be_fused(function, type) || is_one_of(function, {"eigh", "svd"});
    const bool quick =
        (scenario.cost == Cost::quick && (is_fused || !function.has(returns_values))) ||
        (scenario.cost == Cost::quick_if_bucketed && (is_fused || function.has(bucketed)));
    if ((options.quick && !quick) || (scenario.cost >= Cost::slow && !options.large)) return;
    std::string name = fmt::format("{}/{}/{}", function.name, name_of(type), scenario.name);
    if (!scenario.applies(function, type) || !matches(options.filter, name)) return;
    cases.push_back({std::move(name), &function, type, &scenario});
  };
  for (const Function* function : all_functions()) {
    for (const DType type : types) {
      for (const Scenario& scenario : across_item_scenarios()) consider(*function, type, scenario);
      if (function->pose == nullptr) {
        for (const Scenario& scenario : sparse_scenarios()) consider(*function, type, scenario);
        continue;
      }
      for (const auto group :
           {generic_scenarios(), particular_scenarios(), tall_scenarios(), range_scenarios()}) {
        for (const Scenario& scenario : group) consider(*function, type, scenario);
      }
    }
  }
  return cases;
}

std::string shell_word(const std::string& word) {
  std::string quoted = "'";
  for (const char letter : word) quoted += letter == '\'' ? "'\\''" : std::string(1, letter);
  return word.find_first_of(" \t\n'\"\\$&;|<>()*?[]{}`!#~") == std::string::npos ? word
                                                                                 : quoted + "'";
}

std::string repeat_command(const Options& options, const Case& failed) {
  return fmt::format(
      "plinalg verify --backend {} --filter {} --seed {}{}{}{}", shell_word(options.backend),
      failed.name, options.seed, options.quick ? " --quick" : "",
      failed.scenario->cost >= Cost::slow ? " --large" : "",
      options.math == Math::full ? "" : std::string(" --math ") + name_of(options.math));
}

/// A case's inputs depend on its name and the seed alone, so that it repeats on its own.
TestCase start_case(const Options& options, const Case& picked, Session& session) {
  Random random(options.seed);
  for (const char letter : picked.name) random = random.branch(letter);
  const auto variant = static_cast<unsigned>(random.between(0, Trial::variants - 1));
  return {session, *picked.function, picked.type, random, options.quick, variant};
}

CaseResult run_case(const Options& options, const Case& picked, std::optional<Session>& session) {
  CaseResult result{picked.name};
  const auto end_as = [&](Outcome outcome, const char* detail) {
    result.outcome = outcome;
    result.detail = detail;
  };
  const Clock::time_point start = Clock::now();
  try {
    if (!session) session.emplace(options);
    const Index calls = session->calls();
    TestCase test = start_case(options, picked, *session);
    picked.scenario->run(test);
    if (session->calls() == calls) end_as(Outcome::unsupported, "the backend ran no operation");
  } catch (const UnsupportedError& error) {
    end_as(error.declared() ? Outcome::failed : Outcome::unsupported, error.what());
  } catch (const OutOfMemoryError& error) {
    const bool excused = picked.scenario->cost == Cost::large;
    end_as(excused ? Outcome::unavailable : Outcome::failed, error.what());
  } catch (const std::exception& error) {
    end_as(Outcome::failed, error.what());
  }
  if (result.outcome == Outcome::unsupported && session &&
      session->promised_side(*picked.function, picked.type)) {
    result.outcome = Outcome::failed;
    result.detail += ", though this backend should have the function";
  }
  if (result.outcome == Outcome::failed) result.repeat = repeat_command(options, picked);
  result.seconds = seconds_since(start);
  return result;
}

/// The first thread takes over `first`, and alone runs the large cases, which need much memory.
void run_cases(const Options& options, const std::vector<Case>& cases, Session first,
               std::vector<CaseResult>& results) {
  std::mutex reporting;
  std::atomic<std::size_t> next = 0;
  const auto run = [&](std::size_t i, std::optional<Session>& session) {
    results[i] = run_case(options, cases[i], session);
    const std::lock_guard lock(reporting);
    if (options.on_result) options.on_result(results[i]);
  };
  const auto share_the_rest = [&](std::optional<Session>& session) {
    for (std::size_t i = next++; i < cases.size(); i = next++) {
      if (cases[i].scenario->cost != Cost::large) run(i, session);
    }
  };
  const std::size_t jobs = options.jobs > 0 ? options.jobs : std::thread::hardware_concurrency();
  // The sessions outlive the threads, since closing one makes the whole GPU wait.
  std::vector<std::optional<Session>> sessions(
      std::max<std::size_t>(1, std::min(jobs, cases.size())));
  sessions.front() = std::move(first);
  std::vector<std::jthread> threads;
  for (auto& session : std::span(sessions).subspan(1)) {
    threads.emplace_back(share_the_rest, std::ref(session));
  }
  for (std::size_t i = 0; i < cases.size(); ++i) {
    if (cases[i].scenario->cost == Cost::large) run(i, sessions.front());
  }
  share_the_rest(sessions.front());
}

/// The types in which the function has passed a case and failed none.
std::string proven_types(const Report& report, const Function& function) {
  std::string proven;
  for (const DType type : types) {
    const std::string prefix = fmt::format("{}/{}/", function.name, name_of(type));
    const auto any = [&](Outcome outcome) {
      return std::any_of(report.cases.begin(), report.cases.end(), [&](const CaseResult& result) {
        return result.outcome == outcome && result.name.starts_with(prefix);
      });
    };
    if (any(Outcome::passed) && !any(Outcome::failed)) proven += fmt::format(" {}", name_of(type));
  }
  return proven.empty() ? " -" : proven;
}

}  // namespace

std::vector<const Function*> all_functions() {
  std::vector<const Function*> functions;
  for (const auto group :
       {product_functions(), solver_functions(), qr_functions(), spectral_functions(),
        matrix_functions(), factorization_functions(), elementwise_functions(), element_functions(),
        reduction_functions(), across_item_functions(), sparse_functions()}) {
    for (const Function& function : group) functions.push_back(&function);
  }
  return functions;
}

Index Report::count(Outcome outcome) const {
  return std::count_if(cases.begin(), cases.end(),
                       [&](const CaseResult& result) { return result.outcome == outcome; });
}

const char* name_of(Outcome outcome) {
  constexpr const char* names[] = {"passed", "failed", "unsupported", "unavailable"};
  return names[static_cast<int>(outcome)];
}

std::vector<std::string> case_names(const Options& options) {
  std::vector<std::string> names;
  for (Case& picked : pick_cases(options)) names.push_back(std::move(picked.name));
  return names;
}

Report verify(const Options& options) {
  const Clock::time_point start = Clock::now();
  Report report{options.backend};
  std::optional<Session> session;
  try {
    session.emplace(options);
    report.backend = session->context().backend();
  } catch (const BackendError& error) {
    report.unavailable = error.what();
  }
  if (report.backend == "auto") {
    throw ArgumentError("verify: auto is a way to choose among backends; name one of them");
  }
  Options settled = options;
  settled.large = options.large || (session && session->context().location() == Location::device);
  const std::vector<Case> cases = pick_cases(settled);
  for (const Case& picked : cases) {
    report.cases.push_back({picked.name, Outcome::unavailable, report.unavailable});
  }
  if (session) run_cases(settled, cases, std::move(*session), report.cases);
  report.seconds = seconds_since(start);
  return report;
}

std::string support_table(std::span<const Report> reports) {
  std::string table = "| Function |";
  std::string rule = "\n|---|";
  for (const Report& report : reports) {
    table += fmt::format(" `{}` |", report.backend);
    rule += "---|";
  }
  table += rule + "\n";
  for (const Function* function : all_functions()) {
    if (function->has(internal)) continue;
    table += fmt::format("| `{}` |", function->name);
    for (const Report& report : reports) table += proven_types(report, *function) + " |";
    table += "\n";
  }
  return table;
}

}  // namespace plinalg::conformance
