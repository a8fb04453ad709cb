#include "report.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "catalog.hpp"

namespace plinalg::bench {
namespace {

constexpr auto columns = "{:<21}{:>8}{:>9}{:>7}{:>6}{:>6}  {:<7}{:>9}{:>9}  {}\n";

const char* standing(const Outcome& outcome) {
  if (outcome.verdict == Verdict::wrong) return "WRONG";
  if (outcome.verdict == Verdict::failed) return "FAILED";
  const std::optional<double> ratio = outcome.ratio();
  if (!ratio) return "-";
  if (*ratio < outcome.must) return "neither";
  return *ratio < outcome.goal ? "must" : "goal";
}

std::string target(double ratio) { return fmt::format("{:.3g}", ratio); }

}  // namespace

std::string figure(std::optional<double> value) {
  if (!value) return "-";
  const int magnitude = *value > 0 ? static_cast<int>(std::floor(std::log10(*value))) : 0;
  return fmt::format("{:.{}f}", *value, std::clamp(2 - magnitude, 0, 5));
}

std::string table_header() {
  return fmt::format(columns, "case", "ms", "peer ms", "ratio", "must", "goal", "meets", "floor ms",
                     "first ms", "peer");
}

std::string table_row(const Outcome& outcome, bool with_routes) {
  if (outcome.verdict == Verdict::unavailable) {
    return fmt::format("{:<21} unavailable: {}\n", outcome.name, outcome.reason);
  }
  std::string text = fmt::format(columns, outcome.name, figure(outcome.ms), figure(outcome.peer_ms),
                                 figure(outcome.ratio()), target(outcome.must),
                                 target(outcome.goal), standing(outcome), figure(outcome.floor_ms),
                                 figure(outcome.first_ms), outcome.peer);
  if (!outcome.reason.empty()) text += fmt::format("    {}\n", outcome.reason);
  if (outcome.error && outcome.peer_error) {
    text += fmt::format("    the typical error is {:.2g}, and the peer's {:.2g}\n", *outcome.error,
                        *outcome.peer_error);
  }
  if (outcome.conversion_ms) {
    const std::optional<double> calls = outcome.repaid_after();
    text += fmt::format("    the conversion takes {} ms{}\n", figure(outcome.conversion_ms),
                        calls ? fmt::format(", which {} calls repay", *calls) : "");
  }
  for (const Route& route : outcome.routes) {
    if (!with_routes && route.note.empty()) continue;
    text += fmt::format("{:>38}  {}{}\n", (route.estimated ? "~" : "") + figure(route.ms),
                        route.name, route.note.empty() ? "" : " (" + route.note + ")");
  }
  return text;
}

std::string sweep_summary(std::span<const Outcome> outcomes) {
  const Outcome* worst = nullptr;
  int cases = 0;
  int near = 0;
  for (const Outcome& outcome : outcomes) {
    const std::optional<double> ratio = outcome.ratio();
    if (!selects("auto", outcome.name) || !ratio) continue;
    ++cases;
    if (*ratio * sweep_margin >= 1) ++near;
    if (worst == nullptr || ratio < worst->ratio()) worst = &outcome;
  }
  if (worst == nullptr) return "";
  return fmt::format(
      "auto is within {:.0f}% of the best backend in {} of {} cases ({:.1f}%). At worst, in {}, it "
      "takes {} times as long.\n",
      100 * (sweep_margin - 1), near, cases, 100.0 * near / cases, worst->name,
      figure(1 / worst->ratio().value_or(1)));
}

std::string markdown(std::span<const Outcome> outcomes) {
  std::string text =
      "| Case | Work | ms | Peer | Peer ms | Ratio | Floor ms | First call ms |\n"
      "|---|---|--:|---|--:|--:|--:|--:|\n";
  std::set<std::string> hardware;
  for (const Outcome& outcome : outcomes) {
    text += fmt::format("| `{}` | {} | {} | {} | {} | {} | {} | {} |\n", outcome.name, outcome.work,
                        figure(outcome.ms), outcome.peer, figure(outcome.peer_ms),
                        outcome.verdict == Verdict::ok ? figure(outcome.ratio()) : outcome.reason,
                        figure(outcome.floor_ms), figure(outcome.first_ms));
    if (!outcome.hardware.empty()) hardware.insert(outcome.hardware);
  }
  for (const std::string& machine : hardware) text += fmt::format("\nMeasured on: {}.\n", machine);
  return text;
}

}  // namespace plinalg::bench
