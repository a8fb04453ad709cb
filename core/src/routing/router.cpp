#include "routing/router.hpp"

#include <fmt/core.h>

#include <atomic>
#include <cmath>
#include <plinalg/backend/ops/every.hpp>

#include "routing/backend_names.hpp"
#include "routing/choice.hpp"
#include "routing/thread_limit.hpp"
#include "routing/transfer_cost.hpp"
#include "routing/unusable_gpu.hpp"
#include "shapes/table.hpp"

namespace plinalg::detail {
namespace {

using backend::Answer;
using backend::Call;

constexpr const char* no_room = "the GPU has no room for it";
/// No staged call is faster than this.
constexpr double staging_seconds = 5e-5;

std::string not_found(const std::string& name) {
  const std::string text =
      fmt::format("no plugin named {} was found in {}", name, searched_folders());
  return is_optional_backend(name) ? fmt::format("{}; {}", text, missing_plugins_advice) : text;
}

/// The route through `candidate`. It has no backend unless the answer was yes.
Route ask(Backend& candidate, const Call& call, const Need& need) {
  Route route;
  candidate.check(candidate.abi().offer(&call, &route.offer), need.name);
  const Index limit = route.offer.max_extent;
  if (limit > 0 && need.least_extent > limit) route.offer.answer = Answer::unknown;
  route.partial = limit > 0 && call.extent > limit;
  if (route.offer.answer == Answer::accepted) route.backend = &candidate;
  return route;
}

std::string refusal_of(const Backend& refuser, const backend::Offer& offer, const Call& call) {
  if (offer.answer == Answer::declined) {
    return fmt::format("backend {} cannot run this call: {}", refuser.name(),
                       offer.reason != nullptr ? offer.reason : "it gave no reason");
  }
  if (offer.max_extent > 0 && call.extent > offer.max_extent) {
    return fmt::format("backend {} takes sides of at most {}", refuser.name(), offer.max_extent);
  }
  return fmt::format("backend {} lacks this operation for {}", refuser.name(), name_of(call.type));
}

[[noreturn]] void refuse(Backend& refuser, const Call& call, const Need& need, const char* ending) {
  const backend::Offer offer = ask(refuser, call, need).offer;
  throw UnsupportedError(
      fmt::format("{}: {}{}", need.name, refusal_of(refuser, offer, call), ending),
      offer.answer == Answer::declined);
}

}  // namespace

Router::Router(ContextOptions options, Index guard_bytes) : options_(std::move(options)) {
  static std::atomic<std::uint64_t> contexts = 0;
  if (options_.memory_limit < 0) {
    throw ArgumentError(fmt::format(
        "memory_limit is {}; it must be a number of bytes, or 0 for none", options_.memory_limit));
  }
  const Choice choice = choice_of(options_);
  start_options_ = {.ordinal = choice.ordinal,
                    .context = ++contexts,
                    .stream = options_.stream.value_or(nullptr),
                    .math = options_.math,
                    .adopt_stream = options_.stream.has_value(),
                    .guard_bytes = guard_bytes,
                    .wrap_ordinal = choice.from_rank,
                    .memory_limit = options_.memory_limit,
                    .threads = thread_limit(options_.threads)};
  if (choice.backend != "auto") start_named(choice.backend);
}

void Router::start_named(const std::string& name) {
  const PluginFile* file = is_path(name) ? &load_plugin(name) : find_plugin(name);
  const Attempt attempt = file != nullptr ? start(*file) : Attempt{nullptr, {not_found(name)}};
  looked_for_device_ = true;
  named_ = attempt.backend.get();
  if (named_ != nullptr) {
    if (named_->location() == Location::device) device_ = named_;
    return;
  }
  const bool wants_gpu =
      is_optional_backend(name) || (file != nullptr && file->plugin != nullptr && !file->on_host());
  const std::string problem =
      fmt::format("backend {} is unavailable: {}", name, attempt.refusal.reason);
  if (!wants_gpu || options_.strict || !options_.fallback) throw BackendError(problem);
  named_ = &cpu();
  unavailable_ = problem;
  warn(problem + "; using the CPU");
}

const Router::Attempt& Router::start(const PluginFile& file) {
  const auto [entry, is_new] = attempts_.try_emplace(&file);
  Attempt& attempt = entry->second;
  if (is_new) attempt.backend = Backend::start(file, start_options_, attempt.refusal);
  return attempt;
}

Backend& Router::cpu() {
  if (cpu_ != nullptr) return *cpu_;
  const PluginFile* file = find_plugin(reference_backend);
  if (file == nullptr) {
    throw BackendError(not_found(reference_backend) + "; add its folder to PLINALG_PLUGIN_PATH");
  }
  const Attempt& attempt = start(*file);
  if (!attempt.backend)
    throw BackendError(
        fmt::format("backend {} is unavailable: {}", reference_backend, attempt.refusal.reason));
  cpu_ = attempt.backend.get();
  return *cpu_;
}

Backend* Router::host_kernels() {
  if (host_kernels_) return *host_kernels_;
  host_kernels_ = nullptr;
  const bool is_wanted = automatic() || !unavailable_.empty();
  if (const PluginFile* file = is_wanted ? find_plugin(host_kernels_backend) : nullptr) {
    const Attempt& attempt = start(*file);
    if (!attempt.backend)
      warn(fmt::format("backend {} is unavailable: {}", host_kernels_backend,
                       attempt.refusal.reason));
    host_kernels_ = attempt.backend.get();
  }
  return *host_kernels_;
}

const std::vector<const PluginFile*>& Router::plugins() {
  if (!plugins_) {
    plugins_ = all_plugins();
    std::erase_if(*plugins_, [](const PluginFile* file) { return file->plugin == nullptr; });
  }
  return *plugins_;
}

Backend* Router::device() {
  if (looked_for_device_) return device_;
  looked_for_device_ = true;
  for (const PluginFile* file : plugins()) {
    if (device_ == nullptr && !file->on_host()) device_ = start(*file).backend.get();
  }
  warn_of_unusable_gpu();
  return device_;
}

Backend* Router::start_beside_device(const PluginFile& file) {
  if (device() == nullptr || !device_->shares_memory_with(file)) return nullptr;
  const bool is_new = !attempts_.contains(&file);
  Backend* sibling = start(file).backend.get();
  if (is_new && sibling == nullptr) warn_of_unusable_gpu();
  return sibling;
}

const std::vector<Backend*>& Router::device_backends() {
  if (device_backends_) return *device_backends_;
  std::vector<Backend*>& found = device_backends_.emplace();
  if (device() == nullptr) return found;
  for (const PluginFile* file : plugins()) {
    if (Backend* sibling = start_beside_device(*file)) found.push_back(sibling);
  }
  return found;
}

std::vector<const Backend*> Router::started() const {
  std::vector<const Backend*> backends;
  for (const auto& [file, attempt] : attempts_) {
    if (attempt.backend) backends.push_back(attempt.backend.get());
  }
  return backends;
}

Route Router::choose(const Call& call, const Need& need) {
  if ((need.internal && !need.resident) || need.gpu_is_full || !unavailable_.empty())
    return choose_on_host(call, need);
  if (need.internal || !automatic()) {
    Backend& first = need.internal ? *device() : *named_;
    const Route route = ask(first, call, need);
    if (!options_.fallback && !need.internal && (!route || route.partial)) {
      refuse(first, call, need, ", and fallback is off");
    }
    if (route) return route;
    if (first.location() == Location::host) return choose_on_host(call, need);
  } else if (!need.resident) {
    return cheapest_for_host_data(call, need);
  }
  const Route route = choose_on_device(call, need);
  if (!route && need.internal) refuse(*device_, call, need, "");
  return route && !cpu_is_faster(route, call, need) ? route : leave_device(call, need);
}

// A GPU gives an item of a spectral routine one multiprocessor, or takes the items in turn. The CPU
// gives each a core, which is faster if they are few.
bool Router::cpu_is_faster(const Route& on_device, const Call& call, const Need& need) {
  // A smaller gain would repay neither the wait nor the warning.
  constexpr double least_gain_seconds = 1e-3;
  const bool may_leave =
      automatic() && options_.fallback && !options_.strict && !need.internal && !need.recorded;
  const bool waits = need.awaited || (on_device.offer.waits && call.count > 1);
  if (!may_leave || !waits || on_device.offer.seconds < least_gain_seconds ||
      backend::ops::family_of(call.operation) != backend::ops::Family::spectral) {
    return false;
  }
  const Route on_host = best_on_host(call, need);
  if (!on_host) return false;
  const double host_seconds = corrections_.ratio(*on_host.backend, call) * on_host.offer.seconds;
  const double moving = moving_seconds(device_->file(), call, need);
  // The GPU's corrections were measured with transfers.
  const double device_seconds =
      corrections_.ratio(*on_device.backend, call) * (moving + on_device.offer.seconds) - moving;
  return host_seconds + moving + least_gain_seconds < device_seconds;
}

bool Router::prefers_cpu(const Call& call, const Need& need) {
  const Route route = choose_on_device(call, need);
  return route && cpu_is_faster(route, call, need);
}

bool Router::fuses(const Call& call, const Need& need, Location location) {
  const bool is_named = !automatic() && unavailable_.empty();
  const auto takes_all = [&](Backend* candidate) {
    const Route route = candidate != nullptr ? ask(*candidate, call, need) : Route{};
    return route && !route.partial && (is_named || std::isfinite(route.offer.seconds));
  };
  if (is_named) return named_->location() == location && takes_all(named_);
  return location == Location::host ? takes_all(host_kernels())
                                    : std::ranges::any_of(device_backends(), takes_all);
}

// The kernels give a finite time only where they beat the reference.
Route Router::best_on_host(const Call& call, const Need& need) {
  Route route = host_kernels() != nullptr ? ask(*host_kernels(), call, need) : Route{};
  if (!route || !std::isfinite(route.offer.seconds)) return ask(cpu(), call, need);
  // The kernels' price for the items that they hand on is often many times the reference's own.
  if (const Route whole = route.partial ? ask(cpu(), call, need) : Route{})
    route.offer.seconds = std::min(route.offer.seconds, whole.offer.seconds);
  return route;
}

Route Router::choose_on_host(const Call& call, const Need& need) {
  const Route route = best_on_host(call, need);
  if (!route) refuse(cpu(), call, need, "");
  return route;
}

Route Router::choose_on_device(const Call& call, const Need& need) {
  const auto cost = [&](const Route& route) {
    return std::pair(need.recorded && route.offer.waits, route.offer.seconds);
  };
  Route best;
  for (Backend* candidate : device_backends()) {
    const Route route = ask(*candidate, call, need);
    if (route && !automatic()) return route;
    if (route && (!best || cost(route) < cost(best))) best = route;
  }
  return best;
}

/// One that declined has the most to say.
Backend& Router::refuser_on_device(const Call& call, const Need& need) {
  Backend* refuser = device_;
  for (Backend* candidate : device_backends()) {
    if (ask(*candidate, call, need).offer.answer == Answer::declined) refuser = candidate;
  }
  return *refuser;
}

Route Router::leave_device(const Call& call, const Need& need) {
  if (options_.strict)
    refuse(refuser_on_device(call, need), call, need, ", and strict mode forbids using the CPU");
  const Route route = choose_on_host(call, need);
  const std::string message =
      fmt::format("{}: {}; using the CPU", need.name, explain(call, need, route).text);
  if (warned_.insert(message).second) warn(message);
  return route;
}

bool Router::leaves_full_gpu(const char* operation) {
  if (!automatic() || options_.strict || !options_.fallback) return false;
  if (warned_.insert(no_room).second)
    warn(fmt::format("{}: {}; using the CPU", operation, no_room));
  return true;
}

Reason Router::explain(const Call& call, const Need& need, const Route& route) {
  if (need.gpu_is_full) return {no_room, true};
  if (!unavailable_.empty()) return {unavailable_, true};
  if (route.backend == named_) return {"asked for"};
  if (need.internal) return {"where the data is"};
  const bool on_host = route.backend->location() == Location::host;
  if (automatic() && need.resident && on_host && choose_on_device(call, need))
    return {"the GPU would be slower on this many matrices of this size", true};
  if (!automatic() || (need.resident && on_host)) {
    Backend& refuser = on_host && device_ != nullptr ? refuser_on_device(call, need) : *named_;
    return {refusal_of(refuser, ask(refuser, call, need).offer, call), true};
  }
  if (need.resident) return {"the cheapest where the data is"};
  if (on_host && route.offer.seconds < staging_seconds) return {"too small to repay a transfer"};
  if (on_host && device_ == nullptr)
    return {looked_for_device_ ? "no GPU works" : "no GPU has repaid its start-up yet"};
  return {"the cheapest, with transfers counted"};
}

// What was measured is known by a backend's description, and so only once it has started.
double Router::moving_seconds(const PluginFile& file, const Call& call, const Need& need) {
  if (file.on_host()) return 0;
  const bool scattered =
      std::any_of(call.operands, call.operands + call.operand_count, [](const Operand& operand) {
        return operand.table != nullptr && !is_packed(operand) && !is_packed(operand.t());
      });
  const double bytes_per_second = device_ != nullptr && device_->shares_memory_with(file)
                                      ? corrections_.link_bytes_per_second(*device_)
                                      : file.plugin->transfer_bytes_per_second;
  return transfer_seconds(call, need.slots, bytes_per_second, scattered);
}

// Rent until buying would have paid: a program never loses more than the start-up it avoids.
bool Router::repays_starting(const PluginFile& file, double saving) {
  if (attempts_.contains(&file)) return true;
  return (forgone_seconds_[&file] += saving) >= file.plugin->startup_seconds;
}

// With no GPU plugin to start, nothing else would notice a GPU that stands idle.
void Router::look_for_gpu_without_plugin(double host_seconds) {
  constexpr double noticeable_seconds = 0.05;
  if (looked_for_device_ || !std::ranges::all_of(plugins(), &PluginFile::on_host)) return;
  seconds_without_plugin_ += host_seconds;
  if (seconds_without_plugin_ >= noticeable_seconds) device();
}

// Measurements decide only between the CPU and the best of the others. Backends that share a GPU
// settle their own order by their estimates, and noise must not upset it.
Route Router::cheapest_for_host_data(const Call& call, const Need& need) {
  const Route on_host = best_on_host(call, need);
  if (on_host && on_host.offer.seconds < staging_seconds) return on_host;
  constexpr double never = std::numeric_limits<double>::infinity();
  const double host_seconds =
      on_host ? corrections_.ratio(*on_host.backend, call) * on_host.offer.seconds : never;
  look_for_gpu_without_plugin(host_seconds);
  Route other;
  double other_seconds = never;
  for (const PluginFile* file : plugins()) {
    if (file->name == reference_backend || file->name == host_kernels_backend) continue;
    const double saving = std::min(host_seconds, other_seconds) - moving_seconds(*file, call, need);
    if (saving <= 0 || !repays_starting(*file, saving)) continue;
    Backend* candidate = file->on_host() ? start(*file).backend.get() : start_beside_device(*file);
    const Route route = candidate != nullptr ? ask(*candidate, call, need) : Route{};
    const double seconds = route ? moving_seconds(*file, call, need) + route.offer.seconds : never;
    if (seconds < other_seconds) {
      other = route;
      other_seconds = seconds;
    }
  }
  if (other && corrections_.ratio(*other.backend, call) * other_seconds < host_seconds)
    return other;
  if (!on_host) refuse(cpu(), call, need, "");
  return on_host;
}

}  // namespace plinalg::detail
