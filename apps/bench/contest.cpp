#include "contest.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <random>

namespace plinalg::bench {
namespace {

constexpr std::size_t most_samples = 301;
/// For a quick call, whose single times are too noisy to drop a route on.
constexpr std::size_t trial_samples = 5;
constexpr double quick_call_ms = 10;
/// A route this many times slower than the best is not timed again.
constexpr double out_of_reach = 1.5;
/// The same for an estimate from a part of the items, which is less sure.
constexpr double far_out_of_reach = 3;
constexpr int items_in_part = 128;
/// Below this, what the other side left in the caches matters.
constexpr double short_call_ms = 1;

std::size_t samples_wanted(double ms) {
  if (ms > 1000) return 1;
  if (ms > 100) return 3;
  if (ms > quick_call_ms) return 7;
  if (ms > 0.1) return 25;
  return ms > 0.025 ? 101 : most_samples;
}

double median(std::vector<double> samples) {
  std::sort(samples.begin(), samples.end());
  return samples[samples.size() / 2];
}

/// Empty if the result is right.
std::string complaint(Contender& contender) {
  const double error = contender.error();
  return error <= 1 ? "" : fmt::format("its error is {:.3g} times the allowed", error);
}

void add_note(Route& route, const std::string& note) {
  route.note += route.note.empty() ? note : "; " + note;
}

Index calls_on(const Usage& usage, const std::string& backend) {
  for (const Usage::Share& share : usage.backends) {
    if (share.backend == backend) return share.calls;
  }
  return 0;
}

}  // namespace

double Contest::time(Contender& contender) const {
  contender.restore();
  return stopwatch_([&] { contender.run(); });
}

void Contest::ours(std::unique_ptr<Contender> contender) {
  before_ = context_.usage();
  ours_.contender = std::move(contender);
  outcome_.first_ms = time(*ours_.contender);
  warm_allocations_ = context_.usage().allocations;
  ours_.samples.push_back(time(*ours_.contender));
}

std::optional<Contest::Entry> Contest::trial(const std::string& name, const Factory& make,
                                             bool counts) {
  if (!with_peers_) return std::nullopt;
  Route& route = outcome_.routes.emplace_back(Route{name, {}, counts ? "" : "not counted"});
  try {
    Entry entry{make(), {}, outcome_.routes.size() - 1};
    time(*entry.contender);
    do {
      entry.samples.push_back(time(*entry.contender));
    } while (entry.samples.size() < trial_samples && entry.samples.front() < quick_call_ms);
    route.ms = median(entry.samples);
    // An inaccurate route still counts, since leaving it out could only flatter us.
    const std::string wrong = complaint(*entry.contender);
    if (!wrong.empty()) add_note(route, wrong);
    if (compares_errors_ && counts) {
      const double error = entry.contender->typical_error();
      outcome_.peer_error = std::min(error, outcome_.peer_error.value_or(error));
    }
    return entry;
  } catch (const Error& error) {
    route.ms.reset();
    add_note(route, error.what());
    if (counts) outcome_.reject(Verdict::failed, name + ": " + error.what());
    return std::nullopt;
  }
}

void Contest::peer(const std::string& name, const Factory& make) {
  std::optional<Entry> entry = trial(name, make, true);
  if (!entry) return;
  leaders_.push_back(std::move(*entry));
  const double limit = out_of_reach * best_peer_ms();
  std::erase_if(leaders_, [&](const Entry& leader) { return median(leader.samples) > limit; });
}

void Contest::looping_peer(const std::string& name, int items, const PartialFactory& make) {
  if (!leaders_.empty() && items > items_in_part) {
    const Factory make_part = [&] { return make(items_in_part); };
    const std::optional<Entry> part = trial(name, make_part, true);
    if (!part) return;
    const double estimate = median(part->samples) * items / items_in_part;
    outcome_.routes.back().ms = estimate;
    outcome_.routes.back().estimated = true;
    if (estimate > far_out_of_reach * best_peer_ms()) return;
    outcome_.routes.pop_back();
  }
  peer(name, [&] { return make(items); });
}

void Contest::stated_peer(const std::string& name, double ms) {
  if (!with_peers_) return;
  outcome_.routes.push_back({name, ms, "stated for an H100, not run"});
  outcome_.peer = name;
  outcome_.peer_ms = ms;
}

void Contest::aside(const std::string& name, const Factory& make) { trial(name, make, false); }

double Contest::best_peer_ms() const {
  double best = std::numeric_limits<double>::infinity();
  for (const Entry& leader : leaders_) best = std::min(best, median(leader.samples));
  return best;
}

void Contest::sample(Entry& entry) const {
  const double expected = median(entry.samples);
  if (entry.samples.size() >= samples_wanted(expected)) return;
  if (expected < short_call_ms) time(*entry.contender);
  entry.samples.push_back(time(*entry.contender));
}

void Contest::finish() {
  std::vector<Entry*> entries{&ours_};
  for (Entry& leader : leaders_) entries.push_back(&leader);
  // In a fixed order, whatever recurs every few launches would always fall on the same side.
  std::mt19937 engine(1);
  for (std::size_t round = 1; round < most_samples; ++round) {
    std::ranges::shuffle(entries, engine);
    for (Entry* entry : entries) sample(*entry);
  }
  outcome_.ms = median(ours_.samples);
  for (const Entry& leader : leaders_) {
    Route& route = outcome_.routes[leader.route];
    route.ms = peer_stretch_.first * median(leader.samples) + peer_stretch_.second;
    if (outcome_.peer_ms && *outcome_.peer_ms <= *route.ms) continue;
    outcome_.peer = route.name;
    outcome_.peer_ms = route.ms;
  }
  check_ours();
}

void Contest::check_backend(const Usage& after) {
  const std::string backend = context_.backend();
  if (backend == "auto" || may_leave_backend_) return;
  const bool copied = only_transfers_ && after.transfers != before_.transfers;
  if (!copied && calls_on(after, backend) == calls_on(before_, backend)) {
    outcome_.reject(Verdict::wrong, backend + " ran no call");
  }
  for (const Usage::Share& share : after.backends) {
    if (share.backend != backend && share.calls != calls_on(before_, share.backend)) {
      outcome_.reject(Verdict::wrong, share.backend + " ran calls in place of " + backend);
    }
  }
}

void Contest::check_ours() {
  const Usage after = context_.usage();
  check_backend(after);
  if (!may_allocate_ && after.allocations != warm_allocations_) {
    outcome_.reject(Verdict::wrong, fmt::format("warm calls allocated {} times",
                                                after.allocations - warm_allocations_));
  }
  const std::string wrong = complaint(*ours_.contender);
  if (!wrong.empty()) outcome_.reject(Verdict::wrong, wrong);
  if (!compares_errors_) return;
  outcome_.error = ours_.contender->typical_error();
  if (outcome_.peer_error && !(outcome_.error <= outcome_.peer_error)) {
    outcome_.reject(Verdict::wrong, "its typical error is larger than the peer's");
  }
}

}  // namespace plinalg::bench
